"""Concurrent requests, answered by one model in shared batches."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

from handful._util.progress import ignore
from handful.model.predictor import Outputs, Predictor
from handful.records import Record

MAX_REQUEST_TEXTS = 256
MAX_WAITING_TEXTS = 4096

_Pending: TypeAlias = asyncio.Future[Outputs]


class Refusal(Exception):
    """A request that is not answered, with text-embeddings-inference's name for the reason."""

    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


class Batcher:
    """What arrives while the model works is its next batch, so a lone request never waits."""

    def __init__(self, model: Predictor) -> None:
        self.model = model
        self._waiting: deque[tuple[Sequence[Record], _Pending]] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._n_waiting = 0
        self._worker: asyncio.Task[None] | None = None

    async def outputs(self, records: Sequence[Record]) -> Outputs:
        """The number shortened is that of their batch, which may hold other requests' texts."""
        if len(records) > MAX_REQUEST_TEXTS:
            problem = f"The batch has {len(records):,} texts, and the limit is {MAX_REQUEST_TEXTS}."
            raise Refusal(413, "Validation", f"{problem} Send fewer at once.")
        if self._n_waiting + len(records) > MAX_WAITING_TEXTS:
            raise Refusal(429, "Overloaded", "Too many texts are waiting. Try again shortly.")
        answer: _Pending = asyncio.get_running_loop().create_future()
        self._waiting.append((records, answer))
        self._n_waiting += len(records)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await answer

    async def fits(self, record: Record) -> bool:
        """Whether the model reads all of it."""
        return not (await self._ask([record])).n_shortened

    async def _ask(self, records: Sequence[Record]) -> Outputs:
        try:
            return await asyncio.wrap_future(
                self._thread.submit(self.model.outputs, records, ignore)
            )
        except Exception as error:  # whatever went wrong, its requests must get an answer
            raise Refusal(424, "Backend", f"The model failed: {error}") from error

    async def _work(self) -> None:
        while self._waiting:
            batch: list[Record] = []
            parts = []
            while self._waiting and len(batch) < MAX_REQUEST_TEXTS:
                records, answer = self._waiting.popleft()
                parts.append((slice(len(batch), len(batch) + len(records)), answer))
                batch += records
            self._n_waiting -= len(batch)
            try:
                logits, novelty, n_shortened, _ = await self._ask(batch)
            except Refusal as refusal:
                for _, answer in parts:
                    if not answer.done():
                        answer.set_exception(refusal)
                continue
            for part, answer in parts:
                if not answer.done():
                    answer.set_result(Outputs(logits[part], novelty[part], n_shortened))
