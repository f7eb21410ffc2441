import assert from "node:assert/strict";
import { test } from "node:test";
import { Cluster } from "../support/cluster.js";
import { client, insist, Site, times, unique } from "../support/semel.js";

const TIMEOUT_MS = 500;
// The stated deadline: the timeout, and one attempt to connect. The slack is for a busy machine. The
// point is that 200 writes do not each wait their turn, which would take minutes.
const DEADLINE_MS = TIMEOUT_MS + 2000;
const SLACK_MS = 10000;

const writes = (key) => [
  ["POST", "/idempotency", { op: "put", method: "m", key, result: 1 }],
  ["POST", "/medications", { name: "A", externalId: key }, { "idempotency-key": key }],
  ["POST", "/import", "medication,takenAt\n"],
  ["POST", "/gc", {}],
  ["GET", "/readyz"],
];

test("while the database is dead or frozen every write is a 503, and service resumes by itself", async (t) => {
  const cluster = await (await Cluster.create()).initialise();
  const site = await Site.fresh(cluster.url);
  const replica = await site.serve("--database-timeout-ms", TIMEOUT_MS);
  const call = client(replica, await site.token());
  const outages = {
    dead: [() => cluster.crash(), () => cluster.start()],
    frozen: [() => cluster.signal("SIGSTOP"), () => cluster.signal("SIGCONT")],
  };
  for (const [name, [begin, end]] of Object.entries(outages)) {
    for (const write of writes(unique("k"))) assert.ok((await insist(call, ...write)).status < 300);
    await begin();
    const start = performance.now();
    const answers = await Promise.all(
      times(40, () => writes(unique("k")))
        .flat()
        .map((write) => call(...write)),
    );
    const slowest = performance.now() - start;
    t.diagnostic(
      `${name}: the last of ${answers.length} answers came after ${Math.round(slowest)} ms`,
    );
    assert.deepEqual(
      new Set(answers.map((answer) => `${answer.status} ${answer.headers["retry-after"]}`)),
      new Set(["503 1"]),
    );
    assert.ok(slowest < DEADLINE_MS + SLACK_MS);
    assert.equal((await call("GET", "/healthz")).status, 200);
    assert.match((await call("GET", "/metrics")).text, /^semel_database_up 0$/m);
    await end();
  }
  assert.equal((await insist(call, ...writes("last")[0])).status, 201);
  await replica.stop();
  await cluster.crash();
});
