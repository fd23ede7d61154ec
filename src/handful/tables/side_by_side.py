"""Labels in several columns: ticks under each label's name, or one more name in each column.

Which of the two it is follows from the cells as a whole, so one odd cell changes nothing else.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import TypeAlias

from handful.errors import HandfulError, note
from handful.tables.cells import Cell, Row
from handful.tables.fields import cell_at
from handful.tables.labels import label_key, labels_in
from handful.tables.table import SAMPLE_ROWS, Table

Keys: TypeAlias = Sequence[str]
"""The label key in each of some cells, and "" in an empty one."""

TICK, NO_TICK = "1", "0"
PLAIN_MARKS = {TICK, NO_TICK, "x", "✓", "✔"}
_YES = "true yes y checked ☑ ☒ ja j oui sí si sì sim tak ano kyllä igen evet да так はい 是 예"
_NO = "false no n unchecked ☐ ✗ - nein nee nej nei non não nie ne ei nem hayır нет ні いいえ 否"
# What Excel saves for TRUE and FALSE in other languages.
_TRUE, _FALSE = "wahr vrai verdadero verdadeiro vero waar", "falsch faux falso onwaar"
_MARKS = dict.fromkeys([*PLAIN_MARKS, *_YES.split(), *_TRUE.split()], TICK)
_MARKS |= dict.fromkeys([NO_TICK, *_NO.split(), *_FALSE.split()], NO_TICK)
_MARKS |= {"": "", "na": ""}  # R writes NA for an empty cell
_FILLERS = {"na", "n/a", "nan", "null", "0", "99", "-99"}
_CHOICE = re.compile(r".*\(choice=(.+)\)")  # REDCap's heading


def cell_key(cell: Cell) -> str:
    return _key(cell) if isinstance(cell, str | int | None) else _key.__wrapped__(cell)


@lru_cache(maxsize=1024, typed=True)
def _key(cell: Cell) -> str:
    return "; ".join(map(label_key, labels_in(cell)))


def tick_columns(table: Table, values: Mapping[str, Keys]) -> list[str]:
    """The columns that hold ticks, but for the odd cell, going by the first ``values`` of each."""
    alike = {name: [_kind(key, label_of(table, name)) for key in values[name]] for name in values}
    n_columns = Counter(chain.from_iterable(map(set, alike.values())))
    shared = Counter(key for keys in alike.values() for key in keys if n_columns[key] > 1)
    marks = {*(shared.keys() & _MARKS), *(key for key, _ in shared.most_common(2))}
    n_odd = {name: sum(key not in marks for key in keys) for name, keys in alike.items()}
    sure = [c for c, x in alike.items() if x and n_odd[c] <= min(len(x) / 2, max(2, len(x) / 10))]
    rows = filter(any, map(_keys_of(table, sure), table.rows()))
    if len(sure) < 2 or not _marks(list(islice(rows, SAMPLE_ROWS))):
        return []
    # A column among these that has their marks, or other short ones, is refused and not dropped.
    names = list(values)
    midst = names[names.index(sure[0]) : names.index(sure[-1])]
    doubtful = [c for c in midst if any(key in marks or len(key) < 3 for key in alike[c])]
    return [name for name in names if name in sure or name in doubtful]


def _kind(key: str, label: str) -> str:
    """Equal for marks that one sheet may mix: 1, 0, x, x? and the column's own name."""
    return TICK if key.strip("?()") in PLAIN_MARKS or key == label_key(label) else key


def read_ticks(table: Table, columns: Sequence[str]) -> Callable[[Row], Cell] | None:
    """A function from a row to the labels that it ticks; None if the columns hold no ticks."""
    labels, keys = [label_of(table, column) for column in columns], _keys_of(table, columns)
    rows = list(filter(any, map(keys, table.rows())))
    if not (marks := _marks(rows)):
        return None
    if not marks.keys() >= set(chain.from_iterable(rows)):
        number, column, key = next(
            (number, column, key)
            for number, row in table.numbered_rows()
            for column, key in zip(columns, keys(row), strict=True)
            if key not in marks
        )
        raise HandfulError(
            f"{table.place(number)} has {key!r} among the ticks of {column!r}. Correct the cell, "
            "delete the row if it holds totals, or name each label's column with --label-column."
        )
    for key in marks.keys() - _MARKS.keys():
        note(f"{table.name}: reading {key!r} as {'a' if marks[key] == TICK else 'no'} tick.")

    def ticked(row: Row) -> Cell:
        found = [marks.get(key) for key in keys(row)]
        chosen = [label for label, mark in zip(labels, found, strict=True) if mark == TICK]
        return chosen if any(found) else None

    return ticked


