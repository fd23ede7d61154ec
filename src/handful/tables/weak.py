"""Cheap labels, such as an LLM's or a rule's, from a file or from Python."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from handful.annotations import Annotation, in_present_names, resolve
from handful.errors import HandfulError, listing, note, plural
from handful.records import Label, Record, copy_key, each_label, labels_of
from handful.tables.cells import Cell, is_empty
from handful.tables.fields import Hints, cell_at, read_records
from handful.tables.headings import AUDIT_LABEL, LABEL, LLM_ANSWER, lookup
from handful.tables.in_memory import to_labels
from handful.tables.inputs import Inputs, as_tables
from handful.tables.label_column import find_label_column
from handful.tables.labelled import annotations_in, with_kind
from handful.tables.labels import vector_labels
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


def weak_sources(weak: Any, inputs: Inputs) -> list[WeakSource]:
    """``weak`` is ``(texts, labels)`` or a file, or a list of those, or a dict by name."""
    if isinstance(weak, Mapping):
        sources = dict(weak)
    elif isinstance(weak, list):
        sources = {f"weak[{number}]": each for number, each in enumerate(weak)}
    else:
        sources = {} if weak is None else {"weak": weak}
    return [_source(str(name), source, inputs) for name, source in sources.items()]


def task_from(sources: Sequence[WeakSource], task: Task) -> Task:
    """The task with the sources' labels, where no person has named any."""
    answers = [chances for source in sources for chances in source.answers if chances is not None]
    task = task.including(labels_of(map(tuple, answers)))
    if len(task.labels) < 2:
        raise HandfulError("The cheap labels have fewer than two classes. Check their column.")
    return task.with_kind_of(tuple(x) for x in answers if round(sum(x.values())) != 1)


def _from_file(table: Table, inputs: Inputs) -> WeakSource:
    """The labels are in ``llm_answer``, in columns ``probability_LABEL``, in ``prediction``, or
    else where they would be in a labelled file. Audited rows are left out.
    """
    task, fields = inputs.task, inputs.find_fields(table.with_options(label_column=None))
    records = list(read_records(table, fields))
    columns = {_PROBABILITY.sub("", x): x for x in table.columns if _PROBABILITY.match(x)}
    if columns and LLM_ANSWER not in table.columns:
        cells = [cell_at(table.columns, column) for column in columns.values()]
        rows = [[cell(row) for cell in cells] for row in table.rows()]
        answers = _probabilities(rows, list(columns), table.name)
    else:
        named = [x for x in table.options.label_columns if lookup(x, table.columns, by_number=True)]
        own = [x for x in (LLM_ANSWER, "prediction") if x in table.columns][:1]
        table = table.with_options(label_column=own or named)
        column = find_label_column(with_kind(table, task), fields, task.labels)
        note(f"{table.name}: reading cheap labels from {listing([column.name, *column.others])}.")
        answers = _by_record(annotations_in(table, fields, column, task), records)
    audited = {copy_key(x) for x, own in zip(records, _audited(table), strict=True) if own}
    if audited:
        note(f"{table.name}: {plural(len(audited), 'text')} of an audit left out.")
    answers = [None if copy_key(x) in audited else y for x, y in zip(records, answers, strict=True)]
    return WeakSource(table.name, fields, records, answers)


def _source(name: str, source: Any, inputs: Inputs) -> WeakSource:
    if len(tables := as_tables(source, paths=True)) == 1:
        return _from_file(tables[0], inputs)
    if not (isinstance(source, tuple) and len(source) == 2):
        raise HandfulError(f"{name} must be a tuple (texts, labels), or the path of a file.")
    task, texts, labels = inputs.task, inputs.texts(source[0]), source[1]
    records, fields = list(texts), texts.fields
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
        given = list(map(Annotation, records, to_labels(labels, task)))
        answers = _by_record(in_present_names(given, task), records)
    return WeakSource(name, fields, records, answers)


def _by_record(found: Sequence[Annotation], records: Sequence[Record]) -> list[Chances | None]:
    answers = {
        copy_key(each.record): dict.fromkeys(each_label(each.label), 1.0)
        for each in resolve(found, quiet=True)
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
