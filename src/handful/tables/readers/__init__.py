"""Open a file of any supported format as a table."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from handful.errors import HandfulError, unknown_name
from handful.tables.formulas import unguard
from handful.tables.headings import is_own, is_selection
from handful.tables.options import ReadOptions
from handful.tables.readers.delimited import read_delimited
from handful.tables.readers.dialect import find_dialect
from handful.tables.readers.folder import read_folder
from handful.tables.readers.header import count_known_names
from handful.tables.readers.json_records import read_json
from handful.tables.readers.lines import FASTTEXT_LABEL, read_fasttext, read_lines
from handful.tables.readers.parquet import read_parquet
from handful.tables.readers.splitting import NO_SEPARATOR
from handful.tables.readers.spss import read_spss
from handful.tables.readers.workbook import is_workbook, open_book, read_workbook
from handful.tables.source import Source
from handful.tables.table import Table

ReadTable = Callable[[Source], Table]

TEXT_READERS: dict[str, ReadTable] = {
    "csv": read_delimited,
    "tsv": read_delimited,
    "json": read_json,
    "jsonl": read_json,
    "text": read_lines,
    "fasttext": read_fasttext,
}
_BY_MAGIC: dict[bytes, ReadTable] = {
    b"PAR1": read_parquet,
    b"$FL2": read_spss,
    b"$FL3": read_spss,
}
_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*"[^\n]*?"\s*:)|\s*\[\s*\[?\s*"[^\n]*"\s*[,\]]')
_OTHER_KINDS = {
    r"```": "begins with a Markdown code fence. Remove the ``` lines",
    r"(?i)<(\?xml|!doctype|html|table)": "is HTML or XML. Open it and save it as xlsx or CSV",
    r"%PDF|\{\\rtf": "is a document, not a table. Copy its texts into a sheet",
    r"(?i)(%.*\s+)*@relation\s": "is Weka's ARFF. Save it as CSV",
    r"version https://git-lfs": "is a Git LFS pointer. Fetch the real file with `git lfs pull`",
}


def open_table(path: str | Path, options: ReadOptions) -> Table:
    """Open a file, a folder or, for "-", standard input."""
    source = Source(path, options)
    if options.input_format not in (None, *TEXT_READERS):
        raise unknown_name("input format", options.input_format, TEXT_READERS)
    if source.path.is_dir():
        return read_folder(source)
    reader = read_workbook if is_workbook(source) else _BY_MAGIC.get(source.head(4))
    if reader is None:
        _recognise_own(source)
        reader = TEXT_READERS[_text_format(source)]
    table = reader(source)
    # A selection that was written as CSV and saved again as a workbook still has its apostrophes.
    is_guarded = is_own if reader is read_delimited else is_selection
    if reader in (read_delimited, read_workbook) and is_guarded(table.columns):
        rows = table.numbered_rows
        return replace(
            table,
            columns=tuple(map(unguard, table.columns)),
            numbered_rows=lambda: ((n, list(map(unguard, row))) for n, row in rows()),
        )
    return table


def sheet_names(path: str | Path) -> list[str]:
    """The sheets of a workbook that are neither hidden nor empty; none for any other file."""
    source = Source(path, ReadOptions())
    if source.path.is_dir() or not is_workbook(source):
        return []
    with open_book(source) as book:
        return list(book.filled())


def _recognise_own(source: Source) -> None:
    start = source.head(2**16).decode("utf-8-sig", "replace")
    if _JSON_START.match(start):
        if is_own(re.findall(r'"([^"]+)":', start)):
            source.read_as_written(input_format="json")
        return
    for mark in ",;\t|":
        lines = io.StringIO(start.replace("\0", ""), newline="")
        if is_own(next(csv.reader(lines, delimiter=mark), [])):
            source.read_as_written(input_format="csv", separator=mark, quote='"', header_row=1)


def _text_format(source: Source) -> str:
    options = source.options
    with source.text() as file:
        start = file.read(2**14).lstrip()
    if not (start.strip(",;\t\r\n ") if source.suffix == ".csv" else start):
        raise HandfulError(f"{source.name} is empty. Check that it was saved or exported in full.")
    if options.input_format:
        return options.input_format
    for pattern, complaint in _OTHER_KINDS.items():
        if re.match(pattern, start):
            raise HandfulError(f"{source.name} {complaint}.")
    if source.suffix in (".yml", ".yaml", ".toml"):
        kind = "TOML" if source.suffix == ".toml" else "YAML"
        raise HandfulError(f"{source.name} is {kind}, not a table. Save its texts as CSV or JSON.")
    if source.suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
        return "json"
    if source.suffix in (".xlsx", ".ods", ".parquet", ".sav"):
        raise HandfulError(
            f"{source.name} is text, not a real {source.suffix} file. "
            "Save it again, or pass --input-format."
        )
    tabular = source.suffix in (".csv", ".tsv", ".tab") or options.separator is not None
    is_fasttext = start.lstrip('"').startswith("__label__")
    if (is_fasttext or (not tabular and FASTTEXT_LABEL.search(start))) and not options.separator:
        return "fasttext"
    if tabular:
        return "csv"
    attempt = find_dialect(source, tabular=False)
    headed = bool(attempt.rows) and count_known_names(attempt.rows[0]) > 0
    return "csv" if headed or attempt.dialect.separator != NO_SEPARATOR else "text"
