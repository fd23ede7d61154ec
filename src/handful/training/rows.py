"""Which rows are trained on, and which each run leaves out."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from handful.defaults import ROWS_PER_LABEL

NO_FOLD = -1
MIN_FOLDS = 4
MIN_TEXTS_TO_HOLD_OUT = 3


def count_fitting(lengths: Sequence[int], max_tokens: int) -> int:
    """How many rows, from the first, fit in ``max_tokens`` together."""
    return int((np.cumsum(lengths) <= max_tokens).sum())


def sample_rows(
    targets: Sequence[int], lengths: Sequence[int], max_tokens: int, seed: int
) -> list[int]:
    """Rows that fit in ``max_tokens``: a handful of each class first, then in proportion."""
    order = np.array(_stratified_order(targets, seed, ROWS_PER_LABEL))
    n_fitting = count_fitting([lengths[row] for row in order], max_tokens)
    return sorted(order[: max(n_fitting, MIN_FOLDS * len(set(targets)))].tolist())


def assign_folds(
    keys: Sequence[Hashable],
    targets: Sequence[int],
    lengths: Sequence[int],
    *,
    n_runs: int,
    max_tokens: int | None,
    seed: int,
) -> list[int]:
    """For each row, the run that leaves it out, or ``NO_FOLD``.

    Rows with one key are copies, and share a fold. No run leaves out more than a quarter of the
    rows, or any row of a class with one or two texts.
    """
    first_rows = list({key: row for row, key in reversed(list(enumerate(keys)))}.values())[::-1]
    sizes = Counter(targets[row] for row in first_rows)
    rows = [row for row in first_rows if sizes[targets[row]] >= MIN_TEXTS_TO_HOLD_OUT]
    if n_runs < 2 or len({targets[row] for row in rows}) < 2:
        return [NO_FOLD] * len(keys)
    rows = [rows[i] for i in _stratified_order([targets[row] for row in rows], seed, MIN_FOLDS)]
    if max_tokens:
        n_fitting = count_fitting([lengths[row] for row in rows], max_tokens)
        rows = rows[: max(n_fitting, MIN_FOLDS * len(sizes))]
    dealt = enumerate(sorted(rows, key=targets.__getitem__))
    folds = ((keys[row], place % max(n_runs, MIN_FOLDS)) for place, row in dealt)
    fold_of = {key: fold for key, fold in folds if fold < n_runs}
    return [fold_of.get(key, NO_FOLD) for key in keys]


def _stratified_order(targets: Sequence[int], seed: int, n_first: int) -> list[int]:
    """A random order that takes ``n_first`` of each class in turn, and the rest in proportion."""
    sizes = Counter(targets)
    seen: Counter[int] = Counter()
    places = {}
    for row in np.random.default_rng(seed).permutation(len(targets)).tolist():
        rank = seen[targets[row]]
        seen[targets[row]] += 1
        places[row] = (min(rank, n_first), rank / sizes[targets[row]])
    return sorted(places, key=places.__getitem__)
