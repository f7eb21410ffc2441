// The measurements. Each part has a database of its own, and default settings throughout.
import assert from "node:assert/strict";
import { buildRelease } from "../support/release.js";
import { binary, client, insist, launch, Site, sleep, times } from "../support/semel.js";
import { profiled } from "./profile.js";
import { FEWEST_ROUNDS } from "./ratios.js";
import { BARE, bareTables, median, medians, pgbench, wrk } from "./tools.js";

export const KEYS = 20000;
export const ACCOUNTS = 1000;
const IMPORTED_ROWS = 100000;
const CONNECTIONS = [1, 64, 1000];

export async function open(accounts = 0, program) {
  const site = await Site.fresh(undefined, program);
  const token = await site.token();
  const semel = await site.serve();
  for (let i = 1; i <= accounts; i++)
    await client(semel, token, `patient-${i}`)("POST", "/medications", {
      name: "A",
      externalId: "m",
    });
  const close = async () => {
    await semel.stop();
    await site.sql("SET client_min_messages = error; DROP SCHEMA public CASCADE");
  };
  return { site, token, semel, close, load: (options) => wrk(semel, token, options) };
}

/** Stores at least the keys 1 to `count` under the prefix "stored". A short run is begun again. */
export async function fill(server, token, count) {
  for (
    let seconds = 1, done = 0;
    done < count + 1000;
    seconds = Math.ceil((seconds * count * 1.1) / done) + 1
  )
    done = (
      await wrk(server, token, { workload: "write", connections: 64, seconds, prefix: "stored" })
    ).requests;
}

const mediansOfEach = (results) =>
  Object.fromEntries(
    Object.entries(results).map(([name, all]) => [
      name,
      { ...medians(all), rates: all.map(({ rate }) => rate) },
    ]),
  );

/** Runs every measurement once in each round, so that drift touches them all alike. */
export async function interleave(rounds, measurements, { alternates = false } = {}) {
  const results = {};
  const order = Object.entries(measurements);
  for (let round = 0; round < rounds; round++, alternates && order.reverse())
    for (const [name, measure] of order) (results[name] ??= []).push(await measure());
  return mediansOfEach(results);
}

export async function rates({ seconds, rounds }) {
  const { site, token, close } = await open(ACCOUNTS);
  await site.sql(bareTables(KEYS));
  const baseline = await launch(
    process.execPath,
    [new URL("baseline.js", import.meta.url).pathname],
    site.options,
  );
  const servers = { semel: await site.serve(), baseline };
  for (const server of Object.values(servers)) await fill(server, token, KEYS);

  const results = {};
  for (const connections of CONNECTIONS) {
    const measurements = {};
    for (const [workload, options] of Object.entries({
      write: {},
      replay: { prefix: "stored", keys: KEYS },
      pair: { each: 0.5 },
    }))
      for (const [name, server] of Object.entries(servers))
        if (workload !== "pair" || name === "semel")
          measurements[`${name} ${workload} ${connections}`] = () =>
            wrk(server, token, { workload, connections, seconds, ...options });
    for (const name of connections === 64 ? Object.keys(BARE).slice(0, 4) : [])
      measurements[name] = () => pgbench(site, name, { seconds, keys: KEYS });
    Object.assign(results, await interleave(rounds, measurements));
  }
  await baseline.stop();
  await servers.semel.stop();

  // A new replica for each, since requests that wrk abandons at its end are still in the queue.
  const records = (options) => async () => {
    const server = await site.serve();
    const figures = await wrk(server, token, { seconds, keys: ACCOUNTS, ...options });
    await server.kill();
    return figures;
  };
  const bare = Object.keys(BARE).at(-1);
  const measurements = { [bare]: () => pgbench(site, bare, { seconds, accounts: ACCOUNTS }) };
  for (const connections of CONNECTIONS)
    for (const [workload, each] of [
      ["dose", 1],
      ["batch", 500],
    ])
      // wrk would take a whole round just to write 1,000 batches.
      if (each === 1 || connections < 1000)
        measurements[`semel ${workload} ${connections}`] = records({ workload, connections, each });
  Object.assign(results, await interleave(rounds, measurements));
  await close();
  return results;
}

/**
 * This build and the last release, each on a database of its own making. They take turns to go
 * first, since the second meets the checkpoints and vacuums that the first has caused.
 */
export async function release({ pairs }) {
  const places = {
    build: await open(ACCOUNTS, binary),
    release: await open(ACCOUNTS, await buildRelease(undefined, "release")),
  };
  for (const { semel, token } of Object.values(places)) await fill(semel, token, KEYS);
  const order = Object.keys(places);
  const results = {};
  for (let round = 0; round < pairs; round++, order.reverse())
    for (const [workload, options] of Object.entries({
      write: {},
      replay: { prefix: "stored", keys: KEYS },
      pair: { each: 0.5 },
      dose: { keys: ACCOUNTS },
    }))
      for (const name of order)
        (results[`${name} ${workload}`] ??= []).push(
          await profiled(places[name].semel, () =>
            places[name].load({ workload, connections: 64, seconds: 1, ...options }),
          )(),
        );
  for (let round = 0; round < Math.max(pairs / 3, FEWEST_ROUNDS); round++, order.reverse())
    for (const name of order) {
      const { semel, token } = places[name];
      const call = client(semel, token, `importer-${round}`);
      const file = history(IMPORTED_ROWS);
      const figures = await profiled(semel, async () => {
        const start = performance.now();
        assert.equal((await call("POST", "/import", file)).data.counts.inserted, IMPORTED_ROWS);
        const ms = performance.now() - start;
        return { jobs: IMPORTED_ROWS, rate: (IMPORTED_ROWS * 1000) / ms, p50: ms, p99: ms };
      })();
      (results[`${name} import`] ??= []).push({ ...figures, megabytes: semel.megabytes() });
    }
  for (const { close } of Object.values(places)) await close();
  return mediansOfEach(results);
}

