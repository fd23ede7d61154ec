"""Accuracy and per-class figures of answers against people's labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from handful.quality.intervals import f1_scores, macro_f1_interval, wilson_interval
from handful.records import Floats, Label, Mask, RowLabel, indicators, labels_of, same_labels

_N_RESAMPLES = 1000
Interval = tuple[float, float]


@dataclass(frozen=True)
class ClassFigures:
    precision: float
    recall: float
    f1: float
    rows: int


@dataclass(frozen=True)
class Metrics:
    rows: int
    accuracy: float  # with several labels a text, the share of rows with exactly the right ones
    accuracy_interval: Interval | None
    macro_f1: float  # over the classes that occur, as a true label or as a prediction
    macro_f1_interval: Interval | None
    micro_f1: float
    mean_confidence: float
    per_class: dict[Label, ClassFigures]
    # In the order of per_class: hits on the diagonal, and else missed class by wrong prediction.
    confusion: list[list[int]]


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows with people's labels and a model's answers."""

    truths: Sequence[RowLabel | None]  # None where the person gave none: it could be any
    answers: Sequence[RowLabel | None]  # None where the model gave none: it is wrong
    confidences: Floats
    known: Sequence[Label]  # the model's classes
    weights: Floats | None = None  # if the rows had unequal chances of being drawn
    lost: Floats = field(default_factory=lambda: np.empty(0))  # the weights of rows that are gone

    @cached_property
    def labels(self) -> list[Label]:
        """A label that the model lacks is listed after its own, and is always missed."""
        return labels_of([*self.truths, *self.answers], self.known)

    @cached_property
    def answered(self) -> Mask:
        return np.array([each is not None for each in self.truths], bool)

    @cached_property
    def ticks(self) -> tuple[csr_array, csr_array]:
        """The true labels and the answers, each shaped (rows, labels)."""
        true, given = (indicators(each, self.labels) for each in (self.truths, self.answers))
        return csr_array(true, dtype=int), csr_array(given, dtype=int)

    @cached_property
    def is_right(self) -> Mask:
        return np.array(list(map(same_labels, self.truths, self.answers)), bool)

    @cached_property
    def sizes(self) -> Floats:
        """What each row counts for, and then each lost one: in all, Kish's effective size."""
        weights = np.hstack(
            [np.ones(len(self.truths)) if self.weights is None else self.weights, self.lost]
        )
        return np.asarray(weights * weights.sum() / (weights @ weights))

    @property
    def counted(self) -> Floats:
        """``sizes`` of the rows that are answered, and 0 for the others."""
        return np.asarray(self.sizes[: len(self.truths)] * self.answered)

    @cached_property
    def _columns(self) -> csr_array:
        true, predicted = self.ticks
        return csr_array(vstack([(true * predicted).T, true.T, predicted.T]))

    def tallies(self, counts: Floats) -> Floats:
        """For each label: its hits, its true rows and its predicted rows. Shaped (3, labels)."""
        return np.asarray(self._columns @ counts).reshape(3, -1)

    def figures(self, counts: Floats) -> Floats:
        """The accuracy and the macro-F1, with each row counted so many times."""
        hits, n_true, n_predicted = self.tallies(counts)
        return np.array(
            [counts @ self.is_right / counts.sum(), f1_scores(hits, n_true + n_predicted)[1]]
        )

    def gaps(self) -> Floats:
        """How far down and up the unanswered rows could move each of ``figures``: shaped (2, 2).

        For macro-F1, each such row is taken to be an error of every label, or else a hit.
        """
        if self.answered.all() and not len(self.lost):
            return np.zeros((2, 2))
        counts, n_missing = self.counted, max(self.sizes.sum() - self.counted.sum(), 0)
        hits, n_true, n_predicted = self.tallies(counts)
        open_rows = self.sizes[: len(counts)] - counts
        open_answers = open_rows @ self.ticks[1] + self.sizes[len(counts) :].sum()
        mentions, n_right = n_true + n_predicted, counts @ self.is_right
        worst = [n_right / self.sizes.sum(), f1_scores(hits, mentions + n_missing)[1]]
        best = [
            (n_right + n_missing) / self.sizes.sum(),
            f1_scores(hits + open_answers, mentions + 2 * open_answers)[1],
        ]
        return np.stack([self.figures(counts) - worst, best - self.figures(counts)]).clip(0)

    def resamples(self, *others: "Sample") -> Iterator[Floats]:
        """Bootstrap counts for the answered rows. Rows that are alike in ``others`` too are drawn
        as one, which makes a large sample no slower."""
        alike = defaultdict[object, list[int]](list)
        for row in np.flatnonzero(self.answered).tolist():
            alike[self.truths[row], *(each.answers[row] for each in (self, *others))].append(row)
        counted, generator = self.counted, np.random.default_rng(0)
        firsts = [rows[0] for rows in alike.values()]
        sizes = np.array([counted[rows].sum() for rows in alike.values()])
        for _ in range(_N_RESAMPLES):
            counts = np.zeros(len(counted))
            counts[firsts] = generator.multinomial(max(round(sizes.sum()), 1), sizes / sizes.sum())
            yield counts


def measure(sample: Sample) -> Metrics:
    """The figures are those of the answered rows, and the intervals allow for the others."""
    counts, (true, predicted) = sample.counted, sample.ticks
    hits, n_true, n_predicted = sample.tallies(counts)
    mentions, (accuracy, macro_f1) = n_true + n_predicted, sample.figures(counts).tolist()
    below, above = sample.gaps().tolist()
    n_rows = float(sample.sizes.sum())
    # Unlike Wilson's, the bootstrap knows that one error counts against two classes. But it cannot
    # draw an error or a hit that it has not seen, so the wider of the two counts at each end.
    resampled = [sample.figures(each)[1] for each in sample.resamples()]
    ends = [*macro_f1_interval(hits, mentions), *np.quantile(resampled, [0.025, 0.975]).tolist()]
    rows, right = sample.answered.astype(int), true * predicted
    mixed_up = ((true - right).T * rows) @ (predicted - right)
    precision, recall = (hits / np.where(each > 0, each, 1) for each in (n_predicted, n_true))
    by_class = zip(
        *(x.tolist() for x in (precision, recall, f1_scores(hits, mentions)[0], rows @ true)),
        strict=True,
    )
    return Metrics(
        rows=int(rows.sum()),
        accuracy=accuracy,
        accuracy_interval=(
            wilson_interval(max(accuracy - below[0], 0), n_rows)[0],
            wilson_interval(min(accuracy + above[0], 1), n_rows)[1],
        ),
        macro_f1=macro_f1,
        macro_f1_interval=(max(min(ends) - below[1], 0), min(max(ends) + above[1], 1)),
        micro_f1=float(2 * hits.sum() / (mentions.sum() or 1)),
        mean_confidence=float(np.average(sample.confidences, weights=counts)),
        per_class={x: ClassFigures(*own) for x, own in zip(sample.labels, by_class, strict=True)},
        confusion=(mixed_up.toarray() + np.diag(rows @ right)).tolist(),
    )
