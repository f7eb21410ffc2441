// Three stores and a pill button act at random, over a network that loses, repeats and delays.
// The stores crash, and the database goes back once.
import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStorage, openStore } from "../../clients/typescript/dist/records/index.js";
import { dump, recover, restore } from "../support/rollback.js";
import { client, insist, listAll, long, seeded, Site, times } from "../support/semel.js";
import { marksOf, Referee } from "./records-referee.js";

/** Two devices send a lost record again, with different metadata, also just before it is merged; a
 * lost deletion's record has one merged into it that had moved on. */
const RARE_SEEDS = [22, 107, 169];
const ROUNDS = Number(process.env.SEMEL_TEST_ROUNDS ?? (long ? 200 : 4));
const SEEDS = process.env.SEMEL_TEST_SEED
  ? [Number(process.env.SEMEL_TEST_SEED)]
  : [...new Set([...times(ROUNDS, (i) => i + 1), ...RARE_SEEDS])];
const STEPS = 80;
const PLURALS = ["medications", "intakes", "measurements"];
const FIELDS = {
  medications: ["dose", "a"],
  intakes: ["note", "amount", "a", "b"],
  measurements: ["note", "value", "a"],
};

class Household {
  /** Requests that are still on their way, though their sender has given up. */
  stragglers = [];
  presses = [];
  trace = [];
  isFlaky = false;
  made = 0;

  constructor(seed, replica, token) {
    const actorId = `house-${seed}`;
    const call = client(replica, token, actorId);
    Object.assign(this, { seed, token, actorId, call, url: replica.url, random: seeded(seed) });
    this.referee = new Referee(call);
    this.devices = times(3, (name) => ({ name, disk: memoryStorage(), trash: new Map() }));
  }

  chance = (share) => this.random() < share;
  choose = (items) => items[Math.floor(this.random() * items.length)];

  async deliver(request, sender) {
    const answer = await insist(this.call, ...request);
    if (request[0] === "GET" && answer.status === 200) return answer;
    this.trace.push(`${sender} ${JSON.stringify(request)}\n    ${answer.text}`);
    this.referee.count(answer.status);
    await this.referee.look().catch((fault) => (this.fault ??= fault));
    return answer;
  }

  async transmit(request, sender) {
    if (!this.isFlaky) return this.deliver(request, sender);
    if (request[0] !== "GET" && this.chance(0.25)) this.stragglers.push(request);
    if (this.chance(0.08)) throw new Error("the request is lost");
    const answer = await this.deliver(request, sender);
    if (this.chance(request[0] === "GET" ? 0.08 : 0.25)) throw new Error("the reply is lost");
    return answer;
  }

  /** While it syncs, it may die just before or after any write to its storage. */
  async open(device) {
    await device.store?.close();
    const { read, write } = device.disk;
    const mayCrash = () => {
      if (!this.isFlaky || !device.isSyncing || !this.chance(0.02)) return;
      this.referee.count("crash");
      throw new Error("crash");
    };
    const storage = {
      read,
      async write(...args) {
        mayCrash();
        const isWritten = await write(...args);
        mayCrash();
        return isWritten;
      },
    };
    const fetch = async (url, { method, body, headers }) => {
      const request = [method, url.slice(this.url.length), body, headers];
      const { text, status } = await this.transmit(request, device.name);
      return new Response(text, { status });
    };
    const { url, token, actorId } = this;
    device.store = await openStore({ url, token, actorId, storage, fetch, autoSync: false });
    return device.store;
  }

  async sync(device) {
    device.isSyncing = true;
    const error = await device.store.sync().catch((error) => error);
    device.isSyncing = false;
    if (error?.cause?.message === "crash") await this.open(device);
    else if (error && error.code !== "unavailable") throw error;
  }

  marked(field, seen = {}) {
    const number = ++this.made;
    const mark = field === "amount" || field === "value" ? number : `n${number}`;
    const before = marksOf(seen)[field];
    this.referee.replaced.set(mark, before === undefined ? [] : [before]);
    return field.length === 1 ? { metadata: { [field]: mark } } : { [field]: mark };
  }

  create(store, plural) {
    const time = new Date(1.7e12 + this.made * 36e5);
    const medication = this.choose(store.medications.list());
    if (plural === "medications" || !medication)
      return store.medications.create({ name: `drug ${this.made}`, ...this.marked("dose") });
    const fields =
      plural === "intakes"
        ? { medicationId: medication.id, takenAt: time, unit: "mg", ...this.marked("amount") }
        : { type: "weight", measuredAt: time, unit: "kg", ...this.marked("value") };
    return store[plural].create({ ...fields, ...this.marked("note") });
  }

  delete({ store, trash }, plural, record) {
    for (const mark of Object.values(marksOf(record))) this.referee.deletedKnowingly.add(mark);
    const all = store[plural].list({ deleted: true });
    const note = (id) => {
      for (const hidden of all.filter(({ mergedInto }) => mergedInto === id)) {
        this.referee.deletedWithMerged.add(hidden.externalId);
        note(hidden.id);
      }
    };
    note(record.id);
    trash.set(record.id, record);
    return store[plural].delete(record);
  }

