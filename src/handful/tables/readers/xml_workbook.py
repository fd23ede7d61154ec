"""Excel's "XML Spreadsheet 2003", which help desks export under the name .xls."""

import datetime
from collections.abc import Callable
from contextlib import suppress
from xml.etree import ElementTree

from handful.tables import limits
from handful.tables.cells import Cell, typed
from handful.tables.readers.book import Book
from handful.tables.source import Source

NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"
_SS = f"{{{NAMESPACE}}}"
_TYPES: dict[str | None, Callable[[str], Cell]] = {
    "Number": float,
    "Boolean": "1".__eq__,
    "DateTime": datetime.datetime.fromisoformat,
}


def open_xml_workbook(source: Source) -> Book:
    limits.check_loadable(source.name, source.path.stat().st_size)
    with source.text() as file:
        text = file.read().lstrip()
    try:
        sheets = ElementTree.fromstring(text).findall(f"{_SS}Worksheet")
        rows = {
            sheet.get(f"{_SS}Name", ""): _rows(sheet, source.name, len(text)) for sheet in sheets
        }
    except ElementTree.ParseError as error:
        raise source.damaged(error) from error
    shown = [
        x.get(f"{_SS}Name", "") for x in sheets if "Hidden" not in x.findtext("*/{*}Visible", "")
    ]
    rows = rows or {"": []}
    return Book("xml", list(rows), shown, lambda name, n: rows[name][:n], rows.__getitem__)


def _rows(sheet: ElementTree.Element, name: str, size: int) -> list[list[Cell]]:
    """Empty rows and cells are left out of the file, and the next one says where it is."""
    values: dict[tuple[int, int], Cell] = {}
    row = 0
    for element in sheet.iter(f"{_SS}Row"):
        row, column = _number(element, "Index") or row + 1, 0
        for cell in element.iter(f"{_SS}Cell"):
            column = _number(cell, "Index") or column + 1
            if (data := cell.find(f"{_SS}Data")) is not None:
                limits.check_sheet(column * (row + _number(cell, "MergeDown")), size, name)
                for below in range(_number(cell, "MergeDown") + 1):
                    values[row + below, column] = _value(data)
            column += _number(cell, "MergeAcross")
    height, width = (max((at[axis] for at in values), default=0) for axis in (0, 1))
    limits.check_sheet(height * width, size, name)
    limits.check_columns(width, name)
    return [[values.get((y + 1, x + 1)) for x in range(width)] for y in range(height)]


def _number(element: ElementTree.Element, attribute: str) -> int:
    text = element.get(f"{_SS}{attribute}", "")
    return int(text[:10]) if text.isdecimal() else 0


def _value(data: ElementTree.Element) -> Cell:
    text = "".join(data.itertext())
    with suppress(ValueError):
        return typed(_TYPES.get(data.get(f"{_SS}Type"), str)(text))
    return text
