// POST /import: the apps' layouts of doses, and which stored dose a row is.
import assert from "node:assert/strict";
import { test } from "node:test";
import { importer, lines, medtimer, pick, sample, statuses } from "../support/imports.js";
import { client, Site, times, unique } from "../support/semel.js";
import { replica } from "./doors.js";

const site = Site.shared();
const token = await site.token();
const account = () => importer(client(replica, token, unique("actor-")));
const DUE = "03-05T07:00";

test("a taken dose does not take over the missed one that shared its minute", async () => {
  const { sendTwice, doses } = account();
  await sendTwice(sample("medtimer-pair.csv"));
  assert.deepEqual(statuses(await sendTwice(sample("medtimer-pair-later.csv"))), ["duplicate"]);
  const swapped = medtimer(
    ["Prednisolone", "10 mg", DUE, "03-05T07:04"],
    ["Prednisolone", "5 mg", DUE],
  );
  assert.deepEqual(statuses(await sendTwice(swapped)), ["duplicate", "duplicate"]);
  assert.deepEqual(pick(await doses(), "outcome", "doseTaken"), [
    ["missed", "5 mg"],
    ["taken", "10 mg"],
  ]);
});

test("a row that has changed goes to the dose that it is most like", async () => {
  const { send, doses } = account();
  await send(medtimer(["A", "5", DUE], ["A", "10", DUE], ["A", "5", DUE, "03-05T07:04"]));
  const edited = medtimer(["A", "5", DUE, "03-05T07:06", "late"]);
  assert.deepEqual(statuses(await send(edited)), ["conflict"]);
  assert.deepEqual(statuses(await send(medtimer(["A", "10", DUE, "03-05T07:09"]))), ["updated"]);
  assert.deepEqual(pick(await doses(), "outcome", "doseTaken"), [
    ["missed", "5"],
    ["taken", "5"],
    ["taken", "10"],
  ]);
});

test("rows of one minute are matched together, however far apart and however many", async () => {
  const { send } = account();
  const between = times(600, (i) => ["B", String(i), DUE]);
  const [missed, taken] = [
    ["A", "5", DUE],
    ["A", "10", DUE, "03-05T07:04"],
  ];
  assert.equal((await send(medtimer(missed, ...between, taken))).counts.inserted, 602);
  const later = medtimer(["A", "20", DUE, "03-05T07:30"], between.at(-1), taken, missed);
  assert.deepEqual(statuses(await send(later)), ["inserted", ...times(3, () => "duplicate")]);
});

test("a dose that was deleted here does not come back as its missed neighbour", async () => {
  const { call, send, doses } = account();
  const taken = ["A", "5", DUE, "03-05T07:04"];
  const { entries } = await send(medtimer(["A", "5", DUE], taken));
  await call("DELETE", `/intakes/${entries[1].id}`);
  assert.deepEqual(statuses(await send(medtimer(taken))), ["deleted"]);
  assert.deepEqual(pick(await doses(), "outcome"), [["missed"]]);
});

test("a dose that was marked as taken here and in the app is taken once", async () => {
  const { call, send, doses } = account();
  const { entries } = await send(medtimer(["A", "5", DUE], ["A", "5", DUE]));
  const patch = { outcome: "taken", takenAt: "2026-03-05T07:10:00Z" };
  await call("PATCH", `/intakes/${entries[0].id}`, patch);
  const later = await send(medtimer(["A", "5", DUE], ["A", "5", DUE, "03-05T07:04"]));
  assert.deepEqual(statuses(later), ["duplicate", "conflict"]);
  assert.deepEqual(pick(await doses(), "outcome"), [["missed"], ["taken"]]);
});

