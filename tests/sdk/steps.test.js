// Jobs with steps, and the entries that they keep. steps-queues.test.js kills their workers.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { NothingHappened, Semel } from "../../clients/typescript/dist/index.js";
import { client, root, run, Site, sleep, unique } from "../support/semel.js";
import { gate } from "../support/upstream.js";
import { python, pythonEnv } from "./python.js";

const named = (more) => ({ method: "trip", actorId: "alice", key: unique("trip-"), ...more });
const throwing = (error) => () => Promise.reject(error);

describe("steps", () => {
  const site = Site.shared();
  let replica, token, semel, call;

  before(async () => {
    replica = await site.serve();
    token = await site.token("idempotency,claims,gc,account");
    semel = new Semel({ url: replica.url, token });
    call = client(replica, token);
  });
  after(() => replica.stop());

  const stepOf = ({ actorId, key }, name) => ({ method: `trip/${name}`, actorId, key });

  test("a finished step outlives the TTL and a sweep, until its job has ended", async () => {
    const [job, keys] = [named({ ttlMs: 50 }), []];
    const trip = (hotel) => async (step) => [
      await step("flight", ({ key }) => keys.push(key)),
      await step("hotel", hotel),
    ];
    await assert.rejects(semel.steps(job, trip(throwing(new NothingHappened()))), NothingHappened);
    await sleep(200);
    assert.equal((await call("POST", "/gc", {})).status, 200);
    assert.equal((await semel.inspect(stepOf(job, "flight"))).expiresAt, null);
    assert.deepEqual(
      await semel.steps(
        job,
        trip(() => "booked"),
      ),
      [1, "booked"],
    );
    assert.deepEqual(keys, [`${job.key}/flight`]);
    await sleep(200);
    assert.deepEqual(
      await semel.steps(
        job,
        trip(() => "anew"),
      ),
      [2, "anew"],
    );
  });

  test("an error holds its step alone, and what a person says of it outlives the TTL", async () => {
    const job = named({ ttlMs: 50, args: { to: "Oslo" } });
    let tries = 0;
    const trip = (step) => step("hotel", () => Promise.reject(new Error(`timeout ${++tries}`)));
    await assert.rejects(semel.steps(job, trip), /timeout 1/);
    await assert.rejects(semel.steps(job, trip), { code: "outcome_unknown" });
    await sleep(200);
    await assert.rejects(semel.steps({ ...job, args: {} }, trip), { name: "KeyReuse" });
    const { claims } = await semel.claims({ key: job.key });
    assert.deepEqual(claims.map(({ method, state }) => `${method} ${state}`).sort(), [
      "trip lapsed",
      "trip/hotel outcome_unknown",
    ]);
    const { version } = claims.find(({ method }) => method === "trip/hotel");
    await semel.resolve({ ...stepOf(job, "hotel"), version, outcome: "done", result: "found" });
    await sleep(200);
    assert.deepEqual([await semel.steps(job, trip), tries], ["found", 1]);
  });

  test("steps run side by side, and a failure waits for those beside it", async () => {
    const [job, began, ran] = [named(), gate(), []];
    const flight = async () => (began.open(), await sleep(300), ran.push("flight"));
    const hotel = () => began.opened.then(throwing(new Error("timeout")));
    const trip = (check) => (step) =>
      Promise.all([step("flight", flight), step("hotel", { check }, hotel)]);
    await assert.rejects(semel.steps(job, trip()), /timeout/);
    assert.deepEqual(ran, ["flight"]);
    const booked = ({ key }) => ({ done: true, result: key });
    assert.deepEqual(await semel.steps(job, trip(booked)), [1, `${job.key}/hotel`]);
    const { history, result, expiresAt } = await semel.inspect(stepOf(job, "flight"));
    assert.deepEqual([history.map(({ event }) => event), result], [["granted", "completed"], 1]);
    assert.ok(Date.parse(expiresAt) > Date.now());
  });

  test("a job does not end before a step that it forgot to await", async () => {
    const late = () => sleep(100).then(throwing(new Error("late")));
    const forgetful = (step) => void step("mail", late).catch(() => {});
    await assert.rejects(semel.steps(named(), forgetful), /late/);
  });

  test("the client's maxRunMs limits each step, and not the job", async () => {
    const limited = new Semel({ url: replica.url, token, maxRunMs: 1000 });
    const trip = (work) => async (step) => (await sleep(1100), step("hotel", work));
    const overrun = async ({ signal }) => (await sleep(1100), signal.aborted);
    const works = [({ signal }) => signal.aborted, overrun];
    const results = await Promise.all(works.map((work) => limited.steps(named(), trip(work))));
    assert.deepEqual(results, [false, true]);
  });

  test("misuse is refused", async () => {
    const each = (names) => (step) => Promise.all(names.map((name) => step(name, () => 1)));
    await assert.rejects(semel.steps(named(), each(["a", "a"])), /Two steps are named a/);
    await assert.rejects(semel.steps(named(), each(["a/b"])), /without a slash/);
    await assert.rejects(semel.steps(named({ onLapse: "retry" }), each([])), /onLapse/);
    let kept;
    await semel.steps(named(), (step) => void (kept = step));
    await assert.rejects(each(["late"])(kept), /had ended/);
  });

  test("an erasure wipes what is kept, and lets it expire", async () => {
    const entry = named({ actorId: unique("erased-") });
    const theirs = client(replica, token, entry.actorId);
    const ask = (op, more) => theirs("POST", "/idempotency", { op, ...entry, ...more });
    const { claimToken } = (await ask("claim", { keep: true, ttlMs: 50 })).data;
    assert.equal((await ask("put", { claimToken, result: 1 })).data.expiresAt, null);
    assert.equal((await theirs("DELETE", "/account")).status, 200);
    await sleep(200);
    assert.equal((await ask("inspect")).data.state, "absent");
    assert.deepEqual((await ask("expire")).data, { expiring: false });
  });

  test("in Python, with and without asyncio", () =>
    run(python, [`${root}/tests/sdk/steps/cases.py`], {
      env: { ...process.env, ...pythonEnv, SEMEL_URL: replica.url, SEMEL_TOKEN: token },
    }));
});
