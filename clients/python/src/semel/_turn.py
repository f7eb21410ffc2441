"""Paces new claims. Otherwise a burst of jobs is granted faster than its caller starts them, and
their heartbeats crowd each other out."""
from __future__ import annotations

import asyncio

from ._clock import now

MOST_STARTING = 256
# So that neither a silent server nor a blocked caller holds up all the other jobs.
FOR_ANSWER = 2.0
FOR_START = 30.0
LOOK_AGAIN = 0.1


class Turns:
    """The places of the jobs that are starting. It is used on the engine."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MOST_STARTING)
        self._ends: dict[object, float] = {}
        self._waiting = 0
        self._timer: asyncio.TimerHandle | None = None

    async def take(self, job: object) -> None:
        self._waiting += 1
        try:
            if self._places.locked() and not self._timer:
                self._end_overdue()
            await self._places.acquire()
        finally:
            self._waiting -= 1
        self._ends[job] = now() + FOR_ANSWER

    def keep_until_start(self, job: object) -> None:
        if job in self._ends:
            self._ends[job] = now() + FOR_START

    def end(self, job: object) -> None:
        if self._ends.pop(job, None) is not None:
            self._places.release()

    def _end_overdue(self) -> None:
        moment = now()
        for job in [job for job, end in self._ends.items() if end <= moment]:
            self.end(job)
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(LOOK_AGAIN, self._end_overdue) if self._waiting else None