test("an unticked dose warns, and replace applies it", async () => {
  const { send, doses } = account();
  const { id } = (await send(medtimer(["A", "5", DUE, "03-05T07:04"]))).entries[0];
  const [entry] = (await send(medtimer(["A", "5", DUE]))).entries;
  assert.deepEqual([entry.status, entry.warnings], ["stale", [{ code: "unticked", ids: [id] }]]);
  assert.deepEqual(statuses(await send(medtimer(["A", "5", DUE]), "replace=true")), ["updated"]);
  assert.deepEqual(pick(await doses(), "outcome", "takenAt"), [["missed", null]]);
});

test("the days of a cycle are one medication, and a strength is no day", async () => {
  const { call, sendTwice, doses } = account();
  const { medicationsCreated } = await sendTwice(sample("medtimer-cycle.csv"));
  assert.deepEqual(medicationsCreated, ["Dienogest"]);
  assert.deepEqual(pick(await doses(), "outcome").flat(), ["taken", "taken", "missed"]);
  const named = (...names) => medtimer(...names.map((name, i) => [name, "1", `04-01T07:0${i}`]));
  const outside = await sendTwice(
    named("Dienogest (22/21)", "Dienogest (0/21)", "Dienogest (-2/21)"),
  );
  assert.deepEqual([outside.counts.inserted, outside.medicationsCreated], [3, []]);
  await call("POST", "/medications", { name: "A (5/10)", externalId: "m" });
  const strengths = ["B (25/100)", "C (160/4)", "D (10/5)"];
  assert.deepEqual(
    (await sendTwice(named("A (5/10)", ...strengths))).medicationsCreated,
    strengths,
  );
});

test("a mark that stays from day to day is a strength, and no reading of it doubles a dose", async () => {
  const { call, sendTwice, doses } = account();
  const daily = (name, days) => medtimer(...times(days, (i) => [name, "1", `03-0${i + 1}T07:00`]));
  assert.deepEqual((await sendTwice(daily("A (24/28)", 1))).medicationsCreated, ["A"]);
  const longer = await sendTwice(daily("A (24/28)", 3));
  assert.deepEqual([longer.counts.inserted, longer.medicationsCreated], [2, ["A (24/28)"]]);
  assert.deepEqual(statuses(await sendTwice(daily("A (24/28)", 2))), ["duplicate", "duplicate"]);
  await sendTwice(daily("B (5/14)", 1));
  await call("POST", "/medications", { name: "B (5/14)", externalId: "m" });
  assert.deepEqual(statuses(await sendTwice(daily("B (5/14)", 2))), ["duplicate", "inserted"]);
  assert.equal((await doses()).length, 5);
});

test("marks that count up are days, however round, and two strengths stay two", async () => {
  const { sendTwice, doses } = account();
  const row = (name, day) => [name, "1", `03-${String(day).padStart(2, "0")}T07:00`];
  const file = medtimer(
    ...times(3, (i) => row(`Long (${24 + i}/100)`, 1 + i)),
    ...[1, 2, 10, 28].map((day) => row(`Short (${day}/5)`, day)),
    ...times(6, (i) => row(i < 3 ? "Duo (5/10)" : "Duo (10/10)", 1 + i)),
  );
  const { medicationsCreated } = await sendTwice(file);
  assert.deepEqual(medicationsCreated, ["Long", "Short", "Duo (5/10)", "Duo (10/10)"]);
  const alone = medtimer(row("Long (25/100)", 2), row("Short (10/5)", 10), row("Duo (5/10)", 1));
  assert.equal((await sendTwice(alone)).counts.duplicate, 3);
  assert.equal((await doses()).length, 13);
});

test("a medication that was deleted and made anew gets none of its doses again", async () => {
  const { call, send, doses, medications } = account();
  await send(medtimer(["A", "5", DUE]));
  await call("DELETE", `/medications/${(await medications())[0].id}`);
  await call("POST", "/medications", { name: "A", externalId: "m" });
  const later = medtimer(["A", "5", DUE], ["A", "5", "03-06T07:00"]);
  assert.deepEqual(statuses(await send(later)), ["duplicate", "inserted"]);
  assert.equal((await doses())[1].medicationId, (await medications())[0].id);
});

