"""Finding the texts that a definition fits, without asking the entailment model about them all.

That model is slow, and reads a text once for each statement. So it is asked first about the texts
nearest to the definition, and then about those most like the ones that it has found to fit.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from handful._util.progress import Advance
from handful.records import Floats, Indices
from handful.training.ridge import PENALTY

if TYPE_CHECKING:
    from handful.backbones.frozen import Frozen

TEXTS_A_LABEL = 160
# A pass reads one text with one statement. A step's take about a second.
_PASSES_A_STEP, _PASSES_IN_ALL = 16, 800


@dataclass(frozen=True, eq=False)
class Search:
    """For one label. It remembers each text's verdict, whichever texts come with it."""

    entailment: "Frozen[tuple[str, str]]"
    statements: Sequence[str]
    _verdicts: dict[str, float] = field(default_factory=dict)

    @property
    def step(self) -> int:
        """How many texts to read at a time."""
        return _PASSES_A_STEP // len(self.statements)

    def verdicts(self, texts: Sequence[str]) -> Floats:
        """The statements' mean log-odds of being true, or NaN for a text that is still unread."""
        return np.array([self._verdicts.get(text, np.nan) for text in texts])

    def count_read(self, texts: Sequence[str]) -> int:
        return sum(text in self._verdicts for text in texts)

    def read(self, texts: Sequence[str]) -> None:
        if pairs := [(text, statement) for text in texts for statement in self.statements]:
            verdicts = self.entailment.embed(pairs).reshape(len(texts), -1).mean(1)
            self._verdicts.update(zip(texts, verdicts.tolist(), strict=True))

    def read_likeliest(
        self, texts: Sequence[str], features: Floats, examples: Floats, n: int, advance: Advance
    ) -> None:
        """``n`` more texts, a step at a time. ``advance`` gets texts."""
        for n_left in range(n, 0, -self.step):
            self.read(self.next_texts(texts, features, examples)[:n_left])
            advance(min(n_left, self.step))

    def next_texts(self, texts: Sequence[str], features: Floats, examples: Floats) -> list[str]:
        """A step's unread texts, the likeliest first. ``examples`` are features that should fit."""
        is_read = ~np.isnan(verdicts := self.verdicts(texts))
        known = np.hstack([np.ones(len(examples)), expit(verdicts[is_read])])
        chances = spread(np.vstack([examples, features[is_read]]), known, features)
        return [texts[row] for row in highest(chances, np.flatnonzero(~is_read), self.step)]


def texts_to_read(searches: Iterable[Search]) -> int:
    """For each of them, so that many labels take no longer than five."""
    n_statements = sum(len(search.statements) for search in searches)
    return min(_PASSES_IN_ALL // max(n_statements, 1), TEXTS_A_LABEL)


def spread(rows: Floats, values: Floats, features: Floats) -> Floats:
    """The ``values`` of some ``rows``, carried over to other texts by a ridge regression.

    The features are centred, so a text that is like none of the rows gets 0.
    """
    dual = np.linalg.solve(rows @ rows.T + PENALTY * np.eye(len(rows)), values)
    return np.asarray(features @ (dual.astype(rows.dtype) @ rows))


def highest(values: Floats, among: Indices, n: int | None = None) -> Indices:
    """The ``n`` rows with the highest values, the highest first."""
    return among[np.argsort(-values[among], kind="stable")[:n]]
