// What a request's log line says of its caller and its trace.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { get } from "../support/requests.js";
import { Site, client, until } from "../support/semel.js";

const TRACE = "0123456789abcdef0123456789abcdef";
const PARENT = "00000000000000a1";
const site = Site.shared();
let replica, token;
before(async () => {
  [replica, token] = await Promise.all([site.serve(), site.token()]);
});
after(() => replica.stop());

async function lineOf(secret, headers, more) {
  const [verb, path, body] = get("k");
  const answer = await client(replica, secret)(verb, path, { ...body, ...more }, headers);
  const pattern = new RegExp(`^.*"${answer.headers["x-request-id"]}".*}$`, "m");
  return JSON.parse(await until(() => pattern.exec(replica.readLog())?.[0], "the log line"));
}

test("a line has the id of its token, and never the secret", async () => {
  const [id] = (await site.semel("token", "list", "--tenant", site.tenant)).split("\t");
  const line = await lineOf(token);
  assert.deepEqual([line.token_id, line.trace_id], [id, undefined]);
  assert.equal((await lineOf("semel_unknown")).token_id, undefined);
  assert.ok(!replica.readLog().includes(token));
});

test("a call's own traceparent counts before the header, as it does in the history", async () => {
  const own = { traceparent: `00-${TRACE}-${PARENT}-01` };
  for (const headers of [{}, { traceparent: `00-${"1".repeat(32)}-${PARENT}-01` }])
    assert.equal((await lineOf(token, headers, own)).trace_id, TRACE);
});

test("a line has the trace id of a valid traceparent, and any other is ignored", async () => {
  const valid = `00-${TRACE}-${PARENT}-01`;
  const later = `cc-${TRACE}-${PARENT}-09`;
  for (const traceparent of [valid, `${valid} \t`, `00-${TRACE}-${PARENT}-00`, later, `${later}-x`])
    assert.equal((await lineOf(token, { traceparent })).trace_id, TRACE, traceparent);
  for (const traceparent of [
    ...[0, 2, 3, 35, 36, 52, 53, 54].map((length) => valid.slice(0, length)),
    valid.toUpperCase(),
    `${valid}-x`,
    `${valid}0`,
    `${later}.x`,
    `ff-${TRACE}-${PARENT}-01`,
    `000-${TRACE}-${PARENT}-01`,
    `00-${"0".repeat(32)}-${PARENT}-01`,
    `00-${TRACE}-${"0".repeat(16)}-01`,
    `00-${TRACE}0-${PARENT}-01`,
    `00-${TRACE}_${PARENT}-01`,
    `00-${TRACE}-${PARENT}-0g`,
    [valid, valid],
  ]) {
    const line = await lineOf(token, { traceparent });
    assert.deepEqual([line.status, line.trace_id], [200, undefined], String(traceparent));
  }
});
