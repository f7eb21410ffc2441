// An account with the doses x, y and z, and devices that act on them by a script such as
// "merge y x, unmerge y, set y 7". The first device acts, unless another is named.
import assert from "node:assert/strict";
import { memoryStorage, openStore } from "../../clients/typescript/dist/records/index.js";
import { client, insist, listAll, unique } from "../support/semel.js";

const day = (number) => `2020-03-${number.padStart(2, "0")}T00:00:00.000Z`;

export class Story {
  /** By name: the store's id. */
  ids = {};
  /** By name: the dose as it was before its deletion. */
  trash = {};
  /** The outcome that the rollback took. */
  latest;

  constructor(names) {
    this.devices = names.map((name) => ({ name, storage: memoryStorage() }));
  }

  async open(device) {
    await device.store?.close();
    // The replica answers 503 until it has noticed the recovery.
    const fetch = async (url, { method, body, headers }) => {
      const path = url.slice(this.options.url.length);
      if (device.isCutOff?.()) throw new TypeError("fetch failed");
      const { text, status } = await insist(this.call, method, path, body, headers);
      return new Response(text, { status });
    };
    device.store = await openStore({ ...this.options, storage: device.storage, fetch });
  }

  async start(replica, token, script) {
    this.options = { url: replica.url, token, actorId: unique("actor-"), autoSync: false };
    this.call = client(replica, token, this.options.actorId);
    for (const device of this.devices) await this.open(device);
    this.medication = await this.devices[0].store.medications.create({
      name: "Ramipril",
      dose: "5",
    });
    await this.play(`log x, log y, log z, ${script}`);
    await this.sync();
  }

  async play(script, { store } = this.devices[0]) {
    const { ids, trash } = this;
    const { intakes, medications } = store;
    const dose = { medicationId: this.medication.id, amount: 5, unit: "mg" };
    const steps = {
      log: async (name) => (ids[name] = (await intakes.create(dose)).id),
      take: (number) => intakes.create({ ...dose, takenAt: day(number) }),
      strength: (dose, number) =>
        medications.update(this.medication.id, { dose, doseSince: day(number) }),
      set: (name, amount) => intakes.update(ids[name], { amount: Number(amount) }),
      note: (name, note) => intakes.update(ids[name], { note }),
      delete: (name) => intakes.delete((trash[name] = intakes.get(ids[name]))),
      restore: (name) => intakes.restore(trash[name]),
      merge: (name, survivor) => intakes.merge(ids[survivor], ids[name]),
      unmerge: (name) => intakes.unmerge(ids[name]),
      seen: (index = 1) => this.devices[index].store.sync(),
    };
    for (const step of script.split(", ").filter(Boolean)) {
      const [verb, ...words] = step.split(" ");
      await steps[verb](...words);
      await store.sync();
    }
  }

  async lose(script) {
    await this.play(script);
    assert.deepEqual(this.conflicts(), []);
    this.latest = await this.outcome();
  }

  async sync(devices = this.devices) {
    for (const { store } of [...devices, ...devices]) await store.sync();
  }

  conflicts = () => this.devices.flatMap(({ store }) => store.conflicts());

  /** Chooses "mine" on that device, also in the conflicts that this brings up. */
  async insist({ store }) {
    for (let round = 0; round < 5 && store.conflicts().length; round++) {
      for (const conflict of store.conflicts()) await store.resolve(conflict, "mine");
      await store.sync();
    }
    assert.deepEqual(store.conflicts(), []);
  }

  /** The strength of each dose from `take`, by its day. */
  async strengths() {
    const doses = (await listAll(this.call, "/intakes")).filter(
      ({ takenAt }) => takenAt < day("31"),
    );
    doses.sort((a, b) => a.takenAt.localeCompare(b.takenAt));
    return doses.map(({ medicationDose }) => medicationDose).join(" ");
  }

  /** By name: what the server has of each dose that the first device knows, hidden content too. */
  async outcome() {
    const { intakes } = this.devices[0].store;
    const names = Object.keys(this.ids);
    const serverId = (name) => intakes.get(this.ids[name]).serverId;
    const outcome = {};
    for (const name of names) {
      const { data } = await insist(this.call, "GET", `/intakes/${serverId(name)}/history`);
      const { amount = "wiped", note, mergedInto } = data.versions[0].record ?? {};
      const survivor = mergedInto && `in ${names.find((each) => serverId(each) === mergedInto)}`;
      outcome[name] = [amount, note, survivor].filter(Boolean).join(" ");
    }
    return outcome;
  }
}
