// What the console stores and shows of an account's records, and moving them in and out.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { listAll, scratch, times } from "../support/semel.js";
import { isPost, marked, ok, sharedStage } from "./stage.js";

const enterStage = sharedStage();
const at = (clock, day = "01") => `2026-03-${day}T${clock}:00Z`;

async function enter(t) {
  const scene = enterStage(t);
  const { tab, post, actor } = scene;
  const medication = async (dose) =>
    (await post("/medications", { name: "Ramipril", dose, externalId: dose })).record;
  const { id } = await medication("5 mg");
  const dose = async (source, content, of = id) =>
    (await post(`/medications/${of}/intakes`, { source, externalId: source, ...content })).record;
  const open = (view, more = "") => tab.go(`${view}?actor=${actor}${more}`);
  return { ...scene, medication, dose, open, openDay: () => open("account", "&day=2026-03-01") };
}

const choose = (tab, label, content) =>
  tab.page
    .getByLabel(label)
    .setInputFiles({ name: "a file", mimeType: "text/plain", buffer: Buffer.from(content) });
const keep = (tab, number) => tab.role("group", `Record ${number}`).getByRole("button").click();

test("switching the outcome and back changes no time, and a year must be plausible", async (t) => {
  const { tab, call, dose, openDay } = await enter(t);
  const late = await dose("late", { takenAt: at("08:40"), scheduledFor: at("08:00") });
  const unplanned = await dose("unplanned", { takenAt: at("15:00") });
  await openDay();
  await tab.sees("taken · due 08:00");
  for (const [clock, { id, takenAt, scheduledFor }] of [
    ["08:40", late],
    ["15:00", unplanned],
  ]) {
    await tab.press(`Correct Ramipril 5 mg at ${clock}`);
    for (const outcome of ["Skipped", "Missed", "Taken"])
      await tab.field("Outcome").selectOption(outcome);
    await tab.field("Note").fill(`note ${clock}`);
    await tab.press("Save");
    await tab.losesSightOf("Correct this dose");
    const stored = await ok(call("GET", `/intakes/${id}`));
    assert.deepEqual(
      [stored.note, stored.takenAt, stored.scheduledFor],
      [`note ${clock}`, takenAt, scheduledFor],
    );
  }
  await tab.press("Correct Ramipril 5 mg at 08:40");
  for (const [values, text] of [
    [{ "Taken at": "0026-03-01T08:40" }, "Taken at: Check the year"],
    [{ "Taken at": "2026-03-01T08:40", "Due at": "2926-03-01T08:00" }, "Due at: Check the date"],
  ]) {
    await tab.fill(values);
    await tab.press("Save");
    await tab.sees(text);
  }
  await tab.press("Cancel");
  assert.equal((await ok(call("GET", `/intakes/${late.id}`))).version, 2);
});

test("two strengths are told apart, and a dose has a history", async (t) => {
  const { tab, call, dose, medication, openDay } = await enter(t);
  const { id } = await dose("a", { takenAt: at("08:00"), amount: 1 });
  await dose("b", { takenAt: at("20:00") }, (await medication("10 mg")).id);
  await ok(call("PATCH", `/intakes/${id}`, { amount: 2, note: marked("two") }));
  await openDay();
  await tab.press("Correct Ramipril 10 mg at 20:00");
  await tab.field("Medication").selectOption("Ramipril 5 mg");
  await tab.press("Cancel");
  await tab.press("History Ramipril 5 mg at 08:00");
  await tab.sees("Changed by On call");
  const [latest, first] = await tab
    .role("list", "Versions")
    .getByRole("listitem")
    .allTextContents();
  assert.ok(latest.endsWith(`Amount1 → 2Note– → ${marked("two")}`), latest);
  assert.match(first, /^Created by On call.*Ramipril 5 mg/);
  await tab.audit();
  await tab.press("Close");
});

