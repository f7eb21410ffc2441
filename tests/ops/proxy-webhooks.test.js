// Deliveries that are signed, and verified behind the proxy, by each sender's own package.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { describe, test } from "node:test";
import * as octokit from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import {
  assertFresh,
  assertRefused,
  bytesOf,
  connect,
  settled,
  startProxy,
} from "../support/proxy.js";
import { Site, times, unique, until } from "../support/semel.js";
import { gate, hangUp, inTurn, reply, Upstream } from "../support/upstream.js";

const [SECRET, WRONG] = times(2, () => `whsec_${randomBytes(24).toString("base64")}`);
const secondsAgo = (count) => Math.floor(Date.now() / 1000) - count;

/** `sign` gives a try of one delivery. `others` are other deliveries that have the same id. */
const SENDERS = {
  github: {
    async sign({ id, secret, hook = 1, installation = 1 }) {
      const body = JSON.stringify({ action: "opened", installation: { id: installation } });
      const signature = await octokit.sign(secret, body);
      const lines = { "X-GitHub-Delivery": id, "X-GitHub-Hook-ID": hook };
      return [{ ...lines, "X-GitHub-Event": "issues", "X-Hub-Signature-256": signature }, body];
    },
    verify: async (text, header) =>
      assert.ok(await octokit.verify(SECRET, text, header("x-hub-signature-256"))),
    others: [{ hook: 2 }, { installation: 2 }],
  },
  stripe: {
    sign({ id, secret, nth, account }) {
      const event = { id, object: "event", type: "invoice.paid", account, pending_webhooks: nth };
      const payload = JSON.stringify({ ...event, data: { object: { id: "in_1", url: nth } } });
      const given = { payload, secret, timestamp: secondsAgo(nth) };
      return [{ "Stripe-Signature": Stripe.webhooks.generateTestHeaderString(given) }, payload];
    },
    verify: (text, header) =>
      Stripe.webhooks.constructEvent(text, header("stripe-signature"), SECRET),
    others: [{ account: "acct_2" }],
  },
  standard: {
    sign({ id, secret, nth, type = "user.created" }) {
      const [body, time] = [JSON.stringify({ type, try: nth }), secondsAgo(nth)];
      const signature = new Webhook(secret).sign(id, new Date(time * 1000), body);
      const lines = { "webhook-id": id, "webhook-timestamp": time };
      return [{ ...lines, "webhook-signature": signature }, body];
    },
    verify(text, header) {
      const names = ["webhook-id", "webhook-timestamp", "webhook-signature"];
      new Webhook(SECRET).verify(text, Object.fromEntries(names.map((n) => [n, header(n)])));
    },
    others: [{ type: "user.deleted" }],
  },
};

const site = Site.shared();
const upstream = await Upstream.open();
const accept = () => reply(202, [["X-Private", "1"]], "private");

/** An endpoint whose handlers get only what is properly signed. `handled` counts those. */
function endpoint({ sign, verify }, ...handlers) {
  const [next, id] = [inTurn(...handlers, ...times(9, () => accept)), unique("evt_")];
  const state = { handled: 0, tries: 0, beforeRefusing: undefined };
  const target = upstream.route(async (arrival) => {
    try {
      await verify(String(arrival.body), arrival.header);
    } catch {
      await state.beforeRefusing;
      return reply(400);
    }
    state.handled++;
    return next(arrival);
  });
  const delivery = async (more) => {
    const [lines, body] = await sign({ id, secret: SECRET, nth: state.tries++, ...more });
    const headers = Object.entries({ "Content-Type": "application/json", ...lines });
    return { verb: "POST", target, headers, body };
  };
  return Object.assign(state, { target, delivery });
}

function assertOnlyStatus({ status, text, headers }) {
  const names = headers.map(([name]) => name.toLowerCase()).sort();
  assert.deepEqual(
    [status, text, names],
    [202, "", ["content-length", "date", "idempotent-replayed"]],
  );
}

