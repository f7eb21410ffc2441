// What one scenario has to itself: a method, a relay, and so a client in the driver.
import assert from "node:assert/strict";
import { client, unique, until } from "../support/semel.js";
import { Relay } from "./relay.js";

export const KEY = "order-7f3a91";
export const RETRY = { onLapse: "retry" };

export class Stage {
  method = unique("method-");
  actorId = unique("actor-");
  /** Options of the client, to be set before the first job. */
  settings = {};

  /** `shared` has the site, its replica, a token, the driver, and `newDriver(env)`. */
  static async open(shared) {
    const stage = Object.assign(new Stage(), shared);
    stage.relay = await Relay.open(shared.replica.url);
    stage.request = client(shared.replica, shared.token, stage.actorId);
    return stage;
  }

  get name() {
    return { method: this.method, actorId: this.actorId, key: KEY };
  }

  /** A step that waits, and the function that lets it go on. */
  gate() {
    const gate = unique("gate-");
    return [{ gate }, () => this.driver.open(gate)];
  }

  start(jobs, driver = this.driver) {
    return driver.start({ url: this.relay.url, token: this.token, ...this.settings }, jobs);
  }

  job = (work, options, checks) => ({ options: { ...this.name, ...options }, work, checks });
  once = (work, options, checks) => this.start([this.job(work, options, checks)])[0];
  ask = (call, options) => this.start([{ call, options }])[0];

  /** A call that goes straight to Semel. */
  direct = (op, members) => this.request("POST", "/idempotency", { op, ...this.name, ...members });
  entry = async (key = KEY) => (await this.direct("inspect", { key })).data;

  /** Claims the key as another caller. Resolves to the grant. */
  async hold(members) {
    const { status, data, text } = await this.direct("claim", members);
    assert.equal(status, 201, text);
    return data;
  }

  /** The same, by a caller that has died since. */
  async lapse(members) {
    const grant = await this.hold({ leaseMs: 1, ...members });
    await this.leaves("in_progress");
    return grant;
  }

  /** Removes the entry from under its holder. */
  takeAway = async () => this.direct("invalidate", { fence: (await this.entry()).fence });

  /** Resolves to the entry once it is no longer in that state. */
  leaves(state) {
    const look = async () => {
      const entry = await this.entry();
      return entry.state !== state && entry;
    };
    return until(look, `the entry to leave ${state}`, 20000);
  }

  sent = (op, count = 1) => until(() => this.relay.calls(op).length >= count, `a ${op}`, 20000);
}

/** Asserts how a job ended, and the events on its way there. */
export async function returns(job, value, story = "work result") {
  assert.deepEqual(await job.value(), value);
  assert.equal(job.story, story);
}

export const replays = (job, value) => returns(job, value, "result");

export async function fails(job, code, story = "error") {
  const error = await job.error();
  assert.equal(error.code, code, JSON.stringify(error));
  assert.equal(job.story, story);
  return error;
}

export async function rethrows(job, story = "work error") {
  const error = await job.error();
  assert.equal(error.own, true, JSON.stringify(error));
  assert.equal(job.story, story);
}

export const gives = (value) => [{ return: value }];
