"""Which columns fill a prompt's fields, and the records that they give."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import TypeAlias

from handful.errors import HandfulError, MissingFieldError, listing, note
from handful.records import ENTITY, PAIR, TEXT, Record
from handful.tables import headings, limits
from handful.tables.cells import Cell, Row, as_text, count_words, is_categorical, is_nested
from handful.tables.options import ReadOptions
from handful.tables.origins import DRAWN, read_origin
from handful.tables.table import Table

Fields: TypeAlias = dict[str, tuple[str, ...]]
"""Prompt field -> the columns that fill it."""
Hints: TypeAlias = Mapping[str, Sequence[str]]

_FLAGS = {TEXT: "--text-column", PAIR: "--pair-column", ENTITY: "--entity-column"}
_CLEAR_LEAD = 2
"""How many times more words the text column must have than any other, if no name tells."""


def find_fields(
    table: Table,
    wanted: Sequence[str] | None = None,
    hints: Hints | None = None,
    *,
    strict: bool = True,
) -> Fields:
    """Choose the columns for the ``wanted`` fields, or for those that the table has.

    A sheet that handful wrote names its own. Otherwise flags come first, then ``hints``, then the
    columns' names, then what they hold. If ``strict``, the hints are the columns that a model was
    trained on, and no guess stands in for them.
    """
    if own := _sheet_fields(table, wanted):
        return own
    chooser = FieldChooser(
        table.name, table.columns, table.sample, table.options, table.label_columns
    )
    fields = chooser.choose(wanted, hints or {}, strict=strict)
    table.check_calculated(list(chain.from_iterable(fields.values())))
    chosen = (f"{field} from {' + '.join(map(repr, columns))}" for field, columns in fields.items())
    note(f"{table.name}: reading {', '.join(chosen)}.")
    return fields


def _sheet_fields(table: Table, wanted: Sequence[str] | None) -> Fields | None:
    """The columns that a sheet's rows were chosen by. Its labels are about those texts."""
    if DRAWN not in table.columns:
        return None
    cells = map(cell_at(table.columns, DRAWN), table.sample)
    origin = next(filter(None, (read_origin(cell, table.name) for cell in cells)), None)
    if origin is None or set(wanted or origin.fields) != set(origin.fields):
        return None
    columns = list(chain.from_iterable(origin.fields.values()))
    if not columns or not set(columns) <= set(value_paths(table.columns, table.sample)):
        return None
    note(f"{table.name}: reading the texts from {listing(columns)}, as when it was written.")
    return {field: tuple(origin.fields[field]) for field in wanted or origin.fields}


def read_records(table: Table, fields: Hints) -> Iterator[Record]:
    """One record for each data row, blank or not, in flat memory."""
    return map(record_maker(table.columns, fields), table.rows())


def record_maker(columns: Sequence[str], fields: Hints) -> Callable[[Row], Record]:
    cells = {field: [cell_at(columns, path) for path in group] for field, group in fields.items()}

    def text(parts: Sequence[str]) -> str:
        return parts[0] if len(parts) == 1 else " ".join(part for part in parts if part.strip())

    return lambda row: {f: text([as_text(cell(row)) for cell in cells[f]]) for f in cells}


