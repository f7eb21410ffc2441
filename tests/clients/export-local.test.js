// Exports by the records' own clocks, and blood pressure as FHIR wants it.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { exported, readSheet, writer } from "../support/exports.js";
import { client, launch, scratch } from "../support/semel.js";
import { account, site } from "./doors.js";

const column = async (call, name, parameters) =>
  readSheet(await exported(call, parameters)).map((row) => row[name]);

test("former names of zones work without tzdata-legacy, and unknown ones say so", async (t) => {
  const TZDIR = scratch("zones-");
  for (const name of ["Asia/Kolkata", "Europe/Kyiv", "America/Argentina/Buenos_Aires"]) {
    mkdirSync(dirname(`${TZDIR}/${name}`), { recursive: true });
    copyFileSync(`/usr/share/zoneinfo/${name}`, `${TZDIR}/${name}`);
  }
  const env = { ...site.options.env, TZDIR };
  const replica = await launch(site.program, ["serve", "--listen", "127.0.0.1:0"], { env });
  t.after(() => replica.stop());
  const { token, actor, medicationId: id } = await account();
  const call = client(replica, token, actor);
  const zones = ["Asia/Calcutta", "europe/kiev", "America/Buenos_Aires", "Europe/Berlin", null];
  for (const [day, timeZone] of zones.entries())
    await writer(call).dose({ id }, { takenAt: `2026-07-0${day + 1}T12:00:00Z`, timeZone });
  const local = ["2026-07-01 17:30:00", "2026-07-02 15:00:00", "2026-07-03 09:00:00"];
  assert.deepEqual(await column(call, "localTime", {}), [
    ...local,
    "2026-07-04 12:00:00 UTC",
    "2026-07-05 12:00:00 UTC",
  ]);
  assert.deepEqual(await column(call, "localTime", { timeZone: "Asia/Calcutta" }), [
    ...local,
    "2026-07-04 12:00:00 UTC",
    "2026-07-05 17:30:00",
  ]);
  assert.equal((await call("GET", "/export?timeZone=Europe/Berlin")).status, 422);

  await call("POST", "/import?timeZone=EUROPE/KIEV", "medication,takenAt\nZinc,2026-08-01 08:00\n");
  const [dose] = (await call("GET", "/intakes")).data.records;
  assert.deepEqual([dose.takenAt, dose.timeZone], ["2026-08-01T05:00:00.000Z", "Europe/Kiev"]);
});

test("dates mean each record's own day", async () => {
  const { rest, medicationId: id } = await account();
  const doses = {
    may: { takenAt: "2026-05-31T23:59:00-11:00" },
    first: { takenAt: "2026-06-01T00:00:00+14:00" },
    zoned: { takenAt: "2026-05-31T15:00:00Z", timeZone: "Asia/Tokyo" },
    plain: { takenAt: "2026-05-31T23:00:00Z" },
    skipped: { outcome: "skipped", scheduledFor: "2026-06-30T22:00:00-04:00" },
    last: { takenAt: "2026-06-30T23:59:59.999-11:00" },
    july: { takenAt: "2026-07-01T00:00:00+09:00" },
  };
  for (const [note, dose] of Object.entries(doses))
    await writer(rest).dose({ id }, { note, ...dose });
  const june = { from: "2026-06-01", to: "2026-07-01" };
  const notes = async (more) => (await column(rest, "note", { ...june, ...more })).join();
  assert.equal(await notes(), "first,zoned,skipped,last");
  assert.equal(await notes({ timeZone: "Europe/Berlin" }), "first,zoned,plain,skipped,last");
  assert.equal(await notes({ from: "2026-06-30" }), "skipped,last");
  assert.equal(await notes({ to: "2026-05-31T12:00:00Z" }), "first");
  const { entry } = JSON.parse(await exported(rest, { ...june, format: "fhir" }));
  assert.equal(entry.length, 1 + 4);
  for (const query of [
    "from=2026-02-30",
    "to=2026-6-1",
    "from=2026-06-02&to=2026-06-01",
    "from=2026-06-01&to=2026-06-01",
  ])
    assert.equal((await rest("GET", `/export?${query}`)).status, 422, query);
});

test("two pressures of one instant and source are one panel", async () => {
  const { rest } = await account();
  const { measurement } = writer(rest);
  const at = (minute, more) => ({ measuredAt: `2026-03-01T07:0${minute}:00Z`, ...more });
  const low = await measurement("Diastolic", 76, "mmHg", at(0, { note: "left arm" }));
  await measurement("pulse", 61, "bpm", at(0));
  await measurement("systolic", 140, "mmHg", at(0, { source: "other" }));
  const high = await measurement("blood_pressure_systolic", 118, "mm[Hg]", at(0));
  // Two readings in one minute: their ids tell them apart, and nothing else may.
  for (const [type, value, externalId] of [
    ["systolic", 121, "r-1"],
    ["systolic", 122, "r-2"],
    ["diastolic", 82, "r-2"],
    ["diastolic", 81, "r-1"],
  ]) {
    await measurement(type, value, "mmHg", at(1, { externalId }));
    await measurement(type, value, "mmHg", at(2));
  }
  await measurement("systolic", 130, "mmHg", at(3));
  await measurement("diastolic", 90, "mmHg", at(3));

  const { entry } = JSON.parse(await exported(rest, { format: "fhir", kind: "measurements" }));
  const coded = ({ code, valueQuantity }) => `${code.coding[0].code}=${valueQuantity.value}`;
  assert.deepEqual(
    entry.map(({ resource }) => resource.component?.map(coded).join("/") ?? coded(resource)).sort(),
    [
      "8867-4=61",
      "8480-6=140",
      "8480-6=118/8462-4=76",
      "8480-6=121/8462-4=81",
      "8480-6=122/8462-4=82",
      ...["8480-6=121", "8480-6=122", "8462-4=81", "8462-4=82"],
      "8480-6=130/8462-4=90",
    ].sort(),
  );
  const { resource, request } = entry.find(({ fullUrl }) => fullUrl.endsWith(high.id));
  assert.equal(resource.code.coding[0].code, "85354-9");
  assert.equal(resource.category[0].coding[0].code, "vital-signs");
  assert.equal(resource.valueQuantity, undefined);
  assert.equal(resource.component[1].valueQuantity.code, "mm[Hg]");
  assert.deepEqual(resource.note, [{ text: "left arm" }]);
  assert.ok(resource.identifier[1].value.endsWith(low.id) && request.ifNoneExist.endsWith(high.id));
});
