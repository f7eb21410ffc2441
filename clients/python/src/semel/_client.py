"""The two doors. Their signatures are written out, for editors and type checkers."""
from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, overload
from uuid import UUID

from ._base import NO_RESULT, Base
from ._claim import AsyncClaim, Claim
from ._flow import run, run_async
from ._steps import AsyncStep, Finding, Step, run_steps
from ._types import ClaimsPage, ClaimsSummary, Entry, ListedState, OnLapse
from ._values import naming
from ._wrapping import Wrapped

P = ParamSpec("P")
A = TypeVar("A")
Id = str | int | UUID


class Decorator(Protocol):
    """Keeps the function's parameters, less its claim."""

    @overload
    def __call__(self, work: Callable[Concatenate[Claim, P], Any]) -> Callable[P, Any]:
        ...

    @overload
    def __call__(
        self, work: Callable[Concatenate[A, Claim, P], Any]
    ) -> Callable[Concatenate[A, P], Any]:
        ...

    @overload
    def __call__(self, work: Callable[P, Any]) -> Callable[P, Any]:
        ...


class AsyncDecorator(Protocol):
    """Keeps the function's parameters, less its claim."""

    @overload
    def __call__(
        self, work: Callable[Concatenate[AsyncClaim, P], Any]
    ) -> Callable[P, Coroutine[Any, Any, Any]]:
        ...

    @overload
    def __call__(
        self, work: Callable[Concatenate[A, AsyncClaim, P], Any]
    ) -> Callable[Concatenate[A, P], Coroutine[Any, Any, Any]]:
        ...

    @overload
    def __call__(self, work: Callable[P, Any]) -> Callable[P, Coroutine[Any, Any, Any]]:
        ...


