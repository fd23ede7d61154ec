"""Make a table of a grid of cells: a sheet, a delimited file or an array of arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from handful.errors import HandfulError, listing, note, plural
from handful.tables import limits
from handful.tables.cells import (
    NumberedRow,
    Row,
    as_text,
    count_words,
    filled_texts,
    is_empty,
    is_figure,
)
from handful.tables.headings import column_names
from handful.tables.readers.header import find_header
from handful.tables.source import Source
from handful.tables.table import SAMPLE_ROWS, Table


class Grid:
    """Finds the header, drops empty rows and unnamed empty columns, and refuses broken rows."""

    def __init__(
        self, read: Callable[[], Iterable[NumberedRow]], source: Source, *, delimited: bool = False
    ) -> None:
        self._read, self._source, self._filler = read, source, "" if delimited else None
        sample = list(islice(read(), SAMPLE_ROWS + (source.options.header_row or 0)))
        limits.check_columns(max((len(row) for _, row in sample), default=0), source.name)
        self.header = find_header(sample, source.options, source.name)
        body = [row for number, row in sample if number >= self.header.first_row]
        widths = [len(row) for row in body if len(row) > 1]
        self.width = len(self.header.cells) or max(sorted(set(widths)), key=widths.count, default=1)
        cells = self.header.cells or [""] * self.width
        self._kept = self._used_columns(cells)
        self.columns = tuple(map(column_names(cells).__getitem__, self._kept))
        n_named = max((n for n, cell in enumerate(cells, 1) if cell), default=self._kept[-1] + 1)
        # Cells may be left off the end only if every row leaves them off.
        self._fewest = min(n_named, max(map(len, body), default=0))
        if delimited and self._kept[-1] >= n_named:
            self._check_spill(n_named, body)

    def table(self, kind: str, unit: str, details: Mapping[str, str | None]) -> Table:
        how = {**details, "header_row": self.header.number}
        return Table(self._source, kind, self.columns, self.rows, unit, how)

    def rows(self) -> Iterator[NumberedRow]:
        width, kept = self.width, self._kept
        # Files that were joined end to end have a header each.
        header = self.header.cells if len(kept) > 1 else None
        for number, row in self._body():
            # In a single column, an empty cell is the only way to have a blank text.
            if row == header or (all(map(is_empty, row)) and (len(kept) > 1 or len(row) != width)):
                continue
            if len(row) != width:
                if len(row) < self._fewest or not all(map(is_empty, row[width:])):
                    raise self._broken(number, row, f"has {plural(len(row), 'cell')}, not {width}")
                row = [*row[:width], *[self._filler] * (width - len(row))]
            yield number, row if len(kept) == width else [row[index] for index in kept]

    def _body(self) -> Iterator[NumberedRow]:
        first = self.header.first_row
        return (numbered for numbered in self._read() if numbered[0] >= first)

    def _used_columns(self, header: Sequence[str]) -> list[int]:
        unused = {index for index, cell in enumerate(header) if not cell}
        for _, row in self._body():
            if not unused:
                break
            unused = {index for index in unused if index >= len(row) or is_empty(row[index])}
        return [index for index in range(self.width) if index not in unused]

    def _check_spill(self, n_named: int, sample: Sequence[Row]) -> None:
        """Refuse ``Hello, it crashes,bug`` under ``text,label,``, where a comma shifts the cells.

        Other values past the last name are kept: notes, or the end of a text in the last column.
        """
        whole = [row for row in sample if all(map(is_empty, row[n_named:]))]
        usual = set(filled_texts(whole, n_named - 1))
        if not usual or sum(map(count_words, usual)) < 4 * len(usual):
            for number, row in self._body():
                if not all(map(is_empty, row[n_named:])) and n_named > 1:
                    last = row[n_named - 1]
                    is_odd = last.strip() not in {"", *usual} if usual else last.startswith(" ")
                    if is_odd and not is_figure(last):
                        raise self._broken(number, row, "has more cells than the header has names")
        note(f"{self._source.name} has values to the right of its last named column.")

    def _broken(self, number: int, row: Row, fault: str) -> HandfulError:
        cause = "a line break" if len(row) < self._fewest else "the separator"
        cells = listing([as_text(cell)[:30] for cell in row])
        return HandfulError(
            f"{self._source.name} line {number} {fault}: {cells}. "
            f"Give every row the same cells, with double quotes around a text that holds {cause}; "
            "or check --separator and --header-row."
        )
