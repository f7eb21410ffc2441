"""A job for doors.test.js, through the Python client."""
import json
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from semel import Semel, SemelError

PLAN = json.loads(sys.argv[1])
JOB, PROVIDER = PLAN["job"], PLAN["provider"]
call = build_opener(ProxyHandler({})).open


def work(claim):
    call(f"{PROVIDER}/quote")
    claim.signal.raise_if_aborted()
    return call(f"{PROVIDER}/charge", b"", PLAN["timeoutMs"] / 1000).read().decode()


def check(claim):
    try:
        call(f"{PROVIDER}/charge")
    except HTTPError:
        return {"done": False}
    return {"done": True, "result": "paid"}


try:
    Semel().once(
        work,
        method=JOB["method"],
        actor_id=JOB["actorId"],
        key=JOB["key"],
        args=JOB["args"],
        lease_ms=JOB["leaseMs"],
        check=check if PLAN["checks"] else None,
    )
except SemelError as error:
    sys.exit(error.code)
