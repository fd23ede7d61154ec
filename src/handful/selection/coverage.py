"""How much each candidate's label would tell about the rest of the pool. This needs no torch.

A ridge head is the mean of a Gaussian process, whose variance does not depend on the labels. So
it is known before a row is labelled by how much that lowers the variance of the other rows
(Yu, Bi and Tresp 2006).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from handful.records import Floats, Indices, Mask
from handful.selection.matching import highest
from handful.training.ridge import PENALTY

_N_WITNESSES = 1000
_CHOICES_PER_PICK = 8


@dataclass(frozen=True, eq=False)
class Space:
    """The candidates. Keep it for as long as they stay the same: its first use is the slowest."""

    features: Floats  # (candidates, width), each of length 1
    copies: Floats  # (candidates,): the rows of the pool that each stands for

    @classmethod
    def of(cls, features: Floats, copies: Floats) -> Self:
        """Scale the features to length 1.

        Otherwise odd texts such as "ID NCT0150783" would seem to tell most about the others.
        """
        return cls(_of_unit_length(features), copies)

    @cached_property
    def witnesses(self) -> Indices:
        """The candidates that stand for the pool: one with a tenth of its rows has 100 places."""
        ends = np.cumsum(self.copies / self.copies.min())
        n = min(round(ends[-1]), _N_WITNESSES)
        return np.asarray(np.searchsorted(ends, (np.arange(n) + 0.5) * ends[-1] / n))

    @cached_property
    def similarities(self) -> Floats:
        """(candidates, witnesses)"""
        return self.features @ self.features[self.witnesses].T


class Coverage:
    """The process's covariance between candidates and witnesses, given the rows so far."""

    def __init__(self, space: Space, labelled: Floats) -> None:
        self._features, self._witnesses = space.features, space.witnesses
        self._is_witness = np.isin(range(len(self._features)), self._witnesses)
        self._covariances = space.similarities.copy()
        self._variances = np.einsum("ij,ij->i", self._features, self._features)
        # The covariance of two candidates is the product of their features, less that of these.
        self._told = np.zeros((0, len(self._features)), self._features.dtype)
        labelled = _of_unit_length(labelled)
        self._observe(labelled @ self._features.T, labelled @ labelled.T)

    def gains(self) -> Floats:
        """By how much each candidate's label would lower the variance of the other rows."""
        return _gains(self._covariances, self._variances, self._is_witness)

    def take(self, n: int, among: Indices, worth: Floats) -> list[int]:
        """``n`` times, the row with the highest gain times ``worth``.

        Between two picks only a shortlist is brought up to date, which is what makes thousands
        of picks affordable.
        """
        rows = highest(self.gains() * worth, among, _CHOICES_PER_PICK * n)
        features, told = self._features[rows], self._told[:, rows]
        mutual, with_witnesses = features @ features.T - told.T @ told, self._covariances[rows]
        picks: list[int] = []
        for _ in range(n):
            values = _gains(with_witnesses, mutual.diagonal(), self._is_witness[rows]) * worth[rows]
            best = np.where(np.isin(rows, picks), -1, values).argmax()
            picks.append(int(rows[best]))
            slopes = mutual[best] / (mutual[best, best] + PENALTY)
            with_witnesses -= np.outer(slopes, with_witnesses[best])
            mutual -= np.outer(slopes, mutual[best])
        self.add(picks)
        return picks

    def add(self, rows: Sequence[int]) -> None:
        """Count these candidates as labelled."""
        with_all = self._features[rows] @ self._features.T - self._told[:, rows].T @ self._told
        self._observe(with_all, with_all[:, rows])

    def _observe(self, with_candidates: Floats, with_each_other: Floats) -> None:
        if n_rows := len(with_each_other):
            root = np.linalg.cholesky(with_each_other + PENALTY * np.eye(n_rows, dtype="f4"))
            told = solve_triangular(root, with_candidates, lower=True)
            self._told = np.vstack([self._told, told])
            self._covariances -= told.T @ told[:, self._witnesses]
            self._variances -= (told**2).sum(0)


def _of_unit_length(features: Floats) -> Floats:
    return np.asarray(features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-9))


def _gains(with_witnesses: Floats, variances: Floats, is_witness: Mask) -> Floats:
    """The sum over the witnesses of covariance² / (variance + noise), less a row's own term."""
    squares = np.einsum("ij,ij->i", with_witnesses, with_witnesses) - is_witness * variances**2
    return np.asarray(squares.clip(0) / (variances + PENALTY))
