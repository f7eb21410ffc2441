import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync } from "node:fs";
import { test } from "node:test";
import pg from "pg";
import { binary, client, listAll, scratch, Site, times, until } from "../support/semel.js";

const dose = (number, revision = 0) => ({
  medication: { externalId: "m" },
  externalId: `d${number}`,
  revision,
  amount: revision,
  takenAt: new Date(number * 36e5),
});
const put = (call, key) =>
  call("POST", "/idempotency", { op: "put", method: "m", key, args: key, result: `r-${key}` });

test("keys rotate under write load on two replicas, with reseal killed midway", async () => {
  const site = await Site.fresh();
  const token = await site.token("idempotency,write,read", "--actor", "alice");
  const replicas = await Promise.all(times(2, () => site.serve("--rate-limit", "0")));
  const calls = replicas.map((replica) => client(replica, token));
  await calls[0]("POST", "/medications", { name: "A", externalId: "m" });
  await calls[0]("POST", "/ingest/intakes", { entries: times(600, (i) => dose(i)) });
  const keys = times(300, (i) => `k${i}`);
  await Promise.all(keys.map((key) => put(calls[0], key)));

  const revisions = times(600, () => 0);
  let loading = true;
  const load = calls.map(async (call, side) => {
    for (let i = side; loading; i += 2) {
      assert.equal((await put(call, keys[keys.push(`live${i}`) - 1])).status, 201);
      assert.equal(
        (await call("POST", "/ingest/bridge", dose(i % 100, ++revisions[i % 100]))).data.status,
        "updated",
      );
    }
  });

  const next = await site.semel("keys", "add");
  assert.match((await site.attempt("keys", "retire", site.firstKey)).stderr, /is the active one/);
  await site.semel("keys", "activate", next);
  assert.match(
    (await site.attempt("keys", "retire", site.firstKey)).stderr,
    /still seals \d+ cells/,
  );

  // A lock on the last record keeps reseal from finishing, so the kill is sure to come midway.
  const blocker = new pg.Client(site.url);
  await blocker.connect();
  await blocker.query("BEGIN; SELECT FROM record ORDER BY id DESC LIMIT 1 FOR UPDATE");
  const reseal = spawn(binary, ["reseal"], site.options);
  const underOld = async () =>
    (
      await site.sql(
        `SELECT 1 FROM record WHERE substring(cell FROM 2 FOR 4) = '\\x${site.firstKey}'`,
      )
    ).length;
  await until(async () => (await underOld()) < 300, "reseal to get halfway");
  reseal.kill("SIGKILL");
  assert.deepEqual(await once(reseal, "exit"), [null, "SIGKILL"]);
  await until(
    async () => !(await site.sql("SELECT FROM pg_locks WHERE NOT granted")).length,
    "its last page to give up",
  );
  await blocker.end();

  const report = JSON.parse(await site.semel("reseal"));
  assert.ok(report.resealed > 2 && report.plain === 0);
  assert.deepEqual(
    report.tables.slice(3).map(({ table, resealed }) => [table, resealed]),
    [
      ["token", 1],
      ["carer", 0],
      ["listed_account", 1],
      ["secret", 1],
    ],
  );
  await site.semel("keys", "retire", site.firstKey);
  assert.match(await site.semel("keys", "list"), new RegExp(`^${next} active \\S+$`));
  loading = false;
  await Promise.all(load);
  await Promise.all(replicas.map((replica) => replica.stop()));

  const restarted = await site.serve("--rate-limit", "0");
  const call = client(restarted, token);
  for (const key of keys) {
    const { status, data } = await put(call, key);
    assert.deepEqual([status, data.result], [200, `r-${key}`]);
  }
  assert.equal(
    (
      await call("POST", "/ingest/intakes", {
        entries: revisions.map((revision, i) => dose(i, revision)),
      })
    ).data.counts.duplicate,
    600,
  );
  await restarted.stop();
});

test("a key is not retired while a replica with an older keyring still seals with it", async () => {
  const site = await Site.fresh();
  const copy = scratch("keyring-");
  copyFileSync(site.keyring, copy);
  const stale = await site.serve("--keyring", copy);
  await site.semel("keys", "activate", await site.semel("keys", "add"));
  await site.semel("reseal");
  assert.match(
    (await site.attempt("keys", "retire", site.firstKey)).stderr,
    /a replica still seals/,
  );
  await stale.stop();
});

test("plain cells are counted, then sealed, and one that will not open is left alone", async () => {
  const site = await Site.fresh();
  const unsealed = new Site(site.url, "");
  const token = await unsealed.token(undefined, "--unsealed");
  let replica = await unsealed.serve("--unsealed");
  await put(client(replica, token), "k");
  await client(replica, token)("POST", "/medications", { name: "A", externalId: "m" });
  await replica.stop();

  assert.match((await site.attempt("serve")).stderr, /--allow-plain/);
  await (await site.serve("--allow-plain")).stop();
  const counts = ({ resealed, plain, failed }) => [resealed, plain, failed];
  assert.deepEqual(counts(JSON.parse(await site.semel("reseal"))), [0, 4, 0]);
  assert.deepEqual(counts(JSON.parse(await site.semel("reseal", "--seal-plain"))), [4, 0, 0]);
  replica = await site.serve();
  assert.equal((await put(client(replica, token), "k")).status, 200);
  assert.equal((await listAll(client(replica, token), "/medications"))[0].name, "A");
  await replica.stop();

  const damaged = await site.sql("UPDATE envelope SET cell = cell || 'x'::bytea RETURNING cell");
  await site.semel("keys", "activate", await site.semel("keys", "add"));
  const { code, stdout, stderr } = await site.attempt("reseal");
  assert.deepEqual([code, counts(JSON.parse(stdout))], [1, [3, 0, 1]]);
  assert.match(stderr, /a cell of envelope will not open/);
  assert.deepEqual(await site.sql("SELECT cell FROM envelope"), damaged);
});
