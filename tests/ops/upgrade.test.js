// A database of the last release is upgraded while a replica of that release serves it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { buildRelease, releaseMissing as skip } from "../support/release.js";
import { dose, importOf, medication, put } from "../support/requests.js";
import { cellsUnder, rotate } from "../support/rotation.js";
import { binary, client, hold, insist, listAll, root, run, Site, until } from "../support/semel.js";

const ROWS = 300;
const PATIENCE_MS = 30000;

/** `site` runs this build, on a database that only the release has touched. */
async function released(t) {
  const old = await Site.fresh(undefined, await buildRelease());
  const token = await old.token();
  const replica = await old.serve();
  t.after(() => replica.stop());
  const call = client(replica, token);
  await call(...medication());
  assert.equal((await call(...importOf(ROWS))).status, 200);
  return { site: new Site(old.url, old.keyring), firstKey: old.firstKey, token, call };
}

/** Writes until the result is called, which resolves to the writes that were made. */
function keepWriting(call, first) {
  const made = [];
  let running = true;
  const writing = (async () => {
    for (let number = first; running; number += 2)
      for (const write of [put(`k${number}`), dose(number)])
        made.push({ write, answer: await call(...write) });
  })();
  return async () => ((running = false), await writing, made);
}

/** Whether the index of the second migration is valid, or undefined if it is not there. */
const indexIsValid = async (site) =>
  (
    await site.sql("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('record_birth')")
  )[0]?.indisvalid;

async function assertReplays(call, made) {
  for (const { write, answer } of made) {
    const { status, data } = await call(...write);
    assert.deepEqual(
      [status, data.result, data.record?.id],
      [200, answer.data.result, answer.data.record?.id],
    );
  }
}

test(
  "the release and this build serve one database, each what the other wrote",
  { skip },
  async (t) => {
    const { site, token, call: older } = await released(t);
    const stopOlder = keepWriting(older, 0);
    t.after(stopOlder);
    const replica = await site.serve();
    t.after(() => replica.stop());
    const newer = client(replica, token);
    const stopNewer = keepWriting(newer, 1);
    t.after(stopNewer);
    await until(() => indexIsValid(site), "the index", PATIENCE_MS);
    const [byOlder, byNewer] = [await stopOlder(), await stopNewer()];

    for (const { answer } of [...byOlder, ...byNewer])
      assert.equal(answer.status, 201, answer.text);
    await assertReplays(newer, byOlder);
    await assertReplays(older, byNewer);
    const doses = await listAll(newer, "/intakes");
    assert.equal(doses.length, ROWS + (byOlder.length + byNewer.length) / 2);
    assert.equal((await listAll(older, "/intakes")).length, doses.length);

    for (const [name, from, to] of [
      ["forward", older, newer],
      ["back", newer, older],
    ]) {
      const job = (op, more) => ["POST", "/idempotency", { op, method: "m", key: name, ...more }];
      const { claimToken } = (await from(...job("claim"))).data;
      assert.equal((await to(...job("claim"))).code, "in_progress");
      assert.equal((await to(...job("put", { claimToken, result: 1 }))).status, 201);

      const keyed = [...medication(name), { "idempotency-key": name }];
      assert.equal((await from(...keyed)).status, 201);
      assert.equal((await to(...keyed)).headers["idempotent-replayed"], "true");
    }
    const backup = (await older("GET", "/backup")).text;
    const restored = await newer("POST", "/restore", backup, { "semel-actor": "restored" });
    assert.equal(restored.data.restored, JSON.parse(backup.trim().split("\n").at(-1)).count);
  },
);

test("a replica of the release follows a rotation that this build makes", { skip }, async (t) => {
  const { site, firstKey, call } = await released(t);
  const stop = keepWriting((...write) => insist(call, ...write), 0);
  t.after(stop);
  await rotate(site);
  const made = await stop();
  assert.equal(await cellsUnder(site, firstKey), 0);
  await assertReplays(call, made);
  assert.equal((await call(...put("later"))).status, 201);
  assert.equal((await listAll(call, "/intakes")).length, ROWS + made.length / 2);
});

test("the manual's way back to the release, and on again, loses no write", { skip }, async (t) => {
  const { site, token } = await released(t);
  const old = new Site(site.url, site.keyring, await buildRelease());
  const manual = readFileSync(`${root}/docs/operations.md`, "utf8");
  const [back, onAgain] = manual.match(/^psql .*schema_migration.*/gm);
  const made = [];
  async function serveAndWrite(program) {
    const replica = await program.serve();
    t.after(() => replica.kill());
    const call = client(replica, token);
    await assertReplays(call, made);
    for (const write of [put(`k${made.length}`), dose(made.length)])
      made.push({ write, answer: await call(...write) });
    assert.equal((await listAll(call, "/intakes")).length, ROWS + made.length / 2);
    return call;
  }

  const newer = await serveAndWrite(site);
  await rotate(site);
  assert.notEqual((await old.attempt("gc")).code, 0);
  await run("sh", ["-c", back], site.options);
  await serveAndWrite(old);
  await old.semel("gc");
  await assertReplays(newer, made);
  assert.notEqual((await site.attempt("migrate")).code, 0);
  await run("sh", ["-c", onAgain], site.options);
  await serveAndWrite(site);
});

test("a new column waits for an open transaction, and writes pass it", { skip }, async (t) => {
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
  test(`an index is built beside writes, and again after ${name}`, { skip }, async (t) => {
    const { site, call } = await released(t);
    // Adding a column waits for open writers too, so only the index is left to do.
    await site.semel("migrate");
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

test("replicas that start at once all serve, and the index is built", { skip }, async (t) => {
  const { site, token } = await released(t);
  for (const replica of await Promise.all([site.serve(), site.serve(), site.serve()])) {
    t.after(() => replica.stop());
    assert.equal((await listAll(client(replica, token), "/intakes")).length, ROWS);
  }
  await until(() => indexIsValid(site), "the index", PATIENCE_MS);
});
