"""A trained model: weighted views and a decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from handful._util.progress import Advance, scaled
from handful.model.decision import Decision
from handful.model.features import Features
from handful.model.head_view import HeadView
from handful.model.novelty import Novelty
from handful.model.predictor import Outputs
from handful.model.prompt_view import PromptView
from handful.model.seen import Seen
from handful.model.view import View
from handful.quality.estimate import AnyEstimate
from handful.records import Label, Record
from handful.task import Task

Kind = TypeVar("Kind")
Views = Sequence[tuple[float, View]]


def blend(
    views: Views, records: Sequence[Record], advance: Advance, novelty: Novelty | None = None
) -> Outputs:
    share, novel = scaled(advance, 1 / len(views)), np.full(len(records), np.nan)
    weighted, shortened = [], np.zeros(len(records), bool)
    for weight, view in views:
        cut: Sequence[bool]
        if novelty and isinstance(view, HeadView):  # one reading serves both
            blocks = view.features.read(records, share)
            features, cut = blocks.joined(), blocks.shortened
            logits, novel = view.score(features), novelty(features, blocks.embeddings)
        else:
            logits, cut = view.logits(records, share)
        weighted.append(weight * logits)
        shortened |= cut
    return Outputs(np.sum(weighted, axis=0), novel, int(shortened.sum()), np.stack(weighted, 1))


def find_view(views: Views, kind: type[Kind]) -> Kind | None:
    return next((view for _, view in views if isinstance(view, kind)), None)


@dataclass(frozen=True)
class Model:
    task: Task  # with its labels sorted and its prompts settled
    columns: Mapping[str, Sequence[str]]  # field -> the columns that filled it in training
    views: Views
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
        return find_view(self.views, PromptView)

    @property
    def features(self) -> Features | None:
        """The frozen features that it reads, if any."""
        head = find_view(self.views, HeadView)
        return head.features if head else None

    @property
    def has_novelty(self) -> bool:
        return self.novelty is not None

    def outputs(self, records: Sequence[Record], advance: Advance) -> Outputs:
        return blend(self.views, records, advance, self.novelty)

    def words(self) -> dict[Label, list[str]]:
        """Each class's heaviest label words, if any stand for it."""
        words = self.prompt_view.words() if self.prompt_view else []
        return dict(zip(self.labels, words or [[] for _ in self.labels], strict=True))
