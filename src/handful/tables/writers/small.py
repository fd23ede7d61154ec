"""Tables of handful's own that fit in memory, such as shares and codebooks."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from handful.tables.cells import Row, as_text
from handful.tables.formulas import guard
from handful.tables.writers.xlsx import write_as_text

_USUAL_WIDTH = 32


def as_delimited(rows: Iterable[Row], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [guard(as_text(x)) for x in row] for row in rows
    )
    return text.getvalue()


def add_sheet(
    book: Any,
    name: str,
    header: Sequence[str],
    rows: Sequence[Row],
    widths: Mapping[str, int],
    percentages: Sequence[str] = (),
) -> Any:
    """``widths`` and ``percentages`` go by heading. A sheet whose only one is "" holds prose."""
    sheet, first = book.add_worksheet(name), int(any(header))
    sheet.add_write_handler(str, write_as_text)
    for at, column in enumerate(header):
        style = {"num_format": "0.0%"} if column in percentages else {"text_wrap": True}
        width = widths.get(column, _USUAL_WIDTH)
        sheet.set_column(at, at, width, book.add_format(style | {"valign": "top"}))
    if first:
        sheet.write_row(0, 0, header, book.add_format({"bold": True, "bottom": 1}))
        sheet.autofilter(0, 0, len(rows), len(header) - 1)
        sheet.freeze_panes(1, 0)
    for number, row in enumerate(rows, first):
        sheet.write_row(number, 0, row)
    return sheet