test("Undo works while a dialog is open, and a write that outruns Cancel is told", async (t) => {
  const { tab, dose, openDay } = await enter(t);
  for (const clock of ["08:00", "20:00"]) await dose(clock, { takenAt: at(clock) });
  await openDay();
  await tab.press("Delete Ramipril 5 mg at 08:00");
  await tab.press("Correct Ramipril 5 mg at 20:00");
  await tab.press("Undo");
  await tab.field("Note").fill("sent");
  const held = tab.holdRequest((request) => request.method() === "PATCH");
  await tab.press("Save");
  const release = await held;
  await tab.press("Cancel");
  await release();
  await tab.sees("“Save” was sent before you cancelled, and went through.");
  await tab.link("Sunday 1 March: 2 taken").waitFor();
  assert.equal(tab.calls.filter(({ line }) => line.startsWith("DELETE")).length, 0);
});

test("measurements go by instant, share a chart whatever their spelling, and pair up", async (t) => {
  const { tab, page, post, openDay } = await enter(t);
  const entries = [
    ["weight", 70.1, "kg", "2026-03-02T08:00:00+09:00"],
    ["Weight", 70.0999984741211, "Kg", "2026-03-01T20:00:00-08:00"],
    ["blood_pressure_systolic", 131, "mmHg", at("07:00")],
    ["blood_pressure_diastolic", 85, "mmHg", at("07:00")],
    ["blood_pressure_systolic", 118, "mmHg", at("07:00", "03")],
    ["Diastolic", 76, "mmhg", at("07:00", "03")],
  ].map(([type, value, unit, measuredAt], i) => ({
    type,
    value,
    unit,
    measuredAt,
    externalId: `m-${i}`,
  }));
  await post("/ingest/measurements", { entries });
  await openDay();
  await tab.sees("The month's latest, 1 Mar 2026, 20:00 UTC-08:00");
  assert.deepEqual(await page.locator(".figure b").allTextContents(), ["118/76", "70.1"]);
  const line = await page
    .getByRole("img", { name: "Weight in Kg" })
    .locator(".line")
    .getAttribute("d");
  const [from, to] = [...line.matchAll(/,([\d.]+)/g)].map(([, y]) => y);
  assert.equal(from, to);
  assert.equal(await page.getByRole("img", { name: "Blood pressure" }).locator(".line").count(), 2);
  await tab.text("Each value").last().click();
  await tab.audit();
  await tab.press("History 70.1 kg, 2 Mar 2026, 08:00 UTC+09:00");
  await tab.sees("Created by On call");
  await tab.press("Close");
});

test("a chart of a part of the month says so", async (t) => {
  const { tab, post, openDay } = await enter(t);
  const rows = times(
    4100,
    (i) => `pulse,${60 + (i % 9)},bpm,${new Date(Date.parse(at("00:00")) + i * 6e5).toISOString()}`,
  );
  await post("/import", ["type,value,unit,measuredAt", ...rows].join("\n"));
  await openDay();
  await tab.sees("Partial: only since 1 Mar 2026, 16:40");
  await tab.press("Fetch the month's earlier values");
  await tab.losesSightOf("Partial");
});

test("keeping the untaken dose says what it hides, and only that is forced", async (t) => {
  const { tab, call, dose, open } = await enter(t);
  await dose("phone", { outcome: "missed", scheduledFor: at("08:00") });
  await dose("button", { takenAt: at("08:02") });
  await open("review");
  await keep(tab, 1);
  await tab.sees("Ramipril 5 mg, 1 Mar 2026, 08:02 UTC: taken");
  await tab.audit();
  assert.equal((await listAll(call, "/intakes")).length, 2);
  await tab.press("Merge all the same");
  await tab.sees("Nothing looks doubled");
  assert.deepEqual(
    (await listAll(call, "/intakes")).map(({ outcome }) => outcome),
    ["missed"],
  );
  await tab.page.getByRole("button", { name: "Unmerge" }).click();
  await keep(tab, 2);
  await tab.sees("Nothing looks doubled");
  const merges = tab.calls.filter(({ line }) => line.endsWith("/merge")).slice(-2);
  assert.deepEqual(
    merges.map(({ request }) => request.postDataJSON().force),
    [true, undefined],
  );
});

