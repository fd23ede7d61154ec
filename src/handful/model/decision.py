"""From class logits to answers. Every way of asking a model goes through this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import HandfulError
from handful.quality.kinds import LabelKind, kind_of
from handful.records import Floats, Label, Mask, RowLabel
from handful.task import Task
from handful.task.codebook import Codebook

DECIMALS = 6
"""Of a confidence as people see it, and so as it is compared with a threshold."""


class Prediction(NamedTuple):
    label: RowLabel | None  # None abstains, and the empty tuple says "none of these"
    confidence: float | None  # that all of the answer is right. None for a blank text


@dataclass(frozen=True)
class Decision:
    """Arrays are shaped (rows, classes). A row of NaN stands for a text that was not read."""

    labels: tuple[Label, ...]
    min_confidence: float = 0.0  # given for one use, and not stored
    shares: tuple[float, ...] | None = None  # of the classes in the texts to come, if not equal
    ignore: tuple[str, ...] = ()  # more texts that count as blank
    multi_label: bool = False
    as_matrix: bool = False  # Python's answers are an indicator matrix, as the labels were
    # The least probability at which each label is given, if an audit has set them. None: never.
    # With several labels a text, one more may follow, for the answer "none of these".
    thresholds: tuple[float | None, ...] | None = None
    parent_thresholds: tuple[float | None, ...] | None = None  # the same, for ``parents``
    precision: float | None = None  # that the thresholds keep
    codebook: Codebook = field(default_factory=Codebook)

    @classmethod
    def of(cls, task: Task, shares: tuple[float, ...] | None = None) -> Self:
        return cls(
            task.labels,
            shares=shares,
            ignore=task.ignore,
            multi_label=bool(task.multi_label),
            as_matrix=task.as_matrix,
            codebook=task.codebook,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "shares": self.shares,
            "ignore": self.ignore,
            "multi_label": self.multi_label,
            "as_matrix": self.as_matrix,
            "thresholds": self.thresholds,
            "parent_thresholds": self.parent_thresholds,
            "precision": self.precision,
            "codebook": self.codebook.to_json(),
        }

    @classmethod
    def from_json(cls, labels: tuple[Label, ...], content: Mapping[str, Any]) -> Self:
        def numbers(key: str) -> Any:
            return content.get(key) and tuple(content[key])

        return cls(
            labels,
            shares=numbers("shares"),
            ignore=tuple(content.get("ignore", ())),
            multi_label=content.get("multi_label", False),
            as_matrix=content.get("as_matrix", False),
            thresholds=numbers("thresholds"),
            parent_thresholds=numbers("parent_thresholds"),
            precision=content.get("precision"),
            codebook=Codebook(**content.get("codebook", {})),
        )

    @property
    def kind(self) -> LabelKind:
        return kind_of(self.multi_label)

    @property
    def task(self) -> Task:
        """What a person needs to label texts as this does."""
        return Task(self.labels, None, {}, self.codebook, self.ignore, self.multi_label)

    @property
    def parents(self) -> tuple[Label, ...]:
        """The codebook's themes, and the labels that have none. Empty if it has no themes."""
        parents = tuple(map(self.codebook.parent_of, self.labels))
        return tuple(dict.fromkeys(parents)) if parents != self.labels else ()

    def of_parents(self) -> Self:
        """The decision among ``parents``."""
        thresholds = self.thresholds and (self.parent_thresholds or (None,) * len(self.parents))
        own = replace(self, labels=self.parents, thresholds=thresholds, parent_thresholds=None)
        return replace(own, shares=None, codebook=Codebook())

    def without_thresholds(self) -> Self:
        return replace(self, thresholds=None, parent_thresholds=None, precision=None)

    def scores(self, logits: Floats) -> NDArray[np.float64]:
        """The logits that the probabilities are made of."""
        if not np.isfinite(logits).all():
            raise HandfulError(
                "The model is damaged: its scores are not numbers. Copy it again, or retrain."
            )
        return np.asarray(logits.astype(float) + np.log(self.shares or 1))

    def probabilities(self, logits: Floats) -> NDArray[np.float64]:
        return self.kind.probabilities(self.scores(logits))

    def likeliest(self, probabilities: Floats) -> Mask:
        """Which classes each row would get, however unsure."""
        return self.kind.likeliest(probabilities)

    def confidences(self, probabilities: Floats) -> Floats:
        """The chance that each row's likeliest answer is right: with several labels, all of it."""
        return self.kind.confidences(probabilities).round(DECIMALS)

    def is_sure(self, probabilities: Floats) -> Mask:
        """Which rows get an answer. All of it must pass, so no row gets a part of its labels."""
        chosen, confidences = self.likeliest(probabilities), self.confidences(probabilities)
        n_labels = len(self.labels)
        least = [np.inf if each is None else each for each in self.thresholds or [0] * n_labels]
        passes = ((probabilities.round(DECIMALS) >= least[:n_labels]) | ~chosen).all(1)
        passes &= chosen.any(1) | (confidences >= max(least[n_labels:], default=0))
        return np.asarray(passes & (confidences >= self.min_confidence))

    def choose(self, probabilities: Floats) -> Mask:
        """Which classes each row gets: none, if it is unsure."""
        return np.asarray(self.likeliest(probabilities) & self.is_sure(probabilities)[:, None])

    def row_label(self, chosen: Mask) -> RowLabel:
        return self.kind.row_label(self.labels, chosen)

    def answers(self, probabilities: Floats) -> list[Prediction]:
        chosen, confidences = self.choose(probabilities), self.confidences(probabilities).tolist()
        return [
            Prediction(self.row_label(own) if is_sure else None, None if np.isnan(each) else each)
            for own, is_sure, each in zip(
                chosen, self.is_sure(probabilities), confidences, strict=True
            )
        ]
