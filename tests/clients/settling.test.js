// Inspecting, resolving and finishing claims, alike on REST and JMAP.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  abandon,
  assertHas,
  DAY_MS,
  expectData,
  expectError,
  FIRST,
  HOLD,
  leaves,
  overJmap,
  overRest,
  RETRY,
  SECOND,
  WITH_CLAIMS,
} from "../support/claims.js";
import { client, Site, sleep, times, unique } from "../support/semel.js";
import { replica, site } from "./doors.js";

const token = await site.token(WITH_CLAIMS);
const DONE = { outcome: "done", result: "found" };
const NOT_DONE = { outcome: "not_done" };
const MISS = { state: "absent", fence: undefined, version: undefined };
const keptFor = ({ firstAt, expiresAt }) => Date.parse(expiresAt) - Date.parse(firstAt);

/** `work` gets the op of a new account, its actor, and the op of that account for another token. */
function onBothDoors(name, work) {
  for (const [door, over] of Object.entries({ REST: overRest, JMAP: overJmap }))
    test(`${door}: ${name}`, () => {
      const actor = unique("actor-");
      const as = (token) => over(client(replica, token, actor), actor);
      return work(as(token), actor, as);
    });
}

onBothDoors("an entry knows what it is, from its claim to its result", async (op, actorId) => {
  await expectData(op("inspect", "k"), 200, MISS);
  const claim = { ...FIRST, ...HOLD, holder: "pod “7”", checkpoint: { step: 0 } };
  const { fence, leaseExpiresAt } = await expectData(op("claim", "k", claim), 201, {
    attempt: 1,
    onLapse: "hold",
  });
  const naming = {
    method: "m",
    actorId,
    key: "k",
    fence,
    attempt: 1,
    onLapse: "hold",
    holder: "pod “7”",
  };
  const held = await expectData(op("inspect", "k"), 200, {
    ...naming,
    state: "in_progress",
    leaseExpiresAt,
    expiresAt: null,
    checkpoint: { step: 0 },
    result: undefined,
  });
  assert.ok(Math.abs(Date.parse(leaseExpiresAt) - Date.parse(held.claimedAt) - 60000) < 1000);
  assert.deepEqual((await op("inspect", "k")).data, held, "inspect changes nothing");

  await expectData(op("heartbeat", "k", FIRST), 200);
  const renewed = await expectData(op("inspect", "k"), 200, {
    ...naming,
    claimedAt: held.claimedAt,
  });
  const { firstAt, expiresAt } = await expectData(op("put", "k", { ...FIRST, result: [1] }), 201);
  const done = await expectData(op("inspect", "k"), 200, {
    ...naming,
    state: "completed",
    result: [1],
    checkpoint: undefined,
    entryId: held.entryId,
    firstAt,
    expiresAt,
  });
  assert.equal(new Set([held.version, renewed.version, done.version]).size, 3);
});

onBothDoors(
  "a takeover counts an attempt, and keeps the first onLapse and checkpoint",
  async (op) => {
    assertHas(await abandon(op, "k", { ...RETRY, holder: "one", checkpoint: "saved" }), {
      state: "lapsed",
    });
    const takeover = { ...SECOND, ...HOLD, checkpoint: "start" };
    for (let sent = 0; sent < 2; sent++)
      await expectData(op("claim", "k", takeover), 201, {
        attempt: 2,
        onLapse: "retry",
        checkpoint: "saved",
      });
    await expectData(op("inspect", "k"), 200, { attempt: 2, holder: null, checkpoint: "saved" });
  },
);

onBothDoors("a put that lands between the look and the resolve is kept", async (op) => {
  await abandon(op, "k", HOLD);
  const { version } = await expectError(op("claim", "k"), 409, "outcome_unknown");
  await expectData(op("put", "k", { ...FIRST, result: "charged" }), 201);
  const now = (await op("inspect", "k")).data.version;
  for (const outcome of [NOT_DONE, DONE])
    await expectError(op("resolve", "k", { version, ...outcome }), 409, "not_resolvable", {
      state: "completed",
      version: now,
    });
  await expectData(op("claim", "k", SECOND), 200, { result: "charged" });
});

onBothDoors("a put that lands after not_done is kept, though its heartbeat is lost", async (op) => {
  const { version } = await abandon(op, "k", HOLD);
  await expectData(op("resolve", "k", { version, ...NOT_DONE }), 200, { state: "absent" });
  await expectError(op("heartbeat", "k", FIRST), 409, "claim_lost");
  await expectData(op("put", "k", { ...FIRST, result: "charged" }), 201);
  await expectData(op("claim", "k", SECOND), 200, { result: "charged" });
});

