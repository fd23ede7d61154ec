"""One weight for each view's logits, which both blends and calibrates them."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from handful.records import Floats

_SCALE_SPREAD = 2.0  # of the logarithm of all weights together


def fit_weights(
    logits: Floats, targets: Floats, row_weights: Floats, prior: Floats, doubts: Floats
) -> Floats:
    """The likeliest weights, under a ``prior`` that leaves their scale freer than their ratio.

    ``logits`` is shaped (rows, views, classes), and comes from models that never saw these rows.
    ``doubts`` are the spreads of each view's own log-weight. A few dozen rows tell how sure to be,
    but hardly which of two good views to believe: fitting that freely costs about two points.
    """
    n_rows, n_views, n_classes = logits.shape
    precision = np.linalg.inv(_SCALE_SPREAD**2 + np.diag(doubts**2))
    # Laplace's rule of succession: n right answers out of n are no reason to be certain.
    doubt = 1 / (n_rows + 2)
    goal = targets * (1 - doubt) + (1 - targets) * doubt / (n_classes - 1)

    def loss_and_gradient(shifts: Floats) -> tuple[float, Floats]:
        weights, pull = prior * np.exp(shifts), precision @ shifts
        log_p = log_softmax(weights @ logits, axis=1)
        errors = row_weights[:, None] * (np.exp(log_p) - goal)
        loss = shifts @ pull / 2 - row_weights @ (goal * log_p).sum(1)
        return float(loss), weights * np.einsum("rc,rvc->v", errors, logits) + pull

    found = minimize(loss_and_gradient, np.zeros(n_views), jac=True, method="L-BFGS-B")
    return np.asarray(prior * np.exp(found.x))
