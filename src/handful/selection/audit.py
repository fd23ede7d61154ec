"""Drawing an audit of a pool, for ``handful.select``."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from handful import defaults
from handful._util.sampling import check_count
from handful.annotations import Annotation
from handful.audits.drawing import DrawnRow, audit_priorities, draw_rows
from handful.audits.pool import HashedPool
from handful.errors import note
from handful.model.predictions import predict
from handful.model.predictor import Predictor
from handful.predicting import inputs_of
from handful.records import Records
from handful.selection.picks import Picks
from handful.storage.manifest import MANIFEST
from handful.storage.opening import find_folder, open_predictor
from handful.tables import Inputs
from handful.tables.inputs import as_tables
from handful.task import Task


def pick_audit(
    texts: Any,
    earlier: Any,
    labelled: Any,
    task: Task,
    *,
    n: int | None,
    seed: int,
    model: str | os.PathLike[str] | None,
    device: str | None,
) -> Picks:
    """``earlier`` is True, or the labels of the audit to extend. One in ``labelled`` is too."""
    n = None if n is None else check_count("n", n, 1)
    folder, predictor, inputs = find_folder(model) if model else None, None, Inputs(task)
    if folder and (folder / MANIFEST).exists():  # a pretrained model has no answers to stratify by
        predictor = open_predictor(folder, device)
        inputs = replace(inputs_of(predictor), task=task.updating(predictor.decision.task))
    pool = inputs.texts(texts)
    inputs, given = inputs.like(pool.fields), list[Annotation]()
    if tables := as_tables(labelled, paths=True):
        given += inputs.labelled(tables, None, may_be_empty=True)[0]
    if not isinstance(earlier, bool | np.bool_):
        given += inputs.labels(earlier, pool, "audit")
    task, answers = inputs.task, [each.label for each in given]
    rows = draw_audit(pool, n=n, seed=seed, ignore=task.ignore, earlier=given, model=predictor)
    audits = list(dict.fromkeys(each.source for each in given if each.purpose == "audit"))
    task = task.with_kind_of(answers) if task.labels else task.including(answers)
    return Picks(rows, task, pool.fields, audits)


def draw_audit(
    records: Records,
    *,
    n: int | None,
    seed: int,
    ignore: Sequence[str],
    earlier: Sequence[Annotation] = (),
    model: Predictor | None = None,
) -> list[DrawnRow]:
    """Draw ``n`` rows that ``earlier`` lacks. With a ``model``, the draw is stratified."""
    pool, priorities = HashedPool.of({"the pool": records}, ignore), None
    if model:
        found = predict(model, records, logits=False)
        priorities = audit_priorities(found.probabilities, found.likeliest)
        note("The draw is stratified by the model's answers. Every figure allows for that.")
    return draw_rows(pool, n or defaults.AUDIT_ROWS, seed, earlier=earlier, priorities=priorities)
