// The TypeScript client beside AWS Powertools on a Redis that syncs every write, in this process.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import net from "node:net";
import { python, pythonEnv } from "../sdk/python.js";
import { client, root, run, scratch, times, unique, until } from "../support/semel.js";
import { interleave, open } from "./parts.js";
import { profiled } from "./profile.js";
import { median } from "./tools.js";

const AT_ONCE = 64;
const STORED = 5000;
const PYTHON_JOBS = 3000;
const PYTHON_BURST = 10000;

const order = (idempotencyKey) => ({ idempotencyKey, actorId: "alice", amount: 10 });
const receipt = ({ idempotencyKey, amount }) => ({ order: idempotencyKey, paid: amount });

async function startRedis() {
  const probe = net.createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const cwd = scratch("redis-");
  mkdirSync(cwd);
  const durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""];
  const child = spawn("redis-server", ["--bind", "127.0.0.1", "--port", port, ...durable], { cwd });
  process.on("exit", () => child.kill("SIGKILL"));
  let log = "";
  child.stdout.on("data", (chunk) => (log += chunk));
  await until(() => log.includes("Ready to accept connections"), "Redis", 10000);
  return { url: `redis://127.0.0.1:${port}`, stop: () => (child.kill(), once(child, "exit")) };
}

async function powertools(url, work) {
  const { IdempotencyConfig, makeIdempotent } = await import("@aws-lambda-powertools/idempotency");
  const { CachePersistenceLayer } = await import("@aws-lambda-powertools/idempotency/cache");
  const { createClient } = await import("@redis/client");
  const redis = await createClient({ url }).connect();
  // Unlike Semel it compares no args: with payloadValidationJmesPath, this layer refuses replays.
  const config = new IdempotencyConfig({
    eventKeyJmesPath: "idempotencyKey",
    lambdaContext: { getRemainingTimeInMillis: () => 60000 },
  });
  const persistenceStore = new CachePersistenceLayer({ client: redis });
  return { job: makeIdempotent(work, { persistenceStore, config }), close: () => redis.close() };
}

/** Keeps that many jobs going while `more(number)` holds. */
async function drive(job, keyOf, atOnce, more) {
  const durations = [];
  const started = performance.now();
  let next = 0;
  const worker = async () => {
    while (more(next)) {
      const [key, before] = [keyOf(next++), performance.now()];
      assert.equal((await job(order(key))).order, key);
      durations.push(performance.now() - before);
    }
  };
  await Promise.all(times(atOnce, worker));
  return {
    jobs: next,
    rate: (next * 1000) / (performance.now() - started),
    p50: median(durations),
  };
}

const plainly = (call, work) => async (args) => {
  const name = { method: "charge", key: args.idempotencyKey };
  const { claimToken } = (await call("POST", "/idempotency", { op: "claim", ...name, args })).data;
  const put = { op: "put", ...name, claimToken, result: await work(args) };
  return (await call("POST", "/idempotency", put)).data.result;
};

export async function clients({ pairs, rounds }) {
  const { Semel } = await import("../../clients/typescript/dist/index.js");
  const { token, semel, close } = await open();
  const redis = await startRedis();
  let runs = 0;
  const work = async (args) => (runs++, receipt(args));
  const theirs = await powertools(redis.url, work);
  const ours = new Semel({ url: semel.url, token }).wrap({ method: "charge" }, work);
  const stored = (number) => `stored-${number % STORED}`;

  const measure = (job, atOnce, replays) => async () => {
    const [prefix, runsBefore, end] = [unique("k"), runs, performance.now() + 1000];
    const keyOf = replays ? stored : (number) => `${prefix}-${number}`;
    const figures = await drive(job, keyOf, atOnce, () => performance.now() < end);
    assert.equal(runs - runsBefore, replays ? 0 : figures.jobs);
    return figures;
  };
  for (const job of [ours, theirs.job]) await drive(job, stored, AT_ONCE, (done) => done < STORED);
  const env = { ...process.env, ...pythonEnv, SEMEL_URL: semel.url, SEMEL_TOKEN: token };
  const inPython = (jobs, atOnce) => async () =>
    JSON.parse(await run(python, [`${root}/tests/bench/jobs.py`, jobs, atOnce], { env }));
  const results = await interleave(
    pairs,
    {
      "Python, first jobs": inPython(PYTHON_JOBS, AT_ONCE),
      "Semel, first jobs": profiled(semel, measure(ours, AT_ONCE, false)),
      "Powertools, first jobs": profiled({}, measure(theirs.job, AT_ONCE, false)),
      "Semel, replays": profiled(semel, measure(ours, AT_ONCE, true)),
      "Powertools, replays": profiled({}, measure(theirs.job, AT_ONCE, true)),
    },
    { alternates: true },
  );
  const alone = await interleave(rounds, {
    "Semel, a lone job": measure(ours, 1, false),
    "two plain requests": measure(plainly(client(semel, token), work), 1, false),
  });
  results["Python, all at once"] = await inPython(PYTHON_BURST, PYTHON_BURST)();
  await theirs.close();
  await redis.stop();
  await close();
  return { ...results, ...alone };
}
