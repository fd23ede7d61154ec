"""The frozen head's mathematics: ridge regression on blocks of features. This needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn import linear_model

from handful.quality.kinds import LabelKind
from handful.records import Floats, Indices
from handful.training.data import NO_FOLD

PENALTY = 0.3
LOGIT_SCALE = 7.0  # from the head's scores to logits, until held-out rows say better
_NO_ROWS = np.zeros(0, np.intp)
_VARIANCE_FLOOR = 0.1  # of a block's mean: a few rows make some features look constant


@dataclass(frozen=True, eq=False)
class Linear:
    weight: Floats  # (classes, features)
    bias: Floats  # (classes,)

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(features @ self.weight.T + self.bias)


class Ridge:
    """Ridge regression with an intercept on weighted rows, solved once for any targets and folds.

    With fewer rows than features, ``inverse`` is that of the rows' system, from which leaving out
    the rows f is exact: their part of the coefficients a goes by a - A[:, f] A[f, f]⁻¹ a[f].
    """

    def __init__(self, features: Floats, weights: Floats) -> None:
        self._features, self._weights, self._inverse = features, weights.astype(float), None
        if (n_rows := len(features)) <= features.shape[1]:
            system = np.ones((n_rows + 1, n_rows + 1))  # the last row and column: the intercept's
            system[:-1, :-1] = features @ features.T + np.diag(PENALTY / self._weights)
            system[-1, -1] = 0
            self._inverse = np.linalg.inv(system)[:, :-1]

    def fit(self, targets: Floats, without: Indices = _NO_ROWS) -> Linear:
        if self._inverse is None:
            weights = np.where(np.isin(range(len(targets)), without), 0, self._weights)
            return fit_ridge(self._features, targets, weights)
        dual, own = self._inverse @ targets, self._inverse[:, without]
        dual -= own @ np.linalg.solve(own[without], dual[without])
        return Linear(dual[:-1].T.astype(self._features.dtype) @ self._features, dual[-1])

    def held_out(self, targets: Floats, folds: Indices) -> Floats:
        """Each row's scores from the fit without its fold, or NaN if it has none."""
        scores = np.full(targets.shape, np.nan)
        for fold in np.unique(folds[folds != NO_FOLD]):
            rows = np.flatnonzero(folds == fold)
            scores[rows] = self.fit(targets, rows)(self._features[rows])
        return scores


def fit_ridge(features: Floats, targets: Floats, weights: Floats) -> Linear:
    ridge = linear_model.Ridge(PENALTY, solver="cholesky").fit(features, targets, weights)
    return Linear(np.atleast_2d(ridge.coef_), ridge.intercept_)


@dataclass(frozen=True, eq=False)
class Centring:
    """Moves scores so that no class is favoured or, with several labels, yes starts at 0."""

    scale: int
    offsets: Floats

    def __call__(self, scores: Floats) -> Floats:
        return self.scale * (scores + self.offsets)

    def applied_to(self, head: Linear) -> Linear:
        return Linear(self.scale * head.weight, self(head.bias))


def centred(held_out: Floats, targets: Floats, kind: LabelKind) -> Centring:
    return Centring(kind.score_scale, kind.offsets(held_out, targets))


@dataclass(frozen=True, eq=False)
class Scaling:
    """Makes every block count the same and, within a network's block, every feature."""

    centre: Floats
    factors: Floats

    @classmethod
    def of(cls, blocks: Sequence[Floats], n_sparse: int = 0) -> Self:
        """The last ``n_sparse`` blocks hold n-grams, of which the rare ones should stay small."""
        factors = []
        for number, block in enumerate(blocks):
            variances = block.var(0) + 1e-12
            own = variances + _VARIANCE_FLOOR * variances.mean()
            own = own if number < len(blocks) - n_sparse else np.ones_like(own)
            is_constant = variances.sum() < 1e-7  # but for rounding
            factors.append((not is_constant) / np.sqrt(own * (variances / own).sum() * len(blocks)))
        return cls(np.hstack([block.mean(0) for block in blocks]), np.hstack(factors))

    def __call__(self, blocks: Sequence[Floats]) -> Floats:
        features = np.hstack(blocks)
        features -= self.centre
        features *= self.factors
        return features

    def undone(self, head: Linear) -> Linear:
        """The head for features as they are read."""
        weight = head.weight * self.factors
        return Linear(weight, head.bias - weight.astype(float) @ self.centre)
