// Keys, results, errors and the operator's calls, while nothing else goes wrong.
import assert from "node:assert/strict";
import { sleep, times } from "../support/semel.js";
import { fails, gives, KEY, replays, rethrows, returns } from "./stage.js";

const RECEIPT = { paid: true, amount: 0.1, note: "Zoë \u0000 😀", lines: [1, null] };
export const nested = (depth) => (depth ? [nested(depth - 1)] : 1);

const omitted = (work, expected) => async (stage) => {
  const { same, value } = await stage.once(work).seen("result");
  assert.deepEqual(same ?? value, expected);
  const error = await fails(stage.once(gives(2)), "result_omitted");
  assert.equal(error.name, "ResultOmitted");
  assert.equal((await stage.entry()).resultOmitted, true);
};

export const jobs = {
  async "the work runs once, and later callers get its result"(stage) {
    const first = stage.once(gives(RECEIPT), { args: { amount: 1 } });
    await returns(first, RECEIPT);
    await replays(stage.once(gives("again"), { args: { amount: 1 } }), RECEIPT);
    const { fence, attempt, checkpoint } = await first.seen("work");
    assert.deepEqual([fence, attempt, checkpoint], [(await stage.entry()).fence, 1, null]);
  },

  async "another actor or method has its own entry"(stage) {
    await returns(stage.once(gives(1)), 1);
    await returns(stage.once(gives(2), { actorId: "someone-else" }), 2);
    await returns(stage.once(gives(3), { method: `${stage.method}-2` }), 3);
  },

  async "work that returns nothing gives null, and other empty values stay"(stage) {
    await returns(stage.once([]), null);
    await replays(stage.once(gives(1)), null);
    for (const [index, value] of [false, 0, "", [], {}].entries()) {
      await returns(stage.once(gives(value), { key: `empty-${index}` }), value);
      await replays(stage.once(gives(1), { key: `empty-${index}` }), value);
    }
  },

  async "the first caller gets a date as replays do"(stage) {
    const first = await stage.once([{ make: "date" }]).value();
    assert.equal(typeof first.value, "string");
    await replays(stage.once([]), first);
  },

  async "NaN is either the same for all, or omitted"(stage) {
    const first = await stage.once([{ make: "nan" }]).seen("result");
    if (first.same) await fails(stage.once([]), "result_omitted");
    else await replays(stage.once([]), first.value);
  },

  "a result with a cycle is omitted": omitted([{ make: "cycle" }], true),
  "a result with no JSON form is omitted": omitted([{ make: "opaque" }], true),
  "a result that nests too deeply is omitted": omitted(gives(nested(100)), nested(100)),
  "a result that is too large is omitted": omitted(gives("x".repeat(11e5)), "x".repeat(11e5)),

  async "a result beyond the limit of a request is omitted"(stage) {
    stage.settings = { url: stage.replica.url };
    await omitted(gives("x".repeat(8e6)), "x".repeat(8e6))(stage);
  },

  async "a result that a proxy finds too large is omitted"(stage) {
    stage.relay.spoil("put", 413, 1);
    await omitted(gives("large"), "large")(stage);
  },

  async "other args under the same key are refused, unless they are ignored"(stage) {
    const options = (amount, sentAt) => ({ args: { amount, sentAt }, ignore: ["/sentAt"] });
    await returns(stage.once(gives(1), options(5, 1)), 1);
    await replays(stage.once(gives(2), options(5, 2)), 1);
    await fails(stage.once(gives(3), options(6, 1)), "key_reuse_different_args");
  },

  async "ttlMs says how long the result is kept"(stage) {
    await returns(stage.once(gives(1), { ttlMs: 7_200_000 }), 1);
    const { firstAt, expiresAt } = await stage.entry();
    assert.equal(Date.parse(expiresAt) - Date.parse(firstAt), 7_200_000);
  },

  async "wrap reads the key and the actor from the args"(stage) {
    const { method, actorId } = stage;
    const call = (amount, work) => {
      const args = { idempotencyKey: KEY, actorId, amount };
      return stage.start([{ call: "wrap", options: { method }, args, work }])[0];
    };
    await returns(call(5, gives(1)), 1);
    await replays(call(5, gives(2)), 1);
    await fails(call(6, gives(3)), "key_reuse_different_args");
    assert.equal((await stage.entry()).result, 1);
  },

  async "wrap takes functions for the key and the actor, and a check"(stage) {
    await stage.lapse({ onLapse: "hold" });
    const [job] = stage.start([
      {
        call: "wrap",
        options: { method: stage.method },
        keyFrom: "order",
        actorFrom: "customer",
        args: { order: KEY, customer: stage.actorId },
        checks: [gives({ done: true, result: 7 })],
      },
    ]);
    await returns(job, 7, "check result");
  },

  async "a missing or unstable key throws before the work runs"(stage) {
    const { method, actorId } = stage;
    for (const idempotencyKey of [
      undefined,
      null,
      "",
      " ",
      "undefined",
      "None",
      "{{uuid}}",
      {},
      "order-undefined",
      "order:None",
    ]) {
      const args = { idempotencyKey, actorId };
      const [job] = stage.start([{ call: "wrap", options: { method }, args, work: [] }]);
      assert.match((await fails(job, "validation_failed")).text, /key/i);
    }
    await fails(stage.once([], { key: "[object Object]" }), "validation_failed");
  },

  async "guardKey: false takes such a key, also when a check settles it"(stage) {
    const odd = { key: "order-null", guardKey: false, leaseMs: 2000 };
    await rethrows(stage.once([{ throw: "Error" }], odd));
    assert.equal(await stage.once(gives(1), odd, [gives({ done: false })]).value(), 1);
    await replays(stage.once(gives(2), odd), 1);
  },

  async "a job has its client's defaults, unless it has its own"(stage) {
    stage.settings = { onLapse: "retry", leaseMs: 70000, ttlMs: 7_200_000 };
    const own = { onLapse: "hold", leaseMs: 80000, ttlMs: 3_600_000 };
    await returns(stage.once(gives(1)), 1);
    await returns(stage.once(gives(2), { key: "order-2", ...own }), 2);
    const sent = stage.relay
      .calls("claim")
      .map(({ onLapse, leaseMs, ttlMs }) => ({ onLapse, leaseMs, ttlMs }));
    assert.deepEqual(sent, [stage.settings, own]);
    for (const wrong of [{ onLapse: "never" }, { leaseMs: 0 }, { ttlMs: 0.5 }, { maxRunMs: -1 }]) {
      stage.settings = wrong;
      await fails(stage.ask("inspect", stage.name), "validation_failed");
    }
  },

  async "a bad option is named, and the work does not run"(stage) {
    const lapse = await fails(stage.once([], { onLapse: "never" }), "validation_failed");
    assert.match(lapse.text, /on_?lapse/i);
    assert.match((await fails(stage.once([], { leaseMs: 0 }), "validation_failed")).text, /lease/);
  },

  async "a token that is bound to an actor needs no actorId"(stage) {
    stage.settings = { token: await stage.site.token("idempotency", "--actor", stage.actorId) };
    await returns(stage.once(gives(1), { actorId: undefined }), 1);
    assert.equal((await stage.entry()).result, 1);
    await fails(stage.ask("claims", {}), "forbidden");
  },

  async "a wrong token is not tried again"(stage) {
    stage.settings = { token: "not-a-token" };
    await fails(stage.once([]), "unauthorized");
    assert.equal(stage.relay.requests.length, 1);
  },

  async "the same key many times at once in one process runs once"(stage) {
    const [gate, open] = stage.gate();
    const all = stage.start(times(100, (index) => stage.job([gate, { return: index }])));
    await stage.sent("claim", 110);
    open();
    const values = await Promise.all(all.map((job) => job.value()));
    assert.equal(new Set(values).size, 1);
    assert.equal(all.flatMap((job) => job.all("work")).length, 1);
  },

  async "a caller waits for a running holder, without asking all the time"(stage) {
    const { claimToken } = await stage.hold();
    const job = stage.once(gives("mine"));
    await stage.sent("claim");
    await sleep(1000);
    await stage.direct("put", { claimToken, result: "theirs" });
    await replays(job, "theirs");
    assert.ok(stage.relay.requests.length < 10);
  },

  async "a caller that waits takes a key that is released"(stage) {
    const { claimToken } = await stage.hold();
    const job = stage.once(gives("mine"));
    await stage.sent("claim", 2);
    await stage.direct("release", { claimToken });
    await returns(job, "mine");
  },

  async "waitMs ends the wait"(stage) {
    await stage.hold();
    await fails(stage.once([], { waitMs: 0 }), "in_progress");
    const started = Date.now();
    const { at } = await fails(stage.once([], { waitMs: 500 }), "in_progress");
    assert.ok(at - started >= 450);
  },

  async "an erased key is not done again, and a result that comes too late is carried"(stage) {
    await returns(stage.once(gives(1)), 1);
    const [gate, open] = stage.gate();
    const running = stage.once([gate, { return: 2 }], { key: "order-2" });
    await running.seen("work");
    const { status, text } = await stage.request("DELETE", "/account?claims=true");
    assert.equal(status, 200, text);
    open();
    await fails(stage.once(gives(3)), "erased");
    assert.equal((await fails(running, "erased", "work error")).result, 2);
  },

  async "an operator lists, inspects and resolves"(stage) {
    const { name, method } = stage;
    assert.equal((await stage.ask("inspect", name).value()).state, "absent");
    await stage.lapse({ onLapse: "hold", checkpoint: { step: 1 } });
    await stage.hold({ key: "order-2" });
    const page = await stage.ask("claims", { method, limit: 1 }).value();
    const rest = await stage.ask("claims", { method, cursor: page.cursor }).value();
    const keys = [...page.claims, ...rest.claims].map(({ key }) => key);
    assert.deepEqual([keys.sort(), rest.cursor], [["order-2", KEY], null]);

    const { state, checkpoint, version } = await stage.ask("inspect", name).value();
    assert.deepEqual([state, checkpoint], ["outcome_unknown", { step: 1 }]);
    const done = { ...name, outcome: "done", result: 5, reason: "seen at the bank" };
    await fails(stage.ask("resolve", { ...done, version: "0".repeat(16) }), "not_resolvable");
    assert.equal((await stage.ask("resolve", { ...done, version }).value()).state, "completed");
    await replays(stage.once([]), 5);
  },

  async "a filter of claims may hold any text"(stage) {
    const actorId = "Zoë & co+1 #2";
    await stage.request(
      "POST",
      "/idempotency",
      { op: "claim", ...stage.name, actorId },
      {
        "semel-actor": [],
      },
    );
    const { claims } = await stage.ask("claims", { actorId, method: stage.method }).value();
    assert.deepEqual(
      claims.map((claim) => claim.actorId),
      [actorId],
    );
  },

  async "a logged error shows no token, key, actor, checkpoint or result"(stage) {
    stage.settings = { timeoutMs: 3000, storeTimeoutMs: 300 };
    const { claimToken } = await stage.hold({ checkpoint: "private-step", args: "private-args" });
    await stage.direct("fail", { claimToken, error: "private-error" });
    const errors = [
      await fails(stage.once([]), "outcome_unknown"),
      await fails(stage.once([], { args: "private-other" }), "key_reuse_different_args"),
    ];
    stage.relay.spoil("put", "cut");
    const unstored = stage.once(gives("private-result"), { key: `${KEY}-2` });
    errors.push(await fails(unstored, "unavailable", "work error"));
    stage.relay.spoil("*", "cut");
    errors.push(await fails(stage.ask("claims", { actorId: stage.actorId }), "unavailable"));
    const claimTokens = stage.relay.calls("claim").map(({ claimToken }) => claimToken);
    for (const { text } of errors)
      for (const secret of [stage.token, KEY, stage.actorId, "private-", ...claimTokens])
        assert.ok(!text.includes(secret), text);
  },

  async "the environment names the service, and an idle process exits by itself"(stage) {
    const driver = stage.newDriver({ SEMEL_URL: stage.replica.url, SEMEL_TOKEN: stage.token });
    const job = (key, work) => stage.job(work, { key, leaseMs: 3_600_000 });
    const [done, failed] = driver.start({}, [
      job("order-1", [{ save: 1 }, { return: 1 }]),
      job("order-2", [{ throw: "Error" }]),
    ]);
    await returns(done, 1, "work saved result");
    await rethrows(failed);
    assert.equal(await Promise.race([driver.close(), sleep(20000, "alive", { ref: false })]), 0);
  },
};
