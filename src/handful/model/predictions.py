"""What a model makes of some rows: one value, which every sheet and figure comes from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from handful._util.progress import Advance, ignore, scaled, track
from handful.model.decision import Decision
from handful.model.predictor import Outputs, Predictor, chunked, report_shortened
from handful.records import Floats, Indices, Mask, Record, Records, RowLabel, is_blank

_BY_ROW = ("probabilities", "novelty", "scores", "view_logits", "seen")


@dataclass(frozen=True, eq=False)
class Predictions:
    """A blank text has NaN in every array of numbers."""

    decision: Decision
    probabilities: Floats  # (rows, labels)
    novelty: Floats | None = None  # (rows,). None from a model that cannot tell
    scores: Floats | None = None  # (rows, labels): the logits behind the probabilities
    view_logits: Floats | None = None  # (rows, views, labels), weighted. None from an export
    seen: Mask | None = None  # (rows,): the texts that it was trained on. None if it cannot tell
    n_shortened: int = 0

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def has_text(self) -> Mask:
        return ~np.isnan(self.probabilities[:, 0])

    @property
    def confidences(self) -> Floats:
        return self.decision.confidences(self.probabilities)

    @property
    def likeliest(self) -> Mask:
        """(rows, labels): the answers of a model that never abstains."""
        return self.decision.likeliest(self.probabilities)

    def likeliest_labels(self) -> list[RowLabel]:
        return list(map(self.decision.row_label, self.likeliest))

    def take(self, rows: Indices | Mask | Sequence[int]) -> Self:
        arrays = {name: getattr(self, name) for name in _BY_ROW}
        return replace(self, **{name: x[rows] for name, x in arrays.items() if x is not None})

    def joined(self, others: Iterable[Self]) -> Self:
        """These rows, and then those of ``others``. An array that any of them lacks is dropped."""
        parts = [each for each in (self, *others) if len(each)] or [self]
        arrays: dict[str, Any] = {name: [getattr(x, name) for x in parts] for name in _BY_ROW}
        for name, own in arrays.items():
            arrays[name] = None if any(x is None for x in own) else np.concatenate(own)
        return replace(self, **arrays, n_shortened=sum(each.n_shortened for each in parts))

    def of_parents(self) -> Self:
        """The same rows, with the codebook's themes for labels."""
        decision = self.decision
        parents = [decision.codebook.parent_of(label) for label in decision.labels]
        columns = [
            decision.kind.any_of(self.probabilities[:, [each == parent for each in parents]])
            for parent in decision.parents
        ]
        probabilities = np.column_stack(columns)
        return type(self)(decision.of_parents(), probabilities, self.novelty, seen=self.seen)


def predict_rows(
    model: Predictor, records: Sequence[Record], advance: Advance = ignore
) -> Predictions:
    """Predict all the records in one call. ``advance`` gets rows."""
    decision = model.decision
    rows = [row for row, record in enumerate(records) if not is_blank(record, decision.ignore)]
    advance(len(records) - len(rows))

    def spread(values: Floats) -> Floats:
        result = np.full((len(records), *values.shape[1:]), np.nan)
        result[rows] = values
        return result

    if not rows:
        outputs = Outputs(np.empty((0, len(model.labels))), np.empty(0), 0)
    else:
        outputs = model.outputs([records[row] for row in rows], scaled(advance, len(rows)))
    scores = decision.scores(outputs.logits)
    return Predictions(
        decision,
        spread(decision.kind.probabilities(scores)),
        spread(outputs.novelty) if model.has_novelty else None,
        spread(scores),
        None if outputs.view_logits is None else spread(outputs.view_logits),
        n_shortened=outputs.n_shortened,
    )


def stream_predictions(
    model: Predictor, records: Iterable[Record], advance: Advance = ignore
) -> Iterator[Predictions]:
    """Predict a chunk at a time, so that memory does not grow with the records."""
    return noting_shortened(predict_rows(model, part, advance) for part in chunked(records))


def noting_shortened(chunks: Iterable[Predictions]) -> Iterator[Predictions]:
    n_rows = 0
    for chunk in chunks:
        n_rows += chunk.n_shortened
        yield chunk
    report_shortened(n_rows)


def predict(
    model: Predictor, records: Records, description: str = "Predicting", *, logits: bool = True
) -> Predictions:
    """Predict under a progress bar. Without ``logits``, those are dropped to save memory."""
    with track(description, len(records)) as advance:
        chunks = stream_predictions(model, records, advance)
        kept = chunks if logits else (replace(x, scores=None, view_logits=None) for x in chunks)
        return predict_rows(model, []).joined(kept)
