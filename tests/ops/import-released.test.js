// Files that each release imported add nothing here, also those that it misread.
import assert from "node:assert/strict";
import { test } from "node:test";
import { must, queuePages } from "../support/duplicates.js";
import { importer, lines, pick, sample } from "../support/imports.js";
import { buildRelease, RELEASES } from "../support/release.js";
import { client, Site } from "../support/semel.js";

const BERLIN = "timeZone=Europe/Berlin";
const HALF_DAYS = lines(
  "medication,takenAt,AM/PM",
  "A,2026-03-01 8:00,AM",
  "A,2026-03-01 8:00,PM",
  "A,2026-03-02 12:15,AM",
);
const GIVEN = lines("medication,takenAt,given", "A,2026-03-01 08:00,yes", "A,2026-03-02 08:00,no");
const SAMPLES = [
  ...["semel", "medtimer", "medtimer-pair", "medtimer-cycle", "medtimer-strength", "mytherapy"],
  ...["medtimer-one-day-cycle", "medisafe", "health-auto-export", "mytherapy-before"],
  ...["medisafe-doses", "typed-by-hand", "sheet-given", "sheet-am-pm", "medtimer-six-columns"],
].map((name) => sample(`${name}.csv`));
const FILES = [HALF_DAYS, GIVEN, ...SAMPLES, sample("medtimer-backup.json")];

for (const name of RELEASES)
  test(`what ${name} imported adds nothing, and what it misread is queued`, async (t) => {
    const site = await Site.fresh(undefined, await buildRelease(name));
    const token = await site.token();
    const accountOn = (replica, file) =>
      importer(client(replica, token, `a${FILES.indexOf(file)}`));
    const old = await site.serve();
    const taken = [];
    for (const file of FILES)
      if ((await accountOn(old, file).call("POST", `/import?${BERLIN}`, file)).status === 200)
        taken.push(file);
    await old.stop();
    assert.ok(taken.length >= 12, `${taken.length}`);
    const upgraded = new Site(site.url, site.keyring);
    await upgraded.semel("migrate");
    const replica = await upgraded.serve();
    t.after(() => replica.stop());

    for (const file of taken) {
      const { counts, medicationsCreated } = await accountOn(replica, file).send(file, BERLIN);
      assert.deepEqual([counts.inserted, medicationsCreated], [0, []], file);
    }
    const mended = async (file, ...fields) => {
      const { call, send, doses } = accountOn(replica, file);
      const groups = (await queuePages(call)).flatMap((page) => page.groups);
      for (const { ids, importId } of groups.filter((group) => group.proposed))
        await must(call, "POST", "/duplicates/accept", { id: ids[0], importId });
      const { counts, processed } = await send(file, BERLIN);
      assert.equal(counts.duplicate, processed);
      return pick(await doses(), ...fields).flat();
    };
    assert.deepEqual(await mended(GIVEN, "outcome"), ["taken", "missed"]);
    assert.deepEqual(await mended(HALF_DAYS, "takenAt"), [
      "2026-03-01T07:00:00.000Z",
      "2026-03-01T19:00:00.000Z",
      "2026-03-01T23:15:00.000Z",
    ]);
    const renamed = accountOn(replica, sample("mytherapy-before.csv"));
    const { entries } = await renamed.send(sample("mytherapy-after.csv"), BERLIN);
    assert.deepEqual(pick(entries, "status").flat(), ["duplicate", "updated", "inserted"]);
    assert.equal(entries[2].warnings[0].code, "replaced_row");
  });
