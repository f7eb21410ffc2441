// Two replicas, a primary and its synchronous standby, under load, while things break.
import assert from "node:assert/strict";
import { answers, Cluster } from "../support/cluster.js";
import { launch, query, seeded, Site, sleep, times, until } from "../support/semel.js";
import { check } from "./checker.js";
import { Workload } from "./workload.js";

const TIMEOUT_MS = 1000;
const SYNCHRONOUS = [
  "--synchronous_standby_names=*",
  "--wal_keep_size=512MB",
  "--wal_retrieve_retry_interval=100ms",
  "--max_wal_size=96MB",
];
const inStep = (primary) =>
  until(
    () =>
      answers(
        primary.url,
        "SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'",
      ),
    "the standby",
  );

export const FAULTS = {
  async "kill -9 of a replica"(world) {
    const index = world.workload.below(2);
    await world.replicas[index].kill();
    world.replicas[index] = await world.serve();
  },
  async "crash of PostgreSQL"({ clusters: [primary] }) {
    await primary.crash();
    await primary.start(...SYNCHRONOUS);
    await inStep(primary);
  },
  async "frozen PostgreSQL"({ clusters: [primary], workload }) {
    primary.signal("SIGSTOP");
    await sleep(TIMEOUT_MS * (0.5 + workload.random()));
    primary.signal("SIGCONT");
  },
  async "promotion of the standby"({ clusters }) {
    const [standby, primary] = clusters.reverse();
    await primary.crash();
    await query(standby.url, "SELECT pg_promote()");
    await primary.follow(standby);
    await primary.start(...SYNCHRONOUS);
    await inStep(standby);
  },
  async "cut database connections"({ clusters: [primary] }) {
    await query(
      primary.url,
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'semel%'",
    );
  },
  async "overlapping sweeps and reseals"({ site }) {
    await site.semel("keys", "activate", await site.semel("keys", "add"));
    // The reseals are killed after two seconds, finished or not.
    const reseal = () => site.attemptFor(2000, "reseal");
    for (const { stderr } of await Promise.all([
      site.attempt("gc"),
      site.attempt("gc"),
      reseal(),
      reseal(),
    ]))
      assert.doesNotMatch(stderr, /will not open/);
  },
};

async function build(program, random) {
  const [primary, standby] = [await Cluster.create(), await Cluster.create()];
  await primary.initialise(...SYNCHRONOUS);
  await standby.follow(primary);
  await standby.start(...SYNCHRONOUS);
  await inStep(primary);
  const site = await Site.fresh(
    `postgresql://semel@127.0.0.1:${primary.port},127.0.0.1:${standby.port}/postgres`,
  );
  const serve = () =>
    launch(
      program,
      ["serve", "--listen", "127.0.0.1:0", "--database-timeout-ms", TIMEOUT_MS],
      site.options,
    );
  const replicas = await Promise.all(times(2, serve));
  return {
    clusters: [primary, standby],
    site,
    serve,
    replicas,
    workload: new Workload(replicas, await site.token(), random),
  };
}

/** Injects the faults in turn, spread evenly over that many answered operations. */
export async function trial({ program, seed, operations, faults }) {
  const world = await build(program, seeded(seed));
  const { workload } = world;
  const clients = workload.start(32);
  let [answered, seen] = [0, 0];
  const progress = (goal) =>
    until(() => {
      for (; seen < workload.history.length; seen++) answered += workload.history[seen].status > 0;
      return answered >= goal;
    }, "the service to resume");
  const injected = {};
  for (const name of faults) {
    await progress(answered + operations / (faults.length + 1));
    await FAULTS[name](world);
    injected[name] = (injected[name] ?? 0) + 1;
  }
  await progress(answered + operations / (faults.length + 1));
  workload.running = false;
  await clients;

  const violations = await check(workload);
  await Promise.all(world.replicas.map((replica) => replica.stop()));
  await Promise.all(world.clusters.map((cluster) => cluster.crash()));
  return {
    violations,
    calls: workload.history.length,
    answered,
    dropped: workload.dropped,
    injected,
  };
}
