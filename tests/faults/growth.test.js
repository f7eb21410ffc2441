// Entries that live for five seconds come at a fixed rate, and /gc is called every second.
import assert from "node:assert/strict";
import { test } from "node:test";
import { client, long, Site, sleep, times, until } from "../support/semel.js";

const A_SECOND = 8000;
const BATCH = 400;
const MINUTES = 10;
const RESULT = "x".repeat(250);

async function open(t) {
  const site = await Site.fresh();
  const replica = await site.serve();
  t.after(() => replica.stop());
  return { site, call: client(replica, await site.token()) };
}

test("a sweep that leaves a small table mostly dead vacuums it", async (t) => {
  const { site, call } = await open(t);
  await site.sql("ALTER TABLE envelope SET (autovacuum_enabled = off)");
  const expired = (from, to) =>
    site.sql(`INSERT INTO envelope (key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state)
              SELECT sha256(int8send(n)), 0, 1, 1, 1, 1, 1, 3 FROM generate_series(${from}, ${to}) n`);
  const vacuums = async () =>
    Number((await site.sql("SELECT pg_stat_get_vacuum_count('envelope'::regclass) AS n"))[0].n);
  await expired(1, 100);
  assert.equal((await call("POST", "/gc", {})).data.purged, 100);
  assert.equal(await vacuums(), 0);
  await expired(1, 21000);
  // The counts of dead rows lag, so it may be a later sweep that sees them.
  await until(async () => {
    await call("POST", "/gc", {});
    return (await vacuums()) || (await expired(0, 0), await sleep(500));
  }, "a vacuum");
});

test("the table stops growing", { skip: !long && "part of scripts/faults" }, async (t) => {
  const { site, call } = await open(t);
  const started = Date.now();
  const isOver = () => Date.now() - started >= MINUTES * 60000;
  let sent = 0;
  async function write() {
    while (!isOver()) {
      const first = (sent += BATCH);
      await sleep(Math.max(0, started + (first * 1000) / A_SECOND - Date.now()));
      const put = { op: "put", method: "m", result: RESULT, ttlMs: 5000 };
      const calls = times(BATCH, (i) => ({ key: `k${first + i}`, ...put }));
      const { data } = await call("POST", "/idempotency/batch", { calls });
      assert.ok(data.results.every(({ status }) => status === 201));
    }
  }
  const peaks = times(MINUTES, () => 0);
  async function sweep() {
    for (; !isOver(); await sleep(1000)) {
      const minute = Math.floor((Date.now() - started) / 60000);
      assert.equal((await call("POST", "/gc", {})).status, 200);
      const [{ bytes }] = await site.sql("SELECT pg_total_relation_size('envelope') AS bytes");
      peaks[minute] = Math.max(peaks[minute], Math.round(bytes / 2 ** 20));
    }
  }
  await Promise.all([write(), write(), sweep()]);
  t.diagnostic(`${sent} entries; the most MB in each minute: ${peaks.join(", ")}`);
  assert.ok(sent >= 0.9 * A_SECOND * 60 * MINUTES, "the machine could not keep that rate");
  assert.ok(Math.max(...peaks) <= 1.5 * Math.max(...peaks.slice(0, MINUTES / 2)));
});
