"""A model that looks its answers up, so that thousands of audits can be tried on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from handful.model.decision import Decision
from handful.model.predictor import Outputs
from handful.model.seen import Seen
from handful.records import Floats, Record


@dataclass
class Lookup:
    decision: Decision
    logits: Mapping[str, Floats]  # by text
    seen: Seen
    fields: tuple[str, ...] = ("text",)
    columns: Mapping[str, Sequence[str]] = field(default_factory=lambda: {"text": ["text"]})
    has_novelty: bool = False

    @property
    def labels(self) -> tuple:
        return self.decision.labels

    def outputs(self, records: Sequence[Record], _advance: object) -> Outputs:
        logits = np.array([self.logits[record["text"]] for record in records])
        return Outputs(logits, np.full(len(records), np.nan), 0)
