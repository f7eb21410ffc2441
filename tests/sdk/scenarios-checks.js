// What `check` makes of an attempt whose end nobody saw.
import assert from "node:assert/strict";
import { sleep } from "../support/semel.js";
import { fails, gives, replays, rethrows, RETRY, returns } from "./stage.js";

const SHORT = { leaseMs: 2000 };
const DONE = gives({ done: true, result: "found" });
const NOT_DONE = gives({ done: false });
const CANNOT_TELL = [];
const WORK = gives("worked");

export const checks = {
  async "check is not called before a first attempt, or for a replay"(stage) {
    await returns(stage.once(WORK, {}, [DONE]), "worked");
    await replays(stage.once(WORK, {}, [DONE]), "worked");
  },

  async "under retry, a check that finds the work done stores its result"(stage) {
    await stage.lapse({ ...RETRY, checkpoint: { charge: 7 } });
    const job = stage.once(WORK, {}, [DONE]);
    await returns(job, "found", "check result");
    const { attempt, checkpoint } = await job.seen("check");
    assert.deepEqual([attempt, checkpoint], [2, { charge: 7 }]);
    await replays(stage.once(WORK), "found");
  },

  async "under retry, the work runs if it was not done"(stage) {
    await stage.lapse(RETRY);
    await returns(stage.once(WORK, {}, [NOT_DONE]), "worked", "check work result");
  },

  async "under retry, the work runs if the check cannot tell"(stage) {
    await stage.lapse(RETRY);
    await returns(stage.once(WORK, {}, [CANNOT_TELL]), "worked", "check work result");
  },

  async "check is called after work that threw, and done without a result is null"(stage) {
    await rethrows(stage.once([{ throw: "Error" }]));
    await returns(stage.once(WORK, {}, [gives({ done: true })]), null, "check result");
    await replays(stage.once(WORK), null);
  },

  async "a check that throws runs no work, and the next caller checks again"(stage) {
    await stage.lapse(RETRY);
    await rethrows(stage.once(WORK, {}, [[{ throw: "Error" }]]), "check error");
    await returns(stage.once(WORK, { waitMs: 0 }, [DONE]), "found", "check result");
  },

  async "a check whose answer makes no sense runs no work"(stage) {
    await stage.lapse(RETRY);
    const job = stage.once(WORK, {}, [gives({ result: "found" })]);
    await job.error();
    assert.equal(job.story, "check error");
  },

  async "the work does not start if the claim was lost during the check"(stage) {
    await stage.lapse(RETRY);
    const job = stage.once(WORK, { leaseMs: 2000 }, [[{ aborted: true }, ...NOT_DONE]]);
    await job.seen("check");
    await stage.takeAway();
    await stage.direct("put", { result: "other" });
    await job.end();
    assert.deepEqual(job.all("work"), []);
  },

  async "a check that finds the work done resolves the entry at once"(stage) {
    const { fence } = await stage.lapse({ checkpoint: { charge: 7 } });
    const job = stage.once(WORK, { leaseMs: 600000 }, [DONE]);
    await returns(job, "found", "check result");
    const seen = await job.seen("check");
    assert.deepEqual([seen.fence, seen.attempt, seen.checkpoint], [fence, 1, { charge: 7 }]);
    const { result, resolution } = await stage.entry();
    assert.deepEqual([result, resolution.outcome], ["found", "done"]);
  },

  async "a check that cannot tell or throws changes nothing"(stage) {
    await stage.lapse();
    const { version } = await stage.entry();
    await fails(stage.once(WORK, SHORT, [CANNOT_TELL]), "outcome_unknown", "check error");
    await rethrows(stage.once(WORK, SHORT, [[{ throw: "Error" }]]), "check error");
    assert.equal((await stage.entry()).version, version);
  },

  async "not done counts only from a check a further lease after the lapse"(stage) {
    await stage.lapse();
    const trustedAt = Date.parse((await stage.entry()).leaseExpiresAt) + SHORT.leaseMs;
    const job = stage.once(WORK, SHORT, [NOT_DONE]);
    assert.equal(await job.value(), "worked");
    assert.match(job.story, /^(check )+work result$/);
    assert.ok(job.all("check").at(-1).at >= trustedAt);
    assert.ok(Date.parse((await stage.entry()).resolution.at) >= trustedAt);
  },

  async "the further lease is the holder's, if the caller's is shorter"(stage) {
    await rethrows(stage.once([{ throw: "Error" }]));
    const job = stage.once(WORK, { leaseMs: 1000, waitMs: 30000 }, [NOT_DONE]);
    await fails(job, "outcome_unknown", "check error");
  },

  async "a slow effect that lands within the further lease is found"(stage) {
    await stage.lapse();
    const job = stage.once(WORK, { ...SHORT, leaseMs: 4000 }, [NOT_DONE, DONE]);
    await returns(job, "found", "check check result");
    assert.equal((await stage.entry()).resolution.outcome, "done");
  },

  async "a slow check does not count for the time that it took"(stage) {
    await stage.lapse();
    const job = stage.once(WORK, { ...SHORT, leaseMs: 4000 }, [
      [{ sleep: 4100 }, ...NOT_DONE],
      DONE,
    ]);
    await returns(job, "found", "check check result");
    assert.equal((await stage.entry()).resolution.outcome, "done");
  },

  async "a slow holder's put within the further lease is the result"(stage) {
    const { claimToken } = await stage.lapse();
    const job = stage.once(WORK, { ...SHORT, leaseMs: 8000 }, [NOT_DONE]);
    await job.seen("check");
    await sleep(200);
    await stage.direct("put", { claimToken, result: "slow" });
    assert.equal(await job.value(), "slow");
    assert.deepEqual(job.all("work"), []);
  },

  async "waitMs ends the wait for the further lease"(stage) {
    await stage.lapse();
    const job = stage.once(WORK, { ...SHORT, leaseMs: 600000, waitMs: 300 }, [NOT_DONE]);
    assert.equal((await job.error()).code, "outcome_unknown");
    assert.deepEqual([job.all("work"), (await stage.entry()).state], [[], "outcome_unknown"]);
  },

  async "a put that lands between the check and its resolve wins"(stage) {
    const { claimToken } = await stage.lapse();
    const before = () => stage.direct("put", { claimToken, result: "slow" });
    stage.relay.spoil("resolve", { before }, 1);
    const job = stage.once(WORK, SHORT, [NOT_DONE]);
    assert.equal(await job.value(), "slow");
    assert.deepEqual([job.all("work"), stage.relay.calls("resolve").length], [[], 1]);
  },

  async "several callers that all find it not done run the work once"(stage) {
    await stage.lapse();
    const all = stage.start([1, 2, 3, 4].map(() => stage.job(WORK, SHORT, [NOT_DONE])));
    for (const job of all) assert.equal(await job.value(), "worked");
    assert.equal(all.flatMap((job) => job.all("work")).length, 1);
  },

  async "after an operator's not_done the work runs, though the check cannot tell"(stage) {
    await stage.lapse();
    await stage.direct("resolve", { version: (await stage.entry()).version, outcome: "not_done" });
    await returns(stage.once(WORK, SHORT, [CANNOT_TELL]), "worked", "check work result");
  },

  async "a check's result that is too large is omitted"(stage) {
    await stage.lapse();
    const result = "x".repeat(1048600);
    await returns(stage.once(WORK, SHORT, [gives({ done: true, result })]), result, "check result");
    await fails(stage.once(WORK), "result_omitted");
  },
};
