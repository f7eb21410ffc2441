"""An outcome that one thread gives and others wait for."""
from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")

_log = logging.getLogger("semel")


class Pending(Generic[T]):
    """It has no lock, unlike the standard Future. So it costs a job far less, an interrupt cannot
    leave it locked, and gevent has nothing to patch."""

    __slots__ = ("is_done", "error", "_value", "_listeners")
    _value: T

    def __init__(self) -> None:
        self.is_done = False
        self.error: BaseException | None = None
        self._listeners: list[Callable[[], object]] = []

    def give(self, value: T) -> None:
        self._value = value
        self._finish()

    def fail(self, error: BaseException) -> None:
        self.error = error
        self._finish()

    def result(self) -> T:
        """Once it is done."""
        if self.error is not None:
            raise self.error
        return self._value

    def listen(self, listener: Callable[[], object]) -> None:
        """Calls it once, in this thread or in the one that gives the outcome."""
        self._listeners.append(listener)
        if self.is_done:
            self._finish()

    def forget(self, listener: Callable[[], object]) -> None:
        with suppress(ValueError):
            self._listeners.remove(listener)

    def _finish(self) -> None:
        self.is_done = True
        while self._listeners:
            try:
                listener = self._listeners.pop(0)
            except IndexError:  # Another thread has taken it.
                return
            try:
                listener()
            except Exception:
                _log.exception("A caller could not be told that its call has ended.")
