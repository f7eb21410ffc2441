// The commands on the pages about claims, run as they stand.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { abandon, expectData, expectError, overRest, WITH_CLAIMS } from "../support/claims.js";
import { binary, client, root, run, Site } from "../support/semel.js";

const replica = await Site.shared().serve();
after(() => replica.stop());

async function newTenant() {
  const token = await Site.shared().token(WITH_CLAIMS);
  const env = {
    PATH: `${dirname(binary)}:${process.env.PATH}`,
    SEMEL_URL: replica.url,
    SEMEL_TOKEN: token,
  };
  const follow = (page, from = "") => {
    const text = readFileSync(`${root}/docs/${page}`, "utf8");
    const blocks = [...text.slice(text.indexOf(from)).matchAll(/```sh\n([^`]*)```/g)];
    return run("sh", ["-ec", blocks.map((match) => match[1]).join("")], {
      env,
      cwd: process.env.SEMEL_TEST_DIR,
    });
  };
  return { follow, op: overRest(client(replica, token)) };
}

test("the runbook settles one claim, those of a report, and all of a method", async () => {
  const { follow, op } = await newTenant();
  const [charge, mail] = [{ method: "charge" }, { method: "mail" }];
  for (const key of ["order-17", "order-18", "order-19", "order-20"])
    await abandon(op, key, { ...charge, holder: "pod-7" });
  await abandon(op, "welcome", mail);
  assert.match(
    await follow("runbook.md"),
    /granted .*pod-7\n.*lapsed[^]*Resolved 2\.\nResolved 1\./,
  );
  await expectData(op("claim", "order-17", charge), 200, { result: { paid: true } });
  await expectData(op("claim", "order-18", charge), 200, { resultOmitted: true });
  await expectData(op("claim", "order-19", charge), 201);
  await expectError(op("claim", "order-20", charge), 409, "outcome_unknown");
  await expectData(op("claim", "welcome", mail), 201);
});

test("the examples of claims end in a replay, a list and a batch, and erasure's wipes only bob", async () => {
  const { follow, op } = await newTenant();
  assert.match(
    await follow("claims.md"),
    /"replayed":false[^]*"replayed":true[^]*"claims":\[][^]*"status":201[^]*"status":200/,
  );
  const bobs = { method: "charge", actorId: "bob" };
  await expectData(op("put", "order-18", { ...bobs, result: 1 }), 201);
  await follow("moving-data.md", "## Erasure");
  await expectError(op("get", "order-18", bobs), 410, "erased");
  await expectData(op("get", "order-18", { method: "charge" }), 200, { result: { paid: true } });
});