onBothDoors("a put and a resolve at the same instant never lose the result", async (op) => {
  for (const key of times(20, (i) => `k${i}`)) {
    const { version } = await abandon(op, key, HOLD);
    const race = [
      () => op("resolve", key, { version, ...NOT_DONE }),
      () => expectData(op("put", key, { ...FIRST, result: key }), 201),
    ];
    await Promise.all((key.length % 2 ? race : race.reverse()).map((send) => send()));
    await expectData(op("claim", key, SECOND), 200, { result: key });
  }
});

onBothDoors("of two resolves of one version, one applies", async (op) => {
  const { version } = await abandon(op, "k", HOLD);
  const answers = await Promise.all(
    times(8, (result) => op("resolve", "k", { version, outcome: "done", result })),
  );
  assert.deepEqual(
    answers.map(({ code }) => code).filter(Boolean),
    times(7, () => "not_resolvable"),
  );
  await expectData(op("get", "k"), 200, { result: answers.findIndex(({ code }) => !code) });
});

onBothDoors("outcome_unknown says what a resolve needs, and for how long", async (op) => {
  const { fence, version, leaseExpiresAt } = await abandon(op, "k", { ...HOLD, checkpoint: 1 });
  await sleep(30);
  for (const name of ["claim", "get"]) {
    const details = await expectError(op(name, "k"), 409, "outcome_unknown", {
      fence,
      version,
      attempt: 1,
      checkpoint: 1,
    });
    assert.equal(Date.parse(details.lapsedAt), Date.parse(leaseExpiresAt));
    assert.ok(details.lapsedForMs >= 25 && details.lapsedForMs < DAY_MS);
  }
});

onBothDoors(
  "done stores the result, ends the holder, and shows who and why",
  async (op, actor, as) => {
    const rest = client(replica, token, actor);
    const operator = await expectData(rest("POST", "/tokens", { scopes: ["claims"] }), 201);
    const { version, fence } = await abandon(op, "k", { ...HOLD, args: 1 });
    const resolve = { version, ...DONE, reason: "Seen in the bank's “list”" };
    const resolution = {
      byName: null,
      outcome: "done",
      by: operator.id,
      reason: resolve.reason,
    };
    const resolved = await expectData(as(operator.token)("resolve", "k", resolve), 200, {
      state: "completed",
      resolution,
      result: undefined,
    });
    assert.ok(resolved.fence > fence);
    assert.equal(Date.parse(resolved.resolution.at), Date.parse(resolved.firstAt));
    await expectData(op("inspect", "k"), 200, { ...resolved, resolution, result: "found" });
    await expectError(op("put", "k", { ...FIRST, result: "late" }), 409, "claim_lost");
    await expectData(op("claim", "k", { args: 1 }), 200, { result: "found" });
    await expectError(op("claim", "k", { args: 2 }), 422, "key_reuse_different_args");

    await expectData(op("resolve", "k", resolve), 200, { ...resolved, resolution });
    for (const other of [{ result: "other" }, { reason: "other" }, { version: resolved.version }])
      await expectError(op("resolve", "k", { ...resolve, ...other }), 409, "not_resolvable", {
        state: "completed",
      });
  },
);

onBothDoors(
  "not_done grants the next claim with the checkpoint, and its repeat changes nothing",
  async (op) => {
    const { version, fence } = await abandon(op, "k", { ...HOLD, checkpoint: "half" });
    const resolve = () => op("resolve", "k", { version, ...NOT_DONE, reason: "no charge" });
    const resolution = { outcome: "not_done", reason: "no charge" };
    await expectData(resolve(), 200, { resolution, checkpoint: undefined });
    await expectData(op("inspect", "k"), 200, { state: "absent", checkpoint: "half", resolution });
    assert.equal(await expectData(op("get", "k"), 200, null), null);

    const again = await expectData(op("claim", "k", { ...SECOND, leaseMs: 1 }), 201, {
      attempt: 2,
      onLapse: "hold",
      checkpoint: "half",
    });
    assert.ok(again.fence > fence);
    await expectError(op("put", "k", { ...FIRST, result: "late" }), 409, "claim_lost");
    const stuck = await leaves("in_progress", op, "k");
    await expectData(resolve(), 200);
    assert.deepEqual((await op("inspect", "k")).data, stuck);
    assertHas(stuck, { state: "outcome_unknown", resolution });
  },
);

