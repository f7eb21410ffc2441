// What holds for a replica holds across its event loops.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bytesOf, connect, readAnswer } from "../support/proxy.js";
import { medication } from "../support/requests.js";
import { client, Site, times, unique, until } from "../support/semel.js";

const LOOPS = 4;
const site = Site.shared();
const token = await site.token();

/** One connection on each loop, as functions that GET a path. */
async function start(t, ...flags) {
  const replica = await site.serve("--loops", LOOPS, ...flags);
  const port = new URL(replica.url).port;
  const open = () => {
    const { socket, reader } = connect({ port });
    t.after(() => socket.destroy());
    return (target, bearer) => {
      socket.write(bytesOf({ target, headers: [["Authorization", `Bearer ${bearer}`]] }));
      return readAnswer(reader);
    };
  };
  const gets = times(LOOPS, open);
  await Promise.all(gets.map((get) => get("/healthz")));
  t.after(() => replica.stop());
  const actorId = unique("actor-");
  const admin = client(replica, token, actorId);
  const bind = async () => (await admin("POST", "/tokens", { actorId, scopes: ["read"] })).data;
  const onAll = async (...call) =>
    (await Promise.all(gets.map((get) => get(...call)))).map(({ status }) => status);
  return { open, gets, admin, bind, onAll };
}

test("a revocation has reached every loop by the time it is answered", async (t) => {
  const { admin, bind, onAll } = await start(t);
  const bound = await bind();
  assert.deepEqual(await onAll("/medications", bound.token), [200, 200, 200, 200]);
  await admin("DELETE", `/tokens/${bound.id}`);
  assert.deepEqual(await onAll("/medications", bound.token), [401, 401, 401, 401]);
});

test("a token has one rate limit, not one on each loop", async (t) => {
  const { bind, onAll } = await start(t, "--rate-limit", 1);
  const [bound, began, statuses] = [await bind(), Date.now(), []];
  for (let i = 0; i < 15; i++) statuses.push(...(await onAll("/medications", bound.token)));
  const served = statuses.filter((status) => status === 200).length;
  assert.ok(served >= 20 && served <= 21 + (Date.now() - began) / 1000, `${served}`);
});

test("the cap on connections is the replica's", async (t) => {
  const { open, onAll } = await start(t, "--max-connections", LOOPS);
  assert.equal((await open()("/readyz")).status, 503);
  assert.deepEqual(await onAll("/readyz"), [200, 200, 200, 200]);
});

test("a change wakes the long polls of every loop", async (t) => {
  const { gets, admin, bind } = await start(t);
  const [bound, { cursor }] = [await bind(), (await admin("GET", "/changes")).data];
  const polls = gets.map((get) => get(`/changes?waitMs=30000&since=${cursor}`, bound.token));
  const waiters = async () => (await admin("GET", "/metrics")).text.match(/^semel_waiters (\d+)/m);
  await until(async () => Number((await waiters())[1]) === LOOPS, "the polls to wait");
  await admin(...medication());
  for (const { text } of await Promise.all(polls))
    assert.equal(JSON.parse(text).data.changes.length, 1);
});
