"""Where an audit's rows are in the pool today, and which of its rows they were drawn from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from handful.annotations import Annotation, Draw
from handful.audits.answers import AuditRow
from handful.audits.audit import DRAW_ONE
from handful.audits.checks import IMPLAUSIBLE
from handful.audits.pool import HashedPool, text_hash
from handful.errors import HandfulError, plural, warn

MAX_CHANGED = 0.05  # of a pool or an audit: texts that were corrected or added, say


@dataclass
class Placement:
    rows: dict[int, AuditRow] = field(default_factory=dict)  # by position in the pool
    frames: list[range] = field(default_factory=list)  # the rows that each draw could have taken
    lost: list[float] = field(default_factory=list)  # the chances of drawn rows that are gone


def place(pool: HashedPool, rows: Sequence[AuditRow]) -> Placement:
    """Refuses an audit of other texts."""
    recorded, own = defaultdict[str, list[AuditRow]](list), defaultdict[str, list[AuditRow]](list)
    for row in rows:
        (recorded[next(iter(row.draws)).pool] if row.draws else own[row.answer.source]).append(row)
    found = Placement()
    for group in (*recorded.values(), *own.values()):
        draw = next(iter(group[0].draws), None)
        finder = _Finder(pool, [row.answer for row in group])
        frame = finder.frame_of(draw) if draw else None
        positions = finder.positions(frame, set() if draw else set(found.rows))
        for position, row in zip(positions, group, strict=True):
            if position is None:
                found.lost += [drawn.chance for drawn in row.draws.values()][:1]
            elif (earlier := found.rows.setdefault(position, row)) is not row:
                answer = earlier.answer if row.answer.label is None else row.answer
                found.rows[position] = AuditRow(answer, earlier.draws | row.draws)
        if n_strays := positions.count(None):
            warn(f"No row of the pool matches {plural(n_strays, 'audit row')}.")
        found.frames += [frame] if frame else finder.likely_frames(positions)
        if draw and frame and (n_new := len(pool.filled_in(frame)) - draw.rows) > 0:
            found.lost.append(1 / n_new)
    return found


class _Finder:
    """Finds in the pool the answers of one draw, or of one sample that has no record."""

    def __init__(self, pool: HashedPool, answers: Sequence[Annotation]) -> None:
        self._pool, self._answers = pool, answers
        self._keys = np.array([text_hash(each.record) for each in answers], np.uint64)
        is_stray = ~np.isin(self._keys, pool.keys)
        self._home = max(pool.files.values(), key=self._likeness)
        self._is_in_place = self._likeness(self._home)[1] >= 1 - MAX_CHANGED
        if is_stray.mean() > MAX_CHANGED:
            raise HandfulError(
                f"The audit is not from this pool, which lacks {is_stray.sum():,} of its "
                f"{plural(len(answers), 'text')}, first {answers[int(is_stray.argmax())].place}. "
                f"{DRAW_ONE}"
            )
        if self._likeness(self._home)[0] < 1 - is_stray.mean():  # it spans several files
            self._home = range(len(pool))

    def _likeness(self, file: range) -> tuple[float, float]:
        """The shares of the answers whose text is in ``file``, and is at the row that they name."""
        keys = self._pool.keys[file.start : file.stop]
        pairs = zip((each.row for each in self._answers), self._keys, strict=True)
        in_place = [row is not None and row < len(keys) and keys[row] == key for row, key in pairs]
        return float(np.isin(self._keys, keys).mean()), float(np.mean(in_place))

    def frame_of(self, draw: Draw) -> range:
        """The rows that ``draw`` was made from, by their fingerprint or else by their number."""
        if frame := self._pool.find(draw.pool, draw.rows):
            return frame
        filled = self._pool.filled_in(self._home)
        if self._is_in_place:
            last = max(self._home.start + (each.row or 0) for each in self._answers)
            n_before = int((filled <= last).sum())
            filled = filled[: draw.rows] if n_before <= draw.rows else filled
        if len(filled) > (1 + MAX_CHANGED) * draw.rows:
            raise HandfulError(
                f"{self._answers[0].source} was drawn from {draw.rows:,} texts, and the pool now "
                f"has {len(filled):,}, in another order, so the new ones cannot be told from the "
                f"old. That audit's labels still count under --labelled. {DRAW_ONE}"
            )
        return range(filled[0], filled[-1] + 1)

    def positions(self, frame: range | None, taken: set[int]) -> list[int | None]:
        """Each answer's own row, if it is still there, and else any free copy of its text."""
        span, keys = frame or self._home, self._pool.keys
        found: list[int | None] = [None] * len(self._answers)
        for number, (answer, key) in enumerate(zip(self._answers, self._keys, strict=True)):
            at = self._home.start + (answer.row or 0)
            is_own = at in span and (keys[at] == key or (self._is_in_place and key not in keys))
            found[number] = at if answer.row is not None and is_own else None
        taken, generator = taken | set(found), np.random.default_rng(0)  # type: ignore[assignment]
        for number in (number for number, at in enumerate(found) if at is None):
            copies = span.start + np.flatnonzero(keys[span.start : span.stop] == self._keys[number])
            if free := [at for at in copies.tolist() if at not in taken] or copies[:1].tolist():
                found[number] = at = int(generator.choice(free))
                taken.add(at)
        return found

    def likely_frames(self, positions: Sequence[int | None]) -> list[range]:
        """What a sample with no record was drawn from. Each file may have had its own rate."""
        pool, rows = self._pool, np.array([at for at in positions if at is not None])

        def is_missed(span: range, whole: range) -> bool:
            """Whether a random sample of ``whole`` would hardly have had no row in ``span``."""
            share = len(pool.filled_in(span)) / len(pool.filled_in(whole))
            return (1 - share) ** len(rows) < IMPLAUSIBLE

        whole = range(len(pool))
        sampled = [x for x in pool.files.values() if ((x.start <= rows) & (rows < x.stop)).any()]
        others = [file for file in pool.files.values() if file not in sampled]
        if others and not any(is_missed(file, whole) for file in others):
            return [whole]
        if self._answers[0].origin and self._is_in_place and len(sampled) == 1:
            # handful drew it, so if it stops well short of the end, the file has grown since.
            end = int(rows.max()) + 1
            if is_missed(range(end, sampled[0].stop), sampled[0]):
                return [range(sampled[0].start, end)]
        return sampled
