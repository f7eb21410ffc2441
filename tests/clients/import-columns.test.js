// POST /import: columns that change a row's meaning, the mapping, and each app's own faults.
import assert from "node:assert/strict";
import { test } from "node:test";
import { importer, lines, medtimer, pick, sample, statuses } from "../support/imports.js";
import { client, Site, unique } from "../support/semel.js";
import { replica } from "./doors.js";

const token = await Site.shared().token();
const account = () => importer(client(replica, token, unique("actor-")));
const BERLIN = "timeZone=Europe/Berlin";
const UTC = "timeZone=UTC";
const mapped = (mapping) => `${UTC}&mapping=${encodeURIComponent(JSON.stringify(mapping))}`;

/** A dose at eight on each day from 1 March, with one more column. */
const withColumn = (header, ...values) =>
  lines(
    `Medication,Date,Time,Amount,${header}`,
    values.map((value, i) => `Warfarin,2026-03-0${i + 1},08:00,5 mg,${value}`),
  );

test("a column that says whether a dose was given is read, and a harmless one is named", async () => {
  const { sendTwice, doses } = account();
  const { ignoredColumns } = await sendTwice(sample("sheet-given.csv"), BERLIN);
  assert.deepEqual(ignoredColumns, ["Pharmacy"]);
  assert.deepEqual(pick(await doses(), "outcome"), [["taken"], ["missed"]]);
  for (const [header, yes, no, outcome] of [
    ["Administered?", "TRUE", "FALSE", "missed"],
    ["Eingenommen", "ja", "nein", "missed"],
    ["Refused", "", "x", "skipped"],
    ["Status", "Given", "Held", "skipped"],
  ]) {
    const { send, doses } = account();
    await send(withColumn(header, yes, no), UTC);
    assert.deepEqual(pick(await doses(), "outcome"), [["taken"], [outcome]], header);
  }
});

test("an empty box or an unknown status is never a taken dose", async () => {
  const files = [
    withColumn("Given", "x", ""),
    lines("medication,takenAt,given", "A,2026-03-01 08:00,x", "A,2026-03-02 08:00,"),
    lines("medication,takenAt,status", "A,2026-03-01 08:00,taken", "A,2026-03-02 08:00,paused"),
  ];
  for (const file of files)
    assert.deepEqual(statuses(await account().send(file, UTC)), ["inserted", "invalid"], file);
});

test("a column under any header is asked about if its values may change a row", async () => {
  const { refused, doses } = account();
  for (const [header, ...values] of [
    ["OK?", "yes", "no"],
    ["Somministrato", "1", "0"],
    ["Result", "fine", "refused by patient"],
    ["", "✓", ""],
    ["Kto", "Anna", "Ben"],
    ["Tablets", "2", "1"],
    ["Clock", "CET", "EST"],
    ["Otettu", "kyllä", "ei"],
    ["Somministrato", "fatto", "saltato"],
    ["Verweigert", "", "verweigert"],
    ["Check", "+", "-"],
    ["Result", "swallowed", "spat out"],
    ["Reason", "", "refused by patient"],
    ["Reason not given", "", "asleep"],
    ["Notes", "fine", "not taken"],
    ["Dose", "1 tablet", "skipped"],
    ["Dosage", "5 mg", "5 mg (held)"],
    ["Type", "Dose", "Refill"],
    ["Time of day", "morning", "evening"],
    ["Slot", "AM", "PM", "Noon"],
    ["Wer", "anna", "ben"],
    ["Kind", "Anna", "Ben"],
    ["MRN", "10023", "10077"],
    ["Anzahl", "1", "2"],
  ]) {
    const [issue] = await refused(withColumn(header, ...values), UTC);
    assert.deepEqual(
      [issue.path, issue.code, issue.column],
      ["mapping", "required", header || "#5"],
    );
    assert.deepEqual(issue.values, values.filter(Boolean));
    assert.ok(issue.choices.includes("ignore"));
  }
  assert.deepEqual(await doses(), []);
});

