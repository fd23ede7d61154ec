"""A file as it was last read. Its texts are known by their content, never by their row."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from handful.annotations import Annotation
from handful.errors import HandfulError, note
from handful.records import Record, copy_key, each_label, is_blank
from handful.tables import Fields, Inputs, ReadOptions, open_table, read_records
from handful.tables.cells import NO_LABELS, as_text
from handful.tables.headings import AUDIT_LABEL, LABEL_WORDS, name_key
from handful.tables.label_column import LabelColumn, NoLabelColumn, find_label_column
from handful.tables.labelled import annotations_in, with_kind
from handful.tables.labels import label_key
from handful.task import Task


def key_of(record: Record) -> str:
    """Equal for copies of a text. Stores hold these, so this must never change."""
    return hashed("\n".join(copy_key(record)))


def hashed(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()


def stamp_of(path: Path) -> list[tuple[int, int]]:
    """Changes when the file does, or a file in the folder."""
    files = filter(Path.is_file, [path, *path.rglob("*")])
    return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]


def _naming(labels: Sequence[str]) -> Task:
    return Task(tuple(dict.fromkeys(labels)))


class FileTexts:
    def __init__(
        self, path: Path, options: ReadOptions, task: Task, columns: Fields | None = None
    ) -> None:
        self.path = path
        self.stamp = stamp_of(path)
        self.table = with_kind(open_table(path, options), task)
        self.fields = Inputs(task, list(columns or ()), columns or {}).find_fields(self.table)
        self.records: dict[str, Record] = {}
        self.row_keys: list[str] = []
        """A row with no text has the empty string."""
        for record in read_records(self.table, self.fields):
            self.row_keys.append(key := "" if is_blank(record, task.ignore) else key_of(record))
            if key:
                self.records.setdefault(key, record)
        if not self.records:
            raise HandfulError(f"{path} has no text to label. Check it with `handful inspect`.")
        self.order = sorted(self.records)  # keys are hashes, so this order is random

    @cached_property
    def copies(self) -> Counter[str]:
        """How many rows each text has."""
        return Counter(filter(None, self.row_keys))

    def annotations(self, known: Sequence[str]) -> list[Annotation]:
        """The labels that the file itself gives, row by row."""
        columns, column = self.table.columns, self.label_column(known)
        found = []
        if column and column.name != AUDIT_LABEL:
            found = annotations_in(self.table, self.fields, column, _naming(known))
        if AUDIT_LABEL in columns:
            known = [*{as_text(x) for each in found for x in each_label(each.label or ())}, *known]
            is_multi = any(isinstance(each.label, tuple) for each in found)
            column = LabelColumn(
                AUDIT_LABEL, itemgetter(columns.index(AUDIT_LABEL)), is_multi or None
            )
            if f"{AUDIT_LABEL}_2" in columns:
                column = find_label_column(self.table, self.fields, known, audit=True)
            found += annotations_in(self.table, self.fields, column, _naming(known))
        places = (self.table.place(number) for number, _ in self.table.numbered_rows())
        row_at = {place: row for row, place in enumerate(places)} if found else {}
        return [replace(x, row=row_at[x.place]) for x in found if key_of(x.record) in self.records]

    def label_column(self, known: Sequence[str]) -> LabelColumn | None:
        """A column that only looks like labels must agree with the ``known`` ones."""
        table = self.table
        if table.options.label_column in ([], ()):  # the user has said that there is none
            return None
        try:
            column = find_label_column(table, self.fields, known)
        except NoLabelColumn:
            return None
        is_named = table.options.label_columns or table.label_columns
        if is_named or name_key(column.name) in LABEL_WORDS:
            return column
        cells = {as_text(column.read(row)) for row in table.rows()} - {NO_LABELS}
        values = {label_key(part) for cell in cells for part in cell.split(";")} - {""}
        if values <= set(map(label_key, known)):
            return column
        note(f"If {column.name!r} holds labels to start from, pass --label-column.")
        return None
