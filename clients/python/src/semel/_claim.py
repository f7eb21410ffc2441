"""What the work and the check are given."""
from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from typing import Any

from ._clock import now
from ._errors import ClaimLost, SemelError
from ._flow import settled
from ._pending import Pending
from ._threads import result_of, wait_for
from ._values import as_json

Save = Callable[[Any], "Pending[None]"]

OVERRUN = "The work has run for longer than max_run_ms."


class Alarm:
    """Goes off at its deadlines, or when it is told to. It reads the clock, and needs no timer."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self.overrun_at = math.inf
        self.rung: Pending[None] = Pending()
        self._reasons: list[SemelError] = []  # Any thread may add one, and the first counts.

    def ring(self, reason: SemelError) -> None:
        if not self._reasons:
            self._reasons.append(reason)
        self.rung.give(None)

    def reason(self) -> SemelError | None:
        moment = now()
        if moment >= self.overrun_at:
            self.ring(ClaimLost(OVERRUN))
        elif moment >= self.deadline:
            self.ring(ClaimLost("The lease could not be renewed, and is about to end."))
        return self._reasons[0] if self._reasons else None


class _Signal:
    def __init__(self, alarm: Alarm) -> None:
        self._alarm = alarm

    @property
    def reason(self) -> SemelError | None:
        return self._alarm.reason()

    @property
    def aborted(self) -> bool:
        return self.reason is not None

    def raise_if_aborted(self) -> None:
        if reason := self.reason:
            raise reason

    def _nap(self, until: float) -> float:
        """How long to sleep before looking again."""
        return min(until, self._alarm.deadline, now() + 3600) - now()


class Signal(_Signal):
    """Aborts when the claim is lost, before an unrenewed lease ends, and at max_run_ms."""

    def wait(self, timeout: float | None = None) -> bool:
        """Sleeps until it aborts, or for `timeout` seconds. Returns whether it has aborted."""
        until = math.inf if timeout is None else now() + timeout
        while not self.aborted and now() < until:
            wait_for(self._alarm.rung, self._nap(until))
        return self.aborted


class AsyncSignal(_Signal):
    """Aborts when the claim is lost, before an unrenewed lease ends, and at max_run_ms."""

    async def wait(self, timeout: float | None = None) -> bool:
        """Sleeps until it aborts, or for `timeout` seconds. Returns whether it has aborted."""
        until = math.inf if timeout is None else now() + timeout
        rung = asyncio.ensure_future(settled(self._alarm.rung))
        try:
            while not self.aborted and now() < until:
                await asyncio.wait([rung], timeout=self._nap(until))
        finally:
            rung.cancel()
        return self.aborted


class _Claim:
    def __init__(
        self, naming: dict[str, Any], attempt: dict[str, Any], alarm: Alarm, save: Save
    ) -> None:
        self.method: str = naming["method"]
        self.actor_id: str | None = naming.get("actorId")
        self.key: str = naming["key"]
        self.fence: int = attempt["fence"]
        self.attempt: int = attempt["attempt"]
        self.may_have_run: bool = attempt.get("mayHaveRun", False)
        self.checkpoint: Any = attempt.get("checkpoint")
        self._alarm = alarm
        self._save = save


class Claim(_Claim):
    """`fence` is higher than any that the key has had, and `attempt` is 1 for the first.

    `checkpoint` is the last that was saved, by this attempt or an earlier one, or None.
    `may_have_run` says that Semel's database was rolled back lately, and may have forgotten one.
    """

    @property
    def signal(self) -> Signal:
        return Signal(self._alarm)

    def save(self, checkpoint: Any) -> None:
        """Returns once the checkpoint is stored, for whoever takes over."""
        stored = as_json(checkpoint, "checkpoint")
        result_of(self._save(stored))
        self.checkpoint = stored


class AsyncClaim(_Claim):
    """A Claim whose `save` and `signal.wait` are awaited."""

    @property
    def signal(self) -> AsyncSignal:
        return AsyncSignal(self._alarm)

    async def save(self, checkpoint: Any) -> None:
        stored = as_json(checkpoint, "checkpoint")
        await settled(self._save(stored))
        self.checkpoint = stored
