// Servers of the tests' own, on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import net from "node:net";
import { query, run, scratch, Site, sleep, unique, until } from "./semel.js";

const NOBODY = 65534;

/** Neither PostgreSQL nor PgBouncer runs as root. */
export const unprivileged = {
  cwd: "/",
  ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }),
};

export function ownFolder() {
  const folder = scratch("server-");
  mkdirSync(folder, { mode: 0o700 });
  if (unprivileged.uid) chownSync(folder, NOBODY, NOBODY);
  return folder;
}

/** Below the range from which the kernel gives out ports, so it stays free across a restart. */
export async function freePort() {
  for (;;) {
    const port = 10000 + Math.floor(Math.random() * 20000);
    const server = net.createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => false)) return (server.close(), port);
  }
}

/** Each look starts a backend, so one that finds nothing rests before the next. */
export async function answers(url, text = "SELECT 1") {
  const { length } = await query(url, text).catch(() => []);
  if (!length) await sleep(80);
  return length;
}

export class Cluster {
  static async create() {
    const cluster = Object.assign(new Cluster(), {
      data: `${ownFolder()}/data`,
      port: await freePort(),
    });
    cluster.url = `postgresql://semel@127.0.0.1:${cluster.port}/postgres`;
    process.on("exit", cluster.abandon);
    return cluster;
  }

  async initialise(...settings) {
    await run(
      "initdb",
      ["-D", this.data, "-Usemel", "-Atrust", "-EUTF8", "--locale=C", "--no-sync"],
      unprivileged,
    );
    await this.start(...settings);
    return this;
  }

  abandon = () => this.signal("SIGKILL");
  sql = (text) => query(this.url, text);

  /** A new database, owned by a new role without privileges. Both are named `site.role`. */
  async site(databaseOptions = "") {
    const role = unique("site_");
    await this.sql(`CREATE ROLE ${role} LOGIN`);
    await this.sql(`CREATE DATABASE ${role} OWNER ${role} ${databaseOptions}`);
    const site = await Site.fresh(`postgresql://${role}@127.0.0.1:${this.port}/${role}`);
    return Object.assign(site, { role });
  }

  /** The rows of pg_stat_activity for the site's role. */
  backends = (site, condition = "true") =>
    this.sql(`SELECT * FROM pg_stat_activity
              WHERE usename = '${site.role}' AND backend_type = 'client backend' AND ${condition}`);

  terminate = (site, condition = "true") =>
    this.sql(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
              WHERE usename = '${site.role}' AND ${condition}`);

  /** Replaces the data with a copy of the primary's, as its standby. */
  async follow(primary) {
    rmSync(this.data, { recursive: true, force: true });
    await run(
      "pg_basebackup",
      ["-d", primary.url, "-D", this.data, "-R", "--checkpoint=fast", "--no-sync"],
      unprivileged,
    );
  }

  async start(...settings) {
    const args = [
      "-D",
      this.data,
      "-p",
      this.port,
      "--listen_addresses=127.0.0.1",
      "--unix_socket_directories=",
      ...settings,
    ];
    const env = { ...process.env, ...this.env };
    // After a crash it refuses to start until the last old process has gone.
    await until(() => {
      if (!this.server) {
        this.server = spawn("postgres", args, { ...unprivileged, env, stdio: "ignore" });
        this.exited = once(this.server, "exit").then(() => (this.server = undefined));
      }
      return answers(this.url);
    }, "PostgreSQL to start");
  }

  /** To the server and to each of its processes. It is stopped first, so that it starts no more. */
  signal(name) {
    if (!this.server?.kill("SIGSTOP")) return;
    const { pid } = this.server;
    for (const child of readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8")
      .split(" ")
      .filter(Boolean))
      process.kill(Number(child), name);
    this.server.kill(name);
  }

  async crash() {
    this.signal("SIGKILL");
    await this.exited;
  }

  async discard() {
    await this.crash();
    process.off("exit", this.abandon);
    rmSync(this.data, { recursive: true, force: true });
  }
}
