"""The prediction server, in the shapes of text-embeddings-inference."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

import handful
from handful.errors import plural
from handful.model.predictor import NO_NOVELTY, Predictor
from handful.records import Floats, Record, in_order, is_blank
from handful.serving import label_studio
from handful.serving.batching import MAX_REQUEST_TEXTS, MAX_WAITING_TEXTS, Batcher, Refusal
from handful.serving.guard import Access, Guard

_SHAPES = 'inputs is "text", ["text", "its pair"], or a batch such as [["one"], ["two"]].'


class PredictRequest(BaseModel, extra="forbid"):
    inputs: str | list[str] | list[list[str]] = Field(description=_SHAPES, examples=["A text"])
    raw_scores: bool = Field(False, description="Logits in place of probabilities.")
    novelty: bool = Field(False, description="Gives the text's novelty beside each score.")
    truncate: bool | None = Field(None, description="If false, a text that is too long is refused.")
    truncation_direction: Literal["right", "Right", "left", "Left"] | None = Field(
        None, description="The end of a long text that is cut off. By default, the model's choice."
    )


class Prediction(BaseModel):
    label: str
    score: float
    novelty: float | None = Field(None, description="The text's, from 0 to 1, if asked for.")
    chosen: bool | None = Field(None, description="If the model has thresholds: is it an answer?")


class Error(BaseModel):
    error: str
    error_type: str


def create_app(model: Predictor, model_id: str, access: Access) -> FastAPI:
    app = FastAPI(title="handful", version=handful.__version__, redoc_url=None)
    batcher, names = Batcher(model), list(map(str, model.labels))
    limits = {"/label-studio/predict": label_studio.MAX_TASKS_BYTES}
    app.add_middleware(Guard, access, _error, open_paths=["/health"], max_bytes_by_path=limits)
    app.include_router(
        label_studio.router(batcher, f"handful-{model_id[:8]}"), prefix="/label-studio"
    )

    @app.exception_handler(Refusal)
    async def refused(_: Request, refusal: Refusal) -> Response:
        return _error(refusal.status, str(refusal), refusal.kind)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc'][:2]))}: {first['msg']}."
        return _error(422, f"{problem} Send JSON, as application/json. For /predict, {_SHAPES}")

    @app.exception_handler(HTTPException)
    async def unreadable(_: Request, error: HTTPException) -> Response:
        if error.status_code == 400:  # a body that is no UTF-8, or is nested too deeply
            return _error(422, f"The body cannot be read as JSON in UTF-8. For /predict, {_SHAPES}")
        return _error(error.status_code, f"{error.detail}. /docs lists the routes.")

    @app.get("/info")
    async def info() -> dict[str, Any]:
        ids = {name: index for index, name in enumerate(names)}
        return {
            "model_id": model_id,
            "model_sha": None,
            "model_type": {"classifier": {"id2label": dict(enumerate(names)), "label2id": ids}},
            "max_concurrent_requests": MAX_WAITING_TEXTS,
            "max_client_batch_size": MAX_REQUEST_TEXTS,
            "auto_truncate": True,
            "version": handful.__version__,
        }

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post(
        "/predict",
        response_model=list[Prediction] | list[list[Prediction]],
        responses={status: {"model": Error} for status in (400, 413, 422, 424, 429)},
    )
    async def predict(request: PredictRequest) -> Response:
        """Every label with its score, best first. A batch gets one such list for each input."""
        inputs: Any = [request.inputs] if isinstance(request.inputs, str) else request.inputs
        if not inputs:
            raise Refusal(400, "Empty", f"inputs is empty. {_SHAPES}")
        is_batch = isinstance(inputs[0], list)
        records = [_record(x, model, i) for i, x in enumerate(inputs if is_batch else [inputs])]
        if request.novelty and not model.has_novelty:
            raise Refusal(422, "Validation", NO_NOVELTY)
        logits, novelty = await _outputs(batcher, records, request)
        decision = model.decision
        scores = decision.scores(logits) if request.raw_scores else decision.probabilities(logits)
        orders = (-scores).argsort(kind="stable").tolist()
        columns = {"score": scores.tolist()}
        if decision.thresholds:
            columns["chosen"] = decision.choose(decision.probabilities(logits)).tolist()
        ranked = [
            [{"label": names[i], **{key: x[row][i] for key, x in columns.items()}} for i in order]
            for row, order in enumerate(orders)
        ]
        if request.novelty:
            ranked = [
                [each | {"novelty": value} for each in own]
                for own, value in zip(ranked, novelty.tolist(), strict=True)
            ]
        return _json(ranked if is_batch else ranked[0])

    return app


def _record(texts: Sequence[str], model: Predictor, position: int) -> Record:
    fields = in_order(model.fields)
    if len(texts) != len(fields):
        problem = f"The model reads {list(fields)}, and the input at position {position} has"
        raise Refusal(422, "Validation", f"{problem} {plural(len(texts), 'text')}. {_SHAPES}")
    if is_blank(record := dict(zip(fields, texts, strict=True)), model.decision.ignore):
        raise Refusal(400, "Empty", f"The input at position {position} is blank. Leave it out.")
    return record


async def _outputs(
    batcher: Batcher, records: list[Record], request: PredictRequest
) -> tuple[Floats, Floats]:
    """Logits and novelty."""
    logits, novelty, may_be_cut, _ = await batcher.outputs(records)
    side = (request.truncation_direction or "").lower()
    if may_be_cut and (request.truncate is False or side):
        for position, record in enumerate(records):
            if await batcher.fits(record):
                continue
            if request.truncate is False:
                problem = f"The input at position {position} is longer than the model reads."
                raise Refusal(413, "Validation", f'{problem} Shorten it, or send "truncate": true.')
            cut = await batcher.outputs([await _cut(record, side, batcher)])
            logits[position], novelty[position] = cut.logits[0], cut.novelty[0]
    return logits, novelty


async def _cut(record: Record, side: str, batcher: Batcher) -> Record:
    """The most that fits, by bisection, since only the model knows how it counts tokens."""

    def part(n_characters: int) -> Record:
        return {field: _whole_words(text, n_characters, side) for field, text in record.items()}

    enough, too_many = 1, max(map(len, record.values()))
    while (middle := (enough + too_many) // 2) > enough:
        fits = await batcher.fits(part(middle))
        enough, too_many = (middle, too_many) if fits else (enough, middle)
    return part(enough)


def _whole_words(text: str, n_characters: int, side: str) -> str:
    """Half a word can take more tokens than a whole one, which would mislead the bisection."""
    if len(text := text.strip()) <= n_characters:
        return text
    if side == "left":
        return re.sub(r"^\S{0,30}\s", "", text[-n_characters:])
    return re.sub(r"\s\S{0,30}$", "", text[:n_characters])


def _json(content: object, status: int = 200) -> Response:
    """Escaped, since a message may quote half of a surrogate pair."""
    headers = {"Retry-After": "1"} if status == 429 else None
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")


def _error(status: int, message: str, kind: str = "Validation") -> Response:
    return _json({"error": message, "error_type": kind}, status)
