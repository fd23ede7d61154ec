"""SPSS data files, with a variable of 0 and 1 for each label of a coded sheet."""

import datetime
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from handful.errors import HandfulError, require
from handful.records import Label, each_label, labels_of
from handful.tables.cells import Cell, as_text, is_empty
from handful.tables.headings import unused_name
from handful.tables.readers.spss import load
from handful.tables.table import Table
from handful.tables.writers.output import Output

_MAX_TEXT_BYTES = 32_767
_RESERVED = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,9})?")  # not "007"
_PREDICTION = "prediction"


@dataclass
class _Variable:
    name: str
    values: Sequence[Cell]
    title: str | None
    settings: dict[str, Any] = field(default_factory=dict)
    """This variable's part in other arguments of ``write_sav``."""


def check_spss(table: Table) -> None:
    for module in ("pyreadstat", "pandas"):
        require(module, extra="spss", purpose="Writing an SPSS file")
    for number, row in table.numbered_rows():
        if any(len(as_text(cell).encode(errors="replace")) > _MAX_TEXT_BYTES for cell in row):
            raise HandfulError(
                f"A cell in {table.place(number)} is longer than the {_MAX_TEXT_BYTES:,} bytes "
                "that SPSS allows. Write .csv, .jsonl or .parquet instead."
            )


def write_spss(output: Output, file: BinaryIO) -> None:
    check_spss(output.table)
    import pandas
    import pyreadstat

    variables: dict[str, _Variable] = {}
    arguments: dict[str, Any] = {}
    for variable in _variables(output):
        name = unused_name(_legal(variable.name), {*_RESERVED, *map(str.casefold, variables)})
        variables[name] = variable
        title = variable.title or (variable.name if name != variable.name else None)
        for argument, setting in {"column_labels": title, **variable.settings}.items():
            if setting and setting != "unknown":
                arguments.setdefault(argument, {})[name] = setting
    frame = pandas.DataFrame({name: variable.values for name, variable in variables.items()})
    with tempfile.TemporaryDirectory(prefix="handful-") as folder:
        path = Path(folder, "table.sav")
        pyreadstat.write_sav(frame, path, row_compress=True, **arguments)
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)


def _variables(output: Output) -> Iterator[_Variable]:
    rows = list(output.rows)
    kept = list(_as_they_were(output)) if output.table.format == "sav" else []
    yield from kept
    for index, name in list(enumerate(output.columns))[len(kept) :]:
        cells = [row[index] for row in rows]
        yield _Variable(name, _one_type(cells), None)
        if index >= len(output.table.columns) and name.endswith(_PREDICTION):
            yield from _indicators(name.removesuffix(_PREDICTION), cells, output.labels)


def _as_they_were(output: Output) -> Iterator[_Variable]:
    """An SPSS input keeps its codes, value labels, missing values, formats and measures."""
    columns, about = load(output.table.source, user_missing=True)
    for name, (old, values) in zip(output.columns, columns.items(), strict=False):
        if output.positions is not None:
            values = [values[position] for position in sorted(output.positions)]
        is_text = about.readstat_variable_types[old] == "string"
        missing = about.missing_ranges.get(old, [])
        settings = {
            "variable_value_labels": about.variable_value_labels.get(old),
            "missing_ranges": [x["lo"] if x["lo"] == x["hi"] else x for x in missing],
            "variable_format": None if is_text else about.original_variable_types[old],
            "variable_measure": about.variable_measure[old],
        }
        values = values if is_text else _one_type(values)
        yield _Variable(name, values, about.column_names_to_labels[old], settings)


def _indicators(
    prefix: str, answers: Sequence[Cell], labels: Sequence[Label]
) -> Iterator[_Variable]:
    """A row without an answer is missing in each."""
    rows = [None if is_empty(answer) else each_label(answer) for answer in answers]
    settings = {
        "variable_value_labels": {0: "No", 1: "Yes"},
        "variable_format": "F1.0",
        "variable_measure": "nominal",
    }
    for label in labels_of(rows, labels):
        values = [float("nan" if row is None else label in row) for row in rows]
        yield _Variable(prefix + as_text(label), values, as_text(label), settings)


def _one_type(cells: Sequence[Cell]) -> list[Cell]:
    """A variable holds numbers, or dates, or else text."""
    filled = [cell for cell in cells if not is_empty(cell)]
    kinds = set(map(type, filled))
    if filled and (kinds <= {int, float} or all(_NUMBER.fullmatch(as_text(x)) for x in filled)):
        if not any(isinstance(cell, int) and abs(cell) > 2**53 for cell in filled):
            return [float("nan" if is_empty(cell) else cell) for cell in cells]
    elif len(kinds) == 1 and kinds <= {datetime.date, datetime.datetime, datetime.time}:
        return [None if is_empty(cell) else cell for cell in cells]
    return [as_text(cell).encode(errors="replace").decode() for cell in cells]


def _legal(name: str) -> str:
    """A variable's name begins with a letter, has no spaces, and is at most 64 bytes long."""
    name = re.sub(r"[^\w.]+", "_", name)
    name = name if name[:1].isalpha() else f"v{name}"
    return name.encode()[:60].decode(errors="ignore").rstrip("._")
