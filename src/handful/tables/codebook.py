"""Where a task comes from: a TOML file, a dict, or a codebook kept as a table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from handful._util.outputs import staged
from handful._util.toml_files import reading_toml
from handful.errors import HandfulError, listing, note
from handful.records import Label
from handful.tables import headings
from handful.tables.cells import as_text, is_empty
from handful.tables.formulas import unguard
from handful.tables.labels import label_key
from handful.tables.options import ReadOptions
from handful.tables.readers import open_table
from handful.tables.table import Table
from handful.tables.writers.small import add_sheet, as_delimited
from handful.task import Task
from handful.task.codebook import KEYS, Codebook, name_of

TaskSource: TypeAlias = "Task | Mapping[str, Any] | str | os.PathLike[str] | None"
COLUMNS = ("label", "description", "parent", "code", "was")
SHEET = "codebook"
_WIDTHS = {"description": 80, "code": 8}
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".xlsm", ".ods", ".json", ".jsonl", ".parquet", ".sav")


def read_task(source: TaskSource) -> Task:
    """A task from a codebook's table, a TOML file, or a mapping of the TOML file's shape."""
    if source is None or isinstance(source, Task):
        return Task() if source is None else source
    if isinstance(source, Mapping):
        return Task.from_mapping(source)
    if not isinstance(source, str | os.PathLike):
        raise HandfulError(f"task must be a file's path or a dict, not {source!r}.")
    if Path(source).suffix.lower() in _TABLES:
        entries = _entries(_open_codebook(Path(source)))
        try:
            return Task.from_mapping({"labels": entries})
        except HandfulError as error:
            raise HandfulError(f"In {source}: {error}") from error
    with reading_toml(Path(source), "task") as content:
        return Task.from_mapping(content)


def codebook_rows(labels: Sequence[Label], codebook: Codebook) -> Iterator[list[str]]:
    """A row for each label, under ``COLUMNS``."""
    for name in map(name_of, labels):
        cells = (own.get(name, "") for own in (codebook.descriptions, codebook.parents))
        yield [name, *cells, codebook.codes.get(name, ""), "; ".join(codebook.was.get(name, ()))]


def check_codebook_name(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise HandfulError(f"A codebook is written as .xlsx or .csv. Name it {path.stem}.xlsx.")


def write_codebook(path: Path, labels: Sequence[Label], codebook: Codebook) -> None:
    """Write a workbook or a CSV file that ``read_task`` reads."""
    import xlsxwriter

    check_codebook_name(path)
    rows = [[cell or None for cell in row] for row in codebook_rows(labels, codebook)]
    with staged(path) as draft:
        if path.suffix.lower() == ".csv":
            draft.write_bytes(as_delimited([COLUMNS, *rows]).encode("utf-8-sig", "replace"))
            return
        with xlsxwriter.Workbook(draft, {"in_memory": True}) as book:
            add_sheet(book, SHEET, COLUMNS, rows, _WIDTHS)


def _open_codebook(path: Path) -> Table:
    """Open the table. Of a workbook, that is the sheet called "codebook" or else the first."""
    for options in (ReadOptions(sheet=SHEET), ReadOptions(sheet="1", header_row=1)):
        try:
            if headings.lookup(headings.LABEL, (table := open_table(path, options)).columns):
                return table
        except HandfulError:
            continue
    return open_table(path, ReadOptions())


def _entries(table: Table) -> dict[str, dict[str, str]]:
    found = {key: headings.lookup(key, table.columns) for key in (headings.LABEL, *KEYS)}
    places = {key: table.columns.index(column) for key, column in found.items() if column}
    if headings.LABEL not in places:
        raise HandfulError(
            f"The codebook {table.name} has no column 'label'. Its columns are "
            f"{listing(table.columns)}. Call them {listing(COLUMNS)}; only the first is needed."
        )
    if unused := [name for name in table.columns if name not in found.values()]:
        note(f"{table.name}: of a codebook's columns, {listing(unused)} are not used.")
    entries: dict[str, dict[str, str]] = {}
    first_at: dict[str, str] = {}
    parents: dict[str, str] = {}  # each one's first spelling
    for number, row in table.numbered_rows():
        cells = {key: row[at] for key, at in places.items() if not is_empty(row[at])}
        entry = {key: as_text(unguard(cell)).strip() for key, cell in cells.items()}
        if not entry:
            continue
        place = table.place(number)
        if not (name := entry.pop(headings.LABEL, "")):
            raise HandfulError(f"{place} has no label. Name it, or delete the row.")
        if (first := first_at.setdefault(label_key(name), place)) != place:
            raise HandfulError(
                f"The label {name!r} is at {first} and at {place}. A codebook has "
                "one row for each label, and several statements go on separate lines of a cell."
            )
        if parent := entry.get("parent"):
            entry["parent"] = parents.setdefault(label_key(parent), parent)
        if code := entry.get("code"):
            entry["code"] = code.removesuffix(".0")
        entries[name] = entry
    if not entries:
        raise HandfulError(f"The codebook {table.name} has no labels. Give each a row.")
    return entries
