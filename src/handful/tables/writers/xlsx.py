"""An Excel workbook that is pleasant to read and to fill in."""

import datetime
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, BinaryIO

from handful.errors import HandfulError
from handful.records import Label, encodable
from handful.tables.cells import NO_LABELS, Cell, Row, as_text, is_missing
from handful.tables.formulas import guard, is_guarded
from handful.tables.headings import is_selection, unused_name
from handful.tables.origins import DRAWN
from handful.tables.table import Table
from handful.tables.writers.output import Output

MAX_ROWS = 1_048_575
MAX_CHARS = 32_767
_MAX_EXACT = {int: 10**15, float: float("inf")}
_WIDEST = 80
_BOX_CHARS = 60
_SHEET_NAME = re.compile(r"[^][:*?/\\']{1,31}")
_FIX = "Write .csv, .jsonl or .parquet instead."
_STYLES: dict[str, dict[str, Any]] = {
    "header": {"bold": True, "bottom": 1},
    # The text format keeps Excel from taking "=1" for a formula, or "007" for 7, on editing.
    "text": {"text_wrap": True, "num_format": "@"},
    "long_text": {"text_wrap": True},
    "label": {"num_format": "@", "bg_color": "#FFF9DB", "border": 1, "border_color": "#D9D9D9"},
    "value": {},
    "datetime": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "date": {"num_format": "yyyy-mm-dd"},
    "time": {"num_format": "hh:mm:ss"},
    "timedelta": {"num_format": "[h]:mm:ss"},
}


def check_workbook(table: Table) -> None:
    if table.count() > MAX_ROWS:
        raise HandfulError(
            f"{table.name} has {table.count():,} rows, and a sheet holds {MAX_ROWS:,}. {_FIX}"
        )
    for number, row in table.numbered_rows():
        for cell in row:
            _check_length(as_text(cell), table.place(number))


def write_workbook(output: Output, file: BinaryIO) -> None:
    rows = iter(output.rows)
    first = list(islice(rows, 200))
    with _streamed_workbook(file) as book:
        sheet = _Sheet(book, output)
        sheet.write_header(first)
        n_rows = 0
        for n_rows, row in enumerate(chain(first, rows), 1):
            sheet.write_row(n_rows, row)
        sheet.finish(n_rows)


@contextmanager
def _streamed_workbook(file: BinaryIO) -> Iterator[Any]:
    """XlsxWriter keeps the rows in temporary files, and removes them only when all goes well."""
    import xlsxwriter

    with tempfile.TemporaryDirectory(prefix="handful-", ignore_cleanup_errors=True) as scratch:
        settings = {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}
        book = xlsxwriter.Workbook(file, settings)
        try:
            yield book
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error  # the OSError, such as a full disk, that it wraps
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()  # Windows cannot remove a file that is open


def write_as_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> Any:
    """Never as a formula, a link or markup, which XlsxWriter takes "<r>…</r>" for."""
    return sheet.write_string(row, column, encodable(text) + " " * text.endswith("</r>"), style)


