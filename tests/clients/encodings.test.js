// Bodies that name a Content-Encoding, truly or not.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { client, Site, unique } from "../support/semel.js";

const site = Site.shared();
const replica = await site.serve();
after(() => replica.stop());
const token = await site.token();

const source = client(replica, token, unique("actor-"));
await source("POST", "/medications", { name: "A", externalId: "a" });
const csv = "medication,takenAt\nÄ,2024-01-01T08:00:00Z\n";
const bodies = {
  "/idempotency": '{"op":"get","method":"m","key":"k"}',
  "/medications": '{"name":"B","externalId":"b"}',
  "/gc": "{}",
  "/jmap": '{"using":[],"methodCalls":[]}',
  "/mcp": '{"jsonrpc":"2.0","id":1,"method":"ping"}',
  "/import": csv,
  "/restore": (await source("GET", "/backup")).text,
};
const codings = [
  ["gzip", gzipSync],
  ["identity, GZIP", (body) => gzipSync(body, { level: 0 })],
  [["identity", "deflate"], deflateSync],
  ["deflate", deflateRawSync],
  ["br", brotliCompressSync],
];

for (const [path, body] of Object.entries(bodies)) {
  const send = (bytes, coding) =>
    client(replica, token, unique("actor-"))("POST", path, bytes, { "content-encoding": coding });

  test(`a compressed body on ${path} is a 415 that names the cause`, async () => {
    for (const [coding, compress] of codings) {
      const { status, code, headers, json } = await send(compress(body), coding);
      assert.deepEqual(
        [coding, status, code, headers["accept-encoding"]],
        [coding, 415, "unsupported_encoding", "identity"],
      );
      assert.match(json.error, /Content-Encoding/);
    }
  });

  test(`a plain body on ${path} is served if its Content-Encoding names no coding`, async () => {
    for (const coding of ["identity", "", "UTF-8", ["identity", "identity"]]) {
      const { status, text } = await send(body, coding);
      assert.ok(status === 200 || status === 201, `${coding}: ${text}`);
    }
  });
}

test("a plain body keeps its own faults and its charset under a Content-Encoding", async () => {
  const send = async (path, body, coding, headers) =>
    (await source("POST", path, body, { "content-encoding": coding, ...headers })).status;
  assert.equal(await send("/medications", "{}", "UTF-8"), 422);
  assert.equal(await send("/medications", "{}", "gzip"), 415);
  assert.equal(await send("/medications", "{", "Identity"), 400);
  assert.equal(await send("/import?timeZone=Nowhere", csv, "UTF-8"), 422);
  assert.equal(await send("/restore", "{}\n", "UTF-8"), 422);
  const wide = Buffer.from(`\ufeff${csv}`, "utf16le");
  const type = { "content-type": "text/csv; charset=utf-16" };
  assert.equal(await send("/import", wide, "utf-16", type), 200);
});
