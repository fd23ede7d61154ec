"""A pool as a draw knows it: a hash of each row's text, which is all that is kept in memory."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from handful.records import Indices, Mask, Record, copy_key, is_blank

_ROW = np.dtype([("key", "u8"), ("is_filled", "?"), ("has_text", "?")])


def text_hash(record: Record) -> int:
    """Equal for copies of a text. Sheets hold sums of these, so this must never change."""
    text = "\n".join(copy_key(record)).encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest())


@dataclass(frozen=True, eq=False)
class HashedPool:
    """The rows of one or more files, one file after another."""

    keys: NDArray[np.uint64]
    is_filled: Mask  # not blank
    has_text: Mask  # nor one of the texts that the task ignores
    files: Mapping[str, range]

    @classmethod
    def of(cls, files: Mapping[str, Iterable[Record]], ignore: Collection[str]) -> Self:
        def describe(record: Record) -> tuple[int, bool, bool]:
            is_filled = not is_blank(record)
            return (
                text_hash(record),
                is_filled,
                is_filled and not (ignore and is_blank(record, ignore)),
            )

        parts = [np.fromiter(map(describe, records), _ROW) for records in files.values()]
        ends, rows = np.cumsum([0, *map(len, parts)]).tolist(), np.concatenate(parts)
        spans = dict(zip(files, map(range, ends, ends[1:]), strict=True))
        return cls(rows["key"], rows["is_filled"], rows["has_text"], spans)

    def __len__(self) -> int:
        return len(self.keys)

    def filled_in(self, span: range) -> Indices:
        return span.start + np.flatnonzero(self.is_filled[span.start : span.stop])

    def fingerprint(self, span: range) -> str:
        """The sum of the filled rows' keys, which sorting the rows does not change."""
        return f"{self.keys[self.filled_in(span)].sum():016x}"

    def find(self, fingerprint: str, n_rows: int) -> range | None:
        """The run of ``n_rows`` filled rows with that fingerprint, whatever lies around it."""
        rows = np.flatnonzero(self.is_filled)
        sums = np.cumulative_sum(self.keys[rows], include_initial=True)
        starts = np.flatnonzero(sums[n_rows:] - sums[:-n_rows] == int(fingerprint, 16))
        return range(rows[starts[0]], rows[starts[0] + n_rows - 1] + 1) if len(starts) else None

    def file_at(self, row: int) -> str:
        return next(name for name, span in self.files.items() if row in span)
