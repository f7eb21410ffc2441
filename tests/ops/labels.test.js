// What the database holds about claims: sealed, resealed, wiped, counted, and found without a scan.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  abandon,
  expectData,
  expectError,
  FIRST,
  HOLD,
  keysOf,
  overRest,
  WITH_CLAIMS,
} from "../support/claims.js";
import { medication } from "../support/requests.js";
import { activateNewKey, cellsUnder, rotate } from "../support/rotation.js";
import { client, run, Site, sleep, until } from "../support/semel.js";

async function open(actor = "alice") {
  const site = await Site.fresh();
  const token = await site.token(WITH_CLAIMS);
  const replica = await site.serve();
  const call = client(replica, token, actor);
  return { site, token, replica, call, op: overRest(call) };
}

test("neither a dump nor the log shows a method, actor, key, holder or reason", async () => {
  const { site, replica, call, op } = await open("s3cr-actor");
  const method = "s3cr-method";
  const claim = { method, ...HOLD, holder: "s3cr-holder", checkpoint: "s3cr-checkpoint" };
  await abandon(op, "s3cr-stuck", claim);
  for (const [key, outcome] of Object.entries({
    "s3cr-done": { outcome: "done", result: "s3cr-result" },
    "s3cr-reopened": { outcome: "not_done" },
  })) {
    const { version } = await abandon(op, key, claim);
    await expectData(
      op("resolve", key, { method, version, ...outcome, reason: "s3cr-reason" }),
      200,
    );
  }
  await call("POST", "/idempotency/batch", {
    calls: [{ op: "claim", key: "s3cr-batch", ...claim }],
  });
  assert.deepEqual(await keysOf(call, `method=${method}&actorId=s3cr-actor`), [
    "s3cr-stuck",
    "s3cr-batch",
  ]);
  await replica.stop();

  assert.equal((await site.sql("SELECT FROM envelope WHERE label IS NOT NULL")).length, 4);
  const dump = await run("pg_dump", [site.url]);
  assert.match(dump, /COPY public.envelope/);
  for (const text of [dump.replaceAll("-", ""), replica.readLog()])
    assert.doesNotMatch(text, /s3cr|73336372/);
});

test("retire waits for labels, and reseal moves them without changing a version", async () => {
  const { site, token, replica, op } = await open();
  const before = await abandon(op, "k", { ...HOLD, holder: "pod" });
  await op("put", "done", { result: 1 });
  await replica.stop();
  const [{ label }] = await site.sql(
    "SELECT encode(label, 'hex') AS label FROM envelope WHERE cell IS NULL",
  );
  const putBack = () => site.sql(`UPDATE envelope SET label = '\\x${label}' WHERE cell IS NULL`);

  await activateNewKey(site);
  await site.semel("reseal");
  assert.equal(await cellsUnder(site, site.firstKey), 0);
  await putBack();
  assert.match((await site.attempt("keys", "retire", site.firstKey)).stderr, /still seals 1 cell/);
  await site.semel("reseal");
  await site.semel("keys", "retire", site.firstKey);
  await assert.rejects(putBack(), /check constraint/);

  const restarted = await site.serve();
  const later = client(restarted, token);
  const { history, ...listed } = before;
  assert.deepEqual((await later("GET", "/claims")).data.claims, [listed]);
  assert.deepEqual((await overRest(later)("inspect", "k")).data.history, history);
  assert.deepEqual(await keysOf(later, "state=completed&actorId=alice"), ["done"]);
  await expectData(
    overRest(later)("resolve", "k", { version: before.version, outcome: "not_done" }),
    200,
  );
  await restarted.stop();
});

test("a label that is copied to another entry does not open there", async () => {
  const { site, replica, call, op } = await open();
  const { fence } = await abandon(op, "donor", { holder: "pod" });
  await abandon(op, "k");
  await site.sql(`UPDATE envelope SET label = (SELECT label FROM envelope WHERE fence = ${fence})`);
  await expectData(op("inspect", "k"), 200, { key: "k", state: "outcome_unknown", holder: null });
  assert.ok((await call("GET", "/claims")).text.split('"donor"').length <= 2);
  await replica.stop();
});

