"""``POST /predict``, in the shapes of text-embeddings-inference."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from handful.errors import plural
from handful.explaining.explainer import Explainer
from handful.model.predictions import Predictions
from handful.model.predictor import NO_NOVELTY, Predictor
from handful.records import Record, in_order
from handful.serving.batching import Batcher, Refusal, check_size
from handful.serving.metrics import Monitoring
from handful.serving.truncation import cut_to_fit

SHAPES = 'inputs is "text", ["text", "its pair"], or a batch such as [["one"], ["two"]].'


class PredictRequest(BaseModel, extra="forbid"):
    inputs: str | list[str] | list[list[str]] = Field(description=SHAPES, examples=["A text"])
    raw_scores: bool = Field(False, description="Logits in place of probabilities.")
    novelty: bool = Field(False, description="Gives the text's novelty beside each score.")
    explain: bool = Field(False, description="Gives the answer's reasons beside the best score.")
    truncate: bool | None = Field(None, description="If false, a text that is too long is refused.")
    truncation_direction: Literal["right", "Right", "left", "Left"] | None = Field(
        None, description="The end of a long text that is cut off. By default, the model's choice."
    )


class LabelScore(BaseModel):
    label: str
    score: float
    novelty: float | None = Field(None, description="The text's, from 0 to 1, if asked for.")
    chosen: bool | None = Field(None, description="If the model has thresholds: is it an answer?")
    parent: str | None = Field(None, description="The label's theme, if the codebook has themes.")
    parent_score: float | None = Field(None, description="The probability of that theme.")
    because: list[str] | None = Field(None, description="The words that the answer depends on.")
    similar: list[dict[str, Any]] | None = Field(None, description="The closest labelled rows.")


class Error(BaseModel):
    error: str
    error_type: str


def router(batcher: Batcher, explainer: Explainer, metrics: Monitoring) -> APIRouter:
    routes, model = APIRouter(), batcher.model

    @routes.post("/", include_in_schema=False)
    @routes.post(
        "/predict",
        response_model=list[LabelScore] | list[list[LabelScore]],
        responses={status: {"model": Error} for status in (400, 413, 422, 424, 429)},
    )
    async def predict(request: PredictRequest) -> Response:
        """Every label with its score, best first.

        A batch gets one such list for each input, which is empty for a blank text.
        """
        inputs: Any = [request.inputs] if isinstance(request.inputs, str) else request.inputs
        if not inputs:
            raise Refusal(400, "Empty", f"inputs is empty. {SHAPES}")
        if request.novelty and not model.has_novelty:
            raise Refusal(422, "Validation", NO_NOVELTY)
        is_batch = isinstance(inputs[0], list)
        inputs = inputs if is_batch else [inputs]
        check_size(len(inputs), explained=request.explain)
        records = [_record(texts, position, model) for position, texts in enumerate(inputs)]
        found = await _predict(batcher, records, request)
        if not (is_batch or found.has_text[0]):
            raise Refusal(400, "Empty", "The text is blank, so it has no label.")
        batch = _ranked(found, request)
        if request.explain:
            for ranked, why in zip(batch, await batcher.explain(explainer, records), strict=True):
                if ranked:
                    ranked[0] |= why.to_json()
        metrics.count(found)
        return json_response(batch if is_batch else batch[0])

    return routes


def _record(texts: Sequence[str], position: int, model: Predictor) -> Record:
    if len(texts) != len(fields := in_order(model.fields)):
        problem = f"The model reads {fields}, and the input at position {position} has"
        raise Refusal(422, "Validation", f"{problem} {plural(len(texts), 'text')}. {SHAPES}")
    return dict(zip(fields, texts, strict=True))


async def _predict(batcher: Batcher, records: list[Record], request: PredictRequest) -> Predictions:
    """A record that the client has had cut is replaced in ``records`` too."""
    found, side = await batcher.predict(records), (request.truncation_direction or "").lower()
    if not (found.n_shortened and (request.truncate is False or side)):
        return found
    for position, record in enumerate(records):
        if await batcher.fits(record):
            continue
        if request.truncate is False:
            problem = f"The input at position {position} is longer than the model reads."
            raise Refusal(413, "Validation", f'{problem} Shorten it, or send "truncate": true.')
        records[position] = await cut_to_fit(record, side, batcher)
    return await batcher.predict(records)


def _ranked(found: Predictions, request: PredictRequest) -> list[list[dict[str, Any]]]:
    """For each text, a ``LabelScore`` for each label, or none if it is blank."""
    decision, probabilities = found.decision, found.probabilities
    scores = np.asarray(found.scores if request.raw_scores else probabilities)
    cells: dict[str, list[list[Any]]] = {  # each (texts, labels)
        "label": [list(map(str, decision.labels))] * len(scores),
        "score": scores.tolist(),
    }
    if decision.thresholds:
        cells["chosen"] = decision.choose(probabilities).tolist()
    if request.novelty and found.novelty is not None:
        cells["novelty"] = [[each] * len(decision.labels) for each in found.novelty.tolist()]
    if themes := decision.parents:
        parents = list(map(decision.codebook.parent_of, decision.labels))
        of_themes = found.of_parents().probabilities
        cells["parent"] = [list(map(str, parents))] * len(scores)
        cells["parent_score"] = of_themes[:, list(map(themes.index, parents))].tolist()
    orders = (-scores).argsort(kind="stable").tolist()
    return [
        [{key: own[row][column] for key, own in cells.items()} for column in order if has_text]
        for row, (order, has_text) in enumerate(zip(orders, found.has_text, strict=True))
    ]


def json_response(content: object, status: int = 200) -> Response:
    """Escaped, since it may quote half of a surrogate pair."""
    headers = {"Retry-After": "1"} if status == 429 else None
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")
