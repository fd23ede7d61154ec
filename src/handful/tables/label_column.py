"""Which column holds the labels, or which several do."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from handful.errors import HandfulError, listing, note
from handful.records import Label
from handful.tables import headings, prodigy, side_by_side
from handful.tables.cells import NO_LABELS, Cell, Row, count_words, is_categorical, is_empty
from handful.tables.fields import Fields, cell_at, find_column, value_paths
from handful.tables.headings import (
    AUDIT_LABEL,
    LABEL,
    LABEL_NAMES,
    LABEL_WORDS,
    LLM_ANSWER,
    name_key,
)
from handful.tables.labels import label_key, labels_in
from handful.tables.table import SAMPLE_ROWS, Table

_SEARCHED_ROWS = 50_000
_NUMBERING = re.compile(r"(?<=\D)[\s_.#-]*\d{1,2}$")
# A date or a time, a long number, a ticket's key, an address or a list of objects.
_NO_CLASS = re.compile(
    r"\d+[-/. ]\w+[-/. ,]+\d{2}|\d:\d\d|^\W?\d[\d\s.,-]{4,}\W?$|^[a-z]{2,}-\d+$|\w@\w|://|^\{"
)


class NoLabelColumn(HandfulError):
    """Nothing marks one column as the labels, which is as it should be in a pool."""


class OnlyAudit(NoLabelColumn):
    """The table's only labels are an audit's."""


@dataclass(frozen=True)
class LabelColumn:
    name: str
    read: Callable[[Row], Cell]
    multi_label: bool | None = None
    """Whether a text may have several labels, if the layout itself tells."""
    others: Sequence[str] = ()
    """The further columns that ``read`` draws on."""


def find_label_column(
    table: Table, fields: Fields, known: Sequence[Label] = (), *, audit: bool = False
) -> LabelColumn:
    """The flag comes first, then the format, then a column's whole name, then the only choice.

    ``audit_label`` is read only for an ``audit``, and then comes before ``label``.
    """
    paths = value_paths(table.columns, table.sample)
    given = _flagged(table, paths)
    if set(given) <= set(prodigy.COLUMNS) and prodigy.is_export(table):
        read, several = prodigy.label_reader(table, bool(table.options.multi_label))
        return LabelColumn(prodigy.ANSWER, read, several or None)
    used = set(chain.from_iterable(fields.values()))
    if both := used.intersection(given):
        raise HandfulError(
            f"In {table.name}, {both.pop()!r} cannot be both the text and the label. "
            "Check --text-column and --label-column."
        )
    free = [path for path in paths if path not in used]
    known_keys = set(map(label_key, known))
    names = given or _choose(table, free, known_keys, audit)
    table.check_calculated(names)
    if len(names) == 1:
        return _one_column(table, names[0])
    return _several_columns(table, names, known_keys, is_meant=bool(given))


def _flagged(table: Table, paths: Sequence[str]) -> list[str]:
    given = table.options.label_columns
    if given and headings.is_selection(table.columns):
        # What lies before `row` came from the pool, so a flag that names it is for another file.
        found = headings.lookup(given[0], table.columns, by_number=True)
        own = table.columns[table.columns.index(headings.ROW) :]
        for_another = found is None or not (found in own or headings.is_bookkeeping(found))
        if for_another and any(_values(table, {LABEL, AUDIT_LABEL} & set(own)).values()):
            note(f"{table.name} is a selection, so --label-column does not apply to it.")
            return []
    return [find_column(c, table.columns, paths, table.name, "--label-column") for c in given]


def _choose(table: Table, free: Sequence[str], known: set[str], audit: bool) -> list[str]:
    groups: dict[str, list[str]] = defaultdict(list)  # Code 1, Code 2 and Code 3 are one choice
    for column in free:
        is_apart = headings.is_positional(column) or column in table.label_columns
        if not headings.is_bookkeeping(column):
            groups[column if is_apart else _NUMBERING.sub("", column)].append(column)
    for name, group in groups.items():
        group.sort(key=lambda column: int(re.sub(r"\D", "", column.removeprefix(name)) or 0))
    audited = groups.pop(AUDIT_LABEL, [])
    if audited:
        if audit and any(_values(table, audited).values()):
            return audited
        if not any(_values(table, groups.get(LABEL, [])).values()) and not audit:
            raise OnlyAudit(
                f"{table.name} is an audit: it has {AUDIT_LABEL!r} and no labels to train on. An "
                "audit measures a model only while it stays out of training. Give it to "
                "`handful evaluate`, and train on other rows."
            )
    marked = (
        [name for name in groups if name in table.label_columns]
        or [name for name in groups if name == LABEL]
        or [name for name in groups if name_key(name) in LABEL_WORDS]
    )
    if len(marked) == 1 or (audited and not marked):
        return groups[marked[0]] if marked else audited
    return _choose_by_values(table, groups, marked, known)


def _choose_by_values(
    table: Table, groups: dict[str, list[str]], marked: list[str], known: set[str]
) -> list[str]:
    """Where no name settles it: tick columns, the known labels' column, or the only candidate."""
    values = _values(table, list(chain.from_iterable(groups.values())))
    held = {name: [v for column in group for v in values[column]] for name, group in groups.items()}
    named = marked or [name for name in groups if name_key(name) in LABEL_NAMES]
    filled = [name for name in named if held[name]]
    others = [name for name in groups if _tells_rows_apart(table, name, held[name])]
    agreeing = [name for name in filled or others if known >= set(held[name])]
    ticks = side_by_side.tick_columns(table, values)
    rivals = [groups[name] for name in others]
    if not filled and (found := _meant_ticks(table, ticks, values, known, rivals)):
        # The last of many code columns hold little but their filler, which looks like a tick.
        wider = (group for group in groups.values() if set(found) < set(group))
        return next((group for group in wider if side_by_side.are_one_list(table, group)), found)
    for choices in (filled or named, agreeing):
        if len(choices) == 1:
            return groups[choices[0]]
    unnamed = [name for name in others if not named and name not in ticks]
    classes = [name for name in unnamed if _holds_classes(table, name, held[name])]
    lists = [
        name
        for name in classes
        if len(others) == 1 or (groups[name][1:] and side_by_side.are_one_list(table, groups[name]))
    ]
    if len(lists) == 1:
        return groups[lists[0]]
    if LLM_ANSWER in table.columns:
        raise NoLabelColumn(
            f"{table.name} holds an LLM's answers, not people's. Give it to `train --weak`, or to "
            f"`evaluate --against {LLM_ANSWER}` beside people's labels."
        )
    likely = [name for name in filled or others if is_categorical(held[name])] or filled
    choices = [column for name in likely for column in groups[name]]
    raise (HandfulError if table.label_columns else NoLabelColumn)(
        f"In {table.name}, no column is plainly the labels. "
        + (f"They could be in {listing(choices, 20)}. " if choices else "")
        + "Add a column called 'label', or choose one with --label-column"
        + (", or pass --multi-label for tick columns." if ticks else ".")
    )


