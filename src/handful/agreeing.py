"""``handful.agreement``."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from handful.annotations import Annotation, in_present_names
from handful.errors import HandfulError, note, plural
from handful.figures.agreement import Agreement, by_text, compare_coders
from handful.records import RowLabel
from handful.tables import Inputs, Table, TaskSource, check_output, read_task, to_labels
from handful.tables.corrections import write_corrections
from handful.tables.inputs import are_distinct, as_tables, file_names
from handful.tables.sheets import claim_table
from handful.task import Task


def agreement(
    *coders: Any,
    task: TaskSource = None,
    disputes: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """How far two or more coders agree, as ``handful agree --json`` has it.

    Args:
        *coders: Each one's labelled file, or each one's labels of the same texts, in any form that
            ``fit`` takes and with None where that coder gave none. For such labels, ``disputed``
            adds the positions of the rows on which they differ.
        task: The codebook, if it has codes or earlier names that the coders use.
        disputes: For files: also write the texts on which they differ to this sheet, which only
            ``force`` replaces. Filled in, it settles them.
    """
    files = [as_tables(coder, paths=True) for coder in coders]
    if tables := [table for own in files for table in own]:
        if not all(files):
            raise HandfulError("Give every coder's labels as a file, or every coder's as a list.")
        path = None if disputes is None else os.fspath(disputes)
        with claim_table(path, force=force, inputs=file_names(tables)):
            return _of_files(tables, read_task(task), path).to_json()
    if disputes is not None:
        raise HandfulError("A sheet of disputes needs the texts. Give each coder's file.")
    codebook = read_task(task)
    cells = [_present_labels(each, codebook) for each in coders]
    if len(lengths := {len(each) for each in cells}) > 1:
        raise HandfulError(
            f"The coders have from {min(lengths):,} to {plural(max(lengths), 'label')}. Give each "
            "one for every text, and None where there is none."
        )
    together = iter(to_labels([x for each in cells for x in each], Task()))  # so spellings match
    found = compare_coders([[next(together) for _ in each] for each in cells])
    return found.to_json() | {"disputed": found.disputed}


def _present_labels(labels: Any, task: Task) -> list[RowLabel | None]:
    """One coder's labels, with codes and earlier names replaced as they are in a file."""
    given = [Annotation({}, label) for label in to_labels(labels, task)]
    return [each.label for each in in_present_names(given, task)]


def _of_files(tables: Sequence[Table], task: Task, disputes: str | None) -> Agreement:
    if len(tables) < 2 or not are_distinct(tables):
        raise HandfulError("Give two or more different files, each with one coder's labels.")
    given, fields = Inputs(task).labelled(tables, None)
    sources = dict.fromkeys(each.source for each in given if each.label is not None)
    rows = by_text({name: [x for x in given if x.source == name] for name in sources})
    found = compare_coders([[x and x.label for x in own] for own in zip(*rows, strict=True)])
    if disputes:
        check_output(disputes, tables[0], selection=True)
        names = [f"coder_{number}_{Path(name).stem}" for number, name in enumerate(sources, 1)]
        asked = [
            (next(filter(None, own)), {n: x and x.label for n, x in zip(names, own, strict=True)})
            for own in (rows[row] for row in found.disputed)
        ]
        task = task.including([each.label for each in given]).sorted()
        write_corrections(tables[0], "dispute", asked, given, task, fields, disputes)
        note(
            f"Wrote {plural(len(asked), 'dispute')} to {disputes}. Fill in the label that you "
            "settle on, and give that file with the coders' own, in any order."
        )
    return found
