// Two devices and a pill button act at random, over a network that loses, repeats and delays.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { client, insist, listAll, long, seeded, Site, times, unique } from "../support/semel.js";
import { Device, PLURALS } from "./device.js";
import { marked, markOf, Referee } from "./referee.js";

const SEEDS = process.env.SEMEL_TEST_SEED
  ? [Number(process.env.SEMEL_TEST_SEED)]
  : times(long ? Number(process.env.SEMEL_TEST_ROUNDS ?? 200) : 6, (i) => i + 1);
const STEPS = 500;
const site = Site.shared();
let replica, token;

before(async () => {
  [replica, token] = await Promise.all([site.serve("--rate-limit", "0"), site.token()]);
});
after(() => replica.stop());

class Household {
  actions = [];
  presses = [];
  /** Requests that are still on their way, though their sender has given up. */
  stragglers = [];
  offline = new Set();
  isFlaky = true;
  trace = [];

  constructor(seed, call, button) {
    Object.assign(this, { random: seeded(seed), call, button, referee: new Referee(call) });
    this.devices = times(2, (i) => new Device((...sent) => this.transmit(i, call, ...sent)));
  }

  chance = (share) => this.random() < share;
  choose = (items) => items[Math.floor(this.random() * items.length)];
  time = () => new Date(1.7e12 + this.actions.length * 6e4).toISOString();

  async deliver(call, request, entries) {
    const answer = await insist(call, ...request);
    if (!entries.length) return answer;
    const status = answer.data?.status ?? (answer.code === "deleted" ? "deleted" : answer.status);
    const results = answer.data?.entries ?? [entries[0].keys[1] ? answer : { status }];
    this.trace.push(`${JSON.stringify(request.slice(1))}\n    ${answer.text}`);
    await this.referee.judge(entries, results);
    return answer;
  }

  async transmit(sender, call, request, entries) {
    const lost = { status: 0 };
    if (!this.isFlaky) return this.deliver(call, request, entries);
    if (this.offline.has(sender)) return lost;
    if (entries.length && this.chance(0.3)) this.stragglers.push([call, request, entries]);
    if (this.chance(0.1)) return lost;
    const answer = await this.deliver(call, request, entries);
    return this.chance(0.15) ? lost : answer;
  }

  async deliverStraggler() {
    const index = Math.floor(this.random() * this.stragglers.length);
    for (const sent of this.stragglers.splice(index, 1)) await this.deliver(...sent);
  }

  create(device, kind, mark) {
    const medications = [...device.display.values()].filter(
      (record) => record.kind === "medication" && !record.deleted,
    );
    const externalId = `${kind}-${mark}`;
    if (kind === "measurement") {
      const content = { value: 70, unit: "kg", measuredAt: this.time(), ...marked(kind, mark) };
      return device.create(kind, { source: "app", type: "weight", externalId }, content);
    }
    if (kind === "medication" || !medications.length)
      return device.create(
        "medication",
        { externalId: `medication-${mark}` },
        { name: mark, dose: mark },
      );
    const medication = { externalId: this.choose(medications).key };
    const content = { medication, takenAt: this.time(), note: mark };
    return device.create(kind, { source: "app", externalId }, content);
  }

  /** The user does one of the things that the display offers for a record. */
  change(device, record, mark) {
    const all = [...device.display.values()];
    const changes = marked(record.kind, mark);
    if (record.mergedInto) {
      const survivor = all.find(({ id }) => id === record.mergedInto);
      return survivor && !survivor.isQueued && !record.isQueued && device.unmerge(record, survivor);
    }
    if (record.deleted) return device.trash.has(record.key) && device.edit(record, changes);
    const others = all.filter(
      (other) =>
        other.kind === record.kind && other !== record && !other.deleted && !other.isQueued,
    );
    if (others.length && !record.isQueued && this.chance(0.45))
      return device.merge(record, this.choose(others));
    return this.chance(0.4) ? device.delete(record) : device.edit(record, changes);
  }

  act(device) {
    const mark = `n${this.actions.length}`;
    const offered = [...device.display.values()].filter((record) => !record.isPending);
    // Few records, so that the devices meet on them.
    const seen = this.chance(Math.max(1 - offered.length / 7, 0.02)) ? null : this.choose(offered);
    const entry = seen
      ? this.change(device, seen, mark)
      : this.create(device, this.choose(["intake", ...Object.keys(PLURALS)]), mark);
    if (entry) this.actions.push(Object.assign(entry, { seen, device }));
  }

  press() {
    const note = `n${this.actions.length}`;
    const externalId = `press-${note}`;
    const body = { source: "button", externalId, medicationName: "n0", takenAt: this.time(), note };
    const entry = { action: "press", keys: [externalId], body };
    this.actions.push(entry);
    this.presses.push(entry);
  }

  async sendPress() {
    const [entry] = this.presses;
    if (!entry) return;
    const request = ["POST", "/ingest/bridge", entry.body];
    const { status, text } = await this.transmit("button", this.button, request, [entry]);
    assert.ok([0, 200, 201, 410].includes(status), text);
    if (status) this.presses.shift();
  }

