// A token's name, expiry and methods, and the list of tokens.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { after, before, test } from "node:test";
import { cellsUnder, rotate } from "../support/rotation.js";
import { Site, client, insist, run, sleep, times, unique, until } from "../support/semel.js";

let site, replica;
before(async () => {
  site = await Site.fresh();
  replica = await site.serve();
});
after(() => replica.stop());

const FAR = "2099-01-01T00:00:00.000Z";
const NEARER = "2098-01-01T00:00:00.000Z";
const soon = (ms) => new Date(Date.now() + ms).toISOString();
const pass = (time) => until(() => Date.now() >= Date.parse(time), "the expiry");
const as = (token) => client(replica, token);
const ids = ({ data }) => data.tokens.map(({ id }) => id);
const entry = (op, method) => ["POST", "/idempotency", { op, method, key: "k" }];

/** The widest token of a new tenant. */
async function newTenant(...flags) {
  site.tenant = unique("tenant-");
  return as(await site.token("idempotency,read,tokens,metrics,claims", ...flags));
}

async function mint(parent, terms, headers) {
  const answer = await parent("POST", "/tokens", { scopes: ["idempotency"], ...terms }, headers);
  assert.equal(answer.status, 201, answer.text);
  return answer.data;
}

test("the route and the command store the terms, and both lists show them", async () => {
  const root = await newTenant("--name", "ops é", "--expires-at", "2099-01-01T01:00:00+01:00");
  await site.token("idempotency", "--methods", "charge, refund,charge");
  const terms = { name: "till", expiresAt: NEARER, methods: ["a,b", "ü"] };
  const made = await mint(root, { actorId: "alice", scopes: ["claims", "read"], ...terms });
  assert.deepEqual(made, { id: made.id, token: made.token, ...terms });

  const { data, text } = await root("GET", "/tokens");
  const [own, { createdAt, ...child }, ...rest] = data.tokens;
  assert.deepEqual([own.name, own.expiresAt, own.methods, own.actorId], ["ops é", FAR, null, null]);
  assert.deepEqual(child, { id: made.id, actorId: "alice", scopes: ["read", "claims"], ...terms });
  assert.deepEqual([rest, data.cursor], [[], null]);
  assert.ok(!text.includes("semel_"));

  const lines = (await site.semel("token", "list", "--tenant", site.tenant)).split("\n");
  const columns = lines.map((line) => line.split("\t"));
  assert.deepEqual(columns[0].slice(5), ["ops é", FAR, "-"]);
  assert.deepEqual(columns[1].slice(5), ["-", "-", "charge,refund"]);
  assert.deepEqual(columns[2].slice(0, 5), [
    made.id,
    site.tenant,
    "alice",
    "read,claims",
    createdAt,
  ]);
});

test("bad terms are refused, with the field or the flag named", async () => {
  const root = await newTenant();
  for (const [terms, path] of [
    [{ name: " " }, "name"],
    [{ name: "a\tb" }, "name"],
    [{ name: "n".repeat(256) }, "name"],
    [{ expiresAt: "2099-01-01T00:00:00" }, "expiresAt"],
    [{ expiresAt: "1970-01-01T00:00:00Z" }, "expiresAt"],
    [{ expiresAt: soon(-1) }, "expiresAt"],
    [{ methods: [] }, "methods"],
    [{ methods: "charge" }, "methods"],
    [{ methods: [1] }, "methods"],
    [{ methods: ["a", ""] }, "methods.1"],
    [{ methods: ["a\0b"] }, "methods.0"],
    [{ methods: ["m".repeat(256)] }, "methods.0"],
    [{ methods: times(101, String) }, "methods"],
    [{ methods: times(100, (i) => String(i).padEnd(i ? 40 : 41, "m")) }, "methods"],
  ]) {
    const { status, json } = await root("POST", "/tokens", { scopes: ["read"], ...terms });
    assert.deepEqual([status, json.details?.issues[0].path], [422, path], JSON.stringify(terms));
  }
  for (const [flag, value] of [
    ["--name", "a\nb"],
    ["--expires-at", "tomorrow"],
    ["--expires-at", "2001-01-01T00:00:00Z"],
    ["--methods", "a,,b"],
  ]) {
    const create = ["token", "create", "--tenant", site.tenant, "--scope", "read"];
    const { code, stderr } = await site.attempt(...create, flag, value);
    assert.deepEqual([code, stderr.split(": ")[1]], [1, flag]);
  }
  assert.equal(ids(await root("GET", "/tokens")).length, 1);

  const methods = times(100, (i) => String(i).padEnd(40, "m"));
  const largest = await mint(root, { methods, name: "n".repeat(255) });
  assert.equal((await as(largest.token)(...entry("get", methods[99]))).status, 200);
});

