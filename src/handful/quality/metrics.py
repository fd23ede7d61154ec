"""Accuracy and per-class figures of predictions against true labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from handful.errors import plural
from handful.quality.intervals import f1_scores, macro_f1_interval, wilson_interval
from handful.records import Floats, Indices, Label, RowLabel, each_label

_N_RESAMPLES = 1000


@dataclass(frozen=True)
class ClassFigures:
    precision: float
    recall: float
    f1: float
    rows: int


@dataclass(frozen=True)
class Evaluation:
    rows: int
    accuracy: float  # with several labels a text, the share of rows with exactly the right ones
    accuracy_interval: tuple[float, float]
    macro_f1: float  # over the classes that occur, as a true label or as a prediction
    macro_f1_interval: tuple[float, float]
    micro_f1: float
    mean_confidence: float
    per_class: dict[Label, ClassFigures]
    # In the order of per_class: hits on the diagonal, and else missed class by wrong prediction.
    confusion: list[list[int]]
    multi_label: bool = False
    trained_rows: int | None = None  # None if the model cannot tell

    @property
    def accuracy_name(self) -> str:
        return "Exact match" if self.multi_label else "Accuracy"

    def scope(self) -> str:
        """What the figures were measured on."""
        if not self.trained_rows:
            return f"{plural(self.rows, 'row')}."
        return (
            f"{plural(self.rows, 'row')}. The model was trained on {self.trained_rows:,} of them, "
            "so expect less on new texts. Label a random sample of others to measure that."
        )


def evaluate(
    truths: Sequence[RowLabel],
    predictions: Sequence[RowLabel],
    confidence: Floats,
    classes: Sequence[Label],
) -> Evaluation:
    """A true label that is not among ``classes`` is listed after them, and is always missed."""
    labels = dict.fromkeys([*classes, *(label for row in truths for label in each_label(row))])
    index_of = {label: index for index, label in enumerate(labels)}
    pairs = Counter(zip(truths, predictions, strict=True))
    true, predicted = (_ticks(side, index_of) for side in zip(*pairs, strict=True))
    sizes, right = np.array(list(pairs.values())), true * predicted
    hits, n_true, n_predicted = sizes @ right, sizes @ true, sizes @ predicted
    mixed_up = ((true - right).T * sizes) @ (predicted - right)
    precision, recall = hits / n_predicted.clip(1), hits / n_true.clip(1)
    f1, macro_f1 = f1_scores(hits, n_true + n_predicted)
    accuracy = float(sizes @ ((true != predicted).sum(1) == 0) / len(truths))
    ends = (
        *macro_f1_interval(hits, n_true + n_predicted),
        *_bootstrap_macro_f1(sizes, right, true + predicted),
    )
    return Evaluation(
        rows=len(truths),
        accuracy=accuracy,
        accuracy_interval=wilson_interval(accuracy, len(truths)),
        macro_f1=macro_f1,
        macro_f1_interval=(min(ends), max(ends)),
        micro_f1=float(2 * hits.sum() / max((n_true + n_predicted).sum(), 1)),
        mean_confidence=float(confidence.mean()),
        per_class={
            label: ClassFigures(float(precision[i]), float(recall[i]), float(f1[i]), int(n_true[i]))
            for label, i in index_of.items()
        },
        confusion=(mixed_up.toarray() + np.diag(hits)).tolist(),
        multi_label=isinstance(predictions[0], tuple),
    )


def is_right(truth: RowLabel, prediction: RowLabel) -> bool:
    return set(each_label(truth)) == set(each_label(prediction))


def _bootstrap_macro_f1(sizes: Indices, hits: csr_array, mentions: csr_array) -> list[float]:
    """Unlike Wilson's, this knows that one error counts against two classes. But it cannot draw
    an error or a hit that it has not seen, so the wider of the two counts at each end.
    """
    generator, hits, mentions = np.random.default_rng(0), hits.T, mentions.T
    draws = (generator.multinomial(sizes.sum(), sizes / sizes.sum()) for _ in range(_N_RESAMPLES))
    scores = [f1_scores(hits @ counts, mentions @ counts)[1] for counts in draws]
    return list(np.quantile(scores, [0.025, 0.975]).tolist())


def _ticks(answers: Sequence[RowLabel], index_of: Mapping[Label, int]) -> csr_array:
    cells = [(row, index_of[x]) for row, each in enumerate(answers) for x in each_label(each)]
    places = np.array(cells, int).reshape(-1, 2).T
    return csr_array((np.ones(len(cells), int), tuple(places)), (len(answers), len(index_of)))
