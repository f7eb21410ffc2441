// One call of `steps`. The job is safe to repeat, and each of its steps is a job of its own. All are
// claimed with `keep`, so that none expires before the function has returned.
import { dataOf } from "./answer.js";
import { body, naming } from "./bodies.js";
import { invalid } from "./errors.js";
import { Job } from "./job.js";
import { refuseMisuse } from "./misuse.js";
import { LONGEST_MS } from "./settings.js";
import type { Transport } from "./transport.js";
import type { Claim, Step, StepOptions, StepsOptions } from "./types.js";

const STEP_OPTIONS = new Set(["onLapse", "check", "leaseMs", "waitMs", "maxRunMs", "checkpoint"]);

type Work = (claim: Claim) => unknown;

/** One run of the job's function. */
class Run {
  readonly #transport: Transport;
  readonly #options: StepsOptions;
  readonly #claim: Claim;
  readonly #methods = new Set<string>();
  readonly #running = new Set<Promise<unknown>>();
  #isOver = false;

  constructor(transport: Transport, options: StepsOptions, claim: Claim) {
    this.#transport = transport;
    this.#options = options;
    this.#claim = claim;
  }

  async through(job: (step: Step) => unknown): Promise<unknown> {
    const step = (name: string, options: StepOptions | Work, work: Work) =>
      typeof options === "function"
        ? this.#step(name, {}, options)
        : this.#step(name, options, work);
    let result: unknown;
    try {
      result = await job(step as Step);
      while (this.#running.size) await Promise.all(this.#running);
    } finally {
      this.#isOver = true;
      await Promise.allSettled(this.#running);
    }
    await Promise.all(
      [this.#options.method, ...this.#methods].map((method) => this.#expire(method)),
    );
    return result;
  }

  async #step(name: string, own: StepOptions, work: Work): Promise<unknown> {
    refuseMisuse(own, STEP_OPTIONS, work);
    if (typeof name !== "string" || !name || name.includes("/"))
      throw invalid("A step's name must be a string without a slash.");
    const method = `${this.#options.method}/${name}`;
    if (this.#methods.has(method)) throw invalid(`Two steps are named ${name}.`);
    if (this.#isOver) throw invalid(`The step ${name} came after its job's function had ended.`);
    this.#methods.add(method);

    const withKey = (claim: Claim): Claim =>
      Object.assign(claim, { key: `${this.#options.key}/${name}` });
    const { check } = own;
    const job = new Job(
      this.#transport,
      {
        ...this.#options,
        ...own,
        method,
        leaseMs: own.leaseMs ?? this.#options.leaseMs,
        signal: this.#claim.signal,
        check: check && ((claim) => check(withKey(claim))),
      },
      true,
    );
    const running = job.run((claim) => work(withKey(claim)));
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  async #expire(method: string): Promise<void> {
    const call = body("expire", naming({ ...this.#options, method }));
    dataOf(await this.#transport.call(call, { patienceMs: this.#transport.settings.timeoutMs }));
  }
}

export function runSteps(
  transport: Transport,
  options: StepsOptions,
  job: (step: Step) => unknown,
): Promise<unknown> {
  // The client's maxRunMs is for each step. On the job it would abort one that is within its own.
  return new Job(transport, { ...options, onLapse: "retry", maxRunMs: LONGEST_MS }, true).run(
    (claim) => new Run(transport, options, claim).through(job),
  );
}
