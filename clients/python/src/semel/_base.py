"""All that Semel and AsyncSemel do, as flows. They differ only in how they wait."""
from __future__ import annotations

import inspect
import math
import os
import ssl
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import quote, urlencode

from ._claim import AsyncClaim, Claim
from ._errors import SemelError, invalid
from ._events import Hook
from ._http import Endpoint
from ._job import Job, Plan
from ._link import Link
from ._pending import Pending
from ._settings import JobDefaults, Settings, seconds
from ._flow import Flow
from ._threads import new_lock
from ._types import OnLapse
from ._values import as_json, members, naming

DEFAULT_LEASE_MS = 60_000
NO_RESULT: Any = object()

# One for all clients, so that a fork, in which its holder does not exist, can replace it.
# Reentrant, for a signal handler that closes the client.
_starting = new_lock()


def _renew_lock() -> None:
    global _starting
    _starting = new_lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class Base:
    _claim_type: type[Claim] | type[AsyncClaim]

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        on_lapse: OnLapse | None = None,
        lease_ms: int | None = None,
        ttl_ms: int | None = None,
        max_run_ms: int | None = None,
        holder: str | None = None,
        timeout_ms: int = 30_000,
        store_timeout_ms: int = 300_000,
        request_timeout_ms: int = 10_000,
        ssl_context: ssl.SSLContext | None = None,
        on_event: Hook | None = None,
    ) -> None:
        """By default `url` and `token` are SEMEL_URL and SEMEL_TOKEN. Nothing is sent yet."""
        url = os.environ.get("SEMEL_URL", "") if url is None else url
        token = os.environ.get("SEMEL_TOKEN", "") if token is None else token
        self._settings = Settings(
            Endpoint(url, token, ssl_context),
            holder,
            seconds("timeout_ms", timeout_ms),
            seconds("store_timeout_ms", store_timeout_ms),
            seconds("request_timeout_ms", request_timeout_ms),
            JobDefaults(on_lapse, lease_ms, ttl_ms, max_run_ms),
            on_event,
        )
        self._link: Link | None = None
        self._is_closed = False

    def _linked(self) -> Link:
        with _starting:
            if self._is_closed:
                raise SemelError("This client is closed.", code="closed")
            if self._link is None or self._link.engine.is_inherited:
                self._link = Link(self._settings)
                # At exit other handlers, and daemon threads, may still want the client.
                weakref.finalize(self, self._link.engine.close).atexit = False
            return self._link

    def _close(self) -> Flow[None]:
        with _starting:
            self._is_closed = True
        owed: list[Pending[Any]] = self._link.engine.close() if self._link else []
        for pending in owed:
            yield pending

    def _refuse_misuse(self, work: Any, check: Any) -> None:
        for name, function in (("work", work), ("check", check)):
            if function is None and name == "check":
                continue
            if not callable(function):
                raise invalid(name, "Must be a function.")
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise invalid(name, "A generator runs only after it has returned. Return a list.")
            if self._claim_type is Claim and inspect.iscoroutinefunction(function):
                raise invalid(name, "Semel cannot await it. Use AsyncSemel.")

    def _once(
        self,
        work: Callable[[Any], Any],
        check: Callable[[Any], Any] | None,
        method: str,
        actor_id: Any,
        key: Any,
        *,
        args: Any,
        request_fingerprint: str | None = None,
        ignore: Sequence[str] | None,
        lease_ms: int | None,
        ttl_ms: int | None,
        wait_ms: int | None,
        max_run_ms: int | None,
        on_lapse: str | None,
        guard_key: bool | None,
        holder: str | None,
        checkpoint: Any,
        traceparent: str | None,
        keep: bool | None = None,
    ) -> Flow[Any]:
        self._refuse_misuse(work, check)
        defaults = self._settings.jobs
        lease_ms = defaults.lease_ms if lease_ms is None else lease_ms
        max_run_ms = defaults.max_run_ms if max_run_ms is None else max_run_ms
        max_run = math.inf if max_run_ms is None else seconds("max_run_ms", max_run_ms)
        lease = seconds("lease_ms", DEFAULT_LEASE_MS if lease_ms is None else lease_ms)
        # Long enough for a dead holder's lease, and the further one that hold asks for.
        wait = 2 * lease + 60 if wait_ms is None else seconds("wait_ms", wait_ms, 0)
        options = members(
            guardKey=guard_key,
            holder=holder or None,
            args=args,
            requestFingerprint=request_fingerprint,
            ignore=ignore,
            leaseMs=lease_ms,
            ttlMs=defaults.ttl_ms if ttl_ms is None else ttl_ms,
            onLapse=defaults.on_lapse if on_lapse is None else on_lapse,
            checkpoint=checkpoint,
            keep=keep,
        )
        names = naming(method, actor_id, key)
        if traceparent:
            names.update(members(traceparent=traceparent))
        plan = Plan(names, options, lease, wait, max_run, work, check, self._claim_type)
        with self._linked() as link:
            options.setdefault("holder", link.holder)
            return (yield from Job(link, plan).run())

    def _call(self, call: dict[str, Any]) -> Flow[Any]:
        with self._linked() as link:
            return (yield link.engine.submit(link.call(call))).data_or_raise()

    def _call_all(self, calls: Iterable[dict[str, Any]]) -> Flow[None]:
        with self._linked() as link:
            for answer in [link.engine.submit(link.call(call)) for call in calls]:
                (yield answer).data_or_raise()

    def _inspect(self, method: str, actor_id: Any, key: Any) -> Flow[Any]:
        return self._call({"op": "inspect", **naming(method, actor_id, key)})

    def _resolve(
        self, names: dict[str, Any], version: str, outcome: str, result: Any, **rest: Any
    ) -> Flow[Any]:
        call = {"op": "resolve", **names, **members(version=version, outcome=outcome, **rest)}
        if result is not NO_RESULT:
            call["result"] = as_json(result, "result")
        return self._call(call)

    def _get(self, route: str, **query: Any) -> Flow[Any]:
        path = f"{route}?" + urlencode(members(**query), quote_via=quote)
        with self._linked() as link:
            answer = yield link.engine.submit(link.get(path))
        return answer.data_or_raise()