onBothDoors("resolve applies only to a lapsed entry at the version that was seen", async (op) => {
  const refused = (key, version, state) =>
    expectError(op("resolve", key, { version, ...NOT_DONE }), 409, "not_resolvable", { state });
  const { version } = await abandon(op, "k", RETRY);
  await refused("missing", version, "absent");
  await expectData(op("heartbeat", "k", { ...FIRST, leaseMs: 60000 }), 200);
  await refused("k", (await op("inspect", "k")).data.version, "in_progress");
  await expectData(op("heartbeat", "k", { ...FIRST, leaseMs: 1 }), 200);
  const lapsed = await leaves("in_progress", op, "k");
  await refused("k", version, "lapsed");
  await expectData(
    op("resolve", "k", { version: lapsed.version, outcome: "done", resultOmitted: true }),
    200,
  );
  await expectData(op("get", "k"), 200, { result: null, resultOmitted: true });
});

onBothDoors("what was reopened or released expires after one TTL, even under hold", async (op) => {
  const brief = { ...HOLD, ttlMs: 1, checkpoint: "old" };
  const { version } = await abandon(op, "reopened", brief);
  await expectData(op("resolve", "reopened", { version, ...NOT_DONE }), 200);
  await expectData(op("claim", "released", { ...FIRST, ...brief }), 201);
  await expectData(op("release", "released", { ...FIRST, keepCheckpoint: true }), 200);
  await sleep(10);
  for (const key of ["reopened", "released"])
    await expectData(op("claim", key), 201, { attempt: 1, checkpoint: undefined });
});

onBothDoors("bad resolves, holders and omissions are refused, and change nothing", async (op) => {
  const entry = await abandon(op, "k", { ...HOLD, holder: "h".repeat(255) });
  const { version } = entry;
  for (const [name, more] of [
    ["resolve", NOT_DONE],
    ["resolve", { version }],
    ["resolve", { version, outcome: "maybe" }],
    ["resolve", { version, outcome: "done" }],
    ["resolve", { version, outcome: "done", resultOmitted: false }],
    ["resolve", { version, ...DONE, resultOmitted: true }],
    ["resolve", { version, ...NOT_DONE, result: 1 }],
    ["resolve", { version, ...NOT_DONE, resultOmitted: true }],
    ["resolve", { version, ...NOT_DONE, reason: "r".repeat(1025) }],
    ["put", { ...FIRST, result: 1, resultOmitted: true }],
    ["put", { ...FIRST, resultOmitted: false }],
    ["claim", { holder: "h".repeat(256) }],
    ["claim", { holder: "two\nlines" }],
  ])
    await expectError(op(name, "k", more), 422, "validation_failed");
  assert.deepEqual((await op("inspect", "k")).data, entry);
  await expectData(op("resolve", "k", { version, ...NOT_DONE, reason: "r".repeat(1024) }), 200);
});

const tokens = {
  idempotency: await site.token("idempotency"),
  claims: await site.token("claims"),
  neither: await site.token("read,write"),
  bound: await site.token("claims", "--actor", "someone-else"),
  foreign: await Site.shared().token(WITH_CLAIMS),
};

onBothDoors(
  "either scope may inspect and resolve, in its own tenant and account",
  async (op, actorId, as) => {
    for (const scope of ["idempotency", "claims"]) {
      const { version } = await abandon(op, scope, HOLD);
      const resolve = { version, ...DONE };
      for (const denied of [tokens.neither, tokens.bound]) {
        await expectError(as(denied)("inspect", scope), 403, "forbidden");
        await expectError(as(denied)("resolve", scope, resolve), 403, "forbidden");
      }
      await expectData(as(tokens.foreign)("inspect", scope), 200, MISS);
      await expectError(as(tokens.foreign)("resolve", scope, resolve), 409, "not_resolvable", {
        state: "absent",
      });
      await expectData(as(tokens[scope])("inspect", scope), 200, { actorId, version });
      await expectData(as(tokens[scope])("resolve", scope, resolve), 200, { state: "completed" });
    }
    for (const name of ["claim", "get", "invalidate"])
      await expectError(as(tokens.claims)(name, "claims"), 403, "forbidden");
  },
);

onBothDoors("a holder's put is stored though its args have changed", async (op) => {
  await expectData(op("claim", "k", { ...FIRST, args: { n: 1 } }), 201);
  const changed = { args: { n: 1, status: "paid" }, result: "receipt" };
  await expectError(op("put", "k", { ...SECOND, ...changed }), 422, "key_reuse_different_args");
  await expectData(op("put", "k", { ...FIRST, ...changed }), 201);
  await expectData(op("put", "k", { ...FIRST, ...changed }), 200, { replayed: true });
  await expectData(op("claim", "k", { args: { n: 1 } }), 200, { result: "receipt" });
  await expectError(op("put", "k", changed), 422, "key_reuse_different_args");
});

