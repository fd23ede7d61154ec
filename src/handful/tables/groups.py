"""From a column's cells to the groups that a report has: its values, or the months of dates."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from handful.errors import HandfulError, note
from handful.records import TEXT, is_blank
from handful.tables.cells import Cell, as_text, is_empty
from handful.tables.dates import months_of
from handful.tables.fields import cell_at, find_column, value_paths
from handful.tables.table import Table

NO_GROUP = "(blank)"
MAX_GROUPS = 1000


class Groups(NamedTuple):
    names: list[str]
    """Each row's group."""
    are_months: bool
    """Whether the names, other than ``NO_GROUP``, are months such as "2026-01"."""


def cells_of(table: Table, by: str, flag: str = "--by") -> list[Cell]:
    paths = value_paths(table.columns, table.sample)
    column = find_column(by, table.columns, paths, table.name, flag)
    table.check_calculated([column])
    return list(map(cell_at(table.columns, column), table.rows()))


def find_groups(cells: Sequence[Cell], column: str) -> Groups:
    """A group for each cell. Values that differ only in case or spacing are one group."""
    texts = [NO_GROUP if is_empty(x) else " ".join(as_text(x).split()) for x in cells]
    counts = Counter(texts)
    if months := months_of([x for x in counts if x != "NA" and not is_blank({TEXT: x})], column):
        note(f"{column!r} holds dates, so the groups are months.")
        names = dict.fromkeys(counts, NO_GROUP) | months
    else:
        spellings = {text.casefold(): text for text, _ in reversed(counts.most_common())}
        names = {text: spellings[text.casefold()] for text in counts}
    if (n_groups := len(set(names.values()))) > MAX_GROUPS:
        raise HandfulError(
            f"{column!r} has {n_groups:,} different values, and the limit is {MAX_GROUPS:,} "
            "groups. Choose a column whose values repeat, or one of dates."
        )
    return Groups([names[text] for text in texts], bool(months))
