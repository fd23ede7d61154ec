"""People's answers, from one file or from one file a round."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from handful.annotations import Annotation, Origin, Purpose, in_present_names
from handful.errors import listing, note, plural, warn
from handful.records import Label, Record, is_blank
from handful.tables.cells import Cell, Row, as_text, is_empty
from handful.tables.fields import Fields, cell_at, record_maker
from handful.tables.headings import AUDIT_LABEL, ROW, is_selection
from handful.tables.label_column import LabelColumn, OnlyAudit, find_label_column
from handful.tables.labels import LabelCells, parse
from handful.tables.origins import DRAWN, SAMPLE, check_unstratified, read_origin
from handful.tables.table import Table
from handful.task import Task


def read_annotations(
    tables: Sequence[Table],
    task: Task,
    find: Callable[[Table, Fields], Fields],
    purpose: Purpose | None,
) -> tuple[list[Annotation], Fields]:
    """The answers in ``tables``, row by row, and the columns that the first one's texts are in.

    A label that is one of the task's but for case, spacing or type comes back as that one, and so
    does its code or earlier name. For the ``purpose`` of training, audited rows are left out. For
    an audit, the labels are in ``audit_label`` or else in ``label``. None reads both.
    ``find`` chooses a table's text columns, given those of the first table.
    """
    task = task.with_multi_label(tables[0].options.multi_label)
    cells, first, rows = LabelCells(task), Fields(), list[tuple[Annotation, str]]()
    for table in (with_kind(each, task) for each in tables):
        fields = find(table, first)
        first = first or fields
        try:
            columns = _label_columns(table, fields, task.spellings, purpose)
        except OnlyAudit:
            if len(tables) == 1:
                raise
            note(f"{table.name} is an audit, so it is left out.")
            continue
        rows += _rows(table, fields, columns, cells, keep_blank=purpose != "training")
    found = in_present_names(_settled(rows, cells), task)
    return [x for x in found if purpose != "training" or x.purpose == purpose], first


def annotations_in(
    table: Table, fields: Fields, column: LabelColumn, task: Task
) -> list[Annotation]:
    """The answers in one column of a table, which may be none."""
    cells = LabelCells(task.with_multi_label(table.options.multi_label))
    purpose: Purpose = "audit" if column.name == AUDIT_LABEL else "training"
    found = _settled(list(_rows(table, fields, {purpose: column}, cells)), cells)
    return in_present_names([each for each in found if each.label is not None], task)


def with_kind(table: Table, task: Task) -> Table:
    """The table, read with one label a text or several if the task says which."""
    return table if task.multi_label is None else table.with_options(multi_label=task.multi_label)


def _label_columns(
    table: Table, fields: Fields, known: Sequence[Label], purpose: Purpose | None
) -> dict[Purpose, LabelColumn]:
    try:
        column = find_label_column(table, fields, known, audit=purpose == "audit")
    except OnlyAudit:
        if purpose == "training":
            raise
        column = find_label_column(table, fields, known, audit=True)
    note(f"{table.name}: reading labels from {listing([column.name, *column.others])}.")
    if purpose == "audit" or (column.name == AUDIT_LABEL and purpose is None):
        return {"audit": column}
    if AUDIT_LABEL not in table.columns or column.name == AUDIT_LABEL:
        return {"training": column}
    audited = cell_at(table.columns, AUDIT_LABEL)
    unaudited = replace(column, read=lambda x: column.read(x) if is_empty(audited(x)) else None)
    if purpose == "training" or all(map(is_empty, map(audited, table.rows()))):
        return {"training": unaudited}
    return {"training": unaudited, "audit": find_label_column(table, fields, known, audit=True)}


def _rows(
    table: Table,
    fields: Fields,
    columns: dict[Purpose, LabelColumn],
    labels: LabelCells,
    *,
    keep_blank: bool = False,
) -> Iterator[tuple[Annotation, str]]:
    """Each answer, still without its label, and the key that ``labels`` will give that under.

    With ``keep_blank``, the rows of an audit that have no label come too, with the key "".
    """
    make_record, textless, n_unlabelled = record_maker(table.columns, fields), [], 0
    asks = keep_blank and list(columns) == ["audit"]
    for number, row in table.numbered_rows():
        cells = {purpose: column.read(row) for purpose, column in columns.items()}
        purpose = next((key for key, cell in cells.items() if _is_filled(cell)), None)
        if purpose is None:
            n_unlabelled += 1
            if asks and not is_blank(record := make_record(row)):
                yield _annotation(table, number, row, record, "audit"), ""
        elif is_blank(record := make_record(row)):
            textless.append(number)
        else:
            if labels.multi_label is None:
                labels.multi_label = columns[purpose].multi_label
            answer = _annotation(table, number, row, record, purpose)
            yield answer, labels.add(cells[purpose], answer.place)
    if n_unlabelled and not asks:
        note(f"{table.name}: {plural(n_unlabelled, 'row')} without a label left out.")
    if textless:
        warn(
            f"{table.name}: {plural(len(textless), 'labelled row')} without a text left out: "
            f"{table.unit} {listing(textless)}."
        )


def _is_filled(cell: Cell) -> bool:
    return any(parse(part) is not None for part in (cell if isinstance(cell, tuple) else [cell]))


def _annotation(
    table: Table, number: int, row: Row, record: Record, purpose: Purpose
) -> Annotation:
    place = table.place(number)
    if not is_selection(table.columns):
        if purpose == "audit" and SAMPLE in table.columns:
            check_unstratified(cell_at(table.columns, SAMPLE)(row), place)
        return Annotation(record, None, table.name, purpose, place)
    cells = dict(zip(table.columns, row, strict=True))
    origin = read_origin(cells.get(DRAWN), place)
    if origin is None and purpose == "audit":
        check_unstratified(cells.get(SAMPLE), place)
    if DRAWN not in cells and {"status", "suggestion"} <= cells.keys():  # it shows by its columns
        origin = Origin("review")
    elif DRAWN not in cells and AUDIT_LABEL in cells and purpose == "audit":
        origin = Origin("audit", for_audit=True)
    elif origin and origin.for_audit and not origin.drawn:
        purpose = "audit"
    at = int(position) if (position := as_text(cells[ROW])).isdecimal() else None
    return Annotation(record, None, table.name, purpose, place, at, origin)


def _settled(rows: Sequence[tuple[Annotation, str]], labels: LabelCells) -> list[Annotation]:
    answers = labels.settle()
    found = [replace(each, label=answers.get(key)) for each, key in rows]
    if marked := [each.place for each, key in rows if key and answers[key] is None]:
        note(
            f"{plural(len(marked), 'row')} with a mark such as ? or [] for a label left out, "
            f"first {marked[0]}."
        )
    if labels.multi_label and any(each.label is not None for each in found):
        note("A text may have any number of labels.")
    return found