def value_paths(columns: Sequence[str], sample: Sequence[Row]) -> list[str]:
    """The columns, with dotted paths such as ``fields.text`` in place of those of objects."""

    def paths(path: str, cells: Sequence[Cell]) -> list[str]:
        items = [item for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
        objects = [item for item in items if isinstance(item, dict) and is_nested(item)]
        keys = list(dict.fromkeys(chain.from_iterable(objects)))[: limits.MAX_COLUMNS]
        inner = (paths(f"{path}.{key}", [item.get(key) for item in objects]) for key in keys)
        is_flat = not objects or any(isinstance(item, str) for item in items)
        return [path] * is_flat + list(chain.from_iterable(inner))

    found = (paths(name, [row[index] for row in sample]) for index, name in enumerate(columns))
    return list(dict.fromkeys(chain.from_iterable(found)))


def cell_at(columns: Sequence[str], path: str) -> Callable[[Row], Cell]:
    """Reads a column or a dotted path from a row. A path through a list gives a list."""
    if path in columns:
        return itemgetter(columns.index(path))

    def follow(value: Cell, rest: str) -> Cell:
        if isinstance(value, list):
            return [follow(item, rest) for item in value]
        if not isinstance(value, dict) or rest in value:
            return value[rest] if isinstance(value, dict) else None
        key = next((key for key in value if rest.startswith(f"{key}.")), None)
        return None if key is None else follow(value[key], rest[len(key) + 1 :])

    index, top = next((i, name) for i, name in enumerate(columns) if path.startswith(f"{name}."))
    return lambda row: follow({top: row[index]}, path)


def find_column(
    given: str, columns: Sequence[str], paths: Sequence[str], name: str, flag: str
) -> str:
    """The column or the path that the value of ``flag`` means."""
    column = headings.lookup(given, paths) or headings.lookup(given, columns, by_number=True)
    if column is None or column not in paths:
        raise HandfulError(
            f"{name} has no column {given!r}{' of plain values' if column else ''}. "
            f"Its columns are {listing(paths, 20)}; give one of them to {flag}."
        )
    return column


@dataclass
class FieldChooser:
    name: str
    columns: Sequence[str]
    sample: Sequence[Row]
    options: ReadOptions
    label_columns: Sequence[str] = ()
    has_flags: bool = True
    """False for data from Python, where the fix for a wrong choice is not a flag."""

    def __post_init__(self) -> None:
        self._paths = value_paths(self.columns, self.sample)

    def choose(self, wanted: Sequence[str] | None, hints: Hints, *, strict: bool) -> Fields:
        # One file's second column has nothing to do with another's.
        hints = {f: hint for f, hint in hints.items() if not any(map(headings.is_positional, hint))}
        found = self._flagged(wanted)
        hinted = ((field, self._lookup(hint)) for field, hint in hints.items())
        for field, columns in chain(hinted, self._named(wanted or ())):
            taken = set(chain.from_iterable(found.values()))
            if columns and (wanted is None or field in wanted) and taken.isdisjoint(columns):
                found.setdefault(field, columns)
        if wanted is None:
            wanted = [field for field in _FLAGS if field == TEXT or field in found]
        if TEXT in wanted and TEXT not in found:
            found[TEXT] = (self._guess_text(found, hints.get(TEXT, ()) if strict else ()),)
        for field in wanted:
            if field not in found:
                error = MissingFieldError(self._lacks(f"no column for the field {field!r}", field))
                error.field = field
                raise error
        return {field: found[field] for field in wanted}

    def _flagged(self, wanted: Sequence[str] | None) -> Fields:
        given = {
            TEXT: self.options.text_columns,
            PAIR: [self.options.pair_column] if self.options.pair_column else [],
            ENTITY: [self.options.entity_column] if self.options.entity_column else [],
        }
        return {
            field: tuple(
                find_column(c, self.columns, self._paths, self.name, _FLAGS[field]) for c in columns
            )
            for field, columns in given.items()
            if columns and (wanted is None or field in wanted)
        }

    def _lookup(self, wanted: Sequence[str]) -> tuple[str, ...]:
        """The columns of these names, or none unless all are there."""
        found = tuple(filter(None, (headings.lookup(name, self._paths) for name in wanted)))
        return found if len(found) == len(wanted) else ()

    def _named(self, wanted: Sequence[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
        for field in dict.fromkeys([*wanted, *_FLAGS]):
            yield field, self._lookup([field])
        if PAIR in wanted or not self._lookup([TEXT]):
            for columns in map(self._lookup, headings.PAIR_NAMES):
                yield TEXT, columns[:1]
                yield PAIR, columns[1:]

    def _guess_text(self, found: Fields, trained_on: Sequence[str]) -> str:
        labels = [
            headings.lookup(c, self._paths, by_number=True) for c in self.options.label_columns
        ]
        taken = {*labels, *self.label_columns, *chain.from_iterable(found.values())}
        free = [
            path
            for path in self._paths
            if path not in taken and headings.name_key(path) not in headings.LABEL_NAMES
        ]
        is_alone = len(self._paths) == len(free) == 1
        if trained_on:
            # Only a model whose texts had no name of their own accepts another name for them.
            unnamed = tuple(trained_on) == (TEXT,)
            is_headless = all(map(headings.is_positional, self.columns[:2]))
            free = [
                path
                for path in free
                if is_headless
                or (unnamed and (is_alone or headings.mentions(path, headings.TEXT_NAMES)))
            ]
        rivals = free if is_alone else self._text_columns(free)
        if len(rivals) == 1:
            return rivals[0]
        if trained_on:
            missing = listing([name for name in trained_on if not self._lookup([name])])
            raise HandfulError(self._lacks(f"no column {missing}, which the model reads", TEXT))
        if rivals:
            join = " Repeat the flag to join several." if self.has_flags else ""
            raise HandfulError(
                f"In {self.name}, the text could be in any of {listing(rivals)}. "
                f"{self._fix(TEXT)}{join}"
            )
        raise HandfulError(self._lacks("no column that looks like text", TEXT))

    def _text_columns(self, free: Sequence[str]) -> list[str]:
        """The columns that could be the text, of which there should be one."""
        texts = {path: self._texts(path) for path in free if not headings.is_bookkeeping(path)}
        # A value that repeats, as labels do, counts once.
        words = {path: sum(map(count_words, set(found))) for path, found in texts.items()}
        prose = [path for path in texts if texts[path] and words[path] >= 3 * len(set(texts[path]))]
        most = max(words.values(), default=0)
        constant = [path for path, found in texts.items() if len(found) > len(set(found)) == 1]
        # A telling name wins, unless its column holds next to nothing beside another.
        plausible = [path for path in texts if 5 * words[path] >= most and path not in constant]
        # A heading that is a whole sentence may have the word "question" in it by chance.
        names = [path for path in plausible if len(path.split()) <= 5]
        candidates = (
            [path for path in names if headings.mentions(path, headings.TEXT_WORDS)]
            or [path for path in names if headings.mentions(path, headings.TEXT_NAMES)]
            or [c for c in plausible if c in prose or (words[c] and not is_categorical(texts[c]))]
        )
        lead = max((words[path] for path in candidates), default=0)
        rivals = [path for path in candidates if _CLEAR_LEAD * words[path] >= lead]
        # A column that is mostly empty does not beat one that is full of other texts.
        n_filled = max((len(texts[path]) for path in rivals), default=len(self.sample))
        fuller = [
            c for c in prose if len(set(texts[c])) >= 2 * max(n_filled, 1) and c not in rivals
        ]
        return [*fuller, *rivals]

    def _texts(self, path: str) -> list[str]:
        cells = map(cell_at(self.columns, path), self.sample)
        texts = (as_text(cell).strip() for cell in cells if not isinstance(cell, dict | list))
        return [text for text in texts if text]

    def _lacks(self, what: str, field: str) -> str:
        columns = listing(self._paths, 20)
        return f"{self.name} has {what}. Its columns are {columns}. {self._fix(field)}"

    def _fix(self, field: str) -> str:
        if self.has_flags and field in _FLAGS:
            return f"Choose the column with {_FLAGS[field]}."
        return f"Name the right column {field!r}."
