"""The groups that shares are given for, and what each is compared with."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import getitem
from typing import Self

import numpy as np

from handful.errors import HandfulError, listing
from handful.records import Indices, Mask
from handful.tables.groups import MAX_GROUPS, NO_GROUP, Groups

JOINT = " / "


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's group, by one column or by several. A cross-table's are "North / 2026-01"."""

    cells: list[tuple[str, ...]]  # sorted
    codes: Indices  # each row's place in ``cells``
    months: int | None  # the place of the column that holds months

    @classmethod
    def of(cls, by: Mapping[str, Groups], kept: Mask) -> Self:
        columns = (np.array(each.names, object)[kept] for each in by.values())
        rows, ranks = list(zip(*columns, strict=True)), list(map(_ranks, by.values()))
        cells = sorted(set(rows), key=lambda cell: list(map(getitem, ranks, cell)))
        code_of = {cell: code for code, cell in enumerate(cells)}
        if len(code_of) > MAX_GROUPS:
            raise HandfulError(
                f"{listing(list(by))} make {len(code_of):,} groups together, and the limit is "
                f"{MAX_GROUPS:,}. Group by fewer columns."
            )
        months = next((at for at, each in enumerate(by.values()) if each.are_months), None)
        return cls(list(code_of), np.array([code_of[row] for row in rows], int), months)

    @property
    def names(self) -> list[str]:
        return [JOINT.join(cell) for cell in self.cells]

    def comparisons(self) -> Iterator[tuple[int, int | None]]:
        """Each month and the one before it in the same group, or each group and None: the rest."""
        if (at := self.months) is None:
            yield from ((code, None) for code in range(len(self.cells)) if len(self.cells) > 1)
            return
        latest: dict[tuple[str, ...], int] = {}
        for code, cell in enumerate(self.cells):
            if cell[at] != NO_GROUP:
                if (others := cell[:at] + cell[at + 1 :]) in latest:
                    yield code, latest[others]
                latest[others] = code


def _ranks(groups: Groups) -> dict[str, int]:
    """Each group's place in order: by name, or as they occur for periods such as files."""
    names = [name for name in dict.fromkeys(groups.names) if name != NO_GROUP]
    if not groups.are_months or all(re.fullmatch(r"\d{4}-\d\d", name) for name in names):
        names.sort()
    return {name: rank for rank, name in enumerate([*names, NO_GROUP])}
