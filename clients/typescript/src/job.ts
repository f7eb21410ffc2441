// One call of `once`: get the key or its result, run the work, and tell Semel how that ended.
import { randomToken } from "#platform";
import { offAbort, onAbort } from "./abort.js";
import { type Answer, codeOf, errorOf, succeeded } from "./answer.js";
import { body, member, naming, OMITTED } from "./bodies.js";
import { type Attempt, HeldClaim, lapsedClaim } from "./claim.js";
import { describe, errorFor, invalid, ResultNotStored, saysNothingHappened } from "./errors.js";
import { Events } from "./events.js";
import { Lease, RENEW_AT } from "./lease.js";
import { duration } from "./settings.js";
import { now, sleep, timerMs } from "./time.js";
import type { Retry, Transport } from "./transport.js";
import type { Claim, Entry, Json, OnceOptions } from "./types.js";
import { toJson } from "./values.js";

const DEFAULT_LEASE_MS = 60_000;
/** While a further lease passes, how often to look whether the slow holder has finished. */
const LOOK_AGAIN_MS = 1000;
/** For freeing a key that may have been granted to a caller who is giving up. */
const PARTING_MS = 500;
/** With these Semel refuses a result itself, for its size or its nesting. */
const UNSTORABLE = new Set([
  "result_too_large",
  "too_large",
  "malformed_json",
  "validation_failed",
]);

const FORGOTTEN = "The check cannot tell whether the work ran before the database was rolled back.";
const STILL_AT_WORK = "An attempt from before the database was rolled back may still be at work.";

interface Grant extends Attempt {
  state: "claimed";
  onLapse: string;
  checkAfterMs?: number;
}

interface Completed {
  state: "completed";
  result: Json;
  resultOmitted?: boolean;
}

interface Lapse extends Attempt {
  version: string;
  lapsedForMs: number;
  leaseMs: number;
  checkAfterMs?: number;
}

interface Finding {
  done: boolean;
  result?: unknown;
}

interface Done {
  value: unknown;
}

export class Job {
  readonly #transport: Transport;
  readonly #options: OnceOptions;
  /** The members that name the entry, and the trace. */
  readonly #naming: string;
  /** The same, and the claim token. */
  readonly #holding: string;
  readonly #claimCall: string;
  readonly #leaseMs: number;
  readonly #maxRunMs: number;
  readonly #waitUntil: number;
  readonly #retry: Retry;
  readonly #events: Events | undefined;
  /** Whether a claim may have been granted without its answer arriving. */
  #inDoubt = false;

