"""What a job is given, as texts and annotations, be it Python's objects or files.

A file is an open ``Table``, as the commands pass it, or what ``handful.read`` returns. Where labels
are expected, a path will do too.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from handful.annotations import Annotation, Purpose, in_present_names
from handful.errors import HandfulError, listing, plural
from handful.records import Label, Record, Records, RowLabel, is_blank
from handful.tables.contents import Contents
from handful.tables.fields import Fields, Hints, cell_at, find_fields
from handful.tables.headings import lookup
from handful.tables.in_memory import to_labels, to_records
from handful.tables.label_column import LabelColumn
from handful.tables.labelled import annotations_in, read_annotations
from handful.tables.options import ReadOptions
from handful.tables.questions import open_table
from handful.tables.table import Table
from handful.tables.texts import FileRecords, Texts
from handful.task import Task
from handful.task.prompts import quoting


@dataclass(frozen=True)
class Inputs:
    """Reads inputs in the terms of a task: its labels' spellings, and the fields that it needs."""

    task: Task
    fields: Sequence[str] | None = None  # by default the prompts', or else those that are there
    columns: Hints = field(default_factory=dict)  # in which each field is expected
    strict: bool = True  # a model was trained on those columns, so no other is guessed

    def like(self, columns: Hints) -> Self:
        """A reader of further inputs, which probably have their texts in the same ``columns``."""
        return type(self)(self.task, list(columns) or self.fields, columns, strict=False)

    def texts(self, data: Any) -> Texts:
        if isinstance(data, Texts):
            return data
        if not (tables := as_tables(data)):
            with quoting(self.task.prompts):
                wanted = self.fields or self.task.fields
                return Texts.of(*to_records(data, wanted, self.columns, strict=self.strict))
        if not are_distinct(tables):
            raise HandfulError("A file is given twice, and would count double. Give each once.")
        files = {table.name: FileRecords(table, self.find_fields(table)) for table in tables}
        return Texts(files, files[tables[0].name].fields)

    def labels(self, data: Any, texts: Records, purpose: Purpose | None) -> list[Annotation]:
        """``data`` is for ``texts``, in order or by position; or ``(texts, labels)``; or files."""
        if data is None:
            return []
        if tables := as_tables(data, paths=True):
            return self.labelled(tables, purpose)[0]
        records, positions = list(texts), None
        if isinstance(data, Mapping):
            if strays := [row for row in data if row not in range(len(records))]:
                raise HandfulError(f"The labels' keys {listing(strays)} are no texts' positions.")
            positions, data = list(data), list(data.values())
        elif _is_pair(data) and not (len(records) == 2 and self._are_labels(data[0])):
            records, data = list(self.like(self.columns).texts(data[0])), data[1]
        found = self.annotated(records, to_labels(data, self.task), positions, purpose)
        return [each for each in found if not is_blank(each.record)]

    def labelled(
        self, files: Any, purpose: Purpose | None = "training", *, may_be_empty: bool = False
    ) -> tuple[list[Annotation], Fields]:
        """The answers in ``files``, and the columns that the first one's texts are in."""
        tables = as_tables(files, paths=True)
        found, fields = read_annotations(tables, self.task, self.find_fields, purpose)
        if not (may_be_empty or any(each.label is not None for each in found)):
            raise HandfulError(
                f"No row of {', '.join(table.name for table in tables)} has both a text and a "
                "label. Fill in the labels and save the file, or choose their column with "
                "--label-column."
            )
        return found, fields

    def column(self, tables: Sequence[Table], name: str) -> list[Annotation] | None:
        """The answers in the column ``name``, such as an LLM's. None if no table has it."""
        found = {table: column for table in tables if (column := lookup(name, table.columns))}
        answers = []
        for table, column in found.items():
            read = LabelColumn(column, cell_at(table.columns, column))
            answers += annotations_in(table, self.find_fields(table), read, self.task)
        return answers if found else None

    def annotated(
        self,
        records: Sequence[Record],
        labels: Sequence[RowLabel | None],
        positions: Sequence[int] | None = None,
        purpose: Purpose | None = None,
    ) -> list[Annotation]:
        """``labels`` are for the records at ``positions``, or else for all of them."""
        positions = range(len(records)) if positions is None else positions
        if len(labels) != len(positions):
            raise HandfulError(
                f"There are {plural(len(positions), 'text')} and {plural(len(labels), 'label')}. "
                "Give one label for each text, and None where there is none."
            )
        found = [
            Annotation(
                records[at],
                label,
                purpose=purpose or "training",
                place=f"position {at}",
                row=int(at),
                origin=getattr(at, "origin", None),  # the rows of a drawn audit have one
            )
            for at, label in zip(positions, labels, strict=True)
        ]
        return in_present_names(found, self.task)

    def find_fields(self, table: Table, first: Hints | None = None) -> Fields:
        """A table's text columns. Those of the ``first`` of its kind are a hint, if none is set."""
        wanted = list(first or ()) or self.fields or self.task.fields
        with quoting(self.task.prompts):
            strict = self.strict and bool(self.columns)
            return find_fields(table, wanted, self.columns or first, strict=strict)

    def _are_labels(self, items: Iterable[object]) -> bool:
        """Whether all are the task's labels, as in ``(["a"], ["a", "b"])``, which is no pair."""
        return all(isinstance(x, Label) and x in self.task.spellings for x in items)


def as_tables(data: Any, *, paths: bool = False) -> list[Table]:
    """Empty unless ``data`` is a file or a list of files. With ``paths``, those count as files."""
    files = _files(data, paths)
    return [x if isinstance(x, Table) else open_table(x, ReadOptions()) for x in files]


def file_names(*given: Any) -> list[str | Path]:
    """The paths of the inputs that are files, which no output may replace."""
    files = (x for data in given for x in _files(data, paths=True))
    return [x.source.given if isinstance(x, Table) else x for x in files]


def are_distinct(tables: Sequence[Table]) -> bool:
    return len({Path(table.source.given).resolve() for table in tables}) == len(tables)


def _files(data: Any, paths: bool) -> list[Any]:
    """Each file as a ``Table`` or a path. Empty unless ``data`` is a file or a list of files."""

    def is_file(item: object) -> bool:
        """In a list, a string is a label unless it names a file."""
        if paths and isinstance(item, str | os.PathLike):
            return bool(Path(item).suffix) and os.path.isfile(item)  # noqa: PTH113
        return isinstance(item, Table | Contents)

    if isinstance(data, Table | Contents) or (paths and isinstance(data, str | os.PathLike)):
        data = [data]
    elif not (isinstance(data, list | tuple) and all(map(is_file, data))):
        return []
    return [x.table if isinstance(x, Contents) else x for x in data]


def _is_pair(labels: Any) -> bool:
    is_two = isinstance(labels, tuple) and len(labels) == 2
    return is_two and all(hasattr(each, "__len__") and not isinstance(each, str) for each in labels)
