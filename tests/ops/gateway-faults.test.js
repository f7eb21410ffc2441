// The MCP gateway when the server, the gateway or Semel dies, and before servers of MCP's own.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expectData } from "../support/claims.js";
import { assertToolError, Stage, textOf } from "../support/gateway.js";
import { root, sleep, unique, until } from "../support/semel.js";

const keyed = (to) => ({ to: unique(to), idempotencyKey: unique("key-") });
const own = (name) => `${root}/tests/node_modules/@modelcontextprotocol/${name}/dist/index.js`;

async function open(t, ...settings) {
  const stage = await Stage.open(...settings);
  t.after(() => stage.close());
  return stage;
}

describe("the MCP gateway under faults", { concurrency: 3 }, () => {
  for (const [version, transport] of [
    ["1", "stdio"],
    ["2", "http"],
  ]) {
    const name = `SDK ${version} over ${transport}`;

    test(`${name}: a server that dies leaves the outcome to a person`, async (t) => {
      const stage = await open(t, version, transport);
      let agent = await stage.connect();
      for (const [to, effects] of [
        ["dies first", 0],
        ["dies", 1],
      ]) {
        const args = keyed(to);
        assertToolError(await agent.pay(args), "outcome_unknown", /Do not try again/);
        if (transport === "http") await stage.startServer();
        agent = await stage.connect({ replica: await stage.startReplica() });
        assertToolError(await agent.pay(args), "outcome_unknown");
        assertToolError(await agent.pay({ to: args.to }), "needs_confirmation", /unknown/);
        const key = args.idempotencyKey;
        const seen = await expectData(stage.op("inspect", key), 200, { cause: "failed" });
        const result = { receipt: "by hand" };
        await stage.op("resolve", key, { version: seen.version, outcome: "done", result });
        assert.deepEqual((await agent.pay(args)).structuredContent, result);
        assert.equal(stage.paid(args.to), effects);
      }
    });

    test(`${name}: a gateway that is killed in mid-call makes no second one`, async (t) => {
      const stage = await open(t, version, transport);
      const [agent, args] = [await stage.connect(), keyed("slow")];
      const lost = agent.pay(args).catch(() => {});
      await stage.hasPaid(args.to);
      if (transport === "http") await stage.replica.kill();
      else process.kill(agent.transport.pid, "SIGKILL");
      stage.finish(args.to);
      await lost;
      const next = await stage.connect({ replica: await stage.startReplica() });
      assertToolError(await next.pay(args), "outcome_unknown");
      assert.equal(stage.paid(args.to), 1);
    });

    test(`${name}: a call has a limit, and a repeat after the window is made`, async (t) => {
      const limit = `--${transport === "http" ? "proxy-" : ""}max-call-ms=3000`;
      const stage = await open(t, version, transport, limit, "--mcp-window-ms=50");
      const [agent, slow, to] = [await stage.connect(), keyed("slow"), unique("to")];
      assertToolError(await agent.pay(slow), "outcome_unknown", /limit/);
      stage.finish(slow.to);
      await agent.pay({ to });
      await sleep(200);
      await agent.pay({ to });
      assertToolError(await agent.pay({ to: slow.to }), "needs_confirmation");
      assert.deepEqual([stage.paid(to), stage.paid(slow.to)], [2, 1]);
    });
  }

  test("a clock that has jumped forward does not end the window for repeats", async (t) => {
    const stage = await open(t, "1", "stdio");
    const [agent, to] = [await stage.connect(), unique("to")];
    await agent.pay({ to });
    const { fence } = (await stage.op("put", unique("own-"), { result: 1 })).data;
    // What such a clock leaves behind: the next fence is two days ahead.
    await stage.site.sql(`UPDATE envelope SET fence = fence + 172800e6 WHERE state = 0
                          AND tenant = (SELECT tenant FROM envelope WHERE fence = ${fence})`);
    assertToolError(await agent.pay({ to }), "needs_confirmation");
    assert.equal(stage.paid(to), 1);
  });

  test("while Semel is down, guarded calls are refused and the others work", async (t) => {
    const stage = await open(t, "1", "stdio");
    const [agent, args] = [await stage.connect(), keyed("to")];
    await stage.replica.kill();
    assertToolError(await agent.pay(args), "unavailable");
    assert.ok(!(await agent.use("balance", { to: "x" })).isError);
    assert.equal(stage.paid(args.to), 0);
  });

  test("over HTTP a header is a key, and what could hide a call is refused", async (t) => {
    const stage = await open(t, "1", "http");
    const headers = { "Idempotency-Key": unique("key-") };
    const [to, receipts] = [unique("to"), new Set()];
    for (let i = 0; i < 2; i++)
      receipts.add(textOf(await (await stage.connect({ headers })).pay({ to })));
    const params = { name: "send_payment", arguments: { to } };
    const call = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    for (const body of [`[${call}]`, `\ufeff${call}x`, call.replace('"id":1,', "")])
      assert.equal((await stage.replica.send({ verb: "POST", target: "/MCP/", body })).status, 400);
    const stale = {
      verb: "POST",
      target: "/mcp",
      headers: [["Mcp-Session-Id", "gone"]],
      key: "k-1",
    };
    const refused = await stage.replica.send({ ...stale, body: call.replace(to, "other") });
    assert.equal(refused.status, 404);
    await expectData(stage.op("inspect", "k-1"), 200, { state: "absent" });
    assert.deepEqual([receipts.size, stage.paid(to)], [1, 1]);
  });

  test("the filesystem server edits a file once", async (t) => {
    const stage = await open(t, "2", "stdio");
    const path = `${stage.folder}/notes`;
    writeFileSync(path, "end");
    const command = [process.execPath, own("server-filesystem"), stage.folder];
    const edit = { path, edits: [{ oldText: "end", newText: "line end" }] };
    const agent = await stage.connect({ command });
    const first = await agent.use("edit_file", { ...edit, idempotencyKey: "edit-1" });
    const next = await stage.connect({ command });
    assert.deepEqual(await next.use("edit_file", { ...edit, idempotencyKey: "edit-1" }), first);
    assertToolError(await next.use("edit_file", edit), "needs_confirmation");
    assert.equal(textOf(await next.use("read_text_file", { path })), "line end");
    await next.use("edit_file", { ...edit, idempotencyKey: "edit-2", confirmRepeat: true });
    assert.equal(readFileSync(path, "utf8"), "line line end");
  });

  test("the everything server is the same through the gateway, which keeps its token", async (t) => {
    const stage = await open(t, "1", "stdio");
    const [command, ...args] = [process.execPath, own("server-everything")];
    const direct = new Client({ name: "tests", version: "1" });
    await direct.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
    t.after(() => direct.close());
    const through = await stage.connect({ command: [command, ...args] });
    async function survey(agent) {
      const { tools } = await agent.listTools();
      for (const { inputSchema } of tools)
        for (const name of ["idempotencyKey", "confirmRepeat"])
          delete inputSchema.properties?.[name];
      const { resources } = await agent.listResources();
      let steps = 0;
      const long = {
        name: "trigger-long-running-operation",
        arguments: { duration: 0.1, steps: 2 },
      };
      const seen = [
        tools,
        await agent.listPrompts(),
        await agent.readResource({ uri: resources[0].uri }),
        await agent.callTool({ name: "get-sum", arguments: { a: 0.1, b: 2 } }),
        await agent.callTool({ name: "get-tiny-image" }),
        await agent.callTool(long, undefined, { onprogress: () => steps++ }),
      ];
      await until(() => steps, "progress", 5000);
      return seen;
    }
    assert.deepEqual(await survey(through), await survey(direct));
    const variables = textOf(await through.use("get-env", {}));
    assert.ok(variables.includes("SEMEL_URL") && !variables.includes(stage.token));
  });
});
