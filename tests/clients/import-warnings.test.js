// An import asks the database only where its outline of the account says that there may be a double.
// A batch always asks, so the two must warn alike.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { client, long, seeded, Site, times, unique } from "../support/semel.js";

const MINUTE = 60000;
const COLUMNS = ["medicationName", "takenAt", "scheduledFor", "outcome"];

const site = Site.shared();
const [replica, token] = await Promise.all([site.serve(), site.token()]);
after(() => replica.stop());

/** Mostly far apart, and on both sides of 1970. No two have the same slot or time to be known by. */
function dosesOf(random, count) {
  const below = (limit) => Math.floor(random() * limit);
  const minutes = new Set();
  while (minutes.size < count) minutes.add(below(count * 100) - count * 50);
  return [...minutes].map((minute) => {
    const at = (late) => new Date((minute + late) * MINUTE).toISOString();
    const times = [
      { takenAt: at(0), outcome: "taken" },
      { takenAt: at(below(300)), scheduledFor: at(0), outcome: "taken" },
      { scheduledFor: at(0), outcome: "skipped" },
    ];
    return { medicationName: "AB"[below(2)], ...times[below(3)] };
  });
}

async function openAccount() {
  const call = client(replica, token, unique("patient-"));
  await call("POST", "/medications", { name: "A", externalId: "a" });
  await call("POST", "/medications", {
    name: "B",
    externalId: "b",
    duplicateWindowMs: 720 * MINUTE,
  });
  return call;
}

const warningsOf = ({ data }) =>
  data.entries.map(({ status, warnings = [] }) => [
    status,
    ...warnings.map(({ code, ids }) => `${code} ${ids.length}`),
  ]);
const ingest = (call, doses) =>
  call("POST", "/ingest/intakes", {
    entries: doses.map((dose) => ({ ...dose, externalId: unique("d") })),
  });

for (const seed of times(long ? 20 : 2, (index) => index + 1))
  test(`an import warns as a batch does, of stored doses and of its own, seed ${seed}`, async () => {
    const random = seeded(seed);
    const doses = dosesOf(random, 450);
    // From another source, in some of the same slots.
    const stored = doses
      .filter(() => random() < 0.2)
      .map(({ medicationName, takenAt, scheduledFor }) => ({
        medicationName,
        source: "other",
        scheduledFor: scheduledFor ?? takenAt,
        ...(random() < 0.5
          ? { outcome: "skipped" }
          : { takenAt: new Date(1e12 + random() * 1e11) }),
      }));
    const [imported, batched] = [await openAccount(), await openAccount()];
    for (const call of [imported, batched])
      assert.equal((await ingest(call, stored)).data.counts.inserted, stored.length);

    const rows = doses.map((dose) => COLUMNS.map((name) => dose[name] ?? ""));
    const file = [["medication", ...COLUMNS.slice(1)], ...rows].join("\n");
    const expected = warningsOf(await ingest(batched, doses));
    assert.deepEqual(warningsOf(await imported("POST", "/import", file)), expected);
    for (const code of ["possible_duplicate", "conflicting_outcome"])
      assert.match(String(expected), new RegExp(code));
    assert.ok(expected.filter(({ length }) => length === 1).length > 100);
    assert.equal((await imported("POST", "/import", file)).data.counts.duplicate, doses.length);
  });
