"""The words of a text whose removal changes its answer most."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from handful.backbones.excerpts import shorten
from handful.model.predictions import predict_rows
from handful.model.predictor import Predictor
from handful.records import Floats, Indices, Mask, Record

_N_WORDS = 3
_LEAST_SHARE = 0.25  # of the strongest word's effect, which another word needs to be named
_LEAST_EFFECT = 0.01  # in log-odds. Less is rounding
# Up to 24 words are each removed alone. More are removed in 12 groups, and the search goes on in
# the 4 that matter most. With texts cut to this length, that is at most 100 predictions a text.
_MAX_ALONE, _N_GROUPS, _N_KEPT, _MAX_CHARACTERS = 24, 12, 4, 16_000

_IDEOGRAPHS = ("CJK", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "IDEOGRAPHIC")
_UNSPACED = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
# Over the letters that ``_kind_of`` gives. A script without spaces has no words to find, so any
# 2 ideographs in a row stand for one, and so do any 4 letters of Thai and its like.
_WORD = re.compile(r"w[wm]*(?:'w[wm]*)*|sm*")
_PIECE = re.compile(r"(?=((?:im*){2}|(?<!i)i(?!i)|(?:um*){4}|(?<![um])(?:um*){1,3}(?![um])))")


class _Span(NamedTuple):
    field: str
    start: int
    end: int


_Word: TypeAlias = list[_Span]
"""Every place where it stands, since a text that has a word twice does not miss one of them."""


def deciding_words(
    model: Predictor, records: Sequence[Record], probabilities: Floats
) -> list[list[str]]:
    """For each record, the words that most support its likeliest answer, the strongest first.

    A word's effect is how far the answer's log-odds fall without it. With several labels, each
    label of the answer gets its strongest word. ``probabilities`` are the records' own.
    """
    chosen = model.decision.likeliest(probabilities)
    searches = [_Search(*each) for each in zip(records, probabilities, chosen, strict=True)]
    while unfinished := [each for each in searches if each.groups]:
        probes = [each.probes() for each in unfinished]
        found = predict_rows(model, list(chain.from_iterable(probes))).probabilities
        parts = np.split(found, np.cumsum([len(each) for each in probes])[:-1])
        for search, part in zip(unfinished, parts, strict=True):
            search.narrow(part)
    return [each.found for each in searches]


class _Search:
    """One record's search. It is over when no ``groups`` of words are left to try."""

    def __init__(self, record: Record, probabilities: Floats, chosen: Mask) -> None:
        self._texts = {k: shorten(x, _MAX_CHARACTERS, whole_text=True) for k, x in record.items()}
        self._chosen = chosen
        self._support = self._supports(probabilities[None])
        self.groups = [] if np.isnan(probabilities).any() else _grouped(_words_of(self._texts))
        self.found: list[str] = []

    def probes(self) -> list[Record]:
        return [_without(self._texts, group) for group in self.groups]

    def narrow(self, probabilities: Floats) -> None:
        """Takes those of the probes. A probe that is left blank counts as even odds."""
        effects = self._support - np.nan_to_num(self._supports(probabilities))
        order = _strongest_first(effects)
        if any(len(group) > 1 for group in self.groups):
            kept = sorted(order[:_N_KEPT])
            self.groups = _grouped([word for at in kept for word in self.groups[at]])
            return
        matters = (effects >= np.maximum(_LEAST_SHARE * effects.max(0), _LEAST_EFFECT)).any(1)
        best = order[matters[order] | (len(order) == 1)]
        spans = _joined([self.groups[at][0][0] for at in best])[: max(_N_WORDS, self._chosen.sum())]
        self.found, self.groups = [self._texts[x.field][x.start : x.end] for x in spans], []

    def _supports(self, probabilities: Floats) -> Floats:
        """The log-odds of each label of the answer. For "none", those against the likeliest."""
        chances = probabilities.clip(1e-15, 1 - 1e-15)
        odds = np.log(chances) - np.log1p(-chances)
        return np.asarray(odds[:, self._chosen] if self._chosen.any() else -odds.max(1)[:, None])


def _strongest_first(effects: Floats) -> Indices:
    """The rows of (groups, labels): each label's strongest, then each one's second, and so on."""
    ranks = (-effects).argsort(0, kind="stable").argsort(0)
    return np.lexsort((-effects.max(1), ranks.min(1)))


def _grouped(words: Sequence[_Word]) -> list[list[_Word]]:
    n_groups = len(words) if len(words) <= _MAX_ALONE else _N_GROUPS
    size = len(words)
    return [list(words[size * n // n_groups : size * (n + 1) // n_groups]) for n in range(n_groups)]


def _words_of(record: Record) -> list[_Word]:
    places = defaultdict[str, _Word](list)
    for field, text in record.items():
        for start, end in sorted(_spans_of(text)):
            places[text[start:end].casefold()].append(_Span(field, start, end))
    return list(places.values())


def _spans_of(text: str) -> Iterator[tuple[int, int]]:
    kinds = "".join(map(_kind_of, text))
    yield from (each.span() for each in _WORD.finditer(kinds))
    yield from (each.span(1) for each in _PIECE.finditer(kinds))


@cache
def _kind_of(character: str) -> str:
    """(w)ord's letter, (i)deograph, (u)nspaced letter, (m)ark, (s)ymbol, a joiner, or a space."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] in "LN":
        return "i" if name.startswith(_IDEOGRAPHS) else "u" if name.startswith(_UNSPACED) else "w"
    if category[0] == "M" or category == "Cf":
        return "m"
    if category in ("So", "Sc") or character in "?!？！":
        return "s"
    return "'" if character in "'’-_" else " "


def _without(record: Record, words: Sequence[_Word]) -> Record:
    parts, at = defaultdict[str, list[str]](list), dict.fromkeys(record, 0)
    for field, start, end in sorted(chain.from_iterable(words)):
        parts[field].append(record[field][at[field] : start])
        # To a tokenizer that keeps spaces, a double one would be a change of its own.
        before, after = record[field][start - 1 : start], record[field][end : end + 1]
        at[field] = max(at[field], end + (before in ("", " ") and after == " "))
    return {field: "".join([*parts[field], text[at[field] :]]) for field, text in record.items()}


def _joined(spans: Sequence[_Span]) -> list[_Span]:
    """Merge spans that overlap. The merged one takes the place of the strongest."""
    result: list[_Span] = []
    for span in spans:
        others = [x for x in result if x.field == span.field]
        if touched := [x for x in others if x.start < span.end and span.start < x.end]:
            start, end = (
                min(x.start for x in [span, *touched]),
                max(x.end for x in [span, *touched]),
            )
            result[result.index(touched[0])] = _Span(span.field, start, end)
            result = [x for x in result if x not in touched[1:]]
        else:
            result.append(span)
    return result
