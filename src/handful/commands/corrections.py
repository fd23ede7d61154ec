"""Sheets that ask again about texts that have labels: after a split, or where coders differ."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from handful.annotations import Annotation, How, Origin, resolve
from handful.errors import HandfulError, listing, note, plural
from handful.figures.agreement import Agreement, by_text, compare_coders
from handful.records import Examples, Record, copy_key, each_label
from handful.tables import Fields, ReadOptions, Table, check_output, open_table, read_annotations
from handful.tables.sheets import claim_table, write_sheet
from handful.task import Task

_WAS = "earlier_answer"


def write_recoding(
    pool: Table,
    given: Sequence[Annotation],
    task: Task,
    fields: Fields,
    output: str,
    output_format: str | None,
) -> int:
    """The texts whose label was split, or is no longer in the codebook. Returns their number."""
    if not task.labels:
        raise HandfulError("--recode needs the new codebook. Give it with --task.")
    stale = [
        each
        for each in resolve(given, quiet=True)
        if each.is_retired or not set(each_label(each.label or ())) <= set(task.labels)
    ]
    if not stale:
        raise HandfulError(
            f"Every label of these files is among {listing(task.labels)}, or is an earlier name of "
            "just one of them, so there is nothing to label again."
        )
    cells = [{_WAS: each.label} for each in stale]
    _write(pool, "recode", stale, cells, given, task, fields, output, output_format)
    return len(stale)


def agree_files(
    files: Sequence[str], options: ReadOptions, task: Task, *, output: str | None, force: bool
) -> Agreement:
    """Each file is one coder's. ``output`` gets the texts on which they differ."""
    if len({Path(file).resolve() for file in files}) < max(len(files), 2):
        raise HandfulError("Give two or more different files, each with one coder's labels.")
    options = options.for_task(task)
    with claim_table(output, force=force, inputs=files):
        given, fields = read_annotations(
            files, options, task.fields, None, task.labels, codebook=task.codebook, purpose=None
        )
        sources = dict.fromkeys(each.source for each in given if each.label is not None)
        rows = by_text({name: [x for x in given if x.source == name] for name in sources})
        found = compare_coders([[x and x.label for x in own] for own in zip(*rows, strict=True)])
        if output:
            first = open_table(files[0], options)
            check_output(output, first, selection=True)
            names = [f"coder_{number}_{Path(x).stem}" for number, x in enumerate(sources, 1)]
            disputed = [rows[row] for row in found.disputed]
            cells = [
                dict(zip(names, (x and x.label for x in own), strict=True)) for own in disputed
            ]
            asked = [next(filter(None, own)) for own in disputed]
            task = task.as_in(Examples([], [x.label for x in given if x.label is not None], {}, []))
            _write(first, "dispute", asked, cells, given, task.sorted(), fields, output, None)
            note(
                f"Wrote {plural(len(asked), 'dispute')} to {output}. Fill in the label that you "
                "settle on, and give that file with the coders' own, in any order."
            )
    return found


def _write(
    source: Table,
    how: How,
    asked: Sequence[Annotation],
    cells: Sequence[Mapping[str, object]],
    given: Sequence[Annotation],
    task: Task,
    fields: Fields,
    output: str,
    output_format: str | None,
) -> None:
    """The texts alone, since they may come from several files, of which ``source`` is one.

    A text that only audits hold is marked, so that its correction is not trained on.
    """
    trained = {copy_key(each.record) for each in given if each.purpose == "training"}
    columns = {field: own[0] if len(own) == 1 else field for field, own in fields.items()}

    def row(record: Record) -> list[str]:
        return [record[field] for field in columns]

    rows = list(enumerate((row(each.record) for each in asked), 1))
    write_sheet(
        Table(
            source.source, "texts", tuple(columns.values()), lambda: rows, details=source.details
        ),
        {
            at: Origin(how, for_audit=copy_key(x.record) not in trained)
            for at, x in enumerate(asked)
        },
        task,
        output,
        fields={field: [column] for field, column in columns.items()},
        output_format=output_format,
        extra=dict(enumerate(cells)),
        extra_columns=list(cells[0]) if cells else (),
    )
