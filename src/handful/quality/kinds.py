"""All that differs between one label a text and several. Arrays are shaped (rows, labels)."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from handful.quality.balancing import balancing_weights, equalising_offsets, offsets_for
from handful.quality.cuts import cuts_at_shares, find_cuts, held_to
from handful.quality.estimate import AnyEstimate, Estimate, Suspect, rank_doubts
from handful.quality.label_estimate import LabelEstimate, rank_label_doubts
from handful.records import Floats, Indices, Label, Mask, RowLabel


class LabelKind(ABC):
    multi_label: ClassVar[bool]
    headline: ClassVar[Mapping[str, str]]
    """The fields of ``Metrics`` that lead a report, and what they are called there."""
    score_scale: ClassVar[int]
    """2 where one label's score stands for the difference between two, yes and no."""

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
    def least_net(self, shares: Floats) -> Floats:
        """For each column of labels' shares, the least share of texts that have any of them."""

    @abstractmethod
    def with_none(self, by_label: NDArray[Any], for_none: NDArray[Any]) -> NDArray[Any]:
        """Add a last column for the answer "none of these", if a text can get that."""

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

    @abstractmethod
    def row_weights(self, targets: Floats) -> Floats:
        """For training, so that a common class does not drown the others."""

    @abstractmethod
    def offsets(self, held_out: Floats, targets: Floats) -> Floats:
        """What to add to a ridge's scores so that no class is favoured, or that yes starts at 0."""

    @abstractmethod
    def offsets_on_sample(self, held_out: Floats, targets: Floats) -> Floats:
        """``offsets``, for rows that have the labels as often as the texts to come."""

    @abstractmethod
    def in_shares(self, logits: Floats, shares: Floats) -> Floats:
        """The rows' probabilities, moved so that their mean is ``shares``."""

    @abstractmethod
    def as_choices(self, logits: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        """Views' logits (rows, views, labels) and their targets as choices of one class among
        several, with a weight for each choice.
        """


class OneLabel(LabelKind):
    multi_label = False
    headline: ClassVar = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
    score_scale = 1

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

    def least_net(self, shares: Floats) -> Floats:
        return np.asarray(shares.sum(0))

    def with_none(self, by_label: NDArray[Any], for_none: NDArray[Any]) -> NDArray[Any]:
        return by_label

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

    def row_weights(self, targets: Floats) -> Floats:
        return balancing_weights(targets)

    def offsets(self, held_out: Floats, targets: Floats) -> Floats:
        return equalising_offsets(held_out, targets)

    def offsets_on_sample(self, held_out: Floats, targets: Floats) -> Floats:
        return equalising_offsets(held_out, targets)

    def in_shares(self, logits: Floats, shares: Floats) -> Floats:
        return self.probabilities(logits + offsets_for(logits, shares))

    def as_choices(self, logits: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        return logits, targets, balancing_weights(targets)


class SeveralLabels(LabelKind):
    """Each label is a yes or no of its own, and a yes from a probability of one half."""

    multi_label = True
    headline: ClassVar = {"accuracy": "Exact match", "macro_f1": "Macro-F1", "micro_f1": "Micro-F1"}
    score_scale = 2

    def probabilities(self, scores: Floats) -> NDArray[np.float64]:
        return np.asarray(np.exp(-np.logaddexp(0, -scores)))

    def likeliest(self, probabilities: Floats) -> Mask:
        return np.asarray(probabilities >= 0.5)

    def confidences(self, probabilities: Floats) -> Floats:
        return np.asarray(np.maximum(probabilities, 1 - probabilities).prod(1))

    def row_label(self, labels: Sequence[Label], chosen: Mask) -> RowLabel:
        return tuple(dict.fromkeys(compress(labels, chosen)))  # merged labels share a name

    def any_of(self, probabilities: Floats) -> Floats:
        return np.asarray(1 - (1 - probabilities).prod(1))

    def least_net(self, shares: Floats) -> Floats:
        return np.asarray(shares.max(0))

    def with_none(self, by_label: NDArray[Any], for_none: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([by_label, for_none])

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

    def row_weights(self, targets: Floats) -> Floats:
        return np.ones(len(targets), np.float32)

    def offsets(self, held_out: Floats, targets: Floats) -> Floats:
        return -find_cuts(held_out, targets)

    def offsets_on_sample(self, held_out: Floats, targets: Floats) -> Floats:
        return -cuts_at_shares(held_out, targets.mean(0))

    def in_shares(self, logits: Floats, shares: Floats) -> Floats:
        return held_to(logits, shares)

    def as_choices(self, logits: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        yes, has = logits.transpose(0, 2, 1).reshape(-1, logits.shape[1]), targets.ravel()
        return np.dstack([yes, 0 * yes]), np.column_stack([has, 1 - has]), np.ones(len(has))


_ONE, _SEVERAL = OneLabel(), SeveralLabels()


def kind_of(multi_label: bool) -> LabelKind:
    return _SEVERAL if multi_label else _ONE
