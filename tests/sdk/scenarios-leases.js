// Heartbeats, the signal, and holders that die or are overtaken.
import assert from "node:assert/strict";
import { fails, gives, replays, RETRY, returns } from "./stage.js";

const LEASE = { leaseMs: 3000 };

const signalsInTime = (fate) => async (stage) => {
  stage.relay.spoil("heartbeat", fate);
  const [gate, open] = stage.gate();
  const job = stage.once([{ aborted: true }, gate, { return: 1 }], { leaseMs: 4000 });
  const { at } = await job.seen("aborted");
  const leftMs = Date.parse((await stage.entry()).leaseExpiresAt) - at;
  assert.ok(leftMs > 0 && leftMs < 3000, `${leftMs} ms were left`);
  open();
  await returns(job, 1, "work aborted result");
};

export const leases = {
  async "heartbeats keep the key through work that is longer than the lease"(stage) {
    const first = stage.once([{ sleep: 4500 }, { return: "first" }], LEASE);
    await first.seen("work");
    await replays(stage.once(gives("second"), LEASE), "first");
    await returns(first, "first");
  },

  async "a heartbeat that fails or hangs is sent again, and the signal stays quiet"(stage) {
    stage.relay.spoil("heartbeat", "cut", 1);
    stage.relay.spoil("heartbeat", "hang", 1);
    const job = stage.once([{ aborted: true }], { leaseMs: 6000 });
    await stage.sent("heartbeat", 5);
    assert.deepEqual([job.story, (await stage.entry()).state], ["work", "in_progress"]);
    await stage.takeAway();
    await job.end();
  },

  "the signal aborts before a lease ends whose heartbeats hang": signalsInTime("hang"),
  "the signal aborts before a lease ends whose heartbeats are refused": signalsInTime(503),

  async "the signal aborts when the claim is lost, and the error carries the result"(stage) {
    const job = stage.once([{ aborted: true }, { return: "slow" }], LEASE);
    await job.seen("work");
    await stage.takeAway();
    await stage.direct("put", { result: "other" });
    assert.equal((await fails(job, "claim_lost", "work aborted error")).result, "slow");
    assert.equal((await stage.entry()).result, "other");
  },

  async "save throws once the claim is lost, and leaves the next holder alone"(stage) {
    const [gate, open] = stage.gate();
    const job = stage.once([gate, { save: 1 }, { return: 1 }]);
    await job.seen("work");
    await stage.takeAway();
    await stage.hold();
    open();
    await fails(job, "claim_lost", "work error");
    const { state, checkpoint } = await stage.entry();
    assert.deepEqual([state, checkpoint], ["in_progress", undefined]);
  },

  async "a checkpoint that is too large is refused"(stage) {
    await fails(stage.once([{ save: "x".repeat(1048600) }]), "result_too_large", "work error");
    assert.equal((await stage.entry()).cause, "failed");
  },

  async "under retry, a standby takes over from a killed holder, with its checkpoint"(stage) {
    const doomed = stage.newDriver();
    const [first] = stage.start(
      [stage.job([{ save: [1] }, { sleep: 60000 }], { ...LEASE, ...RETRY })],
      doomed,
    );
    await first.seen("saved");
    const second = stage.once(gives(2), LEASE);
    await doomed.kill();
    await returns(second, 2);
    const { attempt, checkpoint, fence } = await second.seen("work");
    assert.deepEqual([attempt, checkpoint], [2, [1]]);
    assert.ok(fence > (await first.seen("work")).fence);
  },

  async "work does not start on a grant whose lease ran out on the way"(stage) {
    stage.relay.spoil("claim", { lateMs: 4000 }, 1);
    const job = stage.once(gives("late"), { leaseMs: 1000, ...RETRY });
    await stage.leaves("absent");
    await stage.leaves("in_progress");
    const { claimToken } = await stage.hold();
    await stage.direct("put", { claimToken, result: "other" });
    await replays(job, "other");
  },

  async "a grant after a long wait has its whole lease"(stage) {
    await stage.hold({ leaseMs: 3500, ...RETRY });
    const job = stage.once([{ aborted: true }], LEASE);
    await job.seen("work");
    await stage.sent("heartbeat", stage.relay.calls("heartbeat").length + 1);
    assert.equal(job.story, "work");
    await stage.takeAway();
    await job.end();
  },
};
