"""What the live head is told, and what it answers. Texts go by key, and classes by number."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from handful.records import Record


@dataclass(frozen=True)
class Snapshot:
    classes: Mapping[int, str]
    candidates: Mapping[str, Record]
    open: Set[str]  # the candidates that may be asked
    shown: str | None  # the text that is being answered
    labelled: Sequence[tuple[Record, tuple[int, ...]]]  # oldest first
    seeds: Sequence[tuple[Record, tuple[int, ...]]]  # examples of the themes that became labels
    turn: int
    refused: Mapping[int, Set[str]] = field(default_factory=dict)  # texts said not to have a class
    copies: Mapping[str, int] = field(default_factory=dict)  # a candidate's rows, if more than one


@dataclass(frozen=True)
class Suggestions:
    queue: Sequence[str] = ()
    guesses: dict[str, tuple[int, ...]] = field(default_factory=dict)
    likely: dict[int, list[str]] = field(default_factory=dict)
    agreement: float = 0
    """The macro-F1 between its guesses with and without the last quarter of the answers."""
    is_reading: bool = False
    """Whether another refit would read more of the definitions, even with no new answer."""


@dataclass(frozen=True)
class Matches:
    """What a definition has been found to fit so far. Each list has the clearest case first."""

    keys: list[str]  # the open candidates that it fits
    missed: list[str]  # texts with the label that it does not fit
    extra: list[str]  # texts without the label that it does fit
    n_read: int
    is_done: bool
    is_read: bool  # False without an entailment model: ``keys`` are then the nearest in meaning
