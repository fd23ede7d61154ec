"""The coded sheet: which of a model's answers stand, and which go to a person for review."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from handful import defaults
from handful.errors import HandfulError
from handful.model.decision import DECIMALS, Decision
from handful.model.predictions import Predictions
from handful.model.predictor import NO_NOVELTY
from handful.records import Floats, RowLabel

Status: TypeAlias = Literal["labelled", "predicted", "unsure", "novel", "blank"]
Columns: TypeAlias = dict[str, list[Any]]
TO_REVIEW = ("unsure", "novel")


@dataclass(frozen=True)
class Coding:
    """When a row is left unanswered, and which columns go beside ``prediction``."""

    min_confidence: float | None = None
    max_novelty: float | None = None
    status: bool = False  # it comes anyway if a row may be left unanswered
    novelty: bool = False  # it comes anyway with ``max_novelty``
    probabilities: bool = False

    def __post_init__(self) -> None:
        if not all(0 <= (limit or 0) <= 1 for limit in (self.min_confidence, self.max_novelty)):
            raise HandfulError("min_confidence and max_novelty must lie between 0 and 1.")

    def may_abstain(self, decision: Decision) -> bool:
        return (self.min_confidence, self.max_novelty, decision.thresholds) != (None,) * 3

    def for_review(self, decision: Decision, *, has_novelty: bool) -> Self:
        """Fill in the limits of ``--review``, where neither the user nor an audit has set any."""
        least = self.min_confidence if self.may_abstain(decision) else defaults.REVIEW_CONFIDENCE
        is_unset = has_novelty and self.max_novelty is None
        most = defaults.REVIEW_NOVELTY if is_unset else self.max_novelty
        return replace(self, min_confidence=least, max_novelty=most)

    def columns(
        self, predictions: Predictions, given: Sequence[RowLabel | None] | None = None
    ) -> Columns:
        """The cells of each column. A person's label, which ``given`` has, wins over all else."""
        decision, given = predictions.decision, given or [None] * len(predictions)
        statuses, likeliest = self._statuses(predictions, given), predictions.likeliest_labels()
        confidences = np.where(np.isin(statuses, "labelled"), np.nan, predictions.confidences)
        columns: Columns = {
            "prediction": [
                guess if status == "predicted" else own
                for own, guess, status in zip(given, likeliest, statuses, strict=True)
            ],
            "confidence": _cells(confidences),
        }
        if self.status or self.novelty or self.may_abstain(decision):
            columns["status"] = statuses
        if self.novelty or self.max_novelty is not None:
            columns["novelty"] = _cells(_novelty(predictions))
        if self.may_abstain(decision):
            pairs = zip(likeliest, statuses, strict=True)
            columns["suggestion"] = [x if status in TO_REVIEW else None for x, status in pairs]
        if decision.parents:
            columns["parent"] = self._parents(predictions, columns["prediction"])
        for label, own in zip(decision.labels, predictions.probabilities.T, strict=True):
            columns |= {f"probability_{label}": _cells(own)} if self.probabilities else {}
        return columns

    def _statuses(self, predictions: Predictions, given: Sequence[object]) -> list[Status]:
        decision = replace(predictions.decision, min_confidence=self.min_confidence or 0)
        is_novel = np.zeros(len(predictions), bool)
        if self.max_novelty is not None:
            is_novel = _novelty(predictions).round(DECIMALS) > self.max_novelty
        cases = {
            "labelled": np.array([each is not None for each in given], bool),
            "blank": ~predictions.has_text,
            "novel": is_novel,
            "predicted": decision.is_sure(predictions.probabilities),
        }
        return list(np.select(list(cases.values()), list(cases), "unsure").tolist())

    def _parents(
        self, predictions: Predictions, answers: Sequence[RowLabel | None]
    ) -> list[RowLabel | None]:
        """The theme of each answer. A text that is unsure between siblings may be sure of it."""
        alone = self.columns(predictions.of_parents())["prediction"]
        parents_in = predictions.decision.codebook.parents_in
        return [own if x is None else parents_in(x) for x, own in zip(answers, alone, strict=True)]


class ReviewQueue:
    """The unsure and novel rows of a coded sheet, each text once. It takes a chunk at a time."""

    COLUMNS = ("status", "confidence", "suggestion")

    def __init__(self) -> None:
        self._found: dict[Hashable, tuple[int, dict[str, Any]]] = {}
        self._n_rows = 0

    def add(self, columns: Columns, keys: Iterable[Hashable]) -> Self:
        """``keys`` are equal for copies of a text."""
        for row, (status, key) in enumerate(zip(columns["status"], keys, strict=True)):
            if status in TO_REVIEW and key not in self._found:
                cells = {x: columns[x][row] for x in self.COLUMNS}
                self._found[key] = self._n_rows + row, cells
        self._n_rows += len(columns["status"])
        return self

    def rows(self) -> dict[int, dict[str, Any]]:
        """The cells of ``COLUMNS``, by position. The least sure is first."""
        return dict(sorted(self._found.values(), key=lambda each: each[1]["confidence"]))


def _novelty(predictions: Predictions) -> Floats:
    if predictions.novelty is None:
        raise HandfulError(NO_NOVELTY)
    return predictions.novelty


def _cells(numbers: Floats) -> list[float | None]:
    return [None if each != each else each for each in numbers.round(DECIMALS).tolist()]
