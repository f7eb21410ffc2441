"""For a user's own tests: a Semel that is thrown away afterwards."""
from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
import weakref
from pathlib import Path
from typing import Any

from ._client import AsyncSemel, Id, Semel
from ._errors import Unavailable
from ._flow import run
from ._types import OnLapse
from ._values import members, naming

START = 60.0
LEASE_MS = 2000  # A check's "not done" waits for a whole lease.


def _discard(process: subprocess.Popen[bytes], folder: Path, owner: int) -> None:
    if os.getpid() != owner:
        return
    process.terminate()
    try:
        process.wait(START)
    finally:
        process.kill()
        shutil.rmtree(folder, ignore_errors=True)


class ThrowawaySemel:
    """Runs `semel dev` in a temporary folder, with a PostgreSQL of its own."""

    def __init__(self, program: str = "semel") -> None:
        if not shutil.which(program):
            message = f"There is no {program}. Install Semel, or name its program."
            raise Unavailable(message, code="unavailable")
        folder = Path(tempfile.mkdtemp(prefix="semel-"))
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("SEMEL_") or name == "SEMEL_POSTGRES_BIN"
        }
        command = [program, "dev", "--data-dir", str(folder), "--listen", "127.0.0.1:0"]
        with open(folder / "log", "wb") as log:
            process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._discard = weakref.finalize(self, _discard, process, folder, os.getpid())
        address, deadline = folder / "url", time.monotonic() + START
        while not (address.exists() and address.read_text()):
            if process.poll() is not None or time.monotonic() > deadline:
                message = f"semel dev did not start: {(folder / 'log').read_text()}"
                self.stop()
                raise Unavailable(message, code="unavailable")
            time.sleep(0.02)
        self.url: str = address.read_text().strip()
        self.token: str = (folder / "token").read_text().strip()

    def client(self, **options: Any) -> Semel:
        """A client of it, whose leases last for 2 s unless you say otherwise."""
        options.setdefault("lease_ms", LEASE_MS)
        return Semel(self.url, self.token, **options)

    def async_client(self, **options: Any) -> AsyncSemel:
        options.setdefault("lease_ms", LEASE_MS)
        return AsyncSemel(self.url, self.token, **options)

    def lapse(
        self,
        *,
        method: str,
        key: Id,
        actor_id: Id | None = None,
        on_lapse: OnLapse | None = None,
        checkpoint: Any = None,
    ) -> None:
        """Leaves the key as if its holder had died. One that is at work on it loses its claim."""
        name = naming(method, actor_id, key)
        with self.client() as semel:
            entry = semel.inspect(method=method, key=key, actor_id=actor_id)
            if entry["state"] != "absent":
                run(semel._call({"op": "invalidate", **name, "fence": entry["fence"]}))
            terms = members(
                onLapse=on_lapse or entry.get("onLapse"),
                checkpoint=entry.get("checkpoint") if checkpoint is None else checkpoint,
            )
            run(semel._call({"op": "claim", **name, "leaseMs": 1, **terms}))
        time.sleep(0.005)

    def stop(self) -> None:
        """Stops it, and deletes its data."""
        self._discard()

    def __enter__(self) -> ThrowawaySemel:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
