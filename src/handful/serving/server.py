"""The prediction server: its routes, and the one shape of its errors."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

import handful
from handful.explaining.explainer import Explainer
from handful.model.predictor import Predictor
from handful.records import Examples
from handful.serving import label_studio, predict_route
from handful.serving.batching import MAX_REQUEST_TEXTS, MAX_WAITING_TEXTS, Batcher, Refusal
from handful.serving.guard import Access, Guard
from handful.serving.metrics import Monitoring, Observer
from handful.serving.predict_route import SHAPES, json_response


def create_app(
    model: Predictor, model_id: str, access: Access, labelled: Examples | None = None
) -> FastAPI:
    """Explanations quote the rows of ``labelled``."""
    app = FastAPI(title="handful", version=handful.__version__, redoc_url=None)
    batcher, names = Batcher(model), list(map(str, model.labels))
    metrics = Monitoring(model.decision, model_id)
    metrics.waiting.set_function(lambda: batcher.n_waiting)
    app.include_router(predict_route.router(batcher, Explainer(model, labelled), metrics))
    app.include_router(
        label_studio.router(batcher, metrics, f"handful-{model_id[:8]}"), prefix="/label-studio"
    )

    @app.exception_handler(Refusal)
    async def refused(_: Request, refusal: Refusal) -> Response:
        return _error(refusal.status, str(refusal), refusal.kind)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc'][:2]))}: {first['msg']}."
        return _error(422, f"{problem} Send JSON, as application/json. For /predict, {SHAPES}")

    @app.exception_handler(HTTPException)
    async def unreadable(_: Request, error: HTTPException) -> Response:
        if error.status_code == 400:  # a body that is no UTF-8, or is nested too deeply
            return _error(422, f"The body cannot be read as JSON in UTF-8. For /predict, {SHAPES}")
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

    @app.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    limits = {"/label-studio/predict": label_studio.MAX_TASKS_BYTES}
    app.add_middleware(Guard, access, _error, open_paths=["/health"], max_bytes_by_path=limits)
    app.add_middleware(Observer, metrics, {"/", *app.openapi()["paths"]}, model_id)
    return app


def _error(status: int, message: str, kind: str = "Validation") -> Response:
    return json_response({"error": message, "error_type": kind}, status)
