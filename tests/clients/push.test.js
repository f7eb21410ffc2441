// Long polls and the event source. Clients wait on one replica, and writes go through another.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { after, afterEach, before, beforeEach, test } from "node:test";
import { jmap } from "../support/accounts.js";
import { cursorNow, longPoll, openEvents, untilWaiting } from "../support/push.js";
import { dose, medication, restoreOf } from "../support/requests.js";
import { client, Site, times, unique } from "../support/semel.js";
import { Reader } from "../support/wire.js";

const site = Site.shared();
let near, far, token, actor, accountId, read, write;

before(async () => {
  [near, far, token] = await Promise.all([site.serve(), site.serve(), site.token()]);
});
beforeEach(async () => {
  actor = unique("actor-");
  accountId = `a${Buffer.from(actor).toString("base64url")}`;
  [read, write] = [near, far].map((replica) => client(replica, token, actor));
  assert.equal((await write(...medication())).status, 201);
});
afterEach(() => waiting(0));
after(() => Promise.all([near.stop(), far.stop()]));

const waiting = (count) => untilWaiting(near, token, count);
const events = (query, headers, own = token) =>
  openEvents(near, own, query, { "semel-actor": actor, ...headers });
const typesOf = (event) => Object.keys(event.data.changed[accountId]);
const externalIds = ({ data }) => data.changes.map(({ record }) => record.externalId);

async function boundToken(terms) {
  const { data, text } = await write("POST", "/tokens", {
    actorId: actor,
    scopes: ["read"],
    ...terms,
  });
  assert.ok(data, text);
  return data;
}

test("a long poll answers at once if there is a change, and else when there is one", async () => {
  const first = await longPoll(read, "");
  assert.deepEqual(externalIds(first), ["m"]);
  const answer = longPoll(read, first.data.cursor);
  await waiting(1);
  await write(...dose(1));
  assert.deepEqual(externalIds(await answer), ["d1"]);
  assert.deepEqual(
    (await answer).json,
    (await read("GET", `/changes?since=${first.data.cursor}`)).json,
  );
});

test("it waits out waitMs through retries and the writes of others", async () => {
  await write(...dose(1));
  const foreign = client(far, await Site.shared().token(), actor);
  const cursor = await cursorNow(read);
  const started = performance.now();
  const answer = read("GET", `/changes?waitMs=600&since=${cursor}`);
  await write(...dose(1));
  await foreign(...medication());
  await client(far, token, unique("actor-"))(...medication());
  assert.deepEqual((await answer).data, { changes: [], cursor, hasMore: false });
  assert.ok(performance.now() - started >= 600);
});

test("an account's first write ever is heard, and since=now never waits", async () => {
  const fresh = client(near, token, unique("actor-"));
  assert.deepEqual((await longPoll(read, "now")).data.changes, []);
  const answer = longPoll(fresh, "");
  await waiting(1);
  await fresh(...medication());
  assert.deepEqual(externalIds(await answer), ["m"]);
});

test("bad requests are refused without waiting", async () => {
  const refused = [
    ...["30001", "-1", "soon", "1.5"].map((value) => [`/changes?waitMs=${value}`, "waitMs"]),
    ["/changes?waitMs=30000&since=nonsense", "since"],
    ["/jmap/events?types=Email", "types"],
    ["/jmap/events?closeafter=ping", "closeafter"],
    ["/jmap/events?ping=-1", "ping"],
  ];
  for (const [path, field] of refused) {
    const { status, json } = await read("GET", path);
    assert.deepEqual([status, json.details.issues[0].path], [422, field], path);
  }
  const button = client(near, (await boundToken({ scopes: ["ingest"] })).token, actor);
  const stranger = client(near, (await boundToken()).token, "bob");
  for (const call of [button, stranger])
    for (const path of ["/changes?waitMs=30000", "/jmap/events"])
      assert.equal((await call("GET", path)).status, 403);
});

test("a crowd on one account holds no worker, and each gets the page that it asked for", async () => {
  const cursor = await cursorNow(read);
  const limits = times(90, (i) => [1, 2, 100][i % 3]);
  const answers = limits.map((limit) => longPoll(read, cursor, `&limit=${limit}`));
  const streams = await Promise.all(times(10, () => events("closeafter=state")));
  await waiting(100);
  assert.equal((await read("GET", "/medications")).status, 200);
  const entries = times(4, (i) => ({ ...dose(i)[2], note: "n".repeat(6000) }));
  await write("POST", "/ingest/intakes", { entries });
  for (const [i, answer] of (await Promise.all(answers)).entries()) {
    assert.deepEqual(externalIds(answer), ["d0", "d1", "d2", "d3"].slice(0, limits[i]));
    assert.equal(answer.data.hasMore, limits[i] < 4);
  }
  for (const stream of streams) assert.deepEqual(typesOf(await stream.next()), ["Intake"]);
});

