"""The trainings so far, and what the last one's model says of each text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from handful.labelling.answers import Answer, Answers, Labels
from handful.labelling.classes import Classes, classes_of
from handful.labelling.database import Database


class Rounds:
    def __init__(self, database: Database, classes: Classes, answers: Answers) -> None:
        self._database, self._classes, self._answers = database, classes, answers
        self._rows, self._writing = database.rows, database.writing
        self.outputs: dict[str, bytes] = dict(self._rows("SELECT * FROM outputs"))
        """For each predicted text, its probabilities and then its novelty or NaN, as doubles."""

    def reports(self) -> list[dict[str, Any]]:
        return [json.loads(x) for (x,) in self._rows("SELECT report FROM rounds ORDER BY number")]

    def count(self) -> int:
        return int(self._rows("SELECT COUNT(*) FROM rounds")[0][0])

    def start(self) -> dict[str, Answer]:
        """The answers to train on, which can never be audited from now on."""
        with self._answers.changing(), self._writing() as db:
            answers = sorted(self._answers.all().items())
            found = {key: each for key, each in answers if each.training_labels is not None}
            db.executemany("UPDATE texts SET use = 'training' WHERE key = ?", [[x] for x in found])
            db.execute("DELETE FROM aliases WHERE scope = 'training'")
            db.execute(
                "INSERT INTO aliases SELECT 'training', name, id FROM classes WHERE NOT is_split"
            )
            return found

    def finish(self) -> None:
        """Make the note "round" the last round, and the names that it started with the model's."""
        with self._writing() as db:
            report = self._database.note("round")
            db.execute("DELETE FROM doubts")
            db.executemany(
                "INSERT INTO doubts VALUES (NULL, ?, ?, ?, ?)",
                [(k, n, json.dumps(names), bad) for k, n, names, bad in report.pop("doubts", ())],
            )
            db.execute("INSERT INTO rounds (report) VALUES (?)", [json.dumps(report)])
            db.execute("DELETE FROM notes WHERE name = 'round'")
            db.execute("DELETE FROM outputs")
            db.execute("DELETE FROM aliases WHERE scope = 'model'")
            db.execute("UPDATE aliases SET scope = 'model' WHERE scope = 'training'")
            self.outputs = {}

    def has_the_models_classes(self) -> bool:
        """Whether none has been added, merged, split or deleted since. Names do not matter."""
        models = [label or 0 for label in self._classes.aliases("model").values()]
        return sorted(models) == list(self._classes.names())

    def is_model_out_of_date(self) -> bool:
        return any(
            last.get("changes", 0) != self._database.note("changes")
            or not self.has_the_models_classes()
            for last in self.reports()[-1:]
        )

    def doubts(self, *, suspects_only: bool = False) -> dict[str, Labels | None]:
        """The labelled texts that nobody has looked at since the training, least plausible first.

        Those that the model thinks wrong have the labels that it suggests, and the others None.
        """
        rows = self._rows(
            "SELECT key, revision, suggestion, is_suspect FROM doubts "
            "WHERE is_suspect OR NOT ? ORDER BY place",
            suspects_only,
        )
        suggestions = self.present(json.loads(row[2]) for row in rows)
        return {
            key: suggestion if is_suspect and suggestion != answer.labels else None
            for (key, revision, _, is_suspect), suggestion in zip(rows, suggestions, strict=True)
            if (answer := self._answers[key]).revision == revision
            and answer.labels is not None
            and answer.source != "review"
        }

    def present(self, answers: Iterable[Sequence[str]]) -> list[Labels | None]:
        """A model's answers as today's classes. None where its one label is gone."""
        class_of = self._classes.aliases("model")
        found = (classes_of(names, class_of) for names in answers)
        return [labels if self._answers.allows(labels) else None for labels in found]

    def add_outputs(self, round_number: int, outputs: Mapping[str, bytes]) -> None:
        """Store predictions, unless a newer model has replaced the one that made them."""
        with self._database.lock:
            if self.count() == round_number:
                with self._writing() as db:
                    db.executemany("REPLACE INTO outputs VALUES (?, ?)", outputs.items())
                self.outputs.update(outputs)
