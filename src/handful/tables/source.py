"""The bytes behind a table, in a file that can be read many times."""

import codecs
import gzip
import hashlib
import shutil
import sys
import tempfile
import unicodedata
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any, TextIO

from handful._util.outputs import NO_ROOM, STANDARD_STREAM
from handful.errors import HandfulError, listing, note
from handful.tables import limits
from handful.tables.options import ReadOptions

ZIP_MAGIC = b"PK\x03\x04"
_GZIP_MAGIC = b"\x1f\x8b"
_DETECTED_BYTES = 2**24
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "content.xml"}


class Source:
    """A file or a folder, and how to read it. Pipes and archives are first copied out to a file."""

    def __init__(self, path: str | Path, options: ReadOptions) -> None:
        piped = str(path) == STANDARD_STREAM
        self.name = "standard input" if piped else str(path)
        self.given = path  # ``path`` may become that of a copy
        self.path, self.options = Path(path), options
        self.suffix = self.path.suffix.lower()
        if piped and sys.stdin.isatty():
            raise HandfulError("Nothing is piped to standard input. Give a file in place of '-'.")
        try:
            if piped:
                self._copy(sys.stdin.buffer)
            elif self.path.is_dir():
                return
            elif not self.path.is_file():
                with self.path.open("rb") as pipe:
                    self._copy(pipe)
            self._unpack()
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise self.damaged(error) from error
        except OSError as error:
            fix = "Check the path"
            if error.errno in NO_ROOM:
                fix = f"It is copied to {tempfile.gettempdir()}: make room there, or set TMPDIR"
            elif isinstance(error, PermissionError):
                fix = "Close it if another program such as Excel has it open, or ask for access"
            raise HandfulError(
                f"Cannot read {self.name}: {error.strerror or error}. {fix}."
            ) from error

    @cached_property
    def encoding(self) -> str:
        """The user's choice; or UTF-8 if the file is; or what chardet makes of it."""
        given, data = self.options.encoding, self.head(_DETECTED_BYTES)
        try:
            "a".encode(given or "utf-8")
        except LookupError:
            raise HandfulError(
                f"Unknown encoding {given!r}. Use a name such as utf-8, cp1252 or gb18030."
            ) from None
        if data.startswith(codecs.BOM_UTF8):
            return "utf-8-sig"
        if _is_utf8(data) and data.count(0) <= len(data) / 10 + 2:  # UTF-16 is half zeros
            return codecs.lookup(given or "utf-8").name
        encoding = codecs.lookup(given).name if given else _detect(data, self.name)
        if encoding is None or not _is_text(data[: 2**14].decode(encoding, "ignore").rstrip("\0")):
            raise HandfulError(
                f"{self.name} is neither a table nor text{f' in {given}' if given else ''}. "
                "Open it in the program that made it, and save it as CSV or xlsx."
            )
        return encoding

    def read_as_written(self, **how: Any) -> None:
        """For a file that handful wrote: drop the flags that describe a command's other files."""
        unset: dict[str, Any] = dict.fromkeys(["sheet", "input_format", "separator", "quote"])
        if _is_utf8(self.head(_DETECTED_BYTES)):
            unset["encoding"] = None
        self.options = replace(self.options, **unset | how)

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """The decoded file, with its line ends as they are."""
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                yield file
        except UnicodeDecodeError as error:
            with self.path.open(encoding=self.encoding, errors="replace") as file:
                number = next((n for n, line in enumerate(file, 1) if "\ufffd" in line), 1)
            raise HandfulError(
                f"{self.name} line {number} is not valid {self.encoding}. Retype its special "
                "characters and save the file as UTF-8, or pass --encoding."
            ) from error
        except UnicodeError as error:  # UTF-16 without its byte-order mark
            raise HandfulError(f"{self.name} is not {self.encoding}. Check --encoding.") from error

    def lines(self) -> Iterator[str]:
        """Lines with their ends. Only CR and LF end a line, unlike in ``str.splitlines``."""
        limit = limits.MAX_CELL_CHARS
        with self.text() as file:
            for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise limits.cell_too_long(f"{self.name} line {number}")
                yield line

    def files(self) -> list[Path]:
        """The file itself, or all that a folder holds and does not hide, in order."""
        if not self.path.is_dir():
            return [self.path]
        found = (path for path in self.path.rglob("*") if path.is_file())
        return sorted(path for path in found if not _is_hidden(path.relative_to(self.path)))

    def digest(self) -> str:
        digest = hashlib.sha256()
        for path in self.files():
            digest.update(bytes(path.relative_to(self.path)))
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def damaged(self, cause: BaseException) -> HandfulError:
        return HandfulError(
            f"Cannot read {self.name}, which is damaged, cut short or locked ({cause}). "
            "Save or download it again, without a password."
        )

    def _unpack(self) -> None:
        magic = self.head(4)
        if magic.startswith(_GZIP_MAGIC):
            self.suffix = PurePath(self.name.lower().removesuffix(".gz")).suffix
            with gzip.open(self.path) as packed:
                self._copy(packed, packed=True)
        elif magic == ZIP_MAGIC:
            with zipfile.ZipFile(self.path) as archive:
                if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                    self._extract(archive)

    def _extract(self, archive: zipfile.ZipFile) -> None:
        files = [info for info in archive.infolist() if not info.is_dir()]
        members = [info for info in files if not _is_hidden(PurePath(info.filename))]
        if len(members) != 1:
            raise HandfulError(
                f"{self.name} holds {listing([info.filename for info in members]) or 'nothing'}, "
                "not one table. Unzip it and give the files that you want."
            )
        self._check_unpacked(members[0].file_size)
        self.suffix = PurePath(members[0].filename).suffix.lower()
        with archive.open(members[0]) as member:
            self._copy(member, packed=True)

    def _copy(self, stream: IO[bytes] | gzip.GzipFile, *, packed: bool = False) -> None:
        folder = Path(tempfile.mkdtemp(prefix="handful-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = folder / "table"
        with self.path.open("wb") as copy:
            while block := stream.read(2**20):
                copy.write(block)
                if packed:
                    self._check_unpacked(copy.tell())

    def _check_unpacked(self, size: int) -> None:
        if size > limits.MAX_UNPACKED_BYTES:
            raise HandfulError(
                f"{self.name} unpacks to more than the limit of "
                f"{limits.MAX_UNPACKED_BYTES / 2**30:g} GiB. Unpack it and give the unpacked file."
            )


def _is_utf8(start: bytes) -> bool:
    """Whether valid non-ASCII characters outnumber invalid bytes, as they do in damaged UTF-8."""
    text = codecs.getincrementaldecoder("utf-8")("ignore").decode(start)
    n_valid = len(text) - len(text.encode("ascii", "ignore"))
    return n_valid >= len(start) - len(text.encode())


def _is_text(start: str) -> bool:
    """False if over 5% are control or unassigned characters, as when a binary file is decoded."""
    odd = [c for c in start if unicodedata.category(c) in ("Cc", "Co", "Cn") and not c.isspace()]
    return len(odd) <= len(start) / 20 + 4


def _detect(data: bytes, name: str) -> str | None:
    import chardet

    found = chardet.detect(data, max_bytes=len(data))
    if found["encoding"] is None:
        return None
    encoding = codecs.lookup(found["encoding"]).name
    if (encoding, found["language"]) == ("iso8859-15", "en"):
        encoding = "cp1252"  # they tie in English, where a typed apostrophe would become Ž
    if not encoding.startswith("utf"):
        words = (word for word in data.decode(encoding, "replace").split() if not word.isascii())
        sample = " ".join(word[:20] for word in islice(words, 3))
        note(f"{name} is read as {encoding}, which gives {sample!r}; --encoding overrides it.")
    return encoding


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)