test("an erasure leaves no label and no payload, and its keys stay erased across a rotation", async () => {
  const { site, replica, call, op } = await open();
  const large = "x".repeat(250);
  await op("put", "done", { result: large });
  await op("claim", "running", { ...FIRST, checkpoint: large, holder: "pod" });
  await call(...medication(), { "idempotency-key": "k" });
  const telling = async () =>
    (await site.sql("SELECT FROM envelope WHERE label IS NOT NULL OR length(cell) > 200")).length;
  assert.equal(await telling(), 3);
  await expectData(call("DELETE", "/account?claims=false"), 200);
  assert.equal(await telling(), 2);
  await expectData(call("DELETE", "/account?claims=true"), 200);
  assert.equal(await telling(), 0);

  await rotate(site);
  assert.equal(await cellsUnder(site, site.firstKey), 0);
  for (const key of ["done", "running"]) await expectError(op("claim", key), 410, "erased");
  await expectError(call(...medication(), { "idempotency-key": "k" }), 410, "erased");
  await replica.stop();
});

async function gauges(call) {
  const { text } = await call("GET", "/metrics");
  const value = (name) => Number(text.split(`\nsemel_claims_${name} `)[1]?.split("\n")[0]);
  return {
    counts: ["in_progress", "lapsed", "outcome_unknown"].map((state) =>
      value(`unfinished{state="${state}"}`),
    ),
    oldest: value("oldest_unknown_seconds"),
  };
}

test("the gauges count every tenant's unfinished claims, and fall as they are settled", async () => {
  const { site, replica, call, op } = await open();
  assert.deepEqual(await gauges(call), { counts: [0, 0, 0], oldest: 0 });
  const other = overRest(client(replica, await new Site(site.url, site.keyring).token()));
  const old = await abandon(op, "old", HOLD);
  await site.sql("UPDATE envelope SET state_at = state_at - 3600000");
  await abandon(other, "recent", HOLD);
  await abandon(op, "lapsed", { onLapse: "retry" });
  for (const key of ["a", "b", "c"]) await other("claim", key, HOLD);
  await op("put", "done", { result: 1 });
  await op("claim", "expired", { onLapse: "retry", leaseMs: 1, ttlMs: 1 });
  await sleep(10);
  const { counts, oldest } = await gauges(call);
  assert.deepEqual(counts, [3, 1, 2]);
  assert.ok(oldest >= 3600 && oldest < 4200, `${oldest} s`);

  await expectData(op("resolve", "old", { version: old.version, outcome: "not_done" }), 200);
  assert.ok((await gauges(call)).oldest < 600);
  await expectData(other("put", "recent", { ...FIRST, result: 1 }), 201);
  assert.deepEqual(await gauges(call), { counts: [3, 1, 0], oldest: 0 });
  await replica.stop();
});

const FINISHED = 4000;

// This counts the rows that PostgreSQL touches, so it does not depend on the machine's speed.
for (const statistics of ["no", "stale", "fresh"])
  test(`lists, gauges and erasures walk no finished entries, with ${statistics} statistics`, async () => {
    const { site, token, replica, call, op } = await open();
    await site.sql("ALTER TABLE envelope SET (autovacuum_enabled = off)");
    const look = async () => {
      for (const query of [
        "",
        "state=outcome_unknown",
        "actorId=alice",
        "method=m",
        "state=completed&actorId=alice&limit=3",
      ])
        assert.deepEqual((await keysOf(call, query)).length, 3, query);
      assert.deepEqual(await keysOf(call, "state=completed&actorId=bob"), []);
      assert.deepEqual((await gauges(call)).counts, [0, 0, 3]);
      await expectData(client(replica, token, "bob")("DELETE", "/account?claims=true"), 200);
    };
    for (const key of ["a", "b", "c"]) {
      await abandon(op, key, HOLD);
      await op("put", `${key} done`, { result: 1 });
    }
    if (statistics === "stale") await site.sql("ANALYZE");
    for (let i = 0; i < 8; i++) await look();
    await site.sql(`INSERT INTO envelope (key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state, tenant, account, method)
      SELECT sha256(int8send(n)), 0, fence + n, 1, 0, 1, 9e12, 3, tenant, account, method
      FROM generate_series(1, ${FINISHED}) n, (SELECT * FROM envelope ORDER BY fence DESC LIMIT 1) last`);
    if (statistics === "fresh") await site.sql("ANALYZE");
    for (let i = 0; i < 3; i++) await look();
    await replica.stop();

    const backends =
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'";
    await until(async () => (await site.sql(backends)).length === 1, "the statistics");
    const [{ rows }] =
      await site.sql(`SELECT (seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'envelope'))::int AS rows
      FROM pg_stat_user_tables WHERE relname = 'envelope'`);
    assert.ok(rows > 0 && rows < FINISHED / 2, `${rows} rows`);
  });
