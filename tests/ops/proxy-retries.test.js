// Retries as real callers make them: after a redirect, reworded, with other cookies or codings.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import {
  ALICE,
  assertFresh,
  assertRefused,
  assertReplay,
  keyed,
  startProxy,
} from "../support/proxy.js";
import { run, Site, unique } from "../support/semel.js";
import { hangUp, inTurn, receipt, reply, Upstream } from "../support/upstream.js";

const site = Site.shared();
const upstream = await Upstream.open();
const replica = await startProxy(site, upstream);
const fitted = await startProxy(site, upstream, [
  ...["--proxy-credential-cookies", "sid,shop", "--proxy-key-json", "/meta/ids/1"],
  ...["--proxy-ignore", "/sentAt,/tries/0,/a~1b/c"],
]);
const { send } = replica;
after(() => Promise.all([replica.stop(), fitted.stop()]));

const redirectTo = (target, status = 308) =>
  upstream.route(() => reply(status, [["Location", target]]));
const withLines = (request, ...lines) => ({ ...request, headers: [...request.headers, ...lines] });

async function compare({ send }, request, { same = [], different = [], strangers = [] }) {
  const first = assertFresh(await send(request));
  for (const change of different)
    assertRefused(await send({ ...request, ...change }), 422, "key_reuse_different_args");
  for (const change of strangers)
    assertRefused(await send({ ...request, ...change }), 422, "credentials_changed");
  for (const change of same) assertReplay(await send({ ...request, ...change }), first);
}

