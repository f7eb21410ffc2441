"""Paces new claims. Otherwise a burst of jobs is granted faster than its caller starts them, and
their heartbeats crowd each other out."""
from __future__ import annotations

import asyncio

# So that neither a silent server nor a blocked caller holds up all the other jobs.
FOR_ANSWER = 2.0
FOR_START = 30.0


class Turn:
    """One job's place among those that are starting. It is used on the engine."""

    def __init__(self, starting: asyncio.Semaphore) -> None:
        self._starting = starting
        self._timer: asyncio.TimerHandle | None = None

    async def take(self) -> None:
        await self._starting.acquire()
        self._timer = asyncio.get_running_loop().call_later(FOR_ANSWER, self.end)

    def keep_until_start(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_later(FOR_START, self.end)

    def end(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._starting.release()
