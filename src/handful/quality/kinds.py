"""All that differs between one label a text and several. Arrays are shaped (rows, labels)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from handful.quality.estimate import AnyEstimate, Estimate, Suspect, rank_doubts
from handful.quality.label_estimate import LabelEstimate, rank_label_doubts
from handful.records import Floats, Indices, Label, Mask, RowLabel


class LabelKind(ABC):
    multi_label: ClassVar[bool]
    accuracy_name: ClassVar[str]

    @abstractmethod
    def probabilities(self, scores: Floats) -> NDArray[np.float64]: ...

    @abstractmethod
    def likeliest(self, probabilities: Floats) -> Mask:
        """Which labels each row would get, however unsure."""

    @abstractmethod
    def confidences(self, probabilities: Floats) -> Floats:
        """The chance that all of each row's likeliest answer is right."""

    @abstractmethod
    def row_label(self, labels: Sequence[Label], chosen: Mask) -> RowLabel:
        """One row's answer, as users see it."""

    @abstractmethod
    def any_of(self, probabilities: Floats) -> Floats:
        """Each row's chance of having any of these labels."""

    @abstractmethod
    def as_shares(self, means: Floats) -> Floats:
        """Each label's own estimate of its share, made to fit with the others."""

    @abstractmethod
    def estimate(self, labels: Sequence[Label], given: Mask, chosen: Mask) -> AnyEstimate | None:
        """From held-out rows. None if they hold too few labels to say anything."""

    @abstractmethod
    def stored_estimate(self, labels: Sequence[Label], tallies: Any) -> AnyEstimate: ...

    @abstractmethod
    def doubts(
        self, labels: Sequence[Label], logits: Floats, given: Mask, rows: Indices
    ) -> list[Suspect]:
        """Every held-out row, the one with the least plausible label first."""


class OneLabel(LabelKind):
    multi_label = False
    accuracy_name = "Accuracy"

    def probabilities(self, scores: Floats) -> NDArray[np.float64]:
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def likeliest(self, probabilities: Floats) -> Mask:
        return np.asarray(np.arange(probabilities.shape[1]) == probabilities.argmax(1)[:, None])

    def confidences(self, probabilities: Floats) -> Floats:
        return np.asarray(probabilities.max(1))

    def row_label(self, labels: Sequence[Label], chosen: Mask) -> RowLabel:
        return labels[int(chosen.argmax())]

    def any_of(self, probabilities: Floats) -> Floats:
        return np.asarray(probabilities.sum(1).clip(0, 1))

    def as_shares(self, means: Floats) -> Floats:
        return np.asarray(means / means.sum() if means.any() else means + 1 / len(means))

    def estimate(self, labels: Sequence[Label], given: Mask, chosen: Mask) -> AnyEstimate | None:
        confusion = given.T.astype(int) @ chosen
        return Estimate(labels, confusion.tolist()) if given.any(0).sum() > 1 else None

    def stored_estimate(self, labels: Sequence[Label], tallies: Any) -> AnyEstimate:
        return Estimate(labels, tallies)

    def doubts(
        self, labels: Sequence[Label], logits: Floats, given: Mask, rows: Indices
    ) -> list[Suspect]:
        return rank_doubts(self.probabilities(logits), given.argmax(1), rows, labels)


class SeveralLabels(LabelKind):
    """Each label is a yes or no of its own, and a yes from a probability of one half."""

    multi_label = True
    accuracy_name = "Exact match"

    def probabilities(self, scores: Floats) -> NDArray[np.float64]:
        return np.asarray(np.exp(-np.logaddexp(0, -scores)))

    def likeliest(self, probabilities: Floats) -> Mask:
        return np.asarray(probabilities >= 0.5)

    def confidences(self, probabilities: Floats) -> Floats:
        return np.asarray(np.maximum(probabilities, 1 - probabilities).prod(1))

    def row_label(self, labels: Sequence[Label], chosen: Mask) -> RowLabel:
        return tuple(compress(labels, chosen))

    def any_of(self, probabilities: Floats) -> Floats:
        return np.asarray(1 - (1 - probabilities).prod(1))

    def as_shares(self, means: Floats) -> Floats:
        return means

    def estimate(self, labels: Sequence[Label], given: Mask, chosen: Mask) -> AnyEstimate | None:
        return LabelEstimate.of(labels, given, chosen) if given.any() else None

    def stored_estimate(self, labels: Sequence[Label], tallies: Any) -> AnyEstimate:
        return LabelEstimate(labels, tallies)

    def doubts(
        self, labels: Sequence[Label], logits: Floats, given: Mask, rows: Indices
    ) -> list[Suspect]:
        return rank_label_doubts(logits, given, rows, labels)


def kind_of(multi_label: bool) -> LabelKind:
    return SeveralLabels() if multi_label else OneLabel()
