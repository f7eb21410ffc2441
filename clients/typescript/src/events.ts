// Tells the client's `onEvent` hook how one job goes.
import { warn } from "#platform";
import { SemelError } from "./errors.js";
import { now } from "./time.js";
import type { EntryName, JobEvent } from "./types.js";

export type Hook = (event: JobEvent) => unknown;

export class Events {
  readonly #hook: Hook;
  readonly #name: EntryName;
  readonly #startedAt = now();
  #attempt: number | undefined;

  constructor(hook: Hook, { method, actorId, key }: EntryName) {
    this.#hook = hook;
    this.#name = { method, actorId, key };
  }

  granted(attempt: number): void {
    this.#attempt = attempt;
    this.tell("granted");
  }

  failed(error: unknown): void {
    this.tell("failed", { error, ...(error instanceof SemelError && { code: error.code }) });
  }

  /** Whatever becomes of the hook, the job goes on. */
  tell(event: JobEvent["event"], facts?: Partial<JobEvent>): void {
    const elapsedMs = now() - this.#startedAt;
    const told = { event, ...this.#name, attempt: this.#attempt, elapsedMs, ...facts };
    const hook = this.#hook;
    new Promise((resolve) => resolve(hook(told))).catch((cause: unknown) =>
      warn(new Error("Semel's onEvent hook threw.", { cause })),
    );
  }
}
