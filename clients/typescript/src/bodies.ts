// The bodies of /idempotency, as text. A value is written once, so later changes to it do not count.
import { invalid } from "./errors.js";
import type { EntryName } from "./types.js";
import { toJson } from "./values.js";

export const OMITTED = `,"resultOmitted":true`;

/** A member to append to a body, or "" if there is no value. */
export function member(name: string, value: unknown): string {
  if (value === undefined) return "";
  const text = toJson(value);
  if (typeof text !== "string")
    throw invalid(`${name} has no JSON form. Look for: ${text.obstacle}.`);
  return `,"${name}":${text}`;
}

/** The members that name an entry. Whether a key is stable is for Semel to say. */
export function naming({ method, actorId, key }: EntryName): string {
  if (typeof key !== "string" || !key)
    throw invalid("key must be a string that stays the same when the job is delivered again.");
  return member("method", method) + member("actorId", actorId) + member("key", key);
}

export const body = (op: string, members: string): string => `{"op":"${op}"${members}}`;
