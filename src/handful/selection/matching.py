"""Finding the texts that a definition fits, without asking the entailment model about them all.

That model is slow, and reads a text once for each statement. So it is asked first about the texts
nearest to the definition, and then about those most like the ones that it has found to fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from handful.backbones.frozen import Frozen
from handful.records import Floats, Indices
from handful.training.ridge import PENALTY


@dataclass(frozen=True, eq=False)
class Search:
    """For one label. It remembers each text's verdict, whichever texts come with it."""

    entailment: Frozen[tuple[str, str]]
    statements: Sequence[str]
    _verdicts: dict[str, float] = field(default_factory=dict)

    def verdicts(self, texts: Sequence[str]) -> Floats:
        """The statements' mean log-odds of being true, or NaN for a text that is still unread."""
        return np.array([self._verdicts.get(text, np.nan) for text in texts])

    def read(self, texts: Sequence[str]) -> None:
        if pairs := [(text, statement) for text in texts for statement in self.statements]:
            verdicts = self.entailment.embed(pairs).reshape(len(texts), -1).mean(1)
            self._verdicts.update(zip(texts, verdicts.tolist(), strict=True))

    def read_likeliest(
        self, texts: Sequence[str], features: Floats, examples: Floats, n: int
    ) -> None:
        """Read ``n`` more. ``examples`` are the features of what is known to fit."""
        verdicts = self.verdicts(texts)
        rows = highest(
            likeness(features, examples, verdicts), np.flatnonzero(np.isnan(verdicts)), n
        )
        self.read([texts[row] for row in rows])


def likeness(features: Floats, examples: Floats, verdicts: Floats) -> Floats:
    """A ridge's guess at each text's chance of fitting, from the examples and the verdicts so far.

    The features are centred, so a text that is like none of those gets 0.
    """
    is_read = ~np.isnan(verdicts)
    rows = np.vstack([examples, features[is_read]])
    targets = np.hstack([np.ones(len(examples)), expit(verdicts[is_read])])
    dual = np.linalg.solve(rows @ rows.T + PENALTY * np.eye(len(rows)), targets)
    return np.asarray(features @ (dual.astype(rows.dtype) @ rows))


def highest(values: Floats, among: Indices, n: int | None = None) -> Indices:
    """The ``n`` rows with the highest values, the highest first."""
    return among[np.argsort(-values[among], kind="stable")[:n]]
