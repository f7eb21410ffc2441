// One device acts at random, with so few values that it often undoes itself, and two others stop
// following at random. records-devices.test.js cannot do that: each of its values is unique.
import assert from "node:assert/strict";
import { test } from "node:test";
import { dump, recover, restore } from "../support/rollback.js";
import { long, seeded, Site, times } from "../support/semel.js";
import { Story } from "./records-story.js";

const ROUNDS = Number(process.env.SEMEL_TEST_ROUNDS ?? (long ? 200 : 30));
const SEEDS = process.env.SEMEL_TEST_SEED
  ? [Number(process.env.SEMEL_TEST_SEED)]
  : times(ROUNDS, (i) => i + 1);

class RandomStory extends Story {
  trace = [];

  constructor(seed) {
    super(["phone", "tablet", "watch"]);
    Object.assign(this, { seed, random: seeded(seed) });
    /** In one story of three, the others miss nothing. */
    this.isShared = seed % 3 === 0;
  }

  choose = (items) => items[Math.floor(this.random() * items.length)];

  stepsOn(name) {
    const get = (each) => this.devices[0].store.intakes.get(this.ids[each]);
    if (get(name).mergedInto) return [`unmerge ${name}`];
    if (get(name).deleted) return this.trash[name] ? [`restore ${name}`] : [];
    const others = Object.keys(this.ids).filter((each) => each !== name && !get(each).deleted);
    const edit = `set ${name} ${get(name).amount === 5 ? 50 : 5}`;
    const merges = others.map((other) => `merge ${name} ${other}`);
    return [edit, edit, `note ${name} ${this.choose(["a", "b"])}`, `delete ${name}`, ...merges];
  }

  async wander(count) {
    let name = "x";
    for (let made = 0; made < count; made++) {
      if (this.random() < 0.4) name = this.choose(Object.keys(this.ids));
      const step = this.choose(this.stepsOn(name)) ?? "";
      const script = this.random() < 0.3 ? `${step}, seen ${this.choose([1, 2])}` : step;
      this.trace.push(script);
      await this.play(script);
      if (this.isShared) await this.sync();
    }
  }

  async beforeDump(replica, token) {
    await this.start(replica, token, "");
    await this.wander(3);
    await this.sync();
  }

  async afterDump() {
    this.trace.push("DUMP");
    if (this.random() < 0.3) await this.play(this.isShared ? "log p, seen 1, seen 2" : "log p");
    await this.wander(8);
    await this.lose("");
  }

  async check() {
    const order = this.devices.map((device) => [this.random(), device]).sort(([a], [b]) => a - b);
    this.trace.push(`RESTORE ${order.map(([, { name }]) => name)}`);
    if (this.seed % 2) await Promise.all(order.map(([, { store }]) => store.sync()));
    await this.sync(order.map(([, device]) => device));
    const outcome = await this.outcome();
    const reasons = this.conflicts().map(({ action, reason }) => `${action} ${reason}`);
    if (this.isShared) return assert.deepEqual([outcome, reasons], [this.latest, []]);
    // A conflict about a survivor stands for what is merged into it.
    const shown = this.conflicts().flatMap(({ mine, theirs }) => [
      mine.id,
      ...[mine, theirs].flatMap((side) => side?.mergedFrom ?? []),
    ]);
    for (const [name, id] of Object.entries(this.ids))
      if (!shown.includes(id)) assert.equal(outcome[name], this.latest[name], `${name}, unshown`);
  }
}

test("after a rollback each dose is as it last was, or a conflict about it is shown", async (t) => {
  const site = await Site.fresh();
  const [replica, token] = await Promise.all([site.serve("--rate-limit", "0"), site.token()]);
  t.after(() => replica.stop());
  const stories = SEEDS.map((seed) => new RandomStory(seed));
  for (const story of stories) await story.beforeDump(replica, token);
  const saved = await dump(site);
  for (const story of stories) await story.afterDump();
  await restore(site, saved);
  await recover(site);
  for (const story of stories)
    await t.test(`seed ${story.seed}`, () =>
      story.check().catch((cause) => {
        throw new Error(`${cause.message}\nafter ${story.trace.join(", ")}`, { cause });
      }),
    );
});
