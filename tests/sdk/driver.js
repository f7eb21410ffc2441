// Speaks to a driver: a small program that does with one client what it is told, in JSON lines.
// typescript-driver.js is one. It exits by itself once its input has ended and its jobs are over.
//
// It reads:
//   {client, jobs}  Start these jobs at the same time, and go on reading. It keeps one client for
//                   each distinct `client`: {url, token, timeoutMs, storeTimeoutMs,
//                   requestTimeoutMs} and defaults for its jobs, all optional. With `onEvent` it has a
//                   hook that writes "told", and then throws.
//   {open: NAME}    Open that gate, for good.
//
// A job is {id, call, options, args, work, checks}. Options have the API's names.
//   call "once"     once(options). `work` is a list of steps. `checks`, if it is there, has a list
//                   of steps for each call of `check`, and the last list serves for all later calls.
//   call "wrap"     The same through wrap(options), called with `args`. With `keyFrom` and
//                   `actorFrom` in the job, wrap is given functions that read those members of args.
//                   `traceFrom` does the same for the traceparent.
//   call "inspect", "resolve", "claims" or "summary", with `options`.
//
// The steps. A list that ends without `return` or `make` returns nothing.
//   {sleep: MS}   {gate: NAME} waits until it is open.   {save: VALUE} saves a checkpoint.
//   {aborted: true} waits for the claim's signal.
//   {throw: "Error" | "NothingHappened", message}
//   {return: VALUE}, which for a check is {done, result} or null.
//   {make: KIND} returns {"value": X}, where X is what JSON cannot say: "date" (any instant), "nan",
//   "cycle", or "opaque" (a BigInt, or whatever else the language cannot write as JSON).
//
// It writes {id, event, at, ...}, where `at` is the time of day in milliseconds:
//   "work", "check"  It was called: {fence, attempt, checkpoint}, with null for no checkpoint.
//   "told"  The hook was called, for the latest job of that method: {what, name, attempt,
//           elapsedMs, finding, code}.
//   "saved", "aborted"  That step is over.
//   "result"  The last: {value}, or {same: true} if it is the very object that `make` made. Entries
//             and pages have the API's names.
//   "error"   The last: {name, code, text}, which are the class, its code, and all that a logger
//             would print. It has {own: true} if it is what a step threw, and {result} if it carries one.
//             An OutcomeUnknown has {message, details}.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import { unique } from "../support/semel.js";

const PATIENCE_MS = 60000;

class Job extends EventEmitter {
  events = [];

  note(event) {
    this.events.push(event);
    this.emit("event");
  }

  all = (name) => this.events.filter(({ event }) => event === name);

  /** The names of the events so far, as one text. */
  get story() {
    return this.events.map(({ event }) => event).join(" ");
  }

  /** Resolves to the last event: the result or the error. */
  async end() {
    return this.#first(({ event }) => event === "result" || event === "error", "end");
  }

  async seen(name) {
    const ends = [name, "result", "error"];
    const found = await this.#first(({ event }) => ends.includes(event), name);
    if (found.event !== name) throw new Error(`no ${name}, but ${JSON.stringify(found)}`);
    return found;
  }

  value = async () => (await this.seen("result")).value;
  error = () => this.seen("error");

  async #first(matches, what) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while (!this.events.some(matches))
      await once(this, "event", { signal }).catch(() => {
        throw new Error(`gave up waiting for ${what}, after: ${this.story}`);
      });
    return this.events.find(matches);
  }
}

export class Driver {
  #jobs = new Map();
  #child;

  constructor([program, ...args], env) {
    const options = { stdio: ["pipe", "pipe", "inherit"], env: { ...process.env, ...env } };
    this.#child = spawn(program, args, options);
    this.#child.stdin.on("error", () => {});
    const abandon = () => this.#child.kill("SIGKILL");
    process.on("exit", abandon);
    this.exited = once(this.#child, "close").then(([code]) => {
      process.off("exit", abandon);
      for (const job of this.#jobs.values()) job.note({ event: "error", name: "DriverExited" });
      return code;
    });
    createInterface(this.#child.stdout).on("line", (line) => {
      const event = JSON.parse(line);
      this.#jobs.get(event.id)?.note(event);
      if (event.event === "result" || event.event === "error") this.#jobs.delete(event.id);
    });
  }

  start(client, specifications) {
    const jobs = specifications.map((job) => ({ id: unique("job-"), call: "once", ...job }));
    for (const { id } of jobs) this.#jobs.set(id, new Job());
    this.#write({ client, jobs });
    return jobs.map(({ id }) => this.#jobs.get(id));
  }

  open = (gate) => this.#write({ open: gate });
  kill = () => (this.#child.kill("SIGKILL"), this.exited);

  /** Ends its input. Resolves to its exit status. */
  close() {
    this.#child.stdin.end();
    return this.exited;
  }

  #write(message) {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }
}
