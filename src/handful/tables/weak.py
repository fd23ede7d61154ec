"""Cheap labels, such as an LLM's or a rule's, from a file or from Python."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from handful.annotations import Annotation, in_present_names, resolve
from handful.errors import HandfulError, listing, note, plural
from handful.records import Label, Record, copy_key, each_label
from handful.tables.cells import Cell, is_empty
from handful.tables.fields import Hints, cell_at, find_fields, read_records
from handful.tables.headings import AUDIT_LABEL, LABEL, LLM_ANSWER, lookup
from handful.tables.in_memory import to_labels, to_records
from handful.tables.label_column import find_label_column
from handful.tables.labelled import annotations_in
from handful.tables.labels import vector_labels
from handful.tables.options import ReadOptions
from handful.tables.questions import open_table
from handful.tables.table import Table
from handful.task import Task

Chances = Mapping[Label, float]
"""What a source says of one text. A plain label has the chance 1, and labels left out have 0."""

_PROBABILITY = re.compile("^probability[_ ]", re.IGNORECASE)


@dataclass(frozen=True)
class WeakSource:
    name: str
    fields: Hints
    records: Sequence[Record]
    answers: Sequence[Chances | None]  # None where it has no label


def read_weak(path: str, options: ReadOptions, task: Task, fields: Hints) -> WeakSource:
    """The labels are in ``llm_answer``, in columns ``probability_LABEL``, in ``prediction``, or
    else where they would be in a labelled file. Audited rows are left out.
    """
    options = replace(options, multi_label=task.multi_label or options.multi_label)
    table = open_table(path, replace(options, label_column=None))
    fields = find_fields(table, list(fields) or task.fields, fields, strict=False)
    records = list(read_records(table, fields))
    columns = {_PROBABILITY.sub("", x): x for x in table.columns if _PROBABILITY.match(x)}
    if columns and LLM_ANSWER not in table.columns:
        cells = [cell_at(table.columns, column) for column in columns.values()]
        rows = [[cell(row) for cell in cells] for row in table.rows()]
        answers = _probabilities(rows, list(columns), table.name)
    else:
        named = [x for x in options.label_columns if lookup(x, table.columns, by_number=True)]
        own = [x for x in (LLM_ANSWER, "prediction") if x in table.columns][:1]
        table = open_table(path, replace(options, label_column=own or named))
        column = find_label_column(table, fields, task.labels)
        note(f"{table.name}: reading cheap labels from {listing([column.name, *column.others])}.")
        answers = _by_record(annotations_in(table, fields, column, _known(task)), records, task)
    audited = {copy_key(x) for x, own in zip(records, _audited(table), strict=True) if own}
    if audited:
        note(f"{table.name}: {plural(len(audited), 'text')} of an audit left out.")
    answers = [None if copy_key(x) in audited else y for x, y in zip(records, answers, strict=True)]
    return WeakSource(table.name, fields, records, answers)


def given_weak(weak: Any, task: Task, fields: Hints) -> list[WeakSource]:
    """``weak`` is ``(texts, labels)`` or a file's path, or a list of those, or a dict by name."""
    if isinstance(weak, Mapping):
        sources = dict(weak)
    elif isinstance(weak, list):
        sources = {f"weak[{number}]": each for number, each in enumerate(weak)}
    else:
        sources = {} if weak is None else {"weak": weak}
    return [_given(str(name), source, task, fields) for name, source in sources.items()]


def _given(name: str, source: Any, task: Task, fields: Hints) -> WeakSource:
    if isinstance(source, str | os.PathLike):
        return read_weak(str(source), ReadOptions(), task, fields)
    if not (isinstance(source, tuple) and len(source) == 2):
        raise HandfulError(f"{name} must be a tuple (texts, labels), or the path of a file.")
    texts, labels = source
    records, fields = to_records(texts, list(fields) or task.fields, fields, strict=False)
    if len(labels) != len(records):
        raise HandfulError(
            f"{name} has {plural(len(records), 'text')} and {plural(len(labels), 'label')}. Give "
            "one for each text, and None where there is none."
        )
    matrix = np.asarray(labels, object)
    if matrix.ndim == 2 and any(isinstance(each, float) and each == each for each in matrix.flat):
        columns = [x for x in getattr(labels, "columns", ()) if isinstance(x, str)]
        names = [_PROBABILITY.sub("", x) for x in columns] or task.sorted().labels
        answers = _probabilities(matrix.tolist(), vector_labels(matrix.shape[1], names), name)
    else:
        given = zip(records, to_labels(labels, _known(task), task.multi_label or None), strict=True)
        answers = _by_record([Annotation(x, label) for x, label in given], records, task)
    return WeakSource(name, fields, records, answers)


def _known(task: Task) -> list[Label]:
    return [*task.labels, *task.codebook.heirs(task.labels)]


def _by_record(
    found: Sequence[Annotation], records: Sequence[Record], task: Task
) -> list[Chances | None]:
    answers = {
        copy_key(each.record): dict.fromkeys(each_label(each.label), 1.0)
        for each in resolve(in_present_names(found, task.labels, task.codebook), quiet=True)
        if each.label is not None and not each.is_retired
    }
    return [answers.get(copy_key(record)) for record in records]


def _probabilities(
    rows: Sequence[Sequence[Cell]], labels: Sequence[Label], source: str
) -> list[Chances | None]:
    def chance(cell: Any) -> float:
        try:
            number = float(cell.replace(",", ".") if isinstance(cell, str) else cell)
        except (TypeError, ValueError):
            number = math.nan
        if not 0 <= number <= 1:
            raise HandfulError(f"{source} has the probability {cell!r}. Give numbers from 0 to 1.")
        return number

    # A row with a gap has no label: what is left of it would pass for the likeliest.
    whole = (None if any(map(is_empty, row)) else row for row in rows)
    return [dict(zip(labels, map(chance, row), strict=True)) if row else None for row in whole]


def _audited(table: Table) -> list[bool]:
    """A sheet with ``audit_label`` and no ``label`` is an audit, filled in or not."""
    if AUDIT_LABEL not in table.columns:
        return [False for _ in table.rows()]
    cell = cell_at(table.columns, AUDIT_LABEL)
    return [LABEL not in table.columns or not is_empty(cell(row)) for row in table.rows()]
