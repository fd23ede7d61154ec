"""Whether a share really differs between two months or groups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from handful.figures.estimator import OUTWARD, THIN_ROWS, ShareEstimate, wilson_margins
from handful.quality.intervals import Z
from handful.records import Floats, Label

FALSE_ALARMS = 0.05
"""How often, at most, a report calls any change real where there is none."""
Verdict: TypeAlias = Literal["real", "within chance", "audit too small", "no audit"]
_GROWTHS = np.geomspace(1.05, 100, 40)


@dataclass(frozen=True)
class Change:
    label: Label
    net: bool  # whether ``label`` is a parent
    group: str
    against: str | None  # the month before, or None for all other rows
    difference: float
    interval: tuple[float, float] | None  # 95%, for this comparison alone
    significant: bool  # allowing for the number of comparisons
    verdict: Verdict
    more_rows: int | None  # of audit, that would about settle an "audit too small"


class Comparison(NamedTuple):
    group: str
    against: str | None
    first: ShareEstimate
    second: ShareEstimate


def find_changes(
    comparisons: Sequence[Comparison],
    columns: Sequence[tuple[Label, bool]],
    n_tests: int,
    n_audited: int,
    n_left: int,
) -> Iterator[Change]:
    """``columns`` has each column's label, and whether it is a parent. ``n_left`` rows have no
    label, and so could still be audited."""
    strict = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / max(n_tests, 1))  # Bonferroni's
    for group, against, first, second in comparisons:
        differences = (first.shares - second.shares).tolist()
        if first.evidence is None:
            for column, difference in zip(columns, differences, strict=True):
                yield Change(*column, group, against, difference, None, False, "no audit", None)
            continue
        low, high = _interval(first, second, Z)
        is_real = _excludes_zero(_interval(first, second, strict))
        growths = np.where(is_real, 0, _growths(first, second, strict))
        for at, difference in enumerate(differences):
            more = min(math.ceil((growths[at] - 1) * n_audited), n_left) if growths[at] else None
            verdict: Verdict = (
                "real" if is_real[at] else "audit too small" if more else "within chance"
            )
            interval = min(float(low[at]), difference), max(float(high[at]), difference)
            yield Change(
                *columns[at], group, against, difference, interval, bool(is_real[at]), verdict, more
            )


def _interval(first: ShareEstimate, second: ShareEstimate, z: float) -> Floats:
    """Newcombe's, from the two shares' margins. Those add in squares, and unanswered rows whole."""
    (own, own_margins), (other, other_margins) = _reach(first, z), _reach(second, z)
    margins = np.hypot(own_margins, other_margins[::-1])
    return np.asarray(own - other[::-1] + OUTWARD * margins).clip(-1, 1)


def _reach(estimate: ShareEstimate, z: float) -> tuple[Floats, Floats]:
    """A share's low and high end, and the margin beyond each.

    A margin is the root of the sum of two squares: the audit's sampling error, and Wilson's margin
    for the group's own size. The second is there because even a full count of 200 letters differs
    from month to month by chance.
    """
    assert estimate.evidence
    ends = estimate.evidence.of_all(estimate.evidence.ends)
    of_writers = wilson_margins(ends, estimate.effective_rows, z)
    return ends, np.hypot(estimate.evidence.margins(z), of_writers)


def _excludes_zero(interval: Floats) -> np.ndarray:
    return np.asarray((interval[0] > 0) | (interval[1] < 0))


def _growths(first: ShareEstimate, second: ShareEstimate, z: float) -> Floats:
    """By what factor the audit must grow to settle each difference, or 0 if it is large enough.

    That is until the present difference would be real or, failing that, until neither side is thin.
    """
    shares = np.stack([first.shares, second.shares])
    of_writers, of_audit = np.zeros_like(first.shares), np.zeros((len(_GROWTHS), len(first.shares)))
    for own, side in zip(
        (first, second), (shares[0] < shares[1], shares[0] >= shares[1]), strict=True
    ):
        assert own.evidence
        inward = side.astype(int), np.arange(len(side))  # the margin towards the other share
        both = np.stack([own.shares] * 2)
        of_writers += wilson_margins(both, own.effective_rows, z)[inward] ** 2
        n_rows = max(own.audit_rows or 0, 1)
        left = (1 / _GROWTHS - n_rows / own.rows).clip(0) / max(1 - n_rows / own.rows, 1e-9)
        sizes = own.evidence.sizes if n_rows > 1 else 1.0
        of_audit += left[:, None] * wilson_margins(both, sizes, z)[inward] ** 2
    is_enough = of_audit + of_writers < (shares[0] - shares[1]) ** 2
    thin = max(min(THIN_ROWS, own.rows) / max(own.audit_rows or 0, 1) for own in (first, second))
    return np.where(is_enough.any(0), _GROWTHS[is_enough.argmax(0)], thin if thin > 1 else 0)
