"""A file's audit: its rows in a fixed random order, of which the first so many are answered.

A row's place in that order, from 0 to 1, is a hash of its text and of which copy of it the row is.
Sorting the file changes nothing, and rows that are added fall at random among the others. The
audit is the rows before the first one that has not been asked, so it is a random sample of the
file as it is now.
"""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property

from handful.labelling.answers import Answer, Answers
from handful.labelling.database import Database
from handful.labelling.pool import FileTexts, hashed

ENOUGH_ROWS = 100
"""Which give an accuracy to within 10 points."""


@dataclass(frozen=True)
class AuditSoFar:
    rows: list[int]
    """Positions in the file, in the order of the draw. Skipped rows are among them."""
    next: str | None
    """The text to ask now."""
    n_waiting: int
    """How many new texts must be asked before all that was audited earlier counts again."""

    @property
    def is_done(self) -> bool:
        return len(self.rows) >= ENOUGH_ROWS or self.next is None


class FileAudit:
    def __init__(self, database: Database, answers: Answers, file: int, pool: FileTexts) -> None:
        self._database, self._answers, self._file, self._pool = database, answers, file, pool

    @property
    def was_brought(self) -> bool:
        """Whether it began with rows that only the file says were drawn at random."""
        return bool(self._database.rows("SELECT 1 FROM draws WHERE file = ? LIMIT 1", self._file))

    def drawn(self, also: Set[str] = frozenset()) -> AuditSoFar:
        """The audit so far: the rows in random order, up to the first that has not been asked.

        Texts for training are passed over, except those in ``also``.
        """
        keys, answers, order = self._pool.row_keys, self._answers, iter(self._order)
        rows = []
        for row in order:
            if _is_unasked(answers[first := keys[row]]):
                break
            if answers[first].use == "audit" or first in also:
                rows.append(row)
        else:
            return AuditSoFar(rows, None, 0)
        further = {
            key
            for key in answers.keys_in("audit")
            if key in self._pool.records
            and answers[key].file == self._file
            and answers[key].state != "open"
        } - {keys[row] for row in rows}
        waiting = {first} if further else set()
        while further:
            further.discard(key := keys[next(order)])
            if _is_unasked(answers[key]):
                waiting.add(key)
        return AuditSoFar(rows, first, len(waiting))

    def later(self) -> set[str]:
        """The texts that were labelled for training after a tenth of the audit had been answered.

        They could have been drawn, so the audit stands for them too. If they were taken out as
        known, a label that someone has searched for would be counted twice.
        """
        audited = {self._pool.row_keys[row] for row in self.drawn().rows}
        found, n_audited = set(), 0
        for key, each in self._answers.all().items():
            n_audited += key in audited
            is_for_training = each.training_labels is not None and each.source != "file"
            if is_for_training and 10 * n_audited > len(audited):
                found.add(key)
        return found & self._pool.records.keys()

    def n_drawable(self, also: Set[str] = frozenset()) -> int:
        """The rows that the audit stands for: all but those that serve for training."""
        answers = self._answers
        return sum(
            count
            for key, count in self._pool.copies.items()
            if answers[key].use == "audit" or _is_unasked(answers[key]) or key in also
        )

    def bring(self, drawn: Set[int]) -> None:
        """Record an audit that came with the file, unless all its texts are recorded already.

        If it has a tenth of the rows, they get the places up to 0.1 and the others those above.
        """
        query = "SELECT key FROM draws WHERE file = ? AND is_drawn"
        recorded = {key for (key,) in self._database.rows(query, self._file)}
        if recorded.issuperset(self._pool.row_keys[row] for row in drawn):
            return
        copies = [(key, copy, row in drawn) for row, key, copy in self._copies()]
        share = sum(is_drawn for *_, is_drawn in copies) / len(copies)
        rows = [
            (self._file, key, copy, at * share if is_drawn else share + at * (1 - share), is_drawn)
            for key, copy, is_drawn in copies
            for at in [_place(key, copy)]
        ]
        with self._database.writing() as db:
            db.execute("DELETE FROM draws WHERE file = ?", [self._file])
            db.executemany("INSERT INTO draws VALUES (?, ?, ?, ?, ?)", rows)

    @cached_property
    def _order(self) -> list[int]:
        rows = self._database.rows("SELECT key, copy, place FROM draws WHERE file = ?", self._file)
        recorded = {(key, copy): place for key, copy, place in rows}
        places = {
            row: recorded[key, copy] if (key, copy) in recorded else _place(key, copy)
            for row, key, copy in self._copies()
        }
        return sorted(places, key=places.__getitem__)

    def _copies(self) -> Iterator[tuple[int, str, int]]:
        """Each row that has a text, with its key and how many rows had that text before it."""
        seen = Counter[str]()
        for row, key in enumerate(self._pool.row_keys):
            if key:
                yield row, key, seen[key]
                seen[key] += 1


def _place(key: str, copy: int) -> float:
    """Stores rely on this order, so it must never change."""
    digits = hashed(f"{key} {copy}")
    return float(int(digits, 16) / 16 ** len(digits))


def _is_unasked(answer: Answer) -> bool:
    """A text that was only skipped while labelling can be drawn. One for training cannot."""
    if answer.use is None:
        return answer.state in ("open", "skipped")
    return answer.use == "audit" and answer.state == "open"
