"""Training, and what the model says of one text."""

from typing import Literal

import numpy as np
from fastapi import APIRouter, Response

from handful.errors import HandfulError
from handful.labelling.answers import Labels
from handful.labelling.routes.shared import Opened, Trained, as_json
from handful.records import in_order, is_blank

_N_LABELS_SHOWN = 5

routes = APIRouter()


@routes.post("/jobs/{kind}")
def start(project: Opened, kind: Literal["train", "predict"]) -> None:
    project.background.start(kind)


@routes.post("/cancel")
def cancel(project: Opened) -> None:
    project.background.cancel()


@routes.get("/guess")
def guess(project: Opened, key: str) -> Labels | None:
    if not project.background.has_model:
        return project.queues.suggestions.guesses.get(key)
    return project.model.as_classes(project.model.predictions([key]).likeliest_labels())[0]


@routes.get("/why")
def why(project: Trained, key: str) -> Response:
    store, model = project.store, project.model
    similar = list(map(store.item, model.similar(key)))
    return as_json({"because": model.because(store.record(key)), "similar": similar})


@routes.post("/try")
def try_text(project: Trained, typed: dict[str, str]) -> Response:
    """The answer, and the likeliest classes. A merged class has the best of its parts."""
    record = {field: typed.get(field, "") for field in in_order(project.store.pool.fields)}
    if is_blank(record):
        raise HandfulError("Type a text first.")
    found = project.model.try_text(record)
    if not found.has_text[0]:
        raise HandfulError("The model's task ignores this text. Try another.")
    (answer,), (probabilities,) = found.decision.answers(found.probabilities), found.probabilities
    labels, *columns = project.model.as_classes([answer.label, *found.decision.labels])
    scores: dict[int | None, float] = {}
    for column in np.argsort(-probabilities, kind="stable"):
        scores.setdefault(own[0] if (own := columns[column]) else None, probabilities[column])
    return as_json({"labels": labels, "scores": list(scores.items())[:_N_LABELS_SHOWN]})
