"""What ``handful.select`` returns."""

from collections.abc import Iterable, Sequence

from handful.tables import Fields
from handful.task import Task


class Picks(list[int]):
    """Positions in the pool, with what a sheet of them has to show."""

    def __init__(
        self, rows: Iterable[int], task: Task, fields: Fields, audits: Sequence[str] = ()
    ) -> None:
        super().__init__(rows)
        self.task = task  # with the labels of the model, and of the rows labelled so far
        self.fields = fields  # the pool's columns that were read
        self.audits = audits  # the files of the audit that these rows extend
