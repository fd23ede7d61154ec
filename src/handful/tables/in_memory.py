"""Texts and labels from Python objects, recognised by what they can do rather than imported."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from handful.errors import HandfulError, listing
from handful.records import PAIR, TEXT, Label, Record, RowLabel, in_order, labels_of
from handful.tables.cells import Cell, Row, as_text, is_missing
from handful.tables.fields import FieldChooser, Fields, Hints, record_maker
from handful.tables.headings import column_names
from handful.tables.labels import LabelCells, vector_labels
from handful.tables.options import ReadOptions
from handful.tables.table import SAMPLE_ROWS
from handful.task import Task


def to_records(
    data: object,
    wanted: Sequence[str] | None = None,
    hints: Hints | None = None,
    *,
    strict: bool = True,
) -> tuple[list[Record], Fields]:
    """One record for each item or row of ``data``, and the columns that filled its fields."""
    columns, rows = _tabulate(data, "texts")
    if columns is None:
        columns = _name_by_position(rows, wanted)
        fields: Fields = {column: (column,) for column in columns}
    else:
        sample = rows[:SAMPLE_ROWS]
        chooser = FieldChooser("the data", columns, sample, ReadOptions(), has_flags=False)
        fields = chooser.choose(wanted, hints or {}, strict=strict)
    return list(map(record_maker(columns, fields), rows)), fields


def to_labels(data: object, task: Task) -> list[RowLabel | None]:
    """Each item's label as a file would give it, or None where it is missing.

    Lists of labels and the rows of an indicator matrix become tuples of names.
    """
    names, rows = _label_rows(data, task.labels)
    if names or any(row is not None and len(row) != 1 for row in rows):
        task = task.with_multi_label(True)
    cells = LabelCells(replace(task, labels=tuple(labels_of(task.labels, names))))
    keys = []
    for position, row in enumerate(rows):
        if not all(isinstance(label, Label | None) for label in row or ()):
            raise HandfulError(
                f"The label at position {position} is {listing(row or ())}. Give each text a "
                "string, a number or a truth value, or a list of them."
            )
        cell = row[0] if row and len(row) == 1 and not task.multi_label else row
        keys.append(cells.add(cell, f"position {position}"))
    answers = cells.settle()
    return [answers[key] for key in keys]


def to_cells(data: object, what: str) -> list[Cell]:
    """The items of one column."""
    if isinstance(data, np.ndarray) and data.dtype.kind == "M":  # or it gives nanoseconds
        data = data.astype("datetime64[D]")
    return list(map(_plain, _items(data, what)))


def indicator_names(data: object, known: Sequence[Label] = ()) -> list[Label]:
    """The labels of an indicator matrix's columns, in order; none if ``data`` is no such matrix."""
    return _label_rows(data, known)[0]


def _label_rows(data: Any, known: Sequence[Label]) -> tuple[list[Label], list[list[Any] | None]]:
    if hasattr(data, "toarray"):  # SciPy's sparse matrices
        data = data.toarray()
    columns, table = _tabulate(data, "labels")
    cells = [row[0] if len(row) == 1 else row for row in table]
    cells = [sorted(cell, key=as_text) if isinstance(cell, Set) else cell for cell in cells]
    rows = [list(c) if isinstance(c, list | tuple) else None if c is None else [c] for c in cells]
    widths = {len(row) for row in rows if row is not None}
    is_ticked = all(cell in (0, 1, None) for row in rows for cell in row or ())
    if not is_ticked or len(widths) != 1 or (width := widths.pop()) < 2:
        if columns and len(columns) > 1:
            raise HandfulError(
                f"The labels have the columns {listing(columns)}. Pass one of them, or a column "
                "of 0 and 1 for each label."
            )
        return [], rows
    is_named = columns and list(columns) != list(map(str, range(width)))
    names = vector_labels(width, columns if columns and is_named else known)
    blank = (None, [None] * width)
    return names, [None if row in blank else list(compress(names, row or ())) for row in rows]


def _tabulate(data: Any, what: str) -> tuple[Sequence[str] | None, list[Row]]:
    """The column names, if there are any, and the rows."""
    if isinstance(data, str | bytes):
        raise HandfulError(
            f"Expected a list of {what}, not one string. Put it in a list: [{data[:30]!r}]."
        )
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):  # a lazy Polars frame
        data = data.collect()
    if (named := _columns(data)) is not None:
        cells = [[_plain(cell) for cell in _items(column, what)] for _, column in named]
        if len(set(map(len, cells))) > 1:
            raise HandfulError(f"The columns of the {what} differ in length. Give each every row.")
        header = [str(name) for name, _ in named]
        unnamed = header in (["0"], ["0", "1"])  # a data frame that was made from a list
        return None if unnamed else column_names(header), list(zip(*cells, strict=True))
    items = [_plain(item) for item in _items(data, what)]
    if any(isinstance(item, Mapping) for item in items):
        records = [
            item if isinstance(item, Mapping) else {TEXT: item} if item else {} for item in items
        ]
        keys = list(dict.fromkeys(key for record in records for key in record))
        return list(map(str, keys)), [[_plain(r.get(key)) for key in keys] for r in records]
    return None, [list(map(_plain, i)) if isinstance(i, list | tuple) else [i] for i in items]


def _columns(data: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(data, Mapping):
        if any(hasattr(value, "column_names") for value in data.values()):
            raise HandfulError(
                f"The data set has the splits {listing(list(data))}. Pass one of them."
            )
        return list(data.items())
    if hasattr(data, "iloc"):  # pandas, where a Series offers its index as attributes
        return list(data.items()) if data.ndim == 2 else None
    if hasattr(data, "column_names") and hasattr(data, "__len__"):  # Arrow and Hugging Face
        return [(name, data[name]) for name in data.column_names]
    if hasattr(data, "get_columns"):  # Polars
        return [(column.name, column) for column in data.get_columns()]
    if fields := getattr(getattr(data, "dtype", None), "names", None):  # a NumPy record array
        return [(name, data[name]) for name in fields]
    return None


def _items(data: Any, what: str) -> Iterable[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(type(data), method):
            data = getattr(data, method)()
    if isinstance(data, str | bytes | Set) or not (
        isinstance(data, Iterable) or hasattr(data, "__getitem__")
    ):
        raise HandfulError(
            f"Expected the {what} as a list, an array, a Series or a data frame, "
            f"not {type(data).__name__}."
        )
    return list(data)


def _plain(value: Any) -> Cell:
    if hasattr(value, "tolist"):  # NumPy
        value = value.tolist()
    if is_missing(value) or type(value).__name__ in ("NAType", "NaTType"):
        return None
    return as_text(value) if isinstance(value, bytes) else value


def _name_by_position(rows: list[Row], wanted: Sequence[str] | None) -> list[str]:
    """Fields for rows that have no names. A row that is only None is widened to fit."""
    widths = {len(row) for row in rows if list(row) != [None]}
    default = [TEXT, PAIR] if 2 in widths else [TEXT]
    fields = in_order(wanted or default)
    if widths - {len(fields)}:
        raise HandfulError(
            f"Each item needs the fields {listing(fields)}, but the number of values in some is "
            f"{min(widths - {len(fields)})}. Pass a data frame or dicts with these names."
        )
    rows[:] = [row if len(row) == len(fields) else [None] * len(fields) for row in rows]
    return fields