  constructor(transport: Transport, options: OnceOptions, keep?: true) {
    const { settings } = transport;
    this.#transport = transport;
    this.#options = options;
    const leaseMs = options.leaseMs ?? settings.jobs.leaseMs;
    const maxRunMs = options.maxRunMs ?? settings.jobs.maxRunMs;
    this.#leaseMs = duration("leaseMs", leaseMs ?? DEFAULT_LEASE_MS);
    this.#maxRunMs = maxRunMs == null ? Infinity : duration("maxRunMs", maxRunMs);
    // Long enough for a dead holder's lease, and the further one that `hold` asks for.
    const waitMs = options.waitMs ?? 2 * this.#leaseMs + 60_000;
    this.#waitUntil = now() + (options.waitMs == null ? waitMs : duration("waitMs", waitMs, 0));
    this.#naming = naming(options) + member("traceparent", options.traceparent || undefined);
    this.#events = settings.onEvent && new Events(settings.onEvent, options);
    this.#holding = `${this.#naming},"claimToken":"${randomToken()}"`;
    this.#claimCall = body(
      "claim",
      this.#holding +
        member("guardKey", options.guardKey) +
        member("holder", options.holder ?? settings.holder) +
        member("args", options.args) +
        member("requestFingerprint", options.requestFingerprint) +
        member("ignore", options.ignore) +
        member("leaseMs", leaseMs) +
        member("ttlMs", options.ttlMs ?? settings.jobs.ttlMs) +
        member("onLapse", options.onLapse ?? settings.jobs.onLapse) +
        member("keep", keep) +
        member("checkpoint", options.checkpoint),
    );
    this.#retry = {
      patienceMs: settings.timeoutMs,
      signal: options.signal,
      onDoubt: () => (this.#inDoubt = true),
    };
  }

  run(work: (claim: Claim) => unknown): Promise<unknown> {
    const events = this.#events;
    if (!events) return this.#decide(work);
    return this.#decide(work).catch((error: unknown) => {
      events.failed(error);
      throw error;
    });
  }

  async #decide(work: (claim: Claim) => unknown): Promise<unknown> {
    const { signal, check } = this.#options;
    // A repeated claim does not renew its lease, so the lease may be as old as the first try.
    let askedAt = now();
    for (let waits = false; ;) {
      signal?.throwIfAborted();
      if (!this.#inDoubt) askedAt = now();
      const answer: Answer = await (waits
        ? this.#wait()
        : this.#transport.call(this.#claimCall, this.#retry));
      const data = answer.data as Grant | Completed | null;
      if (data?.state === "completed") return this.#replay(data);
      if (signal?.aborted) return this.#giveUp(answer);

      waits = codeOf(answer) === "in_progress";
      if (data?.state === "claimed") {
        const isFresh = now() - askedAt < this.#leaseMs * RENEW_AT;
        const renewedAt = isFresh ? askedAt : await this.#renew();
        if (renewedAt !== undefined) return this.#attempt(data, renewedAt, work);
      } else if (codeOf(answer) === "outcome_unknown") {
        // If the lapsed claim is this caller's own, its work never began, and a heartbeat revives it.
        if (this.#inDoubt && (await this.#renew()) !== undefined) continue;
        const done = check && (await this.#settle(answer));
        if (done) {
          this.#events?.tell("completed");
          return done.value;
        }
        if (!check) throw errorOf(answer);
      } else if (!waits || now() >= this.#waitUntil) return this.#giveUp(answer);
    }
  }

  /** A request that is cut off may wait on behind a proxy, and be granted. So a caller who aborts
   * leaves at once, but the request is seen to its end. */
  #wait(): Promise<Answer> {
    const { signal } = this.#options;
    const waiting = this.#transport.wait(this.#claimCall, this.#waitUntil, this.#retry);
    return new Promise((resolve, reject) => {
      const leave = () => {
        reject(signal?.reason);
        waiting.then((answer) => this.#giveUp(answer)).catch(() => {});
      };
      onAbort(signal, leave);
      waiting.finally(() => offAbort(signal, leave)).then(resolve, reject);
    });
  }

  async #giveUp(answer: Answer): Promise<never> {
    // Left alone, a grant that nobody knows of would block the key, and under `hold` for good.
    if (this.#inDoubt || succeeded(answer))
      await this.#transport.try(body("release", this.#holding), PARTING_MS);
    this.#options.signal?.throwIfAborted();
    throw errorOf(answer);
  }

  /** Resolves to when the lease was renewed, or to nothing if this token does not hold the key. */
  async #renew(): Promise<number | undefined> {
    for (let tries = 1; ; tries++) {
      const sentAt = now();
      const answer = await this.#transport.call(body("heartbeat", this.#holding), this.#retry);
      if (codeOf(answer) === "claim_lost") {
        this.#inDoubt = false;
        return undefined;
      }
      this.#inDoubt = true;
      if (!succeeded(answer)) return this.#giveUp(answer);
      // One that took long has used up its own lease.
      if (now() - sentAt < this.#leaseMs * RENEW_AT || tries === 3) return sentAt;
    }
  }

  /** Asks the check about a lapsed attempt. Resolves to nothing if it is time to claim again. */
  async #settle(unknown: Answer): Promise<Done | undefined> {
    const lapse = unknown.details as unknown as Lapse;
    // A slow effect can land after the check, so "not done" counts only from a check that began
    // a further lease after the lapse. This caller's lease may be shorter than that holder's.
    const furtherMs = Math.max(this.#leaseMs, lapse.leaseMs) - lapse.lapsedForMs;
    const untrustedMs = Math.max(furtherMs, lapse.checkAfterMs ?? 0);
    const trustedAt = now() + untrustedMs;
    const isTrusted = untrustedMs <= 0;
    const finding = await this.#check(lapsedClaim(this.#options, lapse, this.#checkSignal()));
    if (!finding || (!finding.done && !isTrusted && trustedAt > this.#waitUntil))
      throw errorOf(unknown);
    if (!finding.done && !isTrusted) return this.#outwait(lapse.version, trustedAt);

    const resolving = this.#naming + member("version", lapse.version) + `,"reason":"check"`;
    const { answer, value } = finding.done
      ? await this.#store("resolve", `${resolving},"outcome":"done"`, finding.result, this.#retry)
      : { answer: await this.#call("resolve", `${resolving},"outcome":"not_done"`) };
    if (succeeded(answer)) return finding.done ? { value } : undefined;
    // Someone else has moved the entry on. The next claim tells how.
    if (codeOf(answer) === "not_resolvable") return undefined;
    this.#options.signal?.throwIfAborted();
    throw errorOf(answer);
  }

  #checkSignal(): AbortSignal {
    const { signal } = this.#options;
    const deadline = AbortSignal.timeout(Math.ceil(timerMs(this.#leaseMs)));
    // Node 20 may collect a timeout that only `any` refers to, unless it has a listener.
    deadline.addEventListener("abort", () => {}, { once: true });
    return signal ? AbortSignal.any([signal, deadline]) : deadline;
  }

  /** Waits until then, or until the entry is no longer unknown at that version. */
  async #outwait(version: string, until: number): Promise<undefined> {
    const { signal } = this.#options;
    for (;;) {
      await sleep(Math.min(until - now() + 1, LOOK_AGAIN_MS), signal);
      if (now() >= until || signal?.aborted) return;
      const { data } = await this.#call("inspect", this.#naming);
      if ((data as Entry | null)?.version !== version) return;
    }
  }

  async #check(claim: Claim): Promise<Finding | undefined> {
    if (!this.#options.check) return undefined;
    const finding = (await this.#options.check(claim)) ?? undefined;
    if (finding !== undefined && typeof finding.done !== "boolean")
      throw invalid("check must return {done: true, result}, {done: false} or nothing.");
    this.#events?.tell("checked", {
      finding: !finding ? "unknown" : finding.done ? "done" : "not_done",
    });
    return finding;
  }

  /** An attempt that the database has lost may still be at work, so "not done" can be too early. */
  async #checkGrant(grant: Grant, claim: Claim, lease: Lease): Promise<Finding | undefined> {
    const trustedAt = now() + (grant.checkAfterMs ?? 0);
    const finding = await this.#check(claim);
    if (!grant.checkAfterMs || !finding || finding.done) return finding;
    if (trustedAt > this.#waitUntil) throw errorFor("in_progress", STILL_AT_WORK);
    this.#options.signal?.throwIfAborted();
    lease.limit(trustedAt - now() + this.#maxRunMs);
    await sleep(trustedAt - now(), claim.signal);
    lease.throwIfAborted();
    return this.#check(claim);
  }

  /** Before a later attempt, `retry` or whoever resolved the key has said that the work may run.
   * Nobody can say that while a lost attempt may be at work. */
  #needsVerdict({ mayHaveRun, checkAfterMs, attempt, onLapse }: Grant): boolean {
    const isUnsettled = checkAfterMs || (mayHaveRun && attempt === 1 && onLapse === "hold");
    return Boolean(this.#options.check && isUnsettled);
  }

  async #attempt(grant: Grant, renewedAt: number, work: (claim: Claim) => unknown) {
    const { signal } = this.#options;
    const lease = new Lease(this.#transport, this.#holding, this.#leaseMs, renewedAt);
    lease.limit(this.#maxRunMs);
    const claim = new HeldClaim(this.#options, grant, lease);
    const passOn = () => lease.abort(signal?.reason);
    onAbort(signal, passOn);
    let mayHaveEffect = false;
    let result: unknown;
    try {
      this.#events?.granted(grant.attempt);
      const asks = grant.attempt > 1 || grant.mayHaveRun || grant.checkAfterMs;
      const finding = asks ? await this.#checkGrant(grant, claim, lease) : undefined;
      if (finding?.done) result = finding.result;
      else if (!finding && this.#needsVerdict(grant)) {
        mayHaveEffect = true;
        throw errorFor("outcome_unknown", FORGOTTEN);
      } else {
        signal?.throwIfAborted();
        lease.throwIfAborted();
        mayHaveEffect = true;
        result = await work(claim);
      }
    } catch (error) {
      if (saysNothingHappened(error) || !mayHaveEffect) await lease.release();
      else await lease.fail(describe(error));
      throw error;
    } finally {
      offAbort(signal, passOn);
    }
    return this.#complete(lease, result);
  }

  async #complete(lease: Lease, result: unknown): Promise<unknown> {
    const saves = lease.finish();
    if (saves) await saves;
    const retry = { patienceMs: this.#transport.settings.storeTimeoutMs };
    const { answer, value } = await this.#store("put", this.#holding, result, retry);
    lease.stop();
    if (!succeeded(answer)) throw new ResultNotStored(errorOf(answer), result);
    this.#events?.tell("completed");
    return value;
  }

  /** `value` is what a replay will get, or the result itself if there can be no replay. */
  async #store(op: string, members: string, result: unknown, retry: Retry) {
    const text = toJson(result);
    if (typeof text === "string") {
      const answer = await this.#transport.call(body(op, `${members},"result":${text}`), retry);
      if (!UNSTORABLE.has(codeOf(answer) ?? ""))
        return { answer, value: JSON.parse(text) as unknown };
    }
    return {
      answer: await this.#transport.call(body(op, members + OMITTED), retry),
      value: result,
    };
  }

  #call(op: string, members: string): Promise<Answer> {
    return this.#transport.call(body(op, members), this.#retry);
  }

  #replay({ result, resultOmitted }: Completed): Json {
    if (resultOmitted)
      throw errorFor("result_omitted", "The work is done, but its result could not be stored.");
    this.#events?.tell("replayed");
    return result;
  }
}
