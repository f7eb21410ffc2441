// The records of one kind. Each action resolves once it is in the stored outbox.
import { invalid, SemelError } from "../errors.js";
import type { Display } from "./display.js";
import { clone, contentOf, flatten, MEMBER, pick, readFields, same } from "./fields.js";
import { type Copy, type Entry, identityOf, isUuid, keyOf, newUuid } from "./state.js";
import type { Changes, Fields, Kind, NewRecord, Shown } from "./types.js";

export interface Source {
  copy(): Copy;
  display(): Display;
  add(entry: Omit<Entry, "order">): Promise<void>;
}

/** Pass the record as the user saw it. An id stands for the record as it is displayed now. */
export type Target = string | { id: string };

const REQUIRED: Record<Kind, string[]> = {
  medication: ["name"],
  intake: ["medicationId"],
  measurement: ["type", "value", "unit", "measuredAt"],
};

function timeOf(record: Shown): number {
  const { outcome = "taken", takenAt, scheduledFor, measuredAt, createdAt } = record;
  const time = (outcome === "taken" ? takenAt : scheduledFor) ?? measuredAt ?? createdAt;
  return time ? Date.parse(String(time)) : Number.MAX_SAFE_INTEGER;
}

const versionOf = (record: Shown) => (record.pending ? undefined : record.version);

export class Collection<Own> {
  readonly #kind: Kind;
  readonly #source: Source;

  constructor(kind: Kind, source: Source) {
    this.#kind = kind;
    this.#source = source;
  }

  /** Newest first. With `deleted`, also the tombstones of deleted and merged records. */
  list({ deleted = false } = {}): Shown<Own>[] {
    const records = [...this.#source.display()[this.#kind].values()]
      .filter((record) => deleted || !record.deleted)
      .map((record) => ({ record, time: timeOf(record) }))
      .sort((a, b) => b.time - a.time || (a.record.id < b.record.id ? -1 : 1));
    return clone(records.map(({ record }) => record)) as Shown<Own>[];
  }

  /** By `id` or `serverId`. It may be `deleted`: a dose can outlast its medication. */
  get(id: string): Shown<Own> | undefined {
    const record = this.#source.display()[this.#kind].get(this.#source.copy().keyOf(id));
    return record && (clone(record) as Shown<Own>);
  }

  async create(fields: NewRecord<Own>): Promise<Shown<Own>> {
    const given = this.#read(fields);
    if (this.#kind === "intake") {
      given["outcome"] ??= "taken";
      if (given["outcome"] === "taken") given["takenAt"] ??= new Date().toISOString();
      else if (!given["scheduledFor"])
        throw invalid("A skipped or missed dose needs scheduledFor.");
    }
    for (const name of REQUIRED[this.#kind])
      if (given[name] == null) throw invalid(`${name} is required.`);
    // A record that is spread into a new one, to log the same again, must not pass for a retry.
    const isCopied = "pending" in given;
    const isOwn = isCopied || (given["externalId"] ?? given["idempotencyKey"]) == null;
    const named = isOwn ? { ...given, externalId: newUuid(), idempotencyKey: undefined } : given;
    const seen = clone({ ...contentOf(given), ...identityOf(this.#kind, named) });
    const key = keyOf(this.#kind, seen);
    return this.#add({ action: "create", key, seen, isOwn });
  }

  async update(target: Target, fields: Changes<Own>): Promise<Shown<Own>> {
    const seen = this.#live(target);
    const given = this.#read(fields);
    const [base, wanted] = [flatten(seen), flatten(given)];
    if (given["metadata"] === null)
      for (const name of Object.keys(base)) if (name.startsWith(MEMBER)) wanted[name] = null;
    const names = Object.keys(wanted).filter((n) => !same(n, wanted, base, this.#source.copy()));
    if (!names.length) return this.get(seen.id) ?? (seen as Shown<Own>);
    const changes = pick(this.#kind, { ...base, ...wanted }, names);
    // The present `doseSince` corrects a strength, unless it only came along with the whole record.
    const since = "id" in given ? undefined : wanted["doseSince"];
    // The entry may wait, and doses that are taken meanwhile have the new strength.
    if ("dose" in changes) changes["doseSince"] ??= since ?? new Date().toISOString();
    return this.#add({ action: "update", key: seen.id, seen, changes });
  }

  async delete(target: Target): Promise<void> {
    const seen = this.#live(target);
    await this.#add({ action: "delete", key: seen.id, seen, seenVersion: versionOf(seen) });
  }

  /** Undoes a deletion. That wiped the content, so pass the record as it was before. */
  async restore(record: Shown<Own>): Promise<Shown<Own>> {
    const seen = this.#live(record as Shown);
    return this.#add({ action: "restore", key: seen.id, seen });
  }

  /** Hides `other` in `survivor`. */
  async merge(survivor: Target, other: Target, { force = false } = {}): Promise<void> {
    const [kept, seen] = [this.#live(survivor), this.#live(other)];
    if (kept.id === seen.id) throw invalid("A record cannot be merged into itself.");
    const terms = { survivor: kept.id, seenVersion: versionOf(kept), force };
    await this.#add({ action: "merge", key: seen.id, seen, ...terms });
  }

  async unmerge(other: Target): Promise<void> {
    const seen = this.#find(other);
    if (!seen.mergedInto) throw invalid("That record is not merged into another.");
    const terms = { survivor: seen.mergedInto, seenVersion: versionOf(seen) };
    await this.#add({ action: "unmerge", key: seen.id, seen, ...terms });
  }

  async #add(entry: Omit<Entry, "id" | "order" | "kind">): Promise<Shown<Own>> {
    await this.#source.add({ ...entry, id: newUuid(), kind: this.#kind });
    return this.get(entry.key) ?? ({ ...entry.seen, id: entry.key, pending: false } as Shown<Own>);
  }

  #read(fields: unknown): Fields {
    const given = this.#source.copy().localise(readFields(fields));
    const id = given["medicationId"];
    if (id != null && !isUuid(String(id)) && !this.#source.display().medication.has(String(id)))
      throw invalid("medicationId is not the id of a medication.");
    return given;
  }

  #find(target: Target): Shown {
    const present = this.get(typeof target === "string" ? target : target?.id) as Shown | undefined;
    if (!present) throw new SemelError("not_found", `The store has no such ${this.#kind}.`);
    return typeof target === "object" && "pending" in target ? clone(target as Shown) : present;
  }

  #live(target: Target): Shown {
    const record = this.#find(target);
    if (record.deleted) throw new SemelError("deleted", `That ${this.#kind} is deleted or merged.`);
    return record;
  }
}
