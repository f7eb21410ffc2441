"""Work that is a write to your own PostgreSQL: credits an account once, and prints its balance.
The key commits with the write, so not even a holder that was only slow can make it twice.

Usage: psql "$DATABASE_URL" -f credit.sql
       SEMEL_URL=... SEMEL_TOKEN=... DATABASE_URL=... python3 credit.py KEY ACCOUNT AMOUNT
"""
import json
import os
import sys
from typing import Any

import psycopg
from semel import Claim, Semel

KEY, ACCOUNT, AMOUNT = sys.argv[1], sys.argv[2], int(sys.argv[3])
LEASE_MS = int(os.environ.get("LEASE_MS", 60_000))
database = psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)


def check(claim: Claim) -> dict[str, Any]:
    query = "SELECT balance_after FROM credits WHERE key = %s"
    row = database.execute(query, [claim.key]).fetchone()
    return {"done": True, "result": {"balance": row[0]}} if row else {"done": False}


def credit(claim: Claim) -> Any:
    try:
        with database.transaction():
            [(balance,)] = database.execute(
                """INSERT INTO accounts VALUES (%s, %s) ON CONFLICT (name)
                   DO UPDATE SET balance = accounts.balance + excluded.balance RETURNING balance""",
                [ACCOUNT, AMOUNT],
            )
            database.execute("INSERT INTO credits VALUES (%s, %s)", [claim.key, balance])
        return {"balance": balance}
    except psycopg.errors.UniqueViolation as error:
        if error.diag.constraint_name != "credits_pkey":
            raise
        return check(claim)["result"]  # Another attempt committed first.


with database:
    # The unique index makes the work safe to repeat, so a takeover need not wait.
    result = Semel(on_lapse="retry").once(
        credit,
        method="credit",
        actor_id="bank",
        key=KEY,
        args={"account": ACCOUNT, "amount": AMOUNT},
        lease_ms=LEASE_MS,
        check=check,
    )
print(json.dumps(result))