def label_of(table: Table, path: str) -> str:
    """The label that a tick column stands for."""
    name = table.titles.get(path, path) if path in table.columns else path.rpartition(".")[2]
    return choice[1] if (choice := _CHOICE.fullmatch(name)) else name


def _keys_of(table: Table, columns: Sequence[str]) -> Callable[[Row], Keys]:
    """SurveyMonkey ticks a column with its own name."""
    cells = [(cell_at(table.columns, c), label_key(label_of(table, c))) for c in columns]
    return lambda row: [TICK if (key := cell_key(cell(row))) == own else key for cell, own in cells]


def _marks(rows: Sequence[Keys]) -> dict[str, str]:
    """Key -> ``TICK``, ``NO_TICK`` or ""; or nothing, if the rows are not of ticks."""
    marks = _MARKS | _unknown_marks(rows)
    return marks if _are_ticks([[marks.get(key, key) for key in row] for row in rows]) else {}


def _unknown_marks(rows: Sequence[Keys]) -> dict[str, str]:
    """What the commonest words mean, if they are in none of the languages above.

    Two that fill every cell are yes and no. Yes is the one that is known, or is part of the other
    ("selected", "not selected"), or is rarer. One alone, among empty cells or noes, is yes.
    """
    counts = Counter(_MARKS.get(key, key) for row in rows for key in row)
    top = [key for key, _ in counts.most_common(2)]
    is_pair = len(top) == 2 and not {"", NO_TICK} & set(top) and len(rows[0]) > 2
    if is_pair and sum(map(counts.__getitem__, top)) >= 0.9 * counts.total():
        no, yes = sorted(top, key=lambda x: (x == TICK, all(x in y for y in top), -counts[x]))
        return {no: NO_TICK, yes: TICK}
    commonest = next((key for key, _ in counts.most_common() if key not in ("", NO_TICK)), TICK)
    return {commonest: TICK}


def _are_ticks(rows: Sequence[Keys]) -> bool:
    """Ticks are mostly one mark, which follows a gap or comes twice in a row. Names do neither."""
    said = [[key for key in row if key not in ("", NO_TICK)] for row in rows]
    counts = Counter(chain.from_iterable(said))
    if counts.keys() <= {TICK} and any(NO_TICK in row for row in rows):
        return True
    has_gap = any(found and found[0] != row[0] for found, row in zip(said, rows, strict=True))
    has_twice = any(found.count(TICK) > 1 for found in said)
    return 3 * counts[TICK] >= 2 * counts.total() and (has_gap or has_twice)


def read_names(
    table: Table, columns: Sequence[str], known: Collection[str] = ()
) -> Callable[[Row], tuple[Cell, ...]]:
    """A function from a row to its cells, with None for a filler, such as NA, 0 or 99.

    A filler takes the place of every empty cell, and no name comes after it.
    """
    cells = [cell_at(table.columns, column) for column in columns]
    rows = {tuple(cell_key(cell(row)) for cell in cells) for row in table.rows()}
    rows = set(filter(any, rows))
    repeated = {a for row in rows for a, b in pairwise(row) if a == b} - {row[0] for row in rows}
    followed = {a for row in rows for a, b in pairwise(row) if a != b}
    fillers = {row[-1] for row in rows} & (_FILLERS | repeated) - followed - set(known)
    if not all(map(all, rows)):
        fillers = set()
    return lambda row: tuple(None if cell_key(c(row)) in fillers else c(row) for c in cells)


def are_one_list(table: Table, columns: Sequence[str]) -> bool:
    """Whether the columns hold the labels of a text, rather than each a label of its own kind.

    Two annotators often agree on a row, and two levels of a hierarchy share no names.
    """
    rows = [list(map(cell_key, row)) for row in map(read_names(table, columns), table.sample)]
    filled = [names for column in zip(*rows, strict=True) if (names := set(column) - {""})]
    has_twice = any(len(set(row) - {""}) < len(list(filter(None, row))) for row in rows)
    return len(filled) < 2 or not (has_twice or filled[0].isdisjoint(filled[1]))
