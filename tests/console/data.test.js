// Import, export, backup and erasure.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { listAll } from "../support/semel.js";
import { isPost, marked, stage } from "./stage.js";

const enter = stage();
const NAME = marked("Metformin");
const cell = (text) => `"${text.replaceAll('"', '""')}"`;

async function drop({ page }, name, text) {
  const dataTransfer = await page.evaluateHandle(
    ([name, text]) => {
      const transfer = new globalThis.DataTransfer();
      transfer.items.add(new File([text], name));
      return transfer;
    },
    [name, text],
  );
  await page
    .getByRole("heading", { name: "Export", exact: true })
    .dispatchEvent("drop", { dataTransfer });
}

const choose = ({ page }, buffer) =>
  page
    .getByLabel("Drop a file here")
    .setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer });

async function download(tab, label) {
  const [file] = await Promise.all([tab.page.waitForEvent("download"), tab.press(label)]);
  return [file.suggestedFilename(), readFileSync(await file.path(), "utf8")];
}

test("a file dropped anywhere is asked about, tried, and imported once", async (t) => {
  const { tab, token, call } = await enter(t);
  const rows = ["1/3/2026,08:00,500 mg", "2/3/2026,never,500 mg", "3/3/2026,08:00,500 mg"];
  const file = `medication,date,time,amount\n${rows.map((r) => `${cell(NAME)},${r}\n`).join("")}`;
  await tab.signIn(token);
  await tab.go("data?actor=alice");
  await drop(tab, marked("history.csv"), file);
  await tab.field("Date order").selectOption("dmy");
  await tab.field("Time zone").fill("Asia/Nowhere");
  await tab.press("Continue");
  await tab.sees("An answer does not fit");
  assert.equal(await tab.page.locator("[aria-invalid]").getAttribute("name"), "timeZone");
  await tab.field("Time zone").fill("Asia/Tokyo");
  await tab.press("Continue");
  const problems = tab.role("table", "Rows to look at").getByRole("cell");
  await tab.sees("Dry run: nothing is written yet");
  assert.deepEqual((await problems.allTextContents()).slice(0, 2), ["3", "Skipped"]);
  assert.equal(await tab.fact("New medications"), NAME);
  await tab.sees("Time zone: Asia/Tokyo");
  assert.deepEqual(await listAll(call, "/intakes"), []);
  await tab.audit();

  await tab.loseAnswer(isPost("/import"));
  await tab.press("Import 2 records into alice");
  await tab.sees("It is safe to try again");
  const held = tab.holdRequest(isPost("/import"));
  await tab.button("Import 2 records into alice").dblclick();
  await tab.role("progressbar", "Progress").waitFor();
  (await held)();
  await tab.sees("Imported into alice");
  assert.match(await tab.role("list", "Counts").innerText(), /^2\s+New\s+1\s+Skipped$/);
  const times = (await listAll(call, "/intakes")).map(({ takenAt }) => takenAt);
  assert.deepEqual(times, ["2026-03-02T23:00:00.000Z", "2026-02-28T23:00:00.000Z"]);
});

test("a unit and an encoding are asked for, and a file that is no table is refused", async (t) => {
  const { tab, call, narrow } = await enter(t);
  await tab.signIn(await narrow(["write"], { actorId: "alice" }));
  await choose(tab, Buffer.from("Dear doctor,\nall is well.\n"));
  const asksPlainly = async (label) => {
    await tab.field(label).waitFor();
    assert.equal(await tab.text(/parameter|Content-Type/).count(), 0, label);
  };
  await asksPlainly("Layout");
  const file = "type,value,measuredAt,note\nweight,150,2026-03-01T07:00:00Z,après\n";
  await choose(tab, Buffer.from(file, "latin1"));
  await asksPlainly("Encoding");
  await tab.field("Encoding").fill("windows-1252");
  await tab.press("Continue");
  await asksPlainly("Unit of weight");
  await tab.field("Unit of weight").selectOption("lb");
  await tab.press("Continue");
  await tab.press("Import 1 record into alice");
  await tab.sees("Imported into alice");
  const [{ value, unit, note }] = await listAll(call, "/measurements");
  assert.deepEqual([value, unit, note], [150, "lb", "après"]);
});

