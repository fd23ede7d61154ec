"""Sheets for people to label: some of a table's rows, with an empty column for the answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from handful._util.outputs import STANDARD_STREAM, Names, claim_output
from handful.annotations import Origin
from handful.errors import HandfulError, listing, note, plural
from handful.tables.cells import NO_LABELS, Row, is_empty
from handful.tables.fields import Hints, cell_at
from handful.tables.headings import AUDIT_LABEL, LABEL, LABEL_NAMES, ROW, is_selection, name_key
from handful.tables.options import ReadOptions
from handful.tables.origins import DRAWN, SAMPLE, STRATIFIED, origin_cell
from handful.tables.readers import open_table
from handful.tables.table import Table
from handful.tables.writers import (
    choose_format,
    output_columns,
    plain_cell,
    some_rows,
    write_output,
)
from handful.tables.writers.label_studio import labelling_setup
from handful.task import Task

_LABEL_COLUMNS = 4
_ANSWER = re.compile(r"(audit_)?label(_\d\d?)?")


def write_sheet(
    table: Table,
    origins: Mapping[int, Origin],
    task: Task,
    path: str | Path,
    *,
    fields: Hints,
    output_format: str | None = None,
    extra: Mapping[int, Mapping[str, object]] | None = None,
    extra_columns: Sequence[str] = (),
) -> None:
    """Write the rows at the positions of ``origins``, in input order and ready to be labelled.

    An audit is labelled in ``audit_label``. ``extra`` has each row's cells of ``extra_columns``.
    """
    if refusal := _refusal(path):  # someone has filled it in since the command began
        raise refusal
    kind = choose_format(path, table, output_format)
    is_audit = bool(origins) and all(each.for_audit for each in origins.values())
    answer, several = AUDIT_LABEL if is_audit else LABEL, task.multi_label
    n_answers = min(max(len(task.labels), 2), _LABEL_COLUMNS) if several and kind == "xlsx" else 1
    answers = [answer, *(f"{answer}_{number}" for number in range(2, n_answers + 1))]
    # A nested text gets a column of its own, where a person can read it.
    nested = [c for group in fields.values() for c in group if c not in table.columns]
    cells = [cell_at(table.columns, column) for column in nested]
    is_stratified = any(each.drawn and each.drawn.draw.model for each in origins.values())
    marks = {SAMPLE: STRATIFIED} if is_stratified else {}
    columns = output_columns(table, [*nested, ROW, DRAWN, *marks, *extra_columns, *answers])
    renamed = dict(zip(table.columns, columns, strict=False))
    texts = {field: [renamed.get(c, c) for c in group] for field, group in fields.items()}
    splits = task.codebook.fingerprint(task.labels)

    def extended(at: int, row: Row) -> Row:
        origin = origin_cell(replace(origins[at], fields=texts, splits=splits))
        more = [*marks.values(), *(plain_cell((extra or {})[at].get(x)) for x in extra_columns)]
        return [*row, *(cell(row) for cell in cells), at, origin, *more, *[None] * n_answers]

    definitions = {x: text for x in task.labels if (text := task.description_of(x))}
    output = some_rows(table, origins.keys(), columns, extended, task.labels)
    output = replace(output, n_answers=n_answers, definitions=definitions, fields=fields)
    write_output(output, path, kind)
    if kind == "label-studio":
        setup = labelling_setup(output, "multiple" if several else "single")
        note(f"Use this labelling setup in Label Studio:\n{setup}")
    if several and kind in ("csv", "tsv", "xlsx"):
        how = f"one label in each of {listing(answers)}" if n_answers > 1 else "labels joined by ;"
        note(f"Give each text {how}, or {NO_LABELS} if none applies. An empty row is not labelled.")
    if definitions and kind != "xlsx":
        lines = (f"\n  {label}: {' '.join(text.split())}" for label, text in definitions.items())
        note(f"Label by these definitions, which an .xlsx sheet would show:{''.join(lines)}")


@contextmanager
def claim_table(
    path: str | Path | None,
    *,
    force: bool,
    inputs: Names,
    also_read: Names = (),
    source: Table | None = None,
) -> Iterator[None]:
    """``claim_output``, which also refuses to replace people's labels, whatever the flags say.

    The labels in an earlier output do not count if it only copied them from ``source``.
    """
    refusal = _refusal(path, source)
    with claim_output(path, force=force or bool(refusal), inputs=inputs, also_read=also_read):
        if refusal:
            raise refusal
        yield


def _refusal(path: str | Path | None, source: Table | None = None) -> HandfulError | None:
    if path is None or str(path) == STANDARD_STREAM or not Path(path).is_file():
        return None
    try:
        table = open_table(path, ReadOptions())
        n_labels = _count_labels(table)
    except HandfulError:  # no table, so no sheet
        return None
    if n_labels <= (_count_labels(source) if source and not is_selection(table.columns) else 0):
        return None
    return HandfulError(
        f"{path} holds labels on {plural(n_labels, 'row')}, which no flag replaces. Choose "
        "another output, or delete the file yourself."
    )


def _count_labels(table: Table) -> int:
    is_sheet = is_selection(table.columns)
    answers = [
        at
        for at, name in enumerate(table.columns)
        if _ANSWER.fullmatch(name) or (name_key(name) in LABEL_NAMES and not is_sheet)
    ]
    rows = table.rows() if answers else ()
    return sum(any(not is_empty(row[at]) for at in answers) for row in rows)