class _Sheet:
    def __init__(self, book: Any, output: Output) -> None:
        self._book, self._output = book, output
        # With the input's sheet name, one --sheet serves for the pool and for the selection.
        title = str(output.table.details.get("sheet", ""))
        self._sheet = book.add_worksheet(title if _SHEET_NAME.fullmatch(title) else "texts")
        self._styles = {k: book.add_format({"valign": "top", **v}) for k, v in _STYLES.items()}
        self._last = len(output.columns) - 1
        self._answers = range(len(output.columns) - output.n_answers, len(output.columns))
        self._choices = [*output.labels, *[NO_LABELS] * (output.n_answers > 1)]
        self._unguarded_on_reading = is_selection(output.columns)

    def write_header(self, first_rows: Sequence[Row]) -> None:
        for index, name in enumerate(self._output.columns):
            cells = [row[index] for row in first_rows]
            if index in self._answers:
                cells = self._choices
            longest = max(len(as_text(cell)) for cell in [name, *cells])
            hidden = {"hidden": name == DRAWN and bool(self._answers)}
            self._sheet.set_column(index, index, min(longest + 4, _WIDEST), None, hidden)
            self._sheet.write_string(0, index, name, self._styles["header"])
        self._sheet.freeze_panes(1, 0)

    def write_row(self, number: int, row: Row) -> None:
        if number > MAX_ROWS:
            raise HandfulError(f"A sheet holds at most {MAX_ROWS:,} rows. {_FIX}")
        for index, cell in enumerate(row):
            if not is_missing(cell):
                self._write_cell(number, index, cell)
        for index in self._answers:
            self._sheet.write_blank(number, index, None, self._styles["label"])

    def finish(self, n_rows: int) -> None:
        self._sheet.autofilter(0, 0, n_rows, self._last)
        self._sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        if self._answers and self._output.labels and n_rows:
            self._add_drop_down(self._choices, n_rows)
        if self._output.definitions:
            self._add_definitions()

    def _write_cell(self, number: int, index: int, cell: Cell) -> None:
        sheet, styles = self._sheet, self._styles
        if isinstance(cell, bool):
            sheet.write_boolean(number, index, cell, styles["value"])
        elif type(cell) in _MAX_EXACT and abs(cell) < _MAX_EXACT[type(cell)]:
            sheet.write_number(number, index, cell, styles["value"])
        elif _is_sheet_date(cell):
            style = styles.get(type(cell).__name__, styles["datetime"])
            sheet.write_datetime(number, index, cell, style)
        else:
            self._write_text(number, index, as_text(cell))

    def _write_text(self, number: int, index: int, text: str) -> None:
        if self._unguarded_on_reading and is_guarded(text):
            text = guard(text)
        _check_length(text, f"row {number + 1} of the output")
        # Older versions of Excel show a long text in the text format as ####.
        style = self._styles["text" if len(text) < 256 else "long_text"]
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would not escape it
            self._sheet.write_rich_string(number, index, text[0], text[1], text[2:], style)
        elif text:
            self._sheet.write_string(number, index, text, style)

    def _add_definitions(self) -> None:
        """Put them in a box beside the answers, where they are in view and are no rows."""
        pairs = self._output.definitions.items()
        entries = [f"{as_text(label)}: {' '.join(text.split())}" for label, text in pairs]
        n_lines = sum(len(entry) // _BOX_CHARS + 2 for entry in entries)
        size = {"width": 7 * _BOX_CHARS, "height": 19 * n_lines + 40, "object_position": 3}
        text = "\n\n".join(["What the labels mean", *entries])
        self._sheet.insert_textbox(1, self._last + 1, text, size | {"x_offset": 12, "y_offset": 6})

    def _add_drop_down(self, labels: Sequence[Label], n_rows: int) -> None:
        """The labels go on a sheet: a list typed into the rule holds only 255 characters."""
        choices = self._book.add_worksheet(unused_name("labels", [self._sheet.name.casefold()]))
        for number, label in enumerate(labels):
            write_as_text(choices, number, 0, as_text(label))
            if definition := self._output.definitions.get(label):
                write_as_text(choices, number, 1, definition)
        if self._output.definitions:
            choices.set_column(0, 0, _WIDEST // 2)
        else:
            choices.hide()
        rule = {
            "validate": "list",
            "source": f"={choices.name}!$A$1:$A${len(labels)}",
            "error_type": "warning",
            "error_message": "This is not one of the labels. Keep it as a new one?",
        }
        if len(self._answers) > 1:
            rule["input_message"] = f"One label a column, or {NO_LABELS} if none applies."
        self._sheet.data_validation(1, self._answers[0], n_rows, self._last, rule)


def _is_sheet_date(cell: Cell) -> bool:
    """A sheet has no time zones, and its calendar is wrong before March 1900."""
    if not isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
        return False
    return getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 2000) > 1900


def _check_length(text: str, place: str) -> None:
    if len(text.encode("utf-16-le", "replace")) > 2 * MAX_CHARS:  # Excel counts UTF-16 units
        raise HandfulError(
            f"A cell in {place} is longer than the {MAX_CHARS:,} characters that a sheet allows, "
            f"where an emoji counts twice. {_FIX}"
        )
