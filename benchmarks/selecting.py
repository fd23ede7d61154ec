"""What choosing the rows is worth, with the gold labels as the labeller.

curves:       auto in four rounds and in one, against random rows.
small-text:   that library's strategies in four rounds, the first at random. It must be installed.
disagreement: IPUSD, and auto held to the rows on which the prompts disagree most.
several:      curves, with several labels a text.

Every set of rows is scored by the head that ``fast`` fits to it, with no pool.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from handful.selection.frozen import load_features
from scipy.special import softmax
from sklearn.metrics import f1_score

from benchmarks import common, tasks
from handful import defaults
from handful.model.decision import Decision
from handful.model.head_view import Features
from handful.records import Examples, Floats, Record, each_label
from handful.selection import strategies
from handful.selection.auto import Auto, Rows
from handful.selection.signals import Signals
from handful.tables import read_task
from handful.training.data import Data
from handful.training.head import HeadLearner
from handful.training.pool import shares_from_names
from handful.training.ridge import Scaling

RARE = "rare-intents"  # five intents of banking77, which the seed draws, against "other"
TASKS = (RARE, *tasks.WORK, *tasks.YES_OR_NO)
SEEDS = range(1, 6)
ROUNDS = 4
SHARE_DRAWN = 0.8  # of a task's rows, as a seed's candidates
RANDOM_ROWS_PER_LABEL = (4, 8, 12, 16, 32, 48)
SMALL_TEXT = (
    "BreakingTies",
    "LeastConfidence",
    "PredictionEntropy",
    "EmbeddingKMeans",
    "LightweightCoreset",
    "BADGE",
)
# The prompts cost several times as much to read as the features do.
DISAGREEMENT_TASKS = ("requirements", "chatbot-intents", "patient-feedback")
DISAGREEMENT_ROWS = 475


class Remembered:
    """Stands in for ``Features``, and reads each text once for all trials."""

    def __init__(self) -> None:
        self._blocks: dict[str, Sequence[Floats]] = {}

    def read(
        self, records: Sequence[Record], *_: Any, **__: Any
    ) -> tuple[list[Floats], list[bool]]:
        if new := [record for record in records if record["text"] not in self._blocks]:
            blocks = _encoder().read(new, keep=True)[0]
            self._blocks |= zip(tasks.texts(new), zip(*blocks, strict=True), strict=True)
        rows = (self._blocks[record["text"]] for record in records)
        return [np.stack(block) for block in zip(*rows, strict=True)], [False] * len(records)

    read_joined = Features.read_joined
    readers = property(lambda _: _encoder().readers)


@cache
def _encoder() -> Features:
    return load_features(defaults.ENCODER, "cpu")


@lru_cache(1)
def source(data: Path, task: str) -> tuple[list[common.Row], list[common.Row], Remembered]:
    """The task's pool, cut short, its test rows, and their features."""
    name, n_pool, n_test = (task, 1250, tasks.TEST_ROWS)
    if task in (RARE, "banking77"):  # whose classes have about 1.3% of the rows each
        name, n_pool, n_test = "banking77", 2000, 1000
    pool, test = (tasks.read(data, name, part) for part in ("pool", "test"))
    random.Random(0).shuffle(pool)
    return pool[:n_pool], random.Random(0).sample(test, min(n_test, len(test))), Remembered()


def as_examples(rows: list[common.Row]) -> Examples:
    given = [tuple(x) if isinstance(x, list) else x for x in common.labels(rows)]
    return Examples(common.records(rows), given, {}, [""] * len(rows))


