"""Labelled rows as Python users give them: ``labelled=(texts, labels)``."""

from collections.abc import Sequence
from typing import Any

from handful.annotations import Annotation, as_examples, in_present_names
from handful.errors import HandfulError, plural
from handful.records import Examples, is_blank
from handful.tables.fields import Hints
from handful.tables.in_memory import to_labels, to_records
from handful.task import Task


def to_examples(labelled: Any, task: Task, fields: Sequence[str], hints: Hints) -> Examples:
    """Each text that has a label, once, as ``read_labelled`` gives those of a file."""
    if not (isinstance(labelled, tuple) and len(labelled) == 2) or isinstance(labelled[0], str):
        raise HandfulError("labelled must be a tuple of the texts and their labels: (X, y).")
    records, columns = to_records(labelled[0], fields, hints, strict=False)
    known = [*task.labels, *task.codebook.heirs(task.labels)]
    labels = to_labels(labelled[1], known, task.multi_label or None)
    if len(records) != len(labels):
        raise HandfulError(
            f"labelled has {plural(len(records), 'text')} and {plural(len(labels), 'label')}. "
            "Give one label for each text, and None where there is none."
        )
    given = [
        Annotation(record, label, place=f"position {row}")
        for row, (record, label) in enumerate(zip(records, labels, strict=True))
        if not is_blank(record, task.ignore)
    ]
    return as_examples(in_present_names(given, task.labels, task.codebook), columns)
