"""The strategy ``auto``, on scaled frozen features. This needs no torch.

The ridge head is a Gaussian process's mean, so it is known before a row is labelled how much its
label will tell about the others (Yu, Bi and Tresp 2006). ``auto`` picks the row that tells most,
again and again, weighted by the head's doubt about it and by how rare its likely class is.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from handful.records import Floats, Indices
from handful.selection.coverage import Coverage, Space

_MAX_BATCHES, _CHOICES_PER_PICK = 64, 4
_NOISE = 0.3  # the head's penalty
_SHARPNESS = 7.0  # from the head's scores to logits
_HUNTING_SHARE = 1 / 3
_SHORTLIST = 0.01  # of the candidates: the likeliest of a class, among which a hunt picks


class Rows(NamedTuple):
    features: Floats  # (rows, width), scaled as the candidates are
    targets: Floats  # (rows, classes): one-hot or multi-hot


@dataclass(frozen=True, eq=False)
class Auto:
    """Keep it for as long as the candidates stay the same: its first ``pick`` is the slowest."""

    features: Floats  # (candidates, width), as ``ridge.Scaling`` gives them
    copies: Floats | None = None  # the rows of the pool that each stands for

    def pick(
        self,
        labelled: Rows,
        named: Rows,
        *,
        n: int,
        multi_label: bool = False,
        wanted: Sequence[int] = (),
        taken: Sequence[int] = (),
        pending: Sequence[int] = (),
        guesses: tuple[Floats, Floats] | None = None,
    ) -> Indices:
        """Up to ``n`` candidates that are not ``taken``, in the order in which to label them.

        ``named`` are the classes' names and descriptions. Every pick hunts for one of the
        ``wanted`` classes, if there are any. ``guesses`` are a model's probabilities and its
        rows of each class, to go by in place of a head's. ``pending`` are about to be labelled.
        """
        counts = labelled.targets.sum(0)
        scores = self.scores(labelled, named)
        is_known = counts + named.targets.sum(0) > 0
        worth: Floats = np.ones(len(scores))
        if guesses:
            scores, counts = guesses[0], np.maximum(counts, guesses[1])
            is_known, worth = counts > 0, _worth(scores, counts, multi_label)
        elif np.count_nonzero(counts) >= 2 - multi_label:
            logits = _SHARPNESS * scores
            chances = expit(logits - _SHARPNESS / 3) if multi_label else softmax(logits, axis=1)
            worth = _worth(chances, counts, multi_label)

        free = ~np.isin(range(len(scores)), [*taken, *pending])
        n = min(n, int(free.sum()))
        hunts = _plan_hunts(counts, is_known, wanted, n)
        coverage = Coverage(self._space, labelled.features)
        coverage.add(list(pending))
        picks: list[int] = []
        size = max(math.ceil(n / _MAX_BATCHES), 1)
        for start in range(0, n, size):
            batch, values, shortlists = hunts[start : start + size], coverage.gains() * worth, {}
            for hunted, count in Counter(batch).items():
                among = np.flatnonzero(free)
                if hunted is not None:
                    n_likeliest = max(round(_SHORTLIST * len(free)), size)
                    among = _highest(scores[:, hunted], among, n_likeliest)
                shortlists[hunted] = _highest(values, among, _CHOICES_PER_PICK * count + size)
            picks += coverage.take([shortlists[hunted] for hunted in batch], worth)
            free[picks] = False
        return np.array(picks, int)

    def scores(self, labelled: Rows, named: Rows) -> Floats:
        """(candidates, classes): the head's or, with no labelled row, likeness to the names."""
        if not len(labelled.features):
            likeness = self.features @ named.features.T
            return np.asarray(likeness @ named.targets)
        rows, targets = (np.vstack(part) for part in zip(labelled, named, strict=True))
        sizes = np.maximum(labelled.targets.sum(0), 1)
        weights = np.maximum(labelled.targets @ (1 / sizes), 1 / len(labelled.targets))
        weights = np.hstack([weights / weights.mean(), np.ones(len(named.targets))])
        inverse = np.linalg.inv(rows @ rows.T + 100.0 + np.diag(_NOISE / weights))
        dual = inverse @ targets
        scores = self.features @ (rows.T @ dual.astype("f4")) + 100 * dual.sum(0)
        return np.asarray(scores)

    @cached_property
    def _space(self) -> Space:
        copies = np.ones(len(self.features)) if self.copies is None else self.copies
        return Space(self.features, copies)


def _highest(values: Floats, among: Indices, n: int) -> Indices:
    return among[np.argsort(-values[among], kind="stable")[:n]]


def _worth(probabilities: Floats, counts: Floats, multi_label: bool) -> Floats:
    """How much each row is in doubt, times the square of how rare its class is likely to be."""
    rarity = 1 / (counts + 2)
    if multi_label:
        return np.asarray((probabilities * (1 - probabilities)) @ rarity) ** 2
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return np.asarray((1 - first + second) * (probabilities @ rarity) ** 2)


def _plan_hunts(
    counts: Floats, is_known: Floats, wanted: Sequence[int], n: int
) -> list[int | None]:
    """For each pick, the class to look for, or None. The class with fewest rows comes next."""
    hunted = [c for c in wanted or range(len(counts)) if is_known[c]]
    share, counts = 1 if wanted else _HUNTING_SHARE, counts.copy()
    enough = np.inf if wanted else (counts.sum() + n) / max(len(counts), 1) / 2
    hunts: list[int | None] = [None] * n
    for place in range(0, n if hunted else 0, round(1 / share)):
        if counts[rarest := min(hunted, key=counts.__getitem__)] < enough:
            hunts[place] = rarest
            counts[rarest] += 1
    return hunts
