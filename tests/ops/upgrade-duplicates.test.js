// The review queue finds the doubles among stored records.
import assert from "node:assert/strict";
import { dismiss, minute, must, queueOf, writers } from "../support/duplicates.js";
import { RELEASES, testAcrossUpgrade } from "../support/release.js";
import { rotate } from "../support/rotation.js";

/** One pair of each sort, as the queue lists them. */
async function writeDoubles({ medication, dose, measurement }, name, at) {
  const namesakes = [await medication(name), await medication(name.toLowerCase())];
  const [{ id }] = namesakes;
  const slot = { scheduledFor: minute(at + 60) };
  return Object.entries({
    same_name: namesakes,
    conflicting_outcome: [
      await dose(id, { ...slot, takenAt: minute(at + 65) }),
      await dose(id, { ...slot, outcome: "skipped" }),
    ],
    possible_duplicate: [
      await dose(id, { takenAt: minute(at) }),
      await dose(id, { takenAt: minute(at + 1) }),
    ],
    same_measurement: [
      await measurement({ source: "scale", measuredAt: minute(at) }),
      await measurement({ source: "health", measuredAt: minute(at) }),
    ],
  }).map(([code, pair]) => [code, ...pair.map(({ id }) => id)]);
}

for (const version of RELEASES)
  testAcrossUpgrade(version, {
    async "doubles are found, and dismissals outlive edits, rotation and a backup"({
      old,
      upgrade,
    }) {
      let call = old();
      const write = writers((...request) => call(...request));
      const before = await writeDoubles(write, "A", 0);
      const { current, site } = await upgrade();
      call = current();
      assert.deepEqual(await queueOf(call), before);

      for (const [, ...ids] of before) await dismiss(call, ...ids);
      const later = await writeDoubles(write, "B", 1000);
      const [[, medication], [, dose], , [, measurement]] = before;
      await must(call, "PATCH", `/medications/${medication}`, { dose: "2" });
      await must(call, "PATCH", `/intakes/${dose}`, { note: "edited" });
      await must(call, "PATCH", `/measurements/${measurement}`, { note: "edited" });
      assert.deepEqual(await queueOf(call), later);
      await rotate(site);
      assert.deepEqual(await queueOf(call), later);

      const backup = (await call("GET", "/backup")).text;
      await must(call, "DELETE", "/account");
      assert.deepEqual(await site.sql("SELECT FROM record WHERE dismissals IS NOT NULL"), []);
      assert.deepEqual(await queueOf(call), []);
      await must(call, "POST", "/restore", backup);
      assert.deepEqual(await queueOf(call), later);
    },
  });
