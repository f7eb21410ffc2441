// What the work and the check are given.
import { errorFor } from "./errors.js";
import type { Lease } from "./lease.js";
import type { Claim, EntryName, Json } from "./types.js";

/** An attempt, as a grant or an `outcome_unknown` describes it. */
export interface Attempt {
  fence: number;
  attempt: number;
  checkpoint?: Json;
  mayHaveRun?: boolean;
}

export class HeldClaim implements Claim {
  readonly method: string;
  readonly actorId: string | undefined;
  readonly key: string;
  readonly fence: number;
  readonly attempt: number;
  readonly mayHaveRun: boolean;
  checkpoint: Json;
  readonly #lease: Lease;

  constructor(name: EntryName, attempt: Attempt, lease: Lease) {
    this.method = name.method;
    this.actorId = name.actorId;
    this.key = name.key;
    this.fence = attempt.fence;
    this.attempt = attempt.attempt;
    this.mayHaveRun = attempt.mayHaveRun ?? false;
    this.checkpoint = attempt.checkpoint ?? null;
    this.#lease = lease;
  }

  get signal(): AbortSignal {
    return this.#lease.signal;
  }

  // An arrow, so that it still works when it is taken out of the claim.
  readonly save = async (checkpoint: unknown): Promise<void> => {
    this.checkpoint = await this.#lease.save(checkpoint);
  };
}

/** The attempt whose outcome is unknown. Nobody holds it, so nothing can be saved. */
export function lapsedClaim(name: EntryName, attempt: Attempt, signal: AbortSignal): Claim {
  return {
    method: name.method,
    actorId: name.actorId,
    key: name.key,
    fence: attempt.fence,
    attempt: attempt.attempt,
    mayHaveRun: false,
    checkpoint: attempt.checkpoint ?? null,
    signal,
    save: () => Promise.reject(errorFor("claim_lost", "A lapsed claim can save nothing.")),
  };
}
