// Imports, restores and backups: their temporary files, and clients that do not wait for them.
import assert from "node:assert/strict";
import { once } from "node:events";
import * as fs from "node:fs";
import net from "node:net";
import { before, test } from "node:test";
import { importOf, restoreOf } from "../support/requests.js";
import * as semel from "../support/semel.js";

const { Site, client, hold, insist, scratch, times, unique, until } = semel;
const BACKUP = ["GET", "/backup", ""];

let site, token;
before(async () => {
  site = await Site.fresh();
  token = await site.token();
  // Far more than a socket's buffers hold.
  const rows = `A,2026-03-01T08:00:00Z,${"n".repeat(8000)}\n`.repeat(1000);
  const replica = await site.serve();
  const answer = await client(replica, token, "large")(
    "POST",
    "/import",
    `medication,takenAt,note\n${rows}`,
  );
  assert.equal(answer.status, 200);
  await replica.stop();
});

/** A replica with a TMPDIR of its own, and an account of its own. */
async function start(t, settings) {
  const folder = scratch("spool-");
  fs.mkdirSync(folder);
  const env = { ...site.options.env, TMPDIR: folder, ...settings };
  const replica = await semel.launch(semel.binary, ["serve", "--listen", "127.0.0.1:0"], { env });
  const sockets = [];
  t.after(() => (sockets.forEach((socket) => socket.destroy()), replica.stop()));
  const actor = unique("actor-");
  const descriptors = `/proc/${replica.pid}/fd`;
  const isSpool = (path) => {
    try {
      return fs.readlinkSync(path).startsWith(folder);
    } catch {
      return false;
    }
  };
  return {
    replica,
    folder,
    call: client(replica, token, actor),
    spools: () =>
      fs
        .readdirSync(descriptors)
        .map((name) => `${descriptors}/${name}`)
        .filter(isSpool),
    logged: (pattern) => until(() => pattern.test(replica.readLog()), `${pattern}`, 20000),
    /** Sends the request on a socket that nobody reads yet. */
    async send([verb, path, body], { as = actor, headers = "" } = {}) {
      const { port } = new URL(replica.url);
      const socket = net.connect({ port, host: "127.0.0.1", allowHalfOpen: true });
      sockets.push(socket.on("error", () => {}));
      const head = `Host: x\r\nAuthorization: Bearer ${token}\r\nSemel-Actor: ${as}\r\n${headers}`;
      const framing = `Connection: close\r\nContent-Length: ${Buffer.byteLength(body)}`;
      await new Promise((resolve) =>
        socket.write(`${verb} ${path} HTTP/1.1\r\n${head}${framing}\r\n\r\n${body}`, resolve),
      );
      return socket;
    },
  };
}

const answerOf = async (socket) => Buffer.concat(await socket.toArray()).toString();
const isEmpty = async (call) => !(await insist(call, "GET", "/changes")).data.changes.length;
const waitsFor = (table) =>
  until(async () => {
    const waiting = `SELECT FROM pg_locks WHERE NOT granted AND relation = '${table}'::regclass`;
    return (await site.sql(waiting)).length;
  }, `a wait for ${table}`);

async function locked(t, table) {
  const lock = await hold(site.url, `LOCK TABLE ${table}`);
  t.after(() => lock.end());
  return lock;
}

function overwrite(path, position) {
  const file = fs.openSync(path, "r+");
  fs.writeSync(file, "x".repeat(64), position);
  fs.closeSync(file);
}

// Beyond the first chunk, which is as far as a restore reads before it needs its account.
const DAMAGE = {
  "cut off": (path) => fs.truncateSync(path, 400000),
  altered: (path) => overwrite(path, 400000),
};

for (const [name, damage] of Object.entries(DAMAGE))
  test(`a restore whose spool is ${name} is the service's fault, and says why`, async (t) => {
    const { call, spools, logged } = await start(t);
    const lock = await locked(t, "account");
    const restore = restoreOf(1500);
    const answer = call(...restore);
    await waitsFor("account");
    damage(spools()[0]);
    await lock.end();
    assert.equal((await answer).status, 503, (await answer).text);
    await logged(/"spool_error".*cut off or altered/);
    assert.ok(await isEmpty(call));
    assert.equal((await call(...restore)).data.restored, 1501);
  });

test("a backup whose spool is altered is cut off, not delivered", async (t) => {
  const { send, spools, logged } = await start(t);
  const socket = await send(BACKUP, { as: "large" });
  await once(socket, "readable");
  overwrite(spools()[0], 8e6);
  assert.ok(!(await answerOf(socket)).includes('{"end":true'));
  await logged(/"spool_error"/);
});

