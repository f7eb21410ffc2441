// The review queue of a large account, against a model that compares every dose with every other.
import assert from "node:assert/strict";
import { test } from "node:test";
import { dismiss, minute, queueOf, queuePages, writers } from "../support/duplicates.js";
import { client, long, seeded, times, unique } from "../support/semel.js";
import { replica, site } from "./doors.js";

const token = await site.token();
const MINUTE = 6e4;
const WINDOWS = [{}, { duplicateWindowMs: 0 }, { duplicateWindowMs: 90 * MINUTE }];

function codeOf(a, b, windows) {
  if (a.medicationId !== b.medicationId) return undefined;
  const inOneSlot = a.scheduledFor && a.scheduledFor === b.scheduledFor;
  if (!a.takenAt !== !b.takenAt) return inOneSlot && "conflicting_outcome";
  const window = windows[a.medicationId] ?? 10 * MINUTE;
  const near = window && Math.abs(a.at - b.at) <= window;
  return a.takenAt && (near || inOneSlot) && "possible_duplicate";
}

/** The queue also pairs a dose that was not taken with a press near its slot, and with its like. */
function queueCodeOf(a, b, windows, contested) {
  if (a.medicationId !== b.medicationId || (a.takenAt && b.takenAt)) return codeOf(a, b, windows);
  if (!a.takenAt && !b.takenAt)
    return (
      a.scheduledFor === b.scheduledFor &&
      (contested.has(a.id) ? "conflicting_outcome" : "possible_duplicate")
    );
  const [taken, omitted] = a.takenAt ? [a, b] : [b, a];
  const window = windows[a.medicationId] ?? 10 * MINUTE;
  const near = window && Math.abs(taken.at - Date.parse(omitted.scheduledFor)) <= window;
  return taken.scheduledFor ? codeOf(a, b, windows) : near && "conflicting_outcome";
}

function queuePairsOf(doses, windows) {
  const among = (some, contested) =>
    pairsOf(some, windows, (a, b) => queueCodeOf(a, b, windows, contested));
  const conflicts = among(doses, new Set()).filter(([code]) => code === "conflicting_outcome");
  return among(doses, new Set(conflicts.flat()));
}

/** Each as [code, earlier id, later id]. */
function pairsOf(doses, windows, judge = codeOf) {
  const pairs = [];
  for (const [i, later] of doses.entries())
    for (let j = 0; j < i; j++) {
      const code = judge(doses[j], later, windows);
      if (code) pairs.push([code, doses[j].id, later.id]);
    }
  return pairs;
}

/** Joins the lists of one code that share an id. Gives them as sorted text. */
function joined(lists) {
  const sets = new Map();
  for (const [code, ...ids] of lists) {
    const keys = ids.map((id) => `${code} ${id}`);
    const set = new Set(keys.flatMap((key) => [...(sets.get(key) ?? [key])]));
    for (const key of set) sets.set(key, set);
  }
  return [...new Set(sets.values())].map((set) => [...set].sort().join()).sort();
}

async function stock(call, bodies) {
  const results = await writers(call).batch("intakes", bodies);
  return bodies.map((body, i) => ({ ...body, ...results[i], at: Date.parse(body.takenAt) }));
}

/** Some are taken months from their slot, and so lie pages away from the others in it. */
function randomDose(random, medicationIds, number) {
  const below = (count) => Math.floor(random() * count);
  const slot = below(3000) * 60;
  const dose = { medicationId: medicationIds[below(medicationIds.length)], note: `${number}` };
  if (random() < 0.15) return { ...dose, outcome: "skipped", scheduledFor: minute(slot) };
  const takenAt = minute(random() < 0.1 ? below(180000) : slot + below(30) - 15);
  return { ...dose, takenAt, scheduledFor: random() < 0.6 ? minute(slot) : undefined };
}

