"""The saved model's predictions, under the labels' present names. Each is worked out once."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from handful.errors import HandfulError
from handful.explaining.similar import LabelledIndex
from handful.labelling import model_work
from handful.labelling.answers import Labels
from handful.labelling.store import Store
from handful.labelling.worker import Worker
from handful.model.decision import Decision
from handful.model.predictions import Predictions
from handful.records import Examples, Record, RowLabel, each_label
from handful.storage import manifest

_MAX_COMPARED = 1000


class LoadedModel:
    """Keeps the saved model loaded in a process of its own, which answers during a training."""

    def __init__(self, store: Store, folder: Path, device: str | None) -> None:
        self.folder = folder
        self.worker = Worker()
        self._store, self._rounds, self._device = store, store.rounds, device
        self._lock = threading.Lock()

    def saved_decision(self) -> Decision:
        content = manifest.read(self.folder)
        return Decision.from_json(tuple(content["labels"]), content["decision"])

    def decision(self) -> Decision:
        """Labels that have been merged since share a name, and one that is gone is marked."""
        saved, classes = self.saved_decision(), self._store.classes
        names, class_of = classes.names(), classes.aliases("model")
        labels = (names.get(class_of.get(str(x)) or 0, f"{x} (gone)") for x in saved.labels)
        return _with_thresholds(
            replace(saved, labels=tuple(labels), codebook=classes.codebook()), saved
        )

    def save_thresholds(self, decision: Decision) -> None:
        """Store the thresholds of ``decision``, whose labels have their present names."""
        manifest.save_decision(self.folder, _with_thresholds(self.saved_decision(), decision))

    def precision(self) -> float | None:
        """The precision of the saved thresholds. None for a damaged model, which fails on use."""
        with suppress(HandfulError):
            return self.saved_decision().precision
        return None

    def predictions(self, keys: Sequence[str]) -> Predictions:
        """The stored predictions, after making any that are missing. A blank row has the key ""."""
        number, known = self._rounds.count(), self._rounds.outputs
        if missing := {key: self._store.record(key) for key in keys if key and key not in known}:
            self._rounds.add_outputs(number, self._predict(missing))
        with self._store.database.lock:
            if number == self._rounds.count():
                seen = np.array([self._store.answers[key].use == "training" for key in keys], bool)
                return replace(self._unpack([known.get(key) for key in keys]), seen=seen)
        return self.predictions(keys)  # a training has ended meanwhile

    def try_text(self, record: Record) -> Predictions:
        return self._unpack([self._predict({"": record})[""]])

    def because(self, record: Record) -> list[str]:
        """The words that its answer depends on most."""
        return list(self._ask(model_work.explain, record)[0])

    def similar(self, key: str) -> list[str]:
        """The texts for training that are most like this one."""
        store, labelled = self._store, self._store.answers.keys_in("labelled")
        keys = [x for x in labelled if store.answers[x].use != "audit"][-_MAX_COMPARED:]
        if not keys:
            return []
        examples = Examples(list(map(store.record, keys)), keys, {}, keys)  # a key for its label
        index = LabelledIndex(examples, self.predictions(keys))
        (own,) = self.predictions([key]).probabilities
        return [str(each.label) for each in index.most_like(store.record(key), own)]

    def as_classes(self, answers: Sequence[RowLabel | None]) -> list[Labels | None]:
        """Answers in ``decision``'s names as class numbers. None where the one label is gone."""
        class_of = {name: label for label, name in self._store.classes.names().items()}

        def classes(answer: RowLabel) -> Labels | None:
            found = {class_of[name] for name in map(str, each_label(answer)) if name in class_of}
            return tuple(sorted(found)) if found or isinstance(answer, tuple) else None

        known = {answer: classes(answer) for answer in set(answers) if answer is not None}
        return [None if answer is None else known[answer] for answer in answers]

    def _unpack(self, outputs: Sequence[bytes | None]) -> Predictions:
        decision = self.decision()
        blank = np.full(width := len(decision.labels) + 1, np.nan).tobytes()
        rows = np.frombuffer(b"".join(each or blank for each in outputs)).reshape(-1, width)
        novelty = None if np.isnan(rows[:, -1]).all() else rows[:, -1]
        return Predictions(decision, rows[:, :-1], novelty)

    def _predict(self, records: Mapping[str, Record]) -> dict[str, bytes]:
        return {k: x for chunk in self._ask(model_work.predict, records) for k, x in chunk.items()}

    def _ask(self, function: Callable[..., Iterator[Any]], *arguments: object) -> list[Any]:
        with self._lock:
            self.worker.start()
            events = self.worker.call(function, self.folder, self._device, *arguments)
            return [content for kind, content in events if kind == "result"]


def _with_thresholds(decision: Decision, source: Decision) -> Decision:
    """The parents' thresholds hold only where both put the same labels together."""

    def themes(each: Decision) -> list[int]:
        parents = list(map(each.codebook.parent_of, each.labels))
        return list(map(parents.index, parents))

    is_same = themes(decision) == themes(source) and bool(decision.parents) == bool(source.parents)
    return replace(
        decision,
        thresholds=source.thresholds,
        precision=source.precision,
        parent_thresholds=source.parent_thresholds if is_same else None,
    )
