// What release 0.2.0 stored gains a history, and its imports' local times are read the same.
import assert from "node:assert/strict";
import { test } from "node:test";
import { exported, readSheet } from "../support/exports.js";
import { app, hour } from "../support/records.js";
import { buildRelease } from "../support/release.js";
import { binary, client, listAll, Site } from "../support/semel.js";

/** Runs `before` against the release, and `after` against this build with what that returned. */
async function upgrade(t, before, after) {
  const site = await Site.fresh(undefined, await buildRelease("0.2.0"));
  const old = await site.serve();
  const token = await site.token();
  const kept = await before((actor) => app(client(old, token, actor))).finally(() => old.stop());
  site.program = binary;
  const replica = await site.serve();
  t.after(() => replica.stop());
  await after((actor) => app(client(replica, token, actor)), kept);
}

// Half an hour of summer time, a lost day, changes at midnight and for Ramadan, "winter time",
// offsets with seconds, and years for which a zone's file has only a rule.
const YEARS = {
  "Europe/Berlin": [1893, 1945, 2025, 2040],
  "Europe/Dublin": [2025, 2041],
  "America/New_York": [2025, 2100],
  "America/Havana": [2025],
  "America/Santiago": [2025, 2045],
  "America/Nuuk": [2023, 2042],
  "Australia/Lord_Howe": [2025, 2039],
  "Pacific/Apia": [2011],
  "Africa/Casablanca": [2025],
  "Africa/Cairo": [2043],
  "Asia/Kathmandu": [1985, 1986],
  "Antarctica/Troll": [2025],
};

/** Each half hour of the days around a change of the clocks. */
function wallTimes(timeZone) {
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  const offset = (instant) => format.format(instant).split(" ").at(-1);
  const walls = new Set();
  for (const year of YEARS[timeZone])
    for (let day = Date.UTC(year, 0); day < Date.UTC(year + 1, 0); day += 864e5)
      if (offset(day) !== offset(day + 864e5))
        for (let wall = day - 6 * 36e5; wall < day + 40 * 36e5; wall += 18e5)
          walls.add(new Date(wall).toISOString().slice(0, 16).replace("T", " "));
  return [...walls];
}

test("repeated and omitted local times are read as 0.2.0 read them", (t) => {
  async function load(open, zone, actor) {
    const own = open(actor);
    const rows = wallTimes(zone).map((wall) => `Zinc,skipped,${wall},${wall}\n`);
    const file = `medication,outcome,scheduledFor,note\n${rows.join("")}`;
    const { counts, entries } = await own.must("POST", `/import?timeZone=${zone}`, file);
    const doses = (await listAll(own.call, "/intakes")).map(
      (dose) => `${dose.note} ${dose.scheduledFor} ${dose.utcOffset} ${dose.timeZone}`,
    );
    const doubts = entries.filter((entry) => /ambiguous_local_time/.test(JSON.stringify(entry)));
    return { counts, reading: { doses: doses.sort(), doubts: doubts.map(({ line }) => line) } };
  }
  const zones = Object.keys(YEARS);
  return upgrade(
    t,
    (open) => Promise.all(zones.map((zone) => load(open, zone, zone))),
    async (open, old) => {
      for (const [i, zone] of zones.entries()) {
        assert.ok(old[i].reading.doubts.length || zone === "Asia/Kathmandu", zone);
        const again = await load(open, zone, zone);
        assert.equal(again.counts.duplicate, old[i].counts.inserted, zone);
        assert.deepEqual(again.reading, old[i].reading);
        assert.deepEqual((await load(open, zone, `new ${zone}`)).reading, old[i].reading);
      }
    },
  );
});

test("a dose that 0.2.0 stored keeps its strength, and gains a history", (t) =>
  upgrade(
    t,
    async (open) => {
      const own = open("alice");
      const medication = await own.add("medications", 0, { externalId: "m", dose: "5 mg" });
      const first = await own.add("intakes", 1, { amount: 1 });
      await own.add("intakes", 48);
      return { medication, first, revised: await own.add("intakes", 48, { revision: 1 }) };
    },
    async (open, { medication, first, revised }) => {
      const own = open("alice");
      const strengths = async () =>
        readSheet(await exported(own.call, {})).map((row) => row.medicationDose);
      const oldest = async ({ id }) =>
        (await own.must("GET", `/intakes/${id}/history`)).versions.at(-1);
      assert.deepEqual(await strengths(), ["5 mg", "5 mg"]);
      await own.must("PATCH", `/medications/${medication.id}`, {
        dose: "10 mg",
        doseSince: hour(24),
      });
      assert.deepEqual(await strengths(), ["5 mg", "10 mg"]);
      assert.equal((await own.read("intakes", first)).medicationDose, "5 mg");
      for (const [record, action, by] of [
        [first, "created", first.createdBy],
        [revised, "updated", null],
      ]) {
        const { version, updatedAt: at } = record;
        assert.deepEqual(await oldest(record), { version, action, at, by, byName: null, record });
      }
    },
  ));