export async function growth({ seconds, rounds }) {
  const measurements = {};
  const places = [];
  for (const keys of [1e5, 1e6]) {
    const { site, token, semel, load, close } = await open();
    places.push(close);
    await fill(semel, token, keys);
    const [{ fence }] = await site.sql(
      `SELECT fence FROM envelope ORDER BY fence OFFSET ${keys + 500} LIMIT 1`,
    );
    // Back to its size before each measurement, since writing makes it grow.
    const trim = async () => {
      await site.sql(`DELETE FROM envelope WHERE kept_until > ${fence}::bigint / 1000 + 86400000`);
      await site.sql("VACUUM envelope");
    };
    measurements[`replay ${keys}`] = async () => (
      await trim(),
      load({ workload: "replay", connections: 64, seconds, prefix: "stored", keys })
    );
    measurements[`write ${keys}`] = () => load({ workload: "write", connections: 64, seconds });
  }
  const results = await interleave(rounds, measurements);
  for (const close of places) await close();
  return results;
}

/**
 * Entries live for 5 s, and /gc is called again a second after each answer. The load without sweeps
 * is sustained too, since a short one meets or misses the disk's stalls by luck.
 */
export async function steady({ steadySeconds }) {
  const { site, token, semel, load, close } = await open();
  const write = () => load({ workload: "write", connections: 64, seconds: 10, ttl: 5000 });
  const { unswept } = await interleave(3, { unswept: write });
  await site.sql("TRUNCATE envelope");
  let running = true;
  const sweeps = (async () => {
    for (; running; await sleep(1000)) await client(semel, token)("POST", "/gc", {});
  })();
  const samples = [];
  for (let at = 10; at <= steadySeconds; at += 10) {
    const figures = await write();
    const [{ bytes, behind }] = await site.sql(`SELECT pg_total_relation_size('envelope') AS bytes,
      greatest(0, date_part('epoch', now()) - min(kept_until) / 1000.0) AS behind FROM envelope`);
    samples.push({ ...figures, at, tableMegabytes: bytes / 2 ** 20, secondsBehind: behind });
  }
  running = false;
  await sweeps;
  await close();
  return { unswept, swept: medians(samples), samples };
}

const history = (rows) =>
  `medication,takenAt,amount,unit\n${times(rows, (i) => `A,${new Date(1.7e12 - i * 36e5).toISOString()},1,tablet\n`).join("")}`;

/** The small account has one page of doses, and is erased after each round of writes. */
export async function account({ rounds }) {
  const measurements = {};
  const places = [];
  for (const doses of [100, 100000]) {
    const { site, token, semel, load, close } = await open(1);
    const call = client(semel, token, "patient-1");
    const stock = async () =>
      assert.equal((await call("POST", "/import", history(doses))).data.counts.inserted, doses);
    await stock();
    places.push(close);
    measurements[`page ${doses}`] = () => load({ workload: "page", connections: 1, seconds: 1 });
    measurements[`write ${doses}`] = async () => {
      const figures = await load({ workload: "dose", connections: 1, seconds: 1 });
      if (doses > 100) return figures;
      await call("DELETE", "/account");
      // As if that were long ago, so that its identities are free and its writes cost the same.
      await site.sql("UPDATE account SET erased_at = 1");
      await call("POST", "/medications", { name: "A", externalId: "m" });
      return (await stock(), figures);
    };
  }
  const results = await interleave(rounds, measurements);
  for (const close of places) await close();
  return results;
}

async function importOnce(rows) {
  const { token, semel, close } = await open();
  const call = client(semel, token);
  const file = history(rows);
  const waits = [];
  let running = true;
  const claims = (async () => {
    for (; running; await sleep(10)) {
      const start = performance.now();
      assert.equal(
        (await call("POST", "/idempotency", { op: "claim", method: "m", key: `k${waits.length}` }))
          .status,
        201,
      );
      waits.push(performance.now() - start);
    }
  })();
  const start = performance.now();
  assert.equal((await insist(call, "POST", "/import", file)).data.counts.inserted, rows);
  const seconds = (performance.now() - start) / 1000;
  running = false;
  await claims;
  const figures = {
    seconds,
    megabytes: semel.megabytes("VmHWM"),
    claimP50: median(waits),
    claimMax: Math.max(...waits),
  };
  await close();
  return figures;
}

export const importing = ({ rounds }) =>
  interleave(rounds, { 10000: () => importOnce(10000), 100000: () => importOnce(100000) });
