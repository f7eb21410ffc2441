// Lost answers, refusals, and a Semel that is down.
import assert from "node:assert/strict";
import { sleep } from "../support/semel.js";
import { fails, gives, replays, rethrows, RETRY, returns } from "./stage.js";

const survives = (fate) => async (stage) => {
  stage.settings = { requestTimeoutMs: fate === "hang" ? 1500 : undefined };
  for (const op of ["claim", "heartbeat", "put"]) stage.relay.spoil(op, fate, 1);
  const job = stage.once([{ save: 1 }, { return: "once" }], { waitMs: 0 });
  await returns(job, "once", "work saved result");
  const { result, attempt } = await stage.entry();
  assert.deepEqual([result, attempt], ["once", 1]);
  for (const op of ["claim", "heartbeat", "put"]) assert.ok(stage.relay.calls(op).length >= 2);
};

const runsNothing = (fate, code) => async (stage) => {
  stage.settings = { timeoutMs: 2000, requestTimeoutMs: 1000 };
  stage.relay.spoil("*", fate);
  await fails(stage.once([]), code);
  await fails(stage.ask("inspect", stage.name), code);
  assert.ok(stage.relay.requests.length < 40, "it backs off");
};

export const network = {
  "a lost answer to a claim, a save and a put is asked for again": survives("lose"),
  "an answer that breaks off is asked for again": survives("truncate"),
  "a request that hangs is sent again": survives("hang"),
  "a 503 is tried again": survives(503),
  "a 429 is tried again": survives(429),
  "a proxy's 502 is tried again": survives(502),

  "the work does not run while connections break": runsNothing("cut", "unavailable"),
  "the work does not run while requests hang": runsNothing("hang", "unavailable"),
  "the work does not run while Semel says 503": runsNothing(503, "unavailable"),
  "the work does not run while Semel says 429": runsNothing(429, "rate_limited"),

  async "each job has a claim token of its own"(stage) {
    await rethrows(stage.once([{ throw: "NothingHappened" }]));
    await returns(stage.once(gives(1)), 1);
    const [first, second] = stage.relay.calls("claim").map(({ claimToken }) => claimToken);
    assert.ok(first.length >= 16 && first !== second);
  },

  async "a lost answer to a fail or a release ends no later claim"(stage) {
    for (const [op, thrown] of [
      ["fail", "Error"],
      ["release", "NothingHappened"],
    ]) {
      stage.relay.spoil(op, "lose", 1);
      stage.relay.spoil(op, { before: () => stage.hold({ key: op }) }, 1);
      await rethrows(stage.once([{ throw: thrown }], { key: op, ...RETRY }));
      assert.equal((await stage.entry(op)).state, "in_progress");
    }
  },

  async "the work's own error is thrown even if Semel cannot be told"(stage) {
    stage.settings = { timeoutMs: 3000, storeTimeoutMs: 3000 };
    stage.relay.spoil("fail", "cut");
    await rethrows(stage.once([{ throw: "Error" }]));
  },

  async "a lost answer to a resolve is asked for again"(stage) {
    await stage.lapse({ onLapse: "hold" });
    stage.relay.spoil("resolve", "lose", 1);
    const checks = [gives({ done: true, result: "found" })];
    await returns(stage.once([], { onLapse: "hold" }, checks), "found", "check result");
  },

  async "a lost answer to a not_done still runs the work once"(stage) {
    await stage.lapse({ onLapse: "hold" });
    stage.relay.spoil("resolve", "lose", 1);
    const job = stage.once(gives(1), { onLapse: "hold", leaseMs: 2000 }, [gives({ done: false })]);
    assert.equal(await job.value(), 1);
    assert.deepEqual([job.all("work").length, (await stage.entry()).attempt], [1, 2]);
  },

  async "a lost grant that lapses under hold is still its caller's"(stage) {
    stage.relay.spoil("claim", "lose", 1);
    stage.relay.spoil("claim", { before: () => stage.leaves("in_progress") }, 1);
    await returns(stage.once(gives(1), { onLapse: "hold", leaseMs: 2000 }), 1);
  },

  async "a caller that gives up on a lost grant frees the key"(stage) {
    stage.settings = { timeoutMs: 3000 };
    stage.relay.spoil("claim", "lose");
    await fails(stage.once([], { onLapse: "hold" }), "unavailable");
    assert.equal((await stage.leaves("in_progress")).state, "absent");
  },

  async "a lost answer while waiting for a holder does not end the wait"(stage) {
    const { claimToken } = await stage.hold();
    stage.relay.spoil("claim", {}, 1);
    stage.relay.spoil("claim", "cut", 2);
    const job = stage.once([]);
    await stage.sent("claim", 4);
    await stage.direct("put", { claimToken, result: "theirs" });
    await replays(job, "theirs");
  },

  async "the work does not run while Semel is down, and runs once it is back"(stage) {
    const replica = await stage.site.serve();
    await replica.kill();
    stage.settings = { url: replica.url, timeoutMs: 300 };
    await fails(stage.once([]), "unavailable");
    stage.settings = {};
    stage.relay.target = replica.url;
    const job = stage.once(gives(1));
    await stage.sent("claim", 2);
    stage.relay.target = stage.replica.url;
    await returns(job, 1);
  },

  async "a result is stored when Semel is back, even after the lease"(stage) {
    const replica = await stage.site.serve();
    stage.relay.target = replica.url;
    const [gate, open] = stage.gate();
    const job = stage.once([gate, { return: "kept" }], { leaseMs: 2000, onLapse: "hold" });
    await job.seen("work");
    await replica.kill();
    open();
    await stage.leaves("in_progress");
    await sleep(100);
    stage.relay.target = stage.replica.url;
    await returns(job, "kept");
    assert.equal((await stage.entry()).result, "kept");
  },

  async "if storing must be given up, the error carries the result and the key stays held"(stage) {
    stage.settings = { storeTimeoutMs: 500 };
    stage.relay.spoil("put", 503);
    const error = await fails(stage.once(gives({ paid: 1 })), "unavailable", "work error");
    assert.deepEqual(error.result, { paid: 1 });
    assert.equal((await stage.entry()).state, "in_progress");
  },
};
