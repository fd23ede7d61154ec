"""Spreadsheets: xlsx, xls, ods and Excel's XML workbook."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import dropwhile
from pathlib import Path

import python_calamine as calamine
from python_calamine import CalamineSheet, CalamineWorkbook

from handful.errors import HandfulError
from handful.tables import limits
from handful.tables.cells import Cell, Row, is_empty, typed
from handful.tables.readers.book import Book, choose_sheet
from handful.tables.readers.grid import Grid
from handful.tables.readers.lines import trim
from handful.tables.readers.xml_workbook import NAMESPACE, open_xml_workbook
from handful.tables.source import ZIP_MAGIC, Source
from handful.tables.table import Table

_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_XML_START = re.compile(rf"(?s)\W*(<[?!].*?)?<(\w+:)?Workbook[^>]*{NAMESPACE}".encode())
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*))?')
_UNCALCULATED = "#UNCALCULATED!"
_SHOWN = (calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet)


def read_workbook(source: Source) -> Table:
    with open_book(source) as book:
        name = choose_sheet(book, source)
        cells = book.cells(name)
    for number, row in enumerate(cells, 1):
        limits.check_cells(row, source.name, number)
    numbered = list(dropwhile(lambda x: all(map(is_empty, x[1])), trim(enumerate(cells, 1))))
    grid = Grid(lambda: numbered, source)
    marked = (zip(grid.columns, row, strict=True) for _, row in grid.rows() if _UNCALCULATED in row)
    uncalculated = {name for row in marked for name, cell in row if cell == _UNCALCULATED}
    return replace(grid.table(book.format, "row", {"sheet": name}), uncalculated=uncalculated)


def is_workbook(source: Source) -> bool:
    start = source.head(2**12)
    is_xml = _XML_START.match(start.replace(b"\0", b"")) is not None  # also in UTF-16
    return start.startswith((ZIP_MAGIC, _XLS_MAGIC)) or is_xml


@contextmanager
def open_book(source: Source) -> Iterator[Book]:
    if source.head(4) not in (ZIP_MAGIC, _XLS_MAGIC):
        yield open_xml_workbook(source)
        return
    try:
        kind = _check_archive(source) if source.head(4) == ZIP_MAGIC else "xls"
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, names = cache(book.get_sheet_by_name), book.sheet_names

            def cells(name: str) -> list[list[Cell]]:
                rows = _read_cells(sheet(name), source.name)
                if kind == "xlsx":
                    _mark_uncalculated(source, names.index(name), rows)
                return rows

            shown = [x.name for x in book.sheets_metadata if (x.visible, x.typ) == _SHOWN]
            yield Book(kind, names, shown, lambda name, n: _values(sheet(name), n), cells)
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise source.damaged(error) from error


def _mark_uncalculated(source: Source, index: int, rows: list[list[Cell]]) -> None:
    """A script leaves the result of every formula blank or 0, and asks the next reader for them."""
    with zipfile.ZipFile(source.path) as archive, suppress(KeyError):
        if b'fullCalcOnLoad="1"' not in archive.read("xl/workbook.xml"):
            return
        formulas = _FORMULA.findall(archive.read(f"xl/worksheets/sheet{index + 1}.xml"))
        if all(value in (b"", b"0") for _, _, value in formulas):
            for letters, number, _ in formulas:
                if int(number) <= len(rows):
                    column = _area([(letters, b"1")])
                    limits.check_columns(column, source.name)
                    for row in rows if column > len(rows[0]) else ():
                        row += [None] * (column - len(row))
                    rows[int(number) - 1][column - 1] = _UNCALCULATED


def _check_archive(source: Source) -> str:
    """Refuse a workbook that would not fit in memory, and tell its kind."""
    with zipfile.ZipFile(source.path) as archive:
        limits.check_loadable(source.name, sum(info.file_size for info in archive.infolist()))
        for member in archive.infolist():
            if re.fullmatch(r"xl/worksheets/.*\.xml", member.filename):
                _check_extent(archive, member, source.name)
        return "ods" if "content.xml" in archive.namelist() else "xlsx"


def _check_extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> None:
    """Calamine allocates the whole rectangle, so one far-off cell could exhaust the memory."""
    with archive.open(member) as file:
        declared = _area(_DIMENSION.findall(file.read(4096)))
    # The declared extent includes cells that are only formatted, which cost nothing.
    if not 0 < declared <= limits.most_cells(member.file_size):
        limits.check_sheet(
            _area(_FILLED_CELL.findall(archive.read(member))), member.file_size, name
        )


def _area(references: list[tuple[bytes, bytes]]) -> int:
    letters = max((column for column, _ in references), key=lambda c: (len(c), c), default=b"")
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(width * max((int(row) for _, row in references), default=0))


def _read_cells(sheet: CalamineSheet, name: str) -> list[list[Cell]]:
    if sheet.end is None:
        return []
    limits.check_columns(sheet.end[1] + 1, name)
    rows = [list(map(typed, row)) for row in _values(sheet)]
    # A value merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                if not all(map(is_empty, row)):
                    row[left] = rows[top][left]
    return rows


def _values(sheet: CalamineSheet, n_rows: int | None = None) -> Sequence[Row]:
    """Calamine panics at an impossible date, and Rust prints that straight to standard error."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        return sheet.to_python(skip_empty_area=False, nrows=n_rows) if sheet.end else []
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # which cannot be imported
            raise
        raise HandfulError(
            f"The sheet {sheet.name!r} has a date that no calendar holds, shown as ####. "
            "Correct or delete it."
        ) from None
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
