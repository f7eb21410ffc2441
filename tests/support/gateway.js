// The MCP gateway between the official SDK's clients and a server, over either transport.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import * as modern from "@modelcontextprotocol/client";
import * as modernStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { overRest, WITH_CLAIMS } from "./claims.js";
import { startProxy } from "./proxy.js";
import { binary, client, launch, root, scratch, Site, until } from "./semel.js";

const INFO = { name: "tests", version: "1" };
const SERVER = `${root}/tests/support/payments-server.js`;
export const textOf = (result) => result.content[0].text;

export function assertToolError(result, code, pattern = /./) {
  assert.deepEqual([result.isError, textOf(result).split(":")[0]], [true, code], textOf(result));
  assert.match(textOf(result), pattern);
}

function newClient(version) {
  if (version === "1") return new Client(INFO);
  const options = { versionNegotiation: { mode: "auto" }, capabilities: { elicitation: {} } };
  const made = new modern.Client(INFO, options);
  made.setRequestHandler("elicitation/create", () => ({
    action: "accept",
    content: { yes: true },
  }));
  return made;
}

/** A tenant of its own, a ledger, and gateways to connect through. */
export class Stage {
  site = Site.shared();
  folder = scratch("gateway-");
  #clients = [];
  #programs = [];

  static async open(version, transport, ...flags) {
    const stage = Object.assign(new Stage(), { version, transport, flags });
    mkdirSync(stage.folder);
    stage.token = await stage.site.token(WITH_CLAIMS);
    if (transport === "http") await stage.startServer();
    stage.replica = await stage.startReplica();
    return stage;
  }

  async startServer(command = [SERVER, this.version, "http", this.folder], options = {}) {
    this.server = await launch(process.execPath, command, options);
    this.#programs.push(() => this.server.kill());
  }

  async startReplica() {
    const replica = await (this.transport === "http"
      ? startProxy(this.site, this.server, ["--proxy-mcp", "/mcp", ...this.flags])
      : this.site.serve());
    const { kill } = replica;
    let isKilled = false;
    this.#programs.push(() => isKilled || replica.stop());
    return Object.assign(replica, { kill: () => ((isKilled = true), kill()) });
  }

  /** `caller` is a credential, or for stdio an actor. */
  async connect({ replica = this.replica, caller, headers, command } = {}) {
    const made = newClient(this.version);
    const isFirst = this.version === "1";
    if (this.transport === "http") {
      const Transport = isFirst
        ? StreamableHTTPClientTransport
        : modern.StreamableHTTPClientTransport;
      const requestInit = { headers: { ...(caller && { authorization: caller }), ...headers } };
      await made.connect(new Transport(new URL(`${replica.proxy.url}/mcp`), { requestInit }));
    } else {
      const server = command ?? [process.execPath, SERVER, this.version, "stdio", this.folder];
      const args = ["mcp", ...this.flags, ...(caller ? ["--actor", caller] : []), "--", ...server];
      const env = { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN: this.token };
      const Transport = isFirst ? StdioClientTransport : modernStdio.StdioClientTransport;
      await made.connect(new Transport({ command: binary, args, env, stderr: "ignore" }));
    }
    made.use = (name, args, options, _meta) =>
      made.callTool({ name, arguments: args, _meta }, ...(isFirst ? [undefined] : []), options);
    made.pay = (...rest) => made.use("send_payment", ...rest);
    this.#clients.push(made);
    return made;
  }

  lines(file, to) {
    const path = `${this.folder}/${file}`;
    const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).filter((line) => line.to === to);
  }

  paid = (to) => this.lines("ledger", to).length;
  hasPaid = (to) => until(() => this.paid(to), `a payment to ${to}`);
  finish = (to) => writeFileSync(`${this.folder}/${to}`, "");
  op = (name, key, more, replica = this.replica) =>
    overRest(client(replica, this.token, this.transport === "http" ? "proxy" : "semel"))(
      name,
      key,
      {
        method: "send_payment",
        ...more,
      },
    );

  async close() {
    await Promise.all(this.#clients.map((made) => made.close()));
    for (const stop of this.#programs.reverse()) await stop();
  }
}
