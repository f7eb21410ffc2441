// On default settings, work whose outcome is unknown does not start again.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import {
  abandon,
  expectData,
  expectError,
  FIRST,
  overJmap,
  overRest,
  RETRY,
  SECOND,
  WITH_CLAIMS,
} from "../support/claims.js";
import { client, Site, unique } from "../support/semel.js";

const site = Site.shared();
const replica = await site.serve();
const call = client(replica, await site.token(WITH_CLAIMS));
after(() => replica.stop());

const REUSE = [422, "key_reuse_different_args"];

for (const [door, op] of Object.entries({ REST: overRest(call), JMAP: overJmap(call, "alice") })) {
  test(`${door}: a lapsed claim is held, whatever later claims ask`, async () => {
    const key = unique("k");
    const entry = await abandon(op, key);
    assert.deepEqual([entry.onLapse, entry.cause, entry.error], ["hold", "lapsed", null]);
    for (const more of [{}, RETRY])
      await expectError(op("claim", key, more), 409, "outcome_unknown", { cause: "lapsed" });
  });

  test(`${door}: a failure is told, sealed, and not taken back by a late heartbeat`, async () => {
    const key = unique("k");
    const secret = unique("secret");
    await expectData(op("claim", key, { ...FIRST, leaseMs: 90000 }), 201);
    await expectError(op("fail", key, SECOND), 409, "claim_lost");
    const error = `${secret}\r\n\tat ${"é".repeat(400)}`;
    await expectData(op("fail", key, { ...FIRST, error, checkpoint: 2 }), 200, { failed: true });
    await expectData(op("fail", key, { ...FIRST, error: "again" }), 200, { failed: true });
    await expectError(op("heartbeat", key, FIRST), 409, "claim_lost");
    const told = { cause: "failed", error: `${secret} at ${"é".repeat(239)}`, checkpoint: 2 };
    await expectError(op("claim", key, FIRST), 409, "outcome_unknown", { ...told, leaseMs: 90000 });
    await expectData(op("inspect", key), 200, { state: "outcome_unknown", ...told });
    const { claims } = (await call("GET", "/claims?state=outcome_unknown")).data;
    assert.equal(claims.find((claim) => claim.key === key).error, told.error);
    const rows = await site.sql(`SELECT FROM envelope WHERE position('${secret}' IN label) > 0`);
    assert.deepEqual([rows, replica.readLog().includes(secret)], [[], false]);
    await expectData(op("put", key, { ...FIRST, result: 1 }), 201);
    await expectData(op("inspect", key), 200, { state: "completed", cause: null, error: null });
  });

  test(`${door}: once work may have begun, a key keeps its args`, async () => {
    const endings = {
      failed: (key) => op("fail", key, FIRST),
      "released with steps done": (key) => op("release", key, { ...FIRST, keepCheckpoint: true }),
      "released after a takeover": async (key) => {
        await op("fail", key, FIRST);
        await op("claim", key, { ...SECOND, args: 0 });
        return op("release", key, SECOND);
      },
    };
    for (const [name, end] of Object.entries(endings)) {
      const key = unique(name);
      await expectData(op("claim", key, { ...FIRST, ...RETRY, args: 0 }), 201);
      await expectData(end(key), 200);
      await expectError(op("claim", key, { args: 1 }), ...REUSE);
      await expectError(op("put", key, { args: 1, result: 1 }), ...REUSE);
      assert.ok((await expectData(op("claim", key, { args: 0 }), 201)).attempt > 1, name);
    }
  });

  test(`${door}: invalidate needs the fence of an unfinished entry`, async () => {
    const [running, unknown, lapsed] = [unique("k"), unique("k"), unique("k")];
    const { fence } = await expectData(op("claim", running), 201);
    await abandon(op, unknown);
    await abandon(op, lapsed, RETRY);
    await expectError(op("invalidate", running), 409, "in_progress");
    for (const key of [unknown, lapsed])
      await expectError(op("invalidate", key), 409, "outcome_unknown");
    await expectData(op("invalidate", running, { fence }), 200, { invalidated: true });
    await expectData(op("put", running, { result: 1 }), 201);
    await expectData(op("invalidate", running), 200, { invalidated: true });
  });

  test(`${door}: a missing value is no key, unless the call opts out`, async () => {
    const prefix = unique("order");
    const joined = ["-undefined", "_null", ":None", "/NaN", ".null", "[object Object]x"];
    for (const key of [...joined.map((end) => prefix + end), "undefined", "{{uuid}}"])
      for (const [name, more] of [["claim"], ["get"], ["put", { result: 1 }]])
        assert.match((await op(name, key, more)).text, /unstable_external_id/, `${name} ${key}`);
    for (const end of ["-nullable", "-undefined-7", "null", "-none", "-nan"])
      await expectData(op("claim", prefix + end), 201);

    const key = `${prefix}-undefined`;
    await expectData(op("claim", key, { ...FIRST, guardKey: false }), 201);
    await expectData(op("heartbeat", key, FIRST), 200);
    await expectData(op("fail", key, FIRST), 200);
    const { version } = await expectData(op("inspect", key), 200);
    await expectData(op("resolve", key, { version, outcome: "not_done" }), 200);
    await expectData(op("put", key, { ...FIRST, result: 1 }), 201);
    await expectData(op("invalidate", key), 200, { invalidated: true });
  });
}

test("a record's identity may still end in such a word", async () => {
  const medication = { name: "Metformin", externalId: `${unique("med")}-null` };
  assert.equal((await call("POST", "/medications", medication)).status, 201);
});