  /** Few records, so that the devices meet on them. */
  act(device) {
    const plural = this.choose(["intakes", ...PLURALS]);
    const records = device.store[plural];
    const all = records.list({ deleted: true }).sort((a, b) => this.age(a) - this.age(b));
    if (this.chance(Math.max(1 - all.length / 2, 0.1))) return this.create(device.store, plural);
    const record = this.choose(all);
    this.trace.push(`${device.name} acts on ${JSON.stringify(record)}`);
    if (record.mergedInto) return records.unmerge(record);
    if (record.deleted)
      return device.trash.has(record.id) && records.restore(device.trash.get(record.id));
    const other = this.choose(all.filter((each) => each !== record && !each.deleted));
    if (other && this.chance(0.2)) return records.merge(record, other, { force: true });
    if (this.chance(0.12)) return this.delete(device, plural, record);
    return records.update(record, this.marked(this.choose(FIELDS[plural]), record));
  }

  /** An order that does not depend on random ids. */
  ages = new Map();
  age = ({ externalId }) => this.ages.get(externalId) ?? this.ages.size;

  async press() {
    const body = { source: "button", externalId: `press-${this.presses.length}` };
    const takenAt = new Date(1.6e12 + this.presses.length * 36e5).toISOString();
    this.presses.push(["POST", "/ingest/bridge", { ...body, medicationName: "first", takenAt }]);
    await this.transmit(this.presses.at(-1), "button").catch(() => {});
  }

  async deliverStraggler() {
    const index = Math.floor(this.random() * this.stragglers.length);
    for (const request of this.stragglers.splice(index, 1)) await this.deliver(request, "late");
  }

  async step() {
    const device = this.choose(this.devices);
    const weighted = [
      [50, () => this.act(device)],
      [40, () => this.sync(device)],
      [7, () => this.deliverStraggler()],
      [2, () => this.open(device)],
      [1, () => this.press()],
    ];
    await this.choose(weighted.flatMap(([weight, step]) => times(weight, () => step)))();
    for (const plural of PLURALS)
      for (const { externalId } of device.store[plural].list())
        if (!this.ages.has(externalId) && !externalId.startsWith("press"))
          this.ages.set(externalId, this.ages.size);
    if (this.fault) throw this.fault;
  }

  async start() {
    for (const device of this.devices) await this.open(device);
    await this.devices[0].store.medications.create({ name: "first" });
    await this.settle();
  }

  async play() {
    this.isFlaky = true;
    for (let step = 0; step < STEPS; step++) await this.step();
    this.isFlaky = false;
  }

  async settle() {
    for (const device of this.devices) await this.sync(device);
    for (const request of this.presses) await this.deliver(request, "button");
    while (this.stragglers.length) await this.deliverStraggler();
    for (const device of this.devices) await this.sync(device);
    if (this.fault) throw this.fault;
  }

  async checkEnd() {
    await this.settle();
    const newcomer = await this.open({ name: "newcomer", disk: memoryStorage() });
    await newcomer.sync();
    for (const plural of PLURALS) {
      const expected = newcomer[plural].list({ deleted: true });
      for (const { store } of this.devices)
        assert.deepEqual(store[plural].list({ deleted: true }), expected);
      const listed = await listAll(this.call, `/${plural}`);
      const alive = newcomer[plural].list().map(({ serverId }) => serverId);
      assert.deepEqual(alive.sort(), listed.map(({ id }) => id).sort());
      const marks = listed.flatMap((record) => Object.values(marksOf(record)));
      assert.equal(new Set(marks).size, marks.length, "a record is doubled");
    }
    const conflicts = this.devices.flatMap(({ store }) => store.conflicts());
    for (const { action, reason } of conflicts) this.referee.count(`shown: ${action} ${reason}`);
    this.referee.checkNoneVanished(conflicts.flatMap(({ mine }) => Object.values(marksOf(mine))));
  }
}

test("three stores end with equal copies, and every edit is applied or shown", async (t) => {
  const site = await Site.fresh();
  const [replica, token] = await Promise.all([site.serve("--rate-limit", "0"), site.token()]);
  t.after(() => replica.stop());
  const houses = SEEDS.map((seed) => new Household(seed, replica, token));
  async function each(work) {
    const queue = houses.values();
    const take = async () => {
      for (const house of queue)
        await work(house).catch((cause) => {
          const trace = house.trace.slice(-8).join("\n");
          throw new Error(`seed ${house.seed}, after\n${trace}`, { cause });
        });
    };
    await Promise.all(times(3, take));
  }

  await each((house) => house.start().then(() => house.play()));
  const path = await dump(site);
  for (const { referee } of houses) referee.remember();
  await each((house) => house.play());
  await restore(site, path);
  await recover(site);
  for (const house of houses) {
    house.referee.rollBack();
    // No request is under way for as long as a restore takes.
    house.stragglers = [];
  }
  await each((house) => house.play().then(() => house.checkEnd()));

  const total = {};
  for (const { referee } of houses)
    for (const [what, count] of Object.entries(referee.tally))
      total[what] = (total[what] ?? 0) + count;
  t.diagnostic(JSON.stringify(total));
  const expected = [
    ...["edited", "deleted", "revived", "merged", "unmerged", "crash", "sent again", 410, 412],
    ...["shown: update changed", "shown: update deleted", "shown: update merged"],
  ];
  if (SEEDS.length > 1) for (const what of expected) assert.ok(total[what], `no ${what}`);
});
