// APIs that are lax: about a coding's wrapper, or about the verb of a webhook.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { deflateRawSync } from "node:zlib";
import { assertFresh, keyed, startProxy } from "../support/proxy.js";
import { Site, unique } from "../support/semel.js";
import { reply, Upstream } from "../support/upstream.js";

const site = Site.shared();
const upstream = await Upstream.open();
const replica = await startProxy(site, upstream);
after(() => replica.stop());
const { send } = replica;

test("deflate without its wrapper is decoded for a retry that does not offer it", async () => {
  const coded = () => reply(201, [["Content-Encoding", "deflate"]], deflateRawSync("order 1"));
  const request = keyed(upstream.route(coded));
  assertFresh(await send(request));
  const again = await send(request);
  assert.deepEqual([again.text, again.header("content-encoding")], ["order 1", undefined]);
});

test("a verb that the handler waves through uses up no delivery's id", async (t) => {
  const hooks = await startProxy(site, upstream, ["--proxy-webhooks", "standard"]);
  t.after(() => hooks.stop());
  const target = upstream.route(() => reply(200));
  const delivery = { target, headers: [["webhook-id", unique("msg_")]], body: '{"type":"paid"}' };
  assertFresh(await hooks.send({ ...delivery, verb: "PUT" }), 200);
  assertFresh(await hooks.send({ ...delivery, verb: "POST" }), 200);
});
