// POST /idempotency/batch.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  abandon,
  expectData,
  expectError,
  FIRST,
  HOLD,
  overRest,
  SECOND,
  WITH_CLAIMS,
} from "../support/claims.js";
import { client, seeded, times, unique } from "../support/semel.js";
import { replica, site } from "./doors.js";

const token = await site.token(WITH_CLAIMS);
const MIB = 1 << 20;

function newAccount(as = token, actor = unique("actor-")) {
  const call = client(replica, as, actor);
  const batch = async (calls) => {
    const bodies = calls.map((body) => ({ method: "m", ...body }));
    return (await expectData(call("POST", "/idempotency/batch", { calls: bodies }), 200)).results;
  };
  return { actor, call, batch, op: overRest(call) };
}

const outcomes = (results) => results.map(({ status, meta }) => meta?.errorCode ?? status);

/** Calls on a few keys. `versions` has those of the keys that start out lapsed. */
function script(seed, versions) {
  const random = seeded(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  return times(300, (number) => {
    const key = pick(...Object.keys(versions), "a", "b", "c", "d");
    const [holder, args] = [pick(FIRST, FIRST, SECOND), pick(undefined, 1, 1, 1, 2)];
    const claim = {
      op: "claim",
      ...holder,
      args,
      onLapse: pick("hold", "retry"),
      holder: `pod-${number}`,
      checkpoint: pick(undefined, number),
      leaseMs: 6e5,
    };
    const version = versions[key] ?? versions.stuck0;
    const body = pick(
      claim,
      claim,
      {
        op: "put",
        ...pick(holder, {}),
        args,
        ...pick({ result: number }, { resultOmitted: true }),
      },
      { op: "get", args },
      { op: "heartbeat", ...holder, checkpoint: number },
      { op: "release", ...holder, keepCheckpoint: pick(true, false) },
      { op: "inspect" },
      { op: "resolve", version, ...pick({ outcome: "not_done" }, { outcome: "done", result: 1 }) },
      pick({ op: "invalidate" }, { op: "invalidate" }, { op: "put" }, { op: "nothing" }),
    );
    return { method: "m", key, ...body };
  });
}

/** Only the type of whatever differs between two accounts or two moments. */
const VARYING = /^(actorId|entryId|requestId|version|fence|lapsedForMs|at|\w+At)$/;
const comparable = (answer) =>
  JSON.parse(JSON.stringify(answer), (name, value) => {
    if (name === "replays" || name === "lastReplayAt") return undefined; // They are stored later.
    return VARYING.test(name) && value !== null ? typeof value : value;
  });

for (const seed of [1, 2, 3])
  test(`a batch answers as the same calls sent alone do, with seed ${seed}`, async () => {
    const [alone, together] = await Promise.all(
      times(2, async () => {
        const own = newAccount();
        const versions = {};
        for (const key of times(8, (i) => `stuck${i}`))
          versions[key] = (await abandon(own.op, key, { ...HOLD, checkpoint: key })).version;
        return { ...own, calls: script(seed, versions) };
      }),
    );
    const results = await together.batch(together.calls);
    assert.equal(results.length, alone.calls.length);
    for (const [index, body] of alone.calls.entries()) {
      const { status, json } = await alone.call("POST", "/idempotency", body);
      assert.deepEqual(
        comparable(results[index]),
        comparable({ ...json, status }),
        `call ${index}: ${JSON.stringify(body)}`,
      );
    }
    assert.ok(new Set(outcomes(results)).size >= 7, "the script meets most answers");
  });

test("results and checkpoints stay byte for byte", async () => {
  const { call, op } = newAccount();
  const texts = [
    "0.10",
    "1e2",
    "18446744073709551615",
    "null",
    '{"b" : 1.50,\n"a":[1e999,"\\u0000\\ud800\\/"]}',
  ];
  const calls = texts.flatMap((text, i) => [
    `{"op":"put","method":"m","key":"r${i}","result": ${text} }`,
    `{"op":"get","method":"m","key":"r${i}"}`,
    `{"op":"claim","method":"m","key":"c${i}","checkpoint":[${text}]}`,
  ]);
  const answer = await call("POST", "/idempotency/batch", `{"calls":[${calls}]}`);
  for (const [i, text] of texts.entries()) {
    assert.equal(answer.text.split(`"result":${text},`).length, 3, text);
    assert.ok((await op("get", `r${i}`)).text.includes(`"result":${text},`), text);
    assert.ok((await op("inspect", `c${i}`)).text.includes(`"checkpoint":[${text}]`), text);
  }
});

test("a call that is refused leaves the others alone", async () => {
  const actor = unique("actor-");
  const { call, op } = newAccount(await site.token("idempotency", "--actor", actor), actor);
  const put = (key, more) => ({ op: "put", method: "m", key, result: 1, ...more });
  const calls = [
    put("a"),
    { op: "claim", method: "m", key: "b", waitMs: 10 },
    7,
    put("c", { actorId: "someone-else" }),
    put("d", { result: "x".repeat(MIB) }),
    put("undefined", { guardKey: true }),
    put("b"),
  ];
  const { results } = await expectData(call("POST", "/idempotency/batch", { calls }), 200);
  assert.deepEqual(
    results.map(({ status }) => status),
    [201, 422, 422, 403, 413, 422, 201],
  );
  assert.equal(results[1].details.issues[0].path, "waitMs");
  await expectData(op("get", "d"), 200, null);
});

test("each call has its own account, and needs its own scope", async () => {
  const { actor, batch, op } = newAccount();
  const actors = times(3, () => unique("actor-"));
  await batch(actors.map((actorId) => ({ op: "put", key: "k", actorId, result: actorId })));
  for (const actorId of actors)
    await expectData(op("get", "k", { actorId }), 200, { result: actorId });

  const { version } = await abandon(op, "k", HOLD);
  const operator = newAccount(await site.token("claims"), actor);
  const calls = [
    { op: "inspect" },
    { op: "invalidate" },
    { op: "resolve", version, outcome: "not_done" },
  ];
  assert.deepEqual(outcomes(await operator.batch(calls.map((body) => ({ ...body, key: "k" })))), [
    200,
    "forbidden",
    200,
  ]);
});

test("a batch has up to 1,000 calls, and one with more does nothing", async () => {
  const { call, batch, op } = newAccount();
  const calls = times(1001, (i) => ({ op: "put", method: "m", key: `k${i}`, result: i }));
  for (const body of [{ calls }, {}, { calls: {} }])
    await expectError(call("POST", "/idempotency/batch", body), 422, "validation_failed");
  await expectData(op("get", "k0"), 200, null);
  for (const status of [201, 200])
    assert.deepEqual(
      (await batch(calls.slice(1))).map((answer) => [answer.status, answer.data.result]),
      times(1000, (i) => [status, i + 1]),
    );
});

test("opposite batches on the same keys grant each key once", async () => {
  const { batch } = newAccount();
  const calls = times(200, (i) => ({ op: "claim", key: `k${i}` }));
  const [forward, backward] = await Promise.all([batch(calls), batch(calls.toReversed())]);
  for (const [index, answer] of backward.reverse().entries())
    assert.deepEqual(outcomes([answer, forward[index]]).sort(), [201, "in_progress"]);
});

test("a call whose answer does not fit has changed nothing, and is told to ask alone", async () => {
  const { batch, op } = newAccount();
  const large = "x".repeat(MIB - 2);
  const keys = times(18, (i) => `k${i}`);
  for (const key of keys) await abandon(op, key, { onLapse: "retry", checkpoint: large });
  const results = await batch([
    ...keys.map((key) => ({ op: "claim", key, ...SECOND })),
    ...keys.map((key) => ({ op: "heartbeat", key, ...SECOND })),
    { op: "invalidate", key: "small" },
  ]);
  const granted = keys.filter((_, index) => results[index].status === 201);
  assert.ok(granted.length >= 15 && granted.length <= 16, `${granted.length} fit`);
  assert.equal(results.at(-1).status, 200);
  for (const [index, key] of keys.entries()) {
    const pair = [results[index], results[index + keys.length]];
    assert.deepEqual(
      outcomes(pair),
      granted.includes(key) ? [201, 200] : ["ask_alone", "ask_alone"],
    );
    if (granted.includes(key)) continue;
    assert.equal(pair[0].status, 413);
    await expectData(op("inspect", key), 200, { state: "lapsed", attempt: 1 });
    await expectData(op("claim", key, SECOND), 201, { attempt: 2 });
  }
});

test("a thousand replays of one large result are bounded too", async () => {
  const { batch, op } = newAccount();
  await expectData(op("put", "k", { result: "x".repeat(MIB - 2) }), 201);
  const answers = outcomes(await batch(times(1000, () => ({ op: "get", key: "k" }))));
  const fitting = answers.indexOf("ask_alone");
  assert.ok(fitting >= 15 && fitting <= 16, `${fitting} fit`);
  assert.deepEqual(
    answers,
    times(1000, (i) => (i < fitting ? 200 : "ask_alone")),
  );
});

test("one key of two actors is two keys", async () => {
  const { batch, op } = newAccount();
  await expectData(op("put", "k", { result: "x".repeat(MIB - 2) }), 201);
  const gets = times(20, () => ({ op: "get", key: "k" }));
  const answers = outcomes(await batch([...gets, { op: "get", key: "k", actorId: unique("b") }]));
  assert.deepEqual(answers.slice(-2), ["ask_alone", 200]);
});
