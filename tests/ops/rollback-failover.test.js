// The server itself goes back, or only seems to. The role has no privileges.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { after, describe, test } from "node:test";
import { expectData, expectError } from "../support/claims.js";
import { Cluster } from "../support/cluster.js";
import { startPgbouncer } from "../support/pgbouncer.js";
import { dose, get, medication, put } from "../support/requests.js";
import { failOver, recover, standbyOf } from "../support/rollback.js";
import { client, insist, run, times, until } from "../support/semel.js";

/** Other programs use the server meanwhile, and take the ids and the log that were lost. */
const keepBusy = (cluster) =>
  cluster.sql(`DO $$ BEGIN FOR i IN 1..200 LOOP
                 PERFORM pg_logical_emit_message(true, 'x', repeat('x', 1000)); COMMIT;
               END LOOP; END $$`);

const stops = (call) =>
  until(
    async () => {
      const { status, code } = await call(...get("any"));
      assert.equal(status, 503);
      return code === "database_rolled_back";
    },
    "the stop",
    20000,
  );

async function shutDown(cluster) {
  cluster.server.kill("SIGINT");
  await cluster.exited;
}

for (const isPooled of [false, true])
  describe(isPooled ? "through PgBouncer" : "directly", async () => {
    let cluster = await (await Cluster.create()).initialise();
    const site = await cluster.site();
    const pooler = isPooled && (await startPgbouncer(site.url, { server_login_retry: 0.1 }));
    if (pooler) site.url = pooler.url;
    const token = await site.token();
    let replica = await site.serve();
    const call = (...request) => client(replica, token)(...request);
    after(async () => {
      await replica.stop();
      if (pooler) await pooler.stop();
      await cluster.discard();
    });

    /** The replica sees only what has come of it. */
    async function unseen(change) {
      replica.signal("SIGSTOP");
      await change().finally(() => replica.signal("SIGCONT"));
    }

    test("a restart, a crash, a rewrite and a failover that lost nothing need no person", async () => {
      const events = [
        () => shutDown(cluster).then(() => cluster.start()),
        () => cluster.crash().then(() => cluster.start()),
        () => site.sql("VACUUM (FULL, FREEZE) semel_state"),
        async () => (cluster = await failOver(cluster, await standbyOf(cluster))),
        () => cluster.crash().then(() => cluster.start()),
        () => shutDown(cluster).then(() => cluster.start()),
      ];
      await call(...medication());
      for (const [number, event] of events.entries()) {
        for (const request of [put(`k${number}`), dose(number)]) await insist(call, ...request);
        await unseen(event);
        await expectData(insist(call, ...get(`k${number}`)), 200, { result: `r-k${number}` });
      }
      assert.doesNotMatch(replica.readLog(), /rolled_back/);
    });

    test("a snapshot on a new connection takes no later commit for a lost one", async () => {
      const ending = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                      WHERE usename = '${site.role}'`;
      for (let round = 0; round < 5; round++) {
        await cluster.sql(ending);
        const requests = times(60, (i) => (i % 2 ? put(`r${round}-${i}`) : ["GET", "/intakes"]));
        for (const { code } of await Promise.all(requests.map((request) => call(...request))))
          assert.notEqual(code, "database_rolled_back");
      }
    });

    test("a failover that lost one write stops even a replica that never knew of it", async () => {
      const standby = await standbyOf(cluster);
      const before = Date.now();
      await expectData(insist(call, ...put("lost")), 201);
      await unseen(async () => keepBusy((cluster = await failOver(cluster, standby))));
      await stops(call);
      const stored = "SELECT FROM semel_state WHERE written_by IS NULL";
      await until(async () => (await site.sql(stored).catch(() => [])).length, "the others' stop");
      await replica.stop();
      replica = await site.serve();
      await stops(call);
      const { found, missingSince } = await recover(site);
      assert.deepEqual([found, Date.parse(missingSince) <= before], ["lost_writes", true]);
      const claim = { op: "claim", method: "m", key: "lost" };
      await expectData(call("POST", "/idempotency", claim), 201, { mayHaveRun: true });
    });

    if (isPooled) return;

    async function snapshot() {
      await unseen(async () => {
        await shutDown(cluster);
        await run("cp", ["-a", cluster.data, `${cluster.data}.kept`]);
        await cluster.start();
      });
      return async () => {
        await cluster.crash();
        rmSync(cluster.data, { recursive: true });
        await run("mv", [`${cluster.data}.kept`, cluster.data]);
        await cluster.start();
      };
    }

    test("so does a snapshot of the disk", async () => {
      const goBack = await snapshot();
      await expectData(insist(call, ...put("later")), 201);
      await unseen(goBack);
      await stops(call);
      await recover(site);
    });

    test("when no replica remembers, a device's cursor is the evidence", async () => {
      const goBack = await snapshot();
      await insist(call, ...dose(100));
      const changes = `/changes?since=${(await call("GET", "/changes?since=now")).data.cursor}`;
      await replica.stop();
      await goBack();
      replica = await site.serve();
      await expectData(call("GET", "/intakes"), 200);
      await expectError(call("GET", changes), 410, "cursor_expired");
      await stops(call);
      await recover(site);
      await expectError(call("GET", changes), 410, "cursor_expired");
      await expectData(call("GET", "/intakes"), 200);
    });
  });
