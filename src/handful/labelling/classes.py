"""The project's codebook. A class keeps its number whatever it is renamed to.

Whatever changes it does so inside ``Answers.changing``.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from handful.errors import HandfulError
from handful.labelling.answers import Labels
from handful.labelling.database import Database
from handful.records import MAX_CLASSES, encodable
from handful.tables.cells import NO_LABELS
from handful.tables.labels import is_label, label_key
from handful.task.codebook import Codebook

MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Entry:
    name: str
    description: str = ""
    parent: str = ""
    code: str = ""
    was: tuple[str, ...] = ()


def classes_of(names: Iterable[str], class_of: Mapping[str, int | None]) -> Labels:
    """The classes that ``names`` stand for today. A deleted one is left out."""
    return tuple(sorted({label for name in names if (label := class_of[name])}))


class Classes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def entries(self) -> dict[int, Entry]:
        rows = self._database.rows(
            "SELECT id, name, description, parent, code, was FROM classes "
            "WHERE NOT is_split ORDER BY id"
        )
        return {
            label: Entry(name, description, parent, code, tuple(json.loads(was)))
            for label, name, description, parent, code, was in rows
        }

    def names(self) -> dict[int, str]:
        return {label: entry.name for label, entry in self.entries().items()}

    def codebook(self) -> Codebook:
        return _codebook(self.entries().values())

    def aliases(self, scope: Literal["given", "model"]) -> dict[str, int | None]:
        """The class that each name stands for, or None if that was deleted or split."""
        return dict(self._database.rows("SELECT name, class FROM aliases WHERE scope = ?", scope))

    def split_names(self, key: str) -> tuple[list[str], Labels]:
        """The names of a text's classes that have been split, and its other classes."""
        rows = self._database.rows(
            "SELECT DISTINCT id, name, is_split FROM labels JOIN classes ON id = class "
            "WHERE key = ? ORDER BY id",
            key,
        )
        return [name for _, name, gone in rows if gone], tuple(x for x, _, gone in rows if not gone)

    def given(self, name: str, *, from_file: bool = False, revive: bool = False) -> int | None:
        """The class of a name from the command line or a file, added if it is new.

        A present name outranks an earlier one. A name whose class was deleted on the page gives
        None, unless it is ``from_file`` or to be revived.
        """
        with self._database.writing() as db:
            names = self.names()
            known = {label_key(each): label for each, label in self.aliases("given").items()}
            known |= {label_key(each): label for label, each in names.items()}
            exact = {each: label for label, each in names.items()}
            label = exact.get(name, known.get(label_key(name)))
            if label is None and (from_file or revive or label_key(name) not in known):
                label = self.add(name, from_file=from_file)
            elif not from_file:
                db.execute("UPDATE classes SET from_file = 0 WHERE id = ?", [label])
            db.execute("REPLACE INTO aliases VALUES ('given', ?, ?)", [name, label])
            return label

    def named(self, name: str) -> int:
        """The class that has this name, added if none has."""
        known = {label_key(each): label for label, each in self.names().items()}
        return known.get(label_key(name)) or self.add(name)

    def add(self, name: str, *, from_file: bool = False) -> int:
        if len(self.names()) >= MAX_CLASSES:
            raise HandfulError(f"The limit is {MAX_CLASSES:,} labels. Merge some.")
        query = "INSERT INTO classes (name, from_file) VALUES (?, ?)"
        with self._database.writing() as db:
            self._reclaim(name := self._free(name))
            return db.execute(query, [name, from_file]).lastrowid or 0

    def edit(self, label: int, **changes: Any) -> None:
        """Change fields of a class's ``Entry``. If texts have its old name, that joins ``was``."""
        entries = self.entries()
        old = entries[self._existing(label)]
        new = replace(old, **changes)
        name = self._free(new.name, own=label)
        was = (*new.was, old.name) if name != old.name and self._is_used(label) else new.was
        description, parent, code = (
            encodable(text).strip() for text in (new.description, new.parent, new.code)
        )
        entries[label] = new = Entry(name, description, parent, code, tuple(dict.fromkeys(was)))
        _codebook(entries.values())  # which refuses a code that stands for two labels
        with self._database.writing() as db:
            db.execute(
                "UPDATE classes SET (name, description, parent, code, was, from_file) = "
                "(:name, :description, :parent, :code, :was, 0) WHERE id = :id",
                asdict(new) | {"was": json.dumps(new.was), "id": label},
            )
            if name != old.name:
                self._reclaim(name)
            if new.description != old.description:
                self._database.count_change()

    def merge(self, label: int, into: int) -> None:
        if self._existing(label) == self._existing(into):
            raise HandfulError("A label cannot be merged into itself. Choose another.")
        gone, kept = map(self.entries().__getitem__, (label, into))
        with self._database.writing() as db:
            db.execute("UPDATE OR REPLACE labels SET class = ? WHERE class = ?", [into, label])
            db.execute("UPDATE aliases SET class = ? WHERE class = ?", [into, label])
            db.execute("DELETE FROM classes WHERE id = ?", [label])
            self.edit(into, was=(*kept.was, *gone.was, gone.name))

    def split(self, label: int, names: Sequence[str]) -> None:
        """Replace a class by ``names``, and ask its texts again. A part may keep the old name."""
        old = self.entries()[self._existing(label)]
        if len(set(map(label_key, names))) < 2:
            raise HandfulError("A split needs two or more different names.")
        with self._database.writing() as db:
            db.execute("UPDATE classes SET is_split = 1 WHERE id = ?", [label])
            db.execute("UPDATE aliases SET class = NULL WHERE class = ?", [label])
            for part in [self.named(name) for name in names]:
                new = self.entries()[part]
                if label_key(new.name) == label_key(old.name):
                    self.edit(part, **asdict(old))
                else:
                    was = (*new.was, *old.was, old.name)
                    self.edit(part, parent=new.parent or old.parent, was=was)

    def delete(self, label: int) -> None:
        """Remove a class that ``Answers.drop_label`` has taken from its texts."""
        with self._database.writing() as db:
            db.execute("DELETE FROM classes WHERE id = ?", [self._existing(label)])

    def take(self, names: Sequence[str], codebook: Codebook, *, revive: bool) -> list[str]:
        """Add a codebook's labels, and make its renames, merges and splits. Others stay.

        Returns the names that were left out because they have been deleted on the page.
        """
        class_of = {name: self.given(name, revive=revive) for name in names}
        for old, heirs in codebook.heirs(names).items():
            entries = self.entries()
            present = {entry.name: label for label, entry in entries.items()}
            parts = [x for heir in heirs if (x := class_of[str(heir)]) in entries]
            others = [x for x in parts if x and x != present.get(old)]
            if old not in present or all(old in entries[x].was for x in others):
                continue  # there is no such label, or this has been done before
            if len(parts) == 1:
                self.merge(present[old], others[0])
            else:
                self.split(present[old], [entries[x].name for x in parts if x])
                if old in class_of:
                    class_of[old] = self.given(old)
        columns = {
            "description": codebook.descriptions,
            "parent": codebook.parents,
            "code": codebook.codes,
        }
        with self._database.writing() as db:  # so that two labels can swap their codes
            coded = [[class_of.get(name)] for name in codebook.codes]
            db.executemany("UPDATE classes SET code = '' WHERE id = ?", coded)
        for name, label in class_of.items():
            if entry := self.entries().get(label or 0):
                given = {field: each[name] for field, each in columns.items() if name in each}
                self.edit(label or 0, **given, was=(*entry.was, *codebook.was.get(name, ())))
        return [name for name, label in class_of.items() if label is None]

    def drop_unused(self) -> None:
        """Remove the classes that only a file had asked for, and that no text has any longer."""
        unused = "SELECT id FROM classes WHERE from_file EXCEPT SELECT class FROM labels"
        with self._database.writing() as db:
            db.execute(f"DELETE FROM aliases WHERE scope = 'given' AND class IN ({unused})")
            db.execute(f"DELETE FROM classes WHERE id IN ({unused})")

    def _reclaim(self, name: str) -> None:
        """Remove ``name`` from every class's ``was``, where it would now read as a split."""
        with self._database.writing() as db:
            db.execute(
                "UPDATE classes SET was = "
                "(SELECT json_group_array(value) FROM json_each(was) WHERE value != ?)",
                [name],
            )

    def _is_used(self, label: int) -> bool:
        return bool(self._database.rows("SELECT 1 FROM labels WHERE class = ? LIMIT 1", label))

    def _free(self, name: str, own: int | None = None) -> str:
        name = " ".join(encodable(name).split())
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise HandfulError(f"A label needs a name of 1 to {MAX_NAME_LENGTH} characters.")
        if not is_label(name) or name == NO_LABELS:
            raise HandfulError(f"In a table, {name!r} is not read as a label. Choose another name.")
        for label, other in self.names().items():
            if label != own and label_key(other) == label_key(name):
                raise HandfulError(
                    f"There is already a label {other!r}. Merge them, or choose another name."
                )
        return name

    def _existing(self, label: int) -> int:
        if label not in self.names():
            raise HandfulError("That label has been merged, split or deleted. Choose again.")
        return label


def _codebook(entries: Iterable[Entry]) -> Codebook:
    return Codebook.of({entry.name: asdict(entry) for entry in entries})
