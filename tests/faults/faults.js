// What goes wrong in a trial. Each fault ends with everything running again.
import assert from "node:assert/strict";
import { answers } from "../support/cluster.js";
import { Link } from "../support/link.js";
import { importOf, restoreOf } from "../support/requests.js";
import { dump, restore, standbyOf } from "../support/rollback.js";
import { activateNewKey, rotateBeside } from "../support/rotation.js";
import { sleep, until } from "../support/semel.js";
import { TIMEOUT_MS } from "./replicas.js";

const TWO_DAYS = 2 * 86400;
const NOTICE_MS = 20000;
const LOAD_ROWS = 600;
// The stated 20 s in which a silent link's locks are free, and slack for a busy machine.
const SILENCE_DEADLINE_MS = 30000;

async function freeze(server, random) {
  server.signal("SIGSTOP");
  await sleep(TIMEOUT_MS * (0.5 + random()));
  server.signal("SIGCONT");
}

async function shiftClock({ database, workload, doors, wave }, seconds) {
  database.clock.shift(seconds);
  await sleep(1100);
  await workload.caller()("POST", "/gc", {});
  await Promise.all([workload.advance({ others: 100 }), doors.deliver(`${wave}-kept`)]);
  database.clock.shift(0);
  await sleep(1100);
}

/**
 * `prepare` marks the point of return, and gives the way back to it. Only the doors write in
 * between, so all that the other clients were told must still hold afterwards.
 */
async function goBack({ replicas, workload, doors, provider, wave, report }, prepare) {
  await workload.hold();
  const back = Date.now();
  doors.race(`${wave}-early`);
  const strike = await prepare();
  await doors.deliver(`${wave}-lost`);
  doors.race(`${wave}-last`);
  await strike();
  doors.race(`${wave}-lost`);
  const hasStopped = async () =>
    (await workload.caller()("GET", "/readyz")).code === "database_rolled_back";
  await until(hasStopped, "", NOTICE_MS).catch(() => report("a rollback went unnoticed", wave));
  const began = Date.now();
  await replicas.site.semel("recover");
  workload.recoveries++;
  provider.rollbacks.push({ back, began, ended: Date.now() });
  for (const name of ["early", "last"]) doors.race(`${wave}-${name}`);
  await doors.deliver(`${wave}-lost`);
}

/** Not for Citus, whose workers would have to go back too. */
const ROLLBACKS = {
  "restore of a dump": (world) =>
    goBack(world, async () => {
      const path = await dump(world.database.primary);
      return () => restore(world.database.primary, path);
    }),
  "promotion of a standby that is behind": (world) =>
    goBack(world, async () => {
      const copy = await standbyOf(world.database.primary);
      return () => world.database.failOverTo(copy);
    }),
};

export const FAULTS = {
  ...(process.env.SEMEL_TEST_TOPOLOGY !== "citus" && ROLLBACKS),
  "clock forward": (world) => shiftClock(world, TWO_DAYS),
  "clock back": (world) => shiftClock(world, -TWO_DAYS),
  "kill -9 of a replica": ({ replicas, workload }) => replicas.replace(workload.below(2), "kill"),
  "frozen replica": ({ replicas, workload }) =>
    freeze(replicas.running[workload.below(2)], workload.random),
  async "crash of PostgreSQL"({ database, workload }) {
    const victims = [database.primary, ...database.shardWorkers];
    for (const victim of victims) {
      await victim.crash();
      await database.start(victim);
      if (victim !== victims.at(-1)) await workload.advance({ others: 500 });
    }
  },
  "frozen PostgreSQL": ({ database, workload }) => freeze(database.primary, workload.random),
  "promotion of the standby": ({ database }) => database.failOver(),
  async "absent standby"({ database, workload }) {
    await database.standby.crash();
    await sleep(TIMEOUT_MS * (1 + workload.random()));
    await database.start(database.standby);
  },
  async "cut database connections"({ database }) {
    const ended = await database.primary.sql(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'semel%'",
    );
    assert.ok(ended.length);
  },
  async "slow link"({ database, workload }) {
    const link = database.links.get(database.primary);
    link.delayMs = TIMEOUT_MS * (0.05 + 0.5 * workload.random());
    await sleep(TIMEOUT_MS * 1.5);
    link.delayMs = 0;
  },
  async "silent link"({ database: { primary, links }, workload }) {
    const link = links.get(primary);
    const statements = [/INSERT INTO record/, /INSERT INTO envelope/, /\bCOMMIT\b/];
    const sprung = link.silenceAt(statements[workload.below(3)], "within");
    workload.paces.others.allow(Infinity);
    await sprung;
    workload.paces.others.allow(200);
    link.silence();
    // What has passed the link must reach the server before its clock is read.
    await sleep(TIMEOUT_MS / 10);
    const [{ now }] = await primary.sql("SELECT clock_timestamp()::text AS now");
    const none = `SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_activity
                  WHERE backend_type = 'client backend' AND xact_start < '${now}')`;
    await until(() => answers(primary.url, none), "the locks", SILENCE_DEADLINE_MS);
    link.mend();
  },
  async "overlapping sweeps and reseals"({ replicas: { site } }) {
    await activateNewKey(site);
    // The reseals are killed after two seconds, finished or not.
    const reseal = () => site.attemptFor(2000, "reseal");
    const jobs = [site.attempt("gc"), site.attempt("gc"), reseal(), reseal()];
    const outcomes = await Promise.all(jobs);
    for (const { stderr } of outcomes) assert.doesNotMatch(stderr, /will not open/);
    assert.ok(!outcomes[0].code || !outcomes[1].code, outcomes[0].stderr);
  },
  // A third replica does the loads. Its link holds them open, with cells sealed, however small they are.
  async "whole rotation beside an import and a restore"({ database, replicas, workload }) {
    const { site } = replicas;
    const link = await Link.open(database.fronts.get(database.primary).url);
    const loader = await site.serve("--database-url", link.url, "--database-timeout-ms", 60000);
    const loads = [];
    for (const request of [importOf(LOAD_ROWS), restoreOf(LOAD_ROWS)]) {
      const actor = await workload.openAccount();
      const held = link.silenceAt(/INSERT INTO record/);
      loads.push(workload.load(loader, actor, request, LOAD_ROWS));
      await held;
    }
    await rotateBeside(site, link, database.primary.sql);
    await Promise.all(loads);
    await loader.stop();
    link.close();
  },
};
