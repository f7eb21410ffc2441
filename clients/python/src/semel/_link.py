"""Sends a call again until it has an answer or its time is up. Every call is safe to repeat."""
from __future__ import annotations

import asyncio
import os
import random
import secrets
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from ._answer import Answer
from ._batcher import Batcher
from ._clock import now
from ._engine import Engine
from ._http import Connections
from ._settings import Settings
from ._turn import Turns
from ._values import as_json, encode

MOST_WAITING = 64  # Each takes a connection. Further callers poll, in batches.
LONGEST_WAIT = 30
TOKEN_LENGTH = 24
TOKENS_AT_ONCE = 32
TOKENS_FRESH = 0.05
SHORTEST_TRY = 0.1  # A last try with less time could only fail, and would hide the real cause.

# The random module's own generator is the application's to seed.
_random = random.SystemRandom()


def backoff(failures: int) -> float:
    """With jitter, so that clients that failed together do not come back together."""
    return min(0.025 * 2.0 ** min(failures, 10), 1) * _random.uniform(0.5, 1)


@dataclass(slots=True)
class Retry:
    patience: float  # For all the tries together.
    in_doubt: bool = False  # Set after a try that may or may not have taken effect.
    is_abandoned: bool = False  # Set to make the present try the last.


class Link:
    """Its coroutines run on its engine."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.holder = as_json(settings.holder or f"{socket.gethostname()}:{os.getpid()}", "holder")
        self._connections = Connections(settings.endpoint)
        self.engine = Engine(self._connections.close)
        self._batcher = Batcher(self.engine, self._connections, settings.request_timeout)
        self._waiting = 0
        self._tokens: list[str] = []
        self._drawn_at = 0.0
        self.turns = Turns()
        self.engine.submit(self._connections.warm_up())

    def __enter__(self) -> Link:
        self.engine.enter()
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.leave()

    def new_token(self) -> str:
        """From any thread. Asking the system for each would hand the interpreter to another."""
        # Copies of a machine that wake from one snapshot must not share any.
        if abs(time.time() - self._drawn_at) > TOKENS_FRESH:
            self._tokens = []
        try:
            return self._tokens.pop()
        except IndexError:
            text = secrets.token_urlsafe(TOKENS_AT_ONCE * TOKEN_LENGTH * 3 // 4)
            starts = range(TOKEN_LENGTH, len(text), TOKEN_LENGTH)
            self._tokens = [text[start : start + TOKEN_LENGTH] for start in starts]
            self._drawn_at = time.time()
            return text[:TOKEN_LENGTH]

    async def try_once(self, call: dict[str, Any], timeout: float) -> Answer:
        return await self._batcher.send(encode(call), min(timeout, self.settings.request_timeout))

    def call(self, call: dict[str, Any], retry: Retry | None = None) -> Coroutine[Any, Any, Answer]:
        return self._insist(partial(self._batcher.send, encode(call)), retry)

    async def get(self, path: str) -> Answer:
        return await self._insist(lambda timeout: self._connections.request(path, None, timeout))

    async def wait(self, claim: dict[str, Any], until: float, retry: Retry) -> Answer:
        """A claim that is answered when its key is free, at `until`, or sooner."""
        wait = max(0, min(until - now(), LONGEST_WAIT))
        if self._waiting >= MOST_WAITING:
            await asyncio.sleep(min(backoff(3), wait))
            return await self.call(claim, retry)
        body = encode({**claim, "waitMs": min(int(wait * 1000) + 1, LONGEST_WAIT * 1000)})
        timeout = wait + self.settings.request_timeout
        self._waiting += 1
        try:
            answer = await self._connections.request("/idempotency", body, timeout)
        finally:
            self._waiting -= 1
        if not answer.is_transient:
            return answer
        retry.in_doubt = True
        await asyncio.sleep(backoff(0))
        return answer if retry.is_abandoned else await self.call(claim, retry)

    async def _insist(
        self, send: Callable[[float], Awaitable[Answer]], retry: Retry | None = None
    ) -> Answer:
        retry = retry or Retry(self.settings.timeout)
        deadline = now() + retry.patience
        failures = 0
        earlier = None
        while True:
            left = max(deadline - now(), SHORTEST_TRY)
            answer = await send(min(left, self.settings.request_timeout))
            if not answer.is_transient:
                return answer
            retry.in_doubt = True
            spare = deadline - now() - SHORTEST_TRY
            if spare <= 0 or retry.is_abandoned:
                # The last try is cut short, so its silence says less than the answer before it.
                return earlier if earlier and not answer.status else answer
            earlier = answer
            await asyncio.sleep(min(answer.retry_after + backoff(failures), spare))
            failures += 1
