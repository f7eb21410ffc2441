// Workers are killed at seeded points and Semel is restarted, while every message is delivered three
// times. The table has no unique index, so each job that runs twice leaves a second row.
import assert from "node:assert/strict";
import { test } from "node:test";
import { query, seeded, Site, times, until } from "../support/semel.js";
import { Broker, PASSING } from "./crash/broker.js";
import { LANGUAGES, ownDatabase, start } from "./examples.js";

const SEED = Number(process.env.SEMEL_TEST_SEED ?? 1);
const LEASE_MS = 3000;
// Around the effect, after a check, and from outside wherever the worker happens to be.
const POINTS = ["after", "before", "outside", "check"];

/** Some copies of a message travel together, and others far apart. */
function deliveriesOf(count, lapses, random) {
  const spread = () => (random() < 0.1 ? 100 : count) * random();
  return times(count, (index) => ({
    key: `order-${index}`,
    onLapse: lapses[index % lapses.length],
  }))
    .flatMap((message, index) => [0, spread(), spread()].map((delay) => [index + delay, message]))
    .sort(([a], [b]) => a - b)
    .map(([, message]) => message);
}

/** `lifetime` is about how many jobs a worker does before it is killed. */
async function trial(t, language, { messages, workers, lifetime, lapses, checks, restarts }) {
  const random = seeded(SEED);
  const site = Site.shared();
  let replica = await site.serve();
  t.after(() => replica.stop());
  const variables = {
    SEMEL_URL: replica.url,
    SEMEL_TOKEN: await site.token("idempotency"),
    DATABASE_URL: await ownDatabase(
      "CREATE TABLE effects (id serial, key text NOT NULL); CREATE INDEX ON effects (key)",
    ),
  };
  const broker = new Broker(deliveriesOf(messages, lapses, random));
  const restartsAt = times(restarts, (index) => ((index + random()) / restarts) * 2 * messages);
  const kills = [];
  let [started, failure, isOver] = [0, undefined, false];

  function employ(slot) {
    const point = POINTS[started++ % POINTS.length];
    const share = (size) => 1 + Math.floor((0.2 + random()) * size);
    const count = share(point === "check" ? 40 : lifetime);
    const plan = JSON.stringify({ slot, point, count, leaseMs: LEASE_MS, checks });
    const child = start(t, language, "tests/sdk/crash/worker", [plan], variables);
    let answersLeft = point === "outside" ? share(2 * lifetime) : 6 * lifetime;
    let stderr = "";
    child.stderr.on("data", (chunk) => (stderr += chunk));
    broker.attach(child, () => --answersLeft === 0 && child.kill("SIGKILL"));
    child.on("close", (code, signal) => {
      if (isOver) return;
      if (signal !== "SIGKILL") failure = `a worker exited with ${code ?? signal}: ${stderr}`;
      else employ(slot);
      kills.push(answersLeft > 0 ? point : "outside");
    });
  }
  const reach = (condition, what) =>
    until(() => (assert.ifError(failure), condition()), what, 600000);

  try {
    times(workers, employ);
    for (const acknowledged of restartsAt) {
      await reach(() => broker.acknowledged >= acknowledged, "the next restart");
      await replica.kill();
      replica = await site.serve("--listen", new URL(replica.url).host);
    }
    await reach(() => broker.isDrained, "every delivery to be acknowledged");
  } finally {
    isOver = true;
    t.diagnostic(`seed ${SEED}, killed: ${kills}; refused: ${JSON.stringify(broker.refusals)}`);
  }
  for (const code of Object.keys(broker.refusals)) assert.ok(PASSING.includes(code), code);
  const effects = await query(variables.DATABASE_URL, "SELECT id, key FROM effects");
  return { effects, kills, results: broker.results };
}

for (const language of LANGUAGES) {
  test(`${language.name}: 10,000 messages, delivered thrice through crashes, leave 10,000 effects`, async (t) => {
    const { effects, kills, results } = await trial(t, language, {
      messages: 10000,
      workers: 2,
      lifetime: 1250,
      lapses: ["retry", "hold"],
      checks: true,
      restarts: 2,
    });
    assert.equal(effects.length, 10000);
    assert.equal(new Set(effects.map(({ key }) => key)).size, 10000);
    for (const { id, key } of effects) assert.deepEqual(results.get(key), [id, id, id], key);
    for (const point of ["after", "before", "outside"]) assert.ok(kills.includes(point), point);
  });

  test(`${language.name}: under retry without a check, such crashes double some effects`, async (t) => {
    const { effects } = await trial(t, language, {
      messages: 200,
      workers: 1,
      lifetime: 150,
      lapses: ["retry"],
      checks: false,
      restarts: 0,
    });
    assert.equal(new Set(effects.map(({ key }) => key)).size, 200);
    assert.ok(effects.length > 200);
  });
}
