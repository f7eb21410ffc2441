// A TypeScript and a Python worker share a queue, which delivers each message three times. Now and
// then one dies just after its effect. Their table has no unique index.
import { Broker, PASSING } from "../sdk/crash/broker.js";
import { LANGUAGES, ownDatabase, projectOf, start } from "../sdk/examples.js";
import { query, sleep, times, until } from "../support/semel.js";

const LEASE_MS = 3000;
const COPIES = 3;
const TURN_MS = 100;
const MOST_UNANSWERED = 600;
const FIRST_LIFETIME = 20;

export class Consumers {
  broker = new Broker([]);
  messages = 0;
  /** By language. */
  deaths = {};
  failures = [];
  workers = [];

  /** Each worker talks to one replica, with the client package of that checkout. */
  static async open(t, checkout, { running, token }) {
    const url = await ownDatabase(
      "CREATE TABLE effects (id serial, key text NOT NULL); CREATE INDEX ON effects (key)",
    );
    const consumers = Object.assign(new Consumers(), { t, url, project: projectOf(checkout) });
    for (const [index, language] of LANGUAGES.entries())
      consumers.#employ(index, language, { SEMEL_URL: running[index].url, SEMEL_TOKEN: token });
    return consumers;
  }

  /** Each lives longer than the one before. Python's take turns at threads and tasks. */
  #employ(index, language, variables) {
    const slot = this.deaths[language.name] ?? 0;
    const count = FIRST_LIFETIME * (slot + 1) ** 2;
    const plan = JSON.stringify({ slot, point: "after", count, leaseMs: LEASE_MS, checks: true });
    const env = { ...variables, DATABASE_URL: this.url };
    const worker = start(this.t, language, "tests/sdk/crash/worker", [plan], env, this.project);
    let stderr = "";
    worker.stderr.on("data", (chunk) => (stderr += chunk));
    this.broker.attach((this.workers[index] = worker), () => {});
    worker.on("close", (code, signal) => {
      if (worker.killed) return;
      if (signal !== "SIGKILL") return this.failures.push(`${language.name}: ${stderr}`);
      this.deaths[language.name] = slot + 1;
      this.#employ(index, language, variables);
    });
  }

  get haveEachDied() {
    return this.failures.length || LANGUAGES.every(({ name }) => this.deaths[name]);
  }

  async offer(count) {
    if (this.messages * COPIES - this.broker.acknowledged < MOST_UNANSWERED) {
      const messages = times(count, () => ({
        key: `message-${this.messages}`,
        onLapse: this.messages++ % 2 ? "hold" : "retry",
      }));
      for (let copy = 0; copy < COPIES; copy++) this.broker.offer(messages);
    }
    await sleep(TURN_MS);
  }

  drain = () => until(() => this.broker.isDrained || this.failures.length, "the queue to drain");

  async finish() {
    await this.drain();
    for (const worker of this.workers) worker.kill("SIGKILL");
  }

  async check(report, count) {
    for (const failure of this.failures) report("a worker failed", failure);
    for (const code of Object.keys(this.broker.refusals))
      if (!PASSING.includes(code)) report("a good job was refused", code);
    const effects = await query(this.url, "SELECT key, array_agg(id) ids FROM effects GROUP BY 1");
    if (effects.length < this.messages) report("a job never ran", "the queue");
    for (const { key, ids } of effects) {
      if (ids.length > 1) report("a job ran twice", key);
      if (this.broker.results.get(key)?.some((id) => id !== ids[0])) report("two results", key);
      count("jobs");
    }
  }
}
