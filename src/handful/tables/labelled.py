"""People's answers, from one file or from one file a round."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from handful.annotations import Annotation, Origin, Purpose, as_examples, in_present_names
from handful.errors import HandfulError, listing, note, plural, warn
from handful.records import Examples, Label, Record, is_blank
from handful.tables.cells import Cell, Row, as_text, is_empty
from handful.tables.fields import Fields, Hints, cell_at, find_fields, record_maker
from handful.tables.headings import AUDIT_LABEL, ROW, is_selection
from handful.tables.label_column import LabelColumn, OnlyAudit, find_label_column
from handful.tables.labels import Classes, parse
from handful.tables.options import ReadOptions
from handful.tables.origins import DRAWN, read_origin
from handful.tables.questions import open_table
from handful.tables.table import Table
from handful.task.codebook import Codebook

_NO_CODEBOOK = Codebook()


def read_labelled(
    paths: Sequence[str | Path],
    options: ReadOptions,
    wanted: Sequence[str] | None = None,
    hints: Hints | None = None,
    known: Sequence[Label] = (),
    *,
    codebook: Codebook = _NO_CODEBOOK,
    purpose: Purpose | None = "training",
    strict: bool = True,
) -> Examples:
    """Each labelled text of ``paths`` once, with the label that ``resolve`` gives it."""
    found, fields = read_annotations(
        paths, options, wanted, hints, known, codebook=codebook, purpose=purpose, strict=strict
    )
    return as_examples(found, fields)


def read_annotations(
    paths: Sequence[str | Path],
    options: ReadOptions,
    wanted: Sequence[str] | None = None,
    hints: Hints | None = None,
    known: Sequence[Label] = (),
    *,
    codebook: Codebook = _NO_CODEBOOK,
    purpose: Purpose | None = "training",
    strict: bool = True,
    may_be_empty: bool = False,
) -> tuple[list[Annotation], Fields]:
    """The answers in ``paths``, row by row, and the columns that the first file's texts are in.

    A label that equals one of ``known`` but for case, spacing or type comes back as that one, and
    so does its code or earlier name. For the ``purpose`` of training, audited rows are left out.
    For an audit, the labels are in ``audit_label`` or else in ``label``. None reads both.
    ``hints`` and ``strict`` are as in ``find_fields``.
    """
    names = [*known, *(old for old in codebook.heirs(known) if old not in known)]
    classes = Classes(names, options.multi_label)
    first: Fields = {}
    rows: list[tuple[Annotation, str]] = []
    for path in paths:
        table = open_table(path, options)
        fields = find_fields(
            table, list(first) or wanted, hints or first, strict=strict and bool(hints)
        )
        first = first or fields
        try:
            columns = _label_columns(table, fields, names, purpose)
        except OnlyAudit:
            if len(paths) == 1:
                raise
            note(f"{table.name} is an audit, so it is left out.")
            continue
        rows += _rows(table, fields, columns, classes, keep_blank=purpose != "training")
    found = in_present_names(_settled(rows, classes), known, codebook)
    if purpose == "training":
        found = [each for each in found if each.purpose == purpose]
    if not (may_be_empty or any(each.label is not None for each in found)):
        raise HandfulError(
            f"No row of {', '.join(map(str, paths))} has both a text and a label. Fill in the "
            "labels and save the file, or choose their column with --label-column."
        )
    return found, first


def annotations_in(
    table: Table, fields: Fields, column: LabelColumn, known: Sequence[Label] = ()
) -> list[Annotation]:
    """The answers in one column of an open table, which may be none."""
    classes = Classes(known, table.options.multi_label)
    purpose: Purpose = "audit" if column.name == AUDIT_LABEL else "training"
    found = _settled(list(_rows(table, fields, {purpose: column}, classes)), classes)
    return [each for each in found if each.label is not None]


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
    classes: Classes,
    *,
    keep_blank: bool = False,
) -> Iterator[tuple[Annotation, str]]:
    """Each answer, still without its label, and the key that ``classes`` will give that under.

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
            if classes.multi_label is None:
                classes.multi_label = columns[purpose].multi_label
            answer = _annotation(table, number, row, record, purpose)
            yield answer, classes.add(cells[purpose], answer.place)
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
        return Annotation(record, None, table.name, purpose, place)
    cells = dict(zip(table.columns, row, strict=True))
    origin, position = read_origin(cells.get(DRAWN), place), as_text(cells[ROW])
    if DRAWN not in cells and {"status", "suggestion"} <= cells.keys():  # it shows by its columns
        origin = Origin("review")
    elif DRAWN not in cells and AUDIT_LABEL in cells and purpose == "audit":
        origin = Origin("audit", for_audit=True)
    elif origin and origin.for_audit and not origin.drawn:
        purpose = "audit"
    at = int(position) if position.isdecimal() else None
    return Annotation(record, None, table.name, purpose, place, at, origin)


def _settled(rows: Sequence[tuple[Annotation, str]], classes: Classes) -> list[Annotation]:
    answers = classes.settle()
    found = [replace(each, label=answers.get(key)) for each, key in rows]
    if marked := [each.place for each, key in rows if key and answers[key] is None]:
        note(
            f"{plural(len(marked), 'row')} with a mark such as ? or [] for a label left out, "
            f"first {marked[0]}."
        )
    if classes.multi_label and any(each.label is not None for each in found):
        note("A text may have any number of labels.")
    return found
