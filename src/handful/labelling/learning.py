"""Keeps the live head up to date with the answers. Nothing that saves one waits for it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from handful import defaults
from handful._util.per_process import loaded_once
from handful.errors import HandfulError
from handful.labelling.answers import Answer, Labels
from handful.labelling.model_work import Choices
from handful.labelling.pool import FileTexts
from handful.labelling.queues import Queues
from handful.labelling.store import Store
from handful.labelling.suggestions import Matches, Snapshot
from handful.labelling.worker import Worker

_CHUNK_ROWS = 128  # read between two refits
_MAX_LABELLED = 1000
_SETTLED = 0.95
_MANY_COPIES, _MUCH_OF_THE_FILE = 5, 0.01


class Learning:
    def __init__(
        self, store: Store, queues: Queues, choices: Choices, is_busy: Callable[[], bool]
    ) -> None:
        """While ``is_busy``, no more texts are read, since a training reads the same ones."""
        self._store, self._queues, self._choices = store, queues, choices
        self._is_busy = is_busy
        self._worker = Worker()
        self._thread: threading.Thread | None = None
        self._starting, self._turnstile, self._calling = (threading.Lock() for _ in range(3))
        self._is_stopped = False
        self._read: tuple[FileTexts | None, list[str]] = None, []
        """A file, and the texts of it that have been read."""
        self._step = ("Loading the model", 0.0)
        self._is_refitting = False

    def start(self) -> None:
        with self._starting:
            if not (self._is_running or self._is_stopped):
                self._worker.start()
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def stop(self) -> None:
        with self._starting:
            self._is_stopped = True
        self._worker.stop()
        self._store.changed.set()
        if self._thread:
            self._thread.join()

    @property
    def is_settled(self) -> bool:
        return self._queues.suggestions.agreement >= _SETTLED

    @property
    def has_caught_up(self) -> bool:
        """Whether it has read all that it wants to, and has learned from every answer."""
        is_behind = self._store.changed.is_set() or self._is_refitting
        is_reading = self._n_read < self._n_wanted() or self._queues.suggestions.is_reading
        return not (is_behind or is_reading)

    def describe(self) -> dict[str, Any] | None:
        if not self._is_running:
            return None
        n_read, wanted = self._n_read, min(len(self._store.pool.order), defaults.AUTO_CANDIDATES)
        step, share = ("Reading the texts", n_read / wanted) if n_read else self._step
        reading = {"step": step, "share": share} if n_read < wanted else None
        return {"reading": reading, "has_read": n_read > 0}

    def candidates(self) -> list[str]:
        """The sample of the present file that has been read."""
        if not self._n_read:
            raise HandfulError("The texts have not been read. Reload the page to try again.")
        return self._read[1]

    def themes(self, keys: list[str], novelty: list[float] | None) -> list[dict[str, Any]]:
        records = {key: self._store.record(key) for key in keys}
        return list(self._call("themes", records, novelty, self._choices.seed))

    def match(self, label: int, definition: str) -> Matches:
        """Spend about a second on more texts, and return all that fit the definition so far."""
        found: Matches = self._call("match", *self._now(self.candidates()), label, definition)
        return found

    @property
    def _is_running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    @property
    def _n_read(self) -> int:
        pool, keys = self._read
        return len(keys) if pool is self._store.pool else 0

    def _run(self) -> None:
        store, pool, order = self._store, self._store.pool, list[str]()
        try:
            sample = [pool.records[key] for key in pool.order[: defaults.AUTO_CANDIDATES]]
            self._call("load", self._choices, sample)
            while not self._is_stopped:
                if pool is not store.pool or not order:
                    order = _reading_order(pool := store.pool)
                n_read, n_wanted, is_free = self._n_read, self._n_wanted(), not self._is_busy()
                reads = n_read < n_wanted and (is_free or not n_read)
                if (
                    reads
                    or (is_free and self._queues.suggestions.is_reading)
                    or store.changed.wait(1)
                ):
                    self._is_refitting = True
                    store.changed.clear()
                    keys = order[: min(n_read + _CHUNK_ROWS * reads, n_wanted)]
                    self._queues.suggestions = self._call("refit", *self._now(keys))
                    self._read, self._is_refitting = (pool, keys), False
        except HandfulError as error:
            if not self._is_stopped:
                store.notice = f"Choosing texts failed. {error} Texts come in random order."
        finally:
            self._read = None, []
            self._worker.stop()

    def _n_wanted(self) -> int:
        """More are read as they are used up."""
        answers = self._store.answers
        n_used = (answers.n_labelled + len(answers.keys_in("skipped"))) // _CHUNK_ROWS * _CHUNK_ROWS
        limit = min(defaults.AUTO_CANDIDATES + n_used, defaults.MAX_CANDIDATES)
        return min(limit, len(self._store.pool.order))

    def _now(self, keys: list[str]) -> tuple[Choices, Snapshot]:
        store = self._store
        with store.database.lock:
            pool, answers, classes = store.pool, store.answers.all(), store.classes.names()
            choices, themes = self._choices.for_project(store), store.database.note("seeds") or ()
            refused = {label: set(own) for label, own in store.answers.refused.items()}
        labelled = _latest(answers)
        counts = Counter(label for labels in labelled.values() for label in labels)
        seeds = [
            (pool.records[key], (label,))
            for label, examples in themes
            for key in examples
            if label in classes and counts[label] < len(examples) and key in pool.records
        ]
        return choices, Snapshot(
            classes,
            {key: pool.records.get(key) or store.record(key) for key in keys},
            set(filter(store.is_open, keys)),
            self._queues.shown,
            [(store.record(key), labels) for key, labels in labelled.items()],
            seeds,
            len(answers),
            refused=refused,
            copies={key: pool.copies[key] for key in keys if pool.copies[key] > 1},
        )

    def _call(self, method: str, *arguments: object) -> Any:
        """One of ``LiveHead``'s. Callers take turns, so that the refits keep no request waiting."""
        with self._turnstile:
            self._calling.acquire()
        try:
            for kind, content in self._worker.call(_in_worker, method, *arguments):
                if kind == "progress":
                    self._step = content[:2]
                elif kind == "result":
                    result = content
        finally:
            self._calling.release()
        return result


def _in_worker(method: str, *arguments: Any) -> Iterator[Any]:
    from handful.labelling.live_head import LiveHead  # which takes seconds to import

    with loaded_once(LiveHead, LiveHead) as head:
        yield getattr(head, method)(*arguments)


def _reading_order(pool: FileTexts) -> list[str]:
    """Random, but for much-repeated texts such as "Did not answer", which come first."""
    least = max(_MANY_COPIES, _MUCH_OF_THE_FILE * pool.copies.total())
    repeated = [key for key, count in pool.copies.items() if count >= least]
    return list(dict.fromkeys([*repeated, *islice(pool.order, defaults.MAX_CANDIDATES)]))


def _latest(answers: Mapping[str, Answer]) -> dict[str, Labels]:
    """The training labels, oldest first. Of very many, the rare classes' and the latest."""
    labelled = {k: a.training_labels for k, a in answers.items() if a.training_labels is not None}
    counts, places = Counter[Labels](), {}
    for key, labels in reversed(labelled.items()):
        counts[labels] += 1
        places[key] = counts[labels]
    kept = set(sorted(places, key=places.__getitem__)[:_MAX_LABELLED])
    return {key: labels for key, labels in labelled.items() if key in kept}
