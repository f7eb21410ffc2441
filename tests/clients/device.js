// A device that follows the recipe of docs/sync.md, and does nothing else.
import assert from "node:assert/strict";

export const PLURALS = {
  medication: "medications",
  intake: "intakes",
  measurement: "measurements",
};
const CONTENT = {
  medication: ["name", "dose", "metadata"],
  intake: ["medicationId", "medication", "takenAt", "note", "metadata"],
  measurement: ["type", "value", "unit", "measuredAt", "note", "metadata"],
};
const UNSEEN = ["unseen_content", "merged"];

const pick = (object, names) =>
  Object.fromEntries(names.filter((name) => object[name]).map((name) => [name, object[name]]));

/** A change of the feed, as a device stores it. Every externalId here is unique by itself. */
export function storedAs({ kind, id, deleted, mergedInto, record }) {
  const { source, externalSource, externalId, type } = record;
  const sourceField = kind === "medication" ? "externalSource" : "source";
  const identity = { [sourceField]: source ?? externalSource, externalId, ...(type && { type }) };
  return { ...record, kind, id, deleted, mergedInto, identity, key: externalId };
}

function isDone(entry, { status, warnings = [] }) {
  if (warnings.some(({ code }) => UNSEEN.includes(code))) return false;
  if (entry.action === "delete") return status === "deleted";
  return ["inserted", "updated", "duplicate", "stale", 200].includes(status);
}

export class Device {
  copy = new Map();
  cursor = "";
  outbox = [];
  shown = [];
  /** The last content of each record, for undoing its deletion. */
  trash = new Map();

  /** `send(request, entries)` resolves to the answer, whose status is 0 if there was none. */
  constructor(send) {
    this.send = send;
  }

  get display() {
    const records = new Map(this.copy);
    for (const { keys, after } of this.outbox)
      for (const key of keys)
        records.set(key, { ...(after ?? records.get(key)), isQueued: true, isPending: !after });
    return records;
  }

  get unsent() {
    return this.outbox.filter((entry) => !entry.isDone);
  }

  #queue(entry) {
    this.outbox.push(entry);
    if (entry.after && !entry.after.deleted) this.trash.set(entry.after.key, entry.after);
    return entry;
  }

  #write(action, record, content, terms) {
    return this.#queue({
      action,
      keys: [record.key],
      path: `/ingest/${PLURALS[record.kind]}`,
      body: { ...record.identity, ...content, ...terms },
      after: {
        ...record,
        ...content,
        deleted: false,
        revision: terms.revision ?? 0,
        version: record.version + 1,
      },
    });
  }

  create(kind, identity, content) {
    return this.#write(
      "create",
      { kind, identity, key: identity.externalId, version: 0 },
      content,
      {},
    );
  }

  /** Also undoes a deletion. */
  edit(record, changes) {
    const { deleted, key, kind, revision, version } = record;
    const content = { ...pick(deleted ? this.trash.get(key) : record, CONTENT[kind]), ...changes };
    const terms = { revision: revision + 1, ifVersion: version, ...(deleted && { revive: true }) };
    return this.#write(deleted ? "revive" : "edit", record, content, terms);
  }

  delete({ kind, id, key, identity, revision, version }) {
    return this.#queue({
      action: "delete",
      keys: [key],
      path: "/ingest/deletions",
      body: { kind, ...identity, ifVersion: version },
      after: { kind, id, key, identity, revision, version: version + 1, deleted: true },
    });
  }

  #mergeOrNot(action, [record, other], body) {
    return this.#queue({
      action,
      keys: [record.key, other.key],
      path: `/${PLURALS[record.kind]}/${record.id}/${action}`,
      body,
      headers: { "if-match": `"${record.version}"` },
    });
  }

  merge = (survivor, other, force) =>
    this.#mergeOrNot("merge", [survivor, other], { from: other.id, force });
  unmerge = (other, survivor) => this.#mergeOrNot("unmerge", [other, survivor]);

  #nextBatch() {
    const [first, ...rest] = this.unsent;
    const batch = [first];
    for (const entry of first.after ? rest : []) {
      if (entry.path !== first.path || batch.some(({ keys }) => keys[0] === entry.keys[0])) break;
      batch.push(entry);
    }
    return batch;
  }

  #show(entry) {
    const builds = (later) => later.keys.some((key) => entry.keys.includes(key));
    const leaving = this.outbox.slice(this.outbox.indexOf(entry)).filter(builds);
    this.shown.push(...leaving);
    this.outbox = this.outbox.filter((each) => !leaving.includes(each));
  }

  /** One request. */
  async sendOutbox() {
    if (!this.unsent.length) return;
    const batch = this.#nextBatch();
    const [{ path, body, headers, after }] = batch;
    const whole = after ? { entries: batch.map((entry) => entry.body) } : body;
    const answer = await this.send(["POST", path, whole, headers], batch);
    if (!answer.status || answer.status === 429 || answer.status >= 500) return;
    assert.ok((after ? [200] : [200, 404, 409, 410, 412]).includes(answer.status), answer.text);
    for (const [index, entry] of batch.entries()) {
      entry.result = after ? answer.data.entries[index] : { status: answer.status };
      if (isDone(entry, entry.result)) entry.isDone = true;
      else if (entry.result.status !== "failed") this.#show(entry);
    }
  }

  /** One page. Resolves to whether it was the last. */
  async readFeed(limit) {
    const done = this.outbox.filter((entry) => entry.isDone);
    const { data } = await this.send(["GET", `/changes?limit=${limit}&since=${this.cursor}`], []);
    if (!data) return false;
    for (const record of data.changes.map(storedAs)) {
      this.copy.set(record.key, record);
      if (!record.deleted) this.trash.set(record.key, record);
    }
    this.cursor = data.cursor;
    if (!data.hasMore) this.outbox = this.outbox.filter((entry) => !done.includes(entry));
    return !data.hasMore;
  }
}
