"""The Python client's part of clients.js. Usage: jobs.py COUNT AT_ONCE"""
import asyncio
import json
import sys
import time
import uuid

from semel import AsyncSemel, ClaimLost

COUNT, AT_ONCE = map(int, sys.argv[1:])
WARM_UP = 20
PREFIX = uuid.uuid4().hex
semel = AsyncSemel(lease_ms=5000)
lost = []


@semel.wrap(method="charge")
async def charge(order):
    return {"order": order["idempotencyKey"], "paid": order["amount"]}


async def worker(numbers):
    for number in numbers:
        try:
            await charge({"idempotencyKey": f"{PREFIX}-{number}", "actorId": "alice", "amount": 10})
        except ClaimLost:
            lost.append(number)


async def main():
    await worker(range(-WARM_UP, 0))
    numbers, start = iter(range(COUNT)), time.monotonic()
    await asyncio.gather(*(worker(numbers) for _ in range(AT_ONCE)))
    rate = (COUNT - len(lost)) / (time.monotonic() - start)
    print(json.dumps({"rate": rate, "lost": len(lost)}))


asyncio.run(main())
