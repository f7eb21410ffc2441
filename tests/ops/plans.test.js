// A plan that was cached while the tables were small must still be a probe once they are large.
// This counts the rows that PostgreSQL touches, so it does not depend on the machine's speed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { client, Site, times, until } from "../support/semel.js";

const ROWS = 3000;
const hour = (number) => new Date(1.7e12 + number * 36e5).toISOString();

for (const analysed of [false, true]) {
  test(`no request walks a whole account, ${analysed ? "with stale" : "without"} statistics`, async () => {
    const site = await Site.fresh();
    await site.semel("migrate");
    for (const table of ["envelope", "record", "identity"])
      await site.sql(`ALTER TABLE ${table} SET (autovacuum_enabled = off)`);
    const replica = await site.serve("--record-workers", "1", "--claim-workers", "1");
    const call = client(replica, await site.token());
    const medicationId = (await call("POST", "/medications", { name: "A", externalId: "m" })).data
      .record.id;
    const dose = (number) => ({
      medicationName: "A",
      externalId: number,
      takenAt: hour(number),
      scheduledFor: hour(number),
    });
    const everyday = async (number) => {
      const { id } = (await call("POST", "/ingest/bridge", dose(number))).data.record;
      const requests = [
        ["POST", "/ingest/bridge", dose(number)],
        ["PATCH", `/intakes/${id}`, { amount: 1 }],
        ...[
          "/intakes?limit=2",
          `/intakes?limit=2&medicationId=${medicationId}`,
          "/medications",
          "/changes?limit=2",
        ].map((path) => ["GET", path]),
        ...times(8, (i) => [
          "POST",
          "/idempotency",
          { op: "put", method: "m", key: `${number}-${i}`, result: 1, ttlMs: 1 },
        ]),
      ];
      for (const { status } of await Promise.all(requests.map((request) => call(...request))))
        assert.ok(status < 300);
      // Puts whose rows are all there, and then among new ones.
      for (const claimed of [8, 4]) {
        const entry = (i) => ({ method: "m", key: `${number}-${claimed}-${i}` });
        const batch = async (calls) =>
          (await call("POST", "/idempotency/batch", { calls })).data.results;
        const claims = await batch(times(claimed, (i) => ({ op: "claim", ...entry(i) })));
        const puts = await batch(
          times(8, (i) => ({
            op: "put",
            ...entry(i),
            claimToken: claims[i]?.data.claimToken,
            result: 1,
          })),
        );
        for (const { status } of puts) assert.ok(status < 300);
      }
    };
    await everyday(-1);
    if (analysed) await site.sql("ANALYZE");
    for (let i = 2; i < 9; i++) await everyday(-i);

    await site.sql(`INSERT INTO envelope (key, version, fence, ttl_ms, lease_ms, state_at, kept_until, state)
      SELECT sha256(int8send(n)), 0, 1, 1, 1, 1, 9e12, 1 FROM generate_series(1, ${ROWS}) n`);
    // So close together that the import has to ask the database about each.
    await call(
      "POST",
      "/import",
      `medication,takenAt,scheduledFor\n${times(ROWS, (i) => `A,${hour(i / 5)},${hour(i / 5)}\n`).join("")}`,
    );
    for (let i = 0; i < 3; i++) await everyday(ROWS + i);
    await call("POST", "/gc", {});
    await replica.stop();

    await until(
      async () =>
        (
          await site.sql(
            "SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'",
          )
        ).length === 1,
      "the statistics",
    );
    const indexes = await site.sql(
      "SELECT indexrelname, idx_scan, idx_tup_read FROM pg_stat_user_indexes",
    );
    const touched = await site.sql(
      "SELECT relname, (seq_tup_read + idx_tup_fetch)::int AS rows FROM pg_stat_user_tables",
    );
    // Each imported dose finds itself four times while it looks for its doubles.
    const allowed = { record: 5 * ROWS, identity: ROWS / 2, envelope: ROWS / 2 };
    for (const { relname, rows } of touched)
      assert.ok(
        rows < (allowed[relname] ?? Infinity),
        `${rows} rows of ${relname}: ${JSON.stringify(indexes)}`,
      );
    assert.ok(touched.some(({ rows }) => rows >= ROWS));
  });
}
