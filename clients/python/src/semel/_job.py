"""One call of `once`: get the key or its result, run the work, and tell Semel how that ended."""
from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from ._answer import Answer
from ._claim import Alarm, AsyncClaim, Claim
from ._clock import now
from ._errors import (
    ClaimLost,
    InProgress,
    OutcomeUnknown,
    ResultNotStored,
    ResultOmitted,
    describe,
    invalid,
    says_nothing_happened,
)
from ._events import EventName, Events
from ._flow import Flow, settled
from ._lease import Lease
from ._link import Link, Retry
from ._pending import Pending
from ._values import as_json

LOOK_AGAIN = 1.0  # While a further lease passes, whether the slow holder has finished.
GRACE = 2.0  # How long an interrupted caller stays, since its process may end without atexit.
# With these Semel refuses a result itself, for its size or its nesting.
UNSTORABLE = ("result_too_large", "too_large", "malformed_json", "validation_failed")
FORGOTTEN = "The check cannot tell whether the work ran before the database was rolled back."
STILL_AT_WORK = "An attempt from before the database was rolled back may still be at work."

_log = logging.getLogger("semel")


@dataclass(slots=True)
class Plan:
    naming: dict[str, Any]  # With the traceparent, which every call has.
    options: dict[str, Any]  # The claim's other members.
    lease: float
    wait: float
    max_run: float
    work: Callable[[Any], Any]
    check: Callable[[Any], Any] | None
    claim_type: type[Claim] | type[AsyncClaim]


class Result:
    """`value` is what a replay will get, or the original if there can be no replay."""

    def __init__(self, original: Any) -> None:
        self.original = self.value = original
        try:
            self.value = as_json(original, "result")
            self._has_json = True
        except Exception:
            # The value's own code may raise anything, and the work has been done all the same.
            self._has_json = False

    async def store(self, link: Link, call: dict[str, Any], retry: Retry | None = None) -> Answer:
        if self._has_json:
            answer = await link.call({**call, "result": self.value}, retry)
            if answer.code not in UNSTORABLE:
                return answer
        self.value = self.original
        return await link.call({**call, "resultOmitted": True}, retry)


