// Local time, metadata, merges and revivals, on records of format 1, which has none of them.
import assert from "node:assert/strict";
import { app, entryOf, essence, PLURALS } from "../support/records.js";
import { testAcrossUpgrade } from "../support/release.js";
import { medication } from "../support/requests.js";
import { rotate } from "../support/rotation.js";

const TOKYO = { takenAt: "2024-03-01T17:00:00+09:00" };

/** An account with the medication "m". */
async function account(clientOf) {
  const own = app(clientOf());
  await own.must(...medication());
  return own;
}

testAcrossUpgrade("0.1.0", {
  async "records and backups open unchanged, and their retries are duplicates"({ old, upgrade }) {
    const older = await account(old);
    const writes = [...PLURALS.map((plural) => [plural, 1]), ["intakes", 0, TOKYO]];
    for (const write of writes) await older.add(...write);
    const before = Object.values(await older.everything());
    const backup = (await older.call("GET", "/backup")).text;
    const { current } = await upgrade();
    const copy = app(current("copy"));
    await copy.must("POST", "/restore", backup);

    for (const reader of [app(current()), copy]) {
      for (const [plural, number, more] of writes) {
        const retry = await reader.write(plural, number, { ...more, metadata: { late: true } });
        assert.equal(retry.status, "duplicate");
      }
      const shown = await reader.everything();
      for (const record of before)
        assert.deepEqual(shown[record.id], record.name ? record : { ...record, utcOffset: null });
    }
  },

  async "a kept answer to a dose with a local time is replayed"({ old, upgrade }) {
    const keyed = [
      "POST",
      "/ingest/bridge",
      entryOf("intakes", 1, TOKYO),
      { "idempotency-key": "k" },
    ];
    await (await account(old)).must(...keyed);
    const { headers } = await (await upgrade()).current()(...keyed);
    assert.equal(headers["idempotent-replayed"], "true");
  },

  async "records merge, survive a rotation, and unmerge"({ old, upgrade }) {
    const older = await account(old);
    const pairs = [];
    for (const plural of PLURALS)
      pairs.push([plural, await older.add(plural, 0), await older.add(plural, 1)]);
    const ofOther = { medication: { externalId: "medications-1" } };
    await older.add("intakes", 2, ofOther);
    const { current, site } = await upgrade();
    const own = app(current());
    const essences = async () => {
      const records = await own.everything();
      return Object.keys(records)
        .sort()
        .map((id) => essence(records[id]));
    };
    const original = await essences();

    for (const pair of pairs) await own.merge(...pair);
    for (const [plural, , { id }] of pairs) assert.ok(!(await own.ids(plural)).includes(id));
    assert.equal((await own.write("intakes", 2, ofOther)).status, "duplicate");

    await rotate(site);
    for (const [plural, , other] of pairs) await own.unmerge(plural, other);
    assert.deepEqual(await essences(), original);
  },

  async "what was deleted is revived above its last revision"({ old, upgrade }) {
    const older = await account(old);
    const { id } = await older.add("intakes", 0, { revision: 2 });
    await older.remove("intakes", 0);
    const own = app((await upgrade()).current());
    assert.equal((await own.send("intakes", 0, { revive: true, revision: 2 })).code, "deleted");
    assert.equal((await own.add("intakes", 0, { revive: true, revision: 3 })).id, id);
    assert.equal((await own.write("intakes", 0, { revision: 3 })).status, "duplicate");
  },
});
