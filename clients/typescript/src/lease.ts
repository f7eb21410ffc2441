// Keeps a granted claim alive, tells its work when that has failed, and gives the claim up.
import { clearTimeout, setTimeout } from "#platform";
import { type Answer, codeOf, dataOf, errorOf, succeeded } from "./answer.js";
import { body, member } from "./bodies.js";
import { errorFor } from "./errors.js";
import { backoffMs, now, timerMs } from "./time.js";
import type { Transport } from "./transport.js";
import type { Json } from "./types.js";

// Shares of the lease, counted from when its last renewal was sent. Semel's count starts later.
export const RENEW_AT = 1 / 3;
const ABORT_AT = 0.8;
/** A heartbeat that hangs must leave time for another. */
const HEARTBEAT_TIMEOUT = 0.2;
const SHORTEST_HEARTBEAT_TIMEOUT_MS = 250;
const OVERRUN = "The work has run for longer than maxRunMs.";

/** After a freeze or a blocked event loop, the work can go on before any timer has fired. So this
 * signal calls `look` whenever it is read. */
function looking(signal: AbortSignal, look: () => void): AbortSignal {
  const reading = (name: keyof AbortSignal) => ({
    get(): unknown {
      look();
      return Reflect.get(AbortSignal.prototype, name, signal);
    },
  });
  const throwIfAborted = () => {
    if (signal.aborted) throw signal.reason;
  };
  return Object.defineProperties(signal, {
    aborted: reading("aborted"),
    reason: reading("reason"),
    throwIfAborted: { value: throwIfAborted },
  });
}

export class Lease {
  readonly #transport: Transport;
  /** The members that name the entry and the claim token. */
  readonly #holding: string;
  readonly #leaseMs: number;
  #renewedAt: number;
  #overrunAt = Infinity;
  #overrunTimer: NodeJS.Timeout | undefined;
  #renewTimer: NodeJS.Timeout | undefined;
  #abortTimer: NodeJS.Timeout | undefined;
  /** Made on first use: most work never asks, and it costs more than the rest of a job. */
  #controller: AbortController | undefined;
  #reason: unknown;
  #saves: Promise<unknown> | undefined;
  #failure: Promise<Answer> | undefined;
  #stopped = false;
  #finished = false;

  constructor(transport: Transport, holding: string, leaseMs: number, renewedAt: number) {
    this.#transport = transport;
    this.#holding = holding;
    this.#leaseMs = leaseMs;
    this.#renewedAt = renewedAt;
    this.#renewIn(this.#untilShare(RENEW_AT));
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#reason) this.#controller.abort(this.#reason);
      looking(this.#controller.signal, () => this.#look());
      this.#watch();
    }
    return this.#controller.signal;
  }

  /** Fails the attempt if its work is still running that long from now. */
  limit(maxRunMs: number): void {
    if (maxRunMs === Infinity) return;
    clearTimeout(this.#overrunTimer);
    this.#overrunAt = now() + maxRunMs;
    const wake = () => {
      const leftMs = this.#overrunAt - now();
      if (leftMs > 0) this.#overrunTimer = setTimeout(wake, timerMs(leftMs));
      else {
        this.#look();
        void this.#reportFailure(OVERRUN);
      }
    };
    wake();
  }

  /** Throws if the work should not start. */
  throwIfAborted(): void {
    this.#look();
    if (this.#reason) throw this.#reason;
  }

  abort(reason: unknown): void {
    if (this.#finished || this.#reason) return;
    this.#reason = reason;
    this.#controller?.abort(reason);
  }

  /** Saves go one at a time, so that the last is the one that stays. */
  async save(checkpoint: unknown): Promise<Json> {
    if (this.#finished) throw errorFor("claim_lost", "This attempt has ended.");
    const saving = member("checkpoint", checkpoint ?? null);
    const send = async () => {
      const sentAt = now();
      const answer = await this.#call("heartbeat", saving);
      this.#note(answer, sentAt);
      return answer;
    };
    const sent = this.#saves ? this.#saves.then(send) : send();
    this.#saves = sent;
    dataOf(await sent);
    return JSON.parse(saving.slice(saving.indexOf(":") + 1)) as Json;
  }

  /** The work has ended, so nothing aborts it now. Resolves when its saves have ended too. */
  finish(): Promise<unknown> | undefined {
    this.#finished = true;
    clearTimeout(this.#abortTimer);
    clearTimeout(this.#overrunTimer);
    return this.#saves;
  }

  /** The work may have taken effect. If Semel cannot be told, the lease lapses, which is as safe. */
  async fail(error: string): Promise<void> {
    await this.finish();
    await this.#reportFailure(error);
  }

  /** This attempt did nothing, beyond what it has saved. */
  async release(): Promise<void> {
    await this.finish();
    this.stop();
    await this.#failure;
    await this.#call("release", this.#saves ? `,"keepCheckpoint":true` : "");
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#renewTimer);
  }

  #untilShare(share: number): number {
    return this.#renewedAt + this.#leaseMs * share - now();
  }

  #call(op: string, members: string): Promise<Answer> {
    const patienceMs = this.#transport.settings.timeoutMs;
    return this.#transport.call(body(op, this.#holding + members), { patienceMs });
  }

  /** The first failure is the one that explains the attempt. */
  #reportFailure(error: string): Promise<Answer> {
    this.stop();
    return (this.#failure ??= this.#call("fail", member("error", error)));
  }

  /** Aborts if it is time to. */
  #look(): void {
    if (this.#finished || this.#reason) return;
    if (now() >= this.#overrunAt) this.abort(errorFor("claim_lost", OVERRUN));
    else if (this.#untilShare(ABORT_AT) <= 0)
      this.abort(errorFor("claim_lost", "The lease could not be renewed, and is about to end."));
  }

  #watch(): void {
    this.#look();
    if (this.#finished || this.#reason) return;
    this.#abortTimer = setTimeout(() => this.#watch(), timerMs(this.#untilShare(ABORT_AT)));
  }

  #renewIn(ms: number, failures = 0): void {
    if (!this.#stopped)
      this.#renewTimer = setTimeout(() => void this.#renew(failures), timerMs(ms));
  }

  // It goes on after the signal: work that ignores it is still better off holding the key.
  async #renew(failures: number): Promise<void> {
    const sentAt = now();
    const timeoutMs = Math.max(this.#leaseMs * HEARTBEAT_TIMEOUT, SHORTEST_HEARTBEAT_TIMEOUT_MS);
    const answer = await this.#transport.try(body("heartbeat", this.#holding), timeoutMs);
    this.#note(answer, sentAt);
    if (succeeded(answer)) this.#renewIn(this.#untilShare(RENEW_AT));
    else this.#renewIn(Math.min(backoffMs(failures), this.#leaseMs / 10), failures + 1);
  }

  #note(answer: Answer, sentAt: number): void {
    if (succeeded(answer)) this.#renewedAt = Math.max(this.#renewedAt, sentAt);
    else if (codeOf(answer) === "claim_lost" || codeOf(answer) === "erased") {
      this.stop();
      this.abort(errorOf(answer));
    }
  }
}
