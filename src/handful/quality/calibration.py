"""One weight for each view's logits, which both blends and calibrates them.

``logits`` is shaped (rows, views, classes), and comes from models that never saw these rows.
"""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from handful.records import Floats, Indices

PRIOR_WEIGHTS = (0.5, 0.35)
"""For prompts and embeddings. A few rows make either view overconfident."""
# Of the weights' logarithms. A few dozen rows tell how sure to be, but hardly which view to
# believe: fitting that freely costs about two points.
_SCALE_SPREAD, _RATIO_SPREAD = 2.0, 0.3


def fit_weights(logits: Floats, targets: Indices) -> Floats:
    """The likeliest weights, under a prior that leaves their scale freer than their ratio."""
    n_rows, n_views, n_classes = logits.shape
    prior = np.array(PRIOR_WEIGHTS[:n_views])
    precision = np.linalg.inv(_SCALE_SPREAD**2 + _RATIO_SPREAD**2 / 2 * np.eye(n_views))
    # Laplace's rule of succession: n right answers out of n are no reason to be certain.
    doubt = 1 / (n_rows + 2)
    goal = np.full((n_rows, n_classes), doubt / (n_classes - 1))
    goal[np.arange(n_rows), targets] = 1 - doubt

    def loss_and_gradient(shifts: Floats) -> tuple[float, Floats]:
        weights, pull = prior * np.exp(shifts), precision @ shifts
        log_p = log_softmax(weights @ logits, axis=1)
        gradient = weights * np.einsum("rc,rvc->v", np.exp(log_p) - goal, logits) + pull
        return float(shifts @ pull / 2 - (goal * log_p).sum()), gradient

    found = minimize(loss_and_gradient, np.zeros(n_views), jac=True, method="L-BFGS-B")
    return np.asarray(prior * np.exp(found.x))


def cross_fitted_probabilities(logits: Floats, targets: Indices, folds: Indices) -> Floats:
    """Each fold under the weights of the other folds, so that fitting them flatters no row."""
    probabilities = np.empty((len(logits), logits.shape[2]))
    for fold in np.unique(folds):
        own = folds == fold
        weights = fit_weights(logits[~own], targets[~own])
        probabilities[own] = softmax(weights @ logits[own], axis=1)
    return probabilities


def scale_for_confidence(logits: Floats, confidence: float) -> float:
    """The factor for ``logits`` (rows, classes) that gives them this mean confidence."""

    def gap(scale: float) -> float:
        return abs(float(softmax(scale * logits, axis=1).max(1).mean()) - confidence)

    return float(minimize_scalar(gap, bounds=(0.05, 4)).x)
