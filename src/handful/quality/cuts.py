"""Where no turns into yes, for each of several labels a text. This needs no torch."""

import numpy as np

from handful.records import Floats

# In a ridge's scores, whose targets are 0 and 1. Searching each label's held-out rows for its
# best cut follows their noise, and costs about two points of macro-F1 against this rule.
_MARGIN, _SHARE_OF_GAP, _PRIOR_ROWS = 0.17, 0.4, 4
_HIGHEST_CUT = 0.55
_STEPS = 60


def find_cuts(held_out: Floats, targets: Floats) -> Floats:
    """Each label's cut is ``floor + 0.17 + 0.4 * gap``, and at most 0.55.

    ``floor`` is the mean held-out score of the rows without the label. ``gap`` is how far the n
    rows with it lie above that, times n / (n + 4), since a few rows may lie there by chance.
    """
    scored = ~np.isnan(held_out[:, 0])
    scores, has = held_out[scored], targets[scored]
    floors = ((scores * (1 - has)).sum(0) + targets.sum(0) / max(len(targets), 1)) / (
        (1 - has).sum(0) + 1
    )
    gaps = ((scores - floors) * has).sum(0) / (has.sum(0) + _PRIOR_ROWS)
    return np.asarray(np.minimum(floors + _MARGIN + _SHARE_OF_GAP * gaps.clip(0), _HIGHEST_CUT))


def held_to(logits: Floats, shares: Floats) -> Floats:
    """Each label's probabilities, shifted until their mean is its share."""
    odds = np.exp(logits.astype(float))
    for _ in range(_STEPS):
        odds *= shares / (odds / (1 + odds)).mean(0)
    return np.asarray(odds / (1 + odds))


def cuts_at_shares(scores: Floats, shares: Floats) -> Floats:
    """For each label, the score that its share of these rows exceed."""
    return np.array([np.quantile(x, 1 - share) for x, share in zip(scores.T, shares, strict=True)])
