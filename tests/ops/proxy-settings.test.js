// What each of the proxy's settings changes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas } from "../support/claims.js";
import {
  ALICE,
  assertFresh,
  assertRefused,
  assertReplay,
  keyed,
  operator,
  startProxy,
  withProxy,
} from "../support/proxy.js";
import { binary, launch, Site, sleep, times, unique, until } from "../support/semel.js";
import { gate, hangUp, inTurn, reply, Upstream } from "../support/upstream.js";

const site = Site.shared();
const upstream = await Upstream.open();

async function proxyWith(t, ...flags) {
  const replica = await startProxy(site, upstream, flags);
  t.after(() => replica.stop());
  return replica;
}

test("a bad setting stops the start, and is named", async () => {
  const origins = ["ftp://127.0.0.1", "127.0.0.1:3000", "http://", `${upstream.url}/api`];
  const bad = {
    "proxy-upstream": [...origins, `${upstream.url}?a`, "http://user:secret@127.0.0.1"],
    "proxy-listen": ["nowhere", `127.0.0.1:${upstream.port}`],
    "proxy-key-header": ["Two Words"],
    "proxy-actor-header": ["X-User:"],
    "proxy-credential-headers": ["A B,C"],
    "proxy-on-lapse": ["never"],
    "proxy-retry-statuses": ["4xx", "500-400", "99", "400-"],
    "proxy-timeout-ms": ["0", "soon"],
    "proxy-wait-ms": ["-1"],
    "proxy-max-call-ms": ["0"],
    "proxy-key-json": ["id", "/a~2"],
    "proxy-ignore": ["/a,b"],
    "proxy-webhooks": ["gitlab"],
    "proxy-credential-cookies": ["a=b"],
    "proxy-trusted-peers": ["gateway", "10.0.0.0/33", "::/"],
  };
  const good = {
    listen: "127.0.0.1:0",
    "proxy-listen": "127.0.0.1:0",
    "proxy-upstream": upstream.url,
  };
  for (const [name, values] of Object.entries(bad))
    for (const value of values) {
      const flags = Object.entries({ ...good, [name]: value }).flatMap(([n, v]) => [`--${n}`, v]);
      const { code, stdout, stderr } = await site.attemptFor(5000, "serve", ...flags);
      assert.ok([1, 2].includes(code), `--${name} ${value}: exit ${code}`);
      assert.match(stdout + stderr, new RegExp(`${name.replaceAll("-", ".")}|${value}`, "i"));
    }
});

test("without an upstream there is no proxy port", async (t) => {
  const replica = await site.serve();
  t.after(() => replica.stop());
  assert.doesNotMatch(replica.readLog(), /proxy_listening/);
});

test("entries belong to the tenant proxy by default, and tenants share no key", async (t) => {
  const env = {
    ...site.options.env,
    SEMEL_LISTEN: "127.0.0.1:0",
    SEMEL_PROXY_LISTEN: "127.0.0.1:0",
    SEMEL_PROXY_UPSTREAM: upstream.url,
  };
  const usual = withProxy(await launch(binary, ["serve"], { env }));
  t.after(() => usual.stop());
  const request = keyed(upstream.route());
  assertFresh(await usual.send(request));
  const owner = Object.assign(Site.shared(), { tenant: "proxy" });
  assert.equal((await (await operator(owner, usual)).inspect(request)).state, "completed");
  assert.equal((await (await operator(site, usual)).inspect(request)).state, "absent");
  assertFresh(await (await proxyWith(t)).send(request));
});

test("another key header takes the place of Idempotency-Key", async (t) => {
  const { send } = await proxyWith(t, "--proxy-key-header", "X-GitHub-Delivery");
  const usual = keyed(upstream.route());
  for (let i = 0; i < 2; i++) assertFresh(await send(usual));
  const headers = [ALICE, ["x-github-delivery", unique("delivery-")]];
  const delivery = { ...usual, key: undefined, headers };
  const first = assertFresh(await send(delivery));
  assertReplay(await send(delivery), first);
});

test("a required key is required of POST and PATCH alone", async (t) => {
  const { send } = await proxyWith(t, "--proxy-require-key");
  const bare = keyed(upstream.route(), { key: undefined });
  for (const verb of ["POST", "PATCH"])
    assertRefused(await send({ ...bare, verb }), 400, "idempotency_key_required");
  assert.deepEqual(upstream.at(bare.target), []);
  for (const verb of ["GET", "PUT", "DELETE"]) assertFresh(await send({ ...bare, verb }));
  assertFresh(await send(keyed(bare.target)));
});

test("an actor header keeps keys apart, and lets credentials change", async (t) => {
  const replica = await proxyWith(t, "--proxy-actor-header", "X-User");
  const request = keyed(upstream.route());
  const as = (users, ...more) =>
    replica.send({ ...request, headers: [...users.map((user) => ["X-User", user]), ...more] });
  const alice = assertFresh(await as(["alice"], ALICE));
  const bob = assertFresh(await as(["bob"]));
  assertReplay(await as(["alice"], ["Authorization", "Bearer refreshed"]), alice);
  assertReplay(await as(["bob"], ALICE), bob);
  for (const users of [[], [""], ["alice", "bob"], ["alice", "alice"], ["a".repeat(256)]])
    assertRefused(await as(users, ALICE), 400, "actor_required");
  assert.equal(upstream.of(request).length, 2);
  assertHas(await (await operator(site, replica, "bob")).inspect(request), {
    actorId: "bob",
    result: { body: bob.text },
  });
  assertFresh(await replica.send({ ...request, key: undefined }));
});

