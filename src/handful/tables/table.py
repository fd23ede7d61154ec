"""A table as every command sees it, whatever file it came from."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

from handful.errors import HandfulError, listing
from handful.tables.cells import NumberedRow, Row
from handful.tables.options import ReadOptions
from handful.tables.source import Source

SAMPLE_ROWS = 500


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, and rows that can be passed over several times."""

    source: Source
    format: str
    columns: tuple[str, ...]
    numbered_rows: Callable[[], Iterable[NumberedRow]]
    """Starts a pass. Every row has one cell per column."""
    unit: str = "row"
    """What the rows' numbers count."""
    details: Mapping[str, str | int | None] = field(default_factory=dict)
    """How the file is read: its encoding, separator, sheet and so on."""
    label_columns: tuple[str, ...] = ()
    """The columns that the format itself marks as labels."""
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column that holds classes as numbers, the names that the file gives them."""
    titles: Mapping[str, str] = field(default_factory=dict)
    """What the columns stand for, where their names are only codes: SPSS's variable labels."""
    uncalculated: Collection[str] = ()
    """The columns with formulas whose results the file does not hold."""
    changed_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def options(self) -> ReadOptions:
        return replace(self.source.options, **self.changed_options)

    def with_options(self, **changes: Any) -> Self:
        """The same rows, with another choice of the texts' or the labels' columns."""
        return replace(self, changed_options={**self.changed_options, **changes})

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows."""
        return list(islice(self.rows(), SAMPLE_ROWS))

    def rows(self) -> Iterator[Row]:
        return (row for _, row in self.numbered_rows())

    def place(self, number: int) -> str:
        return f"{self.name} {self.unit} {number}"

    def check_calculated(self, columns: Sequence[str]) -> None:
        if missing := [column for column in columns if column in self.uncalculated]:
            raise HandfulError(
                f"{self.name} has formulas in {listing(missing)}, but not their results. "
                "Open it in a spreadsheet program and save it first."
            )

    def count(self) -> int:
        """The number of data rows."""
        return self._count

    def digest(self) -> str:
        """Changes whenever the content does, or the way in which it is read."""
        reading = [self.source.digest(), self.format, self.columns, self.details]
        return hashlib.sha256(
            json.dumps([*reading, self.options.named_columns]).encode()
        ).hexdigest()

    @cached_property
    def _count(self) -> int:
        return sum(1 for _ in self.rows())
