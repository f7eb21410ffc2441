import assert from "node:assert/strict";
import { test } from "node:test";
import * as modern from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { account, EIGHT, replica } from "./doors.js";

const info = { name: "tests", version: "1" };
const clients = {
  "the handshake client": () => [new Client(info), StreamableHTTPClientTransport, "2025-11-25"],
  "the 2026-07-28 client": () => [
    new modern.Client(info, { versionNegotiation: { mode: "auto" } }),
    modern.StreamableHTTPClientTransport,
    "2026-07-28",
  ],
};

for (const [name, make] of Object.entries(clients)) {
  test(`${name} lists the tools and logs once`, async (t) => {
    const own = await account();
    const [client, Transport, version] = make();
    const transport = new Transport(new URL(`${replica.url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${own.token}` } },
    });
    await client.connect(transport);
    t.after(() => client.close());
    assert.equal(transport.protocolVersion, version);
    const { tools } = await client.listTools();
    assert.deepEqual(
      tools.map((tool) => [
        tool.name,
        tool.annotations.readOnlyHint,
        tool.inputSchema.required.includes("idempotencyKey"),
      ]),
      [
        ["list_medications", true, false],
        ["list_doses", true, false],
        ["log_dose", false, true],
        ["log_measurement", false, true],
      ],
    );

    const use = (name, args) => client.callTool({ name, arguments: args });
    const status = async (...call) => (await use(...call)).structuredContent.status;
    const dose = { medicationName: "metformin", takenAt: EIGHT };
    for (const key of [undefined, undefined, " ", "0x600003a1c0f0"])
      assert.equal((await use("log_dose", { ...dose, idempotencyKey: key })).isError, true);
    assert.deepEqual(await own.doses(), []);

    assert.equal(await status("log_dose", { ...dose, idempotencyKey: "morning" }), "logged");
    assert.equal(
      await status("log_dose", { ...dose, idempotencyKey: "morning" }),
      "already_logged",
    );
    const before = (await own.rest("GET", "/changes")).text;
    const { structuredContent: asked } = await use("log_dose", {
      ...dose,
      idempotencyKey: "invented",
    });
    assert.deepEqual([asked.status, asked.nearbyDoses], ["needs_confirmation", await own.doses()]);
    assert.equal((await own.rest("GET", "/changes")).text, before);
    assert.equal(
      await status("log_dose", {
        ...dose,
        idempotencyKey: "invented",
        confirmAdditionalDose: true,
      }),
      "logged",
    );

    const { records } = (await use("list_doses", { medicationId: own.medicationId }))
      .structuredContent;
    assert.deepEqual(
      records.map((record) => [record.source, record.externalId.length]),
      [
        ["mcp", 64],
        ["mcp", 64],
      ],
    );
    assert.equal(
      (await use("list_medications", {})).structuredContent.records[0].name,
      "Metformin",
    );
    assert.equal(
      await status("log_measurement", {
        type: "weight",
        value: 71.5,
        unit: "kg",
        measuredAt: EIGHT,
        idempotencyKey: "morning",
      }),
      "logged",
    );
  });
}

test("a key reused weeks later is an error that says when it was used, and a warning elsewhere", async () => {
  const own = await account();
  const dose = { medicationName: "Metformin", idempotencyKey: "dose-1" };
  await own.mcp("log_dose", dose);
  await own.rest("POST", "/ingest/bridge", dose);
  const later = await account();
  await later.rest(
    "POST",
    "/restore",
    (await own.rest("GET", "/backup")).text.replaceAll(
      /"createdAt":"[^"]+"/g,
      `"createdAt":"${EIGHT}"`,
    ),
  );

  const { isError, content } = await later.mcp("log_dose", dose);
  assert.ok(isError && content[0].text.includes(`already used at ${EIGHT}`), content[0].text);
  const { data } = await later.rest("POST", "/ingest/bridge", dose);
  assert.deepEqual([data.status, data.warnings[0].code], ["duplicate", "identity_may_be_reused"]);
});

test("the transport's rules hold", async () => {
  const { rest } = await account();
  const meta = (version) => ({
    _meta: {
      "io.modelcontextprotocol/protocolVersion": version,
      "io.modelcontextprotocol/clientCapabilities": {},
    },
  });
  const headers = (version, method) => ({ "mcp-protocol-version": version, "mcp-method": method });
  const cases = [
    [{ method: "ping" }, { origin: "https://evil.example" }, 403],
    [{ method: "ping" }, { origin: "https://app.example" }, 200],
    [{ method: "notifications/initialized", id: undefined }, {}, 202],
    [{ method: "tools/call", params: { name: "none" } }, {}, 200, -32602],
    [{ method: "tools/list" }, headers("2026-07-28", "tools/list"), 400, -32602],
    [
      { method: "tools/list", params: meta("2026-07-28") },
      headers("2026-07-28", "other"),
      400,
      -32020,
    ],
    [
      { method: "tools/list", params: meta("2099-01-01") },
      headers("2099-01-01", "tools/list"),
      400,
      -32022,
    ],
    [{ method: "other", params: meta("2026-07-28") }, headers("2026-07-28", "other"), 404, -32601],
  ];
  for (const [message, sent, status, code] of cases) {
    const answer = await rest("POST", "/mcp", { jsonrpc: "2.0", id: 0, ...message }, sent);
    assert.deepEqual(
      [answer.status, answer.json?.error?.code],
      [status, code],
      JSON.stringify(message),
    );
  }
  assert.equal((await rest("GET", "/mcp")).status, 405);
  const older = await rest("POST", "/mcp", {
    jsonrpc: "2.0",
    id: 0,
    method: "initialize",
    params: { protocolVersion: "2025-03-26" },
  });
  assert.equal(older.json.result.protocolVersion, "2025-03-26");
});
