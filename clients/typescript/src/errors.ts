// No message holds a key, a token, args or a result. Members that may are not enumerable, so that
// logging an error does not print them.

export interface ErrorFacts {
  status?: number | undefined;
  details?: Record<string, unknown> | undefined;
  requestId?: string | undefined;
  cause?: unknown;
}

export class SemelError extends Error {
  /** The API's `errorCode`. */
  readonly code: string;
  /** The HTTP status, if Semel answered. */
  readonly status: number | undefined;
  /** As Semel's log shows it. */
  readonly requestId: string | undefined;
  declare readonly details: Record<string, unknown> | undefined;

  constructor(code: string, message: string, facts: ErrorFacts = {}) {
    super(message, facts.cause === undefined ? undefined : { cause: facts.cause });
    this.code = code;
    this.status = facts.status;
    this.requestId = facts.requestId;
    Object.defineProperty(this, "details", { value: facts.details });
  }
}

/** Another caller still held the key when `waitMs` ran out. */
export class InProgress extends SemelError {}
/** Nobody has said whether an earlier attempt took effect. `details` has its `cause` and `error`. */
export class OutcomeUnknown extends SemelError {}
/** The key was used before, with other args. */
export class KeyReuse extends SemelError {}
/** The key was used, and its account has been erased since. Do not do the work again. */
export class Erased extends SemelError {}
/** The entry has changed since that version. */
export class NotResolvable extends SemelError {}
export class ValidationFailed extends SemelError {}
export class Unauthorized extends SemelError {}
export class Forbidden extends SemelError {}
export class RateLimited extends SemelError {}
/** Semel could not be reached in time. If `once` throws this, the work has not run. */
export class Unavailable extends SemelError {}
/** The work was done before, but its result could not be stored. */
export class ResultOmitted extends SemelError {}
/** This attempt no longer holds the key. It is the reason of `claim.signal`. */
export class ClaimLost extends SemelError {}

/** The work has run, and Semel may not know. `code` and `cause` say why. */
export class ResultNotStored extends SemelError {
  /** What the work returned. */
  declare readonly result: unknown;

  constructor(cause: SemelError, result: unknown) {
    const { code, status, requestId } = cause;
    const message = `The work has run, but its result could not be stored. ${cause.message}`;
    super(code, message, { status, requestId, cause });
    Object.defineProperty(this, "result", { value: result });
  }
}

/** For the work to throw when it is sure that it had no effect. It frees the key. */
export class NothingHappened extends Error {
  readonly code = "nothing_happened";
}

/** A minifier renames classes, and a program that both imports and requires this package has two of
 * each. So each gets its name as text, and `instanceof` knows its twin. */
function mark(classes: Record<string, abstract new (...args: never[]) => Error>): void {
  for (const [name, own] of Object.entries(classes)) {
    const brand = Symbol.for(`semel-client.${name}`);
    Object.defineProperties(own.prototype, {
      name: { value: name, writable: true, configurable: true },
      [brand]: { value: true },
    });
    Object.defineProperty(own, Symbol.hasInstance, {
      value(this: unknown, value: unknown): boolean {
        if (this === own) return brand in Object(value);
        return Function.prototype[Symbol.hasInstance].call(this, value);
      },
    });
  }
}

mark({ SemelError, InProgress, OutcomeUnknown, KeyReuse, Erased, NotResolvable, ValidationFailed });
mark({ Unauthorized, Forbidden, RateLimited, Unavailable, ResultOmitted, ClaimLost });
mark({ ResultNotStored, NothingHappened });

const shared = globalThis as Record<symbol, WeakSet<NothingHappened> | undefined>;
const spent = (shared[Symbol.for("semel-client.spent")] ??= new WeakSet());

/** It speaks only for the job that threw it. One around that job may have done more. */
export function saysNothingHappened(error: unknown): boolean {
  if (!(error instanceof NothingHappened) || spent.has(error)) return false;
  spent.add(error);
  return true;
}

/** Semel keeps less. A message can be as long as the response that it quotes. */
const LONGEST_DESCRIPTION = 1000;

/** What work threw, for the entry's `error`. */
export function describe(error: unknown): string {
  try {
    // "fetch failed" says nothing without its cause.
    const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause})` : "";
    const text = `${String(error)}${cause}`.slice(0, LONGEST_DESCRIPTION);
    // Semel takes no NUL, and no half of a surrogate pair.
    return text.replace(/[\p{Cc}\p{Cs}]/gu, " ");
  } catch {
    return "A value that has no text was thrown.";
  }
}

const CLASSES = new Map<string, typeof SemelError>([
  ["in_progress", InProgress],
  ["outcome_unknown", OutcomeUnknown],
  ["key_reuse_different_args", KeyReuse],
  ["erased", Erased],
  ["not_resolvable", NotResolvable],
  ["validation_failed", ValidationFailed],
  ["unauthorized", Unauthorized],
  ["forbidden", Forbidden],
  ["rate_limited", RateLimited],
  ["unavailable", Unavailable],
  ["database_rolled_back", Unavailable],
  ["result_omitted", ResultOmitted],
  ["claim_lost", ClaimLost],
]);

export function errorFor(code: string, message: string, facts?: ErrorFacts): SemelError {
  return new (CLASSES.get(code) ?? SemelError)(code, message, facts);
}

export const invalid = (message: string, cause?: unknown): SemelError =>
  errorFor("validation_failed", message, { cause });
