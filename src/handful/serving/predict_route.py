"""``POST /predict``, in the shapes of text-embeddings-inference."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from handful.errors import plural
from handful.explaining.explainer import Explainer
from handful.model.decision import Decision
from handful.model.predictions import Predictions
from handful.model.predictor import NO_NOVELTY, Outputs, Predictor
from handful.records import Record, in_order, is_blank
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
        records = _filled_records(inputs, model)
        if not (records or is_batch):
            raise Refusal(400, "Empty", "The text is blank, so it has no label.")
        outputs = await _outputs(batcher, records, request)
        answers = dict(zip(records, _ranked(outputs, model.decision, request), strict=True))
        if request.explain:
            found = await batcher.explain(explainer, list(records.values()))
            for (best, *_), explanation in zip(answers.values(), found, strict=True):
                best |= explanation.to_json()
        probabilities = model.decision.probabilities(outputs.logits)
        metrics.count(probabilities, outputs.novelty, len(inputs) - len(records))
        batch = [answers.get(position, []) for position in range(len(inputs))]
        return json_response(batch if is_batch else batch[0])

    return routes


def _filled_records(inputs: Sequence[Sequence[str]], model: Predictor) -> dict[int, Record]:
    """The inputs that are not blank, as records by position."""
    fields, records = in_order(model.fields), dict[int, Record]()
    for position, texts in enumerate(inputs):
        if len(texts) != len(fields):
            problem = f"The model reads {fields}, and the input at position {position} has"
            raise Refusal(422, "Validation", f"{problem} {plural(len(texts), 'text')}. {SHAPES}")
        if not is_blank(record := dict(zip(fields, texts, strict=True)), model.decision.ignore):
            records[position] = record
    return records


async def _outputs(
    batcher: Batcher, records: dict[int, Record], request: PredictRequest
) -> Outputs:
    """A record that the client has had cut is replaced in ``records`` too."""
    outputs = await batcher.outputs(list(records.values()))
    side = (request.truncation_direction or "").lower()
    if not (outputs.n_shortened and (request.truncate is False or side)):
        return outputs
    for position, record in records.items():
        if await batcher.fits(record):
            continue
        if request.truncate is False:
            problem = f"The input at position {position} is longer than the model reads."
            raise Refusal(413, "Validation", f'{problem} Shorten it, or send "truncate": true.')
        records[position] = await cut_to_fit(record, side, batcher)
    return await batcher.outputs(list(records.values()))


def _ranked(
    outputs: Outputs, decision: Decision, request: PredictRequest
) -> list[list[dict[str, Any]]]:
    """For each text, a ``LabelScore`` for each label."""
    probabilities = decision.probabilities(outputs.logits)
    scores = decision.scores(outputs.logits) if request.raw_scores else probabilities
    cells: dict[str, list[list[Any]]] = {  # each (texts, labels)
        "label": [list(map(str, decision.labels))] * len(scores),
        "score": scores.tolist(),
    }
    if decision.thresholds:
        cells["chosen"] = decision.choose(probabilities).tolist()
    if request.novelty:
        cells["novelty"] = [[each] * len(decision.labels) for each in outputs.novelty.tolist()]
    if themes := decision.parents:
        parents = list(map(decision.codebook.parent_of, decision.labels))
        of_themes = Predictions(decision, probabilities).of_parents().probabilities
        cells["parent"] = [list(map(str, parents))] * len(scores)
        cells["parent_score"] = of_themes[:, list(map(themes.index, parents))].tolist()
    return [
        [{key: own[row][column] for key, own in cells.items()} for column in order]
        for row, order in enumerate((-scores).argsort(kind="stable").tolist())
    ]


def json_response(content: object, status: int = 200) -> Response:
    """Escaped, since it may quote half of a surrogate pair."""
    headers = {"Retry-After": "1"} if status == 429 else None
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")
