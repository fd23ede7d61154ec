"""The store's SQLite file: brought up to date, backed up, and watched for other programs."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from handful._util.outputs import staged
from handful.errors import HandfulError
from handful.labelling.schema import STEPS

_BACKUPS_SHARE_OF_TIME = 0.02
_N_ANSWERS_GIVEN = "SELECT TOTAL(revision) FROM answers"  # this never falls


class Database:
    """A change is on disk when its ``writing`` block ends."""

    def __init__(self, path: Path) -> None:
        self.notice: str | None = None
        self._path = path
        self._backup = path.with_stem(f"{path.stem}.backup")
        self.lock = threading.RLock()
        """Also guards what is kept in memory of the store."""
        self._next_backup, self._n_backed_up = 0.0, -1
        if not path.exists():
            if self._backup.exists():
                raise self._lost("is missing")
            with closing(sqlite3.connect(":memory:")) as new:
                _migrate(new, 0)
                _copy(new, path)
        try:
            self._db = sqlite3.connect(path, check_same_thread=False)
            try:
                self._open()
            except BaseException:
                self._db.close()
                raise
        except sqlite3.OperationalError as error:
            raise HandfulError(f"Cannot open {path}: {error}. Check the disk.") from error
        except sqlite3.Error as error:
            raise self._lost("is damaged") from error
        self._seen = self._identity()

    def close(self) -> None:
        self._next_backup = 0.0
        with self.lock, closing(self._db), suppress(HandfulError):
            self.back_up()

    def rows(self, query: str, *values: object) -> list[Any]:
        with self.lock:
            self._check_untouched()
            return self._db.execute(query, values).fetchall()

    def note(self, name: str) -> Any:
        rows = self.rows("SELECT value FROM notes WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_note(self, name: str, value: object) -> None:
        with self.writing() as db:
            db.execute("REPLACE INTO notes VALUES (?, ?)", [name, json.dumps(value)])

    def count_change(self) -> None:
        """Note that the training labels or definitions have changed, which outdates the model."""
        with self.writing() as db:
            db.execute("UPDATE notes SET value = value + 1 WHERE name = 'changes'")

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which those inside it join."""
        with self.lock:
            if self._db.in_transaction:
                yield self._db
                return
            self._check_untouched()
            try:
                with self._db:
                    self._db.execute("BEGIN")
                    yield self._db
            except sqlite3.OperationalError as error:
                self._seen = self._identity()  # a failed write also counts as a new version
                raise HandfulError(f"Not saved: {error}. Check the disk, and try again.") from error

    def back_up(self) -> None:
        """If anything has changed, and the last backup was not just now."""
        with self.lock:
            self._check_untouched()
            start = time.monotonic()
            if self._db.total_changes != self._n_backed_up and start >= self._next_backup:
                _copy(self._db, self._backup)
                self._n_backed_up = self._db.total_changes
                self._next_backup = start + (time.monotonic() - start) / _BACKUPS_SHARE_OF_TIME

    def _open(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(STEPS):
            raise HandfulError(
                f"{self._path} has schema version {version}, and this handful reads up to "
                f"{len(STEPS)}. Upgrade handful."
            )
        if not version:
            raise self._lost("has been emptied")
        if self._db.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise self._lost("is damaged")
        # Without fullfsync, a Mac leaves the change in the drive's cache.
        self._db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;")
        if version < len(STEPS):
            _copy(self._db, self._path.with_stem(f"{self._path.stem}.version-{version}"))
            _migrate(self._db, version)
        self._db.execute("PRAGMA foreign_keys = ON")
        if self._n_answers_in_backup() > self._db.execute(_N_ANSWERS_GIVEN).fetchone()[0]:
            kept = self._path.with_stem(f"{self._path.stem}.{time.strftime('%Y%m%d-%H%M%S')}")
            self._backup.rename(kept)
            self.notice = (
                f"{self._path} has been replaced by an older copy. The newer labels are kept in "
                f"{kept}. To have them back, stop handful and copy that over {self._path.name}."
            )

    def _n_answers_in_backup(self) -> float:
        if self._backup.exists():
            with suppress(sqlite3.Error), closing(sqlite3.connect(self._backup)) as backup:
                return float(backup.execute(_N_ANSWERS_GIVEN).fetchone()[0])
        return 0

    def _identity(self) -> tuple[int | None, int | None]:
        """Which file is at the path, and a number that only others' writes to ours change."""
        inode = version = None
        with suppress(OSError):
            inode = self._path.stat().st_ino
        with suppress(sqlite3.Error):
            (version,) = self._db.execute("PRAGMA data_version").fetchone()
        return inode, version

    def _check_untouched(self) -> None:
        if self._db.in_transaction or (found := self._identity()) == self._seen:
            return
        if found[1] == self._seen[1] and self._db.total_changes != self._n_backed_up:
            _copy(self._db, self._backup)  # the file that we opened is still whole
            self._n_backed_up = self._db.total_changes
        raise self._lost("was replaced or changed by another program, such as a sync client")

    def _lost(self, what: str) -> HandfulError:
        if not self._backup.exists():
            return HandfulError(
                f"{self._path} {what}. Restore it from a copy, or move it away to start afresh."
            )
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(self._backup.stat().st_mtime))
        return HandfulError(
            f"{self._path} {what}. The labels up to {when} are kept in {self._backup}. With "
            f"handful stopped, copy that over {self._path.name}, or move the folder away to "
            "start afresh."
        )


def _migrate(db: sqlite3.Connection, version: int) -> None:
    db.executescript(f"BEGIN; {''.join(STEPS[version:])} PRAGMA user_version={len(STEPS)}; COMMIT;")


def _copy(db: sqlite3.Connection, path: Path) -> None:
    try:
        with staged(path) as draft:
            draft.touch(0o600)
            with closing(sqlite3.connect(draft)) as copy:
                db.backup(copy)
    except sqlite3.Error as error:
        raise HandfulError(f"Cannot write {path}: {error}. Check the disk.") from error
