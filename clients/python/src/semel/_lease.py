"""One claim token's hold on a key. The coroutines run on the engine."""
from __future__ import annotations

import asyncio
import math
from typing import Any

from ._answer import Answer
from ._claim import OVERRUN, Alarm, AsyncSignal
from ._clock import now
from ._errors import ClaimLost
from ._link import Link, Retry, backoff
from ._pending import Pending

# Shares of the lease, counted from when its last renewal was sent. Semel's count starts later.
RENEW_AT = 1 / 3
ABORT_AT = 0.8
HEARTBEAT_TIMEOUT = 0.2  # One that hangs must leave time for another.
SHORTEST_HEARTBEAT_TIMEOUT = 0.25
PARTING = 0.5  # For freeing a key that may have been granted to a caller who is giving up.


class Lease:
    def __init__(self, link: Link, naming: dict[str, Any], length: float, max_run: float) -> None:
        self.holding = {**naming, "claimToken": link.new_token()}
        self.alarm = Alarm()
        self._link = link
        self._length = length
        self._max_run = max_run
        self._retry = Retry(link.settings.timeout)
        self._renewed_at = 0.0
        self._acquiring: asyncio.Task[Any] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._overrun_timer: asyncio.TimerHandle | None = None
        self._failure: asyncio.Task[Answer] | None = None
        self._saving = asyncio.Lock()
        self._has_saved = False
        self._has_ended = False
        self._is_stopped = False

    async def acquire(self, options: dict[str, Any], wait_until: float) -> Answer:
        """Waits out a running holder. A grant that it returns is fresh, and is being renewed."""
        self._acquiring = asyncio.current_task()
        await self._link.turns.take(self)
        call = {"op": "claim", **self.holding, **options}
        waits = False
        while True:
            # A repeated claim does not renew its lease, which may be as old as the first try.
            if not self._retry.in_doubt:
                self._renewed_at = now()
            if waits:
                answer = await self._link.wait(call, wait_until, self._retry)
            else:
                answer = await self._link.call(call, self._retry)
            if answer.state == "claimed":
                self._link.turns.keep_until_start(self)
            else:
                self._link.turns.end(self)
            if self._retry.is_abandoned:
                self._retry.in_doubt |= answer.state == "claimed"
                await self._give_up()
                return answer
            waits = answer.code == "in_progress"
            if answer.state == "claimed":
                if self._until(RENEW_AT) > 0 or await self._revive():
                    self._renewed(self._renewed_at)
                    self._renew_in(self._until(RENEW_AT))
                    self._limit(self._max_run)
                    return answer
            elif answer.code == "outcome_unknown":
                # If the lapsed claim is this token's own, its work never began.
                if not (self._retry.in_doubt and await self._revive()):
                    return answer
            elif answer.state == "completed":
                return answer
            elif not waits or now() >= wait_until:
                await self._give_up()
                raise answer.as_error()

    async def withdraw(self) -> None:
        """For a caller who was interrupted before it had its answer.

        A claim that is under way is heard out, and released if it is granted. Hanging up would not
        do: a proxy may keep it waiting at Semel.
        """
        self._retry.is_abandoned = True
        self.stop()
        if self._acquiring:
            await asyncio.wait([self._acquiring], timeout=PARTING)
        self._retry.in_doubt = True
        await self._give_up()

    def note_start(self) -> None:
        """From the caller's thread, which has taken the grant."""
        self._link.engine.inbox.post(lambda: self._link.turns.end(self))

    def save(self, checkpoint: Any) -> Pending[None]:
        if self._has_ended:
            raise ClaimLost("This attempt has ended.")
        self._has_saved = True
        return self._link.engine.submit(self._save(checkpoint))

    async def idle(self, seconds: float) -> None:
        """Holds the key for that long, or until the alarm. `max_run` counts from the end."""
        if not self._is_stopped:
            self._limit(seconds + self._max_run)
        await AsyncSignal(self.alarm).wait(seconds)

    async def end(self) -> None:
        """The work has ended, so nothing aborts it now. Returns when its saves have ended too."""
        self._has_ended = True
        self.alarm.deadline = self.alarm.overrun_at = math.inf
        if self._overrun_timer:
            self._overrun_timer.cancel()
        if self._has_saved:
            async with self._saving:
                pass

    async def fail(self, error: str) -> None:
        """The work may have taken effect. If Semel cannot be told, the lease lapses: as safe."""
        await self.end()
        await self._report_failure(error)

    async def release(self) -> None:
        """This attempt did nothing, beyond what it has saved."""
        await self.end()
        self.stop()
        if self._failure:
            await self._failure
        keeping = {"keepCheckpoint": True} if self._has_saved else {}
        await self._link.call({"op": "release", **self.holding, **keeping})

    def stop(self) -> None:
        self._is_stopped = True
        self._link.turns.end(self)
        for timer in self._timer, self._overrun_timer:
            if timer:
                timer.cancel()

    def _limit(self, seconds: float) -> None:
        def overrun() -> None:
            self.alarm.ring(ClaimLost(OVERRUN))
            self._report_failure(OVERRUN)

        if self._overrun_timer:
            self._overrun_timer.cancel()
        if seconds < math.inf:
            self.alarm.overrun_at = now() + seconds
            self._overrun_timer = self._link.engine.loop.call_later(seconds, overrun)

    def _report_failure(self, error: str) -> asyncio.Task[Answer]:
        """The first failure is the one that explains the attempt."""
        self.stop()
        call = {"op": "fail", **self.holding, "error": error}
        self._failure = self._failure or self._link.engine.spawn(self._link.call(call))
        return self._failure

    async def _give_up(self) -> None:
        self._link.turns.end(self)
        # Left alone, a grant that nobody knows of would block the key, and under hold for good.
        if self._retry.in_doubt:
            await self._link.try_once({"op": "release", **self.holding}, PARTING)

    async def _revive(self) -> bool:
        """Renews the lease before the work. False if this token does not hold the key."""
        for _ in range(3):
            self._renewed_at = now()
            answer = await self._link.call({"op": "heartbeat", **self.holding})
            self._retry.in_doubt = answer.code != "claim_lost"
            if answer.code == "claim_lost":
                return False
            if not answer.succeeded:
                await self._give_up()
                raise answer.as_error()
            # One that took long has used up its own lease.
            if self._until(RENEW_AT) > 0:
                break
        return True

    async def _save(self, checkpoint: Any) -> None:
        # One at a time, so that the last is the one that stays.
        async with self._saving:
            sent_at = now()
            call = {"op": "heartbeat", **self.holding, "checkpoint": checkpoint}
            answer = await self._link.call(call)
        self._note(answer, sent_at)
        answer.data_or_raise()

    def _until(self, share: float) -> float:
        return self._renewed_at + self._length * share - now()

    def _renew_in(self, delay: float, failures: int = 0) -> None:
        engine = self._link.engine
        if not self._is_stopped:
            self._timer = engine.loop.call_later(delay, lambda: engine.spawn(self._renew(failures)))

    async def _renew(self, failures: int) -> None:
        """Goes on after the alarm: work that ignores it is still better off holding the key."""
        sent_at = now()
        timeout = max(self._length * HEARTBEAT_TIMEOUT, SHORTEST_HEARTBEAT_TIMEOUT)
        answer = await self._link.try_once({"op": "heartbeat", **self.holding}, timeout)
        self._note(answer, sent_at)
        if answer.succeeded:
            self._renew_in(self._until(RENEW_AT))
        else:
            self._renew_in(min(backoff(failures), self._length / 10), failures + 1)

    def _note(self, answer: Answer, sent_at: float) -> None:
        if answer.succeeded:
            self._renewed(sent_at)
        elif answer.code in ("claim_lost", "erased"):
            self.stop()
            if not self._has_ended:
                self.alarm.ring(answer.as_error())

    def _renewed(self, at: float) -> None:
        self._renewed_at = max(self._renewed_at, at)
        if not self._has_ended:
            self.alarm.deadline = self._renewed_at + self._length * ABORT_AT
