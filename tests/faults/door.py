"""Runs each job that a line of stdin names, with the Python client on its default settings."""
import json
import os
import sys
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

from semel import Semel, SemelError

semel = Semel()


def ask(verb, url):
    parts = urlsplit(url)
    provider = HTTPConnection(parts.netloc)
    provider.request(verb, f"{parts.path}?{parts.query}")
    return provider.getresponse().status


def run(id, key, url, checks, leaseMs=None):
    def check(claim):
        return {"done": ask("GET", url) == 200, "result": 201}

    is_done = True
    try:
        semel.once(
            lambda claim: ask("POST", url),
            method="job",
            actor_id="worker",
            key=key,
            lease_ms=leaseMs,
            check=check if checks else None,
        )
    except SemelError:
        is_done = False
    os.write(1, f"{json.dumps({'id': id, 'isDone': is_done})}\n".encode())


for line in sys.stdin:
    threading.Thread(target=run, kwargs=json.loads(line), daemon=True).start()
