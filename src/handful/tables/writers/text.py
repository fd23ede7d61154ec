"""CSV, TSV, JSON, JSON Lines and plain text, all in UTF-8."""

import codecs
import csv
from collections.abc import Iterable
from typing import Any, BinaryIO

from handful.errors import HandfulError
from handful.tables.cells import as_json, as_text
from handful.tables.formulas import guard
from handful.tables.table import Table
from handful.tables.writers.output import Output

_utf8 = codecs.getwriter("utf-8")


def write_csv(output: Output, file: BinaryIO) -> None:
    """Keep a CSV input's separator, since Excel wants ";" where the decimal mark is a comma."""
    table = output.table
    separator = table.details.get("separator")
    is_kept = separator in (";", "|") or (separator == "\t" and table.source.suffix == ".csv")
    write_delimited(output, file, str(separator) if is_kept else ",")


def write_delimited(output: Output, file: BinaryIO, separator: str) -> None:
    if output.byte_order_mark:
        file.write(codecs.BOM_UTF8)
    stream = _utf8(file, "replace")
    # Excel takes a file that begins with the letters ID for SYLK, unless they are quoted.
    quoting: Any = csv.QUOTE_ALL if output.columns[0].startswith("ID") else csv.QUOTE_MINIMAL
    csv.writer(stream, delimiter=separator, quoting=quoting).writerow(map(guard, output.columns))
    writer = csv.writer(stream, delimiter=separator)
    writer.writerows([guard(as_text(cell)) for cell in row] for row in output.rows)


def write_json_lines(output: Output, file: BinaryIO) -> None:
    for row in output.rows:
        file.write(_encode(dict(zip(output.columns, row, strict=True))) + b"\n")


def write_json(output: Output, file: BinaryIO) -> None:
    write_array((dict(zip(output.columns, row, strict=True)) for row in output.rows), file)


def write_array(items: Iterable[object], file: BinaryIO) -> None:
    """A JSON array, streamed with one item a line."""
    file.write(b"[")
    for position, item in enumerate(items):
        file.write((b",\n" if position else b"\n") + _encode(item))
    file.write(b"\n]\n")


def write_lines(output: Output, file: BinaryIO) -> None:
    """One text a line, followed by the added values, if they are results, after tabs."""
    for row in output.rows:
        cells = row[:1] if output.n_answers else row
        file.write("\t".join(map(as_text, cells)).encode(errors="replace") + b"\n")


def check_lines(table: Table) -> None:
    fix = "Write .csv, .xlsx or .jsonl instead."
    if len(table.columns) > 1:
        raise HandfulError(f"Plain text cannot keep the columns of {table.name} apart. {fix}")
    for number, (cell,) in table.numbered_rows():
        if any(character in as_text(cell) for character in "\t\r\n"):
            raise HandfulError(
                f"Plain text cannot hold the tab or line break in {table.place(number)}. {fix}"
            )


def _encode(value: object) -> bytes:
    return as_json(value).encode(errors="replace")
