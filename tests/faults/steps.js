// Jobs with steps, as the clients run them. Their TTL is a millisecond, so only `keep` keeps them.
import { sleep, times, unique } from "../support/semel.js";

const JOB = "checkout";
const STEPS = ["reserve", "charge", "mail"].map((name) => `${JOB}/${name}`);
const TERMS = { keep: true, ttlMs: 1, leaseMs: 400 };
const PAUSE_MS = 10;

export class Steps {
  /** By method and key: the `firsts`, which are the tokens that were granted attempt 1 while the
   * entry was kept, its acknowledged `result`, and whether an `expire` has been sent. */
  entries = new Map();
  /** How often each case was met. */
  seen = { "steps replayed": 0, "steps expired": 0 };
  refusals = [];

  constructor(workload) {
    this.workload = workload;
  }

  #entry(method, key) {
    const name = `${method} ${key}`;
    if (!this.entries.has(name)) this.entries.set(name, { method, key, firsts: new Set() });
    return this.entries.get(name);
  }

  async #send(op, { method, key }, more) {
    const request = ["POST", "/idempotency", { op, method, key, ...more }];
    const answer = await this.workload.insist("worker", request, { patienceMs: 0 });
    if (answer.status >= 400 && answer.status !== 409) this.refusals.push(answer.code);
    return answer;
  }

  /** Resolves to whether the entry has a result. `work` resolves to whether it got to its end. */
  async #once(entry, onLapse, work) {
    const claimToken = unique("token-");
    const { status, data } = await this.#send("claim", entry, { ...TERMS, onLapse, claimToken });
    if (status === 200 && !entry.isExpiring) this.seen["steps replayed"]++;
    if (status !== 201) return status === 200;
    if (entry.isExpiring && entry.result) this.seen["steps expired"]++;
    if (!entry.isExpiring && data.attempt === 1) entry.firsts.add(claimToken);
    if (!(await work())) return (await this.#send("fail", entry, { claimToken }), false);
    const stored = await this.#send("put", entry, { claimToken, result: claimToken });
    if (stored.status < 300) entry.result ??= claimToken;
    return stored.status < 300;
  }

  /** One delivery, which may end before any step. */
  async deliver() {
    const key = this.workload.hot("cart-", 5, 4);
    const [job, ...steps] = [JOB, ...STEPS].map((method) => this.#entry(method, key));
    await this.#once(job, "retry", async () => {
      for (const step of steps)
        if (this.workload.random() < 0.3 || !(await this.#once(step, "hold", () => true)))
          return false;
      for (const entry of [job, ...steps]) {
        entry.isExpiring = true;
        await this.#send("expire", entry);
      }
      return true;
    });
    await sleep(PAUSE_MS);
  }

  async #checkEntry(entry, report) {
    if (entry.firsts.size > 1) report("a kept entry was granted anew");
    if (entry.isExpiring || !entry.result) return;
    const { data } = await this.#send("get", entry);
    if (data?.result !== entry.result) report("an acknowledged result is lost");
  }

  async check(report, count) {
    const entries = this.entries.entries();
    const work = async () => {
      for (const [name, entry] of entries)
        await this.#checkEntry(entry, (what) => report(what, name));
    };
    await Promise.all(times(8, work));
    for (const code of this.refusals) report("a good call was refused", code);
    for (const [what, often] of Object.entries(this.seen)) times(often, () => count(what));
  }
}
