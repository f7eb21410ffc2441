// Proxy mode beside nginx and beside /idempotency. A second nginx is the API behind both proxies.
import assert from "node:assert/strict";
import { once } from "node:events";
import { truncateSync, writeFileSync } from "node:fs";
import http from "node:http";
import { startProxy } from "../support/proxy.js";
import { run, Site, sleep, unique } from "../support/semel.js";
import { nginx } from "../support/nginx.js";
import { fill, interleave, KEYS } from "./parts.js";
import { wrk } from "./tools.js";

const CONNECTIONS = 64;
const DOWNLOAD_BYTES = 2 ** 30;
const READER_BYTES_A_MS = 100000;
// The result that load.lua puts, so that both doors store as much.
const CHARGE =
  '{"id":"ch_3PqR7sLkdIwHu7ix0a1b2c3d","status":"succeeded","amount":1250,"currency":"EUR",' +
  '"card":{"brand":"visa","last4":"4242","expires":"2029-08"},"created":1772352000,' +
  '"receipt":"https://pay.example/receipts/8f3a2b7c9d1e4f5a","captured":true}';

async function load(server, workload, seconds, prefix = unique("k")) {
  const script = new URL("proxy.lua", import.meta.url).pathname;
  const flags = ["-t1", `-c${CONNECTIONS}`, `-d${seconds}s`, "--timeout=60s", "-s", script];
  const { url } = server.proxy ?? server;
  const output = await run("wrk", [...flags, url, "--", workload, prefix, KEYS]);
  const { broken, seconds: took, ...figures } = JSON.parse(output.split("\n").at(-1));
  assert.equal(broken, 0, output);
  if (server.logPath) truncateSync(server.logPath);
  const rate = (figures.requests - figures.refused) / took;
  return { ...figures, rate, megabytes: server.megabytes() };
}

/** Stores at least the keys 1 to KEYS under the prefix "stored". A short run is begun again. */
async function store(semel) {
  for (let seconds = 1; ;) {
    const { requests, refused } = await load(semel, "write", seconds, "stored");
    assert.equal(refused, 0);
    if (requests >= KEYS + 1000) return;
    seconds = Math.ceil((seconds * KEYS * 1.1) / requests) + 1;
  }
}

/** How far the peak memory of a new replica rises while a slow reader takes a large file. */
async function download(site, api) {
  writeFileSync(`${api.folder}/large`, "");
  truncateSync(`${api.folder}/large`, DOWNLOAD_BYTES);
  const semel = await startProxy(site, api);
  await semel.send({ target: "/" });
  const before = semel.megabytes();
  const [response] = await once(http.get(`${semel.proxy.url}/large`), "response");
  const began = performance.now();
  let received = 0;
  for await (const chunk of response) {
    received += chunk.length;
    const ahead = received / READER_BYTES_A_MS - (performance.now() - began);
    if (ahead > 20) await sleep(ahead);
  }
  assert.equal(received, DOWNLOAD_BYTES);
  const added = semel.megabytes("VmHWM") - before;
  await semel.stop();
  return added;
}

export async function proxy({ seconds, rounds }) {
  const api = await nginx(
    `location = /large {} location / { default_type application/json; return 201 '${CHARGE}'; }`,
  );
  const rival = await nginx(
    'location / { proxy_pass http://api; proxy_http_version 1.1; proxy_set_header Connection ""; }',
    `upstream api { server 127.0.0.1:${api.port}; keepalive ${CONNECTIONS}; keepalive_requests 100000000; }`,
  );
  const site = await Site.fresh();
  const token = await site.token();
  const semel = await startProxy(site, api);
  await fill(semel, token, KEYS);
  await store(semel);

  const direct = (options) => wrk(semel, token, { connections: CONNECTIONS, seconds, ...options });
  const loads = await interleave(rounds, {
    "nginx, passing through": () => load(rival, "pass", seconds),
    "passing through": () => load(semel, "pass", seconds),
    "claim-then-put pairs": () => direct({ workload: "pair", each: 0.5 }),
    "first keyed requests": () => load(semel, "write", seconds),
    "/idempotency replays": () => direct({ workload: "replay", prefix: "stored", keys: KEYS }),
    replays: () => load(semel, "replay", seconds, "stored"),
  });
  await semel.stop();
  const downloadMegabytes = await download(site, api);
  await Promise.all([rival.stop(), api.stop()]);
  await site.sql("SET client_min_messages = error; DROP SCHEMA public CASCADE");
  return { loads, downloadMegabytes };
}
