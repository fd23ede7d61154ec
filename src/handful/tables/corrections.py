"""Sheets that ask again about texts that have labels: after a split, or where coders differ."""

from collections.abc import Mapping, Sequence

from handful.annotations import Annotation, How, Origin, resolve
from handful.errors import HandfulError, listing
from handful.records import copy_key, labels_of
from handful.tables.fields import Fields
from handful.tables.inputs import Inputs
from handful.tables.sheets import write_sheet
from handful.tables.table import Table
from handful.task import Task


def write_recoding(
    pool: Table, labelled: Sequence[Table], task: Task, output: str, output_format: str | None
) -> int:
    """The texts whose label was split, or is no longer in the codebook. Returns their number."""
    if not labelled:
        raise HandfulError("--recode asks again about labelled rows. Give them with --labelled.")
    if not task.labels:
        raise HandfulError("--recode needs the new codebook. Give it with --task.")
    fields = Inputs(task).find_fields(pool)
    given, _ = Inputs(task).like(fields).labelled(labelled, None, may_be_empty=True)
    stale = [
        (each, {"earlier_answer": each.label})
        for each in resolve(given, quiet=True)
        if each.is_retired or not set(labels_of([each.label])) <= set(task.labels)
    ]
    if not stale:
        raise HandfulError(
            f"Every label of these files is among {listing(task.labels)}, or is an earlier name of "
            "just one of them, so there is nothing to label again."
        )
    task = task.with_kind_of(each.label for each in given)
    write_corrections(pool, "recode", stale, given, task, fields, output, output_format)
    return len(stale)


def write_corrections(
    like: Table,
    how: How,
    asked: Sequence[tuple[Annotation, Mapping[str, object]]],
    given: Sequence[Annotation],
    task: Task,
    fields: Fields,
    output: str,
    output_format: str | None = None,
) -> None:
    """Each ``asked`` text with its cells, and no other column: the texts may be of several files.

    The sheet gets the separator of ``like``. A text that only audits hold among the ``given``
    answers is marked, so that its correction is not trained on.
    """
    trained = {copy_key(each.record) for each in given if each.purpose == "training"}
    columns = {field: own[0] if len(own) == 1 else field for field, own in fields.items()}
    records, cells = [each.record for each, _ in asked], [own for _, own in asked]
    rows = [(n, [record[field] for field in columns]) for n, record in enumerate(records, 1)]
    write_sheet(
        Table(like.source, "texts", tuple(columns.values()), lambda: rows, details=like.details),
        {at: Origin(how, for_audit=copy_key(x) not in trained) for at, x in enumerate(records)},
        task,
        output,
        fields={field: [column] for field, column in columns.items()},
        output_format=output_format,
        extra=dict(enumerate(cells)),
        extra_columns=list(cells[0]) if cells else (),
    )
