// What devices make of a rollback when each has seen another part of the lost history.
// Each case has its own account, so that one restore serves all.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { dump, recover, restore } from "../support/rollback.js";
import { Site } from "../support/semel.js";
import { Story } from "./records-story.js";

/** What the phone does before the dump, and after it. The tablet goes offline at "seen". */
const UNDONE = {
  "an edit": ["", "set x 50, seen, set x 5"],
  "an edit, beside one that stays": ["", "set x 50, seen, set x 5, note x late"],
  "a deletion": ["", "delete x, seen, restore x"],
  "a survivor's deletion": ["merge y x", "delete x, seen, restore x"],
  "a restoring": ["delete x", "restore x, seen, delete x"],
  "a merge": ["", "merge y x, seen, unmerge y"],
  "a merge after an edit": ["", "set y 7, merge y x, seen, unmerge y"],
  "an unmerge": ["merge y x", "unmerge y, seen, merge y x"],
  "a move to another survivor": ["merge y x", "unmerge y, merge y z, seen, unmerge y"],
  "an edit of a record that ends hidden": [
    "merge y x",
    "unmerge y, set y 50, merge y x, seen, unmerge y, set y 5, merge y x",
  ],
  "a deletion of a record that ends hidden": ["", "delete y, seen, restore y, merge y x"],
  "a lost record's deletion": ["", "log p, delete p, seen, restore p"],
  "a lost record's merge": ["", "log p, merge p x, seen, unmerge p"],
  "a lost record's amount, before its merge": ["", "log p, seen, set p 7, merge p x"],
};

/** Both devices have seen all of it. */
const REPLAYED = {
  "an edit and a move to another survivor": ["merge y x", "unmerge y, set y 7, merge y z"],
  "a move, and the first survivor's deletion": ["merge y x", "unmerge y, merge y z, delete x"],
  "an edit between two merges into one survivor": ["merge y x", "unmerge y, set y 7, merge y x"],
  "an unmerge, and the survivor's deletion": ["merge y x", "unmerge y, delete x"],
  "an unmerge, and the record's own deletion": ["merge y x", "unmerge y, delete y"],
  "a restoring and a merge": ["delete y", "restore y, set y 7, merge y x"],
  "an unmerge from a hidden record": ["merge x z, merge z y", "unmerge x"],
  "a chain of merges": ["", "set z 6, set z 7, set z 8, merge z y, merge y x"],
};

const followed = (script) => `${script.replaceAll(", ", ", seen, ")}, seen`;

/** The phone sends the second again and then does the third, before the tablet is back. */
const CORRECTED = {
  "an edit": ["", "set x 50", "set x 5"],
  "a deletion": ["", "delete x", "restore x"],
  "a restoring": ["delete x", "restore x", "delete x"],
  "a merge": ["", "merge y x", "unmerge y"],
  "an unmerge": ["merge y x", "unmerge y", "merge y x"],
};

let site, replica, token;
const stories = [];

/** `work` gets the story once the database has gone back. */
function afterRollback(name, early, late, work) {
  const story = new Story(["phone", "tablet"]);
  stories.push({ story, early, late });
  test(name, () => work(story, ...story.devices));
}

before(async () => {
  site = await Site.fresh();
  [replica, token] = await Promise.all([site.serve("--rate-limit", "0"), site.token()]);
  for (const { story, early } of stories) await story.start(replica, token, early);
  const saved = await dump(site);
  for (const { story, late } of stories) await story.lose(late);
  await restore(site, saved);
  await recover(site);
});
after(() => replica.stop());

for (const [what, [early, late]] of Object.entries(UNDONE))
  for (const first of ["phone", "tablet"])
    afterRollback(
      `the undoing of ${what} wins or is shown, if the ${first} is back first`,
      early,
      late,
      async (story, phone, tablet) => {
        await story.sync(first === "phone" ? [phone, tablet] : [tablet, phone]);
        await story.insist(phone);
        assert.deepEqual(await story.outcome(), story.latest);
      },
    );

for (const [what, [early, late]] of Object.entries(REPLAYED))
  afterRollback(`${what}: all is back, unasked`, early, followed(late), async (story) => {
    await story.sync();
    assert.deepEqual([await story.outcome(), story.conflicts()], [story.latest, []]);
  });

for (const [what, [early, late, correction]] of Object.entries(CORRECTED))
  afterRollback(
    `${what} that was sent again and undone is not sent a second time`,
    early,
    `${late}, seen`,
    async (story, phone) => {
      await story.sync([phone]);
      await story.play(correction);
      const corrected = await story.outcome();
      await story.sync();
      // A deletion wipes the history, which would tell whose content had come back.
      const shown = correction.startsWith("delete") ? 1 : 0;
      assert.deepEqual([await story.outcome(), story.conflicts().length], [corrected, shown]);
    },
  );

for (const [what, [early, late, correction]] of Object.entries(CORRECTED))
  afterRollback(
    `${what} that was sent again and undone is not sent by a device that was cut off`,
    early,
    `${late}, seen`,
    async (story, phone, tablet) => {
      tablet.isCutOff = () => tablet.store.status.pending;
      await assert.rejects(tablet.store.sync(), { code: "unavailable" });
      await story.sync([phone]);
      await story.play(correction);
      const corrected = await story.outcome();
      tablet.isCutOff = undefined;
      await story.sync();
      assert.deepEqual([await story.outcome(), story.conflicts()], [corrected, []]);
    },
  );

