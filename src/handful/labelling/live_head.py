"""The head that is refitted after each answer. This runs in a worker process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from handful.labelling.answers import Labels
from handful.labelling.model_work import Choices
from handful.labelling.pool import key_of
from handful.labelling.suggestions import Matches, Snapshot, Suggestions
from handful.model.features import Features, deferred_entailment
from handful.records import Floats, Mask, Record
from handful.selection.auto import Auto, Rows
from handful.selection.grouping import find_themes
from handful.selection.matching import Search, highest
from handful.task import Task
from handful.task.codebook import Codebook
from handful.task.language import is_english
from handful.task.statements import statements_of
from handful.training.recipes import AUTO, entailment_for, resolve_settings, settle_models
from handful.training.ridge import Scaling

_N_QUEUED = 6
_N_LIKELY = 60
_HUNT_EVERY = 3
_YES = 1 / 3  # with several labels a text, the score from which a label is guessed
_PAIRS_A_CALL, _N_SEARCHED, _N_CHECKED = 16, 192, 48
_EARLIER = 0.75  # of the answers


@dataclass(frozen=True)
class _Candidates:
    keys: list[str]
    scaling: Scaling
    auto: Auto


class LiveHead:
    def load(self, choices: Choices, sample: Sequence[Record]) -> None:
        """The encoder that a training will use, so that a text is read once for both."""
        asked = resolve_settings(choices.recipe, choices.model, choices.settings)
        settings = settle_models(asked, english=(english := is_english(sample)))
        self._features = Features.of_encoder(
            str(settings.encoder or settings.model), choices.device
        )
        name = entailment_for(english=english) if asked.encoder == AUTO else None
        self._entailment = deferred_entailment(name, choices.device) if name else None
        self._searches: dict[tuple[str, ...], Search] = {}
        self._read: dict[tuple[str, ...], list[Floats]] = {}
        self._candidates: _Candidates | None = None

    def themes(
        self, candidates: Mapping[str, Record], novelty: Sequence[float] | None, seed: int
    ) -> list[dict[str, Any]]:
        """Each with its examples' keys. With ``novelty``, of the new texts alone."""
        records = list(candidates.values())
        embeddings = self._features.read(records, keep=True).embeddings
        texts = [" | ".join(record.values()) for record in records]
        key_by_text = dict(zip(texts, candidates, strict=True))
        novel = None if novelty is None else np.array(novelty)
        return [
            {
                "share": theme.size / len(texts),
                "label": theme.label,
                "description": theme.description,
                "keywords": theme.keywords,
                "examples": [key_by_text[text] for text in theme.examples],
            }
            for theme in find_themes(texts, embeddings, novelty=novel, seed=seed)
        ]

    def _blocks(self, records: Sequence[Record]) -> list[Floats]:
        keys = [tuple(record.values()) for record in records]
        if new := {k: x for k, x in zip(keys, records, strict=True) if k not in self._read}:
            blocks = self._features.read(list(new.values()), keep=True)[0]
            self._read |= {key: [block[row] for block in blocks] for row, key in enumerate(new)}
        return [np.stack(rows) for rows in zip(*(self._read[k] for k in keys), strict=True)]

    def _scaled(self, candidates: Mapping[str, Record]) -> tuple[Scaling, Auto]:
        if not self._candidates or self._candidates.keys != list(candidates):
            records = list(candidates.values())
            scaling = Scaling.of(blocks := self._blocks(records), len(records[0]))
            self._candidates = _Candidates(list(candidates), scaling, Auto(scaling(blocks)))
        return self._candidates.scaling, self._candidates.auto

    def match(self, choices: Choices, now: Snapshot, label: int, definition: str) -> Matches:
        """Each call reads a few more texts: the likeliest, and those that have the label."""
        scaling, _ = self._scaled(now.candidates)
        labels = {key_of(record): own for record, own in now.labelled}
        records = {**now.candidates, **{key_of(record): record for record, _ in now.labelled}}
        keys, features = list(records), scaling(self._blocks(list(records.values())))
        fields, name = list(records[keys[0]]), now.classes[label]
        examples = scaling(self._blocks([dict.fromkeys(fields, definition.strip() or name)]))
        is_open = np.array([x in now.open and x not in now.refused.get(label, ()) for x in keys])
        (statements,) = statements_of(Task((name,), codebook=Codebook({name: definition})))
        if not (self._entailment and statements and len(fields) == 1):
            nearest = highest(features @ examples[0], np.flatnonzero(is_open), _N_LIKELY)
            return Matches([keys[row] for row in nearest], [], [], 0, True, False)

        search = self._searches.setdefault(tuple(statements), Search(self._entailment, statements))
        texts = [record[fields[0]] for record in records.values()]
        has, lacks = (
            np.array([x in labels and (label in labels[x]) == y for x in keys])
            for y in (True, False)
        )
        n, is_unread = max(_PAIRS_A_CALL // len(statements), 1), np.isnan(search.verdicts(texts))
        checked = [row for row in np.flatnonzero(has)[-_N_CHECKED:] if is_unread[row]]
        n_left = min(_N_SEARCHED, len(keys)) - np.count_nonzero(~is_unread)
        search.read([texts[row] for row in checked[: n // 2]])
        search.read_likeliest(
            texts, features, examples, min(max(n_left, 0), n - len(checked[: n // 2]))
        )
        verdicts = search.verdicts(texts)

        def clearest(values: Floats, among: Mask) -> list[str]:
            return [keys[row] for row in highest(values, np.flatnonzero(among & (values > 0)))]

        n_read = int(np.count_nonzero(~np.isnan(verdicts)))
        is_done = n_read >= min(_N_SEARCHED, len(keys)) and len(checked) <= n // 2
        fits, missed, extra = (
            clearest(verdicts, is_open),
            clearest(-verdicts, has),
            clearest(verdicts, lacks),
        )
        return Matches(fits, missed, extra, n_read, is_done, True)

    def refit(self, choices: Choices, now: Snapshot) -> Suggestions:
        keys, records, classes = list(now.candidates), [*now.candidates.values()], [*now.classes]
        scaling, auto = self._scaled(now.candidates)

        def rows(pairs: Sequence[tuple[Record, Labels]]) -> Rows:
            features = scaling(self._blocks([x for x, _ in pairs])) if pairs else auto.features[:0]
            targets = np.array([[c in labels for c in classes] for _, labels in pairs], "f4")
            return Rows(features, targets.reshape(len(pairs), len(classes)))

        field, *others = records[0]  # a name cannot stand for a pair of texts
        names = [] if others else choices.task.named_examples()
        named = rows([*(({field: text}, (classes[c],)) for text, c in names), *now.seeds])
        labelled, multi_label = rows(now.labelled), choices.task.multi_label
        pending = [row for row, key in enumerate(keys) if key == now.shown]
        taken = [row for row, key in enumerate(keys) if key not in now.open]
        picks = auto.pick(
            labelled, named, n=_N_QUEUED, multi_label=multi_label, taken=taken, pending=pending
        )
        # The first pick hunts for a rare class. With a refit after each answer, all would.
        queue = np.roll(picks, -bool(now.turn % _HUNT_EVERY))
        found = Suggestions([keys[row] for row in queue])
        known = np.flatnonzero(labelled.targets.sum(0) + named.targets.sum(0))
        if not len(known):
            return found
        scores = auto.scores(labelled, named)
        guesses = _guesses(scores, multi_label)
        scores[taken] = -np.inf
        found.likely.update(
            {classes[c]: [keys[x] for x in np.argsort(-scores[:, c])[:_N_LIKELY]] for c in known}
        )
        if len(known) > 1 and (now.labelled or not multi_label):
            ids = np.array(classes)
            found.guesses.update(zip(keys, (tuple(ids[x].tolist()) for x in guesses), strict=True))
        if n_earlier := int(_EARLIER * len(now.labelled)):
            earlier = Rows(labelled.features[:n_earlier], labelled.targets[:n_earlier])
            before = _guesses(auto.scores(earlier, named), multi_label)
            return replace(found, agreement=_macro_f1(before, guesses))
        return found


def _guesses(scores: Floats, multi_label: bool) -> Mask:
    likeliest = np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    return np.asarray(scores >= _YES if multi_label else likeliest)


def _macro_f1(first: Mask, second: Mask) -> float:
    return float(np.mean((2 * (first & second).sum(0) + 1) / (first.sum(0) + second.sum(0) + 1)))
