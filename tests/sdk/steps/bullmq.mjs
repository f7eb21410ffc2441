// The checkout of steps-queues.test.js, as a BullMQ worker. With keys, it first adds their jobs.
import { Queue, Worker } from "bullmq";
import { Semel } from "../../../clients/typescript/dist/index.js";

const { REDIS_SOCKET, PROVIDER } = process.env;
const connection = { path: REDIS_SOCKET };
const semel = new Semel({ leaseMs: 3000 });

async function checkout({ data: { key } }) {
  const ask = async (what, more) => (await fetch(`${PROVIDER}/${key}/${what}`, more)).json();
  const effect = (name) => async (claim) => {
    await ask(`point/in-${name}`);
    const result = await ask(name, { method: "POST", body: claim.key });
    await ask(`point/after-${name}`);
    return result;
  };
  const result = await semel.steps({ method: "checkout", actorId: "shop", key }, async (step) => {
    await ask("point/before-reserve");
    const seat = await step("reserve", { onLapse: "retry" }, effect("reserve"));
    await ask("point/before-charge");
    const paid = await step("charge", { check: () => ask("charge") }, effect("charge"));
    await ask("point/before-mail");
    await step("mail", effect("mail"));
    await ask("point/before-return");
    return [seat, paid];
  });
  await ask("point/before-ack");
  await ask("done", { method: "POST", body: JSON.stringify(result) });
}

const queue = new Queue("orders", { connection });
for (const key of process.argv.slice(2))
  await queue.add("checkout", { key }, { attempts: 1000, backoff: { type: "fixed", delay: 500 } });
const stalls = { lockDuration: 4000, stalledInterval: 1000, maxStalledCount: 1000 };
new Worker("orders", checkout, { connection, concurrency: 32, ...stalls });
