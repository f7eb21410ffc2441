// A dump is restored under running replicas, whose role has no privileges.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { expectData, expectError, FIRST, overRest, WITH_CLAIMS } from "../support/claims.js";
import { Cluster } from "../support/cluster.js";
import { assertRefused, keyed, startProxy } from "../support/proxy.js";
import { dose, importOf, medication } from "../support/requests.js";
import { dump, recover, restore } from "../support/rollback.js";
import { attempt, binary, client, insist, listAll, root, run } from "../support/semel.js";
import { scratch, times, until } from "../support/semel.js";
import { Upstream } from "../support/upstream.js";

const cluster = await (await Cluster.create()).initialise();
const site = await cluster.site();
const upstream = await Upstream.open();
const [replica, other] = await Promise.all([startProxy(site, upstream), site.serve()]);
after(async () => {
  await Promise.all([replica.stop(), other.stop(), upstream.close()]);
  await cluster.discard();
});

const token = await site.token(WITH_CLAIMS);
const as = (actor, bearer = token) => client(replica, bearer, actor);
const call = as("alice");
const op = overRest(call);
const cursorOf = async (call) => (await call("GET", "/changes?since=now")).data.cursor;
const feed = async (call, cursor) => {
  const answer = await call("GET", `/changes?since=${cursor}`);
  return { ...answer, details: answer.json.details };
};
const jmap = async (name, args) => {
  const { json } = await call("POST", "/jmap", {
    using: ["urn:ietf:params:jmap:core", ...capabilities],
    methodCalls: [[name, { accountId: "aYWxpY2U", ...args }, "0"]],
  });
  return json.methodResponses[0][1];
};
const capabilities = Object.keys((await call("GET", "/.well-known/jmap")).json.capabilities);
const stateNow = async () => (await jmap("Intake/get", { ids: [] })).state;
const ingest = async (call, kind, entry) =>
  (await call("POST", `/ingest/${kind}`, { entries: [entry] })).data.entries[0];
const patch = (path, body, version) =>
  call("PATCH", path, body, version && { "if-match": `"${version}"` });
const named = (name, more) => ({ name, externalId: name, ...more });
const ROLLED_BACK = [503, "database_rolled_back"];

// What the dump has.
await call(...medication());
await call(...dose(0));
const [{ id }] = await listAll(call, "/intakes");
const edited = `/intakes/${id}`;
await patch(edited, { note: "kept" });
const kept = { cursor: await cursorOf(call), state: await stateNow(), at: Date.now() };
const first = `/medications/${(await ingest(as("nina"), "medications", named("First"))).id}`;
for (const request of [medication(), dose(0)]) await as("dana")(...request);
const path = await dump(site);
const dumpedAt = Date.now();

// What it lacks.
for (const number of [1, 2, 3]) await call(...dose(number));
const lost = { version: (await patch(edited, { note: "lost" })).data.version };
Object.assign(lost, { cursor: await cursorOf(call), state: await stateNow() });
await as("bob")(...medication());
lost.cursorOfBob = await cursorOf(as("bob"));
await ingest(as("nina"), "medications", named("Lost"));
await as("nina")("PATCH", first, { metadata: { a: 1 } });
const doseOf = (name, externalId) => ({
  medicationName: name,
  externalId,
  takenAt: "2024-01-01T08:00:00Z",
});
assert.equal((await as("nina")("POST", "/ingest/bridge", doseOf("Lost", "n0"))).status, 201);
for (const number of [0, 1])
  await ingest(as("dana"), "intakes", { ...dose(number)[2], note: "edited", revision: 1 });
const danasCopy = await listAll(as("dana"), "/intakes");
await expectData(op("put", "finished", { result: 1 }), 201);
const held = await expectData(op("claim", "held", FIRST), 201);
lost.token = await site.token();
assert.equal((await as("alice", lost.token)("GET", "/intakes")).status, 200);
await restore(site, path);

test("every replica stops, and says so", async () => {
  await expectError(op("claim", "finished"), ...ROLLED_BACK);
  for (const request of [dose(9), ["GET", "/intakes"], ["POST", "/jmap", {}], ["GET", "/readyz"]])
    await expectError(call(...request), ...ROLLED_BACK);
  await expectError(client(other, token)(...dose(9)), ...ROLLED_BACK);
  assertRefused(await replica.send(keyed("/orders")), ...ROLLED_BACK);
  assert.equal(upstream.arrivals.length, 0);
  assert.equal((await call("GET", "/healthz")).status, 200);
  await until(() => /"database_rolled_back".*restored copy/.test(replica.readLog()), "the log");
  assert.match((await site.attempt("gc")).stderr, /semel recover/);
});

