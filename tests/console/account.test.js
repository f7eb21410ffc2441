// An account's calendar, its doses and its measurements.
import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../support/semel.js";
import { marked, ok, stage } from "./stage.js";

const enter = stage();
const NAME = marked("Metformin");

/** A tenant whose actor has the medication NAME. `dose` resolves to a new dose of it. */
async function withMedication(t, options) {
  const scene = await enter(t, options);
  const { record } = await scene.post("/medications", { name: NAME, externalId: "m" });
  const dose = async (externalId, content) =>
    (await scene.post(`/medications/${record.id}/intakes`, { externalId, ...content })).record;
  return { ...scene, dose };
}

test("a month shows doses on their own local days, and new ones by themselves", async (t) => {
  const actor = marked("alice");
  const { tab, page, token, dose, post, call } = await withMedication(t, { actor });
  await dose("tokyo", { takenAt: "2026-03-01T08:00:00+09:00", note: marked("with food") });
  await dose("zone", { takenAt: "2026-03-01T16:00:00Z", timeZone: "Asia/Tokyo" });
  await dose("skip", { outcome: "skipped", scheduledFor: "2026-03-02T20:00:00+09:00" });
  await dose("miss", { outcome: "missed", scheduledFor: "2026-03-31T22:00:00-08:00" });
  await dose("before", { takenAt: "2026-02-28T23:00:00-08:00" });
  for (const [day, type, value, unit] of [
    [3, "weight", 70.5, "kg"],
    [9, "weight", 69, "kg"],
    [9, "weight", 152, "lb"],
    [4, marked("mood"), 3, marked("stars")],
  ]) {
    const measuredAt = `2026-03-0${day}T07:00:00Z`;
    await post("/measurements", { externalId: unit + day, type, value, unit, measuredAt });
  }
  await tab.signIn(token);
  await tab.link("Account").click();
  await tab.field("Actor").fill(actor);
  await page.keyboard.press("Enter");
  await tab.text("No doses in this month").getByRole("link", { name: "March 2026" }).click();
  await tab.link("Tuesday 31 March: 1 missed").waitFor();
  await tab.link("Monday 2 March: 1 taken, 1 skipped").click();
  await page.keyboard.press("ArrowLeft");
  assert.equal(await page.locator(":focus").getAttribute("aria-label"), "Sunday 1 March: 1 taken");
  await page.keyboard.press("Enter");
  await tab.sees(marked("with food"));
  assert.match(await page.locator(".doses time").innerText(), /^08:00\s+UTC\+09:00$/);
  for (const chart of [
    "weight in kg: 2 values, 69 to 70.5",
    "weight in lb: 1 value",
    `${marked("mood")} in ${marked("stars")}: 1 value`,
  ])
    await tab.role("img", chart).waitFor();
  await tab.audit();

  await page.reload();
  await tab.sees(marked("with food"));
  const late = await dose("late", { takenAt: "2026-03-01T21:00:00+09:00", note: "from afar" });
  await tab.sees("from afar");
  await tab.link("Sunday 1 March: 2 taken").waitFor();
  await ok(call("DELETE", `/intakes/${late.id}`));
  await tab.losesSightOf("from afar");
  await tab.link("Previous month").click();
  await tab.link("Saturday 28 February: 1 taken").waitFor();
  await page.goBack();
  await tab.sees(marked("with food"));
  await ok(call("DELETE", "/account"));
  await tab.sees("This account has no doses");
});

test("a correction is saved once, and never over someone else's", async (t) => {
  const { tab, token, dose, call } = await withMedication(t);
  const { id } = await dose("d", { takenAt: "2026-03-01T08:00:30+09:00", amount: 500, unit: "mg" });
  const stored = () => ok(call("GET", `/intakes/${id}`));
  await tab.signIn(token);
  await tab.go("account?actor=alice&day=2026-03-01");
  await tab.press(`Correct ${NAME} at 08:00`);
  await tab.fill({ Amount: "2,5", Note: marked("half") });
  await tab.press("Save");
  await tab.sees("with a point and no comma");
  await tab.audit();
  await tab.field("Amount").fill("250");
  await tab.loseAnswer((request) => request.method() === "PATCH");
  await tab.press("Save");
  await tab.sees("Semel cannot be reached");
  await tab.press("Save");
  await tab.losesSightOf("Correct this dose");
  await tab.sees("250 mg");
  const { version, amount, note, takenAt } = await stored();
  assert.deepEqual([version, amount, note], [2, 250, marked("half")]);
  assert.equal(takenAt, "2026-02-28T23:00:30.000Z");

  await tab.press(`Correct ${NAME} at 08:00`);
  await tab.field("Taken at").fill("2026-03-01T09:15");
  await tab.press("Save");
  await tab.press(`Correct ${NAME} at 09:15`);
  assert.equal((await stored()).takenAt, "2026-03-01T00:15:00.000Z");
  await ok(call("PATCH", `/intakes/${id}`, { amount: 750 }));
  await tab.field("Amount").fill("1");
  await tab.press("Save");
  await tab.sees("was changed elsewhere");
  assert.equal((await stored()).amount, 750);
  await tab.sees("750 mg");
  await tab.press("Cancel");

  await tab.press(`Correct ${NAME} at 09:15`);
  await tab.field("Outcome").selectOption("Skipped");
  await tab.press("Save");
  await tab.link("Sunday 1 March: 1 skipped").waitFor();
  const skipped = await stored();
  assert.deepEqual(
    [skipped.takenAt, skipped.scheduledFor, skipped.utcOffset],
    [undefined, "2026-03-01T00:15:00.000Z", "+09:00"],
  );
});

