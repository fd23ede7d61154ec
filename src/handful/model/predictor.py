"""What the commands that only predict need of a model, be it trained or exported."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from handful._util.parts import in_parts
from handful._util.progress import Advance, ignore
from handful.errors import HandfulError, note, plural
from handful.model.decision import Decision
from handful.model.seen import Seen
from handful.records import Floats, Label, Record

# Enough rows to fill batches with clozes of one length, and few enough to lose little to Ctrl-C.
CHUNK_ROWS = 512
NO_NOVELTY = (
    "This model cannot tell novel texts. Train it again with the default or the fast recipe (a "
    "paper's needs --set encoder=auto), on at least 3 texts a class. For an export, export that."
)


class Outputs(NamedTuple):
    logits: Floats  # (records, classes)
    novelty: Floats  # (records,): NaN from a model that has none
    n_shortened: int
    view_logits: Floats | None = None  # (records, views, classes), weighted: they add up to logits


class Predictor(Protocol):
    @property
    def labels(self) -> tuple[Label, ...]: ...

    @property
    def decision(self) -> Decision: ...

    @property
    def fields(self) -> tuple[str, ...]: ...

    @property
    def columns(self) -> Mapping[str, Sequence[str]]:
        """The columns that filled each field in training."""

    @property
    def has_novelty(self) -> bool: ...

    def outputs(self, records: Sequence[Record], advance: Advance) -> Outputs:
        """For records that are not blank. ``advance`` gets shares of the work, adding up to 1."""

    @property
    def seen(self) -> Seen: ...

    def with_decision(self, decision: Decision) -> Self: ...


def check_working(model: Predictor) -> None:
    """Raises ValueError unless a text gets one number for each label."""
    logits = model.outputs([dict.fromkeys(model.fields, "a probe")], ignore).logits
    if model.decision.probabilities(logits).shape != (1, len(model.labels)):
        raise ValueError(f"it has {len(model.labels)} labels, and scores {logits.shape[1]}")


def check_novelty(model: Predictor) -> None:
    if not model.has_novelty:
        raise HandfulError(NO_NOVELTY)


def chunked(records: Iterable[Record]) -> Iterator[list[Record]]:
    return in_parts(records, CHUNK_ROWS)


def report_shortened(n_rows: int) -> None:
    if n_rows:
        note(f"Shortened the text of {plural(n_rows, 'row')} to fit the maximum length.")
