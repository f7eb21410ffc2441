// Replays beside a server that does no work, and both workloads with a database that is 2 ms away.
import assert from "node:assert/strict";
import { Cluster } from "../support/cluster.js";
import { Link } from "../support/link.js";
import { client, launch } from "../support/semel.js";
import { nginx } from "../support/nginx.js";
import { fill, interleave, KEYS, open } from "./parts.js";
import { profiled } from "./profile.js";
import { bareTables, wrk } from "./tools.js";

const REPLAYS = { workload: "replay", prefix: "stored", keys: KEYS };

async function besideNginx({ seconds, rounds }) {
  const { semel, token, close } = await open();
  await fill(semel, token, KEYS);
  const get = { op: "get", method: "charge", actorId: "shop", key: "stored1" };
  const { text: reply } = await client(semel, token, "shop")("POST", "/idempotency", get);
  assert.match(reply, /"succeeded"/);
  const fixed = await nginx(`location / { default_type application/json; return 200 '${reply}'; }`);
  const load = (server, options = REPLAYS) =>
    profiled(server, () => wrk(server, token, { connections: 64, seconds, ...options }));
  const loads = await interleave(rounds, {
    "Semel, replays": load(semel),
    "nginx, a fixed reply": load(fixed),
  });
  Object.assign(
    loads,
    await interleave(rounds, { "Semel, first writes": load(semel, { workload: "write" }) }),
  );
  await Promise.all([fixed.stop(), close()]);
  return loads;
}

async function atADistance({ seconds, rounds }) {
  const cluster = await (await Cluster.create()).initialise();
  const site = await cluster.site();
  const token = await site.token();
  await site.sql(bareTables(KEYS));
  const link = await Link.open(site.url);
  const env = { ...site.options.env, SEMEL_DATABASE_URL: link.url };
  const servers = {
    Semel: await site.serve("--database-url", link.url),
    baseline: await launch(process.execPath, [new URL("baseline.js", import.meta.url).pathname], {
      env,
    }),
  };
  for (const server of Object.values(servers)) await fill(server, token, KEYS);
  link.delayMs = 1;
  const measurements = {};
  for (const [what, options] of [
    ["first writes", { workload: "write" }],
    ["replays", REPLAYS],
  ])
    for (const [name, server] of Object.entries(servers))
      measurements[`${name}, ${what}, 2 ms away`] = () =>
        wrk(server, token, { connections: 64, seconds, ...options });
  const loads = await interleave(rounds, measurements);
  for (const server of Object.values(servers)) await server.stop();
  link.close();
  await cluster.crash();
  return loads;
}

export const peers = async (options) => ({
  ...(await besideNginx(options)),
  ...(await atADistance(options)),
});
