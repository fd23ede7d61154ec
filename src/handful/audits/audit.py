"""An audit as every guarantee takes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from handful.records import Floats, Indices, Mask, RowLabel

DRAW_ONE = "Draw one from the pool with `handful select --audit`."


@dataclass(frozen=True, eq=False)
class Audit:
    """Randomly drawn rows of a pool, each once. All but the last two fields have an item a row."""

    rows: Indices  # positions in the pool
    labels: Sequence[RowLabel | None]  # None is unanswered, so that it could have any label
    chances: Floats  # of being drawn
    strata: Indices  # the rows of one stratum were drawn together, with one chance
    sources: Sequence[str]
    # The chances of drawn rows that are gone from the sheet or from the pool. Nothing is known of
    # them, so each could have any label, in any group.
    lost: Floats = field(default_factory=lambda: np.empty(0))
    is_recorded: bool = True  # False for a sample that is only said to be random

    @classmethod
    def of(
        cls,
        rows: Sequence[int],
        labels: Sequence[RowLabel | None],
        chances: Sequence[float] | float,
    ) -> Self:
        """The audit for a draw that the caller has made. Rows with equal chances form a stratum."""
        own = np.broadcast_to(np.asarray(chances, float), len(rows))
        strata = np.unique(own, return_inverse=True)[1]
        return cls(np.array(rows, int), list(labels), own, strata, [""] * len(rows))

    @property
    def weights(self) -> Floats:
        """How many rows of the pool each stands for."""
        return 1 / self.chances

    @property
    def answered(self) -> Mask:
        return np.array([label is not None for label in self.labels], bool)

    @property
    def n_unanswered(self) -> int:
        return int((~self.answered).sum()) + len(self.lost)

    def take(self, kept: Mask) -> Self:
        at = np.flatnonzero(kept).tolist()
        return replace(
            self,
            rows=self.rows[at],
            labels=[self.labels[each] for each in at],
            chances=self.chances[at],
            strata=self.strata[at],
            sources=[self.sources[each] for each in at],
        )
