// A replica in proxy mode, and callers of its proxy port.
import assert from "node:assert/strict";
import net from "node:net";
import { expectData, WITH_CLAIMS } from "./claims.js";
import { client, launch, unique, until } from "./semel.js";
import { message, Reader, without } from "./wire.js";

export const ALICE = ["Authorization", "Bearer alice-secret"];
const PATIENCE_MS = 60000;

/** Adds `proxy`, the `url` and `port` that callers use, to a replica that has been launched. */
export function withProxy(replica) {
  const port = Number(/"proxy_listening".*?127\.0\.0\.1:(\d+)/.exec(replica.readLog())[1]);
  const proxy = { port, url: `http://127.0.0.1:${port}` };
  return { ...replica, proxy, send: (request) => send(proxy, request) };
}

/** Its entries are those of the site's tenant. */
export async function startProxy(site, upstream, flags = [], variables = {}) {
  const listen = ["--listen", "127.0.0.1:0", "--proxy-listen", "127.0.0.1:0"];
  const proxy = ["--proxy-upstream", upstream.url, "--proxy-tenant", site.tenant];
  const env = { ...site.options.env, ...variables };
  return withProxy(await launch(site.program, ["serve", ...listen, ...proxy, ...flags], { env }));
}

/** Alice's POST under a new key. */
export const keyed = (target, more) => ({
  verb: "POST",
  target,
  key: unique("key-"),
  headers: [ALICE, ["Content-Type", "application/json"]],
  body: '{"amount":1250}',
  ...more,
});

export function bytesOf({ verb = "GET", target, host = "api.test", key, headers, body, chunked }) {
  const keys = key === undefined ? [] : [["Idempotency-Key", key]];
  const lines = [["Host", host], ...keys, ...(headers ?? [])];
  return message(`${verb} ${target} HTTP/1.1`, lines, body, { chunked });
}

export function connect({ port }) {
  const socket = net.connect(port, "127.0.0.1").setNoDelay();
  socket.on("error", () => {}).setTimeout(PATIENCE_MS, () => socket.destroy());
  return { socket, reader: new Reader(socket) };
}

/** The next final answer. None has status 0, and one that is cut off has `cut`. */
export async function readAnswer(reader, verb) {
  const head = await reader.head().catch(() => undefined);
  if (!head) return { status: 0, header: () => undefined };
  const status = Number(head.firstLine.split(" ")[1]);
  if (status < 200) return readAnswer(reader, verb);
  const empty = verb === "HEAD" || status === 204 || status === 304;
  const body = empty ? Buffer.alloc(0) : await reader.body(head).catch(() => undefined);
  if (!body) return { ...head, status, cut: true };
  const text = body.toString();
  const isProblem = head.header("content-type")?.startsWith("application/problem+json") && text;
  const problem = isProblem ? JSON.parse(text) : undefined;
  return { ...head, status, body, text, problem, code: problem?.code };
}

/** Sends a request, or its bytes, on a connection of its own. */
export async function send(server, request) {
  const { socket, reader } = connect(server);
  socket.write(Buffer.isBuffer(request) ? request : bytesOf(request));
  const answer = await readAnswer(reader, request.verb);
  socket.destroy();
  return answer;
}

/** A caller's connection stays with one loop, and so with that loop's connection to the upstream. */
export async function sendAfterAnother({ proxy }, request) {
  const { socket, reader } = connect(proxy);
  socket.write(bytesOf(keyed("/")));
  assertFresh(await readAnswer(reader));
  socket.write(bytesOf(request));
  return readAnswer(reader).finally(() => socket.destroy());
}

/** Sends the request until its key is no longer busy. */
export const settled = (replica, request) =>
  until(
    async () => {
      const answer = await replica.send(request);
      return !["in_progress", "unavailable"].includes(answer.code) && answer;
    },
    "the key to settle",
    2 * PATIENCE_MS,
  );

/** Returns the problem, which is one of Semel's own. */
export function assertRefused(answer, status, code) {
  assert.deepEqual([answer.status, answer.code], [status, code], answer.text);
  for (const member of ["type", "title", "detail"]) assert.match(answer.problem[member], /./);
  assert.equal(answer.problem.status, status);
  return answer.problem;
}

/** The lines that are not about one connection or the framing. */
export const endToEnd = ({ headers }) =>
  without(headers, "connection", "keep-alive", "content-length", "transfer-encoding");

export function assertFresh(answer, status = 201) {
  const replayed = answer.header("idempotent-replayed");
  assert.deepEqual([answer.status, replayed], [status, undefined], answer.text?.slice(0, 500));
  return answer;
}

export function assertReplay(again, first) {
  const replayed = again.header("idempotent-replayed");
  assert.deepEqual([again.status, replayed], [first.status, "true"], again.text?.slice(0, 500));
  assert.ok(again.body.equals(first.body), "the bodies differ");
  // A replay has the Date of its own moment.
  const lines = (answer) => without(endToEnd(answer), "idempotent-replayed", "date");
  assert.deepEqual(lines(again), lines(first));
}

/** The proxy's entries, through Semel's own port. */
export async function operator(site, replica, actorId = "proxy") {
  const call = client(replica, await site.token(WITH_CLAIMS), actorId);
  const op = (op, { key }, more) =>
    call("POST", "/idempotency", { op, method: "proxy", actorId, key, ...more });
  const inspect = (request) => expectData(op("inspect", request), 200);
  const resolve = async (request, more) =>
    op("resolve", request, { version: (await inspect(request)).version, ...more });
  return { call, inspect, resolve };
}