test("MedTimer's layouts of 6, 7, 8 and 9 columns agree, in any language", async () => {
  const { send, sendTwice, doses } = account();
  await sendTwice(sample("medtimer-six-columns.csv"));
  assert.deepEqual(pick(await doses(), "outcome", "takenAt", "utcOffset"), [
    ["taken", "2024-09-01T06:06:30.000Z", null],
    ["missed", null, null],
  ]);
  for (const [header, cells] of [
    ["", ""],
    ["Etiketten;", "a, b;"],
    ["Etiketten;Intervall;", "a;0:00;"],
    ["Etiketten;Intervall;Notizen;", "a;0:00;;"],
  ]) {
    const file = lines(
      `Zeit;Name;Dosis;Genommen;${header}Zeit (ISO 8601);Genommen (ISO 8601)`,
      `-;Amlodipine;5 mg;-;${cells}2024-09-01T06:00:00Z;2024-09-01T06:06:30Z`,
      `-;Amlodipine;5 mg;;${cells}2024-09-02T06:00:00Z;`,
    );
    for (const query of ["", "format=medtimer"])
      assert.deepEqual(statuses(await send(file, query)), ["duplicate", "duplicate"], header);
  }
});

test("a separator that shifts a missed reminder does not make it a taken one", async () => {
  const { send } = account();
  const file = `${sample("medtimer-six-columns.csv")}-;A;1;2;;2024-09-03T06:00:00Z;\n`;
  assert.equal(statuses(await send(file))[2], "invalid");
});

test("nor does a column that is missing make the dosage a medication", async () => {
  const file = lines(
    "Time;Dosage;Taken;Tags;Time (ISO 8601);Taken (ISO 8601)",
    "-;5 mg;;;2024-09-03T06:00:00Z;",
  );
  assert.equal((await account().refused(file))[0].code, "unknown_layout");
});

test("a name that is refused is not given to the medication of the next row", async () => {
  const data = await account().send(medtimer(["A\0", "1", DUE], ["A", "1", DUE]));
  assert.deepEqual([statuses(data), data.medicationsCreated], [["invalid", "inserted"], ["A"]]);
});

test("MedTimer's backup, whole or its list alone, has the doses of its CSV", async () => {
  const { send, sendTwice, refused, doses } = account();
  const data = await sendTwice(sample("medtimer-backup.json"));
  assert.deepEqual(statuses(data), ["inserted", "inserted", "inserted", "not_a_dose"]);
  assert.deepEqual(pick(data.entries, "line").flat(), [5, 6, 7, 8]);
  assert.deepEqual(pick(await doses(), "outcome", "takenAt", "note"), [
    ["taken", "2026-03-01T07:05:00.000Z", "with water"],
    ["skipped", null, null],
    ["missed", null, null],
  ]);
  const { events } = JSON.parse(sample("medtimer-backup.json"));
  events.list.push({ ...events.list[2], reminderType: "OUT_OF_STOCK" });
  events.list.push({ ...events.list[0], status: "DELETED" });
  const { counts } = await send(events);
  assert.deepEqual([counts.duplicate, counts.skipped], [3, 3]);
  // The CSV cannot tell skipped from missed, and its older layouts have no notes.
  const csv = lines(
    "Time;Name;Dosage;Taken;Time (ISO 8601);Taken (ISO 8601)",
    "-;Amlodipine;5 mg;-;2026-03-01T07:00:00Z;2026-03-01T07:05:00Z",
    "-;Amlodipine;5 mg;;2026-03-02T07:00:00Z;",
  );
  assert.deepEqual(statuses(await send(csv, "replace=true")), ["duplicate", "duplicate"]);
  const [issue] = await refused({ medicines: { version: 22, list: [{ medicine: {} }] } });
  assert.equal(issue.code, "unknown_layout");
});

