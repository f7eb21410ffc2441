// A job of three steps under a real queue. One job waits at each point, the worker is killed, and the
// queue's redelivery resumes them all.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import http from "node:http";
import { describe, test } from "node:test";
import { client, root, scratch, Site, sleep, until } from "../support/semel.js";
import { python, pythonEnv } from "./python.js";

const STEPS = ["reserve", "charge", "mail"];
const POINTS = STEPS.flatMap((step) => [`before-${step}`, `in-${step}`, `after-${step}`]).concat(
  "before-return",
  "before-ack",
);
const WORKERS = {
  BullMQ: [process.execPath, `${root}/tests/sdk/steps/bullmq.mjs`],
  Celery: [python, `${root}/tests/sdk/steps/celery_worker.py`],
};

/** A job's key is the point at which it waits. Only `reserve` knows a key that it has seen. */
async function startProvider(t) {
  const seen = { effects: [], waiting: new Set(), results: new Map(), stalls: true };
  const server = http.createServer(async (request, response) => {
    const [, key, what, point] = request.url.split("/");
    const body = (await request.toArray()).join("");
    const answer = (value) => response.end(JSON.stringify(value));
    const done = seen.effects.includes(`${key}/${what}`);
    if (point) return seen.stalls && point === key ? seen.waiting.add(key) : answer(null);
    if (request.method === "GET") return answer({ done, result: what });
    if (what === "done") seen.results.set(key, JSON.parse(body));
    else if (what !== "reserve" || !done) seen.effects.push(body);
    return answer(what);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections()));
  return Object.assign(seen, { url: `http://127.0.0.1:${server.address().port}` });
}

function start(t, [program, ...args], env) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: "ignore" });
  t.after(() => child.kill("SIGKILL"));
  return child;
}

describe("steps under a queue", { concurrency: true }, () => {
  for (const [queue, worker] of Object.entries(WORKERS))
    test(`${queue}: killed at every point, each effect happens once`, async (t) => {
      const site = Site.shared();
      const replica = await site.serve();
      t.after(() => replica.stop());
      const token = await site.token("idempotency,claims");
      const call = client(replica, token, "shop");
      const provider = await startProvider(t);
      const socket = scratch("redis");
      start(t, ["redis-server", "--port", "0", "--save", "", "--unixsocket", socket]);
      await until(() => existsSync(socket), "Redis");
      const env = {
        ...pythonEnv,
        SEMEL_URL: replica.url,
        SEMEL_TOKEN: token,
        PROVIDER: provider.url,
        REDIS_SOCKET: socket,
      };

      const first = start(t, [...worker, ...POINTS], env);
      await until(() => provider.waiting.size === POINTS.length, "a job at each point");
      first.kill("SIGKILL");
      await once(first, "exit");
      provider.stalls = false;
      await sleep(1100); // Celery takes back only what has been out for its visibility timeout.
      start(t, worker, env);

      await until(() => provider.results.size === POINTS.length - 2, "the jobs that need nobody");
      const { claims } = (await call("GET", "/claims?state=outcome_unknown")).data;
      const held = claims.map(({ method, key }) => `${method} ${key}`).sort();
      assert.deepEqual(held, ["checkout/mail after-mail", "checkout/mail in-mail"]);
      for (const { method, key, version } of claims) {
        const found = key === "in-mail" ? { outcome: "not_done" } : { outcome: "done", result: 1 };
        await call("POST", "/idempotency", { op: "resolve", method, key, version, ...found });
      }

      await until(() => provider.results.size === POINTS.length, "the settled jobs");
      const expected = POINTS.flatMap((key) => STEPS.map((step) => `${key}/${step}`));
      assert.deepEqual(provider.effects.sort(), expected.sort());
      for (const result of provider.results.values())
        assert.deepEqual(result, ["reserve", "charge"]);
      assert.deepEqual((await call("GET", "/claims")).data.claims, []);
    });
});