test("a merge that fails, a pair that is merged meanwhile, and a hidden dose that is deleted", async (t) => {
  const { tab, page, call, post, dose, open } = await enter(t);
  const [phone, button] = [
    await dose("phone", { takenAt: at("08:00") }),
    await dose("button", { takenAt: at("08:01") }),
  ];
  await open("review");
  await page.route("**/merge", (route) => route.abort());
  await keep(tab, 1);
  await tab.sees("Semel cannot be reached");
  assert.equal(await page.locator(".toast").count(), 0);

  await tab.press("These are distinct");
  await post(`/intakes/${phone.id}/merge`, { from: button.id });
  await tab.press("Yes, keep them apart");
  await tab.sees("meanwhile, so nothing was done");
  assert.deepEqual(tab.sent("POST /duplicates/dismiss"), []);

  await ok(call("DELETE", `/intakes/${button.id}`));
  await open("account", "&day=2026-03-01");
  await tab.press("Unmerge Ramipril 5 mg at 08:00");
  await tab.sees("1 hidden record did not come back");
});

test("an actor that is typed but not opened gets no action, and nothing is no success", async (t) => {
  const { tab, page, actor, open } = await enter(t);
  let downloads = 0;
  page.on("download", () => downloads++);
  await open("data");
  await tab.button(`Download backup of ${actor}`).waitFor();
  await tab.field("Actor").fill("nobody");
  assert.deepEqual(await page.getByRole("main").getByRole("button").allTextContents(), ["Open"]);
  assert.equal(await tab.text("Drop a file").count(), 0);
  await tab.press("Open");
  await tab.press("Download backup of nobody");
  await tab.sees("The account nobody has no records.");
  for (const [what, lacks] of [
    ["Doses, for a spreadsheet", "doses."],
    ["Both, as a FHIR bundle", "doses or measurements."],
  ]) {
    await tab.field("What").selectOption(what);
    await tab.press("Download export of nobody");
    await tab.sees(`The account nobody has no ${lacks}`);
  }
  assert.equal(downloads, 0);
  await tab.press("Erase the account of nobody…");
  await tab.field("Type the actor's name to confirm").fill("nobody");
  await tab.press("Erase for good");
  await tab.sees("Nothing was erased");
  await tab.press("Cancel");
});

test("a backup is restored, wherever it is dropped, and a cut one is not", async (t) => {
  const { tab, page, call, dose, actor, open } = await enter(t);
  await dose("a", { takenAt: at("08:00") });
  await open("data");
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    tab.press(`Download backup of ${actor}`),
  ]);
  assert.equal(file.suggestedFilename(), `semel-${actor}-backup.jsonl`);
  const backup = readFileSync(await file.path(), "utf8");
  await ok(call("DELETE", "/account"));
  await choose(tab, "Choose a backup", "medication,takenAt\n");
  await tab.sees("This is no backup of Semel's");
  await choose(tab, "Choose a backup", backup.replace(/[^\n]*\n$/, ""));
  await tab.sees("That was not accepted");
  await choose(tab, "Drop a file", backup);
  await tab.sees("Dry run: nothing is written yet");
  assert.deepEqual(await listAll(call, "/intakes"), []);
  await tab.audit();
  await tab.loseAnswer(isPost("/restore"));
  await tab.press(`Restore 2 records into ${actor}`);
  await tab.sees("It is safe to try again");
  await tab.press(`Restore 2 records into ${actor}`);
  await tab.sees(`Restored 2 records into ${actor}`);
  assert.equal((await listAll(call, "/intakes")).length, 1);
});

test("an import speaks of the file's own columns and of megabytes, and can be undone", async (t) => {
  const { tab, page, call, actor, open } = await enter(t);
  await open("data");
  const large = scratch("large-");
  writeFileSync(large, Buffer.alloc(2 ** 25 + 1, "a"));
  await page.getByLabel("Drop a file").setInputFiles(large);
  await tab.sees("It is larger than the 32 MB that Semel takes.");
  await choose(tab, "Drop a file", `Medication,Date\nAspirin,${at("08:00")}\nAspirin,never\n`);
  await tab.sees("Column “Date”: Must be a date");
  await tab.press(`Import 1 record into ${actor}`);
  await tab.button("Undo this import").waitFor();
  await tab.role("list", "Imports").waitFor();
  await page.reload();
  await tab.role("list", "Imports").getByRole("button").click();
  assert.equal(await tab.fact("Removed"), "2 records that it made");
  assert.equal((await listAll(call, "/intakes")).length, 1);
  await tab.audit();
  await tab.press("Undo the import");
  await tab.sees(/^Undone$/);
  assert.deepEqual(await listAll(call, "/intakes"), []);
});
