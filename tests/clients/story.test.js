// A key's history, its replays, and finding many entries at once.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  abandon,
  assertHas,
  expectData,
  FIRST,
  keysOf,
  leaves,
  overRest,
  SECOND,
  WITH_CLAIMS,
} from "../support/claims.js";
import { client, Site, times, unique, until } from "../support/semel.js";

const replica = await Site.shared().serve();
after(() => replica.stop());

async function newTenant(on = replica) {
  const site = Site.shared();
  const token = await site.token(WITH_CLAIMS, "--name", "on call");
  const call = client(on, token);
  return { site, token, call, op: overRest(call) };
}

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const traceparent = `00-${TRACE}-00f067aa0ba902b7-01`;
const story = async (op, key) =>
  (await expectData(op("inspect", key), 200)).history.map(({ event, attempt, holder }) =>
    [event, attempt, holder].join(" ").trim(),
  );

test("an ordinary job's history is its grant and its completion", async () => {
  const { call, op } = await newTenant();
  const body = { op: "claim", method: "m", key: "k", holder: "a", ...FIRST };
  await call("POST", "/idempotency", body, { traceparent });
  await op("heartbeat", "k", FIRST);
  await op("put", "k", { ...FIRST, result: 1 });
  assert.deepEqual(await story(op, "k"), ["granted 1 a", "completed 1 a"]);
  assert.equal((await op("inspect", "k")).data.history[0].traceId, TRACE);
  await op("put", "plain", { result: 1, traceparent: "nonsense" });
  assert.deepEqual(await story(op, "plain"), ["completed 1"]);
  await op("invalidate", "k");
  await op("claim", "k");
  assert.deepEqual(await story(op, "k"), ["granted 1"]);
});

test("every turn of a troubled key is told, oldest first", async () => {
  const { op } = await newTenant();
  const { version } = await abandon(op, "k", { holder: "a", traceparent });
  await op("resolve", "k", { version, outcome: "not_done", reason: "no charge" });
  await op("claim", "k", { ...SECOND, holder: "b" });
  await op("release", "k", SECOND);
  await op("claim", "k", { ...FIRST, holder: "c" });
  await op("fail", "k", { ...FIRST, error: "timed out" });
  await op("put", "k", { ...FIRST, result: 1 });
  assert.equal(
    (await story(op, "k")).join(", "),
    "granted 1 a, lapsed 1 a, resolved 1, granted 2 b, released 2 b, granted 3 c, failed 3 c, completed 3 c",
  );
  const { history } = (await op("inspect", "k")).data;
  assertHas(history[1], { traceId: TRACE });
  assertHas(history[2], { outcome: "not_done", byName: "on call", reason: "no charge" });
  assertHas(history[6], { error: "timed out", traceId: undefined });
  const instants = history.map(({ at }) => at);
  assert.deepEqual(instants, instants.toSorted());
});

test("a lapse is remembered though its holder came back", async () => {
  const { op } = await newTenant();
  await abandon(op, "k");
  await op("heartbeat", "k", { ...FIRST, leaseMs: 60000 });
  await op("put", "k", { ...FIRST, result: 1 });
  assert.deepEqual(await story(op, "k"), ["granted 1", "lapsed 1", "completed 1"]);
});

test("a long history keeps its first and its latest events", async () => {
  const { op } = await newTenant();
  for (let i = 0; i < 30; i++) {
    await op("claim", "k", { ...FIRST, onLapse: "retry" });
    await op("fail", "k", FIRST);
  }
  const events = await story(op, "k");
  assert.deepEqual([events.length, events[0], events.at(-1)], [32, "granted 1", "failed 30"]);
  assert.equal((await op("inspect", "k")).data.historyOmitted, 28);
});