test("exports and the backup are downloads, and erasure asks for the actor's name", async (t) => {
  const actor = marked("alice");
  const { tab, token, call, post } = await enter(t, { actor });
  await post("/medications", { name: NAME, externalId: "m" });
  // The tab is in Berlin, where all of these are on 2 March. By its own clock only the second is.
  for (const takenAt of [
    "2026-03-01T22:30:00-05:00",
    "2026-03-02T00:30:00+01:00",
    "2026-03-03T00:30:00+09:00",
  ])
    await post("/ingest/bridge", { medicationName: NAME, externalId: takenAt, takenAt });
  await tab.signIn(token);
  await tab.go(`data?${new URLSearchParams({ actor })}`);
  const whole = await call("GET", "/export?format=csv");
  assert.deepEqual(await download(tab, `Download export of ${actor}`), [
    "semel-alice-b-data-planted-amp-b-é-intakes.csv",
    whole.text,
  ]);
  await tab.field("What").selectOption("Both, as a FHIR bundle");
  await tab.fill({ "First day": "2026-03-02", "Last day": "2026-03-02" });
  const { entry } = JSON.parse((await download(tab, `Download export of ${actor}`))[1]);
  const taken = entry.flatMap(({ resource }) => resource.effectiveDateTime ?? []);
  assert.deepEqual(taken.map(Date.parse), [Date.parse("2026-03-01T23:30:00Z")]);
  const [, backup] = await download(tab, `Download backup of ${actor}`);

  await tab.press(`Erase the account of ${actor}…`);
  await tab.field("Type the actor's name to confirm").fill("alice");
  await tab.press("Erase for good");
  await tab.sees("That is not this account's actor");
  assert.equal((await listAll(call, "/intakes")).length, 3);
  await tab.audit();
  await tab.field("Type the actor's name to confirm").fill(actor);
  await tab.press("Erase for good");
  await tab.sees("is erased");
  assert.deepEqual(await listAll(call, "/intakes"), []);
  assert.equal((await call("POST", "/restore", backup)).status, 200);
  assert.equal((await listAll(call, "/intakes")).length, 3);
});

test("measurements and replacing are offered, and erasing one's own account signs out", async (t) => {
  const { tab, call, narrow } = await enter(t);
  const file = (amount) =>
    "medication,takenAt,amount,type,value,unit,measuredAt\n" +
    `A,2026-03-01T08:00:00Z,${amount},,,mg,\n,,,weight,70,kg,2026-03-01T07:00:00Z\n`;
  await call("POST", "/import", file(500));
  await tab.signIn(await narrow(["write", "account"], { actorId: "alice" }));
  await choose(tab, Buffer.from(file(250)));
  await tab.sees("This file adds nothing");
  await tab.text("Let the file replace what is stored").click();
  await tab.button("Import 1 record into alice").waitFor();
  await tab.text("Import its measurements too").click();
  await tab.press("Import 2 records into alice");
  await tab.sees("Imported into alice");
  assert.equal((await listAll(call, "/intakes"))[0].amount, 250);
  assert.equal((await listAll(call, "/measurements"))[0].value, 70);

  await tab.press("Erase the account of alice…");
  await tab.field("Type the actor's name to confirm").fill("alice");
  await tab.press("Erase for good");
  await tab.sees("You are signed out");
});

test("an import that ends after its view was left says how it ended", async (t) => {
  const { tab, page, token, call } = await enter(t);
  await tab.signIn(token);
  for (const [text, count] of [
    ["“Import 1 record into alice” may not have gone through. Semel cannot be reached.", 0],
    ["Imported into alice.", 1],
  ]) {
    await tab.go("data?actor=alice");
    await choose(tab, Buffer.from("medication,takenAt\nA,2026-03-01T08:00:00Z\n"));
    await tab.button("Import 1 record into alice").waitFor();
    if (!count) await page.route("**/import*", (route) => route.abort());
    const held = tab.holdRequest(isPost("/import"));
    await tab.press("Import 1 record into alice");
    const release = await held;
    await tab.link("Tokens").click();
    await tab.sees("Yours");
    await release();
    await tab.sees(text);
    assert.equal((await listAll(call, "/intakes")).length, count);
    await page.unrouteAll();
  }
});
