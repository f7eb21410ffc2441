// A record's content as a flat table, in which each member of the metadata is a field.
import { invalid } from "../errors.js";
import type { Fields, Kind } from "./types.js";

export const MEMBER = "metadata.";
const TIMES = new Set(["takenAt", "scheduledFor", "measuredAt", "doseSince"]);
/** Any other field is content, also one that a later server adds. */
const NOT_CONTENT = new Set([
  ...["id", "serverId", "pending", "revision", "version", "deleted", "mergedInto", "mergedFrom"],
  ...["source", "externalSource", "externalId", "idempotencyKey"],
  ...["createdAt", "updatedAt", "createdBy", "updatedBy", "medicationDose", "earlierDoses"],
]);
/** One side's number in the other's unit would be a dose that nobody logged. */
const TOGETHER: Record<Kind, string[]> = {
  intake: ["amount", "unit"],
  measurement: ["value", "unit"],
  medication: [],
};

export const clone = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value)) as Value;

export const isObject = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** As it will be sent. JSON would turn a number or time that is none into `null`, which clears. */
export function readFields(given: unknown): Fields {
  if (!isObject(given)) throw invalid("The fields must be an object.");
  const text = JSON.stringify(given, function (this: Fields, name, value: unknown) {
    const isBadDate = value === null && this[name] !== null;
    if (isBadDate || (typeof value === "number" && !Number.isFinite(value)))
      throw invalid(`${name} is not a valid number or time.`);
    return value;
  });
  const fields = JSON.parse(text) as Fields;
  if (fields["metadata"] != null && !isObject(fields["metadata"]))
    throw invalid("metadata must be an object.");
  for (const name of TIMES)
    if (fields[name] != null && !/^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$/i.test(`${fields[name]}`))
      throw invalid(`${name} must be a Date, or an RFC 3339 time with an offset.`);
  return fields;
}

export function flatten({ metadata, ...record }: Fields): Fields {
  return Object.fromEntries([
    ...Object.entries(record).filter(([name]) => !NOT_CONTENT.has(name)),
    ...Object.entries(metadata ?? {}).map(([name, value]) => [MEMBER + name, value]),
  ]);
}

/** A member that was `null` already is the app's own value, and stays. */
export function withChanges(record: Fields, changes: Fields): Fields {
  const fields = new Map(Object.entries(record));
  const members = new Map(Object.entries(record["metadata"] ?? {}));
  for (const [name, value] of Object.entries(changes)) {
    const isMember = name.startsWith(MEMBER);
    const [table, key] = isMember ? [members, name.slice(MEMBER.length)] : [fields, name];
    if (value === null) table.delete(key);
    else table.set(key, value);
  }
  if (members.size) fields.set("metadata", Object.fromEntries(members));
  else fields.delete("metadata");
  return Object.fromEntries(fields);
}

/** The content in the form of a write. */
export const contentOf = (record: Fields): Fields =>
  Object.fromEntries(Object.entries(record).filter(([name]) => !NOT_CONTENT.has(name)));

const sorted = (_: string, value: unknown): unknown =>
  isObject(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Gives one name to medications that have been merged. */
export interface Medications {
  survivorOf(id: string): string;
}

export function same(name: string, left: Fields, right: Fields, known: Medications): boolean {
  const [a, b] = [left[name] ?? null, right[name] ?? null];
  if (typeof a === "string" && typeof b === "string" && a !== b) {
    if (TIMES.has(name)) return Date.parse(a) === Date.parse(b);
    if (name === "medicationId") return known.survivorOf(a) === known.survivorOf(b);
  }
  return a === b || JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}

/** The server derives these from other fields, so they differ without anybody's edit. */
const isDerived = (name: string): boolean => name === "utcOffset" || name === "doseSince";

export const differing = (left: Fields, right: Fields, known: Medications): string[] =>
  Object.keys({ ...left, ...right }).filter(
    (name) => !isDerived(name) && !same(name, left, right, known),
  );

export const groupOf = (kind: Kind, name: string): string[] =>
  TOGETHER[kind].includes(name) ? TOGETHER[kind] : [name];

/** Those fields of `wanted`, each with the ones that it goes together with. */
export const pick = (kind: Kind, wanted: Fields, names: string[]): Fields =>
  Object.fromEntries(
    names.flatMap((name) => groupOf(kind, name)).map((name) => [name, wanted[name] ?? null]),
  );

/** The names in `changes` that count when it is compared. */
export const decisive = (changes: Fields): string[] =>
  Object.keys(changes).filter((name) => name !== "doseSince" || !("dose" in changes));
