"""What a server tells Prometheus. Its only strings are routes, statuses and the model's labels."""

import time
from collections.abc import Collection

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import handful
from handful.model.decision import Decision
from handful.model.predictions import Predictions

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 100)
_SHARES = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Monitoring:
    def __init__(self, decision: Decision, model_id: str) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        about = {"model_id": model_id, "version": handful.__version__}
        Info("handful_model", "The served model", registry=own).info(about)
        self.requests = Counter("handful_requests", "Requests", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "handful_request_seconds", "Time to answer", ["route"], registry=own, buckets=_SECONDS
        )
        self.waiting = Gauge("handful_waiting_texts", "Texts that wait for the model", registry=own)
        self._texts = Counter("handful_texts", "Texts, by their fate", ["status"], registry=own)
        self._labels = Counter("handful_predictions", "Labels given", ["label"], registry=own)
        self._confidence = Histogram(
            "handful_confidence", "Of each text's answer", registry=own, buckets=_SHARES
        )
        self._novelty = Histogram("handful_novelty", "Of each text", registry=own, buckets=_SHARES)
        for label in decision.labels:  # so that one which is never given shows as 0
            self._labels.labels(label)

    def count(self, found: Predictions) -> None:
        decision, read = found.decision, found.take(found.has_text)
        n_sure = int(decision.is_sure(read.probabilities).sum())
        counts = {
            "predicted": n_sure,
            "unsure": len(read) - n_sure,
            "blank": len(found) - len(read),
        }
        for status, count in counts.items():
            self._texts.labels(status).inc(count)
        for column in decision.choose(read.probabilities).nonzero()[1]:
            self._labels.labels(decision.labels[column]).inc()
        for confidence in read.confidences.tolist():
            self._confidence.observe(confidence)
        for value in [] if read.novelty is None else read.novelty.tolist():
            self._novelty.observe(value)


class Observer:
    """Middleware that counts and times each request, and names the model in each response."""

    def __init__(
        self, app: ASGIApp, metrics: Monitoring, routes: Collection[str], model_id: str
    ) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes
        self._header = (b"x-model-id", model_id.encode())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def send_named(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], self._header]
            await send(message)

        try:
            await self._app(scope, receive, send_named)
        finally:
            # Any other path is the client's own text.
            route = scope["path"] if scope["path"] in self._routes else "other"
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
