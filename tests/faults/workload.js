// Retrying clients that record every call and its answer.
import { medication, put } from "../support/requests.js";
import { client, Follower, insist, sleep, times, unique, until } from "../support/semel.js";
import { Erasures } from "./erasures.js";
import { Merges, MERGING_ACCOUNTS } from "./merges.js";
import { Pace } from "./pace.js";
import { Steps } from "./steps.js";
import { Tools } from "./tools.js";

const LEASE_MS = 400;
const HELD_LEASE_MS = 20;
export const ACCOUNTS = times(8, (index) => `patient-${index}`);
const DROPPED_SHARE = 0.01;
const BATCHED_SHARE = 0.3;
const BATCH_WINDOW_MS = 5;
const BATCH_SIZE = 400;
const RETRY_MS = 100;
const CROWD_RETRY_MS = 500;
const CLIENTS = 32;
const BUSY_KEY_PATIENCE_MS = 3000;

export class Workload {
  history = [];
  loads = [];
  stories = [];
  dropped = 0;
  tokens = 0;
  recoveries = 0;
  /** For the crowd, and for all the other clients. */
  paces = { crowd: new Pace(), others: new Pace() };
  running = true;
  loops = [];
  gathered = [];
  turns = {};
  followers = new Map([...ACCOUNTS, ...MERGING_ACCOUNTS].map((actor) => [actor, new Follower()]));

  /** `replicas` is read at each call, so a restarted one is picked up. */
  constructor(replicas, token, random, { orders, consumers }) {
    Object.assign(this, { replicas, token, random, orders, consumers });
    this.steps = new Steps(this);
    this.tools = new Tools(this, orders.upstream);
  }

  below = (limit) => Math.floor(this.random() * limit);
  caller =
    (actor) =>
    (...request) =>
      client(this.replicas[this.below(2)], this.token, actor)(...request);

  /** `width` names are in use at any time, each about `pace` times, so that clients collide. */
  hot(prefix, pace, width = 30) {
    this.turns[prefix] = (this.turns[prefix] ?? 0) + 1;
    return `${prefix}${Math.floor(this.turns[prefix] / pace) + this.below(width)}`;
  }

  /** Joins the next batch, and resolves to its own answer, with the batch and its place there. */
  gather = (body) =>
    new Promise((resolve) => {
      const size = this.gathered.push({ body, resolve });
      if (size === 1) this.window = setTimeout(this.flush, BATCH_WINDOW_MS);
      if (size === BATCH_SIZE) this.flush();
    });

  flush = async () => {
    clearTimeout(this.window);
    const [members, batch] = [this.gathered.splice(0), unique("batch-")];
    const calls = members.map(({ body }) => body);
    const whole = await this.caller("worker")("POST", "/idempotency/batch", { calls });
    for (const [place, { resolve }] of members.entries()) {
      const { status, data, meta } = whole.status === 200 ? whole.data.results[place] : whole;
      resolve({ status, data, code: meta?.errorCode ?? whole.code, batch, place });
    }
  };

