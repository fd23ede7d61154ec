"""Drawing an audit of a pool, for Python and ``handful select --audit``."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from handful import defaults
from handful._util.progress import track
from handful._util.sampling import check_count
from handful.annotations import Annotation
from handful.audits.drawing import DrawnRow, audit_priorities, draw_rows
from handful.audits.pool import Pool
from handful.errors import HandfulError, note
from handful.model.predictions import predict_rows, stream_predictions
from handful.model.predictor import Predictor
from handful.records import Record
from handful.storage.manifest import MANIFEST
from handful.storage.opening import find_folder, open_predictor
from handful.tables import to_records
from handful.tables.given import given_annotations
from handful.task import Task


def open_model(name: str | os.PathLike[str] | None, device: str | None) -> Predictor | None:
    """None for a pretrained model, which has no answers to stratify by."""
    folder = find_folder(name) if name else None
    return open_predictor(folder, device) if folder and (folder / MANIFEST).exists() else None


def draw_audit(
    records: Callable[[], Iterable[Record]],
    *,
    n: int | None,
    seed: int,
    ignore: Sequence[str],
    earlier: Sequence[Annotation] = (),
    model: Predictor | None = None,
) -> list[DrawnRow]:
    """``records`` starts a pass over the pool. With a ``model``, the draw is stratified."""
    ignore = [*ignore, *(model.decision.ignore if model else ())]
    pool, priorities = Pool.of({"the pool": records()}, ignore), None
    if model:
        with track("Predicting", len(pool)) as advance:
            found = predict_rows(model, []).joined(stream_predictions(model, records(), advance))
        priorities = audit_priorities(found.probabilities, found.likeliest)
        note("The draw is stratified by the model's answers. Every figure allows for that.")
    return draw_rows(pool, n or defaults.AUDIT_ROWS, seed, earlier=earlier, priorities=priorities)


def audit_of_texts(
    texts: Any,
    earlier: Any,
    task: Task,
    *,
    n: int | None,
    seed: int,
    model: str | os.PathLike[str] | None,
    device: str | None,
    picks: bool,
) -> list[int]:
    """``handful.select`` for an audit. ``earlier`` is True, or the labels of the one to extend."""
    if picks:
        raise HandfulError(
            "An audit is a random sample of the whole pool. Leave out strategy, look_for and "
            "candidates, or else audit."
        )
    predictor = open_model(model, device)
    fields = predictor.fields if predictor else task.fields
    records, columns = to_records(texts, fields, predictor.columns if predictor else None)
    given = []
    if not isinstance(earlier, bool | np.bool_):
        given = given_annotations(earlier, records, task, list(columns), columns, "audit")
    n = None if n is None else check_count("n", n, 1)
    return [
        *draw_audit(
            lambda: records, n=n, seed=seed, ignore=task.ignore, earlier=given, model=predictor
        )
    ]
