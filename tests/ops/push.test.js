// Waiting clients, and a replica that is full, drains, loses its database or has a neighbour.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { cursorNow, longPoll, openEvents, untilWaiting } from "../support/push.js";
import { dose, medication } from "../support/requests.js";
import { client, hold, root, run, Site, times } from "../support/semel.js";

test("waiters leave a quarter of the connections, and one token a quarter of their places", async () => {
  const site = Site.shared();
  const [replica, ...tokens] = await Promise.all([
    site.serve("--max-connections", "32"),
    ...times(3, () => site.token()),
  ]);
  const [greedy, modest] = tokens.map((token) => client(replica, token));
  const sources = [];
  while (sources.length < 18) sources.push(await openEvents(replica, tokens[0]));
  const refused = await longPoll(greedy, "");
  assert.deepEqual([refused.code, refused.headers["retry-after"]], ["rate_limited", "1"]);
  while (sources.length < 23) sources.push(await openEvents(replica, tokens[1]));
  sources.push(await openEvents(replica, tokens[2]));
  assert.equal((await longPoll(modest, "")).code, "unavailable");
  assert.equal((await modest("GET", "/jmap/events")).code, "unavailable");

  assert.equal((await modest(...medication())).status, 201);
  assert.equal((await longPoll(modest, "")).data.changes.length, 1);
  for (const source of sources) assert.equal((await source.next()).event, "state");
  sources.pop().close();
  await untilWaiting(replica, tokens[0], 23);
  await openEvents(replica, tokens[2]);
  await replica.stop();
});

test("a drain ends every wait in good order", async () => {
  const site = Site.shared();
  const [replica, token] = await Promise.all([site.serve("--drain-ms", "3600000"), site.token()]);
  const call = client(replica, token);
  const cursor = await cursorNow(call);
  const answer = longPoll(call, cursor);
  const source = await openEvents(replica, token);
  await untilWaiting(replica, token, 2);
  await replica.stop();
  assert.deepEqual((await answer).data, { changes: [], cursor, hasMore: false });
  assert.equal((await answer).headers.connection, "close");
  assert.equal(await source.next(), undefined);
});

test("waits end when the replica can no longer see changes", async () => {
  const site = await Site.fresh();
  const replica = await site.serve("--database-timeout-ms", "2000");
  const token = await site.token();
  const answer = longPoll(client(replica, token), "");
  const source = await openEvents(replica, token);
  await untilWaiting(replica, token, 2);
  const lock = await hold(site.url, "LOCK account");
  assert.equal((await answer).code, "unavailable");
  assert.equal(await source.next(), undefined);
  await lock.end();
  await replica.stop();
});

test("another replica is heard writing and revoking", async () => {
  const site = Site.shared();
  const other = await site.serve();
  const token = await site.token();
  const write = client(other, token);
  await write(...medication());
  const own = (await write("POST", "/tokens", { actorId: "alice", scopes: ["read"] })).data;
  const replica = await site.serve();
  const { cursor } = (await write("GET", "/changes")).data;
  const answer = longPoll(client(replica, own.token), cursor);
  const source = await openEvents(replica, own.token);
  await untilWaiting(replica, token, 2);
  await write(...dose(1));
  assert.equal((await answer).data.changes[0].record.externalId, "d1");
  assert.deepEqual((await source.next()).data.changed, { aYWxpY2U: { Intake: "2" } });
  await write("DELETE", `/tokens/${own.id}`);
  assert.equal(await source.next(), undefined);
  await Promise.all([replica.stop(), other.stop()]);
});

test("the manual's long poll hears of the medication", async () => {
  const site = Site.shared();
  const [replica, SEMEL_TOKEN] = await Promise.all([site.serve(), site.token()]);
  const [, lines] = /```sh\n([^`]*)```/.exec(readFileSync(`${root}/docs/sync.md`, "utf8"));
  const env = { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN };
  const { data } = JSON.parse(await run("sh", ["-ec", lines], { env }));
  assert.equal(data.changes[0].record.name, "Metformin");
  await replica.stop();
});
