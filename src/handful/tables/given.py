"""People's labels as Python gives them, in any form, as annotations."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handful.annotations import Annotation, Purpose, in_present_names
from handful.errors import HandfulError, listing, plural
from handful.records import Record, is_blank
from handful.tables.fields import Hints
from handful.tables.in_memory import to_labels, to_records
from handful.tables.labelled import read_annotations
from handful.tables.options import ReadOptions
from handful.task import Task


def given_annotations(
    labels: Any,
    records: Sequence[Record],
    task: Task,
    fields: Sequence[str] | None,
    columns: Hints,
    purpose: Purpose | None,
) -> list[Annotation]:
    """``labels`` are for ``records``, in order or by position; or ``(texts, labels)``; or files."""
    if labels is None:
        return []
    if paths := _paths(labels):
        options = ReadOptions().for_model(task)
        return read_annotations(
            paths,
            options,
            fields,
            columns,
            task.labels,
            codebook=task.codebook,
            purpose=purpose,
            strict=False,
        )[0]
    positions: Sequence[Any] = range(len(records))
    if isinstance(labels, Mapping):
        if strays := [row for row in labels if row not in positions]:
            raise HandfulError(f"The labels' keys {listing(strays)} are no texts' positions.")
        positions, labels = list(labels), list(labels.values())
    elif _is_pair(labels) and not (task.multi_label and len(records) == 2):
        records, labels = to_records(labels[0], fields, columns, strict=False)[0], labels[1]
        positions = range(len(records))
    known = [*task.labels, *task.codebook.heirs(task.labels)]
    answers = to_labels(labels, known, task.multi_label if task.labels else None)
    if len(answers) != len(positions):
        raise HandfulError(
            f"There are {plural(len(positions), 'text')} and {plural(len(answers), 'label')}. Give "
            "one for each text, with None where there is none, or a dict by position."
        )
    found = [
        Annotation(
            records[at],
            label,
            "",
            purpose or "training",
            f"position {at}",
            int(at),
            getattr(at, "origin", None),
        )
        for at, label in zip(positions, answers, strict=True)
        if not is_blank(records[at])
    ]
    return in_present_names(found, task.labels, task.codebook)


def _paths(labels: Any) -> list[Path]:
    """A list of strings is labels, unless each names a file."""
    if isinstance(labels, str | os.PathLike):
        return [Path(labels)]
    is_list = isinstance(labels, list | tuple) and all(
        isinstance(x, str | os.PathLike) for x in labels
    )
    is_files = is_list and all(Path(x).suffix and os.path.isfile(x) for x in labels)  # noqa: PTH113
    return list(map(Path, labels)) if is_files else []


def _is_pair(labels: Any) -> bool:
    is_two = isinstance(labels, tuple) and len(labels) == 2
    return is_two and all(hasattr(each, "__len__") and not isinstance(each, str) for each in labels)
