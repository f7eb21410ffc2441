// Too many clients, and rude ones.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { postJmap } from "../support/accounts.js";
import { bytesOf, keyed, startProxy } from "../support/proxy.js";
import { untilWaiting } from "../support/push.js";
import { client, hold, long, Site, sleep, times, unique, until } from "../support/semel.js";
import { reply, Upstream } from "../support/upstream.js";
import { FLOODS, LARGEST, reading, waitingFeed } from "./floods.js";
import { assertPeak } from "./memory.js";

const ONE_LOAD_MB = { ceiling: 768, growth: 120 };
const ALL_LOADS_MB = { ceiling: 1024, growth: 250 };
const site = await Site.fresh();
const token = await site.token();

const start = async (t, ...flags) => watch(t, await site.serve(...flags));

/** Has the test end with a check that the replica still serves, and of its peak memory. */
async function watch(t, replica, limits = ONE_LOAD_MB) {
  const call = client(replica, token);
  const isServed = async () =>
    assert.equal(
      (await call("POST", "/idempotency", { op: "get", method: "m", key: "calm" })).status,
      200,
    );
  await isServed();
  const idle = replica.megabytes();
  t.after(async () => {
    await isServed();
    const peak = replica.megabytes("VmHWM");
    await replica.stop();
    assertPeak(t, peak, { idle, ...limits });
  });
  const connect = async (server = replica) => {
    const socket = net.connect(new URL(server.url).port, "127.0.0.1").on("error", () => {});
    return (await once(socket, "connect"), socket);
  };
  return { replica, call, connect, isServed };
}

