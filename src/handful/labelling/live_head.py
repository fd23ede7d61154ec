"""The head that is refitted after each answer. This runs in a worker process."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handful.backbones.frozen import Frozen
from handful.errors import HandfulError
from handful.labelling.model_work import Choices
from handful.labelling.pool import key_of
from handful.labelling.suggestions import Matches, Snapshot, Suggestions
from handful.model.features import Features, deferred_entailment
from handful.records import Examples, Floats, Indices, Mask, Record, as_line
from handful.selection.auto import Auto
from handful.selection.grouping import find_themes
from handful.selection.guessing import Evidence, Rows
from handful.selection.matching import TEXTS_A_LABEL, Search, highest, spread, texts_to_read
from handful.task import Task
from handful.task.codebook import Codebook
from handful.task.language import is_english
from handful.task.statements import has_definitions, statements_of
from handful.training.data import Data
from handful.training.recipes import resolve_settings, settle
from handful.training.ridge import Scaling

_N_QUEUED = 6
_N_LIKELY = 60
_N_CHECKED = 48  # of a label's texts, the latest, against its definition
_SHARE_SEARCHED = 1 / 8  # of the candidates so far, so that those to come get their turn
_EARLIER = 0.75  # of the answers


class LiveHead:
    def load(self, choices: Choices, sample: Sequence[Record]) -> None:
        """The networks that a training with definitions uses, so that they read a text once."""
        self._fields = list(sample[0])
        settings = settle(
            resolve_settings(choices.recipe, choices.model, choices.settings),
            choices.recipe,
            _defined("any", "There will be definitions."),
            english=is_english(sample),
            n_fields=len(self._fields),
        )
        encoder = str(settings.encoder or settings.model)
        self._features = Features.of_encoder(encoder, choices.device)
        self._entailment: Frozen[tuple[str, str]] | None = None
        if settings.entailment:
            with suppress(HandfulError):  # the page goes on without it, and a training says why
                entailment = deferred_entailment(settings.entailment, choices.device)
                entailment.compute([("Loading it now", "spares the first definition a wait.")])
                self._entailment = entailment
        self._read: dict[tuple[str, ...], list[Floats]] = {}
        self._searches: dict[tuple[str, ...], Search] = {}
        self._scaled_on: object = None
        self._turn: int | None = None

    def themes(
        self, candidates: Mapping[str, Record], novelty: Sequence[float] | None, seed: int
    ) -> list[dict[str, Any]]:
        """Each with its examples' keys. With ``novelty``, of the new texts alone."""
        records = list(candidates.values())
        embeddings = self._features.read(records, keep=True).embeddings
        key_by_text = dict(zip(texts := list(map(as_line, records)), candidates, strict=True))
        novel = None if novelty is None else np.array(novelty)
        return [
            {
                "share": theme.size / len(texts),
                "is_new": theme.is_new,
                "label": theme.label,
                "description": theme.description,
                "keywords": theme.keywords,
                "examples": [key_by_text[text] for text in theme.examples],
            }
            for theme in find_themes(texts, embeddings, novelty=novel, seed=seed)
        ]

    def refit(self, choices: Choices, now: Snapshot) -> Suggestions:
        """If no answer has come since the last call, it reads some more of the definitions."""
        keys, classes = np.array(list(now.candidates)), np.array(list(now.classes))
        auto, evidence = self._auto_for(choices.task, now), self._evidence(choices, now)
        texts = list(map(as_line, [*now.candidates.values(), *evidence.data.records]))
        searches = self._searches_for(choices.task)
        unfinished = _unfinished(searches, evidence.data.counts, texts[: len(keys)])
        if unfinished and now.turn == self._turn:
            search, examples = searches[unfinished[0]], evidence.named.of_class(unfinished[0])
            search.read(search.next_texts(texts[: len(keys)], auto.features, examples))
        self._turn = now.turn

        guesses = evidence.guesses(
            auto.features, {c: x.verdicts(texts) for c, x in searches.items()}
        )
        is_open = _among(keys, now.open)
        picks = auto.pick(
            evidence.labelled,
            guesses,
            n=_N_QUEUED,
            generator=np.random.default_rng([choices.seed, now.turn]),
            taken=np.flatnonzero(~is_open).tolist(),
            pending=np.flatnonzero(is_open & (keys == now.shown)).tolist(),
        )
        found = Suggestions(keys[picks].tolist(), is_reading=bool(unfinished))
        for label, ranking in zip(now.classes, guesses.ranking.T, strict=True):
            if not np.isnan(ranking[0]):
                is_refused = _among(keys, now.refused.get(label, set()))
                rows = _likeliest(ranking, auto.features, is_open, is_refused)
                found.likely[label] = keys[rows].tolist()
        if guesses.probabilities is None:
            return found
        kind = evidence.data.kind
        answers = kind.likeliest(guesses.probabilities)
        found.guesses.update(
            zip(now.candidates, (tuple(classes[x].tolist()) for x in answers), strict=True)
        )
        earlier = replace(now, labelled=now.labelled[: int(_EARLIER * len(now.labelled))])
        before = kind.probabilities(self._evidence(choices, earlier).logits(auto.features))
        return replace(found, agreement=_macro_f1(kind.likeliest(before), answers))

    def match(self, choices: Choices, now: Snapshot, label: int, definition: str) -> Matches:
        """Each call reads a few more texts: the likeliest, and those that have the label."""
        self._auto_for(choices.task, now)
        has_label = {key_of(record): label in labels for record, labels in now.labelled}
        records = {**now.candidates, **{key_of(record): record for record, _ in now.labelled}}
        keys, features = np.array(list(records)), self._scaled(list(records.values()))
        is_open = _among(keys, now.open - now.refused.get(label, set()))
        example = self._scaled([dict.fromkeys(self._fields, definition or now.classes[label])])
        (statements,) = statements_of(_defined(now.classes[label], definition))
        if not (self._entailment and statements):
            nearest = highest(features @ example[0], np.flatnonzero(is_open), _N_LIKELY)
            return Matches(keys[nearest].tolist(), [], [], 0, is_done=True, is_read=False)

        search, texts = self._search(statements), list(map(as_line, records.values()))
        has, lacks = (np.array([has_label.get(key) is x for key in records]) for x in (True, False))
        own = [texts[row] for row in np.flatnonzero(has)[::-1][:_N_CHECKED]]

        def next_texts() -> list[str]:
            unread = [x for x, y in zip(own, search.verdicts(own), strict=True) if np.isnan(y)]
            searches_on = search.count_read(texts) < TEXTS_A_LABEL + len(own) - len(unread)
            likeliest = search.next_texts(texts, features, example) if searches_on else []
            return list(dict.fromkeys([*unread[: search.step // 2], *likeliest]))[: search.step]

        search.read(next_texts())
        verdicts = search.verdicts(texts)
        fits, missed, extra = (
            keys[highest(values, np.flatnonzero(among & (values > 0)))].tolist()
            for values, among in ((verdicts, is_open), (-verdicts, has), (verdicts, lacks))
        )
        return Matches(
            fits, missed, extra, search.count_read(texts), is_done=not next_texts(), is_read=True
        )

    def _auto_for(self, task: Task, now: Snapshot) -> Auto:
        """The features are scaled as in training: on the pool and the labels' names."""
        named = task.named_records(self._fields)[0]
        if self._scaled_on != (sources := (list(now.candidates), now.copies, named)):
            blocks = self._blocks([*now.candidates.values(), *named])
            self._scaling, self._scaled_on = Scaling.of(blocks, len(self._fields)), sources
            copies = np.array([now.copies.get(key, 1) for key in now.candidates], float)
            self._auto = Auto(self._scaling(blocks)[: len(copies)], copies)
        return self._auto

    def _evidence(self, choices: Choices, now: Snapshot) -> Evidence:
        """A theme's examples stand beside the labels' names."""
        records = [record for record, _ in now.labelled]
        names = [tuple(now.classes[label] for label in labels) for _, labels in now.labelled]
        examples = Examples(records, names, {}, [""] * len(records))
        data = Data.of(examples, choices.task, balanced=True, seed=choices.seed)
        named, targets = choices.task.named_records(self._fields)
        of_seeds = [[label in labels for label in now.classes] for _, labels in now.seeds]
        features = self._scaled([*named, *(record for record, _ in now.seeds)])
        return Evidence(
            data, self._scaled(records), Rows(features, np.vstack([targets, *of_seeds]))
        )

    def _searches_for(self, task: Task) -> dict[int, Search]:
        """A search for each label that has a statement, keyed by the label's place in the task."""
        statements = statements_of(task) if self._entailment and has_definitions(task) else []
        return {place: self._search(own) for place, own in enumerate(statements) if own}

    def _search(self, statements: Sequence[str]) -> Search:
        assert self._entailment
        return self._searches.setdefault(tuple(statements), Search(self._entailment, statements))

    def _scaled(self, records: Sequence[Record]) -> Floats:
        return self._scaling(self._blocks(records)) if records else self._auto.features[:0]

    def _blocks(self, records: Sequence[Record]) -> list[Floats]:
        keys = [tuple(record.values()) for record in records]
        if new := {k: x for k, x in zip(keys, records, strict=True) if k not in self._read}:
            blocks = self._features.read(list(new.values()), keep=True).arrays
            self._read |= {key: [block[row] for block in blocks] for row, key in enumerate(new)}
        return [np.stack(rows) for rows in zip(*(self._read[k] for k in keys), strict=True)]


def _among(keys: NDArray[np.str_], some: Set[str]) -> Mask:
    return np.array([key in some for key in keys.tolist()], bool)


def _defined(name: str, definition: str) -> Task:
    return Task((name,), codebook=Codebook({name: definition}))


def _unfinished(searches: Mapping[int, Search], counts: Indices, texts: Sequence[str]) -> list[int]:
    """The labels for which more texts are to be read, the one with fewest examples first."""
    limit = min(texts_to_read(searches.values()), int(_SHARE_SEARCHED * len(texts)))
    n_read = {place: search.count_read(texts) for place, search in searches.items()}
    return sorted((x for x in searches if n_read[x] < limit), key=lambda x: (counts[x], n_read[x]))


def _likeliest(ranking: Floats, features: Floats, is_open: Mask, is_refused: Mask) -> Indices:
    """A text that was said not to have the label takes its like down with it."""
    if is_refused.any():
        ranking = ranking - spread(features[is_refused], ranking[is_refused].clip(0), features)
    return highest(ranking, np.flatnonzero(is_open & ~is_refused), _N_LIKELY)


def _macro_f1(first: Mask, second: Mask) -> float:
    return float(np.mean((2 * (first & second).sum(0) + 1) / (first.sum(0) + second.sum(0) + 1)))
