"""One call of `steps`. The job is safe to repeat, and each of its steps is a job of its own.

All are claimed with `keep`, so that none expires before the function has returned.
"""
from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from ._claim import AsyncClaim, Claim
from ._errors import invalid
from ._flow import Flow, run, run_async
from ._pending import Pending
from ._settings import LONGEST_MS
from ._threads import new_lock
from ._types import OnLapse
from ._values import naming

if TYPE_CHECKING:
    from ._base import Base

Finding = Mapping[str, Any] | None


class _Run:
    """One run of the job's function. `job` has the options of `once` that hold for every step."""

    def __init__(self, client: Base, job: dict[str, Any], claim: Claim | AsyncClaim) -> None:
        self._client = client
        self._job = job
        self._claim = claim
        self._lock = new_lock()
        self._endings: dict[str, Pending[BaseException | None]] = {}
        self._is_over = False

    def _through(self, function: Callable[[Any], Any]) -> Flow[Any]:
        try:
            result = yield partial(function, self)
        except Exception:
            yield from self._outwait()
            raise
        finally:
            self._is_over = True
        if error := (yield from self._outwait()):
            raise error
        job = self._job
        yield from self._client._call_all(
            {"op": "expire", **naming(method, job["actor_id"], job["key"])}
            for method in (job["method"], *self._endings)
        )
        return result

    def _outwait(self) -> Flow[BaseException | None]:
        """Waits for the steps that are still running, and returns an error of theirs."""
        with self._lock:
            self._is_over = True
            running = [ending for ending in self._endings.values() if not ending.is_done]
        error = None
        for ending in running:
            error = (yield ending) or error
        return error

    def _begin(self, name: str) -> str:
        if not isinstance(name, str) or not name or "/" in name:
            raise invalid("name", "Must be text without a slash.")
        method = f"{self._job['method']}/{name}"
        with self._lock:
            if method in self._endings:
                raise invalid("name", f"Two steps are named {name}.")
            if self._is_over:
                raise invalid("name", f"The step {name} came after its job's function had ended.")
            self._endings[method] = Pending()
        return method

    def _step(self, name: str, work: Any, check: Any, **own: Any) -> Flow[Any]:
        self._client._refuse_misuse(work, check)
        self._claim.signal.raise_if_aborted()
        method = self._begin(name)

        def with_key(function: Callable[[Any], Any], claim: Claim | AsyncClaim) -> Any:
            claim.key = f"{self._claim.key}/{name}"
            return function(claim)

        given = {option: value for option, value in own.items() if value is not None}
        options: dict[str, Any] = {**self._job, **given, "method": method}
        failure = None
        try:
            asks = check and partial(with_key, check)
            return (yield from self._client._once(partial(with_key, work), asks, **options))
        except BaseException as error:
            failure = error
            raise
        finally:
            self._endings[method].give(failure)


class Step(_Run):
    """What the function of `Semel.steps` gets. Threads may share it."""

    def __call__(
        self,
        name: str,
        work: Callable[[Claim], Any],
        *,
        check: Callable[[Claim], Finding] | None = None,
        on_lapse: OnLapse | None = None,
        lease_ms: int | None = None,
        wait_ms: int | None = None,
        max_run_ms: int | None = None,
        checkpoint: Any = None,
    ) -> Any:
        """Runs the work unless this step has been done. Returns its one result, as JSON."""
        times = {"lease_ms": lease_ms, "wait_ms": wait_ms, "max_run_ms": max_run_ms}
        return run(self._step(name, work, check, on_lapse=on_lapse, checkpoint=checkpoint, **times))


class AsyncStep(_Run):
    """What the function of `AsyncSemel.steps` gets."""

    async def __call__(
        self,
        name: str,
        work: Callable[[AsyncClaim], Any],
        *,
        check: Callable[[AsyncClaim], Finding | Awaitable[Finding]] | None = None,
        on_lapse: OnLapse | None = None,
        lease_ms: int | None = None,
        wait_ms: int | None = None,
        max_run_ms: int | None = None,
        checkpoint: Any = None,
    ) -> Any:
        """Runs the work unless this step has been done. Returns its one result, as JSON."""
        times = {"lease_ms": lease_ms, "wait_ms": wait_ms, "max_run_ms": max_run_ms}
        flow = self._step(name, work, check, on_lapse=on_lapse, checkpoint=checkpoint, **times)
        return await run_async(flow)


def run_steps(client: Base, function: Callable[[Any], Any], **job: Any) -> Flow[Any]:
    client._refuse_misuse(function, None)
    job.update(on_lapse=None, max_run_ms=None, checkpoint=None, keep=True)

    def work(claim: Claim | AsyncClaim) -> Any:
        if isinstance(claim, Claim):
            return run(Step(client, job, claim)._through(function))
        return run_async(AsyncStep(client, job, claim)._through(function))

    # The client's max_run_ms is for each step. On the job it would stop one that is within its own.
    options: dict[str, Any] = {**job, "on_lapse": "retry", "max_run_ms": LONGEST_MS}
    return client._once(work, None, **options)
