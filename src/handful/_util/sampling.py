"""Random samples of a pool, drawn in one pass and in bounded memory."""

import hashlib
import heapq
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from numbers import Integral

from handful import defaults
from handful.errors import HandfulError
from handful.records import Record, copy_key, is_blank

_SPARE_TEXTS = 10_000  # held beyond the limit, so that a text's copies can add up


@dataclass(frozen=True)
class Candidates:
    """A sample of distinct texts. Its order is random, so any prefix is a random sample too."""

    positions: list[int]
    records: list[Record]
    weights: list[float]  # the pool's rows that each stands for. Of a whole pool, its copies
    is_whole_pool: bool


@dataclass
class _Text:
    position: int
    record: Record
    chance: float  # uniform between 0 and 1
    copies: int = 0


def draw_candidates(
    pool: Iterable[Record],
    limit: int | None,
    seed: int,
    labelled: Iterable[Record] = (),
    ignore: Collection[str] = (),
    *,
    by_copies: bool = False,
) -> Candidates:
    """``limit`` distinct texts, each at its first position. None is blank or ``labelled``.

    A text's seeded hash decides, so sorting the pool does not change the sample. With
    ``by_copies`` its chance grows with its copies, and a much-repeated text is always drawn:
    this is priority sampling (Duffield, Lund and Thorup 2007).
    """

    def priority(text: _Text) -> float:
        return (text.copies if by_copies else 1) / text.chance

    def highest(n: int) -> dict[bytes, _Text]:
        return dict(heapq.nlargest(n, kept.items(), key=lambda item: priority(item[1])))

    skipped = {_rank(record, seed) for record in labelled}
    kept: dict[bytes, _Text] = {}
    for position, record in enumerate(pool):
        if (rank := _rank(record, seed)) not in kept:
            if rank in skipped or is_blank(record, ignore):
                continue
            kept[rank] = _Text(position, record, 1 - int.from_bytes(rank[:6]) / 2**48)
        kept[rank].copies += 1
        if limit and len(kept) > 2 * limit + _SPARE_TEXTS:
            kept = highest(limit + 1)
    drawn = list(highest(limit + 1 if limit else len(kept)).values())
    cut = priority(drawn.pop()) if limit and len(drawn) > limit else 0
    weights = [max(x.copies, cut if by_copies else cut * x.copies) for x in drawn]
    return Candidates([x.position for x in drawn], [x.record for x in drawn], weights, not cut)


def _rank(record: Record, seed: int) -> bytes:
    key = "\n".join((str(seed), *copy_key(record)))
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=16).digest()


def candidate_limit(candidates: int | str | None, n: int) -> int | None:
    if candidates is None:
        # Scoring this many takes less time than training on the rows picked from them.
        return max(min(defaults.CANDIDATES_PER_ROW * n, defaults.MAX_CANDIDATES), 2 * n)
    if isinstance(candidates, str) and candidates.isdecimal():
        candidates = int(candidates)
    return None if candidates == "all" else check_count('candidates, unless "all",', candidates, n)


def check_count(name: str, value: object, minimum: int) -> int:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise HandfulError(f"{name} must be a whole number of {minimum} or more, not {value!r}.")
    return int(value)
