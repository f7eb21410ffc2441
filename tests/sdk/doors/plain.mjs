// A job for doors.test.js, as the manual has one written over plain HTTP.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { job, provider, timeoutMs } = JSON.parse(process.argv[2]);
const { args, leaseMs, ...name } = job;
const claimToken = randomUUID();

async function call(op, more) {
  for (;;) {
    const answer = await fetch(`${process.env.SEMEL_URL}/idempotency`, {
      method: "POST",
      headers: { authorization: `Bearer ${process.env.SEMEL_TOKEN}` },
      body: JSON.stringify({ op, ...name, claimToken, ...more }),
    }).then(
      (response) => response.json(),
      () => ({ meta: { errorCode: "unavailable" } }),
    );
    if (!answer.meta) return answer.data;
    if (!["unavailable", "in_progress"].includes(answer.meta.errorCode)) {
      console.error(answer.meta.errorCode);
      process.exit(1);
    }
    await sleep(200);
  }
}

if ((await call("claim", { args, leaseMs })).state === "claimed") {
  try {
    await fetch(`${provider}/quote`);
    await call("heartbeat");
    await fetch(`${provider}/charge`, { method: "POST", signal: AbortSignal.timeout(timeoutMs) });
  } catch (error) {
    await call("fail", { error: String(error) });
    throw error;
  }
  await call("put", { result: "paid" });
}
