"""Charges an order once, and prints the charge. After a crash between the charge and its storing,
the next run finds the charge at the provider. provider.mjs is one to try it against.

Usage: SEMEL_URL=... SEMEL_TOKEN=... PROVIDER_URL=... python3 payment.py ORDER CENTS
"""
import json
import os
import sys
from typing import Any

import httpx
from semel import Claim, NothingHappened, Semel

ORDER, CENTS = sys.argv[1], int(sys.argv[2])
# Longer than the provider can take to carry out a charge, and to show it.
LEASE_MS = int(os.environ.get("LEASE_MS", 60_000))
provider = httpx.Client(base_url=os.environ.get("PROVIDER_URL", "http://127.0.0.1:8788"))


def pay(claim: Claim) -> Any:
    claim.signal.raise_if_aborted()
    response = provider.post(
        "/charges",
        # If a charge lands later than any check, only the provider can refuse its twin.
        headers={"Idempotency-Key": claim.key},
        json={"reference": claim.key, "cents": CENTS},
    )
    if response.status_code == 429:
        raise NothingHappened("The provider is busy.")
    # Any other failure leaves the outcome unknown. A declined card is a result.
    response.raise_for_status()
    return response.json()


def check(claim: Claim) -> dict[str, Any] | None:
    try:
        response = provider.get("/charges", params={"reference": claim.key})
        response.raise_for_status()
    except httpx.HTTPError:
        return None  # Cannot tell, which is not the same as "not done".
    charges = response.json()
    return {"done": True, "result": charges[0]} if charges else {"done": False}


charge = Semel().once(
    pay,
    method="charge",
    actor_id="shop",
    key=ORDER,
    args={"cents": CENTS},
    lease_ms=LEASE_MS,
    check=check,
)
print(json.dumps(charge))
