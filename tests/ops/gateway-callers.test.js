// The MCP gateway beside other things: a tool's own key, freed keys, sessions and erasure.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { assertToolError, Stage, textOf } from "../support/gateway.js";
import { client, root, unique } from "../support/semel.js";

const keyed = (to, more) => ({ to, idempotencyKey: unique("key-"), ...more });

for (const transport of ["stdio", "http"])
  describe(`over ${transport}`, async () => {
    const stage = await Stage.open("1", transport, "--mcp-ignore=/memo");
    after(() => stage.close());
    const agent = await stage.connect();
    /** The server refuses it, which frees its key. */
    const invalid = async (args) => assert.ok((await agent.pay({ ...args, memo: 5 })).isError);

    test("an invented key needs confirmation, though the tool has that argument itself", async () => {
      const to = unique("to");
      const first = await agent.use("refund", keyed(to));
      const again = await agent.use("refund", keyed(to));
      assertToolError(again, "needs_confirmation", new RegExp(textOf(first)));
      assert.ok(!(await agent.use("refund", keyed(to, { confirmRepeat: true }))).isError);
      assert.equal(stage.paid(to), 2);
    });

    test("a confirmed repeat that was not made does not hide the call before it", async () => {
      const to = unique("to");
      const first = await agent.pay(keyed(to));
      for (let i = 0; i < 10; i++) await invalid(keyed(to, { confirmRepeat: true }));
      assertToolError(await agent.pay({ to }), "needs_confirmation", new RegExp(textOf(first)));
      assert.equal(stage.paid(to), 1);
    });

    test("a freed key that went on to another call does not stand for the first", async () => {
      const args = keyed(unique("to"));
      await invalid(args);
      assert.ok(!(await agent.pay({ ...args, to: unique("other") })).isError);
      const result = await agent.pay(keyed(args.to));
      assert.ok(!result.isError, textOf(result));
    });

    if (transport === "stdio")
      test("another server's result is not passed off as this one's", async () => {
        const args = keyed(unique("to"));
        await agent.pay(args);
        const server = `${root}/tests/support/payments-server.js`;
        const command = [process.execPath, server, stage.version, "stdio", `${stage.folder}/`];
        const other = await stage.connect({ command });
        assertToolError(await other.pay(args), "server_changed");
        assertToolError(await other.pay(keyed(args.to)), "needs_confirmation");
        assert.equal(stage.paid(args.to), 1);
      });

    if (transport === "http")
      test("a call outlives a caller that ends its session", async () => {
        const [args, leaver] = [keyed(unique("slow")), await stage.connect()];
        leaver.pay(args).catch(() => {});
        await stage.hasPaid(args.to);
        await leaver.transport.terminateSession();
        await leaver.close();
        stage.finish(args.to);
        const result = await agent.pay(args);
        assert.ok(!result.isError, textOf(result));
        assert.deepEqual([stage.paid(args.to), stage.lines("aborted", args.to)], [1, []]);

        const idle = await stage.connect();
        const headers = { "mcp-session-id": idle.transport.sessionId };
        const url = `${stage.replica.proxy.url}/mcp`;
        assert.equal((await fetch(url, { method: "DELETE", headers })).status, 200);
      });

    test("after an erasure the result is gone, and the same call needs confirmation", async () => {
      const args = keyed(unique("to"));
      const first = await agent.pay(args);
      const actor = transport === "http" ? "proxy" : "semel";
      const erase = client(stage.replica, await stage.site.token("account,idempotency"), actor);
      assert.equal((await erase("DELETE", "/account")).status, 200);
      assertToolError(await agent.pay(args), "erased");
      const again = await agent.pay(keyed(args.to));
      assertToolError(again, "needs_confirmation", /erased/);
      assert.ok(!textOf(again).includes(textOf(first)));
      assert.ok(!(await agent.pay(keyed(args.to, { confirmRepeat: true }))).isError);
      assert.equal(stage.paid(args.to), 2);
    });
  });