  /** Somebody corrects a record with PATCH, as the console does. */
  async correct() {
    const seen = this.choose([...this.referee.records.values()].filter(({ deleted }) => !deleted));
    if (!seen) return;
    const body = marked(seen.kind, `n${this.actions.length}`);
    const entry = { action: "patch", keys: [seen.key], body, seen };
    this.actions.push(entry);
    const path = `/${PLURALS[seen.kind]}/${seen.id}`;
    assert.equal((await this.call("PATCH", path, body, { "if-match": seen.version })).status, 200);
    this.trace.push(`PATCH ${path} ${JSON.stringify(body)}`);
    await this.referee.judge([entry], [{ status: "updated" }]);
  }

  toggle(sender) {
    if (!this.offline.delete(sender) && this.chance(0.5)) this.offline.add(sender);
  }

  step() {
    const device = this.choose(this.devices);
    const weighted = [
      [24, () => this.act(device)],
      [30, () => device.sendOutbox()],
      [26, () => device.readFeed(this.choose([2, 100]))],
      [6, () => this.deliverStraggler()],
      [8, () => this.toggle(this.choose([0, 1, "button"]))],
      [1, () => this.press()],
      [4, () => this.sendPress()],
      [1, () => this.correct()],
    ];
    return this.choose(weighted.flatMap(([weight, step]) => times(weight, () => step)))();
  }

  async settle() {
    this.isFlaky = false;
    for (const device of this.devices)
      for (let left = device.unsent.length; left; left--) await device.sendOutbox();
    while (this.presses.length) await this.sendPress();
    while (this.stragglers.length) await this.deliverStraggler();
    for (const device of this.devices) while (!(await device.readFeed(3)));
  }

  /** The user changes their mind twice over each, and every request comes again after the next. */
  async unmergeAll() {
    const [device] = this.devices;
    const isTop = (record) => record.mergedInto && !this.referee.byId(record.mergedInto).deleted;
    for (let other; (other = [...device.copy.values()].find(isTop));) {
      const keys = [other.key, this.referee.byId(other.mergedInto).key];
      let earlier;
      for (const action of ["unmerge", "merge", "unmerge"]) {
        const pair = keys.map((key) => device.copy.get(key));
        const entry = device[action](...(action === "merge" ? [...pair.reverse(), true] : pair));
        if (earlier) {
          const { path, body, headers } = earlier;
          this.stragglers.push([this.call, ["POST", path, body, headers], [earlier]]);
        }
        await this.settle();
        assert.ok(entry.hadEffect, `a ${action} of ${other.key} had no effect`);
        earlier = entry;
      }
    }
  }

  async checkEnd() {
    const newcomer = new Device((request) => this.call(...request));
    while (!(await newcomer.readFeed(1000)));
    for (const device of this.devices) {
      assert.deepEqual(device.outbox, []);
      assert.deepEqual(device.copy, newcomer.copy);
    }
    const lists = Object.values(PLURALS).map((plural) => listAll(this.call, `/${plural}`));
    const marks = (records) => records.map(markOf).filter(Boolean).sort();
    assert.deepEqual(marks((await Promise.all(lists)).flat()), marks([...newcomer.copy.values()]));
    for (const entry of this.actions)
      assert.ok(
        entry.isApplied || entry.device?.shown.includes(entry),
        `a ${entry.action} of ${entry.keys} was lost in silence: ${JSON.stringify(entry.result)}`,
      );
  }
}

async function play(seed) {
  const actorId = unique("actor-");
  const call = client(replica, token, actorId);
  const { data } = await call("POST", "/tokens", { actorId, scopes: ["ingest"] });
  const house = new Household(seed, call, client(replica, data.token, actorId));
  try {
    // The button's medication.
    house.actions.push(house.create(house.devices[0], "medication", "n0"));
    await house.settle();
    house.isFlaky = true;
    for (let step = 0; step < STEPS; step++) await house.step();
    await house.settle();
    await house.checkEnd();
    await house.unmergeAll();
    await house.checkEnd();
  } catch (error) {
    throw new Error(`seed ${seed}, after\n${house.trace.slice(-8).join("\n")}`, { cause: error });
  }
  return house.referee.tally;
}

test("the devices end with equal copies, and every edit is applied or shown", async (t) => {
  const total = {};
  const seeds = SEEDS.values();
  const work = async () => {
    for (const seed of seeds)
      for (const [what, count] of Object.entries(await play(seed)))
        total[what] = (total[what] ?? 0) + count;
  };
  await Promise.all(times(3, work));
  t.diagnostic(JSON.stringify(total));
  const expected = [
    ...["create", "press", "edit", "patch", "delete", "revive", "merge", "unmerge"],
    ...["duplicate", "stale", "conflict", "merge 412", "unmerge 412", "wiped with its survivor"],
    ...["unseen_content", "merged", "unmerged", "medication_deleted"],
  ];
  if (SEEDS.length > 1) for (const what of expected) assert.ok(total[what], `no ${what}`);
});
