"""Knowing a training text again, in a way that tells nothing to whoever gets the model.

A model holds a hash of each training text, keyed by a secret that stays with the user who trained
it. Without the secret, no guess at a text can be tested against the hashes.
"""

import hashlib
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from filelock import FileLock
from platformdirs import user_data_path

from handful.errors import warn
from handful.records import Record, copy_key

_KEYED = "key:"


@dataclass(frozen=True)
class Seen:
    # A stored format: "key:" and the secret's fingerprint, then the sorted hashes, joined by
    # spaces. Format 2 has no fingerprint, and plain hashes. None if the texts are unknown.
    marks: str | None

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        return cls(" ".join(map(_plain_hash, records))).keyed()

    def keyed(self) -> Self:
        """The marks under the user's secret, which is the only form to write to a folder."""
        if not self.marks or self.marks.startswith(_KEYED):
            return self
        try:
            secret = _read_secret() or _make_secret()
        except OSError as error:
            warn(
                f"Cannot write {_secret_file()} ({error.strerror}), so the model will not know "
                "its training texts in an audit. Set HANDFUL_KEY_FILE to a place that can be "
                "written."
            )
            return type(self)(None)
        hashes = sorted({_keyed_hash(each, secret) for each in self.marks.split()})
        return type(self)(" ".join([_fingerprint(secret), *hashes]))

    def including(self, records: Iterable[Record]) -> Self:
        """The marks of more training texts too, unless this user cannot read the present ones."""
        if not self.is_readable:
            return self
        marks = {*(self.keyed().marks or "").split(), *(self.of(records).marks or "").split()}
        return type(self)(" ".join(sorted(marks, key=lambda x: (not x.startswith(_KEYED), x))))

    def __len__(self) -> int:
        return sum(not each.startswith(_KEYED) for each in self._marks)

    @property
    def is_empty(self) -> bool:
        """Whether the model is known to have learned from no labelled text."""
        return self.marks == ""

    @property
    def is_readable(self) -> bool:
        return self.among([]) is not None

    def among(self, records: Iterable[Record]) -> list[bool] | None:
        """Which of ``records`` were trained on. None if this user cannot tell."""
        if self.marks is None:
            return None
        hashes: Iterable[str] = map(_plain_hash, records)
        if self.marks.startswith(_KEYED):
            secret = _read_secret()
            if not secret or _fingerprint(secret) not in self._marks:
                return None
            hashes = (_keyed_hash(each, secret) for each in hashes)
        return [each in self._marks for each in hashes]

    @cached_property
    def _marks(self) -> set[str]:
        return set((self.marks or "").split())


def _plain_hash(record: Record) -> str:
    text = "\n".join(copy_key(record)).encode(errors="replace")
    return hashlib.blake2b(text, digest_size=4, person=b"handful").hexdigest()


def _keyed_hash(plain: str, secret: bytes) -> str:
    return hashlib.blake2b(plain.encode(), digest_size=6, key=secret).hexdigest()


def _fingerprint(secret: bytes) -> str:
    return _KEYED + _keyed_hash("fingerprint", secret)


def _secret_file() -> Path:
    default = user_data_path("handful", appauthor=False) / "key"
    return Path(os.environ.get("HANDFUL_KEY_FILE") or default)


def _read_secret() -> bytes | None:
    with suppress(OSError):
        if content := _secret_file().read_bytes():
            return hashlib.sha256(content).digest()
    return None


def _make_secret() -> bytes:
    """The user's secret, which the first training makes."""
    file = _secret_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        file.touch(0o600)
        if not file.stat().st_size:
            file.write_text(secrets.token_hex(32))
    return hashlib.sha256(file.read_bytes()).digest()
