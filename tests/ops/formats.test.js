// What each released format stored must open in every later release. Add a folder for a new format,
// and never change an old one. `1`, `2` and `3` are of those formats, `2-final` is of release 0.2.0
// as it was published, and `1-and-2` was written by replicas of 0.1.0 and 0.2.0 side by side.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { startProxy } from "../support/proxy.js";
import { client, root, run, Site } from "../support/semel.js";
import { Upstream } from "../support/upstream.js";

const formats = `${root}/tests/fixtures/formats`;

/** Of today's answer, the members that the stored one has. Lists keep their length. */
function withoutAdditions(value, stored) {
  if (Array.isArray(value)) return value.map((item, i) => withoutAdditions(item, stored?.[i]));
  if (value?.constructor !== Object || stored?.constructor !== Object) return value;
  return Object.fromEntries(
    Object.keys(stored).map((name) => [name, withoutAdditions(value[name], stored[name])]),
  );
}

/** Each stored request must get its stored answer, which takes every hash and cell to match. */
async function replay(site, token, exchanges) {
  const replica = await site.serve();
  try {
    for (const { request, status, data } of exchanges) {
      const answer = await client(replica, token)(...request);
      assert.deepEqual(
        [answer.status, data && withoutAdditions(answer.data, data)],
        [status, data],
        JSON.stringify(request).slice(0, 200),
      );
    }
  } finally {
    await replica.stop();
  }
}

async function replayThroughProxy(site, { tenant, request, body }) {
  const upstream = await Upstream.open();
  const replica = await startProxy(Object.assign(site, { tenant }), upstream);
  try {
    assert.equal(String((await replica.send(request)).body), body);
  } finally {
    await Promise.all([replica.stop(), upstream.close()]);
  }
}

for (const format of readdirSync(formats)) {
  const { token, replayKeys, proxied, records } = JSON.parse(
    readFileSync(`${formats}/${format}/expected.json`, "utf8"),
  );

  test(`the database and keyring of format ${format} open`, async () => {
    const site = await Site.fresh();
    site.keyring = `${formats}/${format}/keyring`;
    await run("psql", [
      site.url,
      "-qv",
      "ON_ERROR_STOP=1",
      "-f",
      `${formats}/${format}/database.sql`,
    ]);
    // From format 3 on, a loaded dump is noticed, and is served only after a recovery.
    if (parseInt(format) >= 3)
      assert.equal(JSON.parse(await site.semel("recover")).found, "restored_copy");
    await replay(site, token, [...replayKeys, ...records]);
    if (proxied) await replayThroughProxy(site, proxied);
  });

  test(`the backup of format ${format} restores`, async () => {
    const site = await Site.fresh();
    const restore = {
      request: ["POST", "/restore", readFileSync(`${formats}/${format}/backup.jsonl`)],
      status: 200,
    };
    await replay(site, await site.token(), [restore, ...records]);
  });
}
