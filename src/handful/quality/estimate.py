"""What predictions for held-out training rows say about a model, and about their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from handful.errors import plural
from handful.quality.intervals import wilson_interval
from handful.records import Floats, Indices, Label, RowLabel

CAVEAT = "Chosen rows are not a random sample, so the accuracy on all your texts can differ."
NO_ESTIMATE = (
    "No estimate of accuracy is possible, and confidences are not calibrated. That takes two "
    "classes with three or more texts each, and a recipe with folds and several runs."
)
GUESSING = (
    "The model is not clearly better than guessing. Label more rows, check the labels, or "
    "describe the task with prompts and label words."
)
_SURE = 0.8
N_WEAKEST = 3


@dataclass(frozen=True)
class Suspect:
    """A training row, with the likeliest other answer by a model that never saw it."""

    row: int
    label: RowLabel
    suggestion: RowLabel
    confidence: float

    @property
    def is_probably_wrong(self) -> bool:
        return self.confidence >= _SURE


class AnyEstimate(Protocol):
    @property
    def tallies(self) -> Any:
        """What it is made from, besides the labels: a stored format."""

    @property
    def beats_guessing(self) -> bool: ...

    def to_json(self) -> dict[str, Any]: ...

    def sentences(self) -> list[str]: ...


@dataclass(frozen=True)
class Estimate:
    labels: Sequence[Label]
    tallies: Sequence[Sequence[int]]  # held-out rows, by given class and by predicted class

    @property
    def beats_guessing(self) -> bool:
        return bool(self.to_json()["beats_guessing"])

    def to_json(self) -> dict[str, Any]:
        confusion = np.array(self.tallies)
        hits, sizes = confusion.diagonal(), confusion.sum(1)
        seen = np.flatnonzero(sizes)
        recall = hits[seen] / sizes[seen]
        # Always naming the largest class is guessing too, so classes count equally in that test.
        n_effective = len(seen) ** 2 / (1 / sizes[seen]).sum()
        balanced_interval = wilson_interval(recall.mean(), n_effective)
        mixed_up = np.triu(confusion + confusion.T, 1)
        pair = divmod(int(mixed_up.argmax()), len(mixed_up))
        return {
            "rows": int(sizes.sum()),
            "accuracy": float(hits.sum() / sizes.sum()),
            "interval": wilson_interval(hits.sum() / sizes.sum(), sizes.sum()),
            "balanced_accuracy": float(recall.mean()),
            "balanced_interval": balanced_interval,
            "beats_guessing": balanced_interval[0] > 1 / len(seen),
            "weakest": [
                {"label": self.labels[i], "right": int(hits[i]), "rows": int(sizes[i])}
                for i in seen[np.argsort(recall, kind="stable")[:N_WEAKEST]]
                if hits[i] < sizes[i]
            ],
            "most_confused": {"labels": [self.labels[i] for i in pair], "rows": int(mixed_up.max())}
            if mixed_up.any()
            else None,
            "not_estimated": [x for x, size in zip(self.labels, sizes, strict=True) if not size],
        }

    def sentences(self) -> list[str]:
        figures = self.to_json()
        low, high = figures["balanced_interval"]
        lines = [
            f"Estimated accuracy: {figures['balanced_accuracy']:.0%} (95% interval {low:.0%} to "
            f"{high:.0%}), from {plural(figures['rows'], 'held-out row')}, with every class "
            "counting equally.",
            CAVEAT,
        ]
        if weakest := figures["weakest"]:
            scores = (f"{each['label']!r} ({each['right']} of {each['rows']})" for each in weakest)
            lines.append(f"Weakest classes: {', '.join(scores)}.")
        if confused := figures["most_confused"]:
            first, second = confused["labels"]
            lines.append(
                f"Most confused: {first!r} and {second!r} ({plural(confused['rows'], 'row')})."
            )
        if left_out := figures["not_estimated"]:
            lines.append(f"Too few rows to estimate: {', '.join(map(repr, left_out))}.")
        return lines


def rank_doubts(
    probabilities: Floats, targets: Indices, rows: Indices, labels: Sequence[Label]
) -> list[Suspect]:
    """Every row, from the one whose label is furthest behind another class."""
    is_given = np.arange(len(labels)) == targets[:, None]
    others = np.where(is_given, -1, probabilities)
    return [
        Suspect(
            int(rows[i]), labels[targets[i]], labels[others[i].argmax()], float(others[i].max())
        )
        for i in np.argsort(probabilities[is_given] - others.max(1), kind="stable")
    ]
