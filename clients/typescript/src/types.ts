export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

/** What is left of a value once it has been stored as JSON: a Date is a string, nothing is null. */
export type Stored<T> = unknown extends T
  ? T
  : T extends undefined | void
    ? null
    : T extends { toJSON(): infer Replacement }
      ? Replacement
      : T extends readonly unknown[]
        ? { [Index in keyof T]: Stored<T[Index]> }
        : T extends object
          ? { [Name in keyof T]: StoredMember<T[Name]> }
          : T;

type StoredMember<T> = T extends undefined ? undefined : Stored<T>;

/** A job's own options win over its client's. */
export interface JobDefaults {
  /** After an attempt has died or thrown, `hold` (the default) runs nothing until its outcome is
   * known. `retry` runs the work again, and is for work that is safe to repeat. */
  onLapse?: OnLapse | undefined;
  /** How long the key stays held after the last heartbeat. 60 s by default. */
  leaseMs?: number | undefined;
  /** How long the result is kept. By default the service decides: 24 hours. */
  ttlMs?: number | undefined;
  /** After this long an attempt counts as failed, and its signal aborts. No limit by default. */
  maxRunMs?: number | undefined;
}

export interface SemelOptions extends JobDefaults {
  /** By default `SEMEL_URL`. */
  url?: string | undefined;
  /** By default `SEMEL_TOKEN`. */
  token?: string | undefined;
  /** Who is doing the work, as an operator sees it. By default the host's name and the pid. */
  holder?: string | undefined;
  /** How long a call keeps trying to reach Semel. 30 s by default. */
  timeoutMs?: number | undefined;
  /** The same, for storing the result of work that has run. 5 minutes by default. */
  storeTimeoutMs?: number | undefined;
  /** After how long one request counts as lost, and is sent again. 10 s by default. */
  requestTimeoutMs?: number | undefined;
  /** Hears how each job goes, for logs and metrics. It is not awaited, and may throw. */
  onEvent?: ((event: JobEvent) => unknown) | undefined;
}

/** A job ends with exactly one of `completed`, `replayed` and `failed`. */
export interface JobEvent extends EntryName {
  event: "granted" | "checked" | "completed" | "replayed" | "failed";
  /** Once this call has been granted the key. */
  attempt: number | undefined;
  /** Since the call began. */
  elapsedMs: number;
  finding?: "done" | "not_done" | "unknown";
  /** What the call throws, and its `code` if that is a `SemelError`. */
  error?: unknown;
  code?: string;
}

/** Names an entry, within the token's tenant. */
export interface EntryName {
  method: string;
  /** May be left out if the token is bound to an actor. */
  actorId?: string | undefined;
  key: string;
}

export interface JobOptions extends JobDefaults {
  method: string;
  /** JSON Pointers into the args that do not count, such as `/sentAt`. */
  ignore?: readonly string[] | undefined;
  /** How long to wait for another holder, in all. By default two leases and a minute. */
  waitMs?: number | undefined;
  /** With false, a key that looks like a bug, such as `order-undefined`, is taken. */
  guardKey?: boolean | undefined;
  holder?: string | undefined;
  /** The first checkpoint. It never replaces one that an attempt has saved. */
  checkpoint?: unknown;
  /** Ends the wait for the key, and aborts `claim.signal`. A result is stored all the same. */
  signal?: AbortSignal | undefined;
}

export interface OnceOptions<Result = unknown> extends EntryName, JobOptions {
  /** A later call with this key and other args is refused. */
  args?: unknown;
  /** An opaque stand-in for `args`. */
  requestFingerprint?: string | undefined;
  /** W3C Trace Context. Its trace id goes into the key's history. */
  traceparent?: string | undefined;
  /** Asks the outside system whether an earlier attempt took effect. */
  check?: ((claim: Claim) => Checked<Result>) | undefined;
}

export interface WrapOptions<Args, Result = unknown> extends JobOptions {
  /** By default `args.idempotencyKey`. */
  key?: ((args: Args) => string) | undefined;
  /** By default `args.actorId`. */
  actorId?: string | ((args: Args) => string) | undefined;
  traceparent?: string | ((args: Args) => string | undefined) | undefined;
  /** As for `once`. It also gets the args of the call. */
  check?: ((claim: Claim, args: Args) => Checked<Result>) | undefined;
}

/** What is given here holds for the steps too. */
export type StepsOptions = Omit<OnceOptions, "onLapse" | "check" | "checkpoint" | "maxRunMs">;

