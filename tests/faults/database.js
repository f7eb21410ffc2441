// The PostgreSQL of a trial: a primary and its synchronous standby, reached in one of three ways.
import { readFileSync, renameSync, rmSync } from "node:fs";
import { answers, Cluster } from "../support/cluster.js";
import { Link } from "../support/link.js";
import { startPgbouncer } from "../support/pgbouncer.js";
import { shiftableClock } from "../support/rollback.js";
import { query, root, times, until } from "../support/semel.js";

const SYNCHRONOUS = [
  "--synchronous_standby_names=*",
  "--wal_keep_size=64MB",
  "--wal_retrieve_retry_interval=100ms",
  "--max_wal_size=64MB",
  "--shared_buffers=32MB",
  "--wal_init_zero=off",
];
const CITUS = [
  "--shared_preload_libraries=citus",
  "--citus.shard_count=8",
  "--citus.node_conninfo=sslmode=disable",
  "--citus.recover_2pc_interval=1s",
  "--citus.enable_statistics_collection=off",
  "--max_connections=300",
];
// As docs/scaling.md asks.
const ON_WORKERS = ["enable_sort", "enable_seqscan", "enable_bitmapscan", "jit"].map(
  (name) => `--${name}=off`,
);
const POOLER = { server_login_retry: 1 };
const IN_STEP = "SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'";

const urlOf = (hosts) =>
  `postgresql://semel@${hosts.map(({ url }) => new URL(url).host)}/postgres?sslmode=disable&gssencmode=disable`;

export class Database {
  /** By cluster: the server or the PgBouncer that clients connect to, and a link to that. */
  fronts = new Map();
  links = new Map();
  shardWorkers = [];
  /** Each process of both servers takes up a shift within a second. */
  clock = shiftableClock({ FAKETIME_CACHE_DURATION: "1" });

  /** `topology` is "plain", "pgbouncer" or "citus", where the two are the coordinator. */
  static async open(topology) {
    if (!["plain", "pgbouncer", "citus"].includes(topology))
      throw new Error(`no such topology: ${topology}`);
    const database = new Database();
    database.settings = [...SYNCHRONOUS, ...(topology === "citus" ? CITUS : [])];
    const create = async () => Object.assign(await Cluster.create(), { env: database.clock.env });
    database.primary = await (await create()).initialise(...database.settings);
    database.standby = await create();
    await database.standby.follow(database.primary);
    await database.start(database.standby);
    for (const cluster of [database.primary, database.standby]) {
      const pooled = topology === "pgbouncer";
      const front = pooled ? await startPgbouncer(cluster.url, POOLER) : cluster;
      database.fronts.set(cluster, front);
      database.links.set(cluster, await Link.open(front.url));
    }
    if (topology === "citus") await database.#addShardWorkers();
    return database;
  }

  async #addShardWorkers() {
    const create = async () => (await Cluster.create()).initialise(...CITUS, ...ON_WORKERS);
    this.shardWorkers = await Promise.all(times(2, create));
    for (const { sql } of [this.primary, ...this.shardWorkers]) await sql("CREATE EXTENSION citus");
    for (const { port } of this.shardWorkers)
      await this.primary.sql(`SELECT citus_add_node('127.0.0.1', ${port})`);
  }

  /** Once Semel has made its tables. */
  async distribute() {
    const statements = readFileSync(`${root}/sql/citus.sql`, "utf8").match(/^SELECT.*/gm);
    for (const statement of this.shardWorkers.length ? statements : [])
      await this.primary.sql(statement);
  }

  get url() {
    return urlOf([...this.fronts.values()]);
  }

  get urlByLinks() {
    return urlOf([...this.links.values()]);
  }

  /** Starts a server that has stopped, and waits until commits can pass. */
  async start(cluster) {
    const isWorker = this.shardWorkers.includes(cluster);
    await cluster.start(...(isWorker ? [...CITUS, ...ON_WORKERS] : this.settings));
    await until(() => answers(this.primary.url, IN_STEP), "the standby");
  }

  async failOver() {
    [this.primary, this.standby] = [this.standby, this.primary];
    await this.standby.crash();
    await query(this.primary.url, "SELECT pg_promote()");
    await this.standby.follow(this.primary);
    await this.start(this.standby);
    await this.#restartPoolers();
  }

  /** As failOver, but the standby has only what `copy` has. */
  async failOverTo(copy) {
    await Promise.all([this.primary.crash(), this.standby.crash()]);
    rmSync(this.standby.data, { recursive: true });
    renameSync(copy.data, this.standby.data);
    await copy.discard();
    await this.standby.start(...this.settings);
    await this.failOver();
  }

  /** As docs/scaling.md asks after a failover. */
  async #restartPoolers() {
    for (const [cluster, front] of this.fronts) {
      if (front === cluster) continue;
      await front.stop();
      const settings = { ...POOLER, listen_port: new URL(front.url).port };
      this.fronts.set(cluster, await startPgbouncer(cluster.url, settings));
    }
  }

  async close() {
    for (const link of this.links.values()) link.close();
    for (const front of this.fronts.values()) await front.stop?.();
    for (const cluster of [this.primary, this.standby, ...this.shardWorkers])
      await cluster.discard();
  }
}
