"""Sends calls that are made at the same time as one request."""
from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable
from dataclasses import dataclass

from ._answer import Answer, answer_of, lost
from ._engine import Engine
from ._http import Connections

BATCH_CALLS = 1000
BATCH_BYTES = 900_000  # Within the 1 MiB that proxies commonly allow.
LARGE_CALL = 32_000  # It would gain nothing from company, and would slow it down.
SLOW_REQUEST = 0.05
REGROUPING = 0.002


@dataclass(slots=True)
class _Queued:
    body: bytes
    future: asyncio.Future[Answer]

    def answer(self, answer: Answer) -> None:
        if not self.future.done():
            self.future.set_result(answer)


class Batcher:
    """Calls leave together, once as many wait as are on their way. A request costs as much as
    dozens of calls in it."""

    def __init__(self, engine: Engine, connections: Connections, timeout: float) -> None:
        self._engine = engine
        self._connections = connections
        self._timeout = timeout
        self._queue: deque[_Queued] = deque()
        self._under_way = 0
        self._is_leaving = False

    def send(self, body: bytes, timeout: float) -> Awaitable[Answer]:
        if len(body) > LARGE_CALL:
            return self._connections.request("/idempotency", body, timeout)
        queued = _Queued(body, self._engine.loop.create_future())
        self._queue.append(queued)
        self._leave_if_due()
        if timeout < self._timeout:  # Its batch has that one.
            timer = self._engine.loop.call_later(timeout, queued.answer, lost("timeout"))
            queued.future.add_done_callback(lambda _: timer.cancel())
        return queued.future

    def _leave_if_due(self) -> None:
        if not self._is_leaving and len(self._queue) >= max(self._under_way, 1):
            self._is_leaving = True
            self._engine.spawn(self._leave())

    async def _leave(self) -> None:
        batch = self._take()
        self._under_way += len(batch)
        self._is_leaving = False
        self._leave_if_due()
        # A request that hangs stops counting, so that it holds up no later call.
        delivery = self._engine.spawn(self._deliver(batch))
        await asyncio.wait([delivery], timeout=SLOW_REQUEST)
        # Its callers' next calls come within moments, and a few that wait had better join them.
        if delivery.done() and len(self._queue) < len(batch) // 8:
            await asyncio.sleep(REGROUPING)
        self._under_way -= len(batch)
        self._leave_if_due()
        if not delivery.done():
            await asyncio.wait([delivery], timeout=self._timeout)
        for queued in batch:
            if not queued.future.done():
                queued.answer(lost("timeout"))

    def _take(self) -> list[_Queued]:
        batch: list[_Queued] = []
        size = 0
        while self._queue and len(batch) < BATCH_CALLS:
            size += len(self._queue[0].body)
            if batch and size > BATCH_BYTES:
                break
            queued = self._queue.popleft()
            if not queued.future.done():
                batch.append(queued)
        return batch

    async def _deliver(self, batch: list[_Queued]) -> None:
        if not batch:
            return
        if len(batch) == 1:
            return await self._alone(batch[0])
        answers = await self._together(batch) or [None] * len(batch)
        alone = []
        for queued, answer in zip(batch, answers):
            # One call can have a batch refused, say for its nesting. Alone, each gets its due.
            if answer is None or answer.code == "ask_alone":
                alone.append(self._alone(queued))
            else:
                queued.answer(answer)
        await asyncio.gather(*alone)

    async def _alone(self, queued: _Queued) -> None:
        if not queued.future.done():
            queued.answer(
                await self._connections.request("/idempotency", queued.body, self._timeout)
            )

    async def _together(self, batch: list[_Queued]) -> list[Answer | None]:
        body = b'{"calls":[' + b",".join(queued.body for queued in batch) + b"]}"
        whole = await self._connections.request("/idempotency/batch", body, self._timeout)
        if whole.is_transient:
            return [whole] * len(batch)
        results = whole.data.get("results") if isinstance(whole.data, dict) else None
        if not isinstance(results, list) or len(results) != len(batch):
            return []
        return [answer_of(result["status"], result) for result in results]