test("Medisafe's dose history is in UTC, whatever the zone", async () => {
  const { sendTwice, doses, medications } = account();
  const file = lines(
    sample("medisafe-doses.csv").trim(),
    "41,Escitalopram,,2026-02-07 07:30:00,,snooze,1,pills,10 mg,",
    "41,Escitalopram,,2026-02-08 07:30:00,,taken,0.5,pills,10 mg,",
  );
  assert.equal(statuses(await sendTwice(file, "timeZone=Asia/Tokyo"))[4], "not_a_dose");
  assert.equal((await sendTwice(file)).counts.duplicate, 6);
  assert.deepEqual(pick(await doses(), "outcome", "takenAt", "amount"), [
    ["taken", "2026-02-02T07:41:12.000Z", 1],
    ["skipped", null, 1],
    ...times(3, () => ["missed", null, 1]),
    ["taken", "2026-02-08T07:30:00.000Z", 0.5],
  ]);
  assert.deepEqual(pick(await medications(), "name", "dose"), [["Escitalopram", "10 mg"]]);
});

const HEALTH_HEADER = "Date,Scheduled Date,Medication,Nickname,Dosage,Scheduled Dosage,Unit,Status";

test("Health Auto Export's JSON and CSV agree, though its CSV drops the seconds", async () => {
  const json = JSON.parse(sample("health-auto-export.json"));
  const start = "2026-03-11 1:30:25\u202fPM +0900";
  json.data.medications.push({
    displayText: "B",
    start,
    dosage: 2,
    units: "count",
    status: "Taken",
  });
  const csv = (first, last) =>
    lines(
      HEALTH_HEADER,
      `2026-03-09 07:12:${first} +0900,2026-03-09 07:00:00 +0900,Candesartan,,1.0,1.0,count,Taken`,
      "2026-03-10 07:00:00 +0900,2026-03-10 07:00:00 +0900,Candesartan,,,1.0,count,Not Interacted",
      `2026-03-11 13:30:${last} +0900,,B,,2.0,,count,Taken`,
    );
  for (const files of [
    [json, csv("40", "25"), csv("00", "00")],
    [csv("40", "25"), json],
    [csv("00", "00"), json],
  ]) {
    const { send, doses } = account();
    assert.equal((await send(files[0])).counts.inserted, 3);
    for (const file of files) assert.equal((await send(file)).counts.duplicate, 3);
    if (files[0] !== json) continue;
    assert.deepEqual(pick(await doses(), "outcome", "takenAt", "utcOffset"), [
      ["taken", "2026-03-08T22:12:40.000Z", "+09:00"],
      ["missed", null, "+09:00"],
      ["taken", "2026-03-11T04:30:25.000Z", "+09:00"],
    ]);
  }
});

test("that app posts straight to the route with a token of the scope write", async () => {
  const actor = unique("actor-");
  const phone = await site.token("write", "--actor", actor);
  const post = async (body) => {
    const headers = { authorization: `Bearer ${phone}`, "content-type": "application/json" };
    const response = await fetch(`${replica.url}/import`, { method: "POST", headers, body });
    assert.equal(response.status, 200);
    return (await response.json()).data;
  };
  const first = sample("health-auto-export.json");
  assert.equal((await post(first)).counts.inserted, 2);
  const later = await post(first.replace("Not Interacted", "Taken"));
  assert.deepEqual(statuses(later), ["duplicate", "updated"]);
  assert.equal((await post('{"data":{"medications":[]}}')).processed, 0);
  assert.equal((await post(sample("health-auto-export-metrics.json"))).counts.inserted, 2);
});

test("JSON that is cut off or malformed writes nothing, and names its line", async () => {
  const { refused, doses } = account();
  const whole = sample("health-auto-export.json");
  for (const [file, line] of [
    [whole.slice(0, whole.indexOf("Not Interacted")), 5],
    [whole.replace('"Not Interacted"', "Not"), 5],
    [whole.replace("[]},", "[]}"), 5],
    [`${whole}{}`, 9],
  ])
    assert.deepEqual(pick(await refused(file), "code", "line"), [["malformed_json", line]]);
  assert.deepEqual(await doses(), []);
});

