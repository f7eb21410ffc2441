// Work that throws, or hangs.
import assert from "node:assert/strict";
import { fails, gives, replays, rethrows, RETRY, returns } from "./stage.js";

const THROWS = [{ throw: "Error" }];
const NOTHING = [{ throw: "NothingHappened" }];

export const failures = {
  async "work that throws leaves the outcome unknown, and says why"(stage) {
    await rethrows(stage.once(THROWS));
    const { state, cause, error } = await stage.entry();
    assert.deepEqual([state, cause], ["outcome_unknown", "failed"]);
    assert.match(error, /^(Runtime)?Error: It failed\.$/);
    const { message, details } = await fails(stage.once([]), "outcome_unknown");
    assert.match(message, /^An earlier attempt failed.*semel claims resolve.*check.*$/);
    assert.deepEqual([details.cause, details.error], [cause, error]);
  },

  async "a holder that went silent is not said to have failed"(stage) {
    await stage.lapse();
    const { message, details } = await fails(stage.once([]), "outcome_unknown");
    assert.match(message, /^An earlier attempt went silent/);
    assert.deepEqual([details.cause, details.error], ["lapsed", null]);
  },

  async "a failure is reported, whatever its message holds"(stage) {
    await rethrows(stage.once([{ throw: "Error", message: `a\0\n\ud800${"😀".repeat(2e6)}` }]));
    assert.match((await stage.entry()).error, /^(Runtime)?Error: a.*😀/);
  },

  async "under retry, work that throws runs again, with its checkpoint"(stage) {
    const first = stage.once([{ save: { step: 1 } }, { save: { step: 2 } }, ...THROWS], RETRY);
    await rethrows(first, "work saved saved error");
    const second = stage.once(gives(1), { waitMs: 0 });
    await returns(second, 1);
    const { attempt, checkpoint, fence } = await second.seen("work");
    assert.deepEqual([attempt, checkpoint], [2, { step: 2 }]);
    assert.ok(fence > (await first.seen("work")).fence);
  },

  async "under retry, work that has thrown keeps its args"(stage) {
    const delivery = (attemptsMade) => ({ ...RETRY, args: { attemptsMade } });
    await rethrows(stage.once(THROWS, delivery(0)));
    await fails(stage.once([], delivery(1)), "key_reuse_different_args");
    // Nor does a later attempt that did nothing undo the first.
    await rethrows(stage.once(NOTHING, delivery(0)));
    await fails(stage.once([], delivery(1)), "key_reuse_different_args");
  },

  async "NothingHappened in a first attempt frees the key, also for other args"(stage) {
    await rethrows(stage.once(NOTHING, { args: 1, checkpoint: "first" }));
    await returns(stage.once(gives(1), { args: 2, waitMs: 0 }), 1);
  },

  async "NothingHappened after a save keeps the checkpoint and the args"(stage) {
    await rethrows(stage.once([{ save: "sent" }, ...NOTHING], { args: 1 }), "work saved error");
    await fails(stage.once([], { args: 2 }), "key_reuse_different_args");
    const second = stage.once(gives(1), { args: 1, waitMs: 0 });
    await returns(second, 1);
    assert.equal((await second.seen("work")).checkpoint, "sent");
  },

  async "an attempt that throws after a not_done is held again"(stage) {
    await stage.lapse();
    await stage.direct("resolve", { version: (await stage.entry()).version, outcome: "not_done" });
    await rethrows(stage.once(THROWS));
    assert.equal((await stage.entry()).state, "outcome_unknown");
  },

  async "maxRunMs fails work that hangs, and its late result still counts"(stage) {
    const [gate, open] = stage.gate();
    const job = stage.once([{ aborted: true }, gate, { return: 1 }], { maxRunMs: 1000 });
    const [began, aborted] = [await job.seen("work"), await job.seen("aborted")];
    assert.ok(aborted.at - began.at > 200);
    const { state, cause, error } = await stage.leaves("in_progress");
    assert.deepEqual([state, cause], ["outcome_unknown", "failed"]);
    assert.match(error, /max_?run_?ms/i);
    await fails(stage.once([]), "outcome_unknown");
    open();
    await returns(job, 1, "work aborted result");
    await replays(stage.once([]), 1);
  },

  async "maxRunMs ends the renewals even if Semel cannot be told"(stage) {
    stage.settings = { maxRunMs: 1000, leaseMs: 2000 };
    stage.relay.spoil("fail", "cut");
    const [gate, open] = stage.gate();
    const job = stage.once([gate, { return: 1 }]);
    await job.seen("work");
    assert.equal((await stage.leaves("in_progress")).cause, "lapsed");
    stage.relay.mend();
    open();
    await returns(job, 1);
  },

  async "work that throws after maxRunMs leaves that as the cause"(stage) {
    const job = stage.once([{ aborted: true }, ...THROWS], { maxRunMs: 1000 });
    await rethrows(job, "work aborted error");
    assert.match((await stage.entry()).error, /max_?run_?ms/i);
  },

  async "NothingHappened after maxRunMs frees the key"(stage) {
    const job = stage.once([{ aborted: true }, ...NOTHING], { maxRunMs: 1000 });
    await rethrows(job, "work aborted error");
    await returns(stage.once(gives(1), { waitMs: 0 }), 1);
  },
};
