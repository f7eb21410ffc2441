// Work that is a write to your own PostgreSQL: credits an account once, and prints its balance.
// The key commits with the write, so not even a holder that was only slow can make it twice.
// Usage: psql "$DATABASE_URL" -f credit.sql
//        SEMEL_URL=... SEMEL_TOKEN=... DATABASE_URL=... node credit.mjs KEY ACCOUNT AMOUNT
import pg from "pg";
import { Semel } from "semel-client";

const [key, account, amount] = process.argv.slice(2);
const leaseMs = Number(process.env.LEASE_MS ?? 60_000);
const database = new pg.Client(process.env.DATABASE_URL);
await database.connect();

async function check(claim) {
  const { rows } = await database.query("SELECT balance_after FROM credits WHERE key = $1", [
    claim.key,
  ]);
  return rows[0] ? { done: true, result: { balance: rows[0].balance_after } } : { done: false };
}

async function credit(claim) {
  await database.query("BEGIN");
  try {
    const { rows } = await database.query(
      `INSERT INTO accounts VALUES ($1, $2) ON CONFLICT (name)
       DO UPDATE SET balance = accounts.balance + excluded.balance RETURNING balance`,
      [account, amount],
    );
    await database.query("INSERT INTO credits VALUES ($1, $2)", [claim.key, rows[0].balance]);
    await database.query("COMMIT");
    return rows[0];
  } catch (error) {
    await database.query("ROLLBACK");
    if (error.constraint !== "credits_pkey") throw error;
    return (await check(claim)).result; // Another attempt committed first.
  }
}

// The unique index makes the work safe to repeat, so a takeover need not wait.
const semel = new Semel({ onLapse: "retry" });
const job = { method: "credit", actorId: "bank", key, args: { account, amount: Number(amount) } };
try {
  console.log(JSON.stringify(await semel.once({ ...job, leaseMs, check }, credit)));
} finally {
  await database.end();
}