class Semel(Base):
    """One is enough for a process: threads share it, and it survives a fork."""

    _claim_type = Claim

    def once(
        self,
        work: Callable[[Claim], Any],
        *,
        method: str,
        key: Id,
        actor_id: Id | None = None,
        args: Any = None,
        request_fingerprint: str | None = None,
        check: Callable[[Claim], Finding] | None = None,
        ignore: Sequence[str] | None = None,
        lease_ms: int | None = None,
        ttl_ms: int | None = None,
        wait_ms: int | None = None,
        max_run_ms: int | None = None,
        on_lapse: OnLapse | None = None,
        guard_key: bool | None = None,
        holder: str | None = None,
        checkpoint: Any = None,
        traceparent: str | None = None,
    ) -> Any:
        """Runs the work unless it has been done under this key. Returns the one result, as JSON."""
        flow = self._once(
            work,
            check,
            method,
            actor_id,
            key,
            args=args,
            request_fingerprint=request_fingerprint,
            ignore=ignore,
            lease_ms=lease_ms,
            ttl_ms=ttl_ms,
            wait_ms=wait_ms,
            max_run_ms=max_run_ms,
            on_lapse=on_lapse,
            guard_key=guard_key,
            holder=holder,
            checkpoint=checkpoint,
            traceparent=traceparent,
        )
        return run(flow)

    def wrap(
        self,
        *,
        method: str,
        key: Callable[..., Id] | None = None,
        actor_id: Callable[..., Id] | Id | None = None,
        args: Callable[..., Any] | None = None,
        check: Callable[..., Finding] | None = None,
        ignore: Sequence[str] | None = None,
        lease_ms: int | None = None,
        ttl_ms: int | None = None,
        wait_ms: int | None = None,
        max_run_ms: int | None = None,
        on_lapse: OnLapse | None = None,
        guard_key: bool | None = None,
        holder: str | None = None,
        checkpoint: Any = None,
        traceparent: Callable[..., str | None] | str | None = None,
    ) -> Decorator:
        """Decorates a function, so that each call is a `once` with the key that it is passed."""

        def decorate(work: Callable[..., Any]) -> Any:
            self._refuse_misuse(work, check)
            wrapped = Wrapped(work, key, actor_id, args, check, traceparent)

            @functools.wraps(work)
            def wrapper(*positional: Any, **named: Any) -> Any:
                call = wrapped.bind(positional, named)
                return self.once(
                    call.work,
                    method=method,
                    key=call.key,
                    actor_id=call.actor_id,
                    args=call.args,
                    check=call.check,
                    ignore=ignore,
                    lease_ms=lease_ms,
                    ttl_ms=ttl_ms,
                    wait_ms=wait_ms,
                    max_run_ms=max_run_ms,
                    on_lapse=on_lapse,
                    guard_key=guard_key,
                    holder=holder,
                    checkpoint=checkpoint,
                    traceparent=call.traceparent,
                )

            setattr(wrapper, "__signature__", wrapped.signature)
            return wrapper

        return decorate

    def steps(
        self,
        job: Callable[[Step], Any],
        *,
        method: str,
        key: Id,
        actor_id: Id | None = None,
        args: Any = None,
        request_fingerprint: str | None = None,
        ignore: Sequence[str] | None = None,
        lease_ms: int | None = None,
        ttl_ms: int | None = None,
        wait_ms: int | None = None,
        guard_key: bool | None = None,
        holder: str | None = None,
        traceparent: str | None = None,
    ) -> Any:
        """Runs a job whose every effect is inside a step. A retry goes on from where it was."""
        flow = run_steps(
            self,
            job,
            method=method,
            actor_id=actor_id,
            key=key,
            args=args,
            request_fingerprint=request_fingerprint,
            ignore=ignore,
            lease_ms=lease_ms,
            ttl_ms=ttl_ms,
            wait_ms=wait_ms,
            guard_key=guard_key,
            holder=holder,
            traceparent=traceparent,
        )
        return run(flow)

    def inspect(self, *, method: str, key: Id, actor_id: Id | None = None) -> Entry:
        """All about an entry, with its checkpoint or result. It changes nothing."""
        entry: Entry = run(self._inspect(method, actor_id, key))
        return entry

    def resolve(
        self,
        *,
        method: str,
        key: Id,
        actor_id: Id | None = None,
        version: str,
        outcome: Literal["done", "not_done"],
        result: Any = NO_RESULT,
        result_omitted: bool | None = None,
        reason: str | None = None,
    ) -> Entry:
        """Says whether an attempt with no outcome took effect, if the entry is at that version."""
        names = naming(method, actor_id, key)
        flow = self._resolve(
            names, version, outcome, result, resultOmitted=result_omitted, reason=reason
        )
        entry: Entry = run(flow)
        return entry

    def claims(
        self,
        *,
        state: ListedState | None = None,
        actor_id: Id | None = None,
        method: str | None = None,
        key: Id | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> ClaimsPage:
        """One page of the tenant's entries, longest waiting first. It needs the scope `claims`."""
        flow = self._get(
            "/claims",
            state=state,
            actorId=actor_id,
            method=method,
            key=key,
            limit=limit,
            cursor=cursor,
        )
        page: ClaimsPage = run(flow)
        return page

    def summary(self, *, actor_id: Id | None = None, method: str | None = None) -> ClaimsSummary:
        """How many entries are unfinished, by state and method. It needs the scope `claims`."""
        flow = self._get("/claims/summary", actorId=actor_id, method=method)
        summary: ClaimsSummary = run(flow)
        return summary

    def close(self) -> None:
        """Refuses new calls, and waits for results that are being stored. Running work goes on."""
        run(self._close())

    def __enter__(self) -> Semel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSemel(Base):
    """Semel for asyncio. It is tied to no event loop, so it can be made at import."""

    _claim_type = AsyncClaim

    async def once(
        self,
        work: Callable[[AsyncClaim], Any],
        *,
        method: str,
        key: Id,
        actor_id: Id | None = None,
        args: Any = None,
        request_fingerprint: str | None = None,
        check: Callable[[AsyncClaim], Finding | Awaitable[Finding]] | None = None,
        ignore: Sequence[str] | None = None,
        lease_ms: int | None = None,
        ttl_ms: int | None = None,
        wait_ms: int | None = None,
        max_run_ms: int | None = None,
        on_lapse: OnLapse | None = None,
        guard_key: bool | None = None,
        holder: str | None = None,
        checkpoint: Any = None,
        traceparent: str | None = None,
    ) -> Any:
        """Runs the work unless it has been done under this key. Returns the one result, as JSON."""
        flow = self._once(
            work,
            check,
            method,
            actor_id,
            key,
            args=args,
            request_fingerprint=request_fingerprint,
            ignore=ignore,
            lease_ms=lease_ms,
            ttl_ms=ttl_ms,
            wait_ms=wait_ms,
            max_run_ms=max_run_ms,
            on_lapse=on_lapse,
            guard_key=guard_key,
            holder=holder,
            checkpoint=checkpoint,
            traceparent=traceparent,
        )
        return await run_async(flow)

    def wrap(
        self,
        *,
        method: str,
        key: Callable[..., Id] | None = None,
        actor_id: Callable[..., Id] | Id | None = None,
        args: Callable[..., Any] | None = None,
        check: Callable[..., Finding | Awaitable[Finding]] | None = None,
        ignore: Sequence[str] | None = None,
        lease_ms: int | None = None,
        ttl_ms: int | None = None,
        wait_ms: int | None = None,
        max_run_ms: int | None = None,
        on_lapse: OnLapse | None = None,
        guard_key: bool | None = None,
        holder: str | None = None,
        checkpoint: Any = None,
        traceparent: Callable[..., str | None] | str | None = None,
    ) -> AsyncDecorator:
        """Decorates a function, so that each call is a `once` with the key that it is passed."""

        def decorate(work: Callable[..., Any]) -> Any:
            self._refuse_misuse(work, check)
            wrapped = Wrapped(work, key, actor_id, args, check, traceparent)

            @functools.wraps(work)
            async def wrapper(*positional: Any, **named: Any) -> Any:
                call = wrapped.bind(positional, named)
                return await self.once(
                    call.work,
                    method=method,
                    key=call.key,
                    actor_id=call.actor_id,
                    args=call.args,
                    check=call.check,
                    ignore=ignore,
                    lease_ms=lease_ms,
                    ttl_ms=ttl_ms,
                    wait_ms=wait_ms,
                    max_run_ms=max_run_ms,
                    on_lapse=on_lapse,
                    guard_key=guard_key,
                    holder=holder,
                    checkpoint=checkpoint,
                    traceparent=call.traceparent,
                )

            setattr(wrapper, "__signature__", wrapped.signature)
            return wrapper

        return decorate

    async def steps(
        self,
        job: Callable[[AsyncStep], Any],
        *,
        method: str,
        key: Id,
        actor_id: Id | None = None,
        args: Any = None,
        request_fingerprint: str | None = None,
        ignore: Sequence[str] | None = None,
        lease_ms: int | None = None,
        ttl_ms: int | None = None,
        wait_ms: int | None = None,
        guard_key: bool | None = None,
        holder: str | None = None,
        traceparent: str | None = None,
    ) -> Any:
        """Runs a job whose every effect is inside a step. A retry goes on from where it was."""
        flow = run_steps(
            self,
            job,
            method=method,
            actor_id=actor_id,
            key=key,
            args=args,
            request_fingerprint=request_fingerprint,
            ignore=ignore,
            lease_ms=lease_ms,
            ttl_ms=ttl_ms,
            wait_ms=wait_ms,
            guard_key=guard_key,
            holder=holder,
            traceparent=traceparent,
        )
        return await run_async(flow)

    async def inspect(self, *, method: str, key: Id, actor_id: Id | None = None) -> Entry:
        """All about an entry, with its checkpoint or result. It changes nothing."""
        entry: Entry = await run_async(self._inspect(method, actor_id, key))
        return entry

    async def resolve(
        self,
        *,
        method: str,
        key: Id,
        actor_id: Id | None = None,
        version: str,
        outcome: Literal["done", "not_done"],
        result: Any = NO_RESULT,
        result_omitted: bool | None = None,
        reason: str | None = None,
    ) -> Entry:
        """Says whether an attempt with no outcome took effect, if the entry is at that version."""
        names = naming(method, actor_id, key)
        flow = self._resolve(
            names, version, outcome, result, resultOmitted=result_omitted, reason=reason
        )
        entry: Entry = await run_async(flow)
        return entry

    async def claims(
        self,
        *,
        state: ListedState | None = None,
        actor_id: Id | None = None,
        method: str | None = None,
        key: Id | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> ClaimsPage:
        """One page of the tenant's entries, longest waiting first. It needs the scope `claims`."""
        flow = self._get(
            "/claims",
            state=state,
            actorId=actor_id,
            method=method,
            key=key,
            limit=limit,
            cursor=cursor,
        )
        page: ClaimsPage = await run_async(flow)
        return page

    async def summary(
        self, *, actor_id: Id | None = None, method: str | None = None
    ) -> ClaimsSummary:
        """How many entries are unfinished, by state and method. It needs the scope `claims`."""
        flow = self._get("/claims/summary", actorId=actor_id, method=method)
        summary: ClaimsSummary = await run_async(flow)
        return summary

    async def aclose(self) -> None:
        """Refuses new calls, and waits for results that are being stored. Running work goes on."""
        await run_async(self._close())

    async def __aenter__(self) -> AsyncSemel:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
