// The link to PostgreSQL goes silent, with no reset, while a backend holds a lock or a snapshot.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { Cluster } from "../support/cluster.js";
import { Link } from "../support/link.js";
import { startPgbouncer } from "../support/pgbouncer.js";
import { dose, medication, put } from "../support/requests.js";
import { client, insist, listAll, times, until } from "../support/semel.js";

// The stated 20 s, and slack for a busy machine.
const DEADLINE_MS = 20000 + 10000;

const cluster = await (await Cluster.create()).initialise();
after(() => cluster.crash());

/** More than the sockets between the server and the link can buffer. */
async function stockLargeDoses(call) {
  const note = "n".repeat(8000);
  for (let batch = 0; batch < 4; batch++) {
    const entries = times(250, (i) => ({ ...dose(batch * 250 + i)[2], note }));
    assert.equal((await insist(call, "POST", "/ingest/intakes", { entries })).status, 200);
  }
}

// Each has an account of its own: the request, and the statement and moment of the silence.
const STALLS = {
  "unread-answer": [["GET", "/intakes?limit=1000"], /FROM record/, "after"],
  "account-lock": [dose(1), /INSERT INTO record/, "within"],
  "key-lock": [put("k"), /INSERT INTO envelope/, "within"],
  "busy-snapshot": [["GET", "/backup"], /FROM record/, "within"],
  "idle-snapshot": [["GET", "/changes"], /FROM record/, "after"],
  erasure: [["DELETE", "/account"], /DELETE FROM record/, "within"],
};

// What becomes of the replica that holds them all. Each returns the replica that serves from then on.
const FATES = {
  alive: (site, holder) => holder,
  frozen: (site, holder) => (holder.signal("SIGSTOP"), site.serve()),
  gone: async (site, holder) => (await holder.kill(), site.serve()),
};

async function stallAll(site, link, holder, token) {
  for (const name of Object.keys(STALLS))
    await insist(client(holder, token, name), ...medication());
  await stockLargeDoses(client(holder, token, "unread-answer"));
  const stalls = [];
  for (const [name, [request, pattern, moment]] of Object.entries(STALLS)) {
    const held = link.silenceAt(pattern, moment);
    const stall = { name, request };
    client(holder, token, name)(...request).then(({ status }) => (stall.status = status));
    stalls.push(Object.assign(stall, { port: await held }));
    const event = name === "unread-answer" ? "ClientWrite" : "ClientRead";
    const waits = `client_port = ${stall.port} AND xact_start IS NOT NULL AND wait_event = '${event}'`;
    await until(async () => (await cluster.backends(site, waits)).length, name, DEADLINE_MS);
  }
  return stalls;
}

describe("a silent link frees its locks and snapshots in time", { concurrency: true }, () => {
  for (const [fate, befall] of Object.entries(FATES))
    test(`when the replica is ${fate}`, async (t) => {
      const site = await cluster.site();
      const token = await site.token();
      const link = await Link.open(site.url);
      const holder = await site.serve("--database-url", link.url);
      t.after(() => (link.close(), holder.kill()));
      const stalls = await stallAll(site, link, holder, token);
      const deadline = Date.now() + DEADLINE_MS;
      const survivor = await befall(site, holder);

      const stuck = async () => {
        const backends = await cluster.backends(site, "xact_start IS NOT NULL");
        const holds = ({ port }) => backends.some((backend) => backend.client_port === port);
        const hangs = ({ status }) => fate === "alive" && !status;
        return stalls.filter((stall) => holds(stall) || hangs(stall)).map(({ name }) => name);
      };
      await until(async () => Date.now() > deadline || !(await stuck()).length, "the deadline");
      assert.deepEqual(await stuck(), []);

      for (const { name, request, status } of stalls) {
        if (fate === "alive") assert.ok([200, 201, 503].includes(status), `${name}: ${status}`);
        assert.ok((await insist(client(survivor, token, name), ...request)).status < 300, name);
      }
      const count = async (name, path) =>
        (await listAll(client(survivor, token, name), path)).length;
      assert.equal(await count("account-lock", "/intakes"), 1);
      assert.equal(await count("erasure", "/medications"), 0);
      await survivor.stop();
    });

  test("when it leads to PgBouncer, and the replica is gone", async (t) => {
    const site = await cluster.site();
    const token = await site.token();
    const pooler = await startPgbouncer(site.url);
    const link = await Link.open(pooler.url);
    const holder = await site.serve("--database-url", link.url);
    t.after(() => (link.close(), holder.kill(), pooler.stop()));
    await insist(client(holder, token), ...medication());
    const held = link.silenceAt(/INSERT INTO record/);
    const lost = client(holder, token)(...dose(1));
    await held;
    const holds = async () =>
      (await cluster.backends(site, "backend_xid IS NOT NULL AND state = 'active'")).length;
    await until(holds, "the pipeline to start", DEADLINE_MS);
    await holder.kill();
    await lost;

    const survivor = await site.serve("--database-url", pooler.url);
    await until(async () => !(await holds()), "the lock to be free", DEADLINE_MS);
    assert.equal((await insist(client(survivor, token), ...dose(1))).status, 201);
    await survivor.stop();
  });
});

test("a call that comes after a link has failed gets a try of its own", async (t) => {
  const site = await cluster.site();
  const token = await site.token();
  const link = await Link.open(site.url);
  const flags = ["--claim-workers", "1", "--database-timeout-ms", "2000"];
  const replica = await site.serve("--database-url", link.url, ...flags);
  t.after(() => (link.close(), replica.kill()));
  const [flood, other] = [client(replica, token, "flood"), client(replica, token, "other")];
  await insist(other, ...put("first"));
  const held = link.silenceAt(/INSERT INTO envelope/, "before");
  const failed = other(...put("k"));
  await held;
  // Refusing these keeps the worker busy while the retry arrives.
  const calls = (batch) => times(250, (i) => ({ ...put(`${batch}-${i}`)[2], op: "put" }));
  const queued = times(4, (batch) => flood("POST", "/idempotency/batch", { calls: calls(batch) }));
  assert.equal((await failed).status, 503);
  assert.equal((await other(...put("k"))).status, 201);
  for (const { data } of await Promise.all(queued))
    assert.deepEqual(new Set(data.results.map(({ status }) => status)), new Set([503]));
});
