// The two replicas of a trial.
import { freePort } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import { Site } from "../support/semel.js";
import { MCP_PATH } from "./tools.js";

export const TIMEOUT_MS = 1000;

export class Replicas {
  /** Each keeps its place here, and its port, when it is replaced. */
  running = [];

  static async open(database, program, upstream) {
    const site = await Site.fresh(database.url, program);
    const replicas = Object.assign(new Replicas(), { site, upstream, token: await site.token() });
    await database.distribute();
    // The first replica reaches both servers by links.
    replicas.flags = [];
    for (const url of [database.urlByLinks, database.url]) {
      const listen = ["--listen", `127.0.0.1:${await freePort()}`];
      const flags = [...listen, "--database-url", url, "--database-timeout-ms", TIMEOUT_MS];
      flags.push("--proxy-mcp", MCP_PATH);
      replicas.flags.push(flags);
      replicas.running.push(await startProxy(site, upstream, flags));
    }
    return replicas;
  }

  /** Ends one with "stop" or "kill", and starts another in its place. */
  async replace(index, how) {
    await this.running[index][how]();
    const start = () => startProxy(this.site, this.upstream, this.flags[index]);
    // The links run in this process, whose garbage collector can outlast a replica's timeouts.
    this.running[index] = await start().catch((error) =>
      /timeout expired|did not answer in time/.test(error.message)
        ? start()
        : Promise.reject(error),
    );
  }

  close = () => Promise.all(this.running.map((replica) => replica.stop()));
}
