"""From annotations to an ``Audit``: the one way in which an audit meets its pool."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from handful.annotations import Annotation
from handful.audits.answers import AuditRow, audit_rows
from handful.audits.audit import DRAW_ONE, Audit
from handful.audits.chances import Weighed, lost_rows, weigh
from handful.audits.placing import MAX_CHANGED, Placement, place
from handful.audits.pool import HashedPool
from handful.errors import HandfulError, note, plural

_EXTEND = "`handful select POOL --audit --labelled AUDIT`"


def match(pool: HashedPool, annotations: Sequence[Annotation]) -> Audit:
    """The audit as rows of ``pool``. Refuses one that cannot stand for all of it."""
    rows = _checked_rows(annotations)
    found, lost = place(pool, rows), lost_rows([row.draws for row in rows])
    weighed: dict[int, Weighed] = {}
    unreached: list[int] = []
    for span in parts(pool, found):
        texts = span.start + np.flatnonzero(pool.has_text[span.start : span.stop])
        if own := [at for at in found.rows if at in span and pool.has_text[at]]:
            weighed |= _weigh_part(span, own, found, len(texts))
        else:
            unreached += texts.tolist()
    if len(unreached) > MAX_CHANGED * pool.has_text.sum():
        name = pool.file_at(unreached[0])
        is_whole = not any(at in pool.files[name] for at in weighed)
        which = repr(name) if is_whole else f"the {plural(len(unreached), 'text')} added since"
        raise HandfulError(
            f"The audit has no row of {which}, so it is not a random sample of this pool. Those "
            f"rows need a draw of their own: {_EXTEND}. Or leave them out of the pool."
        )
    if unreached:
        note(
            f"No draw has reached {plural(len(unreached), 'row')} of the pool, which could have "
            f"any label. To narrow the intervals, extend the audit: {_EXTEND}."
        )
    weighed |= dict.fromkeys(unreached, Weighed(1.0, "unreached"))
    answers = [found.rows[at].answer if at in found.rows else None for at in weighed]
    chances = [*found.lost, *(chance for own in lost.values() for chance in own)]
    return _audit(list(weighed), answers, list(weighed.values()), chances, rows)


def alone(annotations: Sequence[Annotation]) -> tuple[list[Annotation], Audit]:
    """Where the pool is not at hand: the audit's rows, and the audit as positions among those."""
    rows = _checked_rows(annotations)
    by_pool = defaultdict[str, list[int]](list)
    for number, row in enumerate(rows):
        by_pool[next((draw.pool for draw in row.draws), "")].append(number)
    weighed: dict[int, Weighed] = {}
    for pool, numbers in by_pool.items():
        if pool:
            own, draws = weigh([rows[n].draws for n in numbers]), rows[numbers[0]].draws
            weighed |= zip(numbers, _scaled(own, next(iter(draws)).rows, pool), strict=True)
    usual = Weighed(float(np.mean([each.weight for each in weighed.values()] or [1])), "")
    answers, lost = [row.answer for row in rows], lost_rows([row.draws for row in rows])
    chances = [chance for own in lost.values() for chance in own]
    numbers = list(range(len(rows)))
    return answers, _audit(
        numbers, answers, [weighed.get(n, usual) for n in numbers], chances, rows
    )


def parts(pool: HashedPool, found: Placement) -> list[range]:
    """The pool in runs of rows, each of which lies in the same draws throughout."""
    ends = {0, len(pool), *(end for frame in found.frames for end in (frame.start, frame.stop))}
    return [range(*each) for each in pairwise(sorted(ends))]


def _checked_rows(annotations: Sequence[Annotation]) -> list[AuditRow]:
    if picked := [each for each in annotations if each.is_picked]:
        raise HandfulError(
            f"The rows of {picked[0].source or 'that sheet'} were picked, and not drawn at random, "
            f"so no share or threshold can rest on them. That takes an audit. {DRAW_ONE}"
        )
    rows = audit_rows(annotations)
    if not any(row.answer.label is not None for row in rows):
        raise HandfulError("No row of the audit has both a text and a label.")
    draws = {draw for row in rows for draw in row.draws}
    for draw in (draw for draw in draws if draw.after and any(each.model for each in draws)):
        if not any(other.after < draw.after for other in draws) and all(x.draws for x in rows):
            raise HandfulError(
                "This audit extends an earlier one, and is no random sample without it. Give "
                "that one too."
            )
    return rows


def _weigh_part(
    span: range, own: Sequence[int], found: Placement, n_texts: int
) -> dict[int, Weighed]:
    draws = [found.rows[at].draws for at in own]
    for drawn in (drawn for each in draws for drawn in each.values()):
        if not drawn.draw.model and drawn.among + drawn.draw.after < (1 - MAX_CHANGED) * n_texts:
            raise HandfulError(
                "The audit was drawn with a task that ignores texts which this model reads, so it "
                "says nothing of those. Train with that task, or draw an audit without it."
            )
    return dict(zip(own, _scaled(weigh(draws), n_texts, span), strict=True))


def _scaled(weighed: Sequence[Weighed], n_rows: int, part: Hashable) -> list[Weighed]:
    """So that together they stand for the ``n_rows`` of their part of the pool."""
    factor = n_rows / sum(each.weight for each in weighed)
    return [Weighed(factor * each.weight, (part, each.stratum)) for each in weighed]


def _audit(
    positions: Sequence[int],
    answers: Sequence[Annotation | None],
    weighed: Sequence[Weighed],
    lost: Sequence[float],
    rows: Sequence[AuditRow],
) -> Audit:
    numbers: dict[Hashable, int] = {}
    return Audit(
        rows=np.array(positions, int),
        labels=[each.label if each else None for each in answers],
        chances=np.array([1 / each.weight for each in weighed]),
        strata=np.array([numbers.setdefault(each.stratum, len(numbers)) for each in weighed]),
        sources=[each.source if each else "" for each in answers],
        lost=np.array(lost, float),
        is_recorded=all(row.draws for row in rows),
    )
