"""Calls for an event loop from other threads."""
from __future__ import annotations

import asyncio
import contextvars
from collections import deque
from collections.abc import Callable

from ._clock import now

# An interrupt of the loop can lose a wake-up, so one is counted on only for this long.
TRUSTED = 0.02


class Inbox:
    """Wakes its loop once for all that come together. A wake-up costs more than a whole call."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._calls: deque[Callable[[], object]] = deque()
        self._due_until = 0.0

    def post(self, call: Callable[[], object]) -> None:
        """Raises RuntimeError if it finds the loop closed."""
        self._calls.append(call)
        if now() < self._due_until:
            return
        try:
            self._wake()
        except BaseException:
            # After an interrupt, later calls would count on a wake-up that may not have been sent.
            self._wake()
            raise

    def _wake(self) -> None:
        self._due_until = now() + TRUSTED
        # An empty context keeps one caller's variables from living on in the others' calls.
        self.loop.call_soon_threadsafe(self._run, context=contextvars.Context())

    def _run(self) -> None:
        self._due_until = 0.0
        try:
            for _ in range(len(self._calls)):
                self._calls.popleft()()
        finally:
            if self._calls and not self._due_until:
                self._wake()
