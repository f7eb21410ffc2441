from __future__ import annotations

import inspect
from dataclasses import dataclass

from ._errors import invalid
from ._events import Hook
from ._http import Endpoint

LONGEST_MS = 400 * 86_400_000


def seconds(name: str, milliseconds: int, least: int = 1) -> float:
    if type(milliseconds) is not int or not least <= milliseconds <= LONGEST_MS:
        raise invalid(name, f"Must be a whole number of milliseconds, from {least} to 400 days.")
    return milliseconds / 1000


@dataclass(frozen=True)
class JobDefaults:
    """As the user gave them. A job's own options win."""

    on_lapse: str | None
    lease_ms: int | None
    ttl_ms: int | None
    max_run_ms: int | None

    def __post_init__(self) -> None:
        if self.on_lapse not in (None, "hold", "retry"):
            raise invalid("on_lapse", "Must be hold or retry.")
        for name in "lease_ms", "ttl_ms", "max_run_ms":
            if (milliseconds := getattr(self, name)) is not None:
                seconds(name, milliseconds)


@dataclass(frozen=True)
class Settings:
    """A client's options. Within the package, times are in seconds."""

    endpoint: Endpoint
    holder: str | None
    timeout: float
    store_timeout: float
    request_timeout: float
    jobs: JobDefaults
    on_event: Hook | None

    def __post_init__(self) -> None:
        hook = self.on_event
        if hook is not None and (not callable(hook) or inspect.iscoroutinefunction(hook)):
            raise invalid("on_event", "Must be a plain function. It is not awaited.")
