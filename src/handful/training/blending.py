"""Weighing the views against each other, on the rows that each left out."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from handful.model.decision import Decision
from handful.model.view import View
from handful.quality.calibration import fit_weights
from handful.quality.estimate import AnyEstimate, Suspect
from handful.records import Floats, Mask
from handful.training.data import Data
from handful.training.learner import Fitted

_NEGLIGIBLE_SHARE = 0.05


class Blend:
    """Each view's weight, fitted to its held-out logits.

    There is a set of weights for each ``fit``: 0 has seen every labelled row, and n has not seen
    those of ``Data.left_out[n]``, so that it can be measured on them.
    """

    def __init__(self, fits: Sequence[Fitted[View]], data: Data) -> None:
        self.fits, self._data = fits, data
        self._logits = np.stack([each.held_out for each in fits], axis=1)  # (rows, views, classes)
        self._priors = np.array([each.weight for each in fits])
        self._known: dict[tuple[int, bytes], Floats] = {}

    @property
    def weights(self) -> Floats:
        """One for each view, and 0 for a view that is not worth its time."""
        return self._weights(0, np.ones(len(self.fits), bool))

    @property
    def says(self) -> Floats:
        """Each view's weight divided by its prior one.

        They add up to 1 in a model that is as sure as usual, and to far less in one whose held-out
        rows look like chance.
        """
        return np.asarray(self.weights / self._priors)

    @cached_property
    def held_out(self) -> Floats:
        """Each labelled row's blended logits, or NaN if it has none."""
        blended = np.full(self._data.targets.shape, np.nan)
        for fit, rows in enumerate(self._data.left_out):
            blended[rows] = self.mix(self._logits[rows], fit)
        return blended

    def of_pool(self) -> Floats:
        return self.mix(np.stack([each.of_pool[0] for each in self.fits], axis=1))

    def mix(self, logits: Floats, fit: int = 0, *, calibrated: bool = True) -> Floats:
        """(rows, views, classes) -> (rows, classes), each row from the views that have scored it.

        If not ``calibrated``, the result is as sure as usual.
        """
        scored, blended = ~np.isnan(logits[..., 0]), np.full(logits.shape[::2], np.nan)
        for views in np.unique(scored[scored.any(1)], axis=0):
            rows, weights = (scored == views).all(1), self._weights(fit, views)
            scale = 1 if calibrated else (weights / self._priors[views]).sum()
            blended[rows] = weights / scale @ logits[rows][:, views]
        return blended

    def _weights(self, fit: int, views: Mask) -> Floats:
        if (key := (fit, views.tobytes())) not in self._known:
            self._known[key] = self._fit_weights(fit, views)
        return self._known[key]

    def _fit_weights(self, fit: int, views: Mask) -> Floats:
        rows = np.asarray(~np.isnan(self._logits[:, views, 0]).any(1))
        rows[self._data.left_out[fit]] = False
        prior, kind = self._priors[views] / views.sum(), self._data.kind
        own = self._logits[rows][:, views]
        logits, targets, row_weights = kind.as_choices(own, self._data.targets[rows])
        if np.count_nonzero(targets.sum(0)) < 2:
            return np.asarray(prior)
        doubts = np.array([each.doubt for each in self.fits])[views]
        weights = fit_weights(logits, targets, row_weights, prior, doubts)
        return np.where(weights / prior > _NEGLIGIBLE_SHARE * max(weights / prior), weights, 0)


def estimate_from(held_out: Floats, data: Data, decision: Decision) -> AnyEstimate | None:
    rows = ~np.isnan(held_out[:, 0])
    chosen = decision.likeliest(decision.probabilities(held_out[rows]))
    return decision.kind.estimate(decision.labels, data.targets[rows] > 0, chosen)


def doubts_from(held_out: Floats, data: Data, decision: Decision) -> list[Suspect]:
    rows = np.flatnonzero(~np.isnan(held_out[:, 0]))
    return decision.kind.doubts(decision.labels, held_out[rows], data.targets[rows] > 0, rows)
