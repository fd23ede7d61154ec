"""The labelled rows as every learner gets them: targets, weights and folds."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from handful.defaults import ROWS_PER_LABEL
from handful.quality.kinds import LabelKind
from handful.records import Examples, Floats, Indices, Record, copy_key, indicators
from handful.task import Task

NO_FOLD = -1
N_FOLDS = 16
MIN_GROUPS = 4  # of folds, so that nothing is fitted on less than three quarters of the rows
MIN_TEXTS_TO_HOLD_OUT = 3
_MAX_ROWS_FOR_ALL_FOLDS = 2000


@dataclass(frozen=True, eq=False)
class Data:
    task: Task
    records: Sequence[Record]
    targets: Floats  # (rows, classes): one-hot, multi-hot or soft
    weights: Floats  # (rows,)
    folds: Indices  # (rows,): copies share a fold
    is_balanced: bool = False  # whether the weights only make each class weigh the same in all
    pool: Sequence[Record] = ()  # unlabelled texts to learn from
    n_random: int = 0  # of those, the first so many are a random sample
    has_weak: bool = False  # whether some of them have cheap labels

    @classmethod
    def of(cls, examples: Examples, task: Task, *, balanced: bool, seed: int) -> Self:
        """With ``balanced``, the rows of each class weigh the same in all, if a text has one."""
        targets = indicators(examples.labels, task.labels).astype(np.float32)
        weights = task.kind.row_weights(targets) if balanced else np.ones(len(targets), "f4")
        keys = [copy_key(record) for record in examples.records]
        folds = assign_folds(keys, rarest_labels(targets), seed)
        return cls(task, examples.records, targets, weights, np.array(folds, int), balanced)

    @property
    def counts(self) -> Indices:
        """The rows of each class."""
        return np.asarray(self.targets.sum(0).round().astype(int))

    @property
    def kind(self) -> LabelKind:
        return self.task.kind

    @cached_property
    def left_out(self) -> list[Indices]:
        """The rows that each fit does without: none, and then each fold's. A large set has 4."""
        groups = in_groups(self.folds, N_FOLDS * (len(self.folds) <= _MAX_ROWS_FOR_ALL_FOLDS))
        folds = [np.flatnonzero(groups == fold) for fold in np.unique(groups[groups != NO_FOLD])]
        return [np.zeros(0, np.intp), *folds]

    def take(self, rows: Sequence[int]) -> Self:
        """Rows keep their weights, except that classes which weighed the same still do."""
        targets, records = self.targets[rows], [self.records[row] for row in rows]
        weights = self.kind.row_weights(targets) if self.is_balanced else self.weights[rows]
        return replace(
            self, records=records, targets=targets, weights=weights, folds=self.folds[rows]
        )


def rarest_labels(targets: Floats) -> list[int]:
    """Each row's class: the rarest of its labels, or -1 if it has none."""
    if not targets.size:
        return [-1] * len(targets)
    sizes = np.where(targets > 0, targets.sum(0), np.inf)
    return list(np.where(targets.any(1), sizes.argmin(1), -1).tolist())


def assign_folds(keys: Sequence[Hashable], classes: Sequence[int], seed: int) -> list[int]:
    """Each class is spread evenly, and rows with one key share a fold.

    A class with one or two texts cannot spare any, so its rows get ``NO_FOLD``.
    """
    first_rows = sorted({key: row for row, key in reversed(list(enumerate(keys)))}.values())
    sizes = Counter(classes[row] for row in first_rows)
    rows = [row for row in first_rows if sizes[classes[row]] >= MIN_TEXTS_TO_HOLD_OUT]
    if len({classes[row] for row in rows}) < 2:
        return [NO_FOLD] * len(keys)
    dealt = sorted(np.random.default_rng(seed).permutation(rows), key=classes.__getitem__)
    fold_of = {keys[row]: place % N_FOLDS for place, row in enumerate(dealt)}
    return [fold_of.get(key, NO_FOLD) for key in keys]


def in_groups(folds: Indices, n_groups: int) -> Indices:
    """Fewer and larger folds."""
    return np.where(folds == NO_FOLD, NO_FOLD, folds % max(n_groups, MIN_GROUPS))


def count_fitting(lengths: Sequence[int], max_tokens: int) -> int:
    """How many rows, from the first, fit in ``max_tokens`` together."""
    return int((np.cumsum(lengths) <= max_tokens).sum())


def sample_rows(
    classes: Sequence[int], lengths: Sequence[int], max_tokens: int, seed: int
) -> list[int]:
    """Rows that fit in ``max_tokens``: a handful of each class first, then in proportion."""
    sizes, seen, places = Counter(classes), Counter[int](), {}
    for row in np.random.default_rng(seed).permutation(len(classes)).tolist():
        rank = seen[classes[row]]
        seen[classes[row]] += 1
        places[row] = (min(rank, ROWS_PER_LABEL), rank / sizes[classes[row]])
    order = sorted(places, key=places.__getitem__)
    n_fitting = count_fitting([lengths[row] for row in order], max_tokens)
    return sorted(order[: max(n_fitting, MIN_GROUPS * len(sizes))])
