"""Drawing an audit: plain or stratified, new or as the extension of another."""

import heapq
import random
import zlib
from collections.abc import Sequence

import numpy as np

from handful.annotations import Annotation, Draw, Drawn, Origin
from handful.audits.answers import audit_rows
from handful.audits.matching import parts
from handful.audits.placing import place
from handful.audits.pool import HashedPool
from handful.errors import HandfulError, plural, warn
from handful.records import Floats, Indices, Mask

_MIN_ROWS_A_STRATUM = 2
_SUREST = 0.35  # of a label's answers
_ROWS_FOR_A_STRATUM = 10  # of the draw: a small one has few strata


class DrawnRow(int):
    """A row's position, which remembers its draw, so that ``{row: label}`` is a recorded audit."""

    origin: Origin


def draw_rows(
    pool: HashedPool,
    n: int,
    seed: int,
    *,
    earlier: Sequence[Annotation] = (),
    priorities: Floats | None = None,
) -> list[DrawnRow]:
    """``n`` random rows that the ``earlier`` audit lacks, in ascending order.

    Rows that have joined the pool since get a draw of their own, at the same rate as the others.
    With ``priorities``, a row's chance is about in proportion to its priority.
    """
    found = place(pool, audit_rows([x for x in earlier if x.purpose == "audit"], quiet=True))
    is_free = pool.has_text.copy()
    is_free[list(found.rows)] = False
    spans = parts(pool, found)
    free = [span.start + np.flatnonzero(is_free[span.start : span.stop]) for span in spans]
    taken = [sum(at in span for at in found.rows) for span in spans]
    if not is_free.any():
        raise HandfulError(
            "The pool has no row to draw: each is blank or already in the audit. Check the text "
            "column, or add texts."
        )
    if is_free.sum() < n:
        warn(f"The pool has only {plural(is_free.sum(), 'filled row')} to draw; all are drawn.")
    sizes = _allocate(n, list(map(len, free)), [1.0] * len(spans), taken)
    drawn: dict[int, Drawn] = {}
    for span, rows, size, after in zip(spans, free, sizes, taken, strict=True):
        if size:
            draw = Draw(pool.fingerprint(span), len(pool.filled_in(span)), size, seed, after)
            drawn |= _draw(draw, rows, None if priorities is None else priorities[rows])
    return [_drawn_row(at, drawn[at]) for at in sorted(drawn)]


def audit_priorities(probabilities: Floats, likeliest: Mask) -> Floats:
    """How much each row's label would tell, for the rare labels' shares or for a threshold.

    For shares, that is its doubt p(1 - p) about the rarest labels (Neyman's allocation) and the
    rarity of its answer, on top of a constant, since a model is often wrong where it feels sure.
    The numbers were chosen on rows held out of the benchmarks' pools.
    """
    has_text = ~np.isnan(probabilities[:, 0])
    own, given = probabilities[has_text], likeliest[has_text]
    doubt = np.sqrt((own * (1 - own)) @ (own.sum(0) + 1) ** -3.0)
    rarity = (given * (given.sum(0) + 1) ** -1.5).max(1)
    for_shares = 0.2 + 0.4 * _relative(doubt) + 0.15 * _relative(rarity)
    priorities = np.ones(len(probabilities))
    priorities[has_text] = np.maximum(for_shares, 0.25 * _relative(_for_thresholds(own, given)))
    return priorities


def _for_thresholds(probabilities: Floats, given: Mask) -> Floats:
    """A threshold rests on a label's surest answers. Each label gets as many of those as any
    other, however rare it is, but far fewer if even those are unsure."""
    worth = np.zeros(len(given))
    for own, has_label in zip(probabilities.T, given.T, strict=True):
        if has_label.any():
            surest = has_label & (own >= np.quantile(own[has_label], 1 - _SUREST))
            worth = np.maximum(worth, surest * own[surest].mean() ** 10 / surest.sum())
    return worth


def _relative(values: Floats) -> Floats:
    return values / (values.mean() or 1)


def _draw(draw: Draw, rows: Indices, priorities: Floats | None) -> dict[int, Drawn]:
    strata, rates = np.zeros(len(rows), int), [1.0]
    if priorities is not None:
        strata = _strata(priorities, draw.size // _ROWS_FOR_A_STRATUM)
        rates = (np.bincount(strata, priorities) / np.bincount(strata)).tolist()
    if len(rates) > 1:
        draw = draw._replace(model=f"{zlib.crc32(strata.astype('u1').tobytes()):08x}")
    # A draw that differs only in size starts with the same rows.
    generator = random.Random(f"audit {draw.seed}{f' {draw.after}' * bool(draw.after)}{draw.model}")
    luck, among = np.array([generator.random() for _ in rows]), np.bincount(strata).tolist()
    sizes = _allocate(draw.size, among, rates, [0] * len(rates))
    chosen = [
        (luck[at] / rates[stratum], at, stratum)
        for stratum, size in enumerate(sizes)
        for at in heapq.nsmallest(size, np.flatnonzero(strata == stratum), key=luck.__getitem__)
    ]
    return {
        int(rows[at]): Drawn(draw, order, stratum, among[stratum], sizes[stratum] / among[stratum])
        for order, (_, at, stratum) in enumerate(sorted(chosen), 1)
    }


def _strata(priorities: Floats, most: int) -> Indices:
    """Rows whose priorities are within a factor of 1.4, or of more if that makes too many."""
    step = 0.5
    while (strata := np.unique(np.log2(priorities) // step, return_inverse=True)[1]).max() >= most:
        if (step := 2 * step) > 8:
            return np.zeros(len(priorities), int)
    return strata


def _allocate(
    n: int, sizes: Sequence[int], rates: Sequence[float], taken: Sequence[int]
) -> list[int]:
    """Share ``n`` draws among parts that have ``sizes`` free rows and ``taken`` drawn ones.

    Each part first gets two. Each further draw goes to the part with the lowest (drawn + 0.5) /
    (rate * rows), so that a part's chance ends up in proportion to its rate.
    """
    turns = (
        (count >= _MIN_ROWS_A_STRATUM, (count + 0.5) / (rate * (size + before)), part)
        for part, (size, rate, before) in enumerate(zip(sizes, rates, taken, strict=True))
        for count in range(before, before + min(size, n))
    )
    parts = [part for *_, part in heapq.nsmallest(n, turns)]
    return list(np.bincount(parts, minlength=len(sizes)).tolist())


def _drawn_row(position: int, drawn: Drawn) -> DrawnRow:
    row = DrawnRow(position)
    row.origin = Origin("audit", drawn=drawn, for_audit=True)
    return row
