"""The clock of leases. Setting the time of day does not move it, and a suspended machine does."""
from __future__ import annotations

import sys
import time


def now() -> float:
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
