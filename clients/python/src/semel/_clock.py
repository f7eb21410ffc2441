"""The clock of leases. Setting the time of day does not move it, and a suspended machine does."""
from __future__ import annotations

import sys
import time

_CLOCK: int = getattr(time, "CLOCK_BOOTTIME", getattr(time, "CLOCK_MONOTONIC", 0))


def now() -> float:
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(_CLOCK)