afterRollback(
  "a conflict over an undone edit has both amounts, outlasts a restart, and is shown once",
  "",
  "set x 50, seen, set x 5",
  async (story, phone, tablet) => {
    await story.sync([phone]);
    await story.play("note x since");
    await story.open(phone);
    await story.sync([tablet, phone]);
    const [conflict, ...more] = story.conflicts();
    const { reason, fields, mine, theirs, afterRollback } = conflict;
    assert.deepEqual(
      [reason, fields, mine.amount, theirs.amount, mine.note, afterRollback, more],
      ["changed", ["amount", "unit"], 5, 50, "since", true, []],
    );
    await phone.store.resolve(conflict, "theirs");
    await story.play("set x 60", tablet);
    await story.sync();
    assert.deepEqual([(await story.outcome()).x, story.conflicts()], ["60 since", []]);
  },
);

afterRollback(
  "a device's own actions after a rollback contradict nothing",
  "",
  "set x 50, set x 5",
  async (story, phone) => {
    await story.sync([phone]);
    await story.play("set x 6, merge x y, unmerge x, delete x, restore x");
    await story.sync();
    assert.deepEqual([(await story.outcome()).x, story.conflicts()], ["6", []]);
  },
);

afterRollback(
  "a lost edit is shown if its field has since been changed and changed back",
  "",
  "set x 50",
  async (story, phone, tablet) => {
    await story.sync([tablet]);
    await story.play("set x 7, set x 5", tablet);
    await story.sync();
    assert.deepEqual([(await story.outcome()).x, phone.store.conflicts().length], ["5", 1]);
  },
);

/** The doses of the 2nd and 6th are in the dump, and those of the 4th and 8th are lost. */
const STRENGTHS = {
  "two changes": ["", "strength 10 3, seen, strength 20 5", "5 10 20 20"],
  "a change and a return": ["", "strength 10 3, seen, strength 5 5", "5 10 5 5"],
  "one strength twice": ["", "strength 10 3, strength 5 5, seen, strength 10 7", "5 10 5 10"],
  "an earlier start": ["strength 10 5", "seen, strength 10 3, strength 20 7", "5 10 10 20"],
  "a later start": ["strength 10 3", "seen, strength 10 5, strength 20 7", "5 5 10 20"],
  "a change that is taken back": ["strength 10 3", "seen, strength 5 3", "5 5 5 5"],
};

for (const [what, [early, late, strengths]] of Object.entries(STRENGTHS))
  for (const first of ["phone", "tablet", "neither"])
    afterRollback(
      `each dose has its strength again after ${what}, if ${first} is back first`,
      `take 2, take 6, ${early}`,
      `take 4, take 8, ${late}${first === "neither" ? ", seen" : ""}`,
      async (story, phone, tablet) => {
        if (first === "neither") await Promise.all([phone.store.sync(), tablet.store.sync()]);
        await story.sync(first === "phone" ? [phone, tablet] : [tablet, phone]);
        assert.deepEqual([await story.strengths(), story.conflicts()], [strengths, []]);
      },
    );

for (const [since, field] of [
  ["strength 30 7", "dose"],
  ["strength 20 7", "doseSince"],
])
  afterRollback(
    `lost strengths are shown if the ${field} has been set otherwise since`,
    "take 2, take 6",
    "strength 10 3, strength 20 5",
    async (story, phone, tablet) => {
      await story.sync([tablet]);
      await story.play(since, tablet);
      await story.sync();
      assert.deepEqual(
        [await story.strengths(), story.conflicts().map(({ fields }) => fields)],
        ["5 5", [[field]]],
      );
      await story.insist(phone);
      assert.equal(await story.strengths(), "5 20");
    },
  );

test("a strength is corrected from its start, and a whole record's new one holds from now", async () => {
  const story = new Story(["phone"]);
  await story.start(replica, token, "take 2, take 6, strength 100 3, strength 10 3");
  assert.equal(await story.strengths(), "5 10");
  const { medications } = story.devices[0].store;
  await medications.update(story.medication.id, {
    ...medications.get(story.medication.id),
    dose: "20",
  });
  await story.sync();
  assert.deepEqual(
    [await story.strengths(), medications.get(story.medication.id).dose],
    ["5 10", "20"],
  );
});

test("an unmerge from a hidden record goes before the deletion of that one's survivor", async () => {
  const story = new Story(["phone"]);
  await story.start(replica, token, "log p, merge y x, merge x z");
  const { intakes } = story.devices[0].store;
  await intakes.delete(story.ids.p); // Deletions share a batch, which goes with the first.
  await intakes.unmerge(story.ids.y);
  await intakes.delete(story.ids.z);
  await story.sync();
  assert.deepEqual(
    [await story.outcome(), story.conflicts()],
    [{ x: "wiped", y: "5", z: "wiped", p: "wiped" }, []],
  );
});
