"""Features that have been computed once, in one SQLite file of the user's own.

It holds hashes and numbers, and no text. Nothing depends on it: whatever goes wrong is a miss.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from handful.defaults import FEATURE_CACHE_BYTES
from handful.errors import note
from handful.records import Floats

_SECONDS_TO_WAIT = 10
_TABLE = "CREATE TABLE IF NOT EXISTS features (key BLOB UNIQUE, vector BLOB, checksum INTEGER)"
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_locked: set[Path] = set()  # files that were waited for in vain, and are not waited for again


def cache_file() -> Path:
    return Path(os.environ.get("HANDFUL_CACHE") or user_cache_path("handful")) / "features.sqlite"


def recall(keys: Sequence[bytes]) -> dict[bytes, Floats]:
    found: dict[bytes, Floats] = {}
    with suppress(OSError, sqlite3.Error), _connect() as database:
        for key in keys:
            query = "SELECT vector, checksum FROM features WHERE key = ?"
            for vector, checksum in database.execute(query, [key]):
                if isinstance(vector, bytes) and zlib.crc32(key + vector) == checksum:
                    found[key] = np.frombuffer(vector, "<f4")
    return found


def remember(features: Mapping[bytes, Floats]) -> None:
    """The oldest rows make room for these."""
    vectors = {key: row.astype("<f4").tobytes() for key, row in features.items()}
    with suppress(OSError, sqlite3.Error):
        cache_file().parent.mkdir(0o700, parents=True, exist_ok=True)
        cache_file().touch(0o600)
        with _connect() as database, database:
            database.execute(_TABLE)
            database.executemany(
                "INSERT OR REPLACE INTO features VALUES (?, ?, ?)",
                [(key, vector, zlib.crc32(key + vector)) for key, vector in vectors.items()],
            )
            oldest = "DELETE FROM features WHERE rowid < (SELECT min(rowid) + 32 FROM features)"
            while _bytes_in_use(database) > FEATURE_CACHE_BYTES:
                if not database.execute(oldest).rowcount:
                    break


@contextmanager
def _connect() -> Iterator[sqlite3.Connection]:
    file = cache_file()
    address = f"{file.absolute().as_uri()}?mode=rw"  # which creates no file
    try:
        seconds = 0 if file in _locked else _SECONDS_TO_WAIT
        with closing(sqlite3.connect(address, seconds, uri=True)) as database:
            yield database
    except sqlite3.DatabaseError as error:
        code = error.sqlite_errorcode & 0xFF
        if code in _DAMAGED:
            file.unlink()
        elif code == sqlite3.SQLITE_BUSY and file not in _locked:
            _locked.add(file)
            note(f"Another program has locked the cache {file}. Going on without it.")
        raise


def _bytes_in_use(database: sqlite3.Connection) -> int:
    query = (
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    return int(database.execute(query).fetchone()[0])
