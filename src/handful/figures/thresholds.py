"""From an audit to the confidence from which each answer keeps a stated precision."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from handful.audits.audit import Audit
from handful.errors import HandfulError, listing
from handful.model.decision import DECIMALS, Decision
from handful.model.predictions import Predictions
from handful.quality.precision import RISK, Threshold, check_precision, find_threshold
from handful.records import Label, indicators
from handful.tables.cells import NO_LABELS

_PRECISIONS = (0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5)


@dataclass(frozen=True)
class Thresholds:
    precision: float
    labels: dict[Label, Threshold]  # with several labels a text, "(none)" is the last
    parents: dict[Label, Threshold]
    coverage: float  # the part of all texts that gets an answer
    _decision: Decision

    def decision(self) -> Decision:
        """The model's, with these thresholds. Refuses if it would answer nothing."""
        if not any(each.min_confidence is not None for each in self.labels.values()):
            raise HandfulError(
                f"No label has a threshold for a precision of {self.precision:g}, so the model "
                "would answer nothing, and is left as it is. Label a larger audit, or ask for less."
            )
        return self._decision

    def to_json(self) -> dict[str, Any]:
        levels = {"thresholds": self.labels, "parent_thresholds": self.parents}
        content = {key: {x: asdict(own[x]) for x in own} for key, own in levels.items() if own}
        return content | {"coverage": self.coverage}

    def lines(self) -> Iterator[list[object]]:
        """A header, then a row for each label and parent."""
        yield ["label", "answers", "min confidence", "covers", ""]
        nets = ((f"{parent} (net)", each) for parent, each in self.parents.items())
        for label, each in (*self.labels.items(), *nets):
            if each.min_confidence is None:
                yield [label, each.rows, "none", "", _advice(each)]
            else:
                yield [label, each.rows, f"{each.min_confidence:.3f}", f"{each.coverage:.0%}", ""]

    def promise(self) -> str:
        never = [label for label, each in self.labels.items() if each.min_confidence is None]
        return (
            f"With these thresholds {self.coverage:.0%} of texts get an answer, and the others a "
            "suggestion. "
            + f"No text gets {listing(never)}, however sure the model is. "
            * bool(never)
            + f"Each threshold has a precision of {100 * self.precision:g}% or more, with "
            f"{1 - RISK:.0%} confidence, on texts like the audit's."
        )


def _advice(missing: Threshold) -> str:
    if missing.more_rows:
        return f"needs about {missing.more_rows:,} more audit rows"
    if missing.reachable:
        return f"can have a precision of {missing.reachable:.0%}"
    return "needs more training rows"


def find_thresholds(predictions: Predictions, audit: Audit, precision: float) -> Thresholds:
    """``audit`` is rows of ``predictions`` that the model was not trained on."""
    check_precision(precision)
    drawn = predictions.take(audit.rows)
    labels, decision = _of_level(drawn, audit, precision)
    parents: dict[Label, Threshold] = {}
    if decision.parents:
        parents_in = decision.codebook.parents_in
        themes = [None if each is None else parents_in(each) for each in audit.labels]
        parents, own = _of_level(drawn.of_parents(), replace(audit, labels=themes), precision)
        decision = replace(decision, parent_thresholds=own.thresholds)
    coverage = float(np.average(decision.is_sure(drawn.probabilities), weights=audit.weights))
    return Thresholds(precision, labels, parents, coverage, decision)


def _of_level(
    drawn: Predictions, audit: Audit, precision: float
) -> tuple[dict[Label, Threshold], Decision]:
    """An unanswered row counts as wrong, and a lost one as wrong at the highest confidence."""
    kind, labels, weights = drawn.decision.kind, drawn.decision.labels, audit.weights
    scores = kind.with_none(drawn.probabilities.round(DECIMALS), drawn.confidences)
    given = kind.with_none(drawn.likeliest, drawn.likeliest.sum(1) == 0)
    is_none = np.array([each == () for each in audit.labels])
    right = kind.with_none(indicators(audit.labels, labels), is_none)
    names = [*labels, NO_LABELS][: given.shape[1]]

    def search(column: int, precision: float) -> Threshold:
        own, lost = given[:, column], 1 / audit.lost
        return find_threshold(
            np.hstack([scores[own, column], np.ones(len(lost))]),
            np.hstack([right[own, column], np.zeros(len(lost), bool)]),
            np.hstack([weights[own], lost]),
            precision,
            n_audited=len(weights),
            n_in_pool=weights.sum() if audit.is_recorded else np.inf,
        )

    found = [search(column, precision) for column in range(len(names))]
    while True:
        least = tuple(each.min_confidence for each in found)
        decision = replace(drawn.decision, thresholds=least, precision=precision, min_confidence=0)
        # A row is answered whole or not at all, so a label also loses rows to other labels.
        kept = given & decision.is_sure(drawn.probabilities)[:, None]
        short = np.flatnonzero(weights @ (kept & right) < precision * (weights @ kept) - 1e-9)
        if not len(short):
            break
        found[short[0]] = replace(found[short[0]], min_confidence=None, more_rows=None)
    coverages = (weights @ kept) / np.maximum(weights @ given, 1e-9)
    for column, each in enumerate(found):
        lower = (x for x in _PRECISIONS if x < precision and search(column, x).min_confidence)
        reachable = next(lower, None) if each.min_confidence is None else None
        n_rows, coverage = int(given[:, column].sum()), round(float(coverages[column]), DECIMALS)
        found[column] = replace(each, coverage=coverage, rows=n_rows, reachable=reachable)
    return dict(zip(names, found, strict=True)), decision
