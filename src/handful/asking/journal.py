"""The answers that have been paid for, kept so that no question is asked twice."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from handful._util.outputs import write_error
from handful.errors import HandfulError

_HEADER = b'"handful: the answers of an LLM"'


def request_key(*request: object) -> str:
    return hashlib.sha256(json.dumps(request).encode()).hexdigest()


class AnswerJournal:
    """After a header, a line for each answer: its request's key, and the reply. It holds no text.

    Without a path, nothing is written.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.replies: dict[str, str] = {}
        header, *lines = (path.read_bytes() if path and path.exists() else b"").split(b"\n")
        if not _HEADER.startswith(header) or (lines and not header):
            raise HandfulError(f"{path} is no journal of answers. Give the name of a new file.")
        for line in lines:
            with suppress(ValueError):  # a line that a kill has torn
                key, reply = json.loads(line)
                self.replies[key] = reply

    def add(self, key: str, reply: str) -> None:
        self.replies[key] = reply
        if self._path is None:
            return
        try:
            with self._path.open("ab") as file:
                # The line break comes first, which also ends a torn line.
                file.write(_HEADER[file.tell() :] + b"\n" + json.dumps([key, reply]).encode())
        except OSError as error:
            raise write_error(self._path, error) from error