class Trial:
    """One seed's candidates. Rows are given by their places among them."""

    def __init__(self, data: Path, name: str, seed: int, n_rows: int | None = None) -> None:
        pool, test, self.features = source(data, name)
        self.seed, generator = seed, random.Random(seed)
        if name == RARE:
            five = generator.sample(sorted(set(common.labels(pool))), 5)
            pool, test = (
                [row if row["label"] in five else row | {"label": "other"} for row in rows]
                for rows in (pool, test)
            )
        given = as_examples(pool).labels
        labels = sorted({label for each in given for label in each_label(each)})
        self.task = read_task({"labels": labels, "multi_label": name in tasks.SEVERAL_LABELS})
        self.pool = pool[:n_rows]
        self.drawn = generator.sample(range(len(self.pool)), int(SHARE_DRAWN * len(self.pool)))
        self.candidates = as_examples([pool[row] for row in self.drawn])
        self.targets, self._test = self._data(self.candidates).targets, as_examples(test)
        self.budget = defaults.ROWS_PER_LABEL * len(labels)

    def _data(self, examples: Examples) -> Data:
        return Data.of(examples, self.task, balanced=True, seed=self.seed)

    @cached_property
    def _scaled(self) -> tuple[Auto, Rows]:
        """As ``Signals`` has them."""
        names, classes = zip(*self.task.named_examples(), strict=True)
        blocks = self.features.read(self.candidates.records)[0]
        scaling = Scaling.of(blocks, n_sparse=1)
        of_names = scaling(self.features.read([{"text": name} for name in names])[0])
        targets = np.eye(len(self.task.labels), dtype="f4")[list(classes)]
        return Auto(scaling(blocks)), Rows(of_names, targets)

    @property
    def frozen(self) -> Floats:
        return self._scaled[0].features

    def auto(self, rows: list[int], n: int, barred: Sequence[int] = (), **more: Any) -> list[int]:
        (auto, named), several = self._scaled, self.task.multi_label
        labelled, taken = Rows(self.frozen[rows], self.targets[rows]), [*rows, *barred]
        return auto.pick(labelled, named, n=n, multi_label=several, taken=taken, **more).tolist()

    def in_rounds(self, pick: Callable[[list[int], int], Any], rounds: int = ROUNDS) -> list[int]:
        rows: list[int] = []
        for _ in range(rounds):
            rows += list(pick(rows, self.budget // rounds))
        return rows

    def logits(self, rows: Sequence[int], records: Sequence[Record]) -> tuple[Floats, Data]:
        data = self._data(self.candidates.take(rows))
        head = HeadLearner(self.features).fit(data, ()).view
        scores = head.score(np.hstack(self.features.read(records)[0]))
        return HeadLearner.prior_weight * scores, data

    def macro_f1(self, rows: Sequence[int]) -> float:
        logits, data = self.logits(rows, self._test.records)
        several = self.task.multi_label
        shares = None if several else shares_from_names(data)
        decision = Decision(self.task.labels, shares=shares, multi_label=several)
        answers = decision.choose(decision.probabilities(logits))
        gold = self._data(self._test).targets
        return round(100 * f1_score(gold, answers, average="macro", zero_division=0), 1)


def curves(trial: Trial) -> dict[str, Any]:
    n_labels, rows = len(trial.task.labels), trial.in_rounds(trial.auto)
    sizes = [size for size in RANDOM_ROWS_PER_LABEL if size * n_labels <= len(trial.drawn)]
    at_once = trial.in_rounds(trial.auto, 1)
    rarest = int(trial.targets.sum(0).argmin())
    hunted = trial.auto([], defaults.ROWS_PER_LABEL, wanted=[rarest])
    return {
        "random": [trial.macro_f1(range(size * n_labels)) for size in sizes],
        "auto": [trial.macro_f1(rows[: size * n_labels]) for size in sizes[:ROUNDS]],
        "one round": trial.macro_f1(at_once),
        "rows": {
            name: trial.targets[chosen].sum(0).astype(int).tolist()
            for name, chosen in (("pool", ...), ("auto", rows), ("one round", at_once))
        },
        "for the rarest": int(trial.targets[hunted, rarest].sum()),
    }


@dataclass
class AsClassifier:
    """What small-text asks of a classifier, whose data sets are here arrays of rows."""

    probabilities: Floats
    embeddings: Floats

    def predict_proba(self, rows: Any) -> Floats:
        return self.probabilities[rows]

    def embed(self, rows: Any, **_: Any) -> tuple[Floats, Floats]:
        return self.embeddings[rows], self.probabilities[rows]


def small_text(trial: Trial) -> dict[str, float]:
    import small_text as peer
    from small_text.integrations.pytorch.query_strategies import BADGE

    np.random.seed(trial.seed)
    everything = np.arange(len(trial.drawn))
    # The same distances in fewer dimensions.
    gram = trial.frozen @ trial.frozen.T
    embeddings = np.linalg.cholesky(gram + 1e-4 * np.eye(len(gram))).astype("f4")

    def pick(strategy: Any, rows: list[int], n: int) -> Any:
        if not rows:
            return range(n)
        logits, data = trial.logits(rows, trial.candidates.records)
        classifier = AsClassifier(softmax(logits, axis=1), embeddings)
        others = np.setdiff1d(everything, rows)
        return strategy.query(classifier, everything, others, np.array(rows), data.targets, n=n)

    figures = {}
    for name in SMALL_TEXT:
        strategy = BADGE(len(trial.task.labels)) if name == "BADGE" else getattr(peer, name)()
        figures[name] = trial.macro_f1(trial.in_rounds(partial(pick, strategy)))
    return figures


_LOGITS: dict[Any, Floats] = {}


def disagreement(trial: Trial) -> dict[str, float]:
    if (key := trial.task.labels) not in _LOGITS:
        _LOGITS[key] = Signals(common.records(trial.pool), trial.task, device="cpu").logits
    logits = _LOGITS[key][trial.drawn]
    order = np.argsort(strategies.prompt_pair_kl_scores(logits)).tolist()
    third = len(order) // 3
    # Candidates are in random order, so the second is the control for having fewer of them.
    barred = {"most": order[:third], "any": range(third), "least": order[-third:]}
    generator = np.random.default_rng(trial.seed)
    chosen = {
        "random": range(trial.budget),
        "ipusd": strategies.ipusd(logits, n=trial.budget, generator=generator),
        **{name: trial.in_rounds(partial(trial.auto, barred=b)) for name, b in barred.items()},
    }
    return {name: trial.macro_f1(rows) for name, rows in chosen.items()}


PARTS = {
    "curves": (curves, TASKS, None),
    "small-text": (small_text, TASKS, None),
    "disagreement": (disagreement, DISAGREEMENT_TASKS, DISAGREEMENT_ROWS),
    "several": (curves, ("multi-banking",), None),
}


def measure(part: str, data: Path, task: str) -> list[Any]:
    function, _, n_rows = PARTS[part]
    return [function(Trial(data, task, seed, n_rows)) for seed in SEEDS]


if __name__ == "__main__":
    parser = common.make_parser(__doc__, list(PARTS))
    parser.add_argument("--tasks", nargs="+")
    options = parser.parse_args()
    for part in options.only:
        for task in options.tasks or PARTS[part][1]:
            common.measure_once("selecting", f"{part} {task}", measure, part, options.data, task)