  /** Records one try, with status 0 if its outcome is unknown. Some answers are thrown away. */
  async #attempt(actor, path, body, ask) {
    const start = performance.now();
    const answer = await ask();
    const dropped = answer.status > 0 && answer.status < 300 && this.random() < DROPPED_SHARE;
    const known = !dropped && answer.status && answer.status !== 503;
    const { status, data, code, batch, place } = known ? answer : { status: 0 };
    const end = performance.now();
    // The checker reads the answers to calls without a body from those who asked.
    const recorded = {
      actor,
      path,
      body,
      start,
      end,
      status,
      code,
      data: body && data,
      batch,
      place,
    };
    this.history.push(recorded);
    this.dropped += dropped;
    return { status, recorded, answer, isLost: !known && !dropped };
  }

  /** Sends until there is a final answer, or the run is over. */
  async send(actor, path, body, batched = false) {
    const ask = () => (batched ? this.gather(body) : this.caller(actor)("POST", path, body));
    const isCrowd = body.key?.startsWith("crowd-");
    const pace = isCrowd ? this.paces.crowd : this.paces.others;
    for (;;) {
      const { recorded, isLost } = await pace.take(() => this.#attempt(actor, path, body, ask));
      if (recorded.status || !this.running) return recorded;
      if (isLost) await sleep(isCrowd ? CROWD_RETRY_MS : RETRY_MS);
    }
  }

  /** Sends any request until there is an answer, and for a while longer if its key is busy. */
  async insist(
    actor,
    request,
    { call = this.caller(actor), patienceMs = BUSY_KEY_PATIENCE_MS } = {},
  ) {
    for (let deadline; ;) {
      const { recorded, answer, isLost } = await this.paces.others.take(() =>
        this.#attempt(actor, undefined, undefined, () => call(...request)),
      );
      if (isLost) await sleep(RETRY_MS);
      if (!recorded.status && this.isAbandoned) return new Promise(() => {});
      if (!recorded.status) continue;
      const { status, data, json, headers } = answer;
      const code = answer.code ?? json?.code;
      deadline ??= Date.now() + patienceMs;
      if (code !== "in_progress" || Date.now() >= deadline)
        return {
          status,
          code,
          data,
          details: json?.details,
          isReplay: "idempotent-replayed" in headers,
        };
      await sleep(100);
    }
  }

  op = (op, key, more, share = BATCHED_SHARE) => {
    const batched = !more?.waitMs && this.random() < share;
    return this.send("worker", "/idempotency", { op, method: "job", key, ...more }, batched);
  };

  /** Never invalidated, so such a key may only ever have one result. */
  async job(key = this.hot("once-", 12), share = BATCHED_SHARE) {
    const call = (op, more, own = share) => this.op(op, key, more, own);
    const claimToken = `token-of-a-job-${this.tokens++}-`;
    const luck = this.random();
    if (luck < 0.1) return call("get");
    if (luck < 0.13) return call("put", { result: claimToken, claimToken });
    const claim = { claimToken, leaseMs: LEASE_MS };
    if (luck < 0.2 && share < 1) claim.waitMs = 50;
    // By the key, since a takeover keeps what the first claim chose.
    if (/[0-6]$/.test(key)) claim.onLapse = "retry";
    if ((await call("claim", claim)).status !== 201) return;
    const course = this.random();
    if (course < 0.05) return;
    if (course < 0.08) return call("fail", { claimToken, error: "timeout" });
    if (course < 0.2) return call("release", { claimToken });
    if (course < 0.4) await call("heartbeat", { claimToken });
    if (course > 0.98) await sleep(LEASE_MS * 1.5);
    const put = { claimToken, result: claimToken };
    if (course < 0.7) return call("put", put);
    await Promise.all([call("put", put, 1), call("get", {}, 1)]);
  }

  /** A holder stalls under `hold`, and may wake up just as an operator looks and resolves. */
  async stall() {
    const key = this.hot("held-", 5);
    const claimToken = unique("token-");
    const claim = { claimToken, leaseMs: HELD_LEASE_MS };
    const { status } = await this.op("claim", key, claim);
    if (status === 200) return;
    if (status === 201 && this.random() < 0.3) await this.op("fail", key, { claimToken });
    await sleep(HELD_LEASE_MS * 1.5);
    const { state, version } = (await this.op("inspect", key)).data ?? {};
    if (state !== "outcome_unknown") return;

    const wakes = status === 201 ? ["heartbeat", "put", "never"][this.below(3)] : "never";
    if (wakes === "heartbeat") {
      await this.op("heartbeat", key, { claimToken });
      await sleep(HELD_LEASE_MS * 1.5);
    }
    // The reason tells this resolve from any other.
    const reason = unique("operator-");
    const outcome =
      this.random() < 0.3 ? { outcome: "done", result: reason } : { outcome: "not_done" };
    await Promise.all([
      this.op("resolve", key, { version, reason, ...outcome }),
      wakes === "put" && this.op("put", key, { claimToken, result: claimToken }),
    ]);
  }

  /** Never finished or resolved, so `invalidate` without a fence must not free it. */
  async abandon() {
    const key = this.hot("stuck-", 4, 5);
    const claimToken = unique("token-");
    const { status } = await this.op("claim", key, { claimToken, leaseMs: HELD_LEASE_MS });
    if (status === 201 && this.random() < 0.5) await this.op("fail", key, { claimToken });
    await this.op("invalidate", key);
  }

  /** Expires, is swept and is invalidated all the time, so only its fences can be checked. */
  async churn() {
    const key = `churn-${this.below(50)}`;
    const { data } = await this.op("claim", key, {
      claimToken: unique("token-"),
      onLapse: "retry",
      leaseMs: 20,
      ttlMs: 1,
    });
    if (data && this.random() < 0.5) await this.op("invalidate", key, { fence: data.fence });
  }

  dose() {
    const externalId = this.hot("dose-", 20);
    const revision = this.below(3);
    return {
      medication: { externalId: "m" },
      externalId,
      revision,
      amount: revision,
      takenAt: new Date(externalId.slice(5) * 36e5),
    };
  }

  record() {
    const actor = ACCOUNTS[this.below(ACCOUNTS.length)];
    const luck = this.random();
    if (luck < 0.08)
      return this.send(actor, "/ingest/deletions", {
        entries: [{ kind: "intake", externalId: this.dose().externalId }],
      });
    if (luck < 0.2)
      return this.send(actor, "/ingest/intakes", { entries: times(5, () => this.dose()) });
    return this.send(actor, "/ingest/bridge", this.dose());
  }

  /** Resolves to the actor, who has the medication "m". */
  async openAccount(actor = unique("loaded-")) {
    await insist(this.caller(actor), ...medication());
    return actor;
  }

  /** An import or a restore of that many doses, sent until it is answered. */
  async load(replica, actor, request, doses) {
    const { status } = await insist(client(replica, this.token, actor), ...request);
    this.loads.push({ actor, doses, status });
  }

  async follow() {
    for (const actor of ACCOUNTS) await this.followers.get(actor).catchUp(this.caller(actor), 50);
    await sleep(100);
  }

  async tell(story) {
    this.stories.push(story);
    await story.tell();
  }

  /** Whether the slower clients have done enough to have met each of their cases. */
  get hasVariety() {
    const stepsOf = (kind) =>
      this.stories.filter((story) => story instanceof kind).flatMap(({ steps }) => steps).length;
    const hasStories = stepsOf(Merges) >= 250 && stepsOf(Erasures) >= 120;
    const hasCases = Object.values({ ...this.steps.seen, ...this.tools.seen }).every((n) => n >= 5);
    return hasStories && hasCases && this.orders.keys.size >= 250 && this.consumers.haveEachDied;
  }

  #repeat(count, work) {
    const loop = async () => {
      while (this.running) await work();
    };
    this.loops.push(...times(count, loop));
  }

  async start(crowd, messages) {
    for (const actor of ACCOUNTS) await this.openAccount(actor);
    this.#repeat(CLIENTS, () => {
      const luck = this.random();
      if (luck < 0.14) return this.stall();
      if (luck < 0.17) return this.abandon();
      if (luck < 0.72) return this.job();
      return luck < 0.85 ? this.churn() : this.record();
    });
    this.#repeat(1, () => this.paces.others.take(() => this.follow()));
    this.#repeat(1, () => this.paces.others.take(() => this.consumers.offer(messages)));
    this.#repeat(crowd, () => this.job(this.hot("crowd-", 16, crowd), 1));
    this.#repeat(4, () => this.tell(new Merges(this)));
    this.#repeat(2, () => this.tell(new Erasures(this)));
    this.#repeat(4, () => this.orders.place(this));
    this.#repeat(2, () => this.steps.deliver());
    this.#repeat(3, () => this.tools.pay());
    for (const actor of MERGING_ACCOUNTS)
      this.#repeat(1, () => this.followers.get(actor).catchUp(this.caller(actor), 50, 500));
  }

  allow({ crowd = 0, others }) {
    this.paces.crowd.allow(crowd);
    this.paces.others.allow(others);
  }

  /** Resolves once each replica has taken a result and a record, and that many calls are answered. */
  async advance(calls) {
    const takes = (call, make) => async () =>
      (await call(...make(unique("probe-")))).status === 201;
    for (const replica of this.replicas)
      for (const make of [put, medication])
        await until(takes(client(replica, this.token, unique("probe-")), make), "each replica");
    this.allow(calls);
    await until(() => Object.values(this.paces).every(({ isSpent }) => isSpent), "the service");
  }

  /** Resolves once nothing is written any more, until the next `allow`. */
  async hold() {
    await Promise.all(Object.values(this.paces).map((pace) => pace.hold()));
    await this.consumers.drain();
  }

  stop() {
    this.running = false;
    this.allow({ crowd: Infinity, others: Infinity });
    return Promise.all(this.loops);
  }
}