def _values(table: Table, columns: Sequence[str] | set[str]) -> dict[str, list[str]]:
    """The first labels of each column, which in a partly labelled file may be far down."""
    values: dict[str, list[str]] = {column: [] for column in columns}
    unfilled = {column: cell_at(table.columns, column) for column in columns}
    for row in islice(table.rows(), _SEARCHED_ROWS):
        for column, read in unfilled.items():
            if not is_empty(cell := read(row)):
                values[column].extend(map(label_key, labels_in(cell)))
        unfilled = {c: read for c, read in unfilled.items() if len(values[c]) < SAMPLE_ROWS}
        if not unfilled:
            break
    return values


def _tells_rows_apart(table: Table, name: str, values: Sequence[str]) -> bool:
    """False for a constant, for the rows' ids, and for the odd text that spills over."""
    distinct = set(values)
    is_id = len(distinct) == len(values) and all(re.fullmatch(r"[\w-]*\d\w*", v) for v in values)
    is_spill = headings.is_positional(name) and table.details.get("header_row")
    return len(distinct) > 1 and not is_id and (is_categorical(values) or not is_spill)


def _holds_classes(table: Table, name: str, values: Sequence[str]) -> bool:
    """Whether a column whose name does not say "label" will do when there is no other."""
    if headings.is_own(table.columns) or ("." in name and name not in table.columns):
        return False
    if headings.mentions(name, headings.NO_CLASS_WORDS) and not headings.mentions(
        name, LABEL_NAMES
    ):
        return False
    # With too few rows for labels to repeat, short phrases will do where no name says otherwise.
    few = headings.is_positional(name) and all(0 < count_words(value) < 8 for value in values)
    parts = [part.strip() for value in values for part in re.split("[;|]", value)]
    return (is_categorical(parts) or few) and not any(map(_NO_CLASS.search, values))


