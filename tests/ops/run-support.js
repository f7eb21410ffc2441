// What the tests of `semel run` share: a replica, callers, and a gateway that can misbehave.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import { after } from "node:test";
import { binary, client, scratch, Site, unique, until } from "../support/semel.js";

export const site = Site.shared();
export const replica = await site.serve();
export const token = await site.token("idempotency");
const call = client(replica, token, "semel");
const running = new Set();

after(() => {
  for (const child of running) child.kill("SIGKILL");
  return replica.stop();
});

/** Starts a program. `ended` resolves to {code, stdout, stderr, bytes}; a signal's code is its name. */
export function start(program, args, { env, ...options } = {}) {
  const child = spawn(program, args, {
    env: { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN: token, ...env },
    ...options,
  });
  running.add(child);
  const [out, err] = [[], []];
  child.stdout?.on("data", (chunk) => out.push(chunk));
  child.stderr?.on("data", (chunk) => err.push(chunk));
  child.output = () => Buffer.concat(out).toString();
  child.ended = once(child, "close").then(([code, signal]) => ({
    code: code ?? signal,
    stdout: child.output(),
    stderr: Buffer.concat(err).toString(),
    bytes: Buffer.concat(out),
  }));
  return child;
}

/** False for a zombie too: a container may have nothing that reaps them. */
export function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const RETRY = "--on-lapse=retry";

/** Lines for a script: wait until the test makes that file. */
export const awaiting = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

/** A key and a shell script, which runs in a folder of its own and notes each start in `starts`. */
export class Job {
  key = unique("job-");
  folder = scratch("job-");

  constructor(script, ...flags) {
    this.command = ["sh", "-c", `echo $$ >>starts; ${script}`];
    this.flags = flags;
    mkdirSync(this.folder);
  }

  get args() {
    return ["run", "--key", this.key, ...this.flags, "--", ...this.command];
  }

  start = (options) => start(binary, this.args, { cwd: this.folder, ...options });
  run = (options) => this.start(options).ended;
  touch = (file) => writeFileSync(`${this.folder}/${file}`, "");
  lines = (file) =>
    existsSync(`${this.folder}/${file}`)
      ? readFileSync(`${this.folder}/${file}`, "utf8").split("\n").slice(0, -1)
      : [];
  has = (file, count = 1) =>
    until(() => this.lines(file).length >= count && this.lines(file), `${count} in ${file}`, 30000);
  call = (op, more) => call("POST", "/idempotency", { op, method: "run", key: this.key, ...more });
  entry = async (key = this.key) => (await this.call("inspect", { key })).data;
}

/**
 * Stands before a replica. `fate(body)` may return "lose" (the answer), "silence" (the request), or
 * the status of a page of the gateway's own. `calls` are the bodies that it has seen.
 */
export async function gateway(t, fate = () => {}) {
  const gate = { calls: [], fate, target: replica.url };
  const server = http.createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray().catch(() => [])).toString();
    if (!text) return;
    const body = JSON.parse(text);
    gate.calls.push(body);
    const verdict = await gate.fate(body);
    if (verdict === "silence") return;
    if (Number.isInteger(verdict)) return response.writeHead(verdict).end("<p>");
    const headers = { authorization: request.headers.authorization };
    const answer = await fetch(gate.target + request.url, { method: "POST", headers, body: text })
      .then(async (reply) => ({ status: reply.status, text: await reply.text() }))
      .catch(() => {});
    if (!answer || verdict === "lose") return response.destroy();
    response.writeHead(answer.status).end(answer.text);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections()));
  gate.env = { SEMEL_URL: `http://127.0.0.1:${server.address().port}` };
  gate.count = (op) => gate.calls.filter((body) => body.op === op).length;
  gate.saw = (op, count) => until(() => gate.count(op) >= count, `${count} of ${op}`, 30000);
  return gate;
}
