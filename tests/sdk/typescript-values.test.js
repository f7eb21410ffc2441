// What only JavaScript can do to a client, and so no shared scenario can say.
import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import os from "node:os";
import { Readable } from "node:stream";
import { after, before, test } from "node:test";
import { runInNewContext } from "node:vm";
import { NothingHappened, Semel } from "../../clients/typescript/dist/index.js";
import { Site, times, unique, until } from "../support/semel.js";
import { gate } from "../support/upstream.js";
import { Relay } from "./relay.js";

let replica, semel, token;

before(async () => {
  const site = Site.shared();
  replica = await site.serve();
  token = await site.token("idempotency");
  semel = new Semel({ url: replica.url, token });
});

after(() => replica.stop());

const newName = () => ({ method: "charge", actorId: "alice", key: unique("order-") });
const stateOf = async (name) => (await semel.inspect(name)).state;
const never = () => assert.fail("The work ran.");

test("an inner job's NothingHappened does not free the job around it", async () => {
  const [outer, inner] = [newName(), newName()];
  const hold = (name, work) => semel.once({ ...name, onLapse: "hold" }, work);
  const busy = () => Promise.reject(new NothingHappened());
  await assert.rejects(
    hold(outer, () => hold(inner, busy)),
    NothingHappened,
  );
  assert.equal(await stateOf(inner), "absent");
  await assert.rejects(hold(outer, never), { code: "outcome_unknown" });
});

class Secretive {
  #cents = 1;
  get cents() {
    return this.#cents;
  }
}

const EMPTIED = [
  new Map([["cents", 1]]),
  new Set([1]),
  new WeakMap(),
  new Response("paid"),
  new Headers({ a: "1" }),
  new Request("http://127.0.0.1/"),
  new FormData(),
  new URLSearchParams("cents=1"),
  new Blob(["paid"]),
  { *[Symbol.iterator]() {}, size: 1 },
  new Error("declined"),
  Object.assign(new Error("declined"), { code: 1 }),
  new DOMException("late"),
  new ReadableStream(),
  Readable.from(["paid"]),
  (function* () {})(),
  (async function* () {})(),
  [1].values(),
  new ArrayBuffer(1),
  /paid/,
  new Secretive(),
  runInNewContext("new Map([[1, 1]])"),
  new Date(NaN),
  NaN,
  Infinity,
  Symbol("paid"),
];

test("a value that JSON would empty is refused as args, and omitted as a result", async () => {
  const promises = [Promise.resolve(1), { then() {} }];
  const deep = [...EMPTIED, ...promises].map((value) => ({ items: [{ value }] }));
  const tryOne = async (value) => {
    const name = newName();
    const refusal = { code: "validation_failed", message: /^args has no JSON form/ };
    await assert.rejects(semel.once({ ...name, args: value }, never), refusal);
    assert.equal(await semel.once(name, () => value), value);
    await assert.rejects(semel.once(name, never), { code: "result_omitted" });
  };
  await Promise.all([...EMPTIED, ...deep].map(tryOne));
});

test("a value that JSON can say is stored", async () => {
  class Order {
    cents = 1;
  }
  const error = Object.assign(new Error(), { toJSON: () => "declined" });
  const given = [
    {},
    "{}",
    Object.create(null),
    runInNewContext("({})"),
    new Order(),
    error,
    new URL("http://a/"),
    new Uint8Array([7]),
    { absent: undefined },
  ];
  const stored = [{}, "{}", {}, {}, { cents: 1 }, "declined", "http://a/", { 0: 7 }, {}];
  assert.deepEqual(await semel.once({ ...newName(), args: given }, () => given), stored);
});

test("whatever is thrown is reported", async () => {
  const cause = new Error("connect ECONNREFUSED");
  for (const [thrown, text] of [
    [new TypeError("fetch failed", { cause }), /fetch failed.*ECONNREFUSED/],
    [undefined, /undefined/],
    [Object.create(null), /no text/],
  ]) {
    const name = newName();
    await assert.rejects(
      semel.once(name, () => Promise.reject(thrown)),
      (error) => error === thrown,
    );
    assert.match((await semel.inspect(name)).error, text);
  }
});

test("wrap keeps this, for the work, the check and the key", async () => {
  function key(order) {
    return `${this.prefix}-${order}`;
  }
  function check() {
    return { done: true, result: this.prefix };
  }
  const till = {
    prefix: unique("till-"),
    charge: semel.wrap({ method: "charge", actorId: "alice", key, check }, function () {
      throw new Error(this.prefix);
    }),
  };
  await assert.rejects(till.charge(1), { message: till.prefix });
  assert.equal(await till.charge(1), till.prefix);
});

