"""Intervals for shares and F1 scores. This needs no scipy."""

import math

import numpy as np

from handful.records import Floats, Indices, Mask

Z = 1.959964  # intervals are 95%


def wilson_interval(share: float, n_rows: float, z: float = Z) -> tuple[float, float]:
    weight = z**2 / n_rows
    middle = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return float(max(middle - half, 0)), float(min(middle + half, 1))


def f1_scores(hits: Floats | Indices, n_mentions: Floats | Indices) -> tuple[Floats, float]:
    """Each class's, and the mean of those that occur as a true label or as a prediction.

    A class's mentions are its true rows plus its predicted rows.
    """
    f1 = 2 * hits / np.where(n_mentions > 0, n_mentions, 1)
    return f1, float(f1.sum() / max(np.count_nonzero(n_mentions), 1))


def expected_f1(chosen: Mask, probabilities: Floats) -> float:
    """The micro-F1 of the ``chosen`` labels, if the truth follows these ``probabilities``.

    With one label a text, that is the accuracy.
    """
    return float(2 * probabilities[chosen].sum() / (chosen.sum() + probabilities.sum()))


def macro_f1_interval(hits: Floats | Indices, n_mentions: Floats | Indices) -> tuple[float, float]:
    """From Wilson's interval for each class's hits among the rows that mention it.

    That share J gives F1 = 2J / (1 + J), and the classes' margins add in squares.
    """
    counts = zip(hits, n_mentions - hits, strict=True)
    shares = np.array([(h / n, *wilson_interval(h / n, n)) for h, n in counts if n] or [(0, 0, 1)])
    f1, lows, highs = (2 * shares / (1 + shares)).T
    below, above = (math.dist(f1, ends) / len(f1) for ends in (lows, highs))
    return float(f1.mean()) - below, float(f1.mean()) + above