function raw(fields) {
  const body = JSON.stringify({ method: "m", actorId: "alice", ...fields });
  return `POST /idempotency HTTP/1.1\r\nHost: t\r\nAuthorization: Bearer ${token}\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
}

for (const count of [128, 256, long ? 5000 : 700]) {
  test(`${count} connections that are all ready at the same instant are all answered`, async (t) => {
    const { replica, connect } = await start(t);
    const sockets = await Promise.all(times(count, () => connect()));
    for (const status of ["201", "200"]) {
      process.kill(replica.pid, "SIGSTOP");
      await Promise.all(
        sockets.map(
          (socket, i) =>
            new Promise((sent) =>
              socket.write(raw({ op: "put", key: `${count}-${i}`, result: 1 }), sent),
            ),
        ),
      );
      const answers = sockets.map(async (socket) =>
        String(await once(socket, "data")).slice(9, 12),
      );
      process.kill(replica.pid, "SIGCONT");
      assert.deepEqual(new Set(await Promise.all(answers)), new Set([status]));
    }
    for (const socket of sockets) socket.destroy();
  });
}

test("clients that say nothing, or drip their headers or body, are cut off", async (t) => {
  const { connect, isServed } = await start(t, "--request-timeout-ms", "1000");
  const openings = [
    "",
    "POST /idem",
    "POST /idempotency HTTP/1.1\r\nX-Slow: ",
    raw({ key: "x".repeat(9000) }).slice(0, 300),
  ];
  const cuts = times(100, async (i) => {
    const socket = (await connect()).resume();
    socket.write(openings[i % 4]);
    const drip = setInterval(() => i % 4 && socket.write("x"), 100);
    await new Promise((closed) => socket.on("close", closed));
    clearInterval(drip);
  });
  await isServed();
  await Promise.all(cuts);
});

test("waiters that disconnect leave no descriptor and no memory behind", async (t) => {
  const { replica, call, connect } = await start(t);
  const descriptors = () => readdirSync(`/proc/${replica.pid}/fd`).length;
  const [rounds, width] = long ? [100, 1000] : [14, 100];
  const memory = [];
  for (let round = 0; round < rounds; round++) {
    const keys = times(width, (i) => `wait-${round}-${i}`);
    await Promise.all(
      times(10, async (lane) => {
        for (const key of keys.filter((_, i) => i % 10 === lane))
          await call("POST", "/idempotency", { op: "claim", method: "m", key });
      }),
    );
    const sockets = await Promise.all(times(width, () => connect()));
    sockets.forEach((socket, i) => socket.write(raw({ op: "claim", key: keys[i], waitMs: 30000 })));
    await sleep(100);
    for (const socket of sockets) socket.destroy();
    await until(() => descriptors() < 50, "the descriptors to close", 20000);
    memory.push(Math.round(replica.megabytes()));
  }
  t.diagnostic(`MB after each ${width} keys: ${memory.slice(0, 14)} ... ${memory.at(-1)}`);
  // ASan's allocator goes on growing by some 4 kB for each.
  const warm = long ? 9 : 3;
  const kilobytesEach = ((memory.at(-1) - memory[warm]) * 1024) / ((rounds - 1 - warm) * width);
  assert.ok(long ? memory.at(-1) < memory[warm] * 1.25 : kilobytesEach < 16, memory.join());
});

test("many bodies of the largest size are served or refused, and small ones still pass", async (t) => {
  const { call, isServed } = await start(t, ...(long ? [] : ["--buffer-bytes", String(40 << 20)]));
  const head = '{"op":"get","method":"m","key":"big","args":';
  // Text costs the least memory for its size, and a run of empty objects the most.
  const bodies = [
    `${head}"${"x".repeat(4e6)}"}`,
    `${head}[${"{},".repeat(long ? 1.39e6 : 1e5)}0]}`,
  ].map((body) => Buffer.from(body));
  for (const body of bodies) {
    const answers = times(long ? 200 : 30, () => call("POST", "/idempotency", body));
    await isServed();
    assert.deepEqual(
      new Set((await Promise.all(answers)).map((answer) => answer.status)),
      new Set([200, 503]),
    );
  }
});

// One token may not fill the buffers, so several take turns.
const tokens = [];
while (tokens.length < 4) tokens.push(await site.token());
const WIDTH = long ? 200 : 8;
// Close to all the places that four tokens may hold.
const WAITERS = long ? 6800 : 40;

const bytesFor = (actor, request) =>
  tokens.map((own) => {
    const headers = Object.entries({ Authorization: `Bearer ${own}`, "Semel-Actor": actor });
    return bytesOf({ ...request, headers });
  });

/**
 * Sends on that many connections, each of which reads the start of its answer and then stalls.
 * `write` gets a socket and its number. `statuses` resolves once all are answered.
 */
async function flood(t, connect, count, write) {
  const sockets = [];
  const close = () => sockets.forEach((socket) => socket.destroy());
  t.after(close);
  const answers = [];
  for (let i = 0; i < count; i++) {
    const socket = await connect();
    sockets.push(socket);
    answers.push(
      new Promise((resolve) => {
        socket.once("data", (chunk) =>
          resolve(Number(String(socket.pause() && chunk).slice(9, 12))),
        );
        socket.once("close", () => resolve(0));
      }),
    );
  }
  sockets.forEach(write);
  return { statuses: Promise.all(answers), close };
}

/** Each sends one of the requests. Those that are refused must be told so. */
const floodWith = (t, connect, count, requests) =>
  flood(t, connect, count, (socket, i) => socket.write(requests[i % requests.length]));

async function assertServedOrRefused(t, { statuses }, name = "answers") {
  const counts = {};
  for (const status of await statuses) counts[status] = (counts[status] ?? 0) + 1;
  t.diagnostic(`${name}: ${JSON.stringify(counts)}`);
  const others = Object.keys(counts).filter((status) => !["200", "429", "503"].includes(status));
  assert.deepEqual(others, [], name);
  return counts[200] ?? 0;
}

async function stocked(replica, make) {
  const actor = unique("actor-");
  return bytesFor(actor, await make(client(replica, token, actor)));
}

for (const [name, make] of Object.entries(FLOODS))
  test(`${name}, left unread, are served or refused, and others still pass`, async (t) => {
    const { replica, connect, isServed } = await start(t);
    const load = await floodWith(t, connect, WIDTH, await stocked(replica, make));
    await isServed();
    assert.ok(await assertServedOrRefused(t, load));
    await isServed();
    load.close();
  });

test("large stored records need room before they are opened, and a refusal writes nothing", async (t) => {
  const { replica, connect } = await start(t, "--buffer-bytes", 6 << 20);
  const actor = unique("actor-");
  const call = client(replica, token, actor);
  const send = (entries) => call("POST", "/ingest/measurements", { entries });
  const ids = [];
  for (let i = 0; i < 60; i++) ids.push((await send([reading(i, LARGEST)])).data.entries[0].id);
  const conflicts = times(61, (i) => reading(i));

  const headers = Object.entries({ Authorization: `Bearer ${token}`, "Semel-Actor": actor });
  const body = Buffer.alloc(1e5, " ");
  const unfinished = bytesOf({ verb: "POST", target: "/measurements", headers, body }).slice(0, -1);
  // If the page takes the room first, it is the upload that is refused. So each try brings another.
  const uploads = [];
  await until(async () => {
    uploads.push(await connect());
    uploads.at(-1).write(unfinished);
    return (await call("GET", "/changes")).status === 503;
  }, "an upload to count");
  assert.equal((await call("GET", "/measurements")).status, 503);
  assert.equal((await send(conflicts)).status, 503);
  assert.equal((await call("GET", "/changes?limit=5")).data.changes.length, 5);
  assert.equal((await call("GET", "/measurements?limit=1&source=api")).data.records.length, 1);

  const { json } = await postJmap(call, actor, "Measurement/get", { ids, properties: ["value"] });
  assert.equal(json.methodResponses[0][1].type, "serverUnavailable");

  const lock = await hold(site.url, "SELECT FROM account FOR UPDATE");
  const blocked = send(conflicts);
  await sleep(300);
  await lock.end();
  assert.equal((await blocked).status, 503);

  for (const upload of uploads) upload.destroy();
  const page = await until(async () => (await call("GET", "/changes")).data, "room again");
  assert.equal(page.changes.length, 60);
  const { counts } = await until(async () => (await send(conflicts)).data, "room for the batch");
  assert.deepEqual([counts.conflict, counts.inserted], [60, 1]);
});

async function floodWaiters(t, { replica, connect }, count) {
  const actor = unique("actor-");
  const { request, wake } = await waitingFeed(client(replica, token, actor));
  const load = await floodWith(t, connect, count, bytesFor(actor, request));
  await untilWaiting(replica, token, count);
  return { ...load, wake };
}

test("waiting feeds that one write wakes with a large page are served or refused", async (t) => {
  const place = await start(t);
  const load = await floodWaiters(t, place, WAITERS);
  await load.wake();
  await place.isServed();
  assert.ok(await assertServedOrRefused(t, load));
  load.close();
});

const LARGE = Buffer.alloc(long ? 1e6 : 1e5, "x");

async function startWithProxy(t, limits) {
  const upstream = await Upstream.open();
  t.after(() => upstream.close());
  const answer = reply(200, [], LARGE);
  upstream.fallback = (arrival) => ((arrival.body = undefined), answer);
  const stream = reply(200, [], Buffer.alloc(LARGE.length * 20));
  return {
    ...(await watch(t, await startProxy(site, upstream), limits)),
    download: upstream.route(() => stream),
  };
}

/** Half send a large body under a key, and half start a long download. */
function floodProxy(t, { replica, connect, download }, count) {
  const write = (socket, i) =>
    socket.write(bytesOf(i % 2 ? { target: download } : keyed("/", { body: LARGE })));
  return flood(t, () => connect(replica.proxy), count, write);
}

test("the proxy's large keyed calls and stalled downloads are served or refused", async (t) => {
  const place = await startWithProxy(t);
  const load = await floodProxy(t, place, WIDTH * 5);
  await place.isServed();
  assert.ok(await assertServedOrRefused(t, load));
  load.close();
  const passes = async () => (await place.replica.send(keyed("/"))).status === 200;
  await until(passes, "the proxy to have room again");
});

test("all of these at once are served or refused, and others still pass", async (t) => {
  const place = await startWithProxy(t, ALL_LOADS_MB);
  const requests = {};
  for (const [name, make] of Object.entries(FLOODS))
    requests[name] = await stocked(place.replica, make);
  const loads = { waiters: await floodWaiters(t, place, WAITERS) };
  await loads.waiters.wake();
  loads.proxy = await floodProxy(t, place, WIDTH * 5);
  for (const name of Object.keys(FLOODS))
    loads[name] = await floodWith(t, place.connect, WIDTH / 2, requests[name]);
  await place.isServed();
  for (const [name, load] of Object.entries(loads)) await assertServedOrRefused(t, load, name);
  for (const load of Object.values(loads)) load.close();
});
