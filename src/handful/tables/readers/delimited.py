"""CSV, TSV and their kin."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from handful.errors import listing, warn
from handful.tables import limits
from handful.tables.cells import NumberedRow, filled_texts, is_categorical
from handful.tables.readers.dialect import Attempt, find_dialect
from handful.tables.readers.grid import Grid
from handful.tables.readers.splitting import NO_SEPARATOR, Splitter, split_leniently
from handful.tables.source import Source
from handful.tables.table import Table

_CODE = re.compile(r"(?=.*\d)[\w.:/-]{1,40}")


def read_delimited(source: Source) -> Table:
    attempt = find_dialect(source, tabular=True)
    separator = None if attempt.dialect.separator == NO_SEPARATOR else attempt.dialect.separator
    details = {"encoding": source.encoding, "separator": separator, "quote": attempt.dialect.quote}
    grid = Grid(_Records(source, attempt), source, delimited=True)
    return grid.table("tsv" if separator == "\t" else "csv", "line", details)


class _Records:
    """Passes over the file. Stray quotes are reported after the first whole one."""

    def __init__(self, source: Source, attempt: Attempt) -> None:
        self._source, self._dialect, self._width = source, attempt.dialect, attempt.width
        self._warned = False
        self._sample = [cells for cells in attempt.rows if len(cells) == self._width][1:]

    def __call__(self) -> Iterator[NumberedRow]:
        is_swallowing = None if self._source.options.quote else self._is_swallowing
        splitter = Splitter(self._source.lines(), self._dialect, self._width, is_swallowing)
        for number, cells in splitter:
            joined = "".join(cells)
            if number == 1 and joined.lower().strip() in ("sep=", f"sep={self._dialect.separator}"):
                continue
            if len(joined) > limits.MAX_CELL_CHARS:
                raise limits.cell_too_long(f"{self._source.name} line {number}")
            if not joined.isspace():
                yield number, cells
        if splitter.repaired and not self._warned:
            self._warned = True
            warn(
                f"{self._source.name} has stray quotes in line {listing(splitter.repaired, 5)}; "
                "each of these lines is read as one row. If that is wrong, pass --quote."
            )

    def _is_swallowing(self, lines: Sequence[str]) -> bool:
        """Whether the lines of a well-formed record are really rows between two stray quotes.

        They are if the first and the last each have a full set of cells, with a label or an id
        where the other rows do, and end alike: spreadsheets end rows with CRLF but lines with LF.
        """
        ends = [split_leniently(line, self._dialect, self._width) for line in (lines[0], lines[-1])]
        if self._width == 1 or any(len(cells) != self._width for cells in ends):
            return False
        if lines[-1].endswith("\r\n") and not lines[0].endswith("\r\n"):
            return False
        return any(
            all(fits(cells[i].strip()) for cells in ends) for i, fits in self._telling_columns
        )

    @cached_property
    def _telling_columns(self) -> list[tuple[int, Callable[[str], object]]]:
        """The columns whose values can be told from prose, each with the test that does so."""
        columns: list[tuple[int, Callable[[str], object]]] = []
        for index in range(self._width):
            values = filled_texts(self._sample, index)
            if values and all(map(_CODE.fullmatch, values)):
                columns.append((index, _CODE.fullmatch))
            elif is_categorical(values) or len(values) < 6:
                columns.append((index, set(values).__contains__))
        return columns
