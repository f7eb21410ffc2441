// Sends the calls of one turn of the event loop as one request. No request waits for another.
import { type Http, nextTurn } from "#platform";
import { type Answer, codeOf, isTransient, succeeded } from "./answer.js";
import { now, timerMs } from "./time.js";

const MOST_CALLS = 1000;
/** In characters, each of three bytes at most: within the 1 MiB that proxies commonly allow. */
const MOST_TEXT = 300_000;
/** A larger call would gain nothing from company, and would slow it down. */
const LARGE_CALL = 32_000;
const WORTH_PARTING = 20;

interface Waiting {
  body: string;
  resolve(answer: Answer | Promise<Answer>): void;
}

export class Batcher {
  readonly #http: Http;
  /** By timeout, so that a heartbeat's short one neither cuts off others nor is stretched by them. */
  #waiting = new Map<number, Waiting[]>();
  /** The calls in batches whose callers have yet to get their answer. */
  #underWay = 0;
  readonly #answered: (() => void)[] = [];
  /** How many may get it in one turn, and how many have in this one. */
  #share = 0;
  #handedOut = 0;
  #isTurnDue = false;

  constructor(http: Http) {
    this.#http = http;
  }

  alone(body: string, timeoutMs: number): Promise<Answer> {
    return this.#http.send("/idempotency", body, timerMs(timeoutMs));
  }

  send(body: string, timeoutMs: number): Promise<Answer> {
    if (body.length > LARGE_CALL) return this.alone(body, timeoutMs);
    return new Promise((resolve) => {
      this.#askForTurn();
      const calls = this.#waiting.get(timeoutMs);
      if (calls) calls.push({ body, resolve });
      else this.#waiting.set(timeoutMs, [{ body, resolve }]);
    });
  }

  #askForTurn(): void {
    if (!this.#isTurnDue) nextTurn(this.#turn);
    this.#isTurnDue = true;
  }

  readonly #turn = (): void => {
    this.#isTurnDue = false;
    this.#handedOut = 0;
    this.#flush();
    this.#handOut();
  };

  #handOut(): void {
    const due = this.#answered.splice(0, this.#share - this.#handedOut);
    this.#underWay -= due.length;
    this.#handedOut += due.length;
    for (const answer of due) answer();
    if (due.length) this.#askForTurn();
  }

  #flush(): void {
    const waiting = this.#waiting;
    this.#waiting = new Map();
    for (const [timeoutMs, calls] of waiting)
      for (const batch of split(calls)) {
        if (batch.length > 1) void this.#sendBatch(batch, timeoutMs);
        else for (const { body, resolve } of batch) void this.alone(body, timeoutMs).then(resolve);
      }
  }

  async #sendBatch(calls: Waiting[], timeoutMs: number): Promise<void> {
    const deadline = now() + timeoutMs;
    const body = `{"calls":[${calls.map((call) => call.body).join(",")}]}`;
    this.#underWay += calls.length;
    const whole = await this.#http.send("/idempotency/batch", body, timerMs(timeoutMs));
    const results = succeeded(whole) ? (whole.data as { results?: Answer[] })?.results : undefined;
    for (const [index, call] of calls.entries()) {
      const answer = isTransient(whole) ? whole : results?.[index];
      // One call can have a whole batch refused, say for its nesting. Alone, each gets its due.
      const asksAlone = !answer || codeOf(answer) === "ask_alone";
      this.#answered.push(() =>
        call.resolve(asksAlone ? this.alone(call.body, deadline - now()) : answer),
      );
    }
    // Jobs that move in step leave this process, Semel and the database idle in turn. So at most
    // half of them get their answer in one turn, and their next calls make a batch of their own.
    const all = this.#underWay + this.#handedOut;
    this.#share = all < WORTH_PARTING ? all : Math.ceil(all / 2);
    this.#handOut();
  }
}

function* split(calls: Waiting[]): Generator<Waiting[]> {
  let batch: Waiting[] = [];
  let size = 0;
  for (const call of calls) {
    if (batch.length === MOST_CALLS || size + call.body.length > MOST_TEXT) {
      yield batch;
      batch = [];
      size = 0;
    }
    batch.push(call);
    size += call.body.length;
  }
  yield batch;
}