test("a token uses only its methods, in every op and on JMAP", async () => {
  const call = as((await mint(await newTenant(), { methods: ["charge", "refund"] })).token);
  assert.equal((await call(...entry("claim", "refund"))).status, 201);
  for (const method of ["charg", "charges", "Charge"])
    assert.equal((await call(...entry("get", method))).code, "forbidden");
  const claimToken = "a-token-of-my-own";
  const ops = { claim: {}, get: {}, invalidate: {}, put: { result: 1 } };
  for (const [op, more] of Object.entries({
    ...ops,
    heartbeat: { claimToken },
    release: { claimToken },
  })) {
    const args = { method: "payout", key: "k", ...more };
    assert.equal((await call("POST", "/idempotency", { op, ...args })).status, 403, op);
    const { capabilities } = (await call("GET", "/.well-known/jmap")).json;
    const { json } = await call("POST", "/jmap", {
      using: Object.keys(capabilities),
      methodCalls: [[`Idempotency/${op}`, { accountId: "aYWxpY2U", ...args }, "0"]],
    });
    assert.equal(json.methodResponses[0][1].type, "forbidden", op);
  }
});

test("a child inherits its parent's limits, and cannot exceed them", async () => {
  const parent = await newTenant("--name", "parent", "--expires-at", NEARER, "--methods", "a,b");
  const heir = await mint(parent, { expiresAt: null });
  assert.deepEqual([heir.name, heir.expiresAt, heir.methods], [undefined, NEARER, ["a", "b"]]);
  assert.equal((await as(heir.token)(...entry("get", "c"))).status, 403);
  await mint(parent, { expiresAt: NEARER, methods: ["b"] });
  for (const terms of [{ expiresAt: "2098-01-01T00:00:00.001Z" }, { methods: ["a", "c"] }])
    assert.equal((await parent("POST", "/tokens", { scopes: ["read"], ...terms })).status, 403);
  const without = as(await site.token("tokens,idempotency"));
  assert.equal((await without("POST", "/tokens", { scopes: ["claims"] })).status, 403);
});

test("a token lists and revokes exactly those that it could have made", async () => {
  const stranger = await mint(await newTenant(), {});
  const root = await newTenant();
  const terms = { actorId: "alice", expiresAt: NEARER, methods: ["a", "b"] };
  const own = await mint(root, { ...terms, scopes: ["tokens", "idempotency"] });
  const call = as(own.token);
  const wider = [];
  for (const change of [
    { actorId: null },
    { actorId: "bob" },
    { scopes: ["claims"] },
    { expiresAt: null },
    { expiresAt: FAR },
    { methods: null },
    { methods: ["a", "c"] },
  ])
    wider.push(await mint(root, { ...terms, ...change }));
  const narrower = await mint(root, { ...terms, methods: ["a"] });
  assert.deepEqual(ids(await call("GET", "/tokens")), [own.id, narrower.id]);
  assert.equal(ids(await root("GET", "/tokens")).length, 10);
  for (const { id } of wider) assert.equal((await call("DELETE", `/tokens/${id}`)).status, 403);
  assert.equal((await call("DELETE", `/tokens/${stranger.id}`)).status, 404);
  assert.equal((await as(narrower.token)("GET", "/tokens")).status, 403);
  assert.equal((await call("DELETE", `/tokens/${narrower.id}`)).status, 200);
  assert.equal((await as(narrower.token)(...entry("get", "a"))).status, 401);
});

test("pages give each token once, even among many that the caller may not see", async () => {
  const root = await newTenant();
  await site.sql(`INSERT INTO token (hash, id, tenant, scope_names, created_at)
    SELECT sha256(i::text::bytea), 'tok_' || lpad(i::text, 5, '0'), '${site.tenant}',
           CASE WHEN i % 3000 = 0 THEN 'read' ELSE 'gc' END, 1 FROM generate_series(1, 12000) i`);
  async function pages(query) {
    const found = [];
    for (let cursor = ""; cursor !== null;) {
      const page = await root("GET", `/tokens?${query}cursor=${cursor}`);
      found.push(ids(page));
      cursor = page.data.cursor;
    }
    return found;
  }
  const [first, second] = await pages("");
  assert.deepEqual([first, second[0]], [["tok_03000", "tok_06000", "tok_09000"], "tok_12000"]);
  assert.deepEqual(
    await pages("limit=1&"),
    [...first, ...second].map((id) => [id]),
  );

  const { cursor } = (await root("GET", "/tokens?limit=1")).data;
  const other = await newTenant();
  for (const query of [`cursor=${cursor}`, "cursor=AA", "cursor=%21", "limit=0", "limit=1001"])
    assert.equal((await other("GET", `/tokens?${query}`)).status, 422, query);
});

