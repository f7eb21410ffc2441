// What 0.1.0 imported adds nothing when this build imports it again.
import assert from "node:assert/strict";
import { importer, lines, medtimer, pick, sample, statuses } from "../support/imports.js";
import { testAcrossUpgrade } from "../support/release.js";
import { times } from "../support/semel.js";

const BERLIN = "timeZone=Europe/Berlin";
const FILES = [
  ...["semel", "medtimer", "medtimer-pair", "mytherapy", "medisafe", "health-auto-export"].map(
    (name) => sample(`${name}.csv`),
  ),
  // Columns that the release passed over, and a bad row that left a gap among the ordinals.
  lines(
    "medication,takenAt,amount,note,Date,Time,Status,source,Record ID,type,type",
    "A,2026-03-14 00:00,x,'=1,2026-01-01,9:00,open,app,019ca875-0c00-7000-8a1d-6f30ad2a9cb1,a,b",
    "A,2026-03-14 00:00,2,'=1,2026-01-01,9:00,open,app,019ca875-0c00-7000-8a1d-6f30ad2a9cb2,a,b",
  ),
  lines("Date,Scheduled Date,Medication,Status", "2026-03-01 08:03:27 -0800,,A,Taken"),
];

async function assertAddsNothing(importing, file, doses) {
  const { counts, medicationsCreated } = await importing.send(file, BERLIN);
  assert.deepEqual([counts.inserted, counts.duplicate, medicationsCreated], [0, doses, []], file);
}

async function merge({ call }, survivor, other) {
  const answer = await call("POST", `/medications/${survivor.id}/merge`, { from: other.id });
  assert.equal(answer.status, 200, answer.text);
}

const cases = {
  async "the doses of each file are found"({ old, upgrade }) {
    const inserted = [];
    for (const [i, file] of FILES.entries())
      inserted.push((await importer(old(`file-${i}`)).send(file, BERLIN)).counts.inserted);
    const { current } = await upgrade();
    for (const [i, file] of FILES.entries()) {
      assert.ok(inserted[i]);
      await assertAddsNothing(importer(current(`file-${i}`)), file, inserted[i]);
    }
  },
};

cases["a dose that the release took despite its status is mended by replace"] = async ({
  old,
  upgrade,
}) => {
  const file = lines("medication,takenAt,status", "A,2026-03-14 08:00,missed");
  await importer(old()).send(file, BERLIN);
  const current = importer((await upgrade()).current());
  assert.deepEqual(statuses(await current.send(file, BERLIN)), ["stale"]);
  await current.send(file, `${BERLIN}&replace=true`);
  assert.deepEqual(pick(await current.doses(), "outcome"), [["missed"]]);
};

const cycle = (days) =>
  medtimer(
    ...times(days, (day) => {
      const due = `03-${String(day + 1).padStart(2, "0")}T20:00`;
      return [`Pill (${(day % 21) + 1}/21)`, "1", due, day === 2 ? "" : due];
    }),
  );

cases["a cycle that the release made 21 medications of gets no dose twice"] = async ({
  old,
  upgrade,
}) => {
  assert.equal((await importer(old()).send(cycle(21))).medicationsCreated.length, 21);
  const current = importer((await upgrade()).current());
  await assertAddsNothing(current, cycle(21), 21);
  const ticked = medtimer(["Pill (3/21)", "1", "03-03T20:00", "03-03T21:00"]);
  assert.deepEqual(statuses(await current.send(ticked)), ["updated"]);
  const { counts, medicationsCreated } = await current.send(cycle(24));
  assert.deepEqual([counts.inserted, medicationsCreated], [3, ["Pill"]]);
  assert.equal((await current.send(cycle(24))).counts.inserted, 0);
  assert.equal((await current.doses()).length, 24);
};

cases["a day that was renamed keeps its doses, and one that was deleted gets none"] = async ({
  old,
  upgrade,
}) => {
  await importer(old()).send(cycle(21));
  const current = importer((await upgrade()).current());
  const day = async (name) => (await current.medications()).find((found) => found.name === name);
  await current.call("DELETE", `/medications/${(await day("Pill (1/21)")).id}`);
  const { id } = await day("Pill (2/21)");
  await current.call("PATCH", `/medications/${id}`, { name: "Other (25/100)" });
  assert.equal((await current.send(cycle(23))).counts.inserted, 2);
  const latest = pick((await current.doses()).slice(-2), "medicationId").flat();
  assert.deepEqual(latest, [(await day("Pill")).id, id]);
};

cases["a cycle's medications that were merged into one get no dose twice"] = async ({
  old,
  upgrade,
}) => {
  await importer(old()).send(cycle(21));
  const current = importer((await upgrade()).current());
  const [survivor, ...others] = await current.medications();
  for (const other of others) await merge(current, survivor, other);
  await assertAddsNothing(current, cycle(21), 21);
  await current.call("PATCH", `/medications/${survivor.id}`, { name: "The pill" });
  await assertAddsNothing(current, cycle(21), 21);
  assert.deepEqual((await current.send(cycle(24))).medicationsCreated, []);
  await assertAddsNothing(current, cycle(24), 24);
  assert.deepEqual([...new Set(pick(await current.doses(), "medicationId").flat())], [survivor.id]);
};

cases["merging and unmerging two medications leaves every row known"] = async ({
  old,
  upgrade,
}) => {
  const rows = [
    ["Advil", "1", "03-01T07:00", "03-01T07:01"],
    ["Ibuprofen", "1", "03-01T07:00", "03-01T07:01"],
    ["Advil", "1", "03-02T07:00"],
  ];
  await importer(old()).send(medtimer(...rows));
  const current = importer((await upgrade()).current());
  const [advil, ibuprofen] = await current.medications();
  await merge(current, ibuprofen, advil);
  await assertAddsNothing(current, medtimer(...rows), 3);
  // An app that exports old doses under the medication's new name.
  const renamed = rows.map(([, ...cells]) => ["Ibuprofen", ...cells]);
  await assertAddsNothing(current, medtimer(...renamed), 3);
  rows.push(["Advil", "1", "03-03T07:00"]);
  rows[2].push("03-02T08:00");
  const later = await current.send(medtimer(...rows));
  assert.deepEqual(statuses(later), ["duplicate", "duplicate", "updated", "inserted"]);
  assert.deepEqual(
    pick(await current.doses(), "medicationId").flat(),
    times(4, () => ibuprofen.id),
  );
  assert.equal((await current.call("POST", `/medications/${advil.id}/unmerge`)).status, 200);
  await assertAddsNothing(current, medtimer(...rows), 4);
};

cases["so does merging into a medication of the same name"] = async ({ old, upgrade }) => {
  const file = sample("medtimer-pair.csv");
  await importer(old()).send(file);
  const current = importer((await upgrade()).current());
  await current.call("POST", "/medications", { name: "Prednisolone", externalId: "by-hand" });
  const [imported, byHand] = await current.medications();
  await merge(current, byHand, imported);
  await assertAddsNothing(current, file, 2);
};

cases["a dose that was merged into another stays hidden"] = async ({ old, upgrade }) => {
  const file = medtimer(...times(2, (i) => ["A", "1", "03-01T07:00", `03-01T07:0${i}`]));
  const [kept, hidden] = (await importer(old()).send(file)).entries;
  const current = importer((await upgrade()).current());
  const answer = await current.call("POST", `/intakes/${kept.id}/merge`, { from: hidden.id });
  assert.equal(answer.status, 200, answer.text);
  await assertAddsNothing(current, file, 2);
  assert.equal((await current.doses()).length, 1);
};

testAcrossUpgrade("0.1.0", cases);
