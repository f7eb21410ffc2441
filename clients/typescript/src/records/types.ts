// What an app sees of the store.
import type { SemelError } from "../errors.js";
import type { KeyValueStorage, StoreStorage } from "./storage.js";

export type Kind = "medication" | "intake" | "measurement";
export type Fields = Record<string, unknown>;

export interface MedicationFields {
  name: string;
  dose?: string;
  doseSince?: string;
  duplicateWindowMs?: number;
  metadata?: Fields;
}

interface EventFields {
  note?: string;
  utcOffset?: string | null;
  timeZone?: string;
  metadata?: Fields;
}

export interface IntakeFields extends EventFields {
  medicationId: string;
  outcome?: "taken" | "skipped" | "missed";
  takenAt?: string;
  scheduledFor?: string;
  amount?: number;
  unit?: string;
  doseTaken?: string;
}

export interface MeasurementFields extends EventFields {
  type: string;
  value: number;
  unit: string;
  measuredAt: string;
}

/** A record as it is displayed: the server's, with this device's waiting actions laid over it. */
export type Shown<Own = Fields> = Own & {
  /** The store's name for it. It is there at once, and outlasts a rollback. */
  id: string;
  /** Its `id` in the HTTP API, once it has arrived there. */
  serverId?: string;
  /** Whether an action on it is still in the outbox. */
  pending: boolean;
  version?: number;
  deleted?: boolean;
  mergedInto?: string;
  mergedFrom?: string[];
  [other: string]: unknown;
};

type Given<Own, Name extends keyof Own> = Name extends `${string}At` | "scheduledFor" | "doseSince"
  ? Own[Name] | Date
  : Own[Name];

export type NewRecord<Own> = { [Name in keyof Own]: Given<Own, Name> } & {
  /** For an event that already has an id. By default the store makes one. */
  externalId?: string;
  source?: string;
  externalSource?: string;
};

/** `null` clears a field. `metadata` changes only the members that it names. */
export type Changes<Own> = { [Name in keyof Own]?: Given<Own, Name> | null };

export type Action = "create" | "update" | "delete" | "restore" | "merge" | "unmerge";
export type Choice = "mine" | "theirs";

/** An action that has not been applied. It is stored until it is resolved. */
export interface Conflict {
  id: string;
  kind: Kind;
  action: Action;
  reason: "changed" | "deleted" | "merged" | "missing" | "refused" | "erased";
  /** Those that both sides changed. A member of the metadata is `metadata.NAME`. */
  fields: string[];
  /** The record as the action would have left it. */
  mine: Shown;
  /** The server's, if it has one. */
  theirs?: Shown | undefined;
  /** Why the server refused it. */
  message?: string | undefined;
  /** The server had lost it, and it may first have been another device's action. */
  afterRollback: boolean;
}

export interface Warning {
  /** The record that was written. */
  id: string;
  code: string;
  ids: string[];
}

export interface Status {
  /** How many actions are in the outbox. */
  pending: number;
  /** Why the last try to reach the server failed, if it did. */
  error: SemelError | undefined;
}

export interface StoreOptions {
  url: string | URL;
  /** A function is called at the start, and again with `refused: true` after each 401. */
  token: string | ((why: { refused: boolean }) => string | Promise<string>);
  /** IndexedDB by default. */
  storage?: StoreStorage | KeyValueStorage;
  /** The account, for a carer or a token of the whole tenant. */
  actorId?: string;
  /** The app's name for who is signed in. With it, the store opens even if `token` fails. */
  user?: string;
  /** Without a choice the conflict stays, and is offered again when the store is next opened. */
  onConflict?: (conflict: Conflict) => Choice | void | Promise<Choice | void>;
  onWarning?: (warning: Warning) => void;
  /** With `false`, only `sync()` sends the outbox and reads the feed. */
  autoSync?: boolean;
  fetch?: typeof fetch;
}
