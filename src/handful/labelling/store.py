"""All that a project holds: its codebook, files, answers and trainings."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from handful.errors import HandfulError, listing, note, warn
from handful.labelling.answers import Answers, Labels
from handful.labelling.classes import Classes
from handful.labelling.database import Database
from handful.labelling.files import Files
from handful.labelling.pool import FileTexts
from handful.labelling.rounds import Rounds
from handful.labelling.searching import fold
from handful.records import Record, RowLabel, in_order
from handful.tables.cells import as_text
from handful.task import Task
from handful.task.codebook import Codebook


class Store:
    def __init__(self, folder: Path, database: Database, task: Task) -> None:
        self.database = database
        self.classes = Classes(database)
        self.answers = Answers(database)
        self.rounds = Rounds(database, self.classes, self.answers)
        self.files = Files(folder, database, self.classes, self.answers, task)
        self.changed = threading.Event()
        """Set when the live head has something new to learn from."""
        self._folded: dict[str, str] = {}
        self.notice = database.notice
        """The page shows this until it is dismissed, or the user starts a job."""
        if self.notice:
            warn(self.notice)

    @property
    def pool(self) -> FileTexts:
        return self.files.current.pool

    @contextmanager
    def editing(self) -> Iterator[Classes]:
        """A change to the codebook, which is made whole or not at all."""
        with self.answers.changing():
            yield self.classes
        self.changed.set()

    def take_task(self, task: Task) -> None:
        """Apply only what is new in the task file, so that edits on the page stay."""
        self.answers.take_kind(task)
        given, before = task.codebook.to_json(), self.database.note("task") or {}
        news = {
            column: {x: own for x, own in values.items() if before.get(column, {}).get(x) != own}
            for column, values in given.items()
        }
        with self.editing() as classes:
            codebook = Codebook(**news | {"was": given["was"]})
            deleted = classes.take(list(map(as_text, task.labels)), codebook, revive=False)
            if any(given.values()):
                self.database.set_note("task", given)
        if deleted:
            note(f"Leaving out {listing(deleted)}, deleted on the page. Codebook can add it again.")

    def in_own_terms(self, task: Task) -> Task:
        """The task with the project's labels and codebook. Label words follow a renamed label."""
        names, given = self.classes.names(), self.classes.aliases("given")
        now = {old: names[label] for old, label in given.items() if label and label in names}
        return replace(
            task,
            labels=tuple(names.values()),
            words={now[old]: each for old, each in task.words.items() if old in now},
            codebook=self.classes.codebook(),
            multi_label=self.answers.multi_label,
        )

    def follow_files(self) -> None:
        if news := self.files.follow():
            self.notice = news
            self.changed.set()

    def record(self, key: str) -> Record:
        for file in self.files.read.values():
            if record := file.pool.records.get(key):
                return record
        if record := self.answers.record(key):
            return record
        raise HandfulError("That text is no longer in the file. Reload the page.")

    def folded(self, key: str) -> str:
        """A text as a search sees it."""
        if key not in self._folded:
            self._folded[key] = "\n".join(map(fold, self.record(key).values()))
        return self._folded[key]

    def item(self, key: str) -> dict[str, Any]:
        """A text and its answer, as the page gets them."""
        record = self.record(key)
        texts = [[field, record[field]] for field in in_order(record)]
        return {"key": key, "texts": texts, **asdict(self.answers[key])}

    def named(self, labels: Labels | None, names: Mapping[int, str]) -> RowLabel | None:
        """An answer as the rest of handful has it: a name, or a tuple of them."""
        if labels is None:
            return None
        row = tuple(names[label] for label in labels)
        return row if self.answers.multi_label else row[0]

    def unpredicted(self) -> list[str]:
        """The present file's first."""
        files, done = [self.files.current, *self.files.read.values()], self.rounds.outputs
        keys = (key for file in files for key in file.pool.records.keys() - done.keys())
        return list(dict.fromkeys(keys))

    def is_open(self, key: str) -> bool:
        """Whether a text of the present file can be asked, to be trained on."""
        answer = self.answers[key]
        return answer.state == "open" and answer.use != "audit" and key in self.pool.records
