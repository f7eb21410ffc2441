// The database's clock jumps, by libfaketime, and the replica's does not.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { expectData, expectError, FIRST, leaves, overRest } from "../support/claims.js";
import { RETRY, SECOND, WITH_CLAIMS } from "../support/claims.js";
import { clusterWithClock } from "../support/rollback.js";
import { client, sleep, until } from "../support/semel.js";

const DAY = 86400;
const cluster = await clusterWithClock();
const site = await cluster.site();
const replica = await site.serve("--sweep=false");
after(() => replica.stop().then(() => cluster.discard()));
afterEach(() => cluster.shift(0));
const call = client(replica, await site.token(WITH_CLAIMS));
const op = overRest(call);

test("a day forward ends no lease, expires nothing and sweeps nothing, and is told", async () => {
  await expectData(op("claim", "live", { ...FIRST, ...RETRY }), 201);
  await expectData(op("put", "fresh", { result: 1, ttlMs: 60000 }), 201);
  cluster.shift(DAY + 60);
  await expectError(op("claim", "live", SECOND), 409, "in_progress");
  await expectData(op("inspect", "live"), 200, { state: "in_progress" });
  assert.equal((await call("GET", "/claims?state=in_progress")).data.claims.length, 1);
  await expectData(call("POST", "/gc"), 200, { purged: 0, more: false, warning: "clock_skew" });
  assert.match((await site.attempt("gc")).stderr, /clocks/);
  await expectData(op("claim", "fresh"), 200, { result: 1 });
  await expectData(op("put", "live", { ...FIRST, result: 2 }), 201);
  await expectData(call("GET", "/readyz"), 200, { warning: "clock_skew" });
  assert.match((await call("GET", "/metrics")).text, /semel_clock_skew_seconds 864\d\d/);
  await until(() => /"clock_skew".*s ahead of/.test(replica.readLog()), "the log", 5000);

  cluster.shift(0);
  await expectData(call("GET", "/readyz"), 200, { warning: undefined });
  assert.match((await call("GET", "/metrics")).text, /semel_clock_skew_seconds 0\n/);
  await expectData(op("claim", "short", { ...RETRY, leaseMs: 1 }), 201);
  assert.equal((await leaves("in_progress", op, "short")).state, "lapsed");
});

test("what is written while it is a day behind lasts once it is right", async () => {
  cluster.shift(-DAY);
  await expectData(op("get", "behind"), 200, null);
  await expectData(op("claim", "behind", { ...FIRST, ...RETRY }), 201);
  await expectData(op("put", "stored", { result: 1, ttlMs: 60000 }), 201);
  cluster.shift(0);
  await expectError(op("claim", "behind", SECOND), 409, "in_progress");
  await expectData(op("claim", "stored"), 200, { result: 1 });
});

test("a lease from a clock that was ahead starts again once that is right, and then ends", async () => {
  cluster.shift(DAY);
  await sleep(150);
  await expectData(op("claim", "ahead", { ...FIRST, leaseMs: 2000, holder: "first" }), 201);
  cluster.shift(0);
  const rival = { ...SECOND, leaseMs: 1, checkpoint: "rival's", holder: "second" };
  const before = Date.now();
  await expectError(op("claim", "ahead", rival), 409, "in_progress");
  const { leaseExpiresAt, history } = await expectData(op("inspect", "ahead"), 200, {
    holder: "first",
    checkpoint: undefined,
  });
  assert.ok(Date.parse(leaseExpiresAt) >= before + 2000);
  assert.equal(history[0].event, "granted");
  assert.ok(history.slice(1).every(({ event }) => event === "lapsed"));
  assert.equal((await leaves("in_progress", op, "ahead")).state, "outcome_unknown");
});

async function claimAndRelease(key) {
  await op("get", key);
  const { fence } = await expectData(op("claim", key, FIRST), 201);
  await expectData(op("release", key, FIRST), 200, { released: true });
  return fence;
}

test("a fence from the future keeps its row, and holds up no sweep", async () => {
  cluster.shift(DAY);
  const fence = await claimAndRelease("future");
  cluster.shift(0);
  await site.sql(`UPDATE envelope SET kept_until = 1 WHERE fence = ${fence}`);
  await expectData(call("POST", "/gc"), 200, { more: false, warning: undefined });
  assert.ok((await claimAndRelease("future")) > fence);
});

test("a swept key gets a higher fence though the clock has gone back", async () => {
  cluster.shift(50);
  await sleep(150);
  const fence = await claimAndRelease("swept");
  await expectData(call("POST", "/gc"), 200, { more: false });
  assert.deepEqual(await site.sql(`SELECT FROM envelope WHERE fence = ${fence}`), []);
  for (const seconds of [0, -DAY]) {
    cluster.shift(seconds);
    assert.ok((await claimAndRelease(seconds ? "another" : "swept")) > fence);
  }
});
