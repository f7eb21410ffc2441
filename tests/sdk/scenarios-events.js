// What a job tells logs and traces, and what an operator's program can find of it.
import assert from "node:assert/strict";
import { fails, gives, KEY, replays, rethrows, RETRY, returns } from "./stage.js";

const TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736";
const traceparent = `00-${TRACE_ID}-00f067aa0ba902b7-01`;
const WORK = gives("worked");

const told = (job) =>
  job
    .all("told")
    .map(({ what, attempt, finding, code }) => [what, attempt, finding, code].filter(Boolean));

const traced = async (stage) =>
  (await stage.entry()).history.map(({ event, traceId }) => [event, traceId === TRACE_ID]);

export const events = {
  async "a job's traceparent is in each event that it adds to the key's history"(stage) {
    await rethrows(stage.once([{ throw: "Error" }], { traceparent }));
    const done = gives({ done: true, result: 1 });
    await returns(stage.once(WORK, { traceparent }, [done]), 1, "check result");
    assert.deepEqual(await traced(stage), [
      ["granted", true],
      ["failed", true],
      ["resolved", true],
    ]);
  },

  async "wrap takes the traceparent from each call"(stage) {
    const args = { idempotencyKey: KEY, actorId: stage.actorId, trace: traceparent };
    const options = { method: stage.method };
    const [job] = stage.start([{ call: "wrap", options, args, traceFrom: "trace", work: WORK }]);
    await returns(job, "worked");
    assert.deepEqual(await traced(stage), [
      ["granted", true],
      ["completed", true],
    ]);
  },

  async "a traceparent that is empty or not valid does not stop the job"(stage) {
    await returns(stage.once(WORK, { traceparent: "" }), "worked");
    await replays(stage.once(WORK, { traceparent: "nonsense" }), "worked");
  },

  async "onEvent hears of a grant, a result and a replay, and may throw"(stage) {
    stage.settings = { onEvent: "throws" };
    const first = stage.once(WORK);
    await returns(first, "worked", "told work told result");
    assert.deepEqual(told(first), [
      ["granted", 1],
      ["completed", 1],
    ]);
    const second = stage.once(WORK);
    await returns(second, "worked", "told result");
    const [{ what, name, elapsedMs }] = second.all("told");
    assert.deepEqual([what, name], ["replayed", stage.name]);
    assert.ok(elapsedMs > 0);
  },

  async "onEvent hears of a failure, a refusal and a check's finding"(stage) {
    stage.settings = { onEvent: "throws" };
    const thrown = stage.once([{ throw: "Error" }]);
    await rethrows(thrown, "told work told error");
    assert.deepEqual(told(thrown).at(-1), ["failed", 1]);
    const refused = stage.once(WORK, {}, [[]]);
    await fails(refused, "outcome_unknown", "check told told error");
    assert.deepEqual(told(refused), [
      ["checked", "unknown"],
      ["failed", "outcome_unknown"],
    ]);
    const found = stage.once(WORK, {}, [gives({ done: true })]);
    await found.value();
    assert.deepEqual(told(found), [["checked", "done"], ["completed"]]);
  },

  async "onEvent tells a second attempt from a first"(stage) {
    stage.settings = { onEvent: "throws" };
    await stage.lapse(RETRY);
    const job = stage.once(WORK, {}, [gives({ done: false })]);
    await job.value();
    assert.deepEqual(told(job), [
      ["granted", 2],
      ["checked", 2, "not_done"],
      ["completed", 2],
    ]);
  },

  async "claims finds a key and what was reopened, and summary counts them"(stage) {
    const { method } = stage;
    await stage.hold({ key: "another-key" });
    await stage.lapse();
    await stage.direct("resolve", { version: (await stage.entry()).version, outcome: "not_done" });
    for (const query of [{ key: KEY }, { state: "reopened" }]) {
      const { claims } = await stage.ask("claims", { method, ...query }).value();
      assert.deepEqual(
        claims.map(({ key, state }) => [key, state]),
        [[KEY, "reopened"]],
      );
    }
    const { states, groups } = await stage.ask("summary", { method }).value();
    assert.deepEqual([states.reopened.count, states.in_progress.count, groups.length], [1, 1, 2]);
  },
};
