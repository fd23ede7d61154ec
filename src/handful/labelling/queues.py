"""Which text to ask next: for training, for the audit, or of a second coder."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import asdict, replace
from itertools import chain
from typing import Any, Literal, TypeAlias

from handful.labelling import advice
from handful.labelling.answers import FIRST_CODER, OPEN, SETTLED
from handful.labelling.store import Store
from handful.labelling.suggestions import Suggestions

Queue: TypeAlias = Literal["label", "audit", "skipped", "overlap"]
"""``skipped`` is the audit's skipped rows, and ``overlap`` what the first coder has labelled."""


class Queues:
    def __init__(self, store: Store) -> None:
        self._store, self._answers = store, store.answers
        self.suggestions = Suggestions()
        self.shown: str | None = None
        """The text that Label asks. It stays the next one until it is answered."""
        self.looking_for: int | None = None
        """The rare class whose likely examples the advice has turned to."""
        self._shown_for: int | None = None
        self._n_asked = Counter[tuple[int, int]]()
        """The likely examples that were shown, by the class and its count at the time."""

    def next(
        self, queue: Queue, label: int | None = None, coder: str = "", after: str = ""
    ) -> dict[str, Any] | None:
        """``label`` asks for that class's likely examples. ``after`` is a text to go past."""
        store = self._store
        with store.database.lock:
            if queue == "overlap":
                return self._for_second_coder(coder)
            if queue == "label":
                key, label = self._for_training(label)
            elif queue == "audit":
                key = store.files.current.draw.drawn().next
            else:
                key = next((x for x in sorted(self.skipped_in_audit()) if x > after), None)
            return None if key is None else self.item(key) | {"looking_for": label}

    def item(self, key: str, coder: str = "") -> dict[str, Any]:
        """A second coder gets their own answer, and nobody else's."""
        item = self._store.item(key)
        if coder:
            return item | asdict(replace(self._answers.by_coder(key).get(coder, OPEN), use=None))
        if self._answers[key].state == "split":
            item["was"], item["kept"] = self._store.classes.split_names(key)
        return item

    def skipped_in_audit(self) -> set[str]:
        file = self._store.files.current
        keys = (file.pool.row_keys[row] for row in file.draw.drawn().rows)
        return {key for key in keys if self._answers[key].state == "skipped"}

    def likely(self, label: int) -> Iterator[str]:
        keys, refused = self.suggestions.likely.get(label, ()), self._answers.refused[label]
        return (key for key in keys if self._store.is_open(key) and key not in refused)

    def shuffled(self) -> Iterator[str]:
        return filter(self._store.is_open, self._store.pool.order)

    def dismissed(self) -> Set[str]:
        return set(self._store.database.note("dismissed") or ())

    def progress(self) -> advice.Progress:
        """The fields of ``Progress`` that decide which text is asked for training."""
        entries = self._store.classes.entries()
        return advice.Progress(
            names={label: entry.name for label, entry in entries.items()},
            counts=self._answers.counts,
            n_labelled=self._answers.n_labelled,
            undefined={label for label, entry in entries.items() if not entry.description},
            findable=set(filter(self._is_findable, entries)),
            looking_for=self.looking_for,
            dismissed=self.dismissed(),
        )

    def _is_findable(self, label: int) -> bool:
        n_misses = self._n_asked[label, self._answers.counts[label]]
        return n_misses < advice.PATIENCE and any(self.likely(label))

    def _for_training(self, wanted: int | None) -> tuple[str | None, int | None]:
        """A text, and the class that it is a likely example of, if that is why it is asked."""
        if split := self._answers.keys_in("split"):
            return split[0], None
        now = self.progress()
        self.looking_for = advice.rare_label(now)
        label = (
            wanted
            if wanted and wanted in now.names and any(self.likely(wanted))
            else self.looking_for
        )
        if not (self._is_still_asked(now) and wanted in (None, self._shown_for)):
            suggested = self.likely(label) if label else self.suggestions.queue
            self.shown = next(chain(filter(self._store.is_open, suggested), self.shuffled()), None)
            self._shown_for = label
            if label:
                self._n_asked[label, self._answers.counts[label]] += 1
        return self.shown, self._shown_for

    def _is_still_asked(self, now: advice.Progress) -> bool:
        """Whether the text on screen is still open, and its class still hunted for."""
        key, label = self.shown or "", self._shown_for
        return self._store.is_open(key) and (
            label is None
            or (
                label in now.names
                and key not in self._answers.refused[label]
                and advice.rare_id(label) not in now.dismissed
            )
        )

    def _for_second_coder(self, coder: str) -> dict[str, Any] | None:
        """A random text that the first coder has labelled, shown without that label."""
        unseen = (
            key
            for key in self._answers.keys_in("labelled")
            if (given := self._answers.by_coder(key)).get(coder, OPEN).state in ("open", "split")
            and given.get(FIRST_CODER, OPEN).labels is not None
            and given.get(SETTLED, OPEN).labels is None
        )
        key = min(unseen, default=None)  # keys are hashes
        return None if key is None else self.item(key, coder)