test("a file typed by hand has its date and time apart, and units in its amounts", async () => {
  const { send, sendTwice, doses } = account();
  await sendTwice(sample("typed-by-hand.csv"), "timeZone=europe/madrid");
  assert.deepEqual(pick(await doses(), "takenAt", "amount", "unit", "utcOffset", "timeZone"), [
    ["2026-03-14T07:05:00.000Z", 500, "mg", "+01:00", "Europe/Madrid"],
    ["2026-03-14T19:10:00.000Z", 500, "mg", "+01:00", "Europe/Madrid"],
  ]);
  const resaved = lines(
    "Medicine;Date;Time;Amount;Unit",
    "Metformin;2026-03-14 00:00:00;8:05 a.m.;500mg;",
    "Metformin;46095;0,8402777778;500 MG;mg",
  );
  const again = await send(resaved, "timeZone=Europe/Madrid");
  assert.deepEqual(statuses(again), ["duplicate", "duplicate"]);
});

test("a header may state the unit of its amounts", async () => {
  const { sendTwice, doses } = account();
  const cells = ["500", "250 mg", "", "1 g"];
  const file = lines(
    "Medication,Date,Time,Dose (mg)",
    cells.map((cell, i) => `A,2026-07-0${i + 1},8:00,${cell}`),
  );
  assert.equal(statuses(await sendTwice(file, "timeZone=UTC"))[3], "invalid");
  for (const unit of ["[mg]", "（mg）"])
    assert.equal((await sendTwice(file.replace("(mg)", unit), "timeZone=UTC")).counts.duplicate, 3);
  assert.deepEqual(pick(await doses(), "amount", "unit"), [
    [500, "mg"],
    [250, "mg"],
    [null, null],
  ]);
});

test("what a typed row leaves open is not guessed", async () => {
  const { send, doses } = account();
  const file = lines(
    "Medication,Date,Time,Amount,Taken",
    "A,2026-07-01,12 p. m.,½ tablet,yes",
    "A,2026-07-02,12:30 a. m.,1,no",
    ...["2 x 500 mg", "2 500 mg", "1.000 IU", "5/10 mg"].map((n) => `A,2026-07-03,8:00,${n},yes`),
    "A,2026-07-04,,1,yes",
    "A,2026-07-05,8:00,1,",
  );
  const data = await send(file, "timeZone=Europe/Madrid");
  assert.deepEqual(
    data.entries.slice(2).map(({ issues }) => issues?.[0].code),
    [undefined, undefined, "ambiguous_number", undefined, "invalid_time", "invalid_choice"],
  );
  assert.deepEqual(pick(await doses(), "outcome", "takenAt", "scheduledFor", "amount"), [
    ["taken", "2026-07-01T10:00:00.000Z", null, 0.5],
    ["missed", null, "2026-07-01T22:30:00.000Z", 1],
    ...times(3, () => ["taken", "2026-07-03T06:00:00.000Z", null, null]),
  ]);
  const words = pick(await doses(), "doseTaken").slice(2);
  assert.deepEqual(words.flat().sort(), ["2 500 mg", "2 x 500 mg", "5/10 mg"]);
});

test("a status or a tick that denies a dose counts, beside any column of times", async () => {
  for (const [header, at] of [
    ["medication,takenAt", (day) => `A,2026-07-0${day} 08:00`],
    ["medication,scheduledFor,takenAt", (day) => `A,2026-07-0${day} 08:00,2026-07-0${day} 08:00`],
    ["Medication,Date,Time", (day) => `A,2026-07-0${day},8:00`],
  ])
    for (const [column, words] of [
      ["Status", ["Taken", "skipped", "Not taken"]],
      ["Taken?", ["✓", "skipped", "no"]],
      ["Skipped,Missed", ["no,", "felt sick,", "0,x"]],
      ["Taken,Skipped", ["x,", ",yes", "no,no"]],
    ]) {
      const { sendTwice, doses } = account();
      const rows = words.map((word, i) => `${at(i + 1)},${word}`);
      await sendTwice(lines(`${header},${column}`, rows), "timeZone=UTC");
      assert.deepEqual(pick(await doses(), "outcome", "takenAt"), [
        ["taken", "2026-07-01T08:00:00.000Z"],
        ["skipped", null],
        ["missed", null],
      ]);
    }
  for (const [columns, cells] of [
    ["Status", ""],
    ["Taken,Skipped", "yes,yes"],
  ]) {
    const unclear = lines(`Medication,Date,Time,${columns}`, `A,2026-07-01,8:00,${cells}`);
    assert.deepEqual(statuses(await account().send(unclear, "timeZone=UTC")), ["invalid"]);
  }
});

