"""Each row's chance of being in an audit, where that is made of several draws."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from handful.annotations import Draw, Drawn


class Weighed(NamedTuple):
    weight: float  # the rows that it stands for, up to a factor that is common to all
    stratum: Hashable


def weigh(rows: Sequence[Mapping[Draw, Drawn]]) -> list[Weighed]:
    """Each row's weight and stratum, given the draws that took it from one part of a pool.

    Plain draws together are one larger plain draw, and so are draws from the same strata. Other
    draws each give an estimate of their own, in which the rows of earlier draws count as known
    and the new rows stand for the rest. The estimates are averaged by size (Des Raj 1956).
    """
    if not any(draw.model for own in rows for draw in own):
        return [Weighed(1.0, ())] * len(rows)
    designs = defaultdict[tuple[int, str], dict[int, Drawn]](dict)
    for number, own in enumerate(rows):
        for draw, drawn in own.items():
            designs[draw.after, draw.model][number] = drawn
    weights, strata = [0.0] * len(rows), dict[int, Hashable]()
    for design, members in sorted(designs.items()):
        sizes = Counter(drawn.stratum for drawn in members.values())
        for number in strata:
            weights[number] += len(members)
        for number, drawn in members.items():
            if number not in strata:
                weights[number] += len(members) * drawn.among / sizes[drawn.stratum]
                strata[number] = design, drawn.stratum
    total = sum(map(len, designs.values()))
    return [Weighed(weight / total or 1.0, strata.get(n)) for n, weight in enumerate(weights)]


def lost_rows(rows: Sequence[Mapping[Draw, Drawn]]) -> dict[str, list[float]]:
    """For each pool's fingerprint, the chances of its drawn rows that no sheet holds any longer.

    They are taken to be as low as any in their draw. A draw that a larger one repeats loses none.
    """
    orders = defaultdict[Draw, dict[int, Drawn]](dict)
    for own in rows:
        for draw, drawn in own.items():
            orders[draw._replace(size=0)][drawn.order] = drawn
    lost = defaultdict[str, list[float]](list)
    for draw, found in orders.items():
        n_lost = max(drawn.draw.size for drawn in found.values()) - len(found)
        lost[draw.pool] += [min(drawn.chance for drawn in found.values())] * max(n_lost, 0)
    return lost