test("harmless columns stay harmless", async () => {
  for (const [header, ...values] of [
    ["Pharmacy", "Central", "North"],
    ["Given by", "Anna", "Ben"],
    ["With food", "yes", "no"],
    ["Batch", "A123", "B456"],
    ["INR", "2.4", "2.9"],
    ["Remarks", "no side effects", "felt fine after lunch"],
    ["Wochentag", "Sun", "Mon"],
    ["Kind", "Tablet", "Capsule"],
    ["Type", "tablet", "liquid"],
    ["Reason", "headache", "fever"],
    ["Tageszeit", "morgens", "vormittags"],
    ["Remark", "with water", "after lunch"],
  ]) {
    const { counts, ignoredColumns } = await account().send(withColumn(header, ...values), UTC);
    assert.deepEqual([counts.inserted, ignoredColumns], [2, [header]]);
  }
});

test("a part of the day is read as AM or PM, and is harmless beside a clock of 24 hours", async () => {
  const sheet = (...rows) =>
    lines(
      "Medication,Date,Time,When",
      rows.map((row) => `A,2026-03-01,${row}`),
    );
  const { send, doses } = account();
  const file = sheet("2:00,night", "8:00,morning", "1:00,noon", "8:00,abends", "10:00,night");
  await send(file, mapped({ When: "amPm" }));
  const hours = (await doses()).map(({ takenAt }) => new Date(takenAt).getUTCHours());
  assert.deepEqual(hours, [2, 8, 13, 20, 22]);
  const plain = await account().send(sheet("2:00,night", "8:00,morning", "20:00,evening"), UTC);
  assert.deepEqual([plain.counts.inserted, plain.ignoredColumns], [3, ["When"]]);
});

test("a note or a reason is harmless beside an outcome, or once it is mapped", async () => {
  for (const file of [
    withColumn("Notes,Given", ",yes", "not taken,no"),
    withColumn("Given,Reason not given", "yes,", "no,asleep"),
  ]) {
    const { send, doses } = account();
    await send(file, UTC);
    assert.deepEqual(pick(await doses(), "outcome"), [["taken"], ["missed"]]);
  }
  const { counts } = await account().send(withColumn("Notes", "held"), mapped({ Notes: "note" }));
  assert.equal(counts.inserted, 1);
});

test("a mapping answers with a field, with the words of each outcome, or with ignore", async () => {
  const file = withColumn("OK?", "yes", "no");
  for (const [target, second] of [
    ["taken", "missed"],
    ["ignore", "taken"],
    [{ taken: ["Yes"], skipped: ["no"] }, "skipped"],
  ]) {
    const { sendTwice, doses } = account();
    const { ignoredColumns } = await sendTwice(file, mapped({ "ok?": target }));
    assert.deepEqual(ignoredColumns, target === "ignore" ? ["OK?"] : []);
    assert.deepEqual(pick(await doses(), "outcome"), [["taken"], [second]]);
  }
  const { refused } = account();
  for (const [mapping, code] of [
    [[], "invalid_type"],
    [{ "OK?": "perhaps" }, "invalid_choice"],
    [{ "OK?": { type: "pulse" } }, "invalid_choice"],
    [{ "OK?": "note", Amount: "note" }, "conflicting_fields"],
    [{ Fine: "taken" }, "unknown_column"],
    [{ Medication: "ignore" }, "unknown_layout"],
  ])
    assert.deepEqual(pick(await refused(file, mapped(mapping)), "path", "code"), [
      ["mapping", code],
    ]);
});

test("a token that can only write gets the whole question", async () => {
  const writer = await Site.shared().token("write");
  const { refused } = importer(client(replica, writer, unique("actor-")));
  const [{ column, values }] = await refused(withColumn("OK?", "yes", "no"), UTC);
  assert.deepEqual([column, values], ["OK?", ["yes", "no"]]);
});

test("a table that no layout knows is imported by a mapping", async () => {
  const { refused, sendTwice, measurements, doses } = account();
  const pressure = lines("My readings", "Datum;Zeit;SYS;DIA;Arm", "14.03.2026;7.30;118;76;links");
  const [issue] = await refused(pressure, UTC);
  assert.deepEqual([issue.line, issue.columns], [2, ["Datum", "Zeit", "SYS", "DIA", "Arm"]]);
  const [SYS, DIA] = ["systolic", "diastolic"].map((type) => ({ type, unit: "mmHg" }));
  const answer = await sendTwice(pressure, mapped({ Datum: "date", Zeit: "time", SYS, DIA }));
  assert.deepEqual(answer.ignoredColumns, ["Arm"]);
  assert.deepEqual(pick(await measurements(), "type", "value", "unit", "measuredAt").sort(), [
    ["diastolic", 76, "mmHg", "2026-03-14T07:30:00.000Z"],
    ["systolic", 118, "mmHg", "2026-03-14T07:30:00.000Z"],
  ]);
  const pills = lines("Mittel,Wann,Menge (mg)", "Ramipril,2026-03-14 08:00,5");
  await sendTwice(pills, mapped({ Mittel: "medication", Wann: "date", "Menge (mg)": "amount" }));
  assert.deepEqual(pick(await doses(), "amount", "unit"), [[5, "mg"]]);
});

