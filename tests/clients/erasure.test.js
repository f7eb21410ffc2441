// What DELETE /account does to kept answers and to claims.
import assert from "node:assert/strict";
import { test } from "node:test";
import { jmap } from "../support/accounts.js";
import {
  abandon,
  expectData,
  expectError,
  FIRST,
  HOLD,
  keysOf,
  leaves,
  overJmap,
  overRest,
  WITH_CLAIMS,
} from "../support/claims.js";
import { dose, importOf, medication } from "../support/requests.js";
import { client, Site, times, unique, until } from "../support/semel.js";
import { doors, replica, site } from "./doors.js";

const token = await site.token(WITH_CLAIMS);
const keyed = (key) => ({ "idempotency-key": key });

function newAccount(as = token, actor = unique("actor-")) {
  const call = client(replica, as, actor);
  const erase = (query = "", headers) =>
    expectData(call("DELETE", `/account${query}`, undefined, headers), 200);
  return { actor, call, erase, op: overRest(call) };
}

test("a retry after an erasure neither replays the data nor writes it again", async () => {
  const { actor, call, erase } = newAccount();
  const requests = [
    medication(),
    dose(1),
    importOf(2),
    ["POST", "/ingest/intakes", { entries: [dose(2)[2]] }],
  ].map((request, i) => [...request, keyed(`k${i}`)]);
  const set = { idempotencyKey: "set", create: { m: { name: "B", externalId: "b" } } };
  for (const request of requests) assert.ok((await call(...request)).status < 300);
  assert.ok((await jmap(call, actor, "Medication/set", set)).created.m);
  await erase();

  for (const request of requests) await expectError(call(...request), 410, "erased");
  await expectError(call(...medication("other"), keyed("k0")), 410, "erased");
  assert.equal((await doors(token, actor).jmap("Medication/set", set)).errorCode, "erased");
  assert.deepEqual((await call("GET", "/changes")).data.changes, []);
  for (const replayed of [undefined, "true"]) {
    const { status, headers } = await call(...medication("new"), keyed("afterwards"));
    assert.deepEqual([status, headers["idempotent-replayed"]], [201, replayed]);
  }
});

test("an erasure's own key replays, and erases nothing again", async () => {
  for (const query of ["", "?claims=true"]) {
    const { call, erase, op } = newAccount();
    await call(...medication());
    const first = await erase(query, keyed("erasure"));
    await expectData(call(...medication("new")), 201);
    await expectData(op("put", "later", { result: 1 }), 201);
    assert.deepEqual(await erase(query, keyed("erasure")), first);
    assert.equal((await call("GET", "/medications")).data.records.length, 1);
    await expectData(op("get", "later"), 200, { result: 1 });
  }
});

test("claims outlive a dry run, claims=false, and the erasure of another account", async () => {
  const { actor, call, erase, op } = newAccount();
  await op("put", "k", { result: "mine" });
  await call(...medication(), keyed("k"));
  await erase("?claims=true&dryRun=true");
  await newAccount().erase("?claims=true");
  await newAccount(await Site.shared().token(), actor).erase("?claims=true");
  await expectData(call(...medication(), keyed("k")), 201);
  await erase("?claims=false");
  await expectData(op("inspect", "k"), 200, { key: "k", result: "mine" });
});

test("with claims=true, every op on a key in any state answers erased, on both doors", async () => {
  const { actor, call, erase, op } = newAccount();
  const checkpoint = "private";
  await op("put", "completed", { result: "private", args: 1 });
  await op("put", "omitted", { resultOmitted: true });
  await op("claim", "running", { ...FIRST, checkpoint });
  await abandon(op, "lapsed", { checkpoint });
  const { version } = await abandon(op, "held", { ...HOLD, checkpoint });
  const reopened = await abandon(op, "reopened", { ...HOLD, checkpoint });
  await op("resolve", "reopened", { version: reopened.version, outcome: "not_done" });
  await op("claim", "released", { ...FIRST, checkpoint });
  await op("release", "released", { ...FIRST, keepCheckpoint: true });
  await erase("?claims=true");
  await erase("?claims=true");

  const ops = {
    invalidate: {},
    release: FIRST,
    claim: { args: 2 },
    put: { ...FIRST, result: 1 },
    get: {},
    heartbeat: FIRST,
    inspect: {},
    resolve: { version, outcome: "not_done" },
  };
  for (const key of ["completed", "omitted", "running", "lapsed", "held", "reopened", "released"])
    for (const through of [op, overJmap(call, actor)])
      for (const [name, more] of Object.entries(ops))
        await expectError(through(name, key, more), 410, "erased");
  const calls = ["completed", "new"].map((key) => ({ op: "claim", method: "m", key }));
  const { results } = (await call("POST", "/idempotency/batch", { calls })).data;
  assert.deepEqual(
    results.map(({ status }) => status),
    [410, 201],
  );
  assert.deepEqual(await keysOf(call, `actorId=${actor}`), ["new"]);
  assert.deepEqual(await keysOf(call, `actorId=${actor}&state=completed`), []);
});

test("an erased key is new once it expires, and one under hold expires after one TTL", async () => {
  const { erase, op } = newAccount();
  await abandon(op, "held", { ...HOLD, ttlMs: 300 });
  await op("put", "expired", { result: 1, ttlMs: 1 });
  await leaves("completed", op, "expired");
  await erase("?claims=true");
  await expectData(op("claim", "expired"), 201);
  await until(async () => (await op("get", "held")).code !== "erased", "the expiry", 20000);
  await expectData(op("claim", "held"), 201, { attempt: 1 });
});

test("an erasure wipes thousands of entries, also while their holders write", async () => {
  const { call, erase, op } = newAccount();
  const send = async (stem, body) => {
    const calls = times(1000, (i) => ({ method: "m", key: `${stem}${i}`, ...body }));
    return (await expectData(call("POST", "/idempotency/batch", { calls }), 200)).results;
  };
  await send("done", { op: "put", result: 1 });
  await send("open", { op: "claim", ...FIRST });
  await op("put", "one more", { result: 1 });
  await Promise.all([send("open", { op: "put", ...FIRST, result: 1 }), erase("?claims=true")]);
  for (const stem of ["done", "open"])
    assert.deepEqual(
      new Set((await send(stem, { op: "get" })).map(({ status }) => status)),
      new Set([410]),
    );
  await expectError(op("get", "one more"), 410, "erased");
});

test("a token with methods wipes no claims", async () => {
  const { actor, call, op } = newAccount();
  await expectData(op("put", "k", { result: 1 }), 201);
  const terms = { scopes: ["account"], methods: ["mail"] };
  const made = await expectData(call("POST", "/tokens", terms), 201);
  const limited = client(replica, made.token, actor);
  await expectError(limited("DELETE", "/account?claims=true"), 403, "forbidden");
  await expectData(op("get", "k"), 200, { result: 1 });
});