const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test("a signal that was taken out of its claim aborts though no timer could fire", async () => {
  const readers = [
    (signal) => assert.equal(signal.aborted, true),
    (signal) => assert.equal(signal.reason.code, "claim_lost"),
    (signal) => assert.throws(() => signal.throwIfAborted(), { code: "claim_lost" }),
    (signal) => assert.equal(AbortSignal.any([signal]).aborted, true),
    (signal) => assert.rejects(fetch(replica.url, { signal }), { code: "claim_lost" }),
  ];
  const [signals, allBegan] = [[], gate()];
  const hold = (read) =>
    semel.once({ ...newName(), leaseMs: 1500 }, async ({ signal }) => {
      assert.equal(signal.aborted, false);
      if (signals.push(signal) === readers.length) (block(1500), allBegan.open());
      await allBegan.opened;
      await read(signal);
    });
  await Promise.all(readers.map(hold));
  await semel.once(
    { ...newName(), maxRunMs: 200 },
    ({ signal }) => (block(200), readers[0](signal)),
  );
});

test("a suspended machine aborts the signal, and a new time of day does not", async (t) => {
  const [day, uptime] = [Date.now, os.uptime];
  const aborts = (hours, isSuspended) =>
    semel.once(newName(), ({ signal }) => {
      t.mock.method(Date, "now", () => day() + hours * 3_600_000);
      if (isSuspended) t.mock.method(os, "uptime", () => uptime() + 3600);
      return signal.aborted;
    });
  assert.deepEqual([await aborts(1, false), await aborts(2, true)], [false, true]);
});

test("a generator is refused, since calling it runs nothing", async () => {
  const { rows, later } = {
    *rows() {
      yield 1;
    },
    async *later() {
      yield 1;
    },
  };
  for (const work of [rows, later]) {
    const name = newName();
    await assert.rejects(semel.once(name, work), { code: "validation_failed" });
    assert.equal(await stateOf(name), "absent");
  }
});

test("a caller who aborts leaves at once, and frees a key that its wait is granted later", async (t) => {
  const relay = await Relay.open(replica.url);
  t.after(() => relay.close());
  const job = { ...newName(), onLapse: "hold" };
  const [began, ended, onward, caller] = [gate(), gate(), gate(), new AbortController()];
  const holder = semel.once(job, async () => {
    began.open();
    await ended.opened;
    throw new NothingHappened();
  });
  await began.opened;

  relay.spoil("claim", undefined, 1);
  relay.spoil("claim", { before: () => (caller.abort(), onward.opened) }, 1);
  const waiter = new Semel({ url: relay.url, token }).once(
    { ...job, signal: caller.signal },
    never,
  );
  await assert.rejects(waiter, { name: "AbortError" });
  ended.open();
  await assert.rejects(holder, NothingHappened);
  assert.deepEqual(relay.calls("release"), []);

  onward.open();
  await until(() => relay.calls("release").length, "the release");
  assert.equal(await semel.once(job, () => "next"), "next");
});

test("jobs that share a signal all hear it, through one listener that leaves with the last", async () => {
  const [stopping, allBegan] = [new AbortController(), gate()];
  const { signal } = stopping;
  const names = times(50, newName);
  let began = 0;
  const working = names.map((name) =>
    semel.once({ ...name, signal }, async (claim) => {
      if (++began === names.length) allBegan.open();
      await once(claim.signal, "abort");
      return claim.signal.reason;
    }),
  );
  await allBegan.opened;
  assert.equal(await semel.once({ ...newName(), signal }, () => "brief"), "brief");
  assert.equal(getEventListeners(signal, "abort").length, 1);
  stopping.abort("stop");
  assert.deepEqual(
    await Promise.all(working),
    names.map(() => "stop"),
  );
  assert.equal(getEventListeners(signal, "abort").length, 0);
});

test("jobs that start in step go on in two batches", async (t) => {
  const relay = await Relay.open(replica.url);
  t.after(() => relay.close());
  const relayed = new Semel({ url: relay.url, token });
  const numbers = times(64, (number) => number);
  const results = await Promise.all(numbers.map((n) => relayed.once(newName(), () => n)));
  assert.deepEqual(results, numbers);
  assert.deepEqual(
    relay.requests.map(({ calls }) => `${calls.length} × ${calls[0].op}`),
    ["64 × claim", "32 × put", "32 × put"],
  );
});
