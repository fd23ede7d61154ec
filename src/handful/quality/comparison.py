"""How much better one model is than another, on the same rows."""

import math
from dataclasses import dataclass

import numpy as np

from handful.quality.intervals import Z
from handful.quality.metrics import Interval, Sample


@dataclass(frozen=True)
class Difference:
    difference: float  # the first model's figure less the other's
    interval: Interval | None  # 95%, paired
    other: float  # the other's figure


def compare(first: Sample, other: Sample) -> dict[str, Difference]:
    """The differences in accuracy and macro-F1 between two samples of the same rows."""
    counts = first.counted
    differences = first.figures(counts) - other.figures(counts)
    resampled = [first.figures(each) - other.figures(each) for each in first.resamples(other)]
    ends = np.quantile(resampled, [0.025, 0.975], axis=0)
    # Bonett and Price's interval counts one more win and one more loss, which a bootstrap of rows
    # on which the models hardly differ would never draw. Macro-F1 gets at least its margins.
    wins, losses = (
        counts @ (a.is_right & ~b.is_right) + 1 for a, b in ((first, other), (other, first))
    )
    n_rows = counts.sum() + 2
    middle = (wins - losses) / n_rows
    margin = Z * math.sqrt(((wins + losses) / n_rows - middle**2) / n_rows)
    least = differences + np.array([[middle - margin], [middle + margin]]) - differences[0]
    ends[:, 0] = least[:, 0]
    gaps = first.gaps() + other.gaps()[::-1]
    lows = (np.minimum(ends[0], least[0]) - gaps[0]).clip(-1).tolist()
    highs = (np.maximum(ends[1], least[1]) + gaps[1]).clip(max=1).tolist()
    figures = zip(
        differences.tolist(),
        zip(lows, highs, strict=True),
        other.figures(counts).tolist(),
        strict=True,
    )
    return {
        name: Difference(*own) for name, own in zip(("accuracy", "macro_f1"), figures, strict=True)
    }