def _meant_ticks(
    table: Table,
    ticks: list[str],
    values: dict[str, list[str]],
    known: set[str],
    rivals: Sequence[Sequence[str]],
) -> list[str]:
    """The tick columns that the known labels name, or all of them if nothing else could be."""
    named = [c for c in ticks if label_key(side_by_side.label_of(table, c)) in known]
    if len(named) > 1:
        return [*named, *(column for column in ticks if name_key(column) == "none")]
    # "true" and "yes" are as often facts about a row, such as `verified`, as they are its labels.
    marks = [value for column in ticks for value in values[column]]
    is_plain = len(ticks) > 2 and 2 * sum(x in side_by_side.PLAIN_MARKS for x in marks) > len(marks)
    is_alone = set(ticks).issuperset(chain.from_iterable(rivals))
    return ticks if table.options.multi_label or (is_plain and is_alone) else []


def _one_column(table: Table, name: str) -> LabelColumn:
    cell = cell_at(table.columns, name)
    if names := table.class_names.get(name):

        def named(number: Cell) -> Cell:
            if isinstance(number, list):
                return list(map(named, number))
            return names[number] if number in range(len(names)) else None

        return LabelColumn(name, lambda row: named(cell(row)))
    if {"Comments", "id"} <= set(table.columns):  # doccano, whose [] is not labelled yet
        return LabelColumn(name, lambda row: None if cell(row) == [] else cell(row))
    if "annotation_id" in table.columns:  # Label Studio's flat exports omit an empty answer
        seen = cell_at(table.columns, "annotation_id")
        return LabelColumn(
            name, lambda row: [] if is_empty(cell(row)) and not is_empty(seen(row)) else cell(row)
        )
    if headings.is_own(table.columns) and NO_LABELS in map(cell, table.sample):
        return LabelColumn(name, cell, multi_label=True)
    # Several values at the end of a path are as likely to be those of several annotators.
    return LabelColumn(name, cell, None if name in table.columns else False)


def _several_columns(
    table: Table, names: Sequence[str], known: set[str], *, is_meant: bool
) -> LabelColumn:
    """Tick columns, or columns that each hold one more label."""
    is_ours = headings.is_selection(table.columns)
    if not is_ours and (ticked := side_by_side.read_ticks(table, names)):
        several = any(len(x) != 1 for x in map(ticked, table.rows()) if x is not None)
        return LabelColumn(names[0], ticked, several or None, names[1:])
    is_meant = is_meant or is_ours or bool(table.options.multi_label)
    if not (is_meant or side_by_side.are_one_list(table, names)):
        raise NoLabelColumn(
            f"In {table.name}, {listing(names)} could each be the labels. Choose one with "
            "--label-column or, if a text has all that they hold, pass --multi-label."
        )
    read = side_by_side.read_names(table, names, known)
    return LabelColumn(names[0], read, is_meant or None, names[1:])
