"""The estimate and the doubtful labels, where a text has any number of labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np

from handful.errors import plural
from handful.quality.estimate import N_WEAKEST, Suspect
from handful.quality.intervals import f1_scores, macro_f1_interval, wilson_interval
from handful.records import Floats, Indices, Label, Mask

_CAVEAT = "Chosen rows have more of the rare labels than your texts, so expect less on those."
_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class LabelEstimate:
    labels: Sequence[Label]
    tallies: Mapping[str, Any]  # of held-out rows. The last three by label

    @classmethod
    def of(cls, labels: Sequence[Label], given: Mask, chosen: Mask) -> Self:
        tallies = {
            "rows": len(given),
            "exact": int((given == chosen).all(1).sum()),
            "hits": (given & chosen).sum(0).tolist(),
            "given": given.sum(0).tolist(),
            "chosen": chosen.sum(0).tolist(),
        }
        return cls(labels, tallies)

    @property
    def beats_guessing(self) -> bool:
        """Whether it has clearly more hits than if its answers had gone to random rows."""
        n_rows = self.tallies["rows"]
        given, chosen = (np.array(self.tallies[key]) / n_rows for key in ("given", "chosen"))
        spread = math.sqrt(n_rows * (given * (1 - given)) @ (chosen * (1 - chosen)))
        return bool(sum(self.tallies["hits"]) > n_rows * given @ chosen + _STANDARD_ERRORS * spread)

    def to_json(self) -> dict[str, Any]:
        hits, given, chosen = (np.array(self.tallies[key]) for key in ("hits", "given", "chosen"))
        n_rows, seen, mentions = self.tallies["rows"], np.flatnonzero(given), given + chosen
        f1, macro_f1 = f1_scores(hits[seen], mentions[seen])
        return {
            "rows": n_rows,
            "accuracy": self.tallies["exact"] / n_rows,
            "interval": wilson_interval(self.tallies["exact"] / n_rows, n_rows),
            "macro_f1": macro_f1,
            "macro_f1_interval": macro_f1_interval(hits[seen], mentions[seen]),
            "micro_f1": float(2 * hits.sum() / mentions.sum()),
            "beats_guessing": self.beats_guessing,
            "weakest": [
                {
                    "label": self.labels[i],
                    "right": int(hits[i]),
                    "rows": int(given[i]),
                    "wrong": int(chosen[i] - hits[i]),
                }
                for i in seen[np.argsort(f1, kind="stable")[:N_WEAKEST]]
                if 2 * hits[i] < mentions[i]
            ],
            "most_confused": None,
            "not_estimated": list(compress(self.labels, given == 0)),
        }

    def sentences(self) -> list[str]:
        figures = self.to_json()
        low, high = figures["macro_f1_interval"]
        lines = [
            f"Estimated macro-F1: {figures['macro_f1']:.0%} (95% interval {low:.0%} to "
            f"{high:.0%}), from {plural(figures['rows'], 'held-out row')}, of which "
            f"{figures['accuracy']:.0%} got exactly their labels.",
            _CAVEAT,
        ]
        if weakest := figures["weakest"]:
            scores = ("{label!r} ({right} of {rows}, {wrong} wrongly)".format(**x) for x in weakest)
            lines.append(f"Weakest labels: {', '.join(scores)}.")
        if left_out := figures["not_estimated"]:
            lines.append(f"Too few rows to estimate: {', '.join(map(repr, left_out))}.")
        return lines


def rank_label_doubts(
    logits: Floats, given: Mask, rows: Indices, labels: Sequence[Label]
) -> list[Suspect]:
    """Every row, with its least plausible yes or no turned round.

    The odds are shared among the labels, since among many, some will look wrong by chance.
    """
    against = np.where(given, -logits, logits)
    suggested = given ^ (np.arange(len(labels)) == against.argmax(1)[:, None])
    confidences = np.exp(-np.logaddexp(0, math.log(len(labels)) - against.max(1)))
    return [
        Suspect(
            int(rows[i]),
            tuple(compress(labels, given[i])),
            tuple(compress(labels, suggested[i])),
            float(confidences[i]),
        )
        for i in np.argsort(-confidences, kind="stable")
    ]
