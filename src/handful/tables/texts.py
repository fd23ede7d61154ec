"""The texts that a job works on, from Python's objects or from files, and their other columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from handful.errors import HandfulError, plural
from handful.records import Floats, Mask, Record, Records, is_blank
from handful.tables.cells import Cell
from handful.tables.fields import Fields, read_records
from handful.tables.groups import Groups, cells_of, find_groups
from handful.tables.headings import lookup
from handful.tables.in_memory import to_cells
from handful.tables.questions import QUESTION
from handful.tables.table import Table
from handful.tables.weights import read_weights

BY_FILE = "file"


@dataclass(frozen=True)
class FileRecords:
    """Read again on each pass, so that a file of any size takes little memory."""

    table: Table
    fields: Fields

    def __len__(self) -> int:
        return self.table.count()

    def __iter__(self) -> Iterator[Record]:
        return read_records(self.table, self.fields)

    def cells(self, column: str) -> list[Cell]:
        if column == BY_FILE and not lookup(column, self.table.columns):
            return [self.table.name] * len(self)
        return cells_of(self.table, column)

    def weights(self, column: str, ignore: Collection[str]) -> Floats:
        def place(position: int) -> str:
            return self.table.place(next(islice(self.table.numbered_rows(), position, None))[0])

        cells = cells_of(self.table, column, "--weight")
        return read_weights(cells, _has_text(self, ignore), column, place)


@dataclass(frozen=True)
class Texts:
    """A record for each row, blank or not, one part after another."""

    parts: Mapping[str, Records]  # by the name of the file
    fields: Fields  # the first part's

    @classmethod
    def of(cls, records: Sequence[Record], fields: Fields) -> Self:
        return cls({"the pool": records}, fields)

    def __len__(self) -> int:
        return sum(map(len, self.parts.values()))

    def __iter__(self) -> Iterator[Record]:
        return chain.from_iterable(self.parts.values())

    @property
    def files(self) -> list[FileRecords]:
        return [part for part in self.parts.values() if isinstance(part, FileRecords)]

    def groups(self, by: Any) -> dict[str, Groups]:
        """``by`` is a column of values, or a dict or a frame of those, or names files' columns."""
        is_names = isinstance(by, str | tuple) or (isinstance(by, list) and len(by) != len(self))
        names = [QUESTION] if any(file.table.options.each for file in self.files) else []
        given: dict[str, Any] = {}
        if self.files and is_names:
            names += [by] if isinstance(by, str) else by
        elif isinstance(by, Mapping) or hasattr(by, "columns"):
            given = {str(name): by[name] for name in getattr(by, "columns", by)}
        elif by is not None:
            given = {str(getattr(by, "name", None) or "group"): by}
        columns = {x: [cell for file in self.files for cell in file.cells(x)] for x in names}
        columns |= {name: self._column(values, "by") for name, values in given.items()}
        return {name: find_groups(cells, name) for name, cells in columns.items()}

    def weights(self, weight: Any, ignore: Collection[str]) -> Floats | None:
        """``weight`` is a column of numbers, or names that of the files."""
        if weight is None:
            return None
        if self.files and isinstance(weight, str):
            return np.hstack([file.weights(weight, ignore) for file in self.files])
        return read_weights(self._column(weight, "weight"), _has_text(self, ignore), "weight")

    def _column(self, data: Any, name: str) -> list[Cell]:
        if len(cells := to_cells(data, name)) != len(self):
            raise HandfulError(f"{name} needs an item for each of the {plural(len(self), 'text')}.")
        return cells


def _has_text(records: Records, ignore: Collection[str]) -> Mask:
    return np.array([not is_blank(record, ignore) for record in records], bool)
