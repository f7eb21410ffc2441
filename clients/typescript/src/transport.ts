// Sends a call again until it has an answer or its time is up. Every call here is safe to repeat.
import { Http } from "#platform";
import { type Answer, isTransient } from "./answer.js";
import { Batcher } from "./batcher.js";
import type { Settings } from "./settings.js";
import { backoffMs, now, sleep, timerMs } from "./time.js";

/** Each takes a connection. Further callers poll, in batches. */
const MOST_WAITING = 64;
const LONGEST_WAIT_MS = 30_000;
/** A last try with less time than this could only fail, and would hide the real cause. */
const SHORTEST_TRY_MS = 100;

export interface Retry {
  /** For all the tries together. */
  patienceMs: number;
  signal?: AbortSignal | undefined;
  /** Called after a try that may or may not have taken effect. */
  onDoubt?: () => void;
}

export class Transport {
  readonly settings: Settings;
  readonly #http: Http;
  readonly #batcher: Batcher;
  #waiting = 0;

  constructor(settings: Settings) {
    this.settings = settings;
    this.#http = new Http(settings.url, settings.token);
    this.#batcher = new Batcher(this.#http);
  }

  /** One try. */
  try(body: string, timeoutMs: number): Promise<Answer> {
    return this.#batcher.send(body, Math.min(timeoutMs, this.settings.requestTimeoutMs));
  }

  call(body: string, retry: Retry): Promise<Answer> {
    return this.#insist((timeoutMs) => this.#batcher.send(body, timeoutMs), retry);
  }

  get(path: string, retry: Retry): Promise<Answer> {
    return this.#insist((timeoutMs) => this.#http.send(path, "", timerMs(timeoutMs)), retry);
  }

  /** A claim that is answered when its key is free, at `until`, or sooner. */
  async wait(body: string, until: number, retry: Retry): Promise<Answer> {
    if (this.#waiting >= MOST_WAITING) {
      await sleep(Math.min(backoffMs(3), until - now()), retry.signal);
      return this.call(body, retry);
    }
    this.#waiting++;
    const answer = await this.#waitAlone(body, until);
    this.#waiting--;
    if (!isTransient(answer)) return answer;
    retry.onDoubt?.();
    await sleep(backoffMs(0), retry.signal);
    return retry.signal?.aborted ? answer : this.call(body, retry);
  }

  #waitAlone(body: string, until: number): Promise<Answer> {
    const waitMs = Math.max(0, Math.min(Math.ceil(until - now()), LONGEST_WAIT_MS));
    const waiting = `${body.slice(0, -1)},"waitMs":${waitMs}}`;
    return this.#batcher.alone(waiting, waitMs + this.settings.requestTimeoutMs);
  }

  async #insist(send: (timeoutMs: number) => Promise<Answer>, retry: Retry): Promise<Answer> {
    const deadline = now() + retry.patienceMs;
    let leftMs = retry.patienceMs;
    let earlier: Answer | undefined;
    for (let failures = 0; ; failures++) {
      const answer = await send(Math.min(leftMs, this.settings.requestTimeoutMs));
      if (!isTransient(answer)) return answer;
      retry.onDoubt?.();

      const spareMs = deadline - now() - SHORTEST_TRY_MS;
      // The last try is cut short, so its silence says less than the answer before it.
      if (spareMs <= 0) return answer.status ? answer : (earlier ?? answer);
      earlier = answer;
      const pauseMs = (answer.retryAfterMs ?? 0) + backoffMs(failures);
      await sleep(Math.min(pauseMs, spareMs), retry.signal);
      if (retry.signal?.aborted) return answer;
      leftMs = Math.max(deadline - now(), SHORTEST_TRY_MS);
    }
  }
}
