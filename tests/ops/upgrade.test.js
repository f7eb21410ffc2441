// Migrations: they shut older replicas out, wait for open transactions, and can be interrupted.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { startPgbouncer } from "../support/pgbouncer.js";
import { Cluster } from "../support/cluster.js";
import { buildRelease, RELEASES } from "../support/release.js";
import { dose, get, importOf, medication, put } from "../support/requests.js";
import { cellsUnder, rotate } from "../support/rotation.js";
import { ALL_SCOPES, binary, client, hold, listAll, root, Site, until } from "../support/semel.js";

const ROWS = 300;
const PATIENCE_MS = 30000;
const VERSION = Math.max(...readdirSync(`${root}/sql/migrations`).map((name) => parseInt(name)));

/** A replica with some records. `site` runs this build on its database. */
async function serving(t, program, url) {
  const first = await Site.fresh(url, program);
  const isFirstRelease = program === (await buildRelease("0.1.0"));
  const token = await first.token(isFirstRelease ? ALL_SCOPES : `${ALL_SCOPES},claims`);
  const replica = await first.serve();
  t.after(() => replica.stop());
  const call = client(replica, token);
  await call(...medication());
  assert.equal((await call(...importOf(ROWS))).status, 200);
  return { site: new Site(first.url, first.keyring), first, replica, token, call };
}

const released = async (t, version) => serving(t, await buildRelease(version));

/** Writes until the result is called, which resolves to the writes that were made. */
function keepWriting(call) {
  const made = [];
  let running = true;
  const writing = (async () => {
    for (let number = 0; running; number++)
      for (const write of [put(`k${number}`), dose(number)])
        made.push({ write, answer: await call(...write) });
  })();
  return async () => ((running = false), await writing, made);
}

/** Whether the index of the third migration is valid, or undefined if it is not there. */
const indexIsValid = async (site) =>
  (
    await site.sql("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('record_birth')")
  )[0]?.indisvalid;

/** A call for each thing that the replica's own description says it serves from the database. */
async function callsOf(call) {
  const { paths } = (await call("GET", "/openapi.json")).json;
  const [{ id, medicationId }] = (await call("GET", "/intakes?limit=1")).data.records;
  const entry = (op, more) => ["POST", "/idempotency", { op, method: "m", key: "kept", ...more }];
  const claimToken = "holder-0123456789abcdef";
  const calls = [
    put("kept"),
    put("new"),
    get("kept"),
    get("missing"),
    entry("claim"),
    entry("invalidate"),
    entry("heartbeat", { claimToken }),
    entry("release", { claimToken }),
    medication(),
    [...medication("other"), { "idempotency-key": "k" }],
    dose(0),
    importOf(1),
    ["POST", "/restore", (await call("GET", "/backup")).text, { "semel-actor": "bob" }],
    ["PATCH", `/intakes/${id}`, { note: "x" }],
    ["DELETE", `/intakes/${id}`],
    ["GET", `/intakes/${id}`],
    ["GET", `/intakes?medicationId=${medicationId}`],
    ["GET", "/intakes", undefined, { "semel-actor": "nobody" }],
    ["POST", "/tokens", { scopes: ["read"] }],
    ["DELETE", "/tokens/tok_0000000000000000"],
    ["DELETE", "/account"],
    ["POST", "/gc", {}],
  ];
  const lists = "medications intakes measurements changes backup export duplicates claims tokens";
  for (const name of lists.split(" ")) if (paths[`/${name}`]?.get) calls.push(["GET", `/${name}`]);
  return calls;
}

async function assertRefusesAll(call, calls) {
  for (const request of calls) {
    const { status, text } = await call(...request);
    assert.equal(status, 503, `${request[0]} ${request[1]} ${JSON.stringify(request[2])} ${text}`);
  }
}

for (const version of RELEASES)
  test(`a running ${version} is shut out, and what it acknowledged is kept`, async (t) => {
    const { site, first, replica: older, token, call } = await released(t, version);
    const unseen = await first.token();
    await call(...put("kept"));
    const calls = await callsOf(call);
    const stop = keepWriting(call);
    t.after(stop);
    await site.semel("migrate");
    // At once, while it has the token in its cache.
    await assertRefusesAll(call, calls);
    await assertRefusesAll(client(older, unseen), calls.slice(0, 1));
    const made = await stop();
    for (const command of [["serve", "--listen", "127.0.0.1:0"], ["gc"], ["token", "list"]]) {
      const { code, stderr } = await first.attemptFor(PATIENCE_MS, ...command);
      assert.deepEqual([code, /newer/.test(stderr)], [1, true], stderr);
    }

    await rotate(site);
    assert.equal(await cellsUnder(site, first.firstKey), 0);
    const replica = await site.serve();
    t.after(() => replica.stop());
    const current = client(replica, token);
    for (const { write, answer } of made) {
      assert.ok([201, 503].includes(answer.status), answer.text);
      const { status, data } = await current(...write);
      assert.equal(status, answer.status === 201 ? 200 : 201);
      if (answer.status === 201)
        assert.deepEqual(
          [data.result, data.record?.id],
          [answer.data.result, answer.data.record?.id],
        );
    }
    assert.equal((await listAll(current, "/intakes")).length, ROWS + made.length / 2);
  });

