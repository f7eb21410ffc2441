// The commands on the pages about claims, run as they stand.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import {
  abandon,
  expectData,
  expectError,
  HOLD,
  overRest,
  WITH_CLAIMS,
} from "../support/claims.js";
import { client, root, run, Site } from "../support/semel.js";

const replica = await Site.shared().serve();
after(() => replica.stop());

async function newTenant() {
  const token = await Site.shared().token(WITH_CLAIMS);
  const env = { PATH: process.env.PATH, SEMEL_URL: replica.url, SEMEL_TOKEN: token };
  const follow = (page, from = "") => {
    const text = readFileSync(`${root}/docs/${page}`, "utf8");
    const blocks = [...text.slice(text.indexOf(from)).matchAll(/```sh\n([^`]*)```/g)];
    return run("sh", ["-ec", blocks.map((match) => match[1]).join("")], { env });
  };
  return { follow, op: overRest(client(replica, token)) };
}

test("the runbook settles the oldest unknown outcome", async () => {
  const { follow, op } = await newTenant();
  for (const key of ['the "oldest" key', "newer"])
    await abandon(op, key, { ...HOLD, holder: "pod-7" });
  assert.match(await follow("runbook.md"), /"pod-7"[^]*"completed"/);
  await expectData(op("claim", 'the "oldest" key'), 200, { result: { paid: true } });
  await expectError(op("claim", "newer"), 409, "outcome_unknown");
});

test("the examples of claims end in a replay, a list and a batch, which erasure's wipes", async () => {
  const { follow, op } = await newTenant();
  assert.match(
    await follow("claims.md"),
    /"replayed":false[^]*"replayed":true[^]*"claims":\[][^]*"status":201[^]*"status":200/,
  );
  await follow("moving-data.md", "## Erasure");
  await expectError(op("get", "order-18", { method: "charge" }), 410, "erased");
});