test("of several people's rows, one person's are taken", async () => {
  const { refused, sendTwice, doses } = account();
  const file = sample("sheet-two-people.csv");
  assert.deepEqual(pick(await refused(file), "path", "choices"), [
    ["person", ["Mum", "Dad"]],
    ["timeZone", null],
  ]);
  assert.equal((await refused(file, `${UTC}&person=Gran`))[0].code, "invalid_choice");
  assert.deepEqual(statuses(await sendTwice(file, `${UTC}&person=dad`)), [
    "other_person",
    "inserted",
  ]);
  assert.deepEqual(pick(await doses(), "amount"), [[2]]);
  const named = withColumn("Kto", "Anna", "Ben", "");
  const query = `${mapped({ Kto: "person" })}&person=Ben`;
  assert.deepEqual(statuses(await account().send(named, query)), [
    "other_person",
    "inserted",
    "invalid",
  ]);
  assert.equal((await refused(withColumn("Für", "mum", "dad"), UTC))[0].path, "person");
  assert.equal((await account().send(withColumn("Patient", "Mum", "mum"), UTC)).counts.inserted, 2);
});

test("AM and PM count in a column of their own, and so does a zone", async () => {
  const { sendTwice, doses } = account();
  await sendTwice(sample("sheet-am-pm.csv"), BERLIN);
  assert.deepEqual(pick(await doses(), "takenAt").flat(), [
    "2026-03-01T19:00:00.000Z",
    "2026-03-01T23:15:00.000Z",
  ]);
  const clocks = ["8:00:00 AM,p.m.", "20:30,PM", "20:45,AM", "9:00,"];
  const file = lines(
    "Medication,Date,Time,",
    clocks.map((clock) => `A,2026-03-01,${clock}`),
  );
  const other = account();
  assert.deepEqual(statuses(await other.send(file, UTC)), [
    "inserted",
    "inserted",
    "invalid",
    "invalid",
  ]);
  assert.equal((await other.doses())[0].takenAt, "2026-03-01T20:00:00.000Z");
  const travelling = account();
  await travelling.sendTwice(withColumn("Time zone", "Asia/Tokyo", "-05:00"));
  assert.deepEqual(pick(await travelling.doses(), "takenAt", "utcOffset"), [
    ["2026-02-28T23:00:00.000Z", "+09:00"],
    ["2026-03-02T13:00:00.000Z", "-05:00"],
  ]);
});

test("an amount that is no one number is kept in words, and 8.30 is a time", async () => {
  const { sendTwice, doses } = account();
  const more = ["A,2026-03-02,0.25,1-2 tablets", "A,2026-03-03,18.05,half a tablet"];
  await sendTwice(sample("sheet-amounts-in-words.csv") + lines(more), UTC);
  assert.deepEqual(pick(await doses(), "takenAt", "doseTaken", "amount", "unit"), [
    ["2026-03-01T08:30:00.000Z", "2 x 500 mg", null, null],
    ["2026-03-01T12:00:00.000Z", "8/500 mg", null, null],
    ["2026-03-02T00:25:00.000Z", "1-2 tablets", null, null],
    ["2026-03-03T18:05:00.000Z", "half a tablet", null, null],
  ]);
});

test("an edited localTime in Semel's own sheet is not dropped in silence", async () => {
  const { call, send } = account();
  await send(lines("medication,takenAt", "A,2026-03-14 08:05:20"), BERLIN);
  const { text } = await call("GET", "/export?format=csv");
  const edit = (time) => send(text.replace("2026-03-14 08:05:20", time));
  for (const same of ["3/14/26 8:05", "14.03.2026 08:05", ""])
    assert.deepEqual(statuses(await edit(same)), ["duplicate"]);
  const [entry] = (await edit("2026-03-14 09:30:00")).entries;
  assert.deepEqual([entry.status, entry.issues[0].path], ["skipped", "localTime"]);
});

