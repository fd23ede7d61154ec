"""What the commands that only predict need of a model, be it trained or exported."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from handful._util.progress import Advance, ignore, scaled, track
from handful.errors import HandfulError, note, plural
from handful.model.decision import Decision
from handful.model.seen import Seen
from handful.records import Floats, Label, Record, is_blank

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

    def has_seen(self, records: Sequence[Record]) -> list[bool] | None:
        """Which records it was trained on, or None if it cannot tell."""


def check_working(model: Predictor) -> None:
    """Raises ValueError unless a text gets one number for each label."""
    logits = model.outputs([dict.fromkeys(model.fields, "a probe")], ignore).logits
    if model.decision.probabilities(logits).shape != (1, len(model.labels)):
        raise ValueError(f"it has {len(model.labels)} labels, and scores {logits.shape[1]}")


def check_novelty(model: Predictor) -> None:
    if not model.has_novelty:
        raise HandfulError(NO_NOVELTY)


def chunked(records: Iterable[Record]) -> Iterator[list[Record]]:
    records = iter(records)
    while chunk := list(islice(records, CHUNK_ROWS)):
        yield chunk


def predict_chunk(
    model: Predictor, records: Sequence[Record], advance: Advance = ignore, *, novelty: bool = False
) -> tuple[NDArray[np.float64], int]:
    """Probabilities (rows, classes), with NaN for a blank record, and the number shortened.

    With ``novelty``, that is one more column, the last.
    """
    if novelty:
        check_novelty(model)
    result, n_shortened = np.full((len(records), len(model.labels) + 1), np.nan), 0
    rows = [
        row for row, record in enumerate(records) if not is_blank(record, model.decision.ignore)
    ]
    advance(len(records) - len(rows))
    if rows:
        logits, novel, n_shortened, _ = model.outputs(
            [records[row] for row in rows], scaled(advance, len(rows))
        )
        result[rows] = np.column_stack([model.decision.probabilities(logits), novel])
    return result if novelty else result[:, :-1].copy(), n_shortened


def stream_probabilities(
    model: Predictor, records: Iterable[Record], advance: Advance = ignore, *, novelty: bool = False
) -> Iterator[NDArray[np.float64]]:
    """``predict_chunk`` in flat memory. ``advance`` gets rows."""
    parts = chunked(records)
    return tally_shortened(predict_chunk(model, part, advance, novelty=novelty) for part in parts)


def all_probabilities(
    model: Predictor,
    records: Sequence[Record],
    description: str = "Predicting",
    *,
    novelty: bool = False,
) -> NDArray[np.float64]:
    with track(description, len(records)) as advance:
        chunks = list(stream_probabilities(model, records, advance, novelty=novelty))
    return np.concatenate([np.empty((0, len(model.labels) + novelty)), *chunks])


def all_novelty(model: Predictor, records: Sequence[Record]) -> NDArray[np.float64]:
    check_novelty(model)
    return all_probabilities(model, records, "Looking for novel texts", novelty=True)[:, -1]


def tally_shortened(
    results: Iterable[tuple[NDArray[np.float64], int]],
) -> Iterator[NDArray[np.float64]]:
    n_rows = 0
    for probabilities, n_shortened in results:
        n_rows += n_shortened
        yield probabilities
    report_shortened(n_rows)


def report_shortened(n_rows: int) -> None:
    if n_rows:
        note(f"Shortened the text of {plural(n_rows, 'row')} to fit the maximum length.")
