// Too many clients, and rude ones. Memory is judged only in the long run, which has no sanitizer.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { client, long, Site, sleep, times, until } from "../support/semel.js";

const CEILING_MB = 768;
const site = await Site.fresh();
const token = await site.token();

async function start(t, ...flags) {
  const replica = await site.serve(...flags);
  const call = client(replica, token);
  const isServed = async () =>
    assert.equal(
      (await call("POST", "/idempotency", { op: "get", method: "m", key: "calm" })).status,
      200,
    );
  await isServed();
  t.after(async () => {
    await isServed();
    const peak = replica.megabytes("VmHWM");
    await replica.stop();
    if (long) t.diagnostic(`peak memory ${Math.round(peak)} MB`);
    assert.ok(!long || peak < CEILING_MB);
  });
  const connect = async () => {
    const socket = net.connect(new URL(replica.url).port, "127.0.0.1").on("error", () => {});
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
    const sockets = await Promise.all(times(count, connect));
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
  const [rounds, width] = long ? [100, 1000] : [2, 100];
  const memory = [];
  for (let round = 0; round < rounds; round++) {
    const keys = times(width, (i) => `wait-${round}-${i}`);
    await Promise.all(
      times(10, async (lane) => {
        for (const key of keys.filter((_, i) => i % 10 === lane))
          await call("POST", "/idempotency", { op: "claim", method: "m", key });
      }),
    );
    const sockets = await Promise.all(times(width, connect));
    sockets.forEach((socket, i) => socket.write(raw({ op: "claim", key: keys[i], waitMs: 30000 })));
    await sleep(100);
    for (const socket of sockets) socket.destroy();
    await until(() => descriptors() < 50, "the descriptors to close", 20000);
    memory.push(Math.round(replica.megabytes()));
  }
  if (long) t.diagnostic(`${memory[9]} MB after 10,000 keys, ${memory.at(-1)} MB after 100,000`);
  assert.ok(!long || memory.at(-1) < memory[9] * 1.25);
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
