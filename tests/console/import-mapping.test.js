// The console asks what a file's columns mean, and settles what an import disagrees with.
import assert from "node:assert/strict";
import { test } from "node:test";
import { APPS, scheduled } from "../support/app-exports.js";
import { lines, pick } from "../support/imports.js";
import { listAll, times } from "../support/semel.js";
import { marked, stage } from "./stage.js";

const enter = stage();

const choose = ({ page }, text) =>
  page
    .getByLabel("Drop a file here")
    .setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer: Buffer.from(text) });

test("a doubtful column, whose rows, and an unknown table's columns are asked for", async (t) => {
  const { tab, token, call } = await enter(t);
  await tab.signIn(token);
  await tab.go("data?actor=alice");
  const rows = ["Mum,01T08:00Z,done it", "Mum,02T08:00Z,not today", "Dad,02T09:00Z,done it"];
  const dated = rows.map((row) => `A,${row.replace(",", ",2026-03-")},x1`);
  await choose(
    tab,
    lines(`medication,Patient,takenAt,Result,${marked("Batch").replaceAll(/[",]/g, "")}`, dated),
  );
  await tab.field("Column Result").selectOption("outcome");
  await tab.field("done it means").selectOption("taken");
  await tab.field("not today means").selectOption("skipped");
  await tab.audit();
  await tab.press("Use these columns");
  await tab.field("Whose rows").selectOption("Mum");
  await tab.press("Continue");
  await tab.sees("Dry run: nothing is written yet");
  assert.match(await tab.fact("Ignored columns"), /Batch/);
  await tab.press("Import 2 records into alice");
  await tab.sees("Imported into alice");
  assert.deepEqual(pick(await listAll(call, "/intakes"), "outcome"), [["skipped"], ["taken"]]);

  await choose(tab, lines("Wann;Puls", "2026-03-01T08:00Z;61"));
  await tab.field("Column Wann").selectOption("date");
  await tab.field("Column Puls").selectOption("a measurement");
  await tab.field("Type of Puls").fill("heart_rate");
  await tab.field("Unit of Puls").fill("bpm");
  await tab.press("Use these columns");
  await tab.press("Import 1 record into alice");
  await tab.sees("Imported into alice");
  const measured = await listAll(call, "/measurements");
  assert.deepEqual(pick(measured, "type", "value", "unit"), [["heart_rate", 61, "bpm"]]);
});

test("the review page takes a file's word, or keeps what is stored", async (t) => {
  const { tab, token, call } = await enter(t);
  const post = (doses) => call("POST", "/import?timeZone=UTC", APPS.mytherapy(doses));
  const history = times(4, (i) => scheduled("A", i + 1));
  await post(history);
  await post([{ ...history[0], state: "missed" }, history[2], { ...history[3], amount: 2 }]);
  await tab.signIn(token);
  await tab.go("review?actor=alice");
  await tab.sees("The app no longer has this record");
  await tab.audit();
  for (const [title, label] of [
    ["An imported file has this dose as missed", "Keep what is stored"],
    ["An imported file has this record otherwise", "Take the file's version"],
    ["The app no longer has this record", "Delete it here too"],
  ]) {
    const card = tab.page.locator(".card", { hasText: title });
    await card.getByRole("button", { name: label }).click();
    await card.waitFor({ state: "detached" });
  }
  await tab.sees("Nothing looks doubled");
  assert.deepEqual(pick(await listAll(call, "/intakes"), "outcome", "amount"), [
    ["taken", 2],
    ["taken", 1],
    ["taken", 1],
  ]);
});
