// Two replicas, a primary and its synchronous standby, under load, while things break.
import assert from "node:assert/strict";
import { binary, root, seeded, until } from "../support/semel.js";
import { check } from "./checker.js";
import { Consumers } from "./consumers.js";
import { Database } from "./database.js";
import { openDoors } from "./doors.js";
import { FAULTS } from "./faults.js";
import { Orders } from "./orders.js";
import { Provider } from "./provider.js";
import { Replicas } from "./replicas.js";
import { Workload } from "./workload.js";

const SEEN = [
  ...["batched", "resolved", "notResolvable", "failed", "notInvalidated", "jobs"],
  ...["merge", "unmerge", "delete", "revive", "import", "erasure"],
  ...["races", "late calls without effect", "orders replayed", "orders unknown"],
  ...["steps replayed", "steps expired"],
  ...["tool calls replayed", "tool calls unknown", "tool calls unconfirmed"],
  ...["effects"],
  ...("restore of a dump" in FAULTS ? ["typescript", "python", "proxy"] : []).map(
    (door) => `lost and run again: ${door}`,
  ),
];

/** No violation, in a history that has had the chance of each. */
export function assertSound({ violations, figures }) {
  assert.deepEqual(violations.slice(0, 20), []);
  for (const what of SEEN) assert.ok(figures[what], `no ${what}`);
}

function figuresOf({ history, dropped }) {
  const count = (picks) => history.filter(picks).length;
  return {
    calls: history.length,
    answered: count(({ status }) => status),
    batched: count(({ batch }) => batch),
    resolved: count(({ body, status }) => body?.op === "resolve" && status === 200),
    notResolvable: count(({ code }) => code === "not_resolvable"),
    failed: count(({ body, status }) => body?.op === "fail" && status === 200),
    notInvalidated: count(({ body, status }) => body?.op === "invalidate" && status === 409),
    dropped,
  };
}

/**
 * Injects the faults in turn. `traffic` is how many answers the `crowd` and the `others` get before
 * each, and again during it. The option `crowd` is the number of further clients, which send only
 * batches, and `messages` how many the queue gets at a time. `t.after` gets what must be done at the end.
 */
export async function trial(t, options) {
  const {
    seed,
    traffic,
    faults,
    crowd = 0,
    messages = 1,
    program = binary,
    checkout = root,
  } = options;
  const random = seeded(seed);
  const database = await Database.open(process.env.SEMEL_TEST_TOPOLOGY ?? "plain");
  t.after(() => database.close());
  const orders = await Orders.open(random);
  t.after(() => orders.upstream.close());
  const replicas = await Replicas.open(database, program, orders.upstream);
  t.after(() => Promise.all(replicas.running.map((replica) => replica.kill())));
  const consumers = await Consumers.open(t, checkout, replicas);
  const workload = new Workload(replicas.running, replicas.token, random, { orders, consumers });
  const provider = await Provider.open(orders.upstream);
  const doors = openDoors(t, checkout, replicas, provider);
  const noticed = [];
  const report = (violation, where) => noticed.push(`${violation}: ${where}`);
  const world = { database, replicas, workload, doors, provider, report };
  t.after(() => Object.assign(workload, { running: false, isAbandoned: true }));

  await workload.start(crowd, messages);
  for (const [wave, name] of faults.entries()) {
    await Promise.all([workload.advance(traffic), doors.deliver(`${wave}-kept`)]);
    workload.allow(traffic);
    doors.race(`${wave}-late`);
    await FAULTS[name]({ ...world, wave });
    doors.race(`${wave}-late`);
    await doors.deliver(`${wave}-kept`);
  }
  await workload.advance(traffic);
  // A service that is wrong may never show some of the cases.
  workload.allow({ others: 40000 });
  const hasEnough = () => workload.hasVariety || workload.paces.others.isSpent;
  await until(hasEnough, "the stories, orders and jobs", 600000);
  await workload.stop();
  await consumers.finish();

  // New replicas know only the keys that are left in the keyring.
  for (const index of replicas.running.keys()) await replicas.replace(index, "stop");
  const figures = { ...figuresOf(workload), faults: faults.length };
  const { violations, checked } = await check(workload, provider);
  await replicas.close();
  return { violations: [...noticed, ...violations], figures: { ...figures, ...checked } };
}
