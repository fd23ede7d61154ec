"""Whether an audit can be believed: that it is random, not trained on, and in today's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from handful.audits.audit import DRAW_ONE, Audit
from handful.errors import HandfulError, listing, plural
from handful.records import Floats, Indices, Label, Mask, RowLabel, each_label, labels_of

IMPLAUSIBLE = 1e-5  # a false alarm refuses the audit
_SUSPICIOUS = 0.01  # a false alarm only widens the intervals
_MIN_RETIRED_ROWS = 3
_MAX_MISSING = 0.2


def has_too_many(marked: Mask, audit: Audit) -> bool:
    """Whether more of the audit's rows are ``marked`` than a random draw explains.

    If 5% of the pool was trained on, about 10 of 200 drawn rows were too, and 30 is too many. The
    test is hypergeometric, at the 1% level.
    """
    from scipy.stats import hypergeom

    n_rows, n_marked = len(audit.rows), int(marked[audit.rows].sum())
    as_if_plain = round(n_rows * np.average(marked[audit.rows], weights=audit.weights))
    chance = hypergeom.sf(min(n_marked, as_if_plain) - 1, len(marked), marked.sum(), n_rows)
    return bool(chance <= _SUSPICIOUS)


class Later(NamedTuple):
    """The rows that were labelled after the audit was drawn, by someone who passed over its rows.

    The audit still stands for them. If they were taken out as known, they would count twice.
    """

    rows: Mask
    learned: Floats  # for each row, the chance that it is one of those and was then trained on


def find_later(audit: Audit, is_known: Mask, seen: Mask) -> Later:
    """Find the rows that were labelled after the draw, by their absence from the audit.

    If 10% of the pool is labelled, so should 10% of the audit be. If only 2% is, four fifths of
    those labels came later.
    """
    from scipy.stats import hypergeom

    def part_missing(marked: Mask) -> float:
        return float(1 - np.average(marked[audit.rows], weights=audit.weights) / marked.mean())

    untrained = is_known & ~seen
    rows = untrained & (untrained.any() and part_missing(untrained) > _MAX_MISSING)
    # A sample of the user's own may well have been drawn from the rows outside the training set.
    if audit.is_recorded and seen.any():
        expected = hypergeom(len(seen), seen.sum(), len(audit.rows))
        as_if_plain = round(expected.mean() * (1 - part_missing(seen)))
        if expected.cdf(max(as_if_plain, seen[audit.rows].sum())) <= _SUSPICIOUS:
            return Later(rows | seen, seen * part_missing(seen))
    return Later(rows, np.zeros(len(seen)))


def as_random(audit: Audit, probabilities: Floats, groups: Sequence[str] | None) -> Audit:
    """A sample that has no record, if its rows look random. Each group may have its own rate."""
    if audit.is_recorded:
        return audit
    if groups is not None:
        audit = _by_group(audit, np.array(groups, object))
    confidences = probabilities.max(1)
    for codes in (probabilities.argmax(1), (confidences > np.median(confidences)).astype(int)):
        if _is_lopsided(codes, audit):
            raise HandfulError(
                "The audit is not a random sample of this pool: the model answers its rows too "
                f"differently from the others. {DRAW_ONE}"
            )
    return audit


def _by_group(audit: Audit, groups: np.ndarray) -> Audit:
    names, codes = np.unique(groups, return_inverse=True)
    if not _is_lopsided(codes, audit):
        return audit
    own = codes[audit.rows]
    sampled = np.bincount(own, audit.weights, len(names))
    if not sampled.all():
        raise HandfulError(
            f"The audit has no row of {names[sampled.argmin()]!r}, so it is not a random sample "
            "of this pool. Add an audit of those rows, or leave them out of the pool."
        )
    strata = np.unique(audit.strata * len(names) + own, return_inverse=True)[1]
    return replace(
        audit, chances=audit.chances * (sampled / np.bincount(codes))[own], strata=strata
    )


def _is_lopsided(codes: Indices, audit: Audit) -> bool:
    """Whether the sample has far too many or too few rows of some code, for its chances."""
    from scipy.stats import hypergeom

    weights, sizes = audit.weights, np.bincount(codes)
    n_rows = int(weights.sum() ** 2 / (weights @ weights) + 1e-6)
    counts = (n_rows * np.bincount(codes[audit.rows], weights, len(sizes)) / weights.sum()).round()
    draw = hypergeom(len(codes), sizes, n_rows)
    tails = np.minimum(draw.cdf(counts), draw.sf(np.minimum(counts, sizes) - 1))
    return bool(tails.min() * len(sizes) < IMPLAUSIBLE)


def check_labels(audit: Audit, known: Sequence[Label], guesses: Sequence[RowLabel]) -> None:
    """Refuse a sheet from before a label was renamed or split, where no codebook says so.

    It shows by a label that the model lacks, on rows to which the model gives labels that the
    sheet never uses. The rows of a label that is simply new get labels that the sheet does use.
    """
    by_source = defaultdict[str, list[tuple[RowLabel, RowLabel]]](list)
    for source, label, guess in zip(audit.sources, audit.labels, guesses, strict=True):
        by_source[source] += [] if label is None else [(label, guess)]
    for source, pairs in by_source.items():
        used = labels_of(label for label, _ in pairs)
        for old in (label for label in used if label not in known):
            own = [set(each_label(guess)) for label, guess in pairs if old in each_label(label)]
            heirs = [guess.difference(used) for guess in own]
            if (n_rows := sum(map(bool, heirs))) >= _MIN_RETIRED_ROWS and 2 * n_rows > len(own):
                raise HandfulError(
                    f"{source or 'The audit'} gives {plural(len(own), 'row')} the label {old!r}, "
                    f"which the model lacks, and never uses {listing(list(set().union(*heirs)))}, "
                    "which the model gives them. If that label was renamed or split, say so in "
                    "the codebook's column 'was', train again, and run `handful select --recode`."
                )
