"""Making the classes count as they should, with one label a text."""

import numpy as np

from handful.records import Floats

_EQUALISED = 0.8  # all the way, a class with a few rows is called far too often
_MATCHING_STEPS = 60


def balancing_weights(targets: Floats) -> Floats:
    """Row weights, with a mean of 1, under which each class weighs the same in all."""
    sizes = targets.sum(0)
    shares = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    return np.asarray(
        targets @ shares * (len(targets) / max(int(np.count_nonzero(sizes)), 1)), "f4"
    )


def equalising_offsets(held_out: Floats, targets: Floats) -> Floats:
    """What gives each class nearly the same mean score, on rows in which the classes count equally.

    With many features a ridge fits its few rows whatever their weights, and still favours the
    class that has most. A class with no held-out row is left as it is.
    """
    scored = ~np.isnan(held_out[:, 0])
    present, offsets = targets[scored].sum(0) > 0, np.zeros(targets.shape[1])
    if present.any():
        means = np.average(held_out[scored], 0, balancing_weights(targets[scored]))[present]
        offsets[present] = _EQUALISED * (means.mean() - means)
    return offsets


def offsets_for(logits: Floats, shares: Floats) -> Floats:
    """What to add to ``logits`` for the rows' mean probabilities to be ``shares``."""
    odds, factors = np.exp(logits - logits.max(1, keepdims=True)), np.ones(len(shares))
    odds = odds / odds.sum(1, keepdims=True) + 1e-12  # the lite install has no scipy
    for _ in range(_MATCHING_STEPS):
        factors = shares / (odds / (odds @ factors)[:, None]).mean(0)
    return np.log(factors)