test("curl -L ends in the replay, through any number of redirects and on any replica", async () => {
  const final = upstream.route();
  const start = redirectTo(redirectTo(final, 307));
  const lines = ["-H", ALICE.join(": "), "-H", `Idempotency-Key: ${unique("key-")}`];
  const curl = ({ proxy }) =>
    run("curl", ["-sL", "--noproxy", "*", ...lines, "-H", "Host: a", "-d", "x", proxy.url + start]);
  const first = await curl(replica);
  assert.match(first, /"id":"order-/);
  assert.deepEqual([await curl(replica), await curl(fitted)], [first, first]);
  assert.deepEqual([upstream.at(start).length, upstream.at(final).length], [1, 1]);
});

test("a redirect is replayed only to its own request, whatever its target answered", async () => {
  for (const [handler, status] of [
    [receipt, 201],
    [() => reply(409), 409],
    [hangUp, 409],
  ]) {
    const final = upstream.route(inTurn(handler));
    const request = keyed(redirectTo(final));
    const redirect = assertFresh(await send(request), 308);
    await send({ ...request, target: final });
    assertReplay(await send(request), redirect);
    assert.equal((await send({ ...request, target: final })).status, status);
    const stranger = { ...request, headers: [["Authorization", "b"], request.headers[1]] };
    assertRefused(await send(stranger), 422, "credentials_changed");
    assert.equal(upstream.at(final).length, 1);
  }
});

test("a query's order and spelling do not count, but the order under one name does", async () => {
  const path = upstream.route();
  const at = (query) => ({ target: `${path}?${query}` });
  await compare(replica, keyed("", at("a=1&b=x%20y&c=1&c=2&d&%ff=%2b")), {
    same: [at("%FF=%2B&d&c=1&b=x+y&c=2&a=1"), at("%61=%31&b=x%20y&&c=1&c=2&d&%ff=%2b&")],
    different: [
      at("a=1&b=x%20y&c=2&c=1&d&%ff=%2b"),
      at("a=1&b=x%2By&c=1&c=2&d&%ff=%2b"),
      at("a=1%26b=x%20y&c=1&c=2&d&%ff=%2b"),
      at("a=1&b=x%20y&c=1&c=2&d=&%ff=%2b"),
      at("a=1&b=x%20y&c=1&c=2&d&%fe=%2b"),
    ],
  });
});

test("the same bytes under another media type are another request", async () => {
  const as = (type) => ({ headers: [ALICE, ["Content-Type", type]] });
  await compare(replica, keyed(upstream.route()), {
    same: [as("Application/JSON; charset=utf-8")],
    different: [as("application/merge-patch+json"), as("text/plain"), { headers: [ALICE] }],
  });
  await compare(replica, keyed(upstream.route(), as("text/csv")), {
    different: [as("text/plain")],
  });
});

const TEXT = "a receipt ".repeat(20000);
// One frame of RFC 8878 with one block, which repeats "z" five times.
const ZSTD = Buffer.from("28b52ffd20052b00007a", "hex");

test("a replay is decoded for a retry that did not offer its coding", async () => {
  for (const [coding, packed, text = TEXT] of [
    ["gzip", gzipSync(TEXT)],
    ["GZIP", Buffer.concat([gzipSync("a"), gzipSync("b")]), "ab"],
    ["deflate", deflateSync(TEXT)],
    ["br", brotliCompressSync(TEXT)],
    ["gzip, br", brotliCompressSync(gzipSync(TEXT))],
    ["zstd", ZSTD, "zzzzz"],
  ]) {
    const lines = Object.entries({
      "Content-Encoding": coding,
      ETag: '"1"',
      "Content-Digest": "x",
    });
    const request = keyed(upstream.route(() => reply(201, lines, packed)));
    const offering = (offer) => withLines(request, ["Accept-Encoding", offer]);
    const first = assertFresh(await send(offering(coding)));
    for (const offer of [coding, "*", "zstd;q=0.1, br, deflate, gzip ; q=1.0"])
      assertReplay(await send(offering(offer)), first);
    const refusals = ["identity", "", `${coding};q=0.0, *`, "*;q=0", "compress"];
    for (const again of [request, ...refusals.map(offering)]) {
      const { text: got, header } = await send(again);
      assert.ok(got === text, coding);
      const described = ["content-encoding", "content-digest", "etag", "idempotent-replayed"];
      assert.deepEqual(described.map(header), [undefined, undefined, 'W/"1"', "true"]);
    }
  }
});

test("what cannot be decoded, or not within 32 MiB, is replayed as it was", async () => {
  for (const [coding, packed] of [
    ["gzip", gzipSync(TEXT).subarray(0, -9)],
    ["br", "plain"],
    ["zstd", ZSTD.subarray(0, -1)],
    ["dcb", "other"],
    ["gzip", gzipSync(Buffer.alloc(33 << 20), { level: 1 })],
  ]) {
    const request = keyed(upstream.route(() => reply(201, [["Content-Encoding", coding]], packed)));
    const first = assertFresh(await send(request));
    assertReplay(await send(request), first);
  }
});

test("every cookie is a credential, unless some are named", async () => {
  const cookies = (...lines) => ({ headers: lines.map((line) => ["Cookie", line]) });
  const first = () => keyed(upstream.route(), cookies("sid=a; _ga=1; shop=b"));
  await compare(replica, first(), { strangers: [cookies("sid=a; _ga=2; shop=b")] });
  await compare(fitted, first(), {
    same: [cookies("sid=a; _ga=2; shop=b"), cookies("shop=b;xsid=c", "sid=a")],
    strangers: ["sid=b; shop=b", "sid=a", "SID=a; shop=b", "sid=a; sid=c; shop=b"].map((line) =>
      cookies(line),
    ),
  });
  for (const line of ["_ga=1", "sid=; x=sid=a"])
    assertRefused(await fitted.send(keyed("/", cookies(line))), 400, "credential_required");
});

const event = (id, more) => JSON.stringify({ meta: { ids: [0, id] }, ...more });
const inBody = (body, more) => keyed(upstream.route(), { key: undefined, body, ...more });

test("the key may be in the body, and members may be left out of the comparison", async () => {
  for (const [id, pad] of [[unique("event-")], [Date.now()], [unique("large-"), "x".repeat(5e4)]]) {
    const as = (sentAt, first, second, c) => ({
      body: event(id, { sentAt, tries: [first, second], "a/b": { c }, pad }),
    });
    await compare(fitted, inBody(as(1, 1, 1, 1).body), {
      same: [as(2, 2, 1, 2), as(undefined, {}, 1)],
      different: [as(1, 1, 2, 1)],
    });
  }
  const headers = [ALICE, ["Content-Type", "text/plain"]];
  await compare(fitted, inBody(event(unique("text-")), { headers, chunked: 7 }), { same: [{}] });
});

test("a body without that member has the header's key, or passes through whole", async () => {
  for (const body of ["{}", '{"meta":{"ids":[1]}}', JSON.stringify({ pad: "x".repeat(2e5) })]) {
    await compare(fitted, keyed(upstream.route(), { body }), { same: [{}] });
    const request = inBody(body);
    for (let i = 0; i < 2; i++) assertFresh(await fitted.send(request));
    assert.equal(String(upstream.at(request.target)[1].body), body);
  }
});

test("a key in the body that is none, or cannot be read, gets a 400", async () => {
  const bodies = [null, {}, 1.5, "", "a\nb", "k".repeat(256)].map((id) => event(id));
  for (const body of [...bodies, '{"meta":', gzipSync(event("a"))]) {
    const request = inBody(body);
    assertRefused(await fitted.send(request), 400, "invalid_idempotency_key");
    assert.deepEqual(upstream.at(request.target), []);
  }
  assertRefused(await fitted.send(inBody(event("undefined"))), 400, "unstable_external_id");
});