test("MedTimer: a strength stays in its name, and a cycle of one day is a day", async () => {
  const { sendTwice, medications } = account();
  await sendTwice(sample("medtimer-strength.csv"));
  await sendTwice(sample("medtimer-one-day-cycle.csv"));
  await sendTwice(medtimer(["Entresto (49/51)", "1", "04-01T07:00"]));
  await sendTwice(medtimer(...[1, 2, 3].map((day) => ["Daily (1/1)", "1", `05-0${day}T07:00`])));
  assert.deepEqual(
    pick(await medications(), "name")
      .flat()
      .sort(),
    ["Daily", "Entresto (49/51)", "Methotrexate", "Vytorin (10/40)"],
  );
});

test("MedTimer: separators and line breaks in any cell lose no row", async () => {
  const { sendTwice, doses, medications } = account();
  await sendTwice(sample("medtimer-unquoted.csv"));
  await sendTwice(
    medtimer(
      ["Vitamin D; K2", "1", "04-01T07:00"],
      ["Ramipril", "1", "04-02T07:00", "04-02T07:01", "dizzy\n\nlater; fine"],
      ["Ramipril", "2; late", "04-03T07:00", "", "a;b;c\nd"],
      ["Ramipril", "1", "04-04T07:00"],
    ),
  );
  assert.deepEqual(pick(await doses(), "doseTaken", "takenAt", "note"), [
    ["1; with food", "2026-03-16T07:04:00.000Z", null],
    ["1", "2026-03-17T07:01:00.000Z", null],
    ["1", null, null],
    ["1", "2026-04-02T07:01:00.000Z", "dizzy\n\nlater; fine"],
    ["2; late", null, "a;b;c\nd"],
    ["1", null, null],
  ]);
  assert.deepEqual(pick(await medications(), "name").flat(), ["Ramipril", "Vitamin D; K2"]);
  const unreadable = sample("medtimer-unquoted.csv").replace("3/17/26 8:01 AM", "gestern");
  assert.equal(statuses(await account().send(unreadable))[1], "invalid");
});

test("openScale: values that cannot be percentages are asked about", async () => {
  const { refused, send, measurements } = account();
  const file = sample("openscale-muscle-as-weight.csv");
  const query = `${BERLIN}&weightUnit=lb`;
  assert.deepEqual(pick(await refused(file, query), "path", "choices"), [
    ["compositionUnit", ["percent", "weight"]],
  ]);
  assert.equal(
    (await send(file, `${query}&compositionUnit=percent&dryRun=true`)).counts.skipped,
    2,
  );
  await send(file, `${query}&compositionUnit=weight`);
  assert.deepEqual(pick(await measurements(), "unit").flat(), ["lb", "lb", "lb"]);
});

test("Health Auto Export: sleep counts for the day that it ends, and a longer night updates it", async () => {
  const { sendTwice, measurements } = account();
  const file = sample("health-auto-export-sleep.json");
  await sendTwice(file);
  assert.deepEqual(pick(await measurements(), "value", "unit", "measuredAt"), [
    [5.5, "hr", "2026-03-14T05:40:00.000Z"],
  ]);
  await sendTwice(file.replace("06:40", "07:40").replace("5.5", "6.5"));
  assert.deepEqual(pick(await measurements(), "value"), [[6.5]]);
});

test("a medication that an import makes gets each strength of its rows, in any order", async () => {
  const rows = ["5 mg", "5 mg", "10 mg"].map((dose, i) => `A,2026-03-0${i + 1} 08:00,${dose}`);
  for (const ordered of [rows, rows.toReversed()]) {
    const { call, sendTwice, doses } = account();
    const file = lines("medication,takenAt,Strength", ordered);
    const { id } = await sendTwice(file, mapped({ Strength: "medicationDose" }));
    assert.deepEqual(pick(await doses(), "medicationDose").flat(), ["5 mg", "5 mg", "10 mg"]);
    const { removed, kept } = (await call("DELETE", `/imports/${id}`)).data;
    assert.deepEqual([removed, kept], [4, 0]);
  }
});
