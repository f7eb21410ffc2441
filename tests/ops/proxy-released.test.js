// Entries that release 0.2.0 stored through its proxy.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import {
  ALICE,
  assertFresh,
  assertRefused,
  assertReplay,
  keyed,
  startProxy,
} from "../support/proxy.js";
import { buildRelease } from "../support/release.js";
import { binary, Site } from "../support/semel.js";
import { hangUp, reply, Upstream } from "../support/upstream.js";

const upstream = await Upstream.open();
const site = await Site.fresh(undefined, await buildRelease());
const lines = (object) => ({ headers: Object.entries(object) });
const [target, packed] = [upstream.route(), gzipSync("hello")];
const done = [
  keyed(`${target}?b=2&a=%20`, { body: '{"b":1.00000000000000000001,"a":"1234567890123456789"}' }),
  keyed(target, { body: JSON.stringify({ sentAt: 1, pad: "x".repeat(5e4) }) }),
  keyed(target, lines({ Cookie: "sid=a; _ga=1", "X-Forwarded-Host": "shop.test" })),
  keyed(target, { verb: "DELETE", body: undefined }),
  keyed(target, {
    headers: [ALICE, ["Content-Type", "multipart/form-data; boundary=A"]],
    body: "--A\r\n\r\nx\r\n--A--\r\n",
  }),
];
const zipped = keyed(upstream.route(() => reply(201, [["Content-Encoding", "gzip"]], packed)));
const refused = keyed(upstream.route(() => reply(499)));
const unknown = keyed(upstream.route(hangUp));
const delivery = (signature, body) => ({
  ...keyed(target, { key: undefined, body }),
  ...lines({ "X-GitHub-Delivery": "delivery-1", "X-Hub-Signature-256": signature }),
});

const old = await startProxy(site, upstream);
const firsts = await Promise.all(done.map(old.send));
await Promise.all([zipped, refused, unknown].map(old.send));
const hooks = await startProxy(site, upstream, [
  ...["--proxy-key-header", "X-GitHub-Delivery"],
  ...["--proxy-credential-headers", "X-Hub-Signature-256"],
]);
assertFresh(await hooks.send(delivery("a", "[1]")));
await Promise.all([old.stop(), hooks.stop()]);
site.program = binary;

async function upgraded(t, ...flags) {
  const replica = await startProxy(site, upstream, flags);
  t.after(() => replica.stop());
  return replica;
}

test("they replay to their own requests, whatever is set since, and to no other", async (t) => {
  const flags = ["--proxy-credential-cookies", "sid", "--proxy-ignore", "/sentAt"];
  const { send } = await upgraded(t, ...flags, "--proxy-trusted-peers", "none");
  const before = upstream.arrivals.length;
  for (const [index, request] of done.entries())
    assertReplay(await send(request), assertFresh(firsts[index]));
  assert.equal((await send(zipped)).text, "hello");
  assertRefused(await send(unknown), 409, "outcome_unknown");
  for (const request of [done[0], refused])
    for (const change of [{ body: "{}" }, lines({ Authorization: "b" })])
      assertRefused(await send({ ...request, ...change }), 422, "key_reuse_different_args");
  assert.equal(upstream.arrivals.length, before);
});

test("a delivery that was handled before --proxy-webhooks is not handled again", async (t) => {
  const { send } = await upgraded(t, "--proxy-webhooks", "github");
  const { status, text, header } = await send(delivery("a", "[1]"));
  assert.deepEqual([status, text, header("idempotent-replayed")], [201, "", "true"]);
  assertFresh(await send(delivery("b", "[2]")));
});
