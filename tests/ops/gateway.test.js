// The MCP gateway's rules, with both versions of the official SDK over both transports.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { expectData } from "../support/claims.js";
import { assertToolError, Stage, textOf } from "../support/gateway.js";
import { times, unique } from "../support/semel.js";

const keyed = (to) => ({ to: unique(to), idempotencyKey: unique("key-") });

for (const [version, transport] of [
  ["1", "stdio"],
  ["2", "stdio"],
  ["1", "http"],
  ["2", "http"],
])
  describe(`SDK ${version} over ${transport}`, async () => {
    const stage = await Stage.open(version, transport, "--mcp-ignore=/memo", "--mcp-pass=ping");
    after(() => stage.close());
    const agent = await stage.connect();

    test("read-only and passed tools are not guarded, though none was listed", async () => {
      for (const name of ["balance", "ping"]) {
        const to = unique("to");
        for (let i = 0; i < 2; i++) assert.ok(!(await agent.use(name, { to })).isError);
        assert.equal(stage.paid(to), 2);
      }
    });

    test("guarded tools gain two arguments, and one that has its own keeps it", async () => {
      const { tools } = await agent.listTools();
      const schemas = Object.fromEntries(tools.map((tool) => [tool.name, tool.inputSchema]));
      const names = (name) => Object.keys(schemas[name].properties).join();
      assert.equal(names("send_payment"), "to,memo,idempotencyKey,confirmRepeat");
      assert.deepEqual([names("balance"), names("ping")], ["to,memo", "to,memo"]);
      assert.equal(schemas.refund.properties.idempotencyKey.description, undefined);
      const args = keyed("to");
      const first = await agent.use("refund", args);
      assert.equal(textOf(await agent.use("refund", args)), textOf(first));
      assert.deepEqual(stage.lines("ledger", args.to), [args]);
    });

    test("32 callers with one key get the one result", async () => {
      const args = keyed("to");
      const results = await Promise.all(times(32, () => agent.pay(args)));
      assert.equal(new Set(results.map((result) => result.structuredContent.receipt)).size, 1);
      assert.deepEqual(stage.lines("ledger", args.to), [{ to: args.to }]);
      const other = await agent.pay({ ...args, to: "someone else" });
      assertToolError(other, "key_reuse_different_args", new RegExp(textOf(results[0])));
      const meta = { "semel/idempotencyKey": args.idempotencyKey };
      assert.equal(textOf(await agent.pay({ to: args.to }, {}, meta)), textOf(results[0]));
    });

    test("a new key, or none, needs confirmation, and a confirmed repeat is made", async () => {
      const to = unique("to");
      const call = (i) => ({ to, memo: `try ${i}`, ...(i % 2 && { idempotencyKey: unique("k") }) });
      const results = await Promise.all(times(8, (i) => agent.pay(call(i))));
      const [made, ...more] = results.filter((result) => !result.isError);
      assert.deepEqual([stage.paid(to), more], [1, []]);
      for (const args of [call(0), call(1), { to, confirmRepeat: true }])
        assertToolError(await agent.pay(args), "needs_confirmation", new RegExp(textOf(made)));
      const meant = { ...call(1), confirmRepeat: true };
      const second = await agent.pay(meant);
      assert.equal(textOf(await agent.pay(meant)), textOf(second));
      assertToolError(await agent.pay(call(1)), "needs_confirmation", new RegExp(textOf(second)));
      assert.equal(stage.paid(to), 2);
    });

    test("a call outlives its caller's timeout, and a retry elsewhere waits for it", async () => {
      const args = keyed("slow");
      const gone = new AbortController();
      const progress = [];
      const onprogress = (step) => (progress.push(step.progress), gone.abort());
      await assert.rejects(agent.pay(args, { signal: gone.signal, onprogress }));
      assert.deepEqual(progress, [1]);
      const other = await stage.connect({ replica: await stage.startReplica() });
      const retry = other.pay(args);
      assertToolError(await other.pay({ to: args.to }), "needs_confirmation", /still running/);
      stage.finish(args.to);
      assert.ok((await retry).structuredContent.receipt);
      assert.deepEqual([stage.paid(args.to), stage.lines("aborted", args.to)], [1, []]);
      assert.ok(!(await other.use("balance", { to: "after" })).isError);
    });

    test("invalid params and an unknown tool free the key, and a bad result does not", async () => {
      const args = keyed("to");
      const failure = (...call) =>
        agent.use(...call).then(
          (result) => result.isError,
          () => true,
        );
      assert.ok(await failure("send_payment", { ...args, to: 5 }));
      assert.ok(!(await agent.pay(args)).isError);
      assert.ok(await failure("no_such_tool", args));
      const method = "no_such_tool";
      await expectData(stage.op("inspect", args.idempotencyKey, { method }), 200, {
        state: "absent",
      });
      for (let i = 0; i < 2; i++) assert.ok(await failure("broken_receipt", args));
      assert.equal(stage.paid(args.to), 2);
      const bad = await agent.pay({ to: "x", idempotencyKey: "pay-undefined" });
      assertToolError(bad, "refused", /missing value/);
    });

    test("no caller sees another's result", async () => {
      const args = keyed("to");
      const first = await agent.pay(args);
      const stranger = await stage.connect({ caller: "stranger" });
      const seen = [await stranger.pay(args), await stranger.pay({ to: args.to })];
      assert.ok(!JSON.stringify(seen).includes(textOf(first)));
      if (transport === "http") assertToolError(seen[0], "credentials_changed");
      assert.equal(stage.paid(args.to), 2);
    });

    if (version === "2")
      test("a result that asks for more input is not final", async () => {
        const args = keyed("to");
        for (let i = 0; i < 2; i++)
          assert.equal(textOf(await agent.use("close_account", args)), "closed");
        assert.equal(stage.paid(args.to), 1);
      });
  });