test("without a TMPDIR the cause is logged, and a kept answer is still replayed", async (t) => {
  const { call, folder, logged } = await start(t);
  const restore = [...restoreOf(1), { "idempotency-key": "k" }];
  const first = await call(...restore);
  fs.rmdirSync(folder);
  assert.equal((await call(...restore)).text, first.text);
  assert.equal((await call(...restoreOf(1))).status, 503);
  assert.equal((await call(...BACKUP)).status, 503);
  await logged(/"spool_error".*cannot make a file in TMPDIR: No such file/);
});

test("backups that nobody reads stay within the limit, which restores share", async (t) => {
  const { call, send, spools, logged } = await start(t, { SEMEL_SPOOL_BYTES: `${1 << 20}` });
  const alone = await send(BACKUP, { as: "large" });
  await once(alone, "readable");
  const others = await Promise.all(times(3, () => send(BACKUP, { as: "large" })));
  await Promise.all(others.map((socket) => once(socket, "readable")));
  assert.equal(spools().length, 1);
  for (const socket of others) assert.match(await answerOf(socket), /^HTTP\/1.1 503.*Retry-After/s);
  assert.equal((await call(...restoreOf(1))).status, 503);
  await logged(/"spool_error".*--spool-bytes/);

  const backup = (await answerOf(alone)).split("\r\n\r\n")[1];
  await until(() => !spools().length, "the spool to go");
  assert.equal((await call("POST", "/restore", backup)).data.restored, 1001);
});

const LOADS = { import: importOf(3000), restore: restoreOf(3000) };
const KEY = { headers: "Idempotency-Key: k\r\n" };

for (const [name, load] of Object.entries(LOADS)) {
  test(`the ${name} that waits for its account stops when its client goes`, async (t) => {
    const { call, send, logged } = await start(t);
    const lock = await locked(t, "account");
    const socket = await send(load, KEY);
    await waitsFor("account");
    socket.destroy();
    await logged(new RegExp(`"called_off".*"POST /${name}"`));
    await lock.end();
    assert.ok(await isEmpty(call));
    assert.equal((await call(...load, { "idempotency-key": "k" })).status, 200);
  });

  test(`a running ${name} stops when its client goes`, async (t) => {
    const { call, send, logged } = await start(t);
    await site.sql(`
      CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.5); RETURN NULL; END';
      CREATE TRIGGER dawdle AFTER INSERT ON record EXECUTE FUNCTION dawdle()`);
    t.after(() => site.sql("DROP FUNCTION dawdle CASCADE"));
    const socket = await send(load);
    const sleeping = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    await until(async () => (await site.sql(sleeping)).length, "the first rows");
    socket.destroy();
    await logged(new RegExp(`"POST /${name}"`));
    assert.ok(await isEmpty(call));
  });

  test(`the ${name} is finished while the replica drains`, async (t) => {
    const { replica, send, logged } = await start(t);
    const lock = await locked(t, "identity");
    const socket = await send(load);
    await waitsFor("identity");
    await lock.end();
    const writing = `SELECT FROM pg_locks WHERE granted AND relation = 'record'::regclass`;
    await until(
      async () => socket.readableLength || (await site.sql(writing)).length,
      "the first rows",
    );
    replica.signal("SIGTERM");
    await logged(/"draining"/);
    assert.match(
      await answerOf(socket),
      /^HTTP\/1.1 200 OK\r\n.*"(inserted":3000|restored":3001)/s,
    );
  });
}

test("a client that half-closes is told that its backup was called off", async (t) => {
  const { send } = await start(t);
  const lock = await locked(t, "record");
  const socket = await send(BACKUP, { as: "large" });
  await waitsFor("record");
  socket.end();
  await lock.end();
  assert.match(await answerOf(socket), /^HTTP\/1.1 499 .*"client_gone"/s);
});

test("backups, running or queued, stop when their clients go", async (t) => {
  const { call, send, spools, logged } = await start(t);
  const lock = await locked(t, "record");
  const sockets = await Promise.all(times(4, () => send(BACKUP, { as: "large" })));
  await waitsFor("record");
  await until(
    async () => /lane="bulk"} [1-3]/.test((await call("GET", "/metrics")).text),
    "a queue",
  );
  for (const socket of sockets) socket.destroy();
  await lock.end();
  await logged(/("called_off","detail":"GET \/backup".*){4}/s);
  await until(() => !spools().length, "the spools to go");
});