test("a deletion is sent after 10 s, unless it is undone or the dose has changed", async (t) => {
  const { tab, page, token, dose, call } = await withMedication(t);
  const at = (clock) => dose(clock, { takenAt: `2026-03-01T${clock}:00Z` });
  const [kept, gone, changed] = [await at("08:00"), await at("12:00"), await at("20:00")];
  const statusOf = async ({ id }) => (await call("GET", `/intakes/${id}`)).status;
  const deletions = () => tab.calls.filter(({ line }) => line.startsWith("DELETE")).length;
  await tab.stopClock();
  await tab.signIn(token);
  await tab.go("account?actor=alice&day=2026-03-01");
  await tab.press(`Delete ${NAME} at 08:00`);
  await tab.link("Sunday 1 March: 2 taken").waitFor();
  await page.clock.runFor(9900);
  await page.keyboard.press("Enter");
  await tab.link("Sunday 1 March: 3 taken").waitFor();

  await tab.button(`Delete ${NAME} at 12:00`).dblclick();
  await tab.link("Sunday 1 March: 2 taken").waitFor();
  await tab.press(`Delete ${NAME} at 20:00`);
  await ok(call("PATCH", `/intakes/${changed.id}`, { note: "corrected on the phone" }));
  await tab.link("Tokens").click();
  await page.clock.runFor(9900);
  assert.equal(deletions(), 0);
  await page.clock.runFor(100);
  await tab.sees("was changed meanwhile, so it was not deleted");
  await until(async () => (await statusOf(gone)) === 410, "the deletion");
  assert.deepEqual([await statusOf(kept), await statusOf(changed), deletions()], [200, 200, 2]);
});

test("a bound token that only reads sees its account, and nothing that changes it", async (t) => {
  const { tab, page, dose, narrow } = await withMedication(t);
  for (const id of ["a", "b"]) await dose(id, { takenAt: "2026-03-01T08:00:00Z" });
  await tab.signIn(await narrow(["read"], { actorId: "alice" }));
  const buttons = () => page.getByRole("main").getByRole("button").allTextContents();
  await tab.go("account?actor=bob&day=2026-03-01");
  await tab.sees(NAME);
  assert.deepEqual(await buttons(), ["History", "History"]);
  await tab.link("Review").click();
  await tab.role("group", "Record 2").waitFor();
  assert.deepEqual(await buttons(), []);
  await tab.link("Data").click();
  await tab.role("heading", "Export").waitFor();
  assert.deepEqual(await buttons(), ["Download export of alice"]);
});

test("a time that is corrected across a change of the clocks stays in the dose's zone", async (t) => {
  const { tab, token, dose, call } = await withMedication(t);
  const timeZone = "Europe/Berlin";
  const cases = [
    [{ takenAt: "2026-03-28T07:00:00Z", timeZone }, "08:00", "03-30T08:00", "03-30T06:00"],
    [{ takenAt: "2026-03-28T09:00:00+01:00", timeZone }, "09:00", "03-29T01:30", "03-29T00:30"],
    [{ takenAt: "2026-03-28T10:00:00+09:00", timeZone }, "10:00", "03-30T10:00", "03-30T01:00"],
  ];
  await tab.signIn(token);
  await tab.go("account?actor=alice&day=2026-03-28");
  for (const [content, clock, typed, meant] of cases) {
    const { id } = await dose(clock, content);
    await tab.press(`Correct ${NAME} at ${clock}`);
    await tab.field("Taken at").fill(`2026-${typed}`);
    await tab.press("Save");
    await tab.losesSightOf("Correct this dose");
    await tab.sees(`The dose is now on ${typed < "03-30" ? "Sunday 29" : "Monday 30"} March 2026`);
    assert.equal((await ok(call("GET", `/intakes/${id}`))).takenAt, `2026-${meant}:00.000Z`);
  }
});

test("a month without measurements leads to the latest", async (t) => {
  const { tab, token, post } = await enter(t);
  const weight = { type: "weight", value: 70, unit: "kg", measuredAt: "2024-09-30T23:00:00-08:00" };
  await post("/measurements", { externalId: "w", ...weight });
  await tab.signIn(token);
  await tab.go("account?actor=alice");
  await tab.link("September 2024").click();
  await tab.role("img", "weight in kg: 1 value").waitFor();
  assert.equal(await tab.text("No measurements").count(), 0);
});
