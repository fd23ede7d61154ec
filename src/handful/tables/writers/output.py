"""What every writer is given."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from handful.records import Label
from handful.tables.cells import Row
from handful.tables.fields import Hints
from handful.tables.table import Table


@dataclass(frozen=True)
class Output:
    table: Table
    """The input, whose columns come first."""
    columns: Sequence[str]
    rows: Iterable[Row]
    """May be passed over only once."""
    byte_order_mark: bool = False
    """Whether CSV begins with the mark without which Excel does not read it as UTF-8."""
    positions: Collection[int] | None = None
    """A selection's rows in the input."""
    n_answers: int = 0
    """How many of a selection's last columns are empty. Each takes one label of a text."""
    labels: Sequence[Label] = ()
    definitions: Mapping[Label, str] = field(default_factory=dict)
    """What the labels mean, for whoever fills in a selection."""
    fields: Hints = field(default_factory=dict)
    """A selection's prompt fields, by the names that their columns have in the input."""
    like: Row = ()
    """A value of the type of each added column, for a column whose own cells are all empty."""