test("one date serves two clocks, unless midnight may lie between them", async () => {
  const { sendTwice, doses } = account();
  const file = lines(
    "Medication,Date,Scheduled time,Time,Status",
    "A,2026-07-01,8.00 pm,20:05 h,taken",
    "A,2026-07-02,8.00 Uhr,,missed",
    "A,2026-07-03,23:30,0:10,taken",
    "A,2026-07-04,8:00,,taken",
    "A,2026-07-05,8.3,8:05,taken",
    "A,2026-07-06,soon,,missed",
  );
  const { entries } = await sendTwice(file, "timeZone=UTC");
  assert.deepEqual(
    entries.slice(2).map(({ issues }) => issues.map(({ path }) => path).join()),
    ["takenAt", "takenAt", "scheduledFor", "scheduledFor"],
  );
  assert.deepEqual(pick(await doses(), "outcome", "takenAt", "scheduledFor"), [
    ["taken", "2026-07-01T20:05:00.000Z", "2026-07-01T20:00:00.000Z"],
    ["missed", null, "2026-07-02T08:00:00.000Z"],
  ]);
});

test("a row keeps its own offset, and has the zone only where the two agree", async () => {
  const { send, doses } = account();
  const at = ["01T08:00+02:00", "02T08:00-03:30", "03T08:00Z"];
  const file = lines("medication,takenAt", ...at.map((time) => `A,2026-07-${time}`));
  await send(file, "timeZone=Europe/Berlin");
  assert.deepEqual(pick(await doses(), "utcOffset", "timeZone"), [
    ["+02:00", "Europe/Berlin"],
    ["-03:30", null],
    ["+02:00", "Europe/Berlin"],
  ]);
});

test("with a format, a file of which no row can be read is refused with the cause", async () => {
  const { refused, medications } = account();
  for (const [file, format, cause] of [
    [sample("medisafe-doses.csv").replace("dose_status", "x"), "medisafe", /another format/],
    [sample("medtimer.csv"), "health-auto-export", /columns of the format health-auto-export/],
    [medtimer(), "medtimer", /after line 1/],
    [lines("medication,takenAt", "A,soon"), "semel", /Line 2, takenAt: Must be a date/],
    [sample("medtimer-backup.json"), "mytherapy", /JSON in the format medtimer/],
    [{ version: 22, list: [] }, "medtimer", /No entry of the file is a dose/],
    [{ data: { metrics: [{ data: [{}] }] } }, "health-auto-export", /is a measurement/],
  ])
    assert.match(
      (await refused(file, `format=${format}&timeZone=UTC&dateOrder=mdy`))[0].message,
      cause,
    );
  assert.deepEqual(await medications(), []);
});

test("all that has to be asked comes at once, with its line and its choices", async () => {
  const file = lines("DATE,TIME,WAIST,WEIGHT", "01/02/2026,07:00,,70", "02/02/2026,07:00,81,70");
  assert.deepEqual(pick(await account().refused(file), "path", "code", "line", "choices"), [
    ["dateOrder", "required", 2, ["dmy", "mdy"]],
    ["timeZone", "required", 2, null],
    ["weightUnit", "required", 2, ["kg", "lb", "st"]],
    ["lengthUnit", "required", 3, ["cm", "in"]],
  ]);
});
