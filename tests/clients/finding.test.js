// GET /claims.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  abandon,
  assertHas,
  expectData,
  expectError,
  FIRST,
  HOLD,
  keysOf,
  overRest,
  RETRY,
  SECOND,
  WITH_CLAIMS,
} from "../support/claims.js";
import { medication } from "../support/requests.js";
import { client, Site, sleep, times, until } from "../support/semel.js";
import { replica } from "./doors.js";

async function newTenant() {
  const site = Site.shared();
  const token = await site.token(WITH_CLAIMS);
  const [call, bob] = ["alice", "bob"].map((actor) => client(replica, token, actor));
  return { site, call, op: overRest(call), bobs: overRest(bob) };
}

test("the list has the unfinished entries, longest waiting first, and takes each filter", async () => {
  const { call, op, bobs } = await newTenant();
  await abandon(op, "taken over", RETRY);
  await abandon(bobs, "stuck", HOLD);
  await op("claim", "running", { method: "refund" });
  await abandon(op, "lapsed", RETRY);
  await op("claim", "taken over", SECOND);
  await op("put", "done", { result: 1 });
  await op("put", "refunded", { method: "refund", result: 1 });
  await bobs("put", "bob's", { result: 1 });
  for (const [query, keys] of Object.entries({
    "": ["stuck", "running", "lapsed", "taken over"],
    "state=in_progress": ["running", "taken over"],
    "state=lapsed": ["lapsed"],
    "state=outcome_unknown": ["stuck"],
    "actorId=bob": ["stuck"],
    "actorId=nobody": [],
    "method=refund": ["running"],
    "state=in_progress&actorId=alice&method=m": ["taken over"],
    "state=completed&actorId=alice": ["done", "refunded"],
    "state=completed&actorId=alice&method=refund": ["refunded"],
  }))
    assert.deepEqual(await keysOf(call, query), keys, query);
});

test("a listed entry is the inspected one without its payload, and the log has its entryId", async () => {
  const { call, op } = await newTenant();
  const { checkpoint, history, ...stuck } = await abandon(op, "k", {
    ...HOLD,
    holder: "pod",
    checkpoint: 1,
  });
  assert.deepEqual([checkpoint, history.length], [1, 2]);
  assert.deepEqual((await call("GET", "/claims")).data, { claims: [stuck], cursor: null });
  assertHas(stuck, {
    method: "m",
    actorId: "alice",
    key: "k",
    state: "outcome_unknown",
    attempt: 1,
    onLapse: "hold",
    holder: "pod",
  });
  await until(() => replica.readLog().includes(`"${stuck.entryId}"`), "the log line", 10000);

  await op("resolve", "k", { version: stuck.version, outcome: "done", result: "secret" });
  const { data, text } = await call("GET", "/claims?state=completed&actorId=alice");
  assertHas((await op("inspect", "k")).data, data.claims[0]);
  assertHas(data.claims[0], { key: "k", resolution: { outcome: "done" } });
  assert.doesNotMatch(text, /secret/);
});

test("what is released, reopened, invalidated, expired or a kept answer is not listed", async () => {
  const { call, op } = await newTenant();
  for (const keepCheckpoint of [true, false]) {
    await op("claim", `released ${keepCheckpoint}`, FIRST);
    await op("release", `released ${keepCheckpoint}`, { ...FIRST, keepCheckpoint });
  }
  const { version } = await abandon(op, "reopened", HOLD);
  await op("resolve", "reopened", { version, outcome: "not_done" });
  const { fence } = (await op("claim", "invalidated")).data;
  await op("invalidate", "invalidated", { fence });
  await op("claim", "expired", { ...RETRY, leaseMs: 1, ttlMs: 1 });
  await op("put", "expired result", { result: 1, ttlMs: 1 });
  await expectData(call(...medication(), { "idempotency-key": "kept" }), 201);
  await sleep(10);
  assert.deepEqual(await keysOf(call), []);
  assert.deepEqual(await keysOf(call, "state=completed&actorId=alice"), []);
});

test("pages give each entry once, also of those that were claimed together", async () => {
  const { call } = await newTenant();
  const keys = times(250, (i) => `k${i}`);
  for (const [query, more] of [
    ["", { op: "claim" }],
    ["state=completed&actorId=alice", { op: "put", method: "done", result: 1 }],
  ]) {
    await call("POST", "/idempotency/batch", {
      calls: keys.map((key) => ({ method: "m", key, ...more })),
    });
    assert.equal((await keysOf(call, query)).length, 100);
    const [seen, sizes] = [[], []];
    for (let cursor = ""; cursor !== null;) {
      const page = await expectData(call("GET", `/claims?${query}&limit=50&cursor=${cursor}`), 200);
      seen.push(...page.claims);
      sizes.push(page.claims.length);
      cursor = page.cursor;
    }
    assert.deepEqual(sizes, [50, 50, 50, 50, 50]);
    assert.deepEqual(seen.map(({ key }) => key).sort(), keys.toSorted());
    assert.ok(seen.every(({ fence }, i) => !i || fence >= seen[i - 1].fence));
    assert.deepEqual(
      await keysOf(call, `${query}&limit=1000`),
      seen.map(({ key }) => key),
    );
  }
});

test("the list needs its scope, and shows one tenant, or a bound token's account", async () => {
  const { site, call, op, bobs } = await newTenant();
  await op("claim", "alice's");
  await bobs("claim", "bob's");
  await bobs("put", "bob's result", { result: 1 });
  const other = await newTenant();
  await other.op("claim", "another tenant's");
  assert.deepEqual(await keysOf(call), ["alice's", "bob's"]);
  assert.deepEqual(await keysOf(other.call), ["another tenant's"]);
  assert.deepEqual(await keysOf(other.call, "state=completed&actorId=bob"), []);

  const bound = client(replica, await site.token("claims", "--actor", "bob"), "bob");
  assert.deepEqual(await keysOf(bound), ["bob's"]);
  assert.deepEqual(await keysOf(bound, "state=completed&actorId=bob"), ["bob's result"]);
  await expectError(bound("GET", "/claims?actorId=alice"), 403, "forbidden");
  await expectError(client(replica, await site.token())("GET", "/claims"), 403, "forbidden");
});

test("a bad filter is refused by name", async () => {
  const { call } = await newTenant();
  for (const [query, path] of Object.entries({
    "state=completed": "actorId",
    "state=absent": "state",
    "limit=0": "limit",
    "limit=1001": "limit",
    "cursor=x": "cursor",
    "name=k": "name",
  })) {
    const { status, json } = await call("GET", `/claims?${query}`);
    assert.deepEqual([status, json.details?.issues[0].path], [422, path], query);
  }
});
