// Small requests with large answers, many at once.
import assert from "node:assert/strict";
import { test } from "node:test";
import { client, long, Site, times } from "../support/semel.js";
import { assertPeak } from "./memory.js";

const LIMITS_MB = { ceiling: 768, growth: 90 };
const [calls, width, records] = long ? [32, 32, 1000] : [4, 8, 50];
const using = [
  "urn:ietf:params:jmap:core",
  "https://semel.example/jmap/idempotency",
  "https://semel.example/jmap/records",
];
const site = await Site.fresh();
const tokens = [await site.token(), await site.token()];

const filler = await site.serve();
const fill = client(filler, tokens[0]);
const put = (key, result) => fill("POST", "/idempotency", { op: "put", method: "m", key, result });
await put("large", "x".repeat(1e6));
await put(
  "dense",
  times(records * 300, () => ({})),
);
const { data } = await fill("POST", "/medications", { name: "Metformin", externalId: "m" });
for (let done = 0; done < records; done += 50)
  await fill("POST", "/ingest/intakes", {
    entries: times(50, (i) => ({
      medicationId: data.record.id,
      externalId: done + i,
      takenAt: new Date((done + i) * 3600000),
      note: "n".repeat(8192),
    })),
  });
await filler.stop();

// Each load gives the errors that it met.
const jmap =
  (...methodCalls) =>
  async (call) => {
    const { code, json } = await call("POST", "/jmap", {
      using,
      methodCalls: methodCalls.map(([name, args], i) => [
        name,
        { accountId: "aYWxpY2U", ...args },
        `${i}`,
      ]),
    });
    return code
      ? [code]
      : json.methodResponses.flatMap(([name, { type }]) => (name === "error" ? [type] : []));
  };
const get = (key) => ["Idempotency/get", { method: "m", key }];
const echo = ["Core/echo", { "#a": { resultOf: "0", name: "Idempotency/get", path: "/result" } }];
const loads = {
  "large results": jmap(...times(calls, () => get("large"))),
  "large records": jmap(...times(calls, () => ["Intake/get", {}])),
  "echoes of many small values": jmap(get("dense"), ...times(4, () => echo)),
  async "MCP lists"(call) {
    const params = { name: "list_doses", arguments: { limit: 1000 } };
    const { code, json } = await call("POST", "/mcp", {
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params,
    });
    return code ? [code] : json.result.isError ? [json.result.content[0].text.split(":")[0]] : [];
  },
};

for (const [name, load] of Object.entries(loads)) {
  test(`a request for ${name} is served alone, and many stay within the budget`, async (t) => {
    const replica = await site.serve(...(long ? [] : ["--buffer-bytes", String(1 << 20)]));
    t.after(() => replica.stop());
    const idle = replica.megabytes();
    const callers = tokens.map((token) => client(replica, token));
    assert.deepEqual(await load(callers[0]), []);
    const errors = (await Promise.all(times(width, (i) => load(callers[i % 2])))).flat();
    // A reference to a call that found no room leads nowhere.
    const expected = ["serverUnavailable", "unavailable", "invalidResultReference"];
    assert.deepEqual(
      errors.filter((type) => !expected.includes(type)),
      [],
    );
    assertPeak(t, replica.megabytes("VmHWM"), { idle, ...LIMITS_MB });
  });
}
