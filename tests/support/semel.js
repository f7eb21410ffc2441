// Starts and drives the real binary. scripts/with-postgres provides the environment.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

export { sleep };
export const { SEMEL_BINARY: binary, SEMEL_TEST_ROOT: root } = process.env;
export const long = Boolean(process.env.SEMEL_TEST_LONG);
export const ALL_SCOPES = "idempotency,ingest,write,read,tokens,account,gc,metrics";

// A test that runs out of time gets this signal, and must still take its servers with it.
process.on("SIGTERM", () => process.exit(1));

export const unique = (prefix) => prefix + randomBytes(6).toString("hex");
export const scratch = (prefix) => `${process.env.SEMEL_TEST_DIR}/${unique(prefix)}`;
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** mulberry32: numbers in [0, 1). */
export function seeded(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export async function until(condition, what, patienceMs = 120000) {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(20)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Resolves to {code, stdout, stderr}, whatever the exit status. */
export function attempt(program, args, options) {
  return new Promise((resolve) =>
    execFile(program, args, { maxBuffer: 1 << 28, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ),
  );
}

export async function run(program, args, options) {
  const { code, stdout, stderr } = await attempt(program, args, options);
  assert.equal(code, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout.trim();
}

export async function query(url, text) {
  const client = new pg.Client(url);
  client.on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

/** Opens a transaction with that statement. The result's `end` rolls it back. */
export async function hold(url, text) {
  const session = new pg.Client(url);
  session.on("error", () => {});
  await session.connect();
  await session.query(`BEGIN; ${text}`);
  return session;
}

/** Starts a program that logs the URL it listens on. */
export async function launch(program, args, options) {
  const logPath = scratch("log-");
  const log = openSync(logPath, "a");
  const child = spawn(program, args, { stdio: ["ignore", log, log], ...options });
  closeSync(log);
  const exited = once(child, "exit");
  const abandon = () => child.kill("SIGKILL");
  process.on("exit", abandon);
  exited.then(() => process.off("exit", abandon));
  const readLog = () => readFileSync(logPath, "utf8");
  const [url] = await until(() => {
    assert.equal(child.exitCode ?? child.signalCode, null, readLog());
    return /http:\/\/127\.0\.0\.1:\d+/.exec(readLog());
  }, `${program} to listen`);
  const status = (name) => readFileSync(`/proc/${child.pid}/status`, "utf8").split(`${name}:`)[1];
  return {
    url,
    logPath,
    readLog,
    pid: child.pid,
    exited,
    megabytes: (name = "VmRSS") => parseInt(status(name)) / 1024,
    signal: (name) => child.kill(name),
    kill: () => (child.kill("SIGKILL"), exited),
    async stop() {
      child.kill("SIGTERM");
      const [code] = await exited;
      if (code !== 0) assert.fail(`exit ${code}: ${readLog().slice(-4000)}`);
    },
  };
}

/** A database, its keyring, and the program that works on them. */
export class Site {
  constructor(url, keyring, program = binary) {
    Object.assign(this, { url, keyring, program, tenant: unique("tenant-") });
  }

  static shared() {
    const { SEMEL_TEST_DATABASE_URL, SEMEL_TEST_ADMIN_URL, SEMEL_TEST_KEYRING, SEMEL_TEST_DIR } =
      process.env;
    return new Site(
      SEMEL_TEST_DATABASE_URL ?? SEMEL_TEST_ADMIN_URL,
      SEMEL_TEST_KEYRING ?? `${SEMEL_TEST_DIR}/dev/keyring`,
    );
  }

  /** An empty database, by default a new one, with a new keyring. */
  static async fresh(url, program) {
    if (!url) {
      const name = unique("site_");
      await query(process.env.SEMEL_TEST_ADMIN_URL, `CREATE DATABASE ${name}`);
      url = process.env.SEMEL_TEST_ADMIN_URL.replace("/postgres?", `/${name}?`);
    }
    const site = new Site(url, scratch("keyring-"), program);
    site.firstKey = await site.semel("keys", "init");
    return site;
  }

  get options() {
    return { env: { ...process.env, SEMEL_DATABASE_URL: this.url, SEMEL_KEYRING: this.keyring } };
  }

  semel = (...args) => run(this.program, args, this.options);
  attempt = (...args) => attempt(this.program, args, this.options);
  attemptFor = (timeout, ...args) =>
    attempt(this.program, args, { ...this.options, timeout, killSignal: "SIGKILL" });
  sql = (text) => query(this.url, text);
  serve = (...flags) =>
    launch(this.program, ["serve", "--listen", "127.0.0.1:0", ...flags], this.options);
  token = (scope = ALL_SCOPES, ...flags) =>
    this.semel("token", "create", "--tenant", this.tenant, "--scope", scope, ...flags);
}

const agent = new http.Agent({ keepAlive: true });

/** Returns call(verb, path, body, headers). A call without an answer has status 0. */
export function client(replica, token, actor = "alice") {
  return (verb, path, body, headers) =>
    new Promise((resolve) => {
      const lost = () => resolve({ status: 0 });
      const all = { authorization: `Bearer ${token}`, "semel-actor": actor, ...headers };
      const request = http.request(
        replica.url + path,
        { method: verb, agent, headers: all },
        (response) => {
          let text = "";
          response.setEncoding("utf8").on("data", (chunk) => (text += chunk));
          response.on("error", lost).on("end", () => {
            const json = /[/+]json/.test(response.headers["content-type"])
              ? JSON.parse(text)
              : undefined;
            const { statusCode: status, headers } = response;
            resolve({ status, headers, text, json, data: json?.data, code: json?.meta?.errorCode });
          });
        },
      );
      request
        .on("error", lost)
        .end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    });
}

/** Sends the request until it gets a final answer, as a client with an outbox does. */
export function insist(call, ...request) {
  return until(async () => {
    const answer = await call(...request);
    return answer.status && answer.status !== 503 && answer.code !== "in_progress" && answer;
  }, `an answer to ${request[0]} ${request[1]}`);
}

export async function listAll(call, path) {
  const records = [];
  for (let cursor = ""; cursor !== null;) {
    const { data } = await insist(call, "GET", `${path}?limit=1000&cursor=${cursor}`);
    records.push(...data.records);
    cursor = data.cursor;
  }
  return records;
}

/** A client's copy of an account's doses, kept up from /changes alone. */
export class Follower {
  cursor = "";
  doses = new Map();
  deleted = new Set();
  revived = [];

  async catchUp(call, limit, waitMs) {
    const path = `/changes?limit=${limit}${waitMs ? `&waitMs=${waitMs}` : ""}`;
    for (let more = true; more;) {
      const { data, code } = await insist(call, "GET", `${path}&since=${this.cursor}`);
      if (code === "cursor_expired") {
        Object.assign(this, new Follower());
        continue;
      }
      for (const { id, deleted, record } of data.changes.filter(
        (change) => change.kind === "intake",
      )) {
        if (!deleted && this.deleted.has(id)) this.revived.push(id);
        if (deleted) this.deleted.add(id);
        this.doses.delete(id);
        if (!deleted) this.doses.set(id, record);
      }
      ({ cursor: this.cursor, hasMore: more } = data);
    }
  }
}
