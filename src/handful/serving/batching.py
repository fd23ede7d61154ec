"""Concurrent requests, answered by one model in shared batches."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

from handful.explaining.explainer import Explainer, Explanation
from handful.model.predictions import Predictions, predict_rows
from handful.model.predictor import Predictor
from handful.records import Record

MAX_REQUEST_TEXTS = 256
MAX_WAITING_TEXTS = 4096
_COST_OF_EXPLAINING = 8  # how many texts an explained one counts as, towards both limits

_Pending: TypeAlias = asyncio.Future[Predictions]
Result = TypeVar("Result")


class Refusal(Exception):
    """A request that is not answered, with text-embeddings-inference's name for the reason."""

    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


def check_size(n_texts: int, *, explained: bool = False) -> None:
    if n_texts > (limit := MAX_REQUEST_TEXTS // (_COST_OF_EXPLAINING if explained else 1)):
        problem = f"The batch has {n_texts:,} texts, and the limit is {limit}."
        raise Refusal(413, "Validation", f"{problem} Send fewer at once.")


class Batcher:
    """What arrives while the model works is its next batch, so a lone request never waits."""

    def __init__(self, model: Predictor) -> None:
        self.model = model
        self._waiting: deque[tuple[Sequence[Record], _Pending]] = deque()
        self._thread = ThreadPoolExecutor(1)
        self.n_waiting = 0
        self._worker: asyncio.Task[None] | None = None

    async def predict(self, records: Sequence[Record]) -> Predictions:
        """``n_shortened`` is that of their batch, which may hold other requests' texts."""
        self._admit(len(records))
        answer: _Pending = asyncio.get_running_loop().create_future()
        self._waiting.append((records, answer))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def fits(self, record: Record) -> bool:
        """Whether the model reads all of it."""
        return not (await self._run(predict_rows, self.model, [record])).n_shortened

    async def explain(self, explainer: Explainer, records: Sequence[Record]) -> list[Explanation]:
        """One text at a time, so that other requests get their turns in between."""
        self._admit(cost := _COST_OF_EXPLAINING * len(records))
        try:
            return [(await self._run(explainer.explain, [each]))[0] for each in records]
        finally:
            self.n_waiting -= cost

    def _admit(self, n_texts: int) -> None:
        if self.n_waiting + n_texts > MAX_WAITING_TEXTS:
            raise Refusal(429, "Overloaded", "Too many texts are waiting. Try again shortly.")
        self.n_waiting += n_texts

    async def _run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """On the one thread that uses the model."""
        try:
            return await asyncio.wrap_future(self._thread.submit(work, *arguments))
        except Exception as error:  # whatever went wrong, its requests must get an answer
            raise Refusal(424, "Backend", f"The model failed: {error}") from error

    async def _work(self) -> None:
        while self._waiting:
            batch: list[Record] = []
            parts = []
            while self._waiting and len(batch) < MAX_REQUEST_TEXTS:
                records, answer = self._waiting.popleft()
                parts.append((range(len(batch), len(batch) + len(records)), answer))
                batch += records
            self.n_waiting -= len(batch)
            try:
                found = await self._run(predict_rows, self.model, batch)
            except Refusal as refusal:
                for _, answer in parts:
                    if not answer.done():
                        answer.set_exception(refusal)
                continue
            for part, answer in parts:
                if not answer.done():
                    answer.set_result(found.take(part))