describe("webhooks", { concurrency: true }, () => {
  for (const [name, sender] of Object.entries(SENDERS))
    test(name, async (t) => {
      const start = () =>
        startProxy(site, upstream, ["--proxy-webhooks", name, "--proxy-timeout-ms", 2000]);
      let replica = await start();
      t.after(() => replica.stop());
      const deliver = async (hook, more) => replica.send(await hook.delivery(more));

      await t.test("a failure is handled again, and a success once", async () => {
        const failures = [404, 500, 503];
        const hook = endpoint(sender, ...failures.map((status) => () => reply(status)));
        for (const status of failures) assertFresh(await deliver(hook), status);
        assert.equal(assertFresh(await deliver(hook), 202).text, "private");
        assertOnlyStatus(await deliver(hook));
        assertOnlyStatus(await deliver(hook, { secret: WRONG }));
        assert.equal(hook.handled, 4);
      });

      await t.test("one whose outcome is unknown is held", async () => {
        for (const [ending, status] of [
          [hangUp, 502],
          [() => reply(504), 504],
        ]) {
          const hook = endpoint(sender, ending);
          assertFresh(await deliver(hook), status);
          assertRefused(await deliver(hook), 409, "outcome_unknown");
          assert.equal(hook.handled, 1);
        }
      });

      await t.test("another delivery with the same id is not dropped", async () => {
        const hook = endpoint(sender);
        const elsewhere = [{ target: `${hook.target}?app=2` }, { host: "other.test" }];
        for (const check of [(answer) => assertFresh(answer, 202), assertOnlyStatus]) {
          for (const other of [{}, ...sender.others]) check(await deliver(hook, other));
          for (const place of elsewhere)
            check(await replica.send({ ...(await hook.delivery()), ...place }));
        }
        assert.equal(hook.handled, 3 + sender.others.length);
      });

      await t.test("a forgery uses up no id, even while it is being refused", async () => {
        const [hook, slow] = [endpoint(sender), gate()];
        assertFresh(await deliver(hook, { secret: WRONG }), 400);
        hook.beforeRefusing = slow.opened;
        const forged = deliver(hook, { secret: WRONG });
        await until(() => upstream.at(hook.target).length === 2, "the forgery");
        const real = deliver(hook);
        setTimeout(slow.open, 200);
        assertFresh(await forged, 400);
        assertFresh(await real, 202);
        assert.equal(hook.handled, 1);
      });

      await t.test("a POST without an id is refused", async () => {
        const bare = { verb: "POST", target: "/", body: "{}" };
        assertRefused(await replica.send(bare), 400, "idempotency_key_required");
      });

      await t.test("neither a lost answer nor a crash loses or repeats a success", async () => {
        const [lost, cut] = [endpoint(sender), endpoint(sender, () => new Promise(() => {}))];
        const { socket } = connect(replica.proxy);
        socket.write(bytesOf(await lost.delivery()));
        await until(() => lost.handled, "the first delivery");
        socket.resetAndDestroy();
        assertOnlyStatus(await deliver(lost));
        const broken = deliver(cut);
        await until(() => cut.handled, "the second delivery");
        await replica.kill();
        assert.equal((await broken).status, 0);

        replica = await start();
        assertRefused(await settled(replica, await cut.delivery()), 409, "outcome_unknown");
        assertOnlyStatus(await deliver(lost));
        assert.deepEqual([lost.handled, cut.handled], [1, 1]);
      });
    });

  test("under --proxy-on-lapse retry, one whose outcome is unknown is handled again", async (t) => {
    const flags = ["--proxy-webhooks", "stripe", "--proxy-on-lapse", "retry"];
    const replica = await startProxy(site, upstream, flags);
    t.after(() => replica.stop());
    const hook = endpoint(SENDERS.stripe, () => reply(500), hangUp);
    for (const status of [500, 502]) assertFresh(await replica.send(await hook.delivery()), status);
    assertFresh(await replica.send(await hook.delivery()), 202);
  });
});
