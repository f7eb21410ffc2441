"""Tells the client's `on_event` hook how one job goes."""
from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._clock import now
from ._errors import SemelError

EventName = Literal["granted", "checked", "completed", "replayed", "failed"]

_log = logging.getLogger("semel")


@dataclass(frozen=True)
class JobEvent:
    """A job ends with exactly one of `completed`, `replayed` and `failed`."""

    event: EventName
    method: str
    actor_id: str | None
    key: str
    attempt: int | None  # Once this call has been granted the key.
    elapsed_ms: float
    finding: Literal["done", "not_done", "unknown"] | None = None
    error: BaseException | None = None
    code: str | None = None  # If the error is a SemelError.


Hook = Callable[[JobEvent], object]


class Events:
    def __init__(self, hook: Hook, naming: Mapping[str, Any]) -> None:
        self._hook = hook
        self._names = naming["method"], naming.get("actorId"), naming["key"]
        self._started_at = now()
        self._attempt: int | None = None

    def granted(self, attempt: int) -> None:
        self._attempt = attempt
        self.tell("granted")

    def checked(self, finding: Mapping[str, Any] | None) -> None:
        found = "unknown" if finding is None else "done" if finding["done"] else "not_done"
        self.tell("checked", finding=found)

    def failed(self, error: BaseException) -> None:
        self.tell("failed", error=error, code=error.code if isinstance(error, SemelError) else None)

    def tell(self, event: EventName, **facts: Any) -> None:
        """Whatever becomes of the hook, the job goes on."""
        elapsed_ms = (now() - self._started_at) * 1000
        try:
            self._hook(JobEvent(event, *self._names, self._attempt, elapsed_ms, **facts))
        except Exception:
            _log.exception("The on_event hook raised.")
