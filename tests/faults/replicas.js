// The two replicas of a trial.
import assert from "node:assert/strict";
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
    // The first replica reaches both servers by links, and gives up sooner. The second has the defaults.
    replicas.flags = [];
    for (const url of [database.urlByLinks, database.url]) {
      const listen = ["--listen", `127.0.0.1:${await freePort()}`];
      const flags = [...listen, "--database-url", url, "--proxy-mcp", MCP_PATH];
      if (!replicas.flags.length) flags.push("--database-timeout-ms", TIMEOUT_MS);
      replicas.flags.push(flags);
      replicas.running.push(await replicas.#start(flags));
    }
    return replicas;
  }

  /** Whoever waits for a replica that has died would wait for long, and then not say why. */
  async #start(flags) {
    const replica = await startProxy(this.site, this.upstream, flags);
    let isEnding = false;
    replica.exited.then(([code, signal]) =>
      assert.ok(isEnding, `a replica died of ${code ?? signal}`),
    );
    const ending = (how) => () => ((isEnding = true), replica[how]());
    return { ...replica, stop: ending("stop"), kill: ending("kill") };
  }

  /** Ends one with "stop" or "kill", and starts another in its place. */
  async replace(index, how) {
    await this.running[index][how]();
    const start = () => this.#start(this.flags[index]);
    // The links run in this process, whose garbage collector can outlast a replica's timeouts.
    this.running[index] = await start().catch((error) =>
      /timeout expired|did not answer in time/.test(error.message)
        ? start()
        : Promise.reject(error),
    );
  }

  close = () => Promise.all(this.running.map((replica) => replica.stop()));
}
