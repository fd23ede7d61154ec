"""Weighing the views against each other, on the rows that each left out."""

from collections.abc import Sequence

import numpy as np

from handful.model.decision import Decision
from handful.model.trained import Views
from handful.quality.calibration import fit_weights
from handful.quality.estimate import AnyEstimate, Suspect
from handful.records import Floats, Mask
from handful.training.data import Data, balancing_weights
from handful.training.learner import Fitted, Learner

_NEGLIGIBLE_SHARE = 0.05


def weigh_views(
    fits: Sequence[Fitted], learners: Sequence[Learner], data: Data
) -> tuple[Views, Floats]:
    """The views that are worth a weight, and each row's blended logits, or NaN if it has none.

    A row is blended with the weights of the other folds, so that fitting them flatters no row,
    and from those views that have scored it.
    """
    logits = np.stack([each.held_out for each in fits], axis=1)  # (rows, views, classes)
    priors = np.array([learner.prior_weight for learner in learners])
    scored = ~np.isnan(logits[..., 0])

    def weights_from(rows: Mask, views: Mask) -> Floats:
        rows = rows & scored[:, views].all(1)
        prior, targets = priors[views] / views.sum(), data.targets[rows]
        own, row_weights = logits[rows][:, views], balancing_weights(targets)
        if data.task.multi_label:
            own, targets = _as_yes_or_no(own, targets)
            row_weights = np.ones(len(targets))
        if np.count_nonzero(targets.sum(0)) < 2:
            return np.asarray(prior)
        weights = fit_weights(own, targets, row_weights, prior)
        return np.where(weights / prior > _NEGLIGIBLE_SHARE * max(weights / prior), weights, 0)

    blended = np.full(data.targets.shape, np.nan)
    for views in np.unique(scored[scored.any(1)], axis=0):
        alike = (scored == views).all(1)
        for fold in np.unique(data.folds[alike]):
            own = alike & (data.folds == fold)
            blended[own] = weights_from(data.folds != fold, views) @ logits[own][:, views]
    weights = weights_from(np.ones(len(logits), bool), np.ones(len(fits), bool)).tolist()
    return [(w, each.view) for w, each in zip(weights, fits, strict=True) if w], blended


def _as_yes_or_no(logits: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """A row of two classes for each label of each row."""
    yes = logits.transpose(0, 2, 1).reshape(-1, logits.shape[1])
    return np.dstack([yes, 0 * yes]), np.column_stack([targets.ravel(), 1 - targets.ravel()])


def estimate_from(held_out: Floats, data: Data, decision: Decision) -> AnyEstimate | None:
    rows = ~np.isnan(held_out[:, 0])
    chosen = decision.likeliest(decision.probabilities(held_out[rows]))
    return decision.kind.estimate(decision.labels, data.targets[rows] > 0, chosen)


def doubts_from(held_out: Floats, data: Data, decision: Decision) -> list[Suspect]:
    rows = np.flatnonzero(~np.isnan(held_out[:, 0]))
    return decision.kind.doubts(decision.labels, held_out[rows], data.targets[rows] > 0, rows)
