"""A project's files, such as one a month. They are only ever read."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PureWindowsPath

from handful.errors import HandfulError, plural
from handful.labelling.answers import Answers
from handful.labelling.classes import Classes
from handful.labelling.database import Database
from handful.labelling.draw import FileAudit
from handful.labelling.file_labels import take_in
from handful.labelling.pool import FileTexts, stamp_of
from handful.tables import Fields, ReadOptions
from handful.task import Task

SUFFIX = ".handful"


@dataclass(frozen=True)
class File:
    id: int
    name: str
    """Told from the project's others by its folder, if need be."""
    pool: FileTexts
    draw: FileAudit


class Files:
    def __init__(
        self, folder: Path, database: Database, classes: Classes, answers: Answers, task: Task
    ) -> None:
        self._folder, self._database, self._task = folder, database, task
        self._classes, self._answers = classes, answers
        self.read: dict[int, File] = {}
        """Those that can be read, in the order in which they were added."""
        self.problems: dict[int, str] = {}
        """Why each of the others cannot."""
        self._stamps: dict[int, object] = {}
        self.current: File
        """The one that is being labelled and audited."""

    def paths(self) -> dict[int, Path]:
        own = f"../{self._folder.name.removesuffix(SUFFIX)}"
        return {
            number: Path(os.path.normpath(self._folder / (path or own)))
            for number, path in self._database.rows("SELECT id, path FROM files ORDER BY id")
        }

    def open(
        self, path: Path, options: ReadOptions, pool: FileTexts | None = None, *, replaces: int = 0
    ) -> None:
        """Go to a file, which is added if it is new. ``pool`` is the file, if it has been read."""
        self._find_moved()
        path, paths = path.resolve(), self.paths()
        same = (n for n, own in paths.items() if own.resolve() == path)
        moved = (n for n, own in paths.items() if own.name == path.name and not own.exists())
        number = replaces or next(same, 0) or next(moved, 0)
        pool = pool or self._read(
            path, options, None if self._is_own(path) else self.fields(number)
        )
        self._check_fields(number, pool)
        # Whether a text has several labels is the project's to say, unless the user forbids it.
        stored = asdict(options) | {"multi_label": False if options.multi_label is False else None}
        with self._answers.changing(), self._database.writing() as db:
            cursor = db.execute(
                "INSERT INTO files VALUES (?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET (path, options, fields) = (?2, ?3, ?4)",
                [number or None, self._relative(path), json.dumps(stored), json.dumps(pool.fields)],
            )
            self._adopt(number := number or cursor.lastrowid or 0, pool)
        self.follow()
        self.choose(number)

    def resume(self) -> None:
        """Go to the file that was last worked on, or else the latest that can be read."""
        self._find_moved()
        self.follow()
        if not self.read:
            raise HandfulError(next(iter(self.problems.values()), "The project has no file."))
        last = self._database.note("file")
        self.choose(last if last in self.read else max(self.read))

    def __getitem__(self, number: int) -> File:
        if number not in self.read:
            raise HandfulError(self.problems.get(number, "That file has been removed."))
        return self.read[number]

    def choose(self, number: int) -> None:
        self.current = self[number]
        self._database.set_note("file", number)

    def remove(self, number: int) -> None:
        """Take a file out of the project. Its labels stay, and only an uploaded copy is deleted."""
        with self._answers.changing(), self._database.writing() as db:
            if not (others := self.read.keys() - {number}):
                raise HandfulError("A project needs a file. Add another first.")
            path = self.paths().get(number)
            db.execute("DELETE FROM files WHERE id = ?", [number])
            self.read = {n: each for n, each in self.read.items() if n in others}
            self.problems.pop(number, None)
            self.choose(self.current.id if self.current.id in others else max(others))
        if path and path.is_relative_to(self._folder):
            path.unlink(missing_ok=True)

    def follow(self) -> str | None:
        """Read the files that have changed, and say what has happened to those read before."""
        news = []
        with self._database.lock:
            for number, path in self.paths().items():
                if self._stamps.get(number) != (stamp := stamp_of(path)):
                    self._stamps[number], before = stamp, self.read.get(number)
                    problem = self._read_again(number, path)
                    if before:
                        news.append(problem or _difference(before, self.read[number]))
        return " ".join(news) or None

    def check_unchanged(self, file: File) -> None:
        """Refuse if the file on disk differs from the one read, whose rows would not line up."""
        if stamp_of(file.pool.path) != file.pool.stamp:
            raise HandfulError(f"{file.name} has changed and cannot be read. Mend it.")

    def fields(self, number: int = 0) -> Fields | None:
        """The columns that a file's texts were in or, for a new file, the latest one's."""
        query = "SELECT fields FROM files WHERE fields NOTNULL ORDER BY id = ? DESC, id DESC"
        rows = self._database.rows(query, number)
        return {key: tuple(x) for key, x in json.loads(rows[0][0]).items()} if rows else None

    def _read_again(self, number: int, path: Path) -> str | None:
        """Read a changed file. If that fails, keep what was read before, and return why."""
        ((options,),) = self._database.rows("SELECT options FROM files WHERE id = ?", number)
        try:
            pool = self._read(path, ReadOptions(**json.loads(options)), self.fields(number))
            with self._answers.changing():
                self._adopt(number, pool)
        except HandfulError as error:
            self.problems[number] = f"{path.name} cannot be read. {error}"
        return self.problems.get(number)

    def _read(self, path: Path, options: ReadOptions, fields: Fields | None) -> FileTexts:
        task = replace(self._task, multi_label=self._answers.multi_label or None)
        return FileTexts(path, options, task, fields)

    def _adopt(self, number: int, pool: FileTexts) -> None:
        draw = FileAudit(self._database, self._answers, number, pool)
        take_in(pool, number, draw, self._database, self._classes, self._answers)
        name = _shortest_name(pool.path, [x for n, x in self.paths().items() if n != number])
        self.read = dict(sorted((self.read | {number: File(number, name, pool, draw)}).items()))
        self._stamps[number] = pool.stamp
        self.problems.pop(number, None)
        if hasattr(self, "current"):
            self.current = self.read[self.current.id]

    def _is_own(self, path: Path) -> bool:
        return path.with_name(path.name + SUFFIX) == self._folder

    def _relative(self, path: Path) -> str:
        if self._is_own(path):
            return ""
        is_on_same_drive = path.anchor == self._folder.anchor
        return Path(os.path.relpath(path, self._folder) if is_on_same_drive else path).as_posix()

    def _find_moved(self) -> None:
        """Schema 2 stored whole paths. If one is gone, its end is looked for beside the project."""
        for number, stored in self._database.rows("SELECT id, path FROM files"):
            if PureWindowsPath(stored).anchor:  # of either system
                taken = {path for other, path in self.paths().items() if other != number}
                places = (x for x in self._places(stored) if x.exists() and x not in taken)
                if found := next(places, None):
                    with self._database.writing() as db:
                        query = "UPDATE files SET path = ? WHERE id = ?"
                        db.execute(query, [self._relative(found), number])

    def _places(self, stored: str) -> Iterator[Path]:
        yield Path(stored)
        for start in range(1, len(parts := PureWindowsPath(stored).parts)):
            yield from (above.joinpath(*parts[start:]) for above in self._folder.parents[:2])

    def _check_fields(self, number: int, pool: FileTexts) -> None:
        """Other columns would make other texts, which none of the labels belongs to."""
        if not number or (before := self.fields(number)) == pool.fields:
            return
        on_page = {
            key
            for key, each in self._answers.all().items()
            if each.state == "labelled" and each.source != "file" and each.file == number
        }
        if on_page and on_page.isdisjoint(pool.records):
            raise HandfulError(
                f"The labels so far are for the columns {before}, and not {pool.fields}. Use the "
                "same columns, or label a copy of the file."
            )


def _shortest_name(path: Path, others: list[Path]) -> str:
    n_parts = 1
    while any(x != path and x.parts[-n_parts:] == path.parts[-n_parts:] for x in others):
        n_parts += 1
    return "/".join(path.parts[-n_parts:])


def _difference(before: File, after: File) -> str:
    old, new = before.pool.records.keys(), after.pool.records.keys()
    return (
        f"{after.name} has changed, and was read again: {plural(len(new - old), 'new text')}, "
        f"{len(old - new):,} gone. Every label is kept."
    )
