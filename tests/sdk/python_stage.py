"""What each of python_cases.py has to itself: a method, a relay on loopback, and clients."""
import http.client
import http.server
import json
import os
import subprocess
import sys
import textwrap
import threading
import time
import unittest
import uuid
from contextlib import closing, suppress
from urllib.parse import urlsplit

from semel import AsyncSemel, Semel

PATIENCE = 30


class Carrier(http.server.BaseHTTPRequestHandler):
    """Takes every request to the replica, whatever host it names."""

    def carry(self):
        relay = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        parsed = json.loads(body or "{}")
        ops = [call.get("op") for call in parsed.get("calls", [parsed])]
        relay.requests.append((self.path, ops))
        if relay.held in ops:
            relay.is_holding.set()
            relay.may_go_on.wait(PATIENCE)
        path = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
        replica = http.client.HTTPConnection(urlsplit(os.environ["SEMEL_URL"]).netloc)
        with closing(replica), suppress(ConnectionError):
            replica.request(self.command, path, body, dict(self.headers))
            answer = replica.getresponse()
            self.send_response_only(answer.status)
            self.end_headers()
            self.wfile.write(answer.read())

    do_GET = do_POST = carry


class Relay(http.server.ThreadingHTTPServer):
    """Keeps back the requests with the op `held`, until `may_go_on` is set."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Carrier)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.held = "nothing"
        self.is_holding = threading.Event()
        self.may_go_on = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class Case(unittest.TestCase):
    def setUp(self):
        self.method = f"method-{uuid.uuid4().hex}"
        self.name = {"method": self.method, "actor_id": "alice", "key": "order-1"}
        self.relay = Relay()
        self.semel = Semel()
        self.relayed = Semel(self.relay.url)
        self.later = AsyncSemel(self.relay.url)

    def tearDown(self):
        self.relay.may_go_on.set()
        self.semel.close()
        self.relayed.close()
        self.relay.shutdown()
        self.relay.server_close()

    def once(self, work, **options):
        return self.semel.once(work, **{**self.name, **options})

    def entry(self, key="order-1"):
        return self.semel.inspect(**{**self.name, "key": key})

    def never(self, claim):
        self.fail("The work ran.")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def reaches(self, state, key="order-1"):
        self.until(lambda: self.entry(key)["state"] == state)

    def script(self, text, url=None, first=""):
        """Starts a process in which `semel` is a client and `name` names the entry."""
        opening = f"{first}from semel import *\nsemel = Semel({url!r})\nname = {self.name!r}\n"
        command = [sys.executable, "-c", opening + textwrap.dedent(text)]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(child.kill)
        return child

    def output_of(self, child):
        output, errors = child.communicate(timeout=PATIENCE)
        self.assertEqual((child.returncode, errors), (0, ""))
        return output.split()