test("the event source names the types that changed, with the state that /get gives", async () => {
  const all = await events("types=*&closeafter=no&ping=0");
  const some = await events("types=Email%2CMedication");
  await write(...dose(1));
  const { state } = await jmap(read, actor, "Intake/get", { ids: [] });
  const { event, data } = await all.next();
  assert.equal(event, "state");
  assert.deepEqual(data, { "@type": "StateChange", changed: { [accountId]: { Intake: state } } });
  await write(...medication("other"));
  for (const source of [all, some]) {
    assert.deepEqual(typesOf(await source.next()), ["Medication"]);
    source.close();
  }
});

test("closeafter=state ends the answer, and Last-Event-ID brings what was missed", async () => {
  const first = await events("closeafter=state");
  await write(...dose(1));
  const { id } = await first.next();
  assert.equal(await first.next(), undefined);

  await write(...medication("other"));
  const second = await events("closeafter=state", { "last-event-id": id });
  assert.deepEqual(typesOf(await second.next()), ["Medication"]);
  assert.equal(await second.next(), undefined);

  const current = await events("ping=1", { "last-event-id": second.lastId });
  assert.deepEqual(await current.next(), { event: "ping", data: { interval: 1 } });
  current.close();

  const foreignId = await cursorNow(client(near, token, "bob"));
  const lost = await events("closeafter=state", { "last-event-id": foreignId });
  assert.deepEqual(typesOf(await lost.next()), ["Medication", "Intake", "Measurement"]);
});

test("a client that is cut off before its first event misses nothing", async () => {
  const first = await events("ping=1");
  assert.equal((await first.next()).event, "ping");
  first.close();
  await write(...dose(1));
  const second = await events("closeafter=state", { "last-event-id": first.lastId });
  assert.deepEqual(typesOf(await second.next()), ["Intake"]);
});

test("an erasure and a restore are heard", async () => {
  const source = await events();
  const old = longPoll(read, await cursorNow(read));
  await waiting(2);
  await write("DELETE", "/account");
  assert.equal((await old).code, "cursor_expired");
  assert.equal(typesOf(await source.next()).length, 3);

  const fresh = longPoll(read, "");
  await waiting(2);
  assert.equal((await write(...restoreOf(1))).status, 200);
  assert.deepEqual(externalIds(await fresh), ["m", "d0"]);
  assert.deepEqual(typesOf(await source.next()), ["Medication", "Intake"]);
  source.close();
});

test("a revocation ends a token's waits, and on its own replica before the next change", async () => {
  const cursor = await cursorNow(read);
  const expiresAt = new Date(Date.now() + 36e5).toISOString();
  const [here, there, kept] = await Promise.all([{}, {}, { expiresAt }].map(boundToken));
  const wait = async (own) => ({
    answer: longPoll(client(near, own.token, actor), cursor),
    source: await events("", {}, own.token),
  });
  const waits = await Promise.all([here, there, kept].map(wait));
  await waiting(6);
  await write("DELETE", `/tokens/${there.id}`);
  await waiting(4);
  await read("DELETE", `/tokens/${here.id}`);
  await write(...dose(1));
  for (const { answer, source } of waits.slice(0, 2)) {
    assert.equal((await answer).status, 401);
    assert.equal(await source.next(), undefined);
  }
  assert.deepEqual(externalIds(await waits[2].answer), ["d1"]);
  assert.deepEqual(typesOf(await waits[2].source.next()), ["Intake"]);
  waits[2].source.close();
});

test("a wait ends when its token expires", async () => {
  const cursor = await cursorNow(read);
  const own = await boundToken({ expiresAt: new Date(Date.now() + 1500).toISOString() });
  const { status, text } = await longPoll(client(near, own.token, actor), cursor);
  assert.equal(status, 401);
  assert.match(text, /expired/);
});

async function sendRaw(path, version = "1.1") {
  const socket = net.connect({
    port: new URL(near.url).port,
    host: "127.0.0.1",
    allowHalfOpen: true,
  });
  await once(socket, "connect");
  const head = [`Authorization: Bearer ${token}`, `Semel-Actor: ${actor}`, "Host: semel"];
  socket.write(`GET ${path} HTTP/${version}\r\n${head.join("\r\n")}\r\n\r\n`);
  return socket;
}

test("a client that leaves frees its place, and one that has only finished sending gets its page at once", async () => {
  const path = `/changes?waitMs=30000&since=${await cursorNow(read)}`;
  const [staying, ...leaving] = await Promise.all(
    [path, path, "/jmap/events"].map((each) => sendRaw(each)),
  );
  const old = await sendRaw("/jmap/events", "1.0");
  await waiting(4);
  staying.end();
  for (const socket of leaving) socket.destroy();
  await waiting(1);
  await write(...dose(1));
  for (const [socket, expected] of [
    [staying, '"changes":[]'],
    [old, "\nevent: state\n"],
  ]) {
    const reader = new Reader(socket);
    while (!reader.pending.includes(expected)) await reader.more();
    socket.destroy();
  }
});
