"""Sheets for people to label: some of a table's rows, with an empty column for the answer."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from handful.errors import listing, note
from handful.records import Label
from handful.tables.cells import NO_LABELS, as_text
from handful.tables.fields import Hints, cell_at
from handful.tables.headings import AUDIT_LABEL, LABEL, ROW
from handful.tables.table import Table
from handful.tables.writers import (
    changed_error,
    choose_format,
    output_columns,
    plain_cell,
    write_output,
)
from handful.tables.writers.output import Output

_LABEL_COLUMNS = 4


def write_selected(
    table: Table,
    positions: Sequence[int],
    labels: Sequence[Label],
    path: str | Path,
    *,
    fields: Hints,
    output_format: str | None = None,
    audit: bool = False,
    multi_label: bool = False,
    extra: Mapping[str, Mapping[int, object]] | None = None,
) -> None:
    """Write the rows at ``positions``, counted from 0, in input order and ready to be labelled.

    An ``audit`` is labelled in ``audit_label``. ``extra`` holds more columns, by position.
    """
    kind, extra = choose_format(path, table, output_format), extra or {}
    answer = AUDIT_LABEL if audit else LABEL
    n_answers = min(max(len(labels), 2), _LABEL_COLUMNS) if multi_label and kind == "xlsx" else 1
    answers = [answer, *(f"{answer}_{number}" for number in range(2, n_answers + 1))]
    # A nested text gets a column of its own, where a person can read it.
    nested = [c for group in fields.values() for c in group if c not in table.columns]
    cells = [cell_at(table.columns, column) for column in nested]
    chosen = set(map(int, positions))
    rows = [
        [*row, *(cell(row) for cell in cells), at, *(plain_cell(x.get(at)) for x in extra.values())]
        + [None] * n_answers
        for at, row in enumerate(islice(table.rows(), max(chosen, default=-1) + 1))
        if at in chosen
    ]
    if len(rows) != len(chosen):
        raise changed_error(table)
    columns = output_columns(table, [*nested, ROW, *extra, *answers])
    is_ascii = all(as_text(cell).isascii() for row in [columns, labels, *rows] for cell in row)
    output = Output(
        table,
        columns,
        rows,
        byte_order_mark=not is_ascii,
        positions=chosen,
        n_answers=n_answers,
        multi_label=multi_label,
        labels=labels,
        fields=fields,
    )
    write_output(output, path, kind)
    if multi_label and kind in ("csv", "tsv", "xlsx"):
        how = f"one label in each of {listing(answers)}" if n_answers > 1 else "labels joined by ;"
        note(f"Give each text {how}, or {NO_LABELS} if none applies. An empty row is not labelled.")
