"""Lets one generator serve both a thread and a task: it yields whatever it has to wait for."""
from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, TypeVar, Union, cast

from ._inbox import Inbox
from ._pending import Pending
from ._threads import result_of

T = TypeVar("T")

# Something on the engine to wait for, or a function of the user's to call.
Wait = Union["Pending[Any]", Callable[[], Any]]
Flow = Generator[Wait, Any, T]

_this_thread = threading.local()


def _take(wait: Wait) -> Any:
    if isinstance(wait, Pending):
        return result_of(wait)
    value = wait()
    if inspect.isawaitable(value):
        if inspect.iscoroutine(value):
            value.close()
        raise TypeError("Semel cannot await this function. Use AsyncSemel.")
    return value


def run(flow: Flow[T]) -> T:
    resume: Callable[[Any], Wait] = flow.send
    outcome: Any = None
    stop: StopIteration | None = None
    with closing(flow):
        while True:
            try:
                wait = resume(outcome)
            except StopIteration as end:
                return cast(T, end.value)
            except RuntimeError as error:
                # A generator turns the StopIteration of the user's function into this.
                if stop and error.__cause__ is stop:
                    raise stop from None
                raise
            try:
                resume, outcome = flow.send, _take(wait)
            except BaseException as error:
                stop = error if isinstance(error, StopIteration) else stop
                resume, outcome = flow.throw, error


def _inbox_of(loop: asyncio.AbstractEventLoop) -> Inbox:
    inbox: Inbox | None = getattr(_this_thread, "inbox", None)
    if inbox is None or inbox.loop is not loop:
        inbox = _this_thread.inbox = Inbox(loop)
    return inbox


async def settled(pending: Pending[T]) -> T:
    """What is pending goes on if the caller is cancelled."""
    if pending.is_done:
        return pending.result()
    loop = asyncio.get_running_loop()
    inbox = _inbox_of(loop)
    done = loop.create_future()

    def finish() -> None:
        if not done.done():
            done.set_result(None)

    def wake() -> None:
        try:
            inbox.post(finish)
        except RuntimeError:  # The caller's loop has been closed.
            pass

    pending.listen(wake)
    try:
        await done
    except asyncio.CancelledError:
        pending.forget(wake)
        raise
    return pending.result()


async def run_async(flow: Flow[T]) -> T:
    resume: Callable[[Any], Wait] = flow.send
    outcome: Any = None
    with closing(flow):
        while True:
            try:
                wait = resume(outcome)
            except StopIteration as end:
                return cast(T, end.value)
            try:
                if isinstance(wait, Pending):
                    outcome = await settled(wait)
                else:
                    outcome = wait()
                    # Work that returns a coroutine has yet to run it, and must not pass for done.
                    while inspect.isawaitable(outcome):
                        outcome = await outcome
                resume = flow.send
            except BaseException as error:
                resume, outcome = flow.throw, error