export type StepOptions<Result = unknown> = Pick<
  OnceOptions<Result>,
  "onLapse" | "check" | "leaseMs" | "waitMs" | "maxRunMs" | "checkpoint"
>;

/** Runs the work unless this step has been done, and resolves to its one result. */
export interface Step {
  <Result>(name: string, work: (claim: Claim) => Result): Promise<Stored<Awaited<Result>>>;
  <Result>(
    name: string,
    options: StepOptions<Fixed<Awaited<Result>>>,
    work: (claim: Claim) => Result,
  ): Promise<Stored<Awaited<Result>>>;
}

/** Keeps inference from taking the result's type from `check`. */
export type Fixed<T> = [T][T extends unknown ? 0 : never];

export type OnLapse = "retry" | "hold";

/** Nothing means that the check cannot tell. */
export type Finding<Result> =
  { done: true; result?: Result | Stored<Result> } | { done: false } | null | undefined | void;

export type Checked<Result> = Finding<Result> | PromiseLike<Finding<Result>>;

export interface Claim extends Readonly<EntryName> {
  /** Higher than any that this key has had. Have the system that you write to refuse lower ones. */
  readonly fence: number;
  /** 1 for the first. */
  readonly attempt: number;
  /** Semel's database was rolled back lately, so it may have forgotten an earlier attempt. */
  readonly mayHaveRun: boolean;
  /** The last that was saved, by this attempt or an earlier one, or null. */
  readonly checkpoint: Json;
  /** Aborts when the claim is lost, before a lease that was not renewed ends, and at `maxRunMs`. */
  readonly signal: AbortSignal;
  /** Resolves once the checkpoint is stored, for whoever takes over. */
  save(checkpoint: unknown): Promise<void>;
}

export type UnfinishedState = "in_progress" | "lapsed" | "outcome_unknown" | "reopened";
export type EntryState = UnfinishedState | "completed" | "absent";

export interface HistoryEvent {
  event: "granted" | "lapsed" | "failed" | "released" | "resolved" | "completed";
  at: string;
  attempt: number;
  holder?: string;
  traceId?: string;
  error?: string;
  outcome?: "done" | "not_done";
  by?: string;
  byName?: string;
  reason?: string;
}

/** An entry as Semel shows it. A miss has none of the optional members. */
export interface Entry {
  method: string;
  actorId: string;
  key: string;
  state: EntryState;
  entryId: string;
  version?: string;
  fence?: number;
  attempt?: number;
  onLapse?: OnLapse;
  holder?: string | null;
  /** Why the attempt has no outcome: it went silent, or reported `error`. */
  cause?: "lapsed" | "failed" | null;
  error?: string | null;
  claimedAt?: string;
  leaseExpiresAt?: string;
  firstAt?: string;
  expiresAt?: string | null;
  resolution?: {
    outcome: "done" | "not_done";
    at: string;
    by: string;
    byName: string | null;
    reason: string | null;
  };
  replays?: number;
  lastReplayAt?: string | null;
  /** From `inspect`: it was resolved as not done, and has not been claimed since. */
  reopened?: boolean;
  /** From `inspect`, oldest first. */
  history?: HistoryEvent[];
  historyOmitted?: number;
  checkpoint?: Json;
  result?: Json;
  resultOmitted?: boolean;
}

export type Resolution = EntryName & { version: string; reason?: string | undefined } & (
    | { outcome: "done"; result: unknown }
    | { outcome: "done"; resultOmitted: true }
    | { outcome: "not_done" }
  );

export interface ClaimsQuery {
  /** Without it, every unfinished entry. `completed` needs an `actorId`. */
  state?: Exclude<EntryState, "absent"> | undefined;
  actorId?: string | undefined;
  method?: string | undefined;
  /** Without a `state` it is also found if reopened, and with an `actorId` if completed. */
  key?: string | undefined;
  limit?: number | undefined;
  cursor?: string | null | undefined;
}

export interface ClaimCount {
  count: number;
  oldestAgeMs: number | null;
}

export interface ClaimsSummary {
  states: Record<UnfinishedState, ClaimCount>;
  /** Oldest first. `hasMore` says that some are left out. */
  groups: (ClaimCount & { state: UnfinishedState; method: string })[];
  hasMore: boolean;
}

export interface ClaimsPage {
  claims: Entry[];
  /** Null on the last page. */
  cursor: string | null;
}
