"""Typical texts of each label, to quote in a report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handful.records import Floats, Mask

_MAX_OVERLAP = 0.6
_MAX_TRIED = 300
_READABLE = range(20, 400)  # characters


@dataclass(frozen=True)
class Quote:
    text: str
    labelled: bool  # whether a person gave it the label, and not the model


def typical_texts(
    texts: Sequence[str], has_label: Mask, is_labelled: Mask, probabilities: Floats, n: int
) -> list[Quote]:
    """Up to ``n`` with no near-copies: people's first, and of each kind those that the model is
    surest of. A very short or long text comes last."""
    rows = np.flatnonzero(has_label)
    is_readable = np.array([len(texts[row]) in _READABLE for row in rows.tolist()])
    keys = np.stack([probabilities[rows], is_readable, is_labelled[rows]])
    order = rows[np.lexsort(keys)[::-1]].tolist()
    first_rows = {texts[row]: row for row in order[::-1]}
    chosen: dict[int, set[str]] = {}
    for row in [row for row in order if first_rows[texts[row]] == row][:_MAX_TRIED]:
        own = _trigrams(texts[row])
        if all(len(own & x) <= _MAX_OVERLAP * min(len(own), len(x)) for x in chosen.values()):
            chosen[row] = own
        if len(chosen) >= n:
            break
    return [Quote(texts[row].strip(), bool(is_labelled[row])) for row in chosen]


def _trigrams(text: str) -> set[str]:
    """The text's runs of three characters, which scripts without spaces have too."""
    plain = re.sub(r"\W+", " ", f" {text.casefold()} ")
    return {plain[at : at + 3] for at in range(len(plain) - 2)}
