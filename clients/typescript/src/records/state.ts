// What a store keeps: the copy with its cursor, which only the feed changes, the outbox, conflicts
// and guards.
import type { Action, Conflict, Fields, Kind } from "./types.js";

export type ServerRecord = Fields & { id: string; version: number; mergedInto?: string };

export interface Change {
  kind: Kind;
  deleted: boolean;
  record: ServerRecord;
}

export interface Row extends Change {
  key: string;
  /** Of a merged record, as it was last seen. */
  hidden?: ServerRecord | undefined;
}

export interface Request {
  method: "POST" | "PATCH";
  path: string;
  body: Fields;
  /** For `If-Match`. Without it, the body is one entry of a batch. */
  version?: number;
}

export type Refusal = Pick<Conflict, "reason" | "message"> & { fields?: string[] };

/** It counts only once the feed has been read after it, since a rollback may have come between. */
export type Verdict =
  | { is: "applied"; id: string; version: number; wasThere?: boolean }
  | { is: "outdated" }
  | ({ is: "refused" } & Refusal);

/** What a user did, and saw. The request is made from it when its turn comes. */
export interface Entry {
  id: string;
  order: number;
  action: Action;
  kind: Kind;
  key: string;
  /** The survivor of a merge or unmerge. */
  survivor?: string | undefined;
  /** The record that was on display. For a create or restore, the one to write. */
  seen: Fields;
  /** The version on display, if nothing was laid over it. For a merge, the survivor's. */
  seenVersion?: number | undefined;
  /** Flat. Of an update, or of a lost merge whose record had been edited first. */
  changes?: Fields | undefined;
  force?: boolean | undefined;
  /** Of a create: a record with this identity can only have come from this entry. */
  isOwn?: boolean;
  afterRollback?: boolean;
  /** Of a lost action: the server's version when it was found to be lost. */
  comparedAt?: number | undefined;
  /** Stored before it is first sent, so that each retry and each tab sends the same. */
  request?: Request | undefined;
  /** Tells one request of this entry from the next. */
  attempt?: number;
  verdict?: Verdict | undefined;
}

export interface Held {
  entry: Entry;
  conflict: Conflict;
}

/** A state from before a rollback, which an older one from another device must not silently undo. */
export interface Guard {
  /** None once it is no longer guarded. */
  place?: string | undefined;
  record: Fields;
  /** The fields that are not guarded. Without it, none is. */
  released?: string[] | undefined;
  /** The server's version that it was last held against. */
  checkedAt?: number;
}

export const ALIVE = "alive";
export const WIPED = "wiped";

/** Where a record is: `ALIVE`, `WIPED`, or in the survivor with that id. */
export const placeOf = (record: Fields): string =>
  String(record["mergedInto"] ?? (record["deleted"] ? WIPED : ALIVE));

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
export const isUuid = (text: string): boolean => UUID.test(text);

export function identityOf(kind: Kind, record: Fields): Fields {
  const source = kind === "medication" ? "externalSource" : "source";
  const { externalId, idempotencyKey, type } = record;
  return { [source]: record[source] ?? "api", externalId, idempotencyKey, type };
}

/** Equal for identities that the server takes for equal. */
export function keyOf(kind: Kind, record: Fields): string {
  const { source, externalSource, externalId, idempotencyKey, type } = identityOf(kind, record);
  const id = String(externalId ?? idempotencyKey ?? record["id"]).trim();
  const scope = externalId == null ? [] : [source ?? externalSource, type ?? ""];
  return [kind, ...scope, isUuid(id) ? id.toLowerCase() : id]
    .map((part) => String(part).trim().replace(/[%:]/g, encodeURIComponent))
    .join(":");
}

export class Copy {
  readonly rows: Map<string, Row>;
  readonly #keys: Map<string, string>;

  constructor(rows: Iterable<[string, Row]> = []) {
    this.rows = new Map(rows);
    this.#keys = new Map([...this.rows.values()].map((row) => [row.record.id, row.key]));
  }

  /** Here and below, `id` is the store's or the server's. */
  keyOf = (id: string): string => this.#keys.get(id) ?? id;
  get = (id: string): Row | undefined => this.rows.get(this.keyOf(id));

  isWiped = (id: string): boolean =>
    Boolean(this.get(id)?.deleted && !this.get(id)!.record.mergedInto);

  survivorOf = (id: string): string => this.chainOf(id).pop()!;

  /** Its key, and then those of the records that it is merged into. */
  chainOf(id: string): string[] {
    const passed = new Set<string>();
    let key = this.keyOf(id);
    // Between two pages of the feed, the links may form a circle.
    for (let next; !passed.has(key) && (next = this.get(key)?.record.mergedInto);) {
      passed.add(key);
      key = this.keyOf(next);
    }
    return [...passed, key];
  }

  /** A record keeps its key when it gains a second identity. `earlier` is a copy that is replaced. */
  take({ kind, deleted, record }: Change, earlier?: Copy): void {
    const key = this.#keys.get(record.id) ?? earlier?.get(record.id)?.key ?? keyOf(kind, record);
    const before = this.rows.get(key) ?? earlier?.get(key);
    const last = before?.deleted ? before.hidden : before?.record;
    const hidden = record.mergedInto ? last : undefined;
    this.rows.set(key, { key, kind, deleted, record, hidden });
    this.#keys.set(record.id, key);
  }

  /** With the store's ids in place of the server's. */
  localise(record: Fields): Fields {
    const local = { ...record };
    for (const name of ["medicationId", "mergedInto"])
      if (typeof local[name] === "string") local[name] = this.keyOf(local[name]);
    if (Array.isArray(local["mergedFrom"]))
      local["mergedFrom"] = local["mergedFrom"].map(this.keyOf);
    return local;
  }
}

/** Its values are never changed, only replaced. */
export interface State {
  cursor: string;
  copy: Copy;
  outbox: Map<string, Entry>;
  conflicts: Map<string, Held>;
  /** By the record's key. */
  guards: Map<string, Guard>;
}

export const inOrder = (state: State): Entry[] =>
  [...state.outbox.values()].sort((a, b) => a.order - b.order);

export function enqueue(state: State, entry: Omit<Entry, "order">): void {
  const order = (inOrder(state).pop()?.order ?? 0) + 1;
  state.outbox.set(entry.id, { ...entry, order });
}

export function newUuid(): string {
  if (!globalThis.crypto?.getRandomValues)
    throw new Error("The store needs crypto.getRandomValues. On React Native, load a polyfill.");
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6]! & 0x0f) | 0x40;
  bytes[8] = (bytes[8]! & 0x3f) | 0x80;
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
