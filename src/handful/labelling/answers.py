"""What people have said of each text. A change is on disk when its method returns."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from handful.annotations import Annotation, Origin, resolve
from handful.errors import HandfulError, plural
from handful.labelling.database import Database
from handful.records import Record
from handful.task import Task

State: TypeAlias = Literal["open", "labelled", "skipped", "split"]
Source: TypeAlias = Literal["page", "file", "review"]
Use: TypeAlias = Literal["training", "audit"]
Labels: TypeAlias = tuple[int, ...]
"""Classes in ascending order. With several labels a text, the empty tuple says "none of these"."""

FIRST_CODER = ""
SETTLED = "(settled)"
"""The coder of what is decided about a text once two people have labelled it."""

_ANSWERS = """
SELECT key, coder, (
    SELECT json_group_array(class) FROM labels WHERE (key, coder) = (answers.key, answers.coder)
), state, source, revision, use, file FROM answers JOIN texts USING (key)
"""


@dataclass(frozen=True)
class Answer:
    """One coder's answer, or all coders' taken together."""

    labels: Labels | None = None
    state: State = "open"
    source: Source = "page"
    revision: int = 0
    use: Use | None = None
    """What the text has served for. It never serves for the other."""
    file: int | None = None
    """The file in which it was answered."""

    @property
    def training_labels(self) -> Labels | None:
        return None if self.use == "audit" else self.labels


OPEN = Answer()


class Conflict(Exception):
    """The answer has changed since the page last saw it."""


class Answers:
    """Kept in memory too, so that saving one costs the same however many there are."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._load()

    def __getitem__(self, key: str) -> Answer:
        return self._resolved.get(key, OPEN)

    def all(self) -> dict[str, Answer]:
        """The latest last."""
        with self._database.lock:
            return dict(self._resolved)

    def keys_in(self, group: State | Literal["audit", "overlap"]) -> list[str]:
        """The texts in a state, in an audit, or that several coders have seen. The latest last."""
        with self._database.lock:
            return list(self._groups[group])

    def by_coder(self, key: str) -> Mapping[str, Answer]:
        return self._by_coder.get(key, {})

    def record(self, key: str) -> Record | None:
        rows = self._database.rows("SELECT record FROM texts WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def save(self, key: str, record: Record, answer: Answer, coder: str = FIRST_CODER) -> Answer:
        """Returns the answer that was replaced, whose revision the new one has to name."""
        with self._database.lock:
            given = self.by_coder(key)
            before = given.get(coder, OPEN) if coder else self[key]
            is_same = (before.labels, before.state) == (answer.labels, answer.state)
            if before.revision != answer.revision and not is_same:
                raise Conflict
            if answer.labels is not None and not self.allows(answer.labels):
                raise HandfulError("A text has one label here. Choose again.")
            if not self._classes.issuperset(answer.labels or ()):
                raise HandfulError("That label has been merged, split or deleted. Choose again.")
            # What two coders said stays as it is, or their agreement could not be measured.
            if not coder and any(name and each.labels is not None for name, each in given.items()):
                coder = SETTLED
            with self._database.writing():
                self.write(key, record, answer, coder)
                rows = self._database.rows(f"{_ANSWERS} WHERE key = ?", key)
                given = {name: self._answer(*rest) for _, name, *rest in rows}
                if _resolved(given).training_labels != self[key].training_labels:
                    self._database.count_change()
            self._keep(key, given)
            return before

    def refuse(self, key: str, label: int, *, is_undone: bool = False) -> None:
        """Say that a text lacks a label, without saying which it has."""
        with self._database.writing() as db:
            db.execute("DELETE FROM refusals WHERE (key, class) = (?, ?)", [key, label])
            self.refused[label].discard(key)
            if not is_undone and label in self._classes:
                db.execute("INSERT INTO refusals VALUES (?, ?)", [key, label])
                self.refused[label].add(key)

    def allows(self, labels: Labels) -> bool:
        """Whether a text can have that many labels in this project."""
        return self.multi_label or len(labels) == 1

    def drop_label(self, label: int) -> None:
        """Take a class from its texts, inside ``changing``. With one label a text, they reopen."""
        with self._database.writing() as db:
            db.execute(
                "UPDATE answers SET (state, source, revision) = "
                "(iif(?, state, 'open'), 'page', revision + 1) "
                "WHERE (key, coder) IN (SELECT key, coder FROM labels WHERE class = ?)",
                [self.allows(()), label],
            )
            db.execute("DELETE FROM labels WHERE class = ?", [label])

    def take_kind(self, task: Task) -> None:
        """Switch between one label a text and several, if the task says which."""
        if task.multi_label is not None:
            self.set_multi_label(task.multi_label)

    def set_multi_label(self, multi_label: bool) -> None:
        if multi_label == self.multi_label:
            return
        with self.changing():
            given = (x.labels for each in self._by_coder.values() for x in each.values())
            if n_others := sum(labels is not None and len(labels) != 1 for labels in given):
                raise HandfulError(
                    f"The project has {plural(n_others, 'text')} with several labels or none. "
                    "Give each one label first."
                )
            self._database.set_note("multi_label", multi_label)
            self._database.count_change()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction that changes many answers or the classes, which are then read again."""
        with self._database.lock:
            before = {key: each.training_labels for key, each in self._resolved.items()}
            try:
                with self._database.writing():
                    yield
            finally:
                self._load()
            if any(x.training_labels != before.get(key) for key, x in self._resolved.items()):
                self._database.count_change()

    def write(self, key: str, record: Record, answer: Answer, coder: str = FIRST_CODER) -> None:
        """Store an answer unchecked, inside ``changing``. A known text keeps its record and use."""
        with self._database.writing() as db:
            db.execute(
                "INSERT INTO texts VALUES (?, ?, ?, NULL) "
                "ON CONFLICT DO UPDATE SET use = coalesce(use, ?3)",
                [key, json.dumps(record), answer.use],
            )
            self._turn += 1
            db.execute(
                "INSERT INTO answers VALUES (?, ?, ?, ?, 1, ?, ?) ON CONFLICT DO UPDATE "
                "SET (state, source, revision, file, turn) = (?3, ?4, revision + 1, ?5, ?6)",
                [key, coder, answer.state, answer.source, answer.file, self._turn],
            )
            db.execute("DELETE FROM labels WHERE (key, coder) = (?, ?)", [key, coder])
            rows = [(key, coder, label) for label in answer.labels or ()]
            db.executemany("INSERT INTO labels VALUES (?, ?, ?)", rows)

    def _load(self) -> None:
        rows = self._database.rows
        self.multi_label = bool(self._database.note("multi_label"))
        self._classes = {label for (label,) in rows("SELECT id FROM classes WHERE NOT is_split")}
        ((self._turn,),) = rows("SELECT coalesce(max(turn), 0) FROM answers")
        self.refused: defaultdict[int, set[str]] = defaultdict(set)
        for key, label in rows("SELECT key, class FROM refusals"):
            self.refused[label].add(key)
        self.counts = Counter[int]()
        """How many texts each class has for training."""
        self.n_labelled = 0
        """How many texts there are for training."""
        self.files: set[int | None] = set()
        """Those in which something has been answered on the page."""
        self._resolved: dict[str, Answer] = {}
        self._by_coder: dict[str, dict[str, Answer]] = {}
        self._groups: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for key, coder, *rest in rows(f"{_ANSWERS} ORDER BY turn"):
            self._keep(key, {**self.by_coder(key), coder: self._answer(*rest)})

    def _answer(self, classes: str, state: State, *rest: Any) -> Answer:
        labels = tuple(sorted(json.loads(classes)))
        if not self._classes.issuperset(labels):
            state = "split"
        return Answer(labels if state == "labelled" else None, state, *rest)

    def _keep(self, key: str, given: dict[str, Answer]) -> None:
        old, new = self._resolved.pop(key, OPEN), _resolved(given)
        self._by_coder[key], self._resolved[key] = given, new
        self.counts.subtract(old.training_labels or ())
        self.counts.update(new.training_labels or ())
        self.n_labelled += (new.training_labels is not None) - (old.training_labels is not None)
        self._groups[old.state].pop(key, None)
        self._groups[new.state][key] = None
        if new.use == "audit":
            self._groups["audit"][key] = None
        if len(given) > 1:
            self._groups["overlap"][key] = None
        if new.source != "file":
            self.files.add(new.file)


def _resolved(given: Mapping[str, Answer]) -> Answer:
    """The coders' answers as one. The first coder's stands until a dispute is settled."""
    first, settled = given.get(FIRST_CODER, OPEN), given.get(SETTLED, OPEN)
    if given.keys() == {FIRST_CODER}:
        return first
    said = [
        Annotation({}, each.labels, coder, origin=Origin("dispute") if each is settled else None)
        for coder, each in sorted(given.items(), reverse=True)  # the first coder last
    ]
    own = settled if settled.state in ("labelled", "split") else first
    if own.state == "labelled":
        own = given[resolve(said, quiet=True)[0].source]
    return replace(own, revision=first.revision + settled.revision, file=first.file)
