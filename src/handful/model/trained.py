"""A trained model: weighted views and a decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from handful._util.progress import Advance, scaled
from handful.model.decision import Decision
from handful.model.features import Features
from handful.model.novelty import Novelty
from handful.model.predictor import Outputs
from handful.model.prompt_view import PromptView
from handful.model.seen import Seen
from handful.model.view import View
from handful.quality.estimate import AnyEstimate
from handful.records import Label, Record
from handful.task import Task


@dataclass(frozen=True)
class Model:
    task: Task  # with its labels sorted and its prompts settled
    columns: Mapping[str, Sequence[str]]  # field -> the columns that filled it in training
    views: Sequence[tuple[float, View]]  # each with its weight
    decision: Decision
    novelty: Novelty | None
    # The rest says how it came about, and changes no answer.
    n_rows: int
    counts: Sequence[int]  # training rows, by class
    recipe: str
    settings: Mapping[str, Any]
    seed: int
    backbones: Sequence[Mapping[str, str | None]]  # each one's name, revision and licence
    estimate: AnyEstimate | None
    seen: Seen

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.task.labels

    @property
    def fields(self) -> tuple[str, ...]:
        return self.task.fields or tuple(self.columns)

    @property
    def prompt_view(self) -> PromptView | None:
        """MEAL's prompt model, if it has one. Only that has prompts and label words."""
        return next((view.prompt_view for _, view in self.views if view.prompt_view), None)

    @property
    def features(self) -> Features | None:
        """The frozen features that it reads, if any."""
        return next((view.features for _, view in self.views if view.features), None)

    @property
    def has_novelty(self) -> bool:
        return self.novelty is not None

    def outputs(self, records: Sequence[Record], advance: Advance) -> Outputs:
        share, novelty = scaled(advance, 1 / len(self.views)), np.full(len(records), np.nan)
        weighted, shortened, logits = [], np.zeros(len(records), bool), None
        for weight, view in self.views:
            logits, cut, blocks = view.read(records, share, logits)
            if self.novelty and blocks:
                novelty = self.novelty(blocks.joined(), blocks.embeddings)
            weighted.append(weight * logits)
            shortened |= cut
        by_view = np.stack(weighted, 1)
        return Outputs(by_view.sum(1), novelty, int(shortened.sum()), by_view)

    def with_decision(self, decision: Decision) -> Self:
        return replace(self, decision=decision)

    def words(self) -> dict[Label, list[str]]:
        """Each class's heaviest label words, if any stand for it."""
        words = self.prompt_view.words() if self.prompt_view else []
        return dict(zip(self.labels, words or [[] for _ in self.labels], strict=True))
