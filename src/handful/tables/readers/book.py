"""A workbook of any format, and which of its sheets holds the table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handful.errors import HandfulError, listing, note, unknown_name
from handful.tables import headings
from handful.tables.cells import Cell, Row, as_text, filled_texts, is_empty
from handful.tables.readers.header import MAX_TITLE_ROWS
from handful.tables.source import Source

_COMPARED_ROWS = 2000


@dataclass(frozen=True)
class Book:
    format: str
    names: Sequence[str]
    shown: Sequence[str]
    """The worksheets that are not hidden."""
    head: Callable[[str, int], Sequence[Row]]
    """So many of a sheet's first rows."""
    cells: Callable[[str], list[list[Cell]]]
    """A whole sheet, from A1."""

    def filled(self) -> dict[str, list[Row]]:
        """The first rows that are not empty, of each shown sheet that has any."""
        heads = {name: self.head(name, _COMPARED_ROWS) for name in self.shown}
        rows = {name: [x for x in heads[name] if not all(map(is_empty, x))] for name in heads}
        return {name: found for name, found in rows.items() if found}


def choose_sheet(book: Book, source: Source) -> str:
    wanted, first = source.options.sheet, book.names[0]
    is_ours = first in book.shown and any(headings.is_own(_texts(x)) for x in book.head(first, 1))
    if is_ours and headings.lookup(wanted or "", book.names) in (None, first):
        source.read_as_written(sheet=first, header_row=1)
        return first
    if wanted is not None:
        if (found := headings.lookup(wanted, book.names, by_number=True)) is None:
            raise unknown_name("sheet", wanted, book.names)
        return found
    filled = book.filled() if book.shown[1:] else {name: [] for name in book.shown}
    if len(filled) < 2:
        return next(iter(filled), first)
    tallest = max(map(len, filled.values()))
    data = {n: rows for n, rows in filled.items() if len(rows) == tallest or not _is_codebook(rows)}
    likely = [name for name, rows in data.items() if _names_a_text_column(rows)]
    if not likely:  # then notes are told from the data by their size
        sizes = {name: sum(map(len, rows)) for name, rows in data.items()}
        likely = [name for name in data if 4 * sizes[name] > max(sizes.values())]
    name, titles = source.name, listing(list(filled))
    if len(likely) > 1:
        raise HandfulError(f"{name} has several sheets: {titles}. Choose one with --sheet.")
    note(f"{name}: reading the sheet {likely[0]!r} out of {titles}; --sheet picks another.")
    return likely[0]


def _texts(row: Row) -> list[str]:
    return list(map(as_text, row))


def _keys(row: Row) -> list[str]:
    return list(map(headings.name_key, _texts(row)))


def _names_a_text_column(rows: Sequence[Row]) -> bool:
    return any(
        keys & headings.TEXT_WORDS or (keys & headings.TEXT_NAMES and keys & headings.LABEL_NAMES)
        for keys in (set(_keys(row)) for row in rows[:MAX_TITLE_ROWS])
    )


def _is_codebook(rows: Sequence[Row]) -> bool:
    """Whether a sheet has a column of labels, with another label in each row."""
    for top, keys in enumerate(map(_keys, rows[:MAX_TITLE_ROWS])):
        if named := [index for index, key in enumerate(keys) if key in headings.LABEL_NAMES]:
            below = rows[top + 1 :]
            is_list = any(len(set(filled_texts(below, index))) == len(below) for index in named)
            return is_list and headings.TEXT_WORDS.isdisjoint(keys)
    return False
