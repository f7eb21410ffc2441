// GET /export: what it selects, and its CSV.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, before, test } from "node:test";
import { exported, readSheet, writer } from "../support/exports.js";
import { restoreOf } from "../support/requests.js";
import { client, listAll, Site, times, unique } from "../support/semel.js";

const site = Site.shared();
let replica, token;
before(async () => {
  replica = await site.serve();
  token = await site.token();
});
after(() => replica.stop());

function account(actor = unique("actor-")) {
  const call = client(replica, token, actor);
  const sheet = async (parameters) => readSheet(await exported(call, parameters));
  return { call, sheet, ...writer(call) };
}
const column = (rows, name) => rows.map((row) => row[name]);

test("a sheet has the live doses, oldest first, under their medications' present names", async () => {
  const { call, sheet, medication, dose, measurement } = account();
  assert.deepEqual(await sheet(), []);
  const [renamed, stopped] = [await medication("Old", { dose: "5 mg" }), await medication("Änd")];
  const late = await dose(renamed, { takenAt: "2026-03-02T07:05:00.120Z", amount: 0.1, unit: "g" });
  await dose(stopped, { outcome: "missed", scheduledFor: "2026-03-01T07:00:00Z" });
  const deleted = await dose(renamed, { takenAt: "2026-03-01T09:00:00Z" });
  await measurement("weight", -3.5, "kg");
  await call("PATCH", `/medications/${renamed.id}`, { name: "New" });
  await call("DELETE", `/medications/${stopped.id}`);
  await call("DELETE", `/intakes/${deleted.id}`);

  const rows = await sheet();
  assert.deepEqual(
    rows.map((row) => Object.values(row).slice(0, 9).join("|")),
    [
      "2026-03-01 07:00:00 UTC|Änd|missed||||||2026-03-01T07:00:00Z",
      "2026-03-02 07:05:00 UTC|New|taken|0.1|g|||2026-03-02T07:05:00.120Z|",
    ],
  );
  const { recordId, externalId, medicationDose } = rows[1];
  assert.deepEqual([recordId, externalId, medicationDose], [late.id, late.externalId, "5 mg"]);
  assert.deepEqual(column(await sheet({ kind: "measurements" }), "value"), ["-3.5"]);
  const { headers, text } = await call("GET", "/export");
  assert.equal(headers["content-type"], "text/csv; charset=utf-8");
  assert.equal(headers["content-disposition"], 'attachment; filename="semel-intakes.csv"');
  assert.equal(Number(headers["content-length"]), Buffer.byteLength(text));
});

test("from, to and medicationId choose what the list does, across pages of equal times", async () => {
  const { call, sheet, medication } = account();
  const medications = [await medication("A"), await medication("B")];
  const at = (hour) => new Date(1.7e12 + hour * 36e5).toISOString();
  for (const batch of [0, 1]) {
    const entries = times(600, (i) => ({
      medicationId: medications[i % 10 ? 0 : 1].id,
      externalId: `${batch}-${i}`,
      takenAt: at(i % 4),
    }));
    assert.equal((await call("POST", "/ingest/intakes", { entries })).data.counts.inserted, 600);
  }
  const listed = (await listAll(call, "/intakes")).reverse();
  for (const filter of [
    {},
    { from: at(1), to: at(3) },
    { medicationId: medications[0].id.toUpperCase() },
    { medicationId: medications[1].id, from: at(2) },
    { from: at(1), to: at(1) },
  ]) {
    const { from = "0", to = "9", medicationId } = filter;
    const wanted = listed
      .filter(({ takenAt }) => takenAt >= from && takenAt < to)
      .filter((dose) => !medicationId || dose.medicationId === medicationId.toLowerCase());
    assert.deepEqual(column(await sheet(filter), "recordId"), column(wanted, "id"));
  }
});