test("one that starts on the copy stops too, and can be scraped", async () => {
  const late = await site.serve();
  assert.match((await client(late, token)("GET", "/metrics")).text, /rolled_back 1\n/);
  await expectError(client(late, token)("GET", "/intakes"), ...ROLLED_BACK);
  await late.stop();
});

test("recover says from when writes may be missing, and all go on at once", async () => {
  const { stdout, stderr } = await site.attempt("recover");
  const { found, missingSince } = JSON.parse(stdout);
  assert.equal(found, "restored_copy");
  assert.ok(kept.at <= Date.parse(missingSince) && Date.parse(missingSince) <= dumpedAt, stdout);
  assert.match(stderr, /Revoke[^]*Erase[^]*mayHaveRun/);
  for (const each of [replica, other])
    await expectData(client(each, token)("GET", "/intakes"), 200);
  assert.match((await call("GET", "/metrics")).text, /rolled_back 0\n/);
  await expectError(as("alice", lost.token)("GET", "/intakes"), 401, "unauthorized");
});

test("lost cursors and states expire, however far the account gets, and earlier ones work", async () => {
  for (const numbers of [[], [4, 5, 6, 7, 8]]) {
    for (const number of numbers) await call(...dose(number));
    for (const number of numbers) await ingest(as("bob"), "medications", named(`M${number}`));
    const reason = { reason: "rolled_back" };
    await expectError(feed(call, lost.cursor), 410, "cursor_expired", reason);
    await expectError(feed(as("bob"), lost.cursorOfBob), 410, "cursor_expired", reason);
    const changes = (sinceState) => jmap("Intake/changes", { sinceState });
    assert.equal((await changes(lost.state)).type, "cannotCalculateChanges");
    assert.equal((await changes(kept.state)).created.length, numbers.length);
    assert.equal((await feed(call, kept.cursor)).data.changes.length, numbers.length);
    assert.deepEqual((await feed(call, await cursorOf(call))).data.changes, []);
  }
});

test("a lost version matches nothing, and the record's history stays whole", async () => {
  await expectError(patch(edited, { note: "x" }, lost.version), 412, "precondition_failed");
  const { version } = await expectData(patch(edited, { note: "new" }, lost.version - 1), 200);
  await expectError(patch(edited, { note: "x" }, lost.version), 412, "precondition_failed");
  await expectData(patch(edited, { note: "newer" }, version), 200, { version: version + 1 });
  const { versions } = await expectData(call("GET", `${edited}/history`), 200);
  assert.deepEqual(
    versions.map(({ record }) => record.note),
    ["newer", "new", "kept", undefined],
  );
  // The version that a record had before it was lost and sent again.
  await ingest(as("bob"), "medications", named("m"));
  const late = named("m", { name: "B", revision: 1, ifVersion: 1 });
  assert.equal((await ingest(as("bob"), "medications", late)).status, "conflict");
});

test("the index of names forgets a lost medication, and the backup restores", async () => {
  const nina = as("nina");
  const second = client(other, token, "nina");
  await ingest(second, "medications", named("Real"));
  await second("PATCH", first, { metadata: { a: 2 } });
  await expectError(
    nina("POST", "/ingest/bridge", doseOf("Lost", "n1")),
    404,
    "medication_not_found",
  );
  await expectData(nina("POST", "/ingest/bridge", doseOf("Real", "n2")), 201);
  await expectData(as("copy")("POST", "/restore", (await nina("GET", "/backup")).text), 200);
});

test("a device that follows the sync page brings back what was lost", async () => {
  const dana = as("dana");
  const byIdentity = new Map(danasCopy.map((record) => [record.externalId, record]));
  const present = await listAll(dana, "/intakes");
  for (const [externalId, { takenAt, note, revision, version }] of byIdentity) {
    const theirs = present.find((record) => record.externalId === externalId);
    const terms = theirs
      ? { revision: theirs.revision + 1, ifVersion: theirs.version }
      : { revision };
    const entry = { medication: { externalId: "m" }, externalId, takenAt, note, ...terms };
    assert.ok(!theirs || theirs.version < version);
    for (const status of [theirs ? "updated" : "inserted", "duplicate"])
      assert.equal((await ingest(dana, "intakes", entry)).status, status);
  }
  const gist = (records) => records.map(({ externalId, note }) => [externalId, note]);
  assert.deepEqual(gist(await listAll(dana, "/intakes")), gist(danasCopy));
});

test("an import is still taken back whole", async () => {
  const ivy = as("ivy");
  await ivy(...medication());
  const { id: importId } = await expectData(ivy(...importOf(3)), 200);
  await expectData(ivy("DELETE", `/imports/${importId}`), 200);
  assert.deepEqual(await listAll(ivy, "/intakes"), []);
});

