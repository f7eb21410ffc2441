"""Threads of the operating system, and waiting for them, with or without gevent.

gevent's monkey patch makes a `threading.Thread` a greenlet. That stops whenever the work blocks,
and shares its thread's one asyncio loop with the program.
"""
from __future__ import annotations

import _thread
import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from ._clock import now
from ._pending import Pending

T = TypeVar("T")

LONGEST_NAP = 3600.0


def _gevent() -> Any:
    """Looked up at each use, since a program may patch after it has imported this package."""
    monkey = sys.modules.get("gevent.monkey")
    return sys.modules["gevent"] if monkey and monkey.is_anything_patched() else None


def unpatched(module: str, name: str) -> Any:
    if gevent := _gevent():
        return gevent.monkey.get_original(module, name)
    return getattr(importlib.import_module(module), name)


def new_lock() -> Any:
    """Reentrant, and never one of gevent's. Nothing may wait while it holds one."""
    return getattr(_thread, "RLock")()


def start_thread(target: Callable[[], None]) -> None:
    """The interpreter's exit does not wait for it."""
    if not (gevent := _gevent()):
        return threading.Thread(target=target, name="semel", daemon=True).start()

    def run() -> None:
        try:
            target()
        finally:
            # gevent's sockets make a hub for their thread, though they never wait on it.
            gevent.get_hub().destroy(destroy_loop=True)

    unpatched("_thread", "start_new_thread")(run, ())


def _bell() -> tuple[Callable[[], object], Callable[[float], object]]:
    """A function for any thread to call once, and one that sleeps until then, or for that long."""
    if gevent := _gevent():
        rung = importlib.import_module("gevent.event").Event()
        loop = gevent.get_hub().loop
        return lambda: loop.run_callback_threadsafe(rung.set), rung.wait
    lock = _thread.allocate_lock()
    lock.acquire()
    return lock.release, lambda timeout: lock.acquire(timeout=timeout)


def wait_for(pending: Pending[Any], timeout: float = float("inf")) -> None:
    """Returns when it is done, or after `timeout` seconds. Other greenlets run meanwhile."""
    until = now() + timeout
    ring, nap = _bell()
    pending.listen(ring)
    try:
        # Always with a timeout: gevent takes a wait that only another thread ends for a deadlock.
        while not pending.is_done and (left := until - now()) > 0:
            nap(min(left, LONGEST_NAP))
    finally:
        pending.forget(ring)


def result_of(pending: Pending[T]) -> T:
    wait_for(pending)
    return pending.result()