test("text that a spreadsheet would run or convert gets an apostrophe, and other text none", async () => {
  const { sheet, medication, dose } = account();
  const guarded = [
    ...["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "\n=1", " =1", "\u00a0=1", "＝1+1"],
    ...['=HYPERLINK("x","y")', "'quoted", "1/2", "007", "1e5", "12:30", "1,5", "TRUE", "#N/A"],
    ...["1234567890123456789", "8 am", "8:00PM", "Jan 5", "5 September 2026", "ends ", ""],
  ];
  const plain = [
    "2",
    "1 tablet",
    'say "a", b;\r\nc',
    "a=1",
    "e",
    "May",
    "5 ma",
    "2 marks",
    "薬 💊",
  ];
  const formula = await medication("=1+1");
  for (const note of [...guarded, ...plain])
    await dose(formula, { note, doseTaken: note, takenAt: "2026-03-01T07:00:00Z" });
  const rows = await sheet();
  const wanted = [...guarded.map((text) => `'${text}`), ...plain].sort();
  assert.deepEqual(column(rows, "note").sort(), wanted);
  assert.deepEqual(column(rows, "doseTaken").sort(), wanted);
  assert.deepEqual(new Set(column(rows, "medication")), new Set(["'=1+1"]));
});

test("timeZone gives local times, on both sides of a change of the clocks", async () => {
  const { sheet, medication, dose } = account();
  const pill = await medication("A");
  const instants = [
    "0001-01-01T00:00:00Z",
    "1880-01-01T12:00:00Z",
    "2025-11-02T04:00:00Z",
    "2025-11-02T05:00:00Z",
  ];
  for (const takenAt of instants) await dose(pill, { takenAt });
  const rows = await sheet({ timeZone: "america/st_johns" });
  assert.deepEqual(column(rows, "takenAt"), [
    "0001-01-01T00:00:00Z",
    "1880-01-01T08:30:00-03:30",
    "2025-11-02T01:30:00-02:30",
    "2025-11-02T01:30:00-03:30",
  ]);
  assert.equal(rows[3].localTime, "2025-11-02 01:30:00");
  assert.deepEqual(column(await sheet({ timeZone: "UTC" }), "takenAt"), instants);
});

test("a record's own offset comes first, then its zone, and then the parameter", async () => {
  const { sheet, medication, dose } = account();
  const pill = await medication("A");
  for (const [day, clock] of [
    [1, { utcOffset: "-03:30", timeZone: "Asia/Tokyo" }],
    [2, { utcOffset: "+00:00" }],
    [3, { timeZone: "Asia/Tokyo" }],
    [4, { timeZone: "Europe/Atlantis" }],
    [5, {}],
  ])
    await dose(pill, { takenAt: `2026-03-0${day}T12:00:00Z`, ...clock });
  await dose(pill, { takenAt: "2026-03-06T12:00:00+05:45" });
  const rows = await sheet({ timeZone: "Europe/Berlin" });
  assert.deepEqual(
    rows.map((row) => row.localTime.slice(11)),
    ["08:30:00", "12:00:00", "21:00:00", "12:00:00 UTC", "13:00:00", "12:00:00"],
  );
});

test("merged records go out as one, under either medication's id, until they are unmerged", async () => {
  const { call, sheet, medication, dose } = account();
  const [kept, other] = [await medication("Kept"), await medication("Other")];
  const doses = [];
  for (const [i, parent] of [kept, other, other].entries())
    doses.push(await dose(parent, { takenAt: `2026-03-01T0${i}:00:00Z` }));
  await call("POST", `/medications/${kept.id}/merge`, { from: other.id });
  await call("POST", `/intakes/${doses[0].id}/merge`, { from: doses[1].id });
  for (const filter of [{}, { medicationId: kept.id }, { medicationId: other.id }]) {
    assert.deepEqual(column(await sheet(filter), "medication"), ["Kept", "Kept"]);
    const { entry } = JSON.parse(await exported(call, { format: "fhir", ...filter }));
    assert.deepEqual(
      column(entry, "fullUrl"),
      [kept, doses[0], doses[2]].map(({ id }) => `urn:uuid:${id}`),
    );
  }
  await call("POST", `/intakes/${doses[1].id}/unmerge`, {});
  await call("POST", `/medications/${other.id}/unmerge`, {});
  assert.deepEqual(column(await sheet(), "medication"), ["Kept", "Other", "Other"]);
});

test("a wrong parameter is named, and gives no file", async () => {
  const { call, medication } = account();
  const { id } = await medication("A");
  for (const [query, path] of [
    ["format=xlsx", "format"],
    ["kind=medications", "kind"],
    ["from=2026-03-01T08:00:00", "from"],
    ["from=2026-03-02T00:00:00Z&to=2026-03-01T00:00:00Z", "to"],
    [`kind=measurements&medicationId=${id}`, "medicationId"],
    ["patient=1", "patient"],
    ["format=fhir&patient=Patient/1", "patient"],
    ["medication=A", "medication"],
    ...["CET", "%2B02:00", "Etc/GMT%2B2", "Mars/Olympus", "Europe/Zürich"].map((zone) => [
      `timeZone=${zone.replace("ü", "%C3%BC")}`,
      "timeZone",
    ]),
  ]) {
    const { status, json } = await call("GET", `/export?${query}`);
    assert.deepEqual([status, column(json.details.issues, "path")], [422, [path]], query);
  }
  for (const unknown of [randomUUID(), "A"])
    assert.equal(
      (await call("GET", `/export?medicationId=${unknown}`)).code,
      "medication_not_found",
    );
});

test("another actor, another tenant and an erased account export nothing", async () => {
  const actor = unique("actor-");
  const { call, sheet, medication, dose } = account(actor);
  const pill = await medication("A");
  await dose(pill, {});
  const stranger = client(replica, await Site.shared().token(), actor);
  for (const other of [account().call, stranger]) {
    assert.deepEqual(readSheet(await exported(other)), []);
    assert.equal((await other("GET", `/export?medicationId=${pill.id}`)).status, 404);
  }
  assert.equal((await sheet()).length, 1);
  await call("DELETE", "/account");
  assert.deepEqual(await sheet(), []);
});

test("an export beside writes shows one moment", async () => {
  const { call, sheet, medication } = account();
  await call(...restoreOf(1100));
  const { id } = await medication("B");
  // Each batch moves the oldest dose behind all others, and the newest before them.
  const swap = (revision) =>
    call("POST", "/ingest/intakes", {
      entries: [0, 1].map((end) => ({
        medicationId: id,
        externalId: `end-${end}`,
        revision,
        takenAt: (revision + end) % 2 ? "2001-01-01T00:00:00Z" : "2026-01-01T00:00:00Z",
      })),
    });
  await swap(0);
  let exporting = true;
  const swapping = (async () => {
    for (let revision = 1; exporting; revision++) await swap(revision);
  })();
  const seen = new Set();
  try {
    while (seen.size < 3) {
      const ends = (await sheet()).filter((row) => row.medication === "B");
      assert.deepEqual(column(ends, "externalId").sort(), ["end-0", "end-1"]);
      assert.equal(ends[0].revision, ends[1].revision);
      seen.add(ends[0].revision);
    }
  } finally {
    exporting = false;
    await swapping;
  }
});