test("a token stops at its expiry although it is cached, and its making still replays", async () => {
  const root = await newTenant();
  const terms = { scopes: ["idempotency", "metrics"], expiresAt: soon(1500) };
  const made = await mint(root, terms, { "idempotency-key": "k" });
  const call = as(made.token);
  for (let sentAt = 0; sentAt < Date.parse(terms.expiresAt); await sleep(5)) {
    sentAt = Date.now();
    const { status } = await call(...entry("get", "m"));
    if (sentAt >= Date.parse(terms.expiresAt)) assert.equal(status, 401);
    else if (Date.now() < Date.parse(terms.expiresAt)) assert.equal(status, 200);
  }
  for (const path of ["/metrics", "/.well-known/jmap"]) {
    const { status, json } = await call("GET", path);
    assert.deepEqual([status, json.error], [401, "This token has expired."]);
  }
  assert.deepEqual(await mint(root, terms, { "idempotency-key": "k" }), made);
  assert.ok(ids(await root("GET", "/tokens")).includes(made.id));
  assert.equal((await root("DELETE", `/tokens/${made.id}`)).status, 200);
});

test("a slow upload does not carry a token past its expiry", async (t) => {
  const { token, expiresAt } = await mint(await newTenant(), { expiresAt: soon(1000) });
  const body = JSON.stringify({ ...entry("claim", "m")[2], actorId: "alice" });
  const socket = connect(new URL(replica.url).port, "127.0.0.1");
  t.after(() => socket.destroy());
  socket.write(
    `POST /idempotency HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer ${token}\r\n` +
      `Content-Length: ${body.length}\r\n\r\n${body.slice(0, 5)}`,
  );
  await pass(expiresAt);
  socket.write(body.slice(5));
  assert.match(String(await once(socket, "data")), /^HTTP\/1.1 401/);
});

test("a token whose methods were taken out of the database is not served", async () => {
  const { id, token } = await mint(await newTenant(), { methods: ["a"] });
  await site.sql(`UPDATE token SET cell = NULL WHERE id = '${id}'`);
  assert.equal((await as(token)(...entry("get", "b"))).code, "unseal_failed");
});

test("a dump shows no name or method, and both outlive their key", async (t) => {
  const root = await newTenant();
  const terms = { name: "oncology-ward", methods: ["dispense-morphine"] };
  const made = [await mint(root, terms), await mint(root, { ...terms, actorId: "alice" })];
  const dump = await run("pg_dump", ["--table=token", "--table=envelope", site.url]);
  assert.ok(dump.includes(made[0].id));
  for (const word of [terms.name, terms.methods[0]])
    for (const form of [word, Buffer.from(word).toString("hex")]) assert.ok(!dump.includes(form));

  await rotate(site);
  assert.equal(await cellsUnder(site, site.firstKey), 0);
  const restarted = await site.serve();
  t.after(() => restarted.stop());
  for (const { token } of made) {
    const call = client(restarted, token);
    assert.equal((await insist(call, ...entry("get", terms.methods[0]))).status, 200);
    assert.equal((await call(...entry("get", "other"))).status, 403);
  }
  assert.equal((await root("GET", "/tokens")).data.tokens[2].name, terms.name);
});

test("a token finds, inspects and resolves only the claims of its methods", async () => {
  const root = await newTenant();
  const send = (call, op, method, more) =>
    call("POST", "/idempotency", { op, method, key: "k", ...more });
  for (const method of ["charge", "payout"])
    await send(root, "claim", method, { leaseMs: 1, onLapse: "hold" });
  await sleep(5);
  const call = as((await mint(root, { scopes: ["claims"], methods: ["charge"] })).token);
  const listed = await call("GET", "/claims");
  assert.equal(listed.status, 200, listed.text);
  assert.deepEqual(
    listed.data.claims.map(({ method }) => method),
    ["charge"],
  );
  for (const [method, status] of [
    ["charge", 200],
    ["payout", 403],
  ]) {
    const { version } = (await send(root, "inspect", method)).data;
    assert.equal((await send(call, "inspect", method)).status, status);
    assert.equal(
      (await send(call, "resolve", method, { version, outcome: "not_done" })).status,
      status,
    );
  }
  assert.equal((await send(call, "get", "charge")).status, 403);
});