class Job:
    """The generators run in the caller's thread or task, and the coroutines on the engine."""

    def __init__(self, link: Link, plan: Plan) -> None:
        self._link = link
        self._engine = link.engine
        self._plan = plan
        self._lease = Lease(link, plan.naming, plan.lease, plan.max_run)
        self._wait_until = now() + plan.wait
        self._is_ending = False
        hook = link.settings.on_event
        self._events = None if hook is None else Events(hook, plan.naming)

    def run(self) -> Flow[Any]:
        try:
            return (yield from self._decide())
        except BaseException as error:
            # An interrupt can come between any two lines. No lease may be renewed for ever.
            if not self._is_ending and not self._engine.is_inherited:
                self._engine.inbox.post(self._lease.stop)
            if self._events and not self._engine.is_inherited:
                self._events.failed(error)
            raise

    def _decide(self) -> Flow[Any]:
        while True:
            answer = yield from self._acquire()
            if answer.state == "claimed":
                return self._ends("completed", (yield from self._attempt(answer.data)))
            if answer.state == "completed":
                if answer.data.get("resultOmitted"):
                    raise ResultOmitted("The work is done, but its result could not be stored.")
                return self._ends("replayed", answer.data["result"])
            if found := (yield from self._settle(answer)):
                return self._ends("completed", found.value)

    def _ends(self, event: EventName, value: Any) -> Any:
        if self._events:
            self._events.tell(event)
        return value

    def _acquire(self) -> Flow[Answer]:
        acquiring = self._engine.submit(self._lease.acquire(self._plan.options, self._wait_until))
        try:
            answer: Answer = yield acquiring
        except BaseException:
            if acquiring.error is None:
                self._end_with(self._lease.withdraw())
            raise
        return answer

    def _check(self, claim: Claim | AsyncClaim) -> Flow[Mapping[str, Any] | None]:
        if not self._plan.check:
            return None
        finding: Mapping[str, Any] | None = yield partial(self._plan.check, claim)
        if finding is None or isinstance(finding, Mapping) and type(finding.get("done")) is bool:
            if self._events:
                self._events.checked(finding)
            return finding
        raise invalid("check", 'Must return {"done": True, "result": …}, {"done": False} or None.')

    def _check_grant(
        self, grant: dict[str, Any], claim: Claim | AsyncClaim
    ) -> Flow[Mapping[str, Any] | None]:
        """An attempt that the database lost may still be at work: "not done" can be too early."""
        trusted_at = now() + grant.get("checkAfterMs", 0) / 1000
        finding = yield from self._check(claim)
        if "checkAfterMs" not in grant or finding is None or finding["done"]:
            return finding
        if trusted_at > self._wait_until:
            raise InProgress(STILL_AT_WORK)
        yield self._engine.submit(self._lease.idle(trusted_at - now()))
        claim.signal.raise_if_aborted()
        return (yield from self._check(claim))

    def _settle(self, unknown: Answer) -> Flow[Result | None]:
        """Asks the check about a lapsed attempt. Returns None if it is time to claim again."""
        plan, lapse = self._plan, unknown.details
        # A slow effect can land after the check, so "not done" counts only from a check that began
        # a further lease after the lapse. This caller's lease may be shorter than that holder's.
        untrusted_for = max(plan.lease, lapse["leaseMs"] / 1000) - lapse["lapsedForMs"] / 1000
        untrusted_for = max(untrusted_for, lapse.get("checkAfterMs", 0) / 1000)
        trusted_at = now() + untrusted_for
        alarm = Alarm(now() + plan.lease)
        finding = yield from self._check(plan.claim_type(plan.naming, lapse, alarm, _refuse_save))
        if finding is None:
            raise unknown.as_error()
        if not finding["done"] and untrusted_for > 0:
            if trusted_at > self._wait_until:
                raise unknown.as_error()
            yield from self._outwait(lapse["version"], trusted_at)
            return None

        call = {"op": "resolve", **plan.naming, "version": lapse["version"], "reason": "check"}
        found = Result(finding.get("result")) if finding["done"] else None
        answer = yield self._engine.submit(
            found.store(self._link, {**call, "outcome": "done"})
            if found
            else self._link.call({**call, "outcome": "not_done"})
        )
        # Someone else has moved the entry on. The next claim tells how.
        if answer.code == "not_resolvable":
            return None
        answer.data_or_raise()
        return found

    def _outwait(self, version: str, until: float) -> Flow[None]:
        """Waits until then, or until the entry is no longer unknown at that version."""
        while True:
            yield self._engine.submit(asyncio.sleep(min(until - now() + 0.001, LOOK_AGAIN)))
            if now() >= until:
                return
            call = {"op": "inspect", **self._plan.naming}
            answer = yield self._engine.submit(self._link.call(call))
            if not answer.succeeded or answer.data.get("version") != version:
                return

    def _attempt(self, grant: dict[str, Any]) -> Flow[Any]:
        plan, lease = self._plan, self._lease
        may_have_effect = False
        try:
            lease.note_start()
            if self._events:
                self._events.granted(grant["attempt"])
            claim = plan.claim_type(plan.naming, grant, lease.alarm, lease.save)
            asks = claim.attempt > 1 or claim.may_have_run or "checkAfterMs" in grant
            finding = (yield from self._check_grant(grant, claim)) if asks else None
            if finding is None and plan.check and _needs_verdict(grant):
                may_have_effect = True
                raise OutcomeUnknown(FORGOTTEN)
            if finding and finding["done"]:
                returned = finding.get("result")
            else:
                claim.signal.raise_if_aborted()
                may_have_effect = True
                returned = yield partial(plan.work, claim)
        except BaseException as error:
            # A child that the work forked leaves through here too. The claim is its parent's.
            if not self._engine.is_inherited:
                is_unsure = not says_nothing_happened(error) and may_have_effect
                ending = lease.fail(describe(error)) if is_unsure else lease.release()
                yield from self._stay_for(self._end_with(ending), error)
            raise
        return (yield from self._complete(returned))

    def _complete(self, returned: Any) -> Flow[Any]:
        putting = None
        try:
            result = Result(returned)
            putting = self._end_with(self._put(result))
            answer = yield putting
        except BaseException as error:
            if not self._engine.is_inherited:
                putting = putting or self._end_with(self._put(Result(returned)))
                putting.listen(partial(_warn_if_lost, putting))
                yield from self._stay_for(putting, error)
            raise
        if answer.succeeded:
            return result.value
        cause = answer.as_error()
        failure = ResultNotStored(
            f"The work has run, but its result could not be stored. {cause}",
            code=cause.code,
            status=cause.status,
            request_id=cause.request_id,
        )
        failure.result = returned
        raise failure from cause

    async def _put(self, result: Result) -> Answer:
        await self._lease.end()
        retry = Retry(self._link.settings.store_timeout)
        try:
            return await result.store(self._link, {"op": "put", **self._lease.holding}, retry)
        finally:
            self._lease.stop()

    def _end_with(self, ending: Coroutine[Any, Any, Any]) -> Pending[Any]:
        owed = self._engine.owe(ending)
        self._is_ending = True
        return owed

    def _stay_for(self, owed: Pending[Any], error: BaseException) -> Flow[None]:
        """An interrupt or a cancellation wants to leave soon. What is owed goes on without it."""
        if isinstance(error, Exception):
            yield owed
        elif not isinstance(error, GeneratorExit):
            yield self._engine.submit(_briefly(owed))


def _needs_verdict(grant: dict[str, Any]) -> bool:
    """Before a later attempt, `retry` or whoever resolved the key has said that the work may run.

    Nobody can say that while a lost attempt may be at work.
    """
    is_first = grant["attempt"] == 1 and grant["onLapse"] == "hold"
    return "checkAfterMs" in grant or is_first and "mayHaveRun" in grant


async def _briefly(pending: Pending[Any]) -> None:
    with suppress(Exception):
        await asyncio.wait_for(settled(pending), GRACE)


def _refuse_save(checkpoint: Any) -> NoReturn:
    raise ClaimLost("A lapsed claim can save nothing.")


def _warn_if_lost(putting: Pending[Answer]) -> None:
    code = type(putting.error).__name__ if putting.error else putting.result().code
    if code:
        _log.error("The result of an interrupted call could not be stored (%s).", code)
