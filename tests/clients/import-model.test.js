// Edits a history as an app would, and imports each export in turn. Whatever the account has that the
// app does not, or has otherwise, must be in the review queue.
import assert from "node:assert/strict";
import { test } from "node:test";
import { APPS, asNeeded, march, MINUTE, scheduled } from "../support/app-exports.js";
import { must, queuePages } from "../support/duplicates.js";
import { importer } from "../support/imports.js";
import { client, long, seeded, Site, unique } from "../support/semel.js";
import { replica } from "./doors.js";

const token = await Site.shared().token();
const SEEDS = long ? 40 : 2;
const EXPORTS = 10;

/** Each medication has an amount of its own, by which its doses are known under any name. */
class App {
  names = ["Ramipril", "Metformin", "Paracetamol"];
  doses = [];
  day = 0;
  edits = 0;

  constructor(random) {
    this.random = (below) => Math.floor(random() * below);
    for (let i = 0; i < 3; i++) this.live();
  }

  live() {
    const day = ++this.day;
    for (const amount of [1, 2]) {
      const state = ["taken", "taken", "skipped", "missed"][this.random(4)];
      this.doses.push(scheduled("", day, { amount, state }));
    }
    if (this.random(2))
      this.doses.push({ ...asNeeded("", march(day, 12 + this.random(9))), amount: 3 });
  }

  /** A file cannot show that the first or last dose of a history was deleted, so others are. */
  edit() {
    const { random, doses } = this;
    const dose = doses[random(doses.length)];
    const time = (each) => each.due ?? each.at;
    const isInner =
      doses.some((each) => time(each) < time(dose)) &&
      doses.some((each) => time(each) > time(dose));
    const rename = (old) => (random(2) ? `${old} ${++this.edits}` : `Brand${++this.edits}`);
    [
      () => (this.names[dose.amount - 1] = rename(this.names[dose.amount - 1])),
      () => (dose.at += (1 + random(170)) * MINUTE * (random(2) ? 1 : -1)),
      () => dose.due && (dose.state = random(2) ? "skipped" : "missed"),
      () => (dose.state = "taken"),
      () => isInner && doses.splice(doses.indexOf(dose), 1),
      () => this.live(),
    ][random(6)]();
  }

  rows = () => this.doses.map((dose) => ({ ...dose, name: this.names[dose.amount - 1] }));
}

const keyOf = (amount, due, at, state) =>
  `${amount} ${due ?? at} ${state} ${state === "taken" ? at : ""}`;
const storedKey = ({ amount, doseTaken, scheduledFor, takenAt, outcome }) =>
  keyOf(
    amount ?? doseTaken,
    scheduledFor && Date.parse(scheduledFor),
    Date.parse(takenAt),
    outcome,
  );

function check(app, stored, groups, context) {
  const queued = new Set(groups.flatMap(({ ids }) => ids));
  const isQueued = ({ id, medicationId }) => queued.has(id) || queued.has(medicationId);
  const lacking = app.doses.map(({ amount, due, at, state }) => keyOf(amount, due, at, state));
  for (const dose of stored.toSorted((a, b) => isQueued(a) - isQueued(b))) {
    const place = lacking.indexOf(storedKey(dose));
    if (place >= 0) lacking.splice(place, 1);
    else assert.ok(isQueued(dose), `${context}: doubled or wrong: ${JSON.stringify(dose)}`);
  }
  const slotOf = (key) => key.split(" ").slice(0, 2).join();
  const disputed = stored.filter(isQueued).map((dose) => slotOf(storedKey(dose)));
  for (const key of lacking) assert.ok(disputed.includes(slotOf(key)), `${context}: lost: ${key}`);
}

for (const [format, write] of Object.entries(APPS))
  test(`${format}: no dose is doubled, wrong or lost without being in the queue`, async () => {
    for (let seed = 1; seed <= SEEDS; seed++) {
      const app = new App(seeded(seed * 100 + format.length));
      const { call, send, doses } = importer(client(replica, token, unique("actor-")));
      for (let turn = 0; turn < EXPORTS; turn++) {
        await send(write(app.rows()), "timeZone=UTC");
        const groups = (await queuePages(call)).flatMap((page) => page.groups);
        check(app, await doses(), groups, `seed ${seed}, export ${turn}`);
        // An open doubt about a medication would excuse all its doses from here on.
        for (const { code, ids, importId } of groups.filter(({ kind }) => kind === "medication"))
          if (ids.length > 1)
            await must(call, "POST", `/medications/${ids[0]}/merge`, { from: ids[1] });
          else if (code === "renamed")
            await must(call, "POST", "/duplicates/accept", { id: ids[0], importId });
        const left = (await queuePages(call)).flatMap((page) => page.groups);
        check(app, await doses(), left, `seed ${seed}, export ${turn}, settled`);
        for (let edits = 1 + app.random(3); edits > 0; edits--) app.edit();
      }
    }
  });