test("for one TTL grants may have run, and a remembered grant is no grant", async () => {
  await expectData(op("claim", "finished"), 201, { mayHaveRun: true, attempt: 1 });
  await expectData(op("claim", "brief", { ttlMs: 100 }), 201, { mayHaveRun: undefined });
  assert.ok((await expectData(op("claim", "held"), 201)).fence > held.fence);
  await expectError(op("put", "held", { ...FIRST, result: 1 }), 409, "claim_lost");
});

test("a held grant says for how long a lost attempt may be at work: two leases from the recovery", async () => {
  const HOUR = 3600000;
  const waitOf = async (key, terms) =>
    (await expectData(op("claim", key, { leaseMs: HOUR, ...terms }), 201)).checkAfterMs;
  const waitMs = await waitOf("long", { onLapse: "hold" });
  assert.ok(waitMs > 1.5 * HOUR && waitMs <= 2 * HOUR);
  assert.equal(await waitOf("repeatable", { onLapse: "retry" }), undefined);
  assert.ok(await waitOf("forgettable", { onLapse: "hold", ttlMs: 100 }));
});

test("semel run asks its check before a first attempt, and holds if that cannot tell", async () => {
  const env = { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN: token };
  const command = ["--lease-ms", 3000, "--", "echo", "ran"];
  const job = (key, check) =>
    attempt(binary, ["run", "--key", key, "--check", check, ...command], { env });
  const outcomes = await Promise.all(times(3, (status) => job(`job-${status}`, `exit ${status}`)));
  assert.deepEqual(
    outcomes.map(({ code, stdout }) => [code === 0, stdout]),
    [
      [true, ""],
      [true, "ran\n"],
      [false, ""],
    ],
  );
  const { claims } = await expectData(as("semel")("GET", "/claims?state=outcome_unknown"), 200);
  assert.equal(claims.length, 1);
});

test("with --on-rollback continue nobody is needed, and the second lost history is lost too", async (t) => {
  const eager = await site.serve("--on-rollback", "continue");
  t.after(() => eager.stop());
  const between = await cursorOf(call);
  await restore(site, path);
  for (const number of [1, 2, 3, 4, 5, 6, 7, 8, 9]) await insist(call, ...dose(number));
  for (const cursor of [lost.cursor, between])
    await expectError(feed(call, cursor), 410, "cursor_expired");
  assert.equal((await feed(call, kept.cursor)).data.changes.length, 9);
  assert.match(eager.readLog(), /recovered_unattended.*may be missing/);
  assert.match((await site.attempt("serve", "--on-rollback", "go")).stderr, /stop or continue/);
});

test("the manual's page for a restore runs as it stands", async () => {
  const page = readFileSync(`${root}/docs/restore.md`, "utf8");
  const script = [...page.matchAll(/```sh\n([^`]*)```/g)].map((match) => match[1]).join("");
  const own = await cluster.site();
  await cluster.sql(`ALTER ROLE ${own.role} CREATEDB`);
  const secret = await own.token();
  const [tokenId] = (await own.semel("token", "list")).split("\t");
  const env = { ...own.options.env, PATH: `${dirname(binary)}:${process.env.PATH}` };
  Object.assign(env, { DUMP: await dump(own), TOKEN_ID: tokenId });
  own.url = own.url.replace(/\w+$/, "semel_restored");
  assert.match(await run("sh", ["-ec", script], { env: { ...env, NEW_URL: own.url } }), /_copy/);
  const moved = await own.serve();
  await expectData(client(moved, secret)("GET", "/readyz"), 200);
  await expectError(client(moved, secret)("GET", "/intakes"), 401, "unauthorized");
  await moved.stop();
});

test("a cursor from a drill on a copy expires at the original, and does not stop it", async () => {
  const copy = Object.assign(await cluster.site(), { keyring: site.keyring });
  await run("pg_restore", ["-Ox", "--dbname", copy.url, await dump(site)]);
  await recover(copy);
  const drill = await copy.serve();
  await expectData(client(drill, token)(...dose(100)), 201);
  const cursor = await cursorOf(client(drill, token));
  await drill.stop();
  await expectError(feed(call, cursor), 410, "cursor_expired", { reason: "rolled_back" });
  await expectData(call(...dose(101)), 201);
  await expectData(call("GET", "/readyz"), 200);
});

test("recover refuses a restore that is under way, and an empty database", async () => {
  const own = await cluster.site();
  assert.match((await own.attempt("recover")).stderr, /no installation/);
  const part = scratch("part-");
  await run("pg_dump", ["--section=pre-data", "--section=data", "-Ox", `-f${part}`, site.url]);
  await run("psql", [own.url, "-qf", part]);
  await assert.rejects(recover(own), /has not finished/);
});
