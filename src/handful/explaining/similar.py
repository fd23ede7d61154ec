"""The labelled rows that are most like a text."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from handful.backbones.excerpts import shorten
from handful.model.predictions import Predictions
from handful.records import Examples, Floats, Record, RowLabel, copy_key

_N_ROWS = 3
_NGRAM_LENGTHS = (2, 3, 4)
_MAX_CHARACTERS = 2000
_ANSWERS_SHARE = 0.25


class Similar(NamedTuple):
    record: Record
    label: RowLabel  # as a person gave it
    similarity: float  # from 0 to 1


class LabelledIndex:
    """Two texts are alike if they share wording, and if the model answers them alike.

    Their similarity is 3/4 of the cosine of their character n-grams' TF-IDF, plus 1/4 of the
    overlap of their probabilities: the sum of the smaller of each pair, over that of the larger.
    """

    def __init__(self, labelled: Examples, predictions: Predictions) -> None:
        self._labelled = labelled.take(np.flatnonzero(predictions.has_text).tolist())
        self._probabilities = predictions.probabilities[predictions.has_text]
        self._keys = list(map(copy_key, self._labelled.records))
        counts = list(map(_count_ngrams, self._labelled.records))
        self._n_rows_with = Counter(ngram for own in counts for ngram in own)
        rows, weights = defaultdict[str, list[int]](list), defaultdict[str, list[float]](list)
        for row, own in enumerate(counts):
            for ngram, weight in self._tf_idf(own).items():
                rows[ngram].append(row)
                weights[ngram].append(weight)
        self._postings = {x: (np.array(rows[x]), np.array(weights[x])) for x in rows}

    def most_like(self, record: Record, probabilities: Floats) -> list[Similar]:
        """The closest first. The text itself is never among them, and a blank one has none."""
        if np.isnan(probabilities).any():
            return []
        wording = np.zeros(len(self._keys))
        for ngram, weight in self._tf_idf(_count_ngrams(record)).items():
            if ngram in self._postings:
                rows, weights = self._postings[ngram]
                wording[rows] += weight * weights
        smaller = np.minimum(self._probabilities, probabilities).sum(1)
        answers = smaller / np.maximum(self._probabilities, probabilities).sum(1).clip(1e-300)
        similarities = (1 - _ANSWERS_SHARE) * wording + _ANSWERS_SHARE * answers
        key, order = copy_key(record), (-similarities).argsort(kind="stable")
        best = [row for row in order[: _N_ROWS + 1] if self._keys[row] != key][:_N_ROWS]
        records, labels = self._labelled.records, self._labelled.labels
        return [Similar(records[x], labels[x], round(float(similarities[x]), 3)) for x in best]

    def _tf_idf(self, counts: Counter[str]) -> dict[str, float]:
        """Each n-gram's weight, scaled so that together they have length 1."""
        weights = {}
        for ngram, count in counts.items():
            rarity = math.log((1 + len(self._keys)) / (1 + self._n_rows_with[ngram])) + 1
            weights[ngram] = (1 + math.log(count)) * rarity
        length = math.hypot(*weights.values())
        return {ngram: weight / length for ngram, weight in weights.items()}


def _count_ngrams(record: Record) -> Counter[str]:
    text = shorten(" ".join(copy_key(record)), _MAX_CHARACTERS, whole_text=True)
    words = [f" {word} " for word in text.split()]
    return Counter(
        word[start : start + n]
        for word in words
        for n in _NGRAM_LENGTHS
        for start in range(len(word) - n + 1)
    )
