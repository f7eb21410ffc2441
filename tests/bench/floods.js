// One tenant's calls, alone and beside another tenant's flood.
import assert from "node:assert/strict";
import { restoreOf } from "../support/requests.js";
import { client, Site, sleep, times, unique } from "../support/semel.js";
import { open } from "./parts.js";
import { median, wrk } from "./tools.js";

const EXPORTED_DOSES = 20000;
const WARMING_MS = 500;

/** Keeps that many exports of one device going, until `seconds` are over. */
function exportsOf(semel, token, count, seconds) {
  const signal = AbortSignal.timeout(seconds * 1000);
  const headers = { authorization: `Bearer ${token}` };
  const one = async () => {
    while (!signal.aborted) {
      const response = await fetch(`${semel.url}/export`, { headers, signal });
      await response.arrayBuffer();
      if (!response.ok) await sleep(100);
    }
  };
  return Promise.all(times(count, () => one().catch((error) => assert.ok(signal.aborted, error))));
}

async function probe(send, seconds) {
  const waits = [];
  let refused = 0;
  for (const end = performance.now() + seconds * 1000; performance.now() < end; await sleep(10)) {
    const start = performance.now();
    const { status } = await send();
    assert.ok(status === 503 || (status >= 200 && status < 300), `status ${status}`);
    refused += status === 503;
    waits.push(performance.now() - start);
  }
  return { p50: median(waits), calls: waits.length, refused };
}

export async function floods({ seconds }) {
  const { site, token, semel, close } = await open();
  assert.equal((await client(semel, token)(...restoreOf(EXPORTED_DOSES))).status, 200);
  const device = await site.token("read", "--actor", "alice");
  const other = await new Site(site.url, site.keyring).token();
  const erase = () => client(semel, other, unique("a"))("DELETE", "/account");
  const put = () =>
    client(semel, other)("POST", "/idempotency", {
      op: "put",
      method: "m",
      key: unique("k"),
      result: 1,
    });
  const longer = seconds + 1;
  const cases = {
    "an erasure beside 8 exports": [erase, () => exportsOf(semel, device, 8, longer)],
    "an erasure beside 80 exports": [erase, () => exportsOf(semel, device, 80, longer)],
    "a put beside 64 connections of full batches": [
      put,
      () => wrk(semel, token, { workload: "full", connections: 64, seconds: longer }),
    ],
  };
  const results = {};
  for (const [name, [send]] of Object.entries(cases))
    results[name] = { alone: await probe(send, seconds) };
  for (const [name, [send, flood]] of Object.entries(cases)) {
    const flooding = flood();
    await sleep(WARMING_MS);
    results[name].beside = await probe(send, seconds);
    await flooding;
  }
  await close();
  return results;
}