test("replays are counted across replicas, a stopping one too, and change no version", async () => {
  const { token, op } = await newTenant();
  const other = await Site.shared().serve();
  await op("claim", "k", FIRST);
  for (let i = 0; i < 2; i++) await op("put", "k", { ...FIRST, result: 1 });
  const { version } = await expectData(op("inspect", "k"), 200, { replays: 0, lastReplayAt: null });
  await Promise.all([
    op("claim", "k"),
    op("get", "k"),
    overRest(client(other, token))("claim", "k"),
  ]);
  await other.stop();
  await until(async () => (await op("inspect", "k")).data.replays === 3, "three replays", 20000);
  assert.ok((await expectData(op("inspect", "k"), 200, { version })).lastReplayAt);
  await op("invalidate", "k");
  await op("put", "k", { result: 2 });
  await expectData(op("inspect", "k"), 200, { replays: 0 });
});

test("a key is found under any method, and work that is owed stays in sight", async () => {
  const { site, call, op } = await newTenant();
  await op("claim", "k", { method: "running" });
  await op("put", "k", { method: "done", result: 1 });
  const { version } = await abandon(op, "k", { method: "owed" });
  await op("resolve", "k", { method: "owed", version, outcome: "not_done" });
  for (const key of times(3, (i) => `other-${i}`)) await abandon(op, key, { method: "stuck" });
  await (await newTenant()).op("claim", "k");
  const found = async (query) =>
    (await call("GET", `/claims?${query}`)).data.claims.map((one) => `${one.method} ${one.state}`);
  for (let isOld = 0; isOld < 2; isOld++) {
    assert.deepEqual(await found("key=k"), ["running in_progress", "owed reopened"]);
    assert.equal((await found("key=k&actorId=alice"))[1], "done completed");
    assert.deepEqual(await keysOf(call, "key=other-2&limit=1"), ["other-2"]);
    const { entryId } = (await op("inspect", "k", { method: "running" })).data;
    await site.sql(`UPDATE envelope SET name = NULL WHERE tenant =
      (SELECT tenant FROM envelope WHERE encode(key, 'hex') LIKE '${entryId}%')`);
  }
  assert.deepEqual(await found("state=reopened"), ["owed reopened"]);

  const { states, groups } = (await call("GET", "/claims/summary")).data;
  assert.deepEqual(
    Object.values(states).map(({ count }) => count),
    [1, 0, 3, 1],
  );
  assert.deepEqual(
    groups.map(({ state, method, count }) => `${state} ${method} ${count}`),
    ["in_progress running 1", "reopened owed 1", "outcome_unknown stuck 3"],
  );
  assert.ok(groups[0].oldestAgeMs >= groups[2].oldestAgeMs);
  assert.equal((await call("GET", "/claims/summary?method=stuck")).data.groups.length, 1);
  assert.deepEqual((await call("GET", "/claims/summary?actorId=bob")).data.groups, []);
  await op("claim", "k", { method: "owed" });
  assert.deepEqual(await found("state=reopened"), []);
});

test("in a batch, each call that is no first grant, put or replay is logged", async () => {
  const { call, op } = await newTenant();
  const key = unique("secret");
  await op("claim", key, { onLapse: "retry", leaseMs: 1 });
  const { entryId } = await leaves("in_progress", op, key);
  const one = (name, more) => ({ op: name, method: "m", key, ...more });
  const calls = [
    one("claim", { ...FIRST, traceparent }),
    one("claim"),
    one("put", { ...FIRST, result: 1 }),
    one("claim"),
    one("claim", { key: "new" }),
    one("claim", { key: "" }),
  ];
  const id = (await call("POST", "/idempotency/batch", { calls })).headers["x-request-id"];
  const lines = await until(
    () => {
      const own = replica
        .readLog()
        .split("\n")
        .filter((line) => line.includes(id));
      return own.length >= 4 && own.map((line) => JSON.parse(line));
    },
    "the log",
    20000,
  );
  assert.deepEqual(lines.map((line) => line.status).sort(), [200, 201, 409, 422]);
  assertHas(
    lines.find((line) => line.status === 201),
    { entry_id: entryId, trace_id: TRACE, attempt: 2 },
  );
  assert.ok(!replica.readLog().includes(key));
  const metrics = (await call("GET", "/metrics")).text;
  assert.match(metrics, /^semel_second_attempts_total [1-9]/m);
  assert.match(metrics, /^semel_claims_oldest_running_seconds \d/m);
});
