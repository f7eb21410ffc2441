// Clients that take memory or connections, and then stand still.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { client, Site, sleep, times, unique, until } from "../support/semel.js";

const MB = 1 << 20;
const site = await Site.fresh();
const [token, otherToken] = [await site.token(), await site.token()];
const patience = { timeout: 60000 };

async function start(t, ...flags) {
  const replica = await site.serve(...flags.map(String));
  const sockets = [];
  t.after(() => (sockets.forEach((socket) => socket.destroy()), replica.stop()));
  async function connect(...pieces) {
    const socket = net.connect(new URL(replica.url).port, "127.0.0.1").on("error", () => {});
    sockets.push(socket);
    await once(socket, "connect");
    for (const piece of pieces) await new Promise((sent) => socket.write(piece, sent));
    return socket;
  }
  return { replica, connect, call: client(replica, token), other: client(replica, otherToken) };
}

const head = (target, length) =>
  `${target} HTTP/1.1\r\nHost: t\r\nAuthorization: Bearer ${token}\r\nSemel-Actor: alice\r\nContent-Length: ${length}\r\n\r\n`;
const post = (path, body) =>
  head(`POST ${path}`, JSON.stringify(body).length) + JSON.stringify(body);
const firstAnswer = async (socket) => String(await once(socket, "data"));
const closing = (socket) => new Promise((closed) => socket.on("close", closed));
const lookUp = (size) => ({ op: "get", method: "m", key: "k", args: "x".repeat(size) });

// Refused by its first bytes once it has all arrived, so that no test waits for a million rows.
const workbook = Buffer.alloc(32 * MB, "PK\x03\x04");
const reachesImport = async (call) => (await call("POST", "/import", workbook)).status === 422;

test("stalled uploads of the largest size leave room for another", patience, async (t) => {
  const { replica, connect, call, other } = await start(t);
  const stranger = client(replica, await new Site(site.url, site.keyring).token());
  const stall = () => connect(head("POST /import", workbook.length), workbook.subarray(1));
  await Promise.all(times(2, stall));
  assert.ok(await reachesImport(other));
  assert.ok(await reachesImport(call));
  await Promise.all(times(7, stall));
  // What is left of their tenant's share is too little for the largest, but not for a large one.
  assert.ok(await reachesImport(stranger));
  assert.equal((await other("POST", "/idempotency", lookUp(MB))).status, 200);
  assert.equal((await call("POST", "/idempotency", lookUp(100))).status, 200);
});

test("an upload beyond the whole budget is served, and shuts nobody out", patience, async (t) => {
  const { connect, call, other } = await start(t, "--buffer-bytes", 4 * MB);
  const socket = await connect(head("POST /import", workbook.length), workbook.subarray(0, -1));
  assert.equal((await other("POST", "/idempotency", lookUp(100000))).status, 200);
  assert.equal((await call("POST", "/idempotency", lookUp(100000))).status, 503);
  socket.write("x");
  assert.match(await firstAnswer(socket), /^HTTP\/1.1 422 /);
  await until(async () => (await call("POST", "/idempotency", lookUp(MB))).status === 200, "room");
});

for (const path of ["/import", "/restore"]) {
  test(`bytes sent early to ${path} buy no time for a stall`, patience, async (t) => {
    const { connect } = await start(t, "--request-timeout-ms", 1000);
    const socket = await connect(head(`POST ${path}`, workbook.length));
    socket.resume().write(workbook.subarray(0, 8 * MB));
    await closing(socket);
  });
}

test("an upload that keeps coming may outlast the timeout", patience, async (t) => {
  const { connect } = await start(t, "--request-timeout-ms", 1500);
  const socket = await connect(head("POST /import", 30 * 65536));
  const answer = firstAnswer(socket);
  for (let i = 0; i < 30; i++, await sleep(100)) socket.write(workbook.subarray(0, 65536));
  assert.match(await answer, /^HTTP\/1.1 422 /);
});

/** Stores a result that is larger than a socket's buffers, and returns the call that reads it. */
async function storeLarge(call) {
  const entry = { method: "m", key: unique("large-") };
  const put = { op: "put", ...entry, result: "x".repeat(15 * MB) };
  assert.equal((await call("POST", "/idempotency", put)).status, 201);
  return { op: "get", ...entry };
}
const largeResults = ["--max-result-bytes", 16 * MB];

test("a reader that stalls is cut off, and a slow one is not", patience, async (t) => {
  const { replica, connect, call } = await start(t, "--request-timeout-ms", 1500, ...largeResults);
  const request = post("/idempotency", await storeLarge(call));
  const slow = await connect(request);
  let received = 0;
  for (const end = Date.now() + 3500; Date.now() < end; await sleep(50))
    received += slow.read()?.length ?? 0;
  slow.on("data", (chunk) => (received += chunk.length));
  await until(() => received > 15 * MB, "the whole answer", 20000);

  const descriptors = () => readdirSync(`/proc/${replica.pid}/fd`).length;
  const stalled = await Promise.all(times(3, () => connect(request)));
  await Promise.all(stalled.map((socket) => once(socket, "readable")));
  const held = descriptors();
  await until(() => descriptors() <= held - 3, "the readers to be cut", 20000);
});

test("answers that one token leaves unread leave room for another's", patience, async (t) => {
  const { connect, call, other } = await start(t, "--buffer-bytes", 64 * MB, ...largeResults);
  const get = await storeLarge(call);
  const statuses = [];
  for (let i = 0; i < 4; i++) {
    const socket = await connect(post("/idempotency", get));
    await once(socket, "readable");
    statuses.push(String(socket.read(12)).slice(9));
  }
  assert.equal((await other("POST", "/idempotency", get)).data.result.length, 15 * MB);
  assert.deepEqual(statuses, ["200", "200", "503", "503"]);
});

const CAP = 8;
const claim = { op: "claim", method: "m", key: "held", leaseMs: 600000 };
const fillers = {
  "idle keep-alives": [CAP, (connect) => connect(head("GET /healthz", 0)).then(firstAnswer)],
  "silent sockets": [CAP, (connect) => connect()],
  "a flood of silent sockets": [1200, (connect) => connect()],
  "waiting claims": [CAP, (connect) => connect(post("/idempotency", { ...claim, waitMs: 30000 }))],
};

for (const [name, [count, fill]] of Object.entries(fillers)) {
  test(
    `with ${name} at the cap, /healthz is a 200 and others a 503`,
    { timeout: 25000 },
    async (t) => {
      const { connect } = await start(t, "--max-connections", CAP);
      const seated = await connect(post("/idempotency", claim));
      await firstAnswer(seated);
      for (let i = 1; i < count; i++) await fill(connect);

      const probe = await connect(head("GET /healthz", 0));
      assert.match(await firstAnswer(probe), /^HTTP\/1.1 200 [^]*Connection: close/);
      for (const request of [post("/idempotency", lookUp(1)), head("POST /import", MB)])
        assert.match(
          await firstAnswer(await connect(request)),
          /^HTTP\/1.1 503 [^]*Retry-After: 1/,
        );
      seated.write(post("/idempotency", lookUp(1)));
      assert.match(await firstAnswer(seated), /^HTTP\/1.1 200 /);

      seated.destroy();
      const ask = async () => firstAnswer(await connect(post("/idempotency", lookUp(1))));
      await until(async () => (await ask()).startsWith("HTTP/1.1 200 "), "the free seat");
    },
  );
}