const CONNECTIONS = {
  directly: () => undefined,
  "through a pooler": async () => {
    const cluster = await (await Cluster.create()).initialise();
    return (await startPgbouncer(cluster.url)).url;
  },
};

// The rename fails here unless the last migration has given the view its own number.
for (const [name, connect] of Object.entries(CONNECTIONS))
  test(`the next migration shuts this build out, connected ${name}`, async (t) => {
    const { site, replica, call } = await serving(t, binary, await connect());
    await call(...put("kept"));
    const calls = await callsOf(call);
    await site.sql(`ALTER VIEW schema_version_${VERSION} RENAME TO schema_version_${VERSION + 1};
                    INSERT INTO schema_migration (version) VALUES (${VERSION + 1})`);
    await assertRefusesAll(call, [...calls, ["GET", "/readyz"]]);
    assert.match(replica.readLog(), /run the newer semel/);
    assert.match((await site.attempt("gc")).stderr, /run a newer semel/);
  });

test("a migration waits for an open transaction, and writes pass it", async (t) => {
  const { site, call } = await released(t);
  const writer = await hold(site.url, "LOCK record IN ROW EXCLUSIVE MODE");
  t.after(() => writer.end());
  const migrated = site.semel("migrate");
  const waiting = async () =>
    (
      await site.sql(`SELECT FROM pg_stat_activity
                      WHERE datname = current_database() AND query LIKE '%ALTER TABLE record%'
                        AND wait_event_type = 'Lock'`)
    ).length;
  await until(waiting, "the migration", PATIENCE_MS);
  assert.equal((await call(...dose(1))).status, 201);
  await writer.end();
  await migrated;
  assert.equal((await site.sql("SELECT dismissals FROM record")).length, ROWS + 2);
});

const INTERRUPTIONS = {
  // Its backend does not notice, and builds on beside the next start.
  "its client is killed": (site, child) => child.kill("SIGKILL"),
  "its backend is terminated": async (site, child, pid) => {
    await site.sql(`SELECT pg_terminate_backend(${pid}, 10000)`);
    child.kill("SIGKILL");
  },
};

for (const [name, interrupt] of Object.entries(INTERRUPTIONS))
  test(`an index is built beside writes, and again after ${name}`, async (t) => {
    const { site, call } = await serving(t, binary);
    await site.sql("DROP INDEX record_birth");
    // The build cannot end before this writer has.
    const writer = await hold(site.url, "LOCK record IN ROW EXCLUSIVE MODE");
    t.after(() => writer.end());
    const child = spawn(binary, ["migrate"], { ...site.options, stdio: "ignore" });
    const exited = once(child, "exit");
    const building = async () =>
      (
        await site.sql(`SELECT pid FROM pg_stat_progress_create_index
                        WHERE datname = current_database() AND phase LIKE 'waiting%'`)
      )[0];
    const { pid } = await until(building, "the build", PATIENCE_MS);
    for (const write of [put("k"), dose(1)]) assert.equal((await call(...write)).status, 201);

    await interrupt(site, child, pid);
    await exited;
    assert.notEqual(await indexIsValid(site), true);
    const resumed = site.semel("migrate");
    for (const write of [put("l"), dose(2)]) assert.equal((await call(...write)).status, 201);
    await writer.end();
    await resumed;
    assert.equal(await indexIsValid(site), true);
    assert.deepEqual(await site.sql("SELECT FROM pg_index WHERE NOT indisvalid"), []);
  });

test("replicas that start at once all serve, and the index is built", async (t) => {
  const { site, token } = await released(t, "0.1.0");
  for (const replica of await Promise.all([site.serve(), site.serve(), site.serve()])) {
    t.after(() => replica.stop());
    assert.equal((await listAll(client(replica, token), "/intakes")).length, ROWS);
  }
  await until(() => indexIsValid(site), "the index", PATIENCE_MS);
});
