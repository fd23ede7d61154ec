"""Cheap labels as teachers. A head is fitted to each source, and people's labels say how far to
believe it. No text is taught by its own cheap label, so those on audited texts flatter no figure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from handful.errors import HandfulError, listing, note, plural, warn
from handful.model.decision import Decision
from handful.model.view import View
from handful.records import Floats, Label, Record, copy_key, is_blank
from handful.tables.labels import label_key
from handful.tables.weak import WeakSource
from handful.task import Task
from handful.training.blending import Blend, estimate_from
from handful.training.data import N_FOLDS, NO_FOLD, Data
from handful.training.head import Head
from handful.training.learner import Fitted, Learner, Plan
from handful.training.ridge import LOGIT_SCALE, Centring, Ridge

_DOUBT = 1.5  # a source may be far better than a few rows' head, or be worthless
_MIN_ROWS = 10


@dataclass(frozen=True, eq=False)
class CheapLabels:
    name: str
    answers: dict[tuple[str, ...], Floats]  # by ``copy_key``: a chance for each class
    records: Sequence[Record]  # that have one

    @classmethod
    def of(cls, given: WeakSource, task: Task) -> Self:
        """A label that the task lacks is no label."""
        column_of = {label_key(label): column for column, label in enumerate(task.labels)}
        answers, records, strays = {}, [], dict[Label, None]()
        for record, chances in zip(given.records, given.answers, strict=True):
            if chances is None or is_blank(record, task.ignore):
                continue
            row = np.zeros(len(column_of), np.float32)
            for label, chance in chances.items():
                if (column := column_of.get(label_key(label))) is None:
                    strays[label] = None
                else:
                    row[column] = chance
            if row.any() or task.multi_label:
                answers[copy_key(record)] = task.kind.as_shares(row)
                records.append(record)
        if strays:
            warn(f"{given.name} has labels that the task lacks, left out: {listing(list(strays))}.")
        return cls(given.name, answers, records)

    def on(self, records: Sequence[Record], n_classes: int) -> Floats:
        """(records, classes), with NaN where it has no label."""
        nothing = np.full(n_classes, np.nan, np.float32)
        rows = [self.answers.get(copy_key(record), nothing) for record in records]
        return np.array(rows, np.float32).reshape(-1, n_classes)

    def report(self, data: Data, blend: Blend) -> dict[str, Any]:
        """How good the source is, as an item of ``Classifier.sources_``.

        It is ``right`` on so many of the ``checked`` rows, which people have labelled too. A head
        fitted to it alone has the accuracy ``teaches`` on people's rows, and the share ``say`` of
        the blend. Those two are None if they are not known.
        """
        decision = Decision.of(data.task)
        taught, say = None, 0.0
        for fitted, own in zip(blend.fits, blend.says / blend.says.sum(), strict=True):
            if fitted.source is self:
                taught, say = estimate_from(fitted.held_out, data, decision), float(own)
        answers = self.on(data.records, len(data.task.labels))
        both = ~np.isnan(answers[:, 0])
        right = (data.kind.likeliest(answers[both]) == (data.targets[both] > 0)).all(1)
        return {
            "name": self.name,
            "rows": len(self.answers),
            "checked": len(right),
            "right": int(right.sum()),
            "teaches": taught and taught.to_json()["accuracy"],
            "say": say if data.records else None,
        }


@dataclass(frozen=True)
class WeakLearner(Learner):
    sources: Sequence[CheapLabels]

    @classmethod
    def prepare(cls, plan: Plan) -> Self | None:
        return cls(plan.weak) if plan.weak else None

    def fit(self, data: Data, head: Head | None) -> Sequence[Fitted[View]]:
        assert head
        fits = [each for source in self.sources if (each := _fit(source, data, head))]
        if not (fits or data.records):
            raise HandfulError("There is nothing to learn from. Label some texts first.")
        return fits


def _fit(source: CheapLabels, data: Data, head: Head) -> Fitted[View] | None:
    answers = source.on(data.pool, len(data.task.labels))
    rows = np.flatnonzero(~np.isnan(answers[:, 0]))
    if len(rows) < _MIN_ROWS:
        raise HandfulError(
            f"{source.name} gives {plural(len(rows), 'text')} one of the task's labels, not "
            f"counting those that people have labelled or audited. It takes at least {_MIN_ROWS}."
        )
    targets = answers[rows]
    ridge = Ridge(head.pool[rows], data.kind.row_weights(targets))
    taught = ridge.fit(targets)
    of_pool = taught(head.pool)
    of_pool[rows] = ridge.held_out(targets, np.arange(len(rows)) % N_FOLDS)
    centring = Centring(data.kind.score_scale, data.kind.offsets_on_sample(of_pool[rows], targets))
    chosen = data.kind.likeliest(data.kind.probabilities(centring(of_pool[rows])))
    learned = data.kind.estimate(data.task.labels, data.kind.likeliest(targets), chosen)
    if not (learned and learned.beats_guessing):
        note(f"The labels of {source.name} cannot be told from their texts, so they are left out.")
        return None
    held_out = centring(taught(head.labelled))
    held_out[data.folds == NO_FOLD] = np.nan
    every_fit = np.broadcast_to(centring(of_pool), (len(data.left_out), *of_pool.shape))
    return Fitted(None, held_out, every_fit, LOGIT_SCALE, _DOUBT, source=source)
