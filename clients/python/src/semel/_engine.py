"""The thread on which a client talks to Semel.

Heartbeats and puts run there, so neither work that blocks nor an interrupted caller stops them.
"""
from __future__ import annotations

import asyncio
import atexit
import os
import selectors
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from ._errors import SemelError
from ._flow import settled
from ._inbox import Inbox
from ._pending import Pending
from ._threads import new_lock, start_thread, unpatched, wait_for

T = TypeVar("T")

_running: set[Engine] = set()


def _selector() -> selectors.BaseSelector:
    # A forked child shares its parent's epoll set, and could change it. poll() keeps no state.
    if not hasattr(selectors, "PollSelector"):
        return selectors.SelectSelector()
    poll = staticmethod(unpatched("select", "poll"))
    selector: selectors.BaseSelector
    selector = type("Selector", (selectors.PollSelector,), {"_selector_cls": poll})()
    return selector


class _Loop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        """Not on an executor: those stop with the main thread, but puts must go on."""
        found: Pending[Any] = Pending()

        def look_up() -> None:
            try:
                found.give(unpatched("socket", "getaddrinfo")(*args, **kwargs))
            except Exception as error:
                found.fail(error)

        try:
            start_thread(look_up)
        except RuntimeError:  # No thread starts while the interpreter exits.
            look_up()
        return await settled(found)


class Engine:
    """Runs coroutines for other threads. It stops once it is closed and has no more users."""

    def __init__(self, on_stop: Callable[[], Awaitable[None]]) -> None:
        self.loop = _Loop(_selector())
        self.inbox = Inbox(self.loop)
        self._on_stop = on_stop
        self._pid = os.getpid()
        # Reentrant, because the garbage collector may close a client at any point.
        self._lock = new_lock()
        self._users = 0
        self._closed = False
        self._owed: set[Pending[Any]] = set()
        self._tasks: set[object] = set()  # A loop does not keep them.
        self.stopped: Pending[None] = Pending()
        start_thread(self._run)
        _running.add(self)

    @property
    def is_inherited(self) -> bool:
        """Whether this process is a fork, in which the thread does not exist."""
        return self._pid != os.getpid()

    def enter(self) -> None:
        with self._lock:
            if self._closed:
                raise SemelError("This client is closed.", code="closed")
            self._users += 1

    def leave(self) -> None:
        if not self.is_inherited:
            with self._lock:
                self._users -= 1
                self._stop_if_idle()

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Pending[T]:
        if self.is_inherited:
            coroutine.close()
            raise SemelError("A claim belongs to the process that made it.", code="forked")
        pending: Pending[T] = Pending()
        serve = self._serve
        self.inbox.post(lambda: self._tasks.add(self.loop.create_task(serve(coroutine, pending))))
        return pending

    def owe(self, coroutine: Coroutine[Any, Any, T]) -> Pending[T]:
        """Like submit, for what closing and the interpreter's exit must wait for."""
        pending = self.submit(coroutine)
        with self._lock:
            self._owed.add(pending)
        pending.listen(lambda: self._settle(pending))
        return pending

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """On the engine's thread: starts a task that nobody has to keep."""
        task = self.loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def close(self) -> list[Pending[Any]]:
        """Returns what to wait for. Calls that have begun go on to their end."""
        if self.is_inherited:
            return []
        with self._lock:
            self._closed = True
            self._stop_if_idle()
            return list(self._owed) if self._users else [self.stopped]

    def drain(self) -> None:
        if not self.is_inherited:
            with self._lock:
                owed = list(self._owed)
            for pending in owed:
                wait_for(pending)

    async def _serve(self, coroutine: Coroutine[Any, Any, T], pending: Pending[T]) -> None:
        task = asyncio.current_task()
        try:
            result = await coroutine
        except asyncio.CancelledError:
            pending.fail(SemelError("This client is closed.", code="closed"))
        except Exception as error:
            pending.fail(error)
        else:
            pending.give(result)
        finally:
            self._tasks.discard(task)

    def _settle(self, pending: Pending[Any]) -> None:
        with self._lock:
            self._owed.discard(pending)
            self._stop_if_idle()

    def _stop_if_idle(self) -> None:
        if self._closed and not self._users and not self._owed and self in _running:
            _running.discard(self)
            self.loop.call_soon_threadsafe(self.loop.stop)

    def _run(self) -> None:
        try:
            self.loop.run_forever()
            self.loop.run_until_complete(self._wind_down())
            self.loop.close()
        finally:
            self.stopped.give(None)

    async def _wind_down(self) -> None:
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=0.1)
        await self._on_stop()
        await self.loop.shutdown_asyncgens()


@atexit.register
def _drain_all() -> None:
    for engine in list(_running):
        engine.drain()