for (const seed of times(long ? 10 : 1, (i) => i + 1))
  test(`warnings and groups are those of the model, seed ${seed}`, async () => {
    const random = seeded(seed);
    const call = client(replica, token, unique("actor-"));
    const windows = {};
    const medications = await writers(call).batch(
      "medications",
      times(3, (i) => ({ name: `M${i}`, ...WINDOWS[i] })),
    );
    for (const [i, { id }] of medications.entries()) windows[id] = WINDOWS[i]?.duplicateWindowMs;
    const bodies = times(2400, (i) => randomDose(random, Object.keys(windows), i));
    const doses = await stock(call, bodies);
    const pairs = queuePairsOf(doses, windows);
    assert.ok(pairs.length > 150);

    const warned = doses.flatMap(({ id, warnings }) =>
      Object.entries(warnings).flatMap(([code, ids]) => ids.map((other) => [code, other, id])),
    );
    assert.deepEqual(warned.map(String).sort(), pairsOf(doses, windows).map(String).sort());
    const groups = await queueOf(call, "limit=1000");
    assert.deepEqual(joined(groups), joined(pairs));
    assert.equal(new Set(groups.map(String)).size, groups.length);
    assert.deepEqual(await queueOf(call, "limit=17"), groups);

    const dismissed = pairs.filter(() => random() < 0.15);
    for (const [, ...ids] of dismissed) await dismiss(call, ...ids);
    const left = pairs.filter((pair) => !dismissed.includes(pair));
    assert.deepEqual(joined(await queueOf(call)), joined(left));
  });

async function withMedication() {
  const call = client(replica, token, unique("actor-"));
  return { call, medicationId: (await writers(call).medication("A")).id };
}

test("no page boundary cuts a small group, and a clean stretch gives an empty page", async () => {
  const { call, medicationId } = await withMedication();
  const at = (i) => (i < 1400 ? Math.floor(i / 7) * 100 + (i % 7) * 9 : i * 100);
  const doses = await stock(
    call,
    times(2400, (i) => ({ medicationId, takenAt: minute(at(i)) })),
  );
  const pages = await queuePages(call);
  assert.deepEqual([pages[0].groups, typeof pages[0].cursor], [[], "string"]);
  assert.deepEqual(
    pages.flatMap(({ groups }) => groups.map(({ ids }) => ids)).reverse(),
    times(200, (group) => doses.slice(group * 7, group * 7 + 7).map(({ id }) => id)),
  );
});

test("a weekly dose that was doubled is listed, with a pump's doses in between", async () => {
  const { call } = await withMedication();
  const add = async (name, duplicateWindowMs) =>
    (await writers(call).medication(name, { externalId: name, duplicateWindowMs })).id;
  const [pump, weekly] = [await add("Insulin", 0), await add("Methotrexate", 6000 * MINUTE)];
  const slot = { medicationId: weekly, scheduledFor: minute(0) };
  const [apart, first, second] = await stock(call, [
    { medicationId: weekly, takenAt: minute(-6001) },
    { ...slot, takenAt: minute(0) },
    { medicationId: weekly, takenAt: minute(6000) },
    ...times(1200, (i) => ({ medicationId: pump, takenAt: minute(i * 5) })),
  ]);
  assert.deepEqual([apart.warnings, second.warnings], [{}, { possible_duplicate: [first.id] }]);
  assert.deepEqual(await queueOf(call), [["possible_duplicate", first.id, second.id]]);
  await call("PATCH", `/intakes/${second.id}`, slot);
  assert.deepEqual(await queueOf(call), [["possible_duplicate", first.id, second.id]]);
  await dismiss(call, first.id, second.id);
  assert.deepEqual(await queueOf(call), []);
});

for (const [name, dose] of Object.entries({
  "one long chain": (i) => ({ takenAt: minute(i * 5) }),
  "one instant": () => ({ takenAt: minute(0) }),
  "one slot": (i) => ({ takenAt: minute(i * 60), scheduledFor: minute(0) }),
}))
  test(`1,200 doses in ${name} are all listed, and dismissing empties the queue`, async () => {
    const { call, medicationId } = await withMedication();
    await stock(
      call,
      times(1200, (i) => ({ medicationId, ...dose(i) })),
    );
    let groups = await queueOf(call);
    assert.equal(new Set(groups.flatMap(([, ...ids]) => ids)).size, 1200);
    for (let round = 0; groups.length; round++, groups = await queueOf(call)) {
      assert.ok(round < 5);
      for (const [, ...ids] of groups) await dismiss(call, ...ids);
    }
  });
