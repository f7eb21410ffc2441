// An MCP server that knows nothing of Semel, on version 1 or 2 of the official SDK.
// Arguments: that version, `stdio` or `http`, and a folder. Each payment is a line of its `ledger`.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";

const [version, transport, folder] = process.argv.slice(2);
const sdk = await import(
  version === "1" ? "@modelcontextprotocol/sdk/server/mcp.js" : "@modelcontextprotocol/server"
);
const note = (file, value) => appendFileSync(`${folder}/${file}`, `${JSON.stringify(value)}\n`);
const text = (value) => ({ content: [{ type: "text", text: value }] });
writeFileSync(`${folder}/pid`, `${process.pid}`);

/** `to` may say what else happens: "slow" waits for a file of that name, and "dies" does so. */
async function pay(args, context) {
  const request = context.mcpReq ?? context;
  const notify = request.notify ?? request.sendNotification;
  const progressToken = request._meta?.progressToken;
  if (args.to.startsWith("dies first")) process.exit(1);
  note("ledger", { ...args, meta: request._meta?.["semel/idempotencyKey"] });
  if (args.to.startsWith("dies")) process.exit(1);
  if (progressToken !== undefined)
    await notify({ method: "notifications/progress", params: { progressToken, progress: 1 } });
  while (args.to.startsWith("slow") && !existsSync(`${folder}/${args.to}`)) await sleep(20);
  if (request.signal.aborted) note("aborted", args);
  const receipt = randomUUID();
  return { ...text(receipt), structuredContent: { receipt } };
}

function confirm(args, context) {
  const requestedSchema = z.object({ yes: z.boolean() });
  if (sdk.acceptedContent(context.mcpReq.inputResponses, "sure", requestedSchema))
    return (note("ledger", args), text("closed"));
  const sure = sdk.inputRequired.elicit({ message: "Really?", requestedSchema });
  return sdk.inputRequired({ inputRequests: { sure } });
}

function makeServer() {
  const server = new sdk.McpServer({ name: "payments", version: "1" });
  const inputSchema = z.strictObject({ to: z.string(), memo: z.string().optional() });
  const outputSchema = z.object({ receipt: z.string() });
  const noting = (args) => (note("ledger", args), text(randomUUID()));
  server.registerTool("send_payment", { inputSchema, outputSchema }, pay);
  server.registerTool("broken_receipt", { inputSchema, outputSchema }, noting);
  server.registerTool("ping", { inputSchema }, noting);
  server.registerTool("balance", { inputSchema, annotations: { readOnlyHint: true } }, noting);
  const ownKey = inputSchema.extend({ idempotencyKey: z.string() });
  server.registerTool("refund", { inputSchema: ownKey }, noting);
  if (version === "2") server.registerTool("close_account", { inputSchema }, confirm);
  return server;
}

async function withSessions() {
  const module = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    const session =
      sessions.get(id) ??
      new module.StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (made) => sessions.set(made, session),
      });
    if (!id) await makeServer().connect(session);
    await session.handleRequest(request, response);
  };
}

function stateless() {
  const handler = sdk.createMcpHandler(makeServer);
  return async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? Buffer.concat(await request.toArray()) : undefined;
    const left = new AbortController();
    response.on("close", () => left.abort());
    const options = { method, headers, body, signal: left.signal };
    const answer = await handler.fetch(new Request(`http://127.0.0.1${request.url}`, options));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  };
}

if (transport === "http") {
  const handle = version === "1" ? await withSessions() : stateless();
  const server = http.createServer((request, response) =>
    handle(request, response).catch(() => response.destroy()),
  );
  server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
} else if (version === "1") {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await makeServer().connect(new StdioServerTransport());
} else {
  (await import("@modelcontextprotocol/server/stdio")).serveStdio(makeServer);
}
