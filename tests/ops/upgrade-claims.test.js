// Entries and kept answers of format 1, which have no label, are settled, listed and erased.
import assert from "node:assert/strict";
import {
  expectData,
  expectError,
  FIRST,
  HOLD,
  keysOf,
  leaves,
  overRest,
  SECOND,
  WITH_CLAIMS,
} from "../support/claims.js";
import { testAcrossUpgrade } from "../support/release.js";
import { medication } from "../support/requests.js";

testAcrossUpgrade("0.1.0", {
  async "entries are inspected and resolved by their key, and listed once written"({
    old,
    upgrade,
    actorId,
  }) {
    const older = overRest(old());
    for (const key of ["done", "reopened", "renewed"]) {
      await expectData(older("claim", key, { ...FIRST, ...HOLD }), 201);
      await expectData(older("heartbeat", key, { ...FIRST, leaseMs: 1, checkpoint: key }), 200);
    }
    const { current, site } = await upgrade();
    const [op, operator] = [overRest(current()), current(actorId, await site.token(WITH_CLAIMS))];
    const listed = () => keysOf(operator, `actorId=${actorId}`);
    const stuck = await leaves("in_progress", op, "done");
    await expectData(op("inspect", "done"), 200, {
      state: "outcome_unknown",
      method: "m",
      actorId,
      key: "done",
      attempt: 1,
      onLapse: "hold",
      holder: null,
      checkpoint: "done",
    });
    assert.deepEqual(await listed(), []);
    await expectData(
      op("resolve", "done", { version: stuck.version, outcome: "done", result: 7 }),
      200,
    );
    await expectData(op("claim", "done"), 200, { result: 7 });

    const { version } = await leaves("in_progress", op, "reopened");
    await expectData(op("resolve", "reopened", { version, outcome: "not_done" }), 200);
    await expectData(op("claim", "reopened", SECOND), 201);
    await expectError(op("claim", "reopened"), 409, "in_progress");
    await expectData(op("heartbeat", "renewed", { ...FIRST, leaseMs: 60000 }), 200);
    assert.deepEqual((await listed()).sort(), ["renewed", "reopened"]);
  },

  async "a claim that was made under the default of its day is still taken over"({ old, upgrade }) {
    await expectData(overRest(old())("claim", "k", { ...FIRST, leaseMs: 1 }), 201);
    const op = overRest((await upgrade()).current());
    await expectData(op("claim", "k", SECOND), 201, { attempt: 2 });
  },

  async "an answer that was kept before an erasure is not replayed after it"({ old, upgrade }) {
    const keyed = (key) => [...medication(), { "idempotency-key": key }];
    await expectData(old()(...keyed("before")), 201);
    await overRest(old())("put", "unlabelled", { result: 1 });
    const call = (await upgrade()).current();
    await expectData(call(...keyed("before")), 201);
    await expectData(call("DELETE", "/account"), 200);
    await expectError(call(...keyed("before")), 410, "erased");
    assert.deepEqual((await call("GET", "/medications")).data.records, []);
    await expectError(overRest(call)("get", "unlabelled"), 410, "erased");
  },
});
