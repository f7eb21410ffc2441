// A queue with at-least-once delivery. What a worker refuses, or has not answered when it dies, is
// delivered again.
import { createInterface } from "node:readline";

const IN_FLIGHT = 256;
const REDELIVERY_MS = 1000;

// The refusals that a later delivery gets past.
// The last is how the signal of a check for an unknown outcome ends, on a machine that stalls.
export const PASSING = [
  "in_progress",
  "outcome_unknown",
  "claim_lost",
  "unavailable",
  "TimeoutError",
];

export class Broker {
  /** For each key, the results that its deliveries were acknowledged with. */
  results = new Map();
  refusals = {};
  acknowledged = 0;
  #deliveries;
  #ready;
  #next = 0;
  #workers = new Set();

  /** Each delivery is {key, onLapse}. */
  constructor(deliveries) {
    this.#deliveries = deliveries;
    this.#ready = [...deliveries.keys()];
  }

  get isDrained() {
    return this.acknowledged === this.#deliveries.length;
  }

  /** The workers take turns to be first in line. */
  offer(deliveries) {
    const [first] = this.#workers;
    if (this.#workers.delete(first)) this.#workers.add(first);
    this.#redeliver(deliveries.map((delivery) => this.#deliveries.push(delivery) - 1));
  }

  attach(child, onAnswer) {
    const worker = { child, unanswered: new Set() };
    this.#workers.add(worker);
    createInterface({ input: child.stdout }).on("line", (line) => {
      const [, number, verdict, value] = /^(\d+) (\w+) (.*)/.exec(line);
      worker.unanswered.delete(Number(number));
      if (verdict === "ack") this.#acknowledge(this.#deliveries[number].key, value);
      else this.#refuse(Number(number), value);
      onAnswer();
      if (worker.unanswered.size <= IN_FLIGHT / 2) this.#feed(worker);
    });
    child.on("close", () => {
      this.#workers.delete(worker);
      this.#redeliver(worker.unanswered);
    });
    this.#feed(worker);
  }

  #acknowledge(key, result) {
    this.acknowledged++;
    this.results.set(key, [...(this.results.get(key) ?? []), Number(result)]);
  }

  #refuse(number, code) {
    this.refusals[code] = (this.refusals[code] ?? 0) + 1;
    setTimeout(() => this.#redeliver([number]), REDELIVERY_MS);
  }

  #redeliver(numbers) {
    this.#ready.push(...numbers);
    for (const worker of this.#workers) this.#feed(worker);
  }

  #feed({ child, unanswered }) {
    let lines = "";
    while (unanswered.size < IN_FLIGHT && this.#next < this.#ready.length) {
      const number = this.#ready[this.#next++];
      const { key, onLapse } = this.#deliveries[number];
      unanswered.add(number);
      lines += `${number} ${key} ${onLapse}\n`;
    }
    if (lines) child.stdin.write(lines);
  }
}
