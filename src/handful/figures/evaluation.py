"""How often a model is right, by an audit's rows that it was not trained on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from handful.audits.audit import DRAW_ONE, Audit
from handful.errors import HandfulError, plural
from handful.figures.thresholds import Thresholds, find_thresholds
from handful.model.predictions import Predictions
from handful.quality.comparison import Difference, compare
from handful.quality.metrics import Metrics, Sample, measure
from handful.records import RowLabel


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics
    trained_rows: int | None  # None if the model cannot tell
    unanswered_rows: int
    caveat: str | None  # why the figures say nothing of other texts, and so have no intervals
    # What was measured: the rows, and what the model makes of the pool that they are in.
    audit: Audit
    predictions: Predictions
    parents: Metrics | None = None
    thresholds: Thresholds | None = None
    against: dict[str, Difference] | None = None  # by the name of the figure
    others: Sequence[RowLabel | None] = ()  # the other side's answer for each of the audit's rows

    def to_json(self) -> dict[str, Any]:
        content = asdict(self.metrics) | {"multi_label": self.predictions.decision.multi_label}
        content |= {"trained_rows": self.trained_rows, "unanswered_rows": self.unanswered_rows}
        content["caveat"] = self.caveat
        if self.parents:
            content["parents"] = asdict(self.parents)
        if self.against:
            content["against"] = {name: asdict(each) for name, each in self.against.items()}
        return content | (self.thresholds.to_json() if self.thresholds else {})

    def scope(self) -> str:
        """What the figures were measured on."""
        scope = plural(self.metrics.rows, "row")
        if self.caveat:
            return f"{scope}. {self.caveat}"
        if self.trained_rows:
            scope += f", leaving out {self.trained_rows:,} that the model was trained on"
        if self.unanswered_rows:
            return (
                f"{scope}. Another {self.unanswered_rows:,} have no answer and could be right or "
                "wrong, which widens the intervals. Label every drawn row."
            )
        return f"{scope}."

    def with_thresholds(self, precision: float) -> Self:
        if self.caveat:
            raise HandfulError(
                f"{self.caveat} Thresholds need a random sample that was kept out of training."
            )
        return replace(self, thresholds=find_thresholds(self.predictions, self.audit, precision))

    def compared_with(self, others: Sequence[RowLabel | None]) -> Self:
        """``others`` has another model's answer, or None, for each row of the pool."""
        theirs = [others[row] for row in self.audit.rows]
        ours = _sample(self.predictions, self.audit)
        against = compare(ours, replace(ours, answers=theirs))
        if self.caveat:
            against = {name: replace(each, interval=None) for name, each in against.items()}
        return replace(self, against=against, others=theirs)


def evaluate(predictions: Predictions, audit: Audit, *, caveat: str | None = None) -> Evaluation:
    """``audit`` is rows of ``predictions``. A ``caveat`` says why they are no random ones."""
    audit = audit.take(predictions.has_text[audit.rows])
    if not audit.answered.any():
        raise HandfulError("The model's task ignores all of these texts. Give it others.")
    seen = (
        np.zeros(len(audit.rows), bool)
        if predictions.seen is None
        else predictions.seen[audit.rows]
    )
    n_seen, n_rows = int((seen & audit.answered).sum()), int(audit.answered.sum())
    if n_seen == n_rows or (2 * n_seen > n_rows and not audit.is_recorded):
        caveat = (
            f"The model was trained on {n_seen:,} of the {plural(n_rows, 'row')}, so they are no "
            f"audit, and say little of new texts. {DRAW_ONE}"
        )
    if n_seen < n_rows:
        audit = audit.take(~seen)
    if caveat:
        audit = replace(audit.take(audit.answered), lost=np.empty(0))

    def measured(predictions: Predictions, audit: Audit) -> Metrics:
        metrics = measure(_sample(predictions, audit))
        return (
            replace(metrics, accuracy_interval=None, macro_f1_interval=None) if caveat else metrics
        )

    decision, parents = predictions.decision, None
    if decision.parents:
        themes = [None if x is None else decision.codebook.parents_in(x) for x in audit.labels]
        parents = measured(predictions.of_parents(), replace(audit, labels=themes))
    return Evaluation(
        measured(predictions, audit),
        None if predictions.seen is None else n_seen,
        audit.n_unanswered,
        caveat,
        audit,
        predictions,
        parents,
    )


def _sample(predictions: Predictions, audit: Audit) -> Sample:
    drawn = predictions.take(audit.rows)
    answers, labels = drawn.likeliest_labels(), drawn.decision.labels
    return Sample(audit.labels, answers, drawn.confidences, labels, audit.weights, 1 / audit.lost)
