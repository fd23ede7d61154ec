"""All that can be said about a file before any model loads: ``handful.read``."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from handful.annotations import Annotation, resolve
from handful.errors import HandfulError, listing, note, plural, warn
from handful.records import TEXT, RowLabel, as_line, copy_key, each_label, is_blank
from handful.tables.cells import Cell, as_text
from handful.tables.fields import find_fields, read_records, record_maker
from handful.tables.groups import cells_of
from handful.tables.headings import AUDIT_LABEL
from handful.tables.label_column import NoLabelColumn, find_label_column
from handful.tables.labelled import annotations_in
from handful.tables.options import ReadOptions
from handful.tables.questions import open_table
from handful.tables.table import Table
from handful.task import Task

# A text is much repeated if it is in this many rows, and in this share of them.
_MANY_COPIES, _LARGE_SHARE = 5, 0.01
_COUNTED_TEXTS = 100_000
_SETTINGS = ("format", "encoding", "separator", "quote", "sheet", "header_row")
_REPEATED = "Much-repeated texts (those that a task file lists under `ignore` are blank)"


def read(
    path: str | Path, *, text_column: str | Sequence[str] | None = None, **options: Any
) -> "Contents":
    """Read a file as ``handful inspect`` and every other command does.

    ```python
    coded = handful.read("coded.xlsx", sheet="March")
    print(coded)  # as `inspect` shows it
    clf = handful.Classifier().fit(coded)
    ```

    The result goes wherever texts or labels do. It also has them as ``texts`` and ``labels``.

    Args:
        path: A table in any format that handful reads, or a folder of texts.
        text_column: The texts' column, or several to join.
        **options: The other flags for reading files, such as ``label_column``, ``multi_label``,
            ``sheet``, ``header_row`` and ``encoding``. What is left out is found from the file.

    Raises:
        HandfulError: If the file is ambiguous, or has labels that training would refuse.
    """
    columns = [text_column] if isinstance(text_column, str) else text_column or ()
    contents = Contents(open_table(path, ReadOptions(text_columns=columns, **options)))
    if contents.refusal:
        raise contents.refusal
    return contents


class Contents:
    """What a file holds. ``texts``, ``labels`` and each ``column`` have an item for every row."""

    def __init__(self, table: Table) -> None:
        self.table, self._fields = table, find_fields(table)
        self.refusal: HandfulError | None = None
        self._label_columns: list[str] = []
        self._answers: list[Annotation] = []
        self._text_figures = self._count_texts()
        try:
            self._read_labels()
        except NoLabelColumn as reason:
            note(f"Read as a pool of unlabelled texts. {reason}")
        except HandfulError as refusal:
            self.refusal = refusal

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self.table.columns)

    def column(self, name: str) -> list[Cell]:
        """The cells of the column with this name or number."""
        return cells_of(self.table, name, flag="column()")

    @cached_property
    def texts(self) -> list[Any]:
        """Strings or, where a row has a pair or an entity too, dicts."""
        records = read_records(self.table, self._fields)
        return [record[TEXT] if len(record) == 1 else record for record in records]

    @cached_property
    def labels(self) -> list[RowLabel | None]:
        """None in a row that has no label. With several a text, a tuple: all that its rows give."""
        by_place = {each.place: each.label for each in self._answers}
        if self._gathered:
            by_text = {copy_key(each.record): each.label for each in self._gathered}
            by_place = {each.place: by_text[copy_key(each.record)] for each in self._answers}
        return [by_place.get(self.table.place(n)) for n, _ in self.table.numbered_rows()]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The figures of ``handful inspect --json``."""
        table, answers = self.table, self._gathered or self._answers
        labels = (x for each in answers if each.label is not None for x in each_label(each.label))
        counts = Counter(map(as_text, labels))
        return {
            **self._text_figures,
            "text_column": self._fields[TEXT][0],
            "label_column": next(iter(self._label_columns), None),
            "label_columns": self._label_columns,
            "multi_label": bool(self._gathered or table.options.multi_label),
            "labels": dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))),
            "labelled_rows": len(answers),
            "fields": {field: list(columns) for field, columns in self._fields.items()},
            "columns": self.columns,
            "format": table.format,
            **table.details,
        }

    def __str__(self) -> str:
        """What ``handful inspect`` prints."""
        summary = self.summary
        settings = {
            key.replace("_", " "): summary[key] or "none" for key in _SETTINGS if key in summary
        }
        labelled = "texts labelled" if summary["multi_label"] else "labelled"
        facts = {
            **{name: "tab" if value == "\t" else value for name, value in settings.items()},
            "columns": ", ".join(summary["columns"]),
            "rows": f"{summary['rows']:,} ({summary['labelled_rows']:,} {labelled})",
            **{f"{field} column": " + ".join(group) for field, group in summary["fields"].items()},
            "label column": " + ".join(summary["label_columns"]) or "none",
            **({"labels a text": "any number"} if summary["multi_label"] else {}),
        }
        width = max(map(len, facts))
        lines = [f"{name:<{width}}  {value}" for name, value in facts.items()]
        if labels := summary["labels"]:
            lines += ["", "Labels", *(f"{n:>9,}  {label}" for label, n in labels.items())]
        if repeated := summary["repeated_texts"]:
            lines += ["", _REPEATED]
            lines += [f"{n:>9,}  {_excerpt(text)}" for text, n in repeated.items()]
        if first := list(islice(read_records(self.table, self._fields), 3)):
            lines += ["", "First texts"]
            lines += ["  " + " | ".join(map(_excerpt, record.values())) for record in first]
        # A name from the file must not steer the terminal, or start a line of its own.
        return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in x) for x in lines)

    @cached_property
    def _gathered(self) -> list[Annotation]:
        """Each text once, if a text has several labels."""
        return resolve((x for x in self._answers if isinstance(x.label, tuple)), quiet=True)

    def _count_texts(self) -> dict[str, Any]:
        table, make_record = self.table, record_maker(self.table.columns, self._fields)
        n_rows, blank, copies, spelling = 0, [], Counter[int](), {}
        for number, row in table.numbered_rows():
            n_rows += 1
            if is_blank(record := make_record(row)):
                blank.append(number)
            # Memory stays flat: a text that is much repeated is among the first.
            elif (key := hash(copy_key(record))) in copies or len(copies) < _COUNTED_TEXTS:
                copies[key] += 1
                if copies[key] == _MANY_COPIES:
                    spelling[key] = as_line(record).strip()
        if blank:
            rows = f"{table.unit} {listing(blank)}"
            warn(f"{table.name} has no text in {plural(len(blank), 'row')}: {rows}.")
        if not n_rows:
            warn(f"{table.name} has column names but no rows.")
        fewest = max(_MANY_COPIES, _LARGE_SHARE * n_rows)
        repeated = {spelling[key]: n for key, n in copies.most_common(10) if n >= fewest}
        return {"rows": n_rows, "blank_rows": len(blank), "repeated_texts": repeated}

    def _read_labels(self) -> None:
        table, fields = self.table, self._fields
        try:
            column = find_label_column(table, fields)
        except NoLabelColumn:
            if AUDIT_LABEL not in table.columns:
                raise
            column = find_label_column(table, fields, audit=True)
        self._answers = annotations_in(table, fields, column, Task())
        self._label_columns = [column.name, *column.others]


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 90 else f"{text[:87]}...")
