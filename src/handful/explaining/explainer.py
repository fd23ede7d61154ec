"""Explanations, as Python, ``predict --explain``, the server and the page all get them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from handful._util.parts import in_parts
from handful._util.progress import Advance, ignore
from handful.explaining.similar import LabelledIndex, Similar
from handful.explaining.words import deciding_words
from handful.model.coded_sheet import Columns
from handful.model.predictions import Predictions, predict, predict_rows
from handful.model.predictor import Predictor
from handful.records import Examples, Floats, Record, RowLabel, as_line

TEXTS_AT_ONCE = 16  # each becomes up to 24 texts to predict


@dataclass(frozen=True)
class Explanation:
    """Why a text gets its likeliest answer, even one too unsure to stand. Empty if blank."""

    because: list[str]  # words of the text, the strongest first
    similar: list[Similar] | None  # the closest first. None if no labelled rows were given

    def to_json(self) -> dict[str, Any]:
        if self.similar is None:
            return {"because": self.because}
        rows = [
            {**x.record, "label": _as_json(x.label), "similarity": x.similarity}
            for x in self.similar
        ]
        return {"because": self.because, "similar": rows}


class Explainer:
    """A model holds no texts, so similar rows come from ``labelled``, which is read once."""

    def __init__(self, model: Predictor, labelled: Examples | None = None) -> None:
        self._model = model
        self._index: LabelledIndex | None = None
        if labelled is not None:
            predictions = predict(model, labelled.records, "Reading the labelled rows")
            self._index = LabelledIndex(labelled, predictions)

    def explain(self, records: Sequence[Record], advance: Advance = ignore) -> list[Explanation]:
        """``advance`` gets rows."""
        explanations: list[Explanation] = []
        for part in in_parts(records, TEXTS_AT_ONCE):
            probabilities = predict_rows(self._model, part).probabilities
            words = deciding_words(self._model, part, probabilities)
            explanations += map(Explanation, words, map(self._similar, part, probabilities))
            advance(len(part))
        return explanations

    def similar_columns(self, records: Sequence[Record], found: Predictions) -> Columns:
        """A sheet's columns for the closest labelled row and its label, if there are such rows.

        No name has the word "label", so that a later reading cannot take it for the row's own.
        """
        columns: Columns = {}
        if self._index:
            similar = map(self._similar, records, found.probabilities)
            closest = [each[0] if each else None for each in similar]
            columns["similar"] = [each and as_line(each.record) for each in closest]
            columns["similar_answer"] = [each and each.label for each in closest]
        return columns

    def _similar(self, record: Record, probabilities: Floats) -> list[Similar] | None:
        return self._index.most_like(record, probabilities) if self._index else None


def because_cells(model: Predictor, records: Sequence[Record]) -> list[str | None]:
    """A sheet's ``because``, such as "refund; twice"."""
    return ["; ".join(each.because) or None for each in Explainer(model).explain(records)]


def _as_json(label: RowLabel) -> object:
    return list(label) if isinstance(label, tuple) else label