onBothDoors("the longer of the claim's and the put's ttlMs counts", async (op) => {
  for (const [key, atClaim, atPut, kept] of [
    ["longer", 60000, 3 * DAY_MS, 3 * DAY_MS],
    ["shorter", 3 * DAY_MS, 60000, 3 * DAY_MS],
    ["not named", 60000, undefined, 60000],
    ["only named", undefined, 60000, DAY_MS],
  ]) {
    await expectData(op("claim", key, { ...FIRST, ttlMs: atClaim }), 201);
    const data = await expectData(op("put", key, { ...FIRST, ttlMs: atPut, result: 1 }), 201);
    assert.equal(keptFor(data), kept, key);
  }
});

onBothDoors("a result that is too large can be omitted, and the work stays done", async (op) => {
  await expectData(op("claim", "k", { ...FIRST, checkpoint: "half" }), 201);
  await expectError(
    op("put", "k", { ...FIRST, result: "x".repeat(1 << 20) }),
    413,
    "result_too_large",
  );
  const omitted = { state: "completed", result: null, resultOmitted: true };
  await expectData(op("put", "k", { ...FIRST, resultOmitted: true }), 201, omitted);
  for (const [name, more] of [["claim"], ["get"], ["inspect"], ["put", { result: 1 }]])
    await expectData(op(name, "k", more), 200, omitted);
  await expectData(op("put", "nothing", { result: null }), 201);
  assert.ok(!(await expectData(op("get", "nothing"), 200, { result: null })).resultOmitted);
});

onBothDoors("a release after a takeover keeps the checkpoint and the args", async (op) => {
  for (const key of ["same", "other", "bare"]) {
    await abandon(op, key, { ...RETRY, args: 1, checkpoint: "step 2" });
    await expectData(op("claim", key, { ...SECOND, args: 1 }), 201);
    await expectData(op("release", key, SECOND), 200, { released: true });
    await expectData(op("release", key, SECOND), 200, { released: false });
    await expectError(op("put", key, { ...SECOND, result: 1 }), 409, "claim_lost");
    await expectData(op("inspect", key), 200, { state: "absent", checkpoint: "step 2" });
  }
  await expectData(op("claim", "same", { ...HOLD, args: 1 }), 201, {
    attempt: 3,
    onLapse: "hold",
    checkpoint: "step 2",
  });
  await expectError(op("claim", "other", { args: 2 }), 422, "key_reuse_different_args");
  await expectData(op("claim", "bare"), 201, { attempt: 3, checkpoint: "step 2" });
});

onBothDoors("a first attempt's release keeps something only with keepCheckpoint", async (op) => {
  for (const [key, checkpoint, keepCheckpoint, next] of [
    ["dropped", "c", undefined, { attempt: 1, checkpoint: undefined }],
    ["kept", "c", true, { attempt: 2, checkpoint: "c" }],
    ["counted", undefined, true, { attempt: 2, checkpoint: undefined }],
  ]) {
    await expectData(op("claim", key, { ...FIRST, ...HOLD, checkpoint }), 201);
    await expectData(op("release", key, { ...FIRST, keepCheckpoint }), 200, { released: true });
    await expectData(op("claim", key, RETRY), 201, { ...next, onLapse: "retry" });
  }
});

async function unstableKeys() {
  const { text } = await client(replica, token)("GET", "/metrics");
  const counts = [...text.matchAll(/^semel_unstable_keys_total{shape="\w+"} (\d+)/gm)];
  return counts.reduce((sum, [, count]) => sum + Number(count), 0);
}

onBothDoors(
  "guardKey refuses an unstable key on any call, and one that opts out is counted",
  async (op) => {
    const before = await unstableKeys();
    const guardKey = true;
    const { version } = await abandon(op, "order-17", { guardKey });
    const ops = {
      claim: {},
      put: { result: 1 },
      get: {},
      heartbeat: FIRST,
      release: FIRST,
      invalidate: {},
      inspect: {},
      resolve: { version, ...NOT_DONE },
    };
    for (const key of ["undefined", "{{uuid}}"]) {
      for (const [name, more] of Object.entries(ops)) {
        const { issues } = await expectError(
          op(name, key, { guardKey, ...more }),
          422,
          "validation_failed",
        );
        assertHas(issues[0], { path: "key", code: "unstable_external_id" });
        assert.ok(issues[0].shape);
      }
      await expectData(op("claim", key, { ...FIRST, guardKey: false }), 201);
      await expectData(op("put", key, { ...FIRST, guardKey: false, result: 1 }), 201);
      await expectData(op("get", key, { guardKey: false }), 200, { result: 1 });
    }
    assert.equal((await unstableKeys()) - before, 4);
    await expectData(op("inspect", "order-17"), 200, { version });
  },
);
