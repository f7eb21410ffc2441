// Every door meets every mishap, at a provider that has no idempotency of its own. On defaults there
// is at most one effect. With a check there is exactly one, and the job ends done.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { after, before, describe, test } from "node:test";
import { Cluster } from "../support/cluster.js";
import { client, sleep, unique, until } from "../support/semel.js";
import { gate } from "../support/upstream.js";
import { DOORS, LEASE_MS, proxyTo } from "./doors/doors.js";

const AT_ONCE = 12;
/** What the provider does with a request, in place of answering it. */
const [IGNORE, RESET] = ["ignore", "reset"];
const UNKNOWN = /outcome_unknown/;

const kill = ({ first }) => (first.signal("SIGKILL"), IGNORE);

function freeze(trial) {
  trial.first.signal("SIGSTOP");
  trial.recover = () => trial.first.signal("SIGCONT");
  // So the answer comes when the holder wakes, however many processes it is. A proxy's one request
  // has left already, and takes effect now.
  return trial.door.isOneRequest ? undefined : trial.retried.opened.then(() => {});
}

// `before` and `after` befall the first delivery, around its effect. Without a check, `effects` are
// the counts that may result, and `retry` is how a second delivery ends.
const MISHAPS = {
  "killed before the effect": { harmsHolder: true, before: kill, effects: [0], retry: UNKNOWN },
  "killed after the effect": { harmsHolder: true, after: kill, retry: UNKNOWN },
  "frozen before the effect": {
    harmsHolder: true,
    before: freeze,
    effects: [0, 1],
    retry: UNKNOWN,
  },
  "frozen after the effect": { harmsHolder: true, after: freeze, retry: UNKNOWN },
  "a timeout after the effect": {
    timesOut: true,
    after: () => IGNORE,
    fails: true,
    retry: UNKNOWN,
  },
  "the provider's answer is lost": { after: () => RESET, fails: true, retry: UNKNOWN },
  "Semel's answers are lost": {
    losesGrant: true,
    after: ({ first }) => void first.loseAnswer(),
    retry: /^done$/,
  },
  "a failure, and then changed args": {
    after: () => RESET,
    fails: true,
    changesArgs: true,
    retry: UNKNOWN,
  },
  "Semel is down while storing": {
    harmsHolder: true,
    after: (trial) => void (trial.recover = trial.first.cutOff()),
    retry: UNKNOWN,
  },
};

const trials = new Map();
const shared = {};

/** GET /KEY/quote comes before the effect, POST /KEY/charge is it, and GET /KEY/charge finds it. */
async function provide(request, response) {
  const [, key, path] = request.url.split("/");
  const trial = trials.get(key);
  const isCharge = request.method === "POST";
  if (path === "charge" && !isCharge) return response.writeHead(trial.effects ? 200 : 404).end();
  await request.toArray();
  let fate = !isCharge || trial.door.isOneRequest ? await trial.reach("before") : undefined;
  if (isCharge && !fate) {
    trial.effects++;
    fate = await trial.reach("after");
  }
  if (fate === RESET) response.destroy();
  else if (!fate) response.end("paid");
}

class Trial {
  effects = 0;
  struck = false;
  retried = gate();

  constructor(t, door, mishap, checks) {
    Object.assign(this, shared, { t, door, mishap, checks });
    this.name = { method: door.method, actorId: door.actorId, key: unique("order-") };
    this.provider = `${shared.upstream.url}/${this.name.key}`;
    this.timeoutMs = mishap.timesOut ? 2000 : 120000;
    trials.set(this.name.key, this);
  }

  reach(moment) {
    if (this.struck || !this.mishap[moment]) return undefined;
    this.struck = true;
    return this.mishap[moment](this);
  }

  async call(op, more) {
    const call = client(this.replica, this.token, this.name.actorId);
    return (await call("POST", "/idempotency", { op, ...this.name, ...more })).data;
  }

  settles = () =>
    until(async () => (await this.call("inspect")).state !== "in_progress", "the first delivery");
  deliver = async (cents = 500) => (await this.door.deliver(this, { cents })).ended;

  /** As a client's check does, for a door that has none. */
  async check() {
    const { state, version, leaseExpiresAt } = await this.call("inspect");
    if (state !== "outcome_unknown") return;
    if (!this.effects) await sleep(Math.max(0, Date.parse(leaseExpiresAt) + LEASE_MS - Date.now()));
    const found = this.effects
      ? { outcome: "done", result: this.door.result }
      : { outcome: "not_done" };
    await this.call("resolve", { version, ...found });
  }

  /** Resolves to how the second delivery ended, once the first has ended too. */
  async run() {
    this.first = await this.door.deliver(this, { cents: 500, isFirst: true });
    await until(() => this.struck, "the mishap");
    await this.settles();
    if (this.mishap.changesArgs) assert.match(await this.deliver(501), /key_reuse_different_args/);
    if (this.checks && this.door.result) await this.check();
    const retry = await this.deliver();
    this.recover?.();
    this.retried.open();
    await this.first.ended;
    return retry;
  }
}

describe("once means once", { concurrency: AT_ONCE }, () => {
  const server = http.createServer((request, response) => void provide(request, response));

  before(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    shared.upstream = { url: `http://127.0.0.1:${server.address().port}` };
    // Over TCP, so that a proxy's way to it can be cut.
    shared.cluster = await (await Cluster.create()).initialise();
    shared.site = await shared.cluster.site();
    shared.replica = await proxyTo(shared.site, shared.upstream);
    shared.token = await shared.site.token("idempotency");
  });

  after(async () => {
    server.close();
    server.closeAllConnections();
    await shared.replica.stop();
    await shared.cluster.discard();
  });

  for (const [what, mishap] of Object.entries(MISHAPS))
    for (const [name, door] of Object.entries(DOORS)) {
      test(`${name}, ${what}: at most one effect`, async (t) => {
        const trial = new Trial(t, door, mishap, false);
        // To `semel run` a command that exits by itself has a result, which is replayed.
        assert.match(
          await trial.run(),
          mishap.fails && door.keepsFailures ? /^(28|52|56) / : mishap.retry,
        );
        assert.ok((mishap.effects ?? [1]).includes(trial.effects), `${trial.effects} effects`);
      });

      test(`${name}, ${what}: with a check, exactly one`, async (t) => {
        const trial = new Trial(t, door, mishap, true);
        assert.equal(await trial.run(), "done");
        assert.deepEqual([trial.effects, (await trial.call("inspect")).state], [1, "completed"]);
      });
    }
});
