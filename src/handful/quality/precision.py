"""The confidence from which a label has a stated precision, by fixed-sequence testing.

The method is that of Angelopoulos et al. (2021), "Learn then Test", with exact binomial tests. Rows
of unequal weight count as Kish's effective number of rows (Korn and Graubard 1998).
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from handful.errors import HandfulError
from handful.records import Floats, Mask

RISK = 0.05
"""How often, at most, an audit gives a label a threshold that does not keep the precision."""
# Among the first few rows, one error would end the sequence.
_FIRST_TESTED = 0.25
_GROWTHS = np.geomspace(1.05, 30, 70)


@dataclass(frozen=True)
class Threshold:
    min_confidence: float | None  # None if the audit can show none
    more_rows: int | None  # of audit, that would give it a threshold. None if more won't help
    coverage: float = 0.0  # the part of this label's answers that reach the threshold
    rows: int = 0  # of the audit, that the model would give this label
    reachable: float | None = None  # without a threshold: a lower precision that has one


def find_threshold(
    confidences: Floats,
    is_right: Mask,
    weights: Floats,
    precision: float,
    *,
    n_audited: int,
    n_in_pool: float = math.inf,
) -> Threshold:
    """One label's threshold, from the rows of an audit of ``n_audited`` that are given it."""
    check_precision(precision)
    levels, level_of = np.unique(-confidences, return_inverse=True)
    totals, squares, wrong = (
        np.bincount(level_of, each).cumsum() for each in (weights, weights**2, weights * ~is_right)
    )
    sizes, rates = (totals**2 / squares).round(6), wrong / totals
    if (last := _last_passed(sizes, rates, precision)) is not None:
        return Threshold(float(-levels[last]), 0)
    # A larger audit is taken to be this one, with every row counted more than once.
    growths = _GROWTHS[n_in_pool >= _GROWTHS * n_audited]
    at = bisect_left(
        growths, True, key=lambda x: _last_passed(np.floor(sizes * x), rates, precision) is not None
    )
    return Threshold(None, math.ceil((growths[at] - 1) * n_audited) if at < len(growths) else None)


def check_precision(precision: float) -> None:
    if not 0 < precision < 1:
        raise HandfulError(
            f"The precision must lie between 0 and 1, such as 0.9, and is {precision}. "
            "No audit can show that a model is always right."
        )


def _last_passed(sizes: Floats, rates: Floats, precision: float) -> int | None:
    """Test ever lower levels, given the rows above each and their error rate, until one fails.

    Which are tested must not depend on the errors. They are those that first allow one more
    error, and the lowest of all.
    """
    from scipy.special import betainc
    from scipy.stats import binom

    # The most errors that each number of rows may hold, which is -1 while there are too few.
    allowed = np.maximum.accumulate(binom.ppf(RISK, np.floor(sizes), 1 - precision) - 1)
    if not (tested := np.flatnonzero(np.diff(allowed, prepend=-1) > 0).tolist()):
        return None
    first = max(int((sizes[tested] <= _FIRST_TESTED * sizes[-1]).sum()) - 1, 0)
    levels = [*tested[first:], len(sizes) - 1]
    errors = (sizes * rates)[levels]
    # The chance of so few errors at just the precision: the binomial sum, for any real numbers.
    passes = betainc(sizes[levels] - errors, errors + 1, precision) <= RISK
    n_passed = int(np.logical_and.accumulate(passes).sum())
    return levels[n_passed - 1] if n_passed else None
