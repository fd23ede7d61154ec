"""Write the input's rows, with our columns added, in any supported format."""

import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, cast

from handful._util.markup import printable
from handful._util.outputs import STANDARD_STREAM, staged
from handful.errors import HandfulError, note, unknown_name
from handful.records import Label
from handful.tables.cells import Cell, Row, as_text
from handful.tables.headings import AUDIT_LABEL, LABEL, make_room
from handful.tables.table import Table
from handful.tables.writers import label_studio, spss, text, xlsx
from handful.tables.writers.output import Output


def _write_parquet(output: Output, file: BinaryIO) -> None:
    from handful.tables.writers.parquet import write_parquet  # pyarrow is slow to import

    write_parquet(output, file)


WRITERS: dict[str, Callable[[Output, BinaryIO], None]] = {
    "csv": text.write_csv,
    "tsv": partial(text.write_delimited, separator="\t"),
    "xlsx": xlsx.write_workbook,
    "json": text.write_json,
    "jsonl": text.write_json_lines,
    "parquet": _write_parquet,
    "sav": spss.write_spss,
    "text": text.write_lines,
    "label-studio": label_studio.write_tasks,
}
_SUFFIXES = {
    **{f".{name}": name for name in ("csv", "tsv", "xlsx", "json", "jsonl", "parquet", "sav")},
    ".ndjson": "jsonl",
    ".txt": "text",
}
_BINARY = ("xlsx", "parquet", "sav")


def check_output(
    path: str | Path, table: Table, output_format: str | None = None, *, selection: bool = False
) -> None:
    """Refuse, before any work starts, an output that could not be written at its end.

    A ``selection`` has only some of the table's rows, so the table's size is no obstacle.
    """
    kind = choose_format(path, table, output_format)
    if str(path) == STANDARD_STREAM and kind in _BINARY and sys.stdout.isatty():
        raise HandfulError(f"A terminal cannot show {kind}. Give a file as the output.")
    if kind == "xlsx" and not selection:
        xlsx.check_workbook(table)
    elif kind == "sav":
        spss.check_spss(table)
    elif kind == "text":
        text.check_lines(table)


def write_extended(
    table: Table,
    names: Sequence[str],
    values: Iterable[Sequence[object]],
    path: str | Path,
    *,
    output_format: str | None = None,
    labels: Sequence[Label] = (),
    like: Row = (),
) -> None:
    """Stream every row of ``table``, plus its item of ``values`` in the columns ``names``.

    ``labels`` are all that a prediction could be, for a format that has a column for each.
    """
    kind = choose_format(path, table, output_format)
    if kind == "label-studio":
        raise HandfulError("Only `select` writes Label Studio tasks. Change --output-format.")
    from_excel = "sheet" in table.details or table.details.get("encoding") not in ("utf-8", None)
    columns, rows = output_columns(table, names), _extend(table, values)
    write_output(Output(table, columns, rows, from_excel, labels=labels, like=like), path, kind)


def some_rows(
    table: Table,
    positions: Collection[int],
    columns: Sequence[str],
    extend: Callable[[int, Row], Row],
    labels: Sequence[Label],
) -> Output:
    """The rows at ``positions``, in input order, as ``extend`` makes them from position and row."""
    numbered = enumerate(islice(table.rows(), max(positions, default=-1) + 1))
    rows = [extend(at, row) for at, row in numbered if at in positions]
    if len(rows) != len(positions):
        raise _changed(table)
    is_ascii = all(as_text(cell).isascii() for row in [columns, labels, *rows] for cell in row)
    return Output(table, columns, rows, not is_ascii, positions, labels=labels)


def choose_format(path: str | Path, table: Table, given: str | None) -> str:
    if given is not None:
        if given not in WRITERS:
            raise unknown_name("output format", given, WRITERS)
        return given
    if str(path) == STANDARD_STREAM:
        return table.format if table.format in ("tsv", "json", "jsonl") else "csv"
    if kind := _SUFFIXES.get(Path(path).suffix.lower()):
        return kind
    raise HandfulError(
        f"The name {path} does not end in a format that handful writes: {', '.join(_SUFFIXES)}. "
        "Use one of these, or pass --output-format."
    )


def output_columns(table: Table, added: Sequence[str]) -> list[str]:
    # Older labels must not pass for the new ones, nor an audit's rows for training rows.
    labels = [c for c in table.columns if re.fullmatch(r"(audit_)?label([\s_.#-]*\d\d?)?", c, re.I)]
    kept = make_room(table.columns, [*added, *(labels if {LABEL, AUDIT_LABEL} & {*added} else [])])
    for old, new in zip(table.columns, kept, strict=True):
        if old != new:
            note(f"The input's column {old!r} is kept as {new!r}.")
    return [*kept, *added]


def _extend(table: Table, values: Iterable[Sequence[object]]) -> Iterator[Row]:
    remaining = iter(values)
    for row in table.rows():
        if (added := next(remaining, None)) is None:
            raise _changed(table)
        yield [*row, *map(plain_cell, added)]
    if next(remaining, None) is not None:
        raise _changed(table)


def plain_cell(value: Any) -> Cell:
    """NumPy's values become Python's, which every writer knows, and a text's labels a tuple."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(value) if isinstance(value, list) else value


def write_output(output: Output, path: str | Path, kind: str) -> None:
    write = WRITERS[kind]
    if str(path) != STANDARD_STREAM:
        with staged(Path(path)) as draft, draft.open("wb") as file:
            write(output, file)
        return
    sys.stdout.flush()
    output = replace(output, byte_order_mark=False)
    if sys.stdout.isatty():
        rows = ([printable(x) if isinstance(x, str) else x for x in row] for row in output.rows)
        output = replace(output, columns=list(map(printable, output.columns)), rows=rows)
    if kind in _BINARY:  # their writers seek, and a pipe cannot
        with tempfile.TemporaryFile() as spool:
            write(output, cast(BinaryIO, spool))
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout.buffer)
    else:
        write(output, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _changed(table: Table) -> HandfulError:
    return HandfulError(f"{table.name} changed while it was being read. Repeat the command.")