test("the named credential headers take the place of the usual ones", async (t) => {
  const { send } = await proxyWith(t, "--proxy-credential-headers", "X-Session,X-Shop");
  const request = keyed(upstream.route());
  const as = (headers) => send({ ...request, headers: Object.entries(headers) });
  assertRefused(await send(request), 400, "credential_required");
  const first = assertFresh(await as({ "X-Session": "a", "X-Shop": "b" }));
  assertReplay(await as({ "X-Shop": "b", "X-Session": "a", Cookie: "new" }), first);
  assertRefused(await as({ "X-Session": "ab" }), 422, "credentials_changed");
});

test("anonymous callers can be allowed, and still get no answer that had a credential", async (t) => {
  const { send } = await proxyWith(t, "--proxy-allow-anonymous");
  const anonymous = keyed(upstream.route(), { headers: [] });
  const first = assertFresh(await send(anonymous));
  assertReplay(await send(anonymous), first);
  const alices = keyed(upstream.route(), { headers: [ALICE] });
  assertFresh(await send(alices));
  assertRefused(await send({ ...alices, headers: [] }), 422, "credentials_changed");
});

test("an answer is kept for the proxy's TTL, which is otherwise the service's", async (t) => {
  for (const [flags, ttl] of [
    [["--ttl-ms", "500000"], 500000],
    [["--ttl-ms", "500000", "--proxy-ttl-ms", "900000"], 900000],
  ]) {
    const replica = await proxyWith(t, ...flags);
    const request = keyed(upstream.route());
    await replica.send(request);
    const { firstAt, expiresAt } = await (await operator(site, replica)).inspect(request);
    assert.equal(new Date(expiresAt) - new Date(firstAt), ttl);
  }
  const { send } = await proxyWith(t, "--proxy-ttl-ms", "50");
  const request = keyed(upstream.route());
  assertFresh(await send(request));
  await sleep(100);
  assertFresh(await send(request));
});

test("a concurrent retry can wait for the first answer, on any replica", async (t) => {
  const patient = await proxyWith(t, "--proxy-wait-ms", "20000");
  const hasty = await proxyWith(t, "--proxy-wait-ms", "300");
  const slow = gate();
  const request = keyed(upstream.route(slow));
  const first = hasty.send(request);
  await until(() => upstream.of(request).length, "the request");
  const waiting = times(8, () => patient.send(request));
  const began = Date.now();
  assertRefused(await hasty.send(request), 409, "in_progress");
  assert.ok(Date.now() - began >= 250);
  slow.open();
  for (const again of waiting) assertReplay(await again, await first);
  assert.equal(upstream.of(request).length, 1);
});

test("the listed statuses free the key, and no others", async (t) => {
  const { send } = await proxyWith(t, "--proxy-retry-statuses", "429,500-503");
  const answering = (status) => keyed(upstream.route(inTurn(() => reply(status))));
  for (const status of [429, 500, 502, 503]) {
    const request = answering(status);
    assertFresh(await send(request), status);
    assertFresh(await send(request));
  }
  const [kept, unknown] = [answering(400), answering(504)];
  const first = await send(kept);
  assertReplay(await send(kept), first);
  assertFresh(await send(unknown), 504);
  assertRefused(await send(unknown), 409, "outcome_unknown");
});

test("under on-lapse retry, an unknown outcome is forwarded again", async (t) => {
  const { send } = await proxyWith(t, "--proxy-on-lapse", "retry");
  const request = keyed(upstream.route(inTurn(hangUp, () => reply(503))));
  assertRefused(await send(request), 502, "upstream_failed");
  assertFresh(await send(request), 503);
  const first = assertFresh(await send(request));
  assertReplay(await send(request), first);
  assert.equal(upstream.of(request).length, 3);
});

test("keyed bodies share the buffer budget, and give it back", async (t) => {
  const { send } = await proxyWith(t, "--buffer-bytes", 64 << 20);
  const slow = gate();
  const large = { headers: [ALICE], body: Buffer.alloc(20 << 20) };
  const requests = times(4, () => keyed(upstream.route(slow), large));
  const answers = [];
  const sending = requests.map(async (request, i) => (answers[i] = await send(request)));
  await until(() => answers.some(Boolean), "one to find no room", 20000);
  slow.open();
  await Promise.all(sending);
  assert.ok(answers.some(({ status }) => status === 503));
  for (const [i, request] of requests.entries()) {
    if (answers[i].status !== 201) {
      assert.deepEqual(upstream.of(request), []);
      assertFresh(await send(request));
    }
    assert.equal(upstream.of(request).length, 1);
  }
});
