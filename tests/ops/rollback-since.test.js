// What commands write on a restored copy must not pass for the last write before the loss.
import assert from "node:assert/strict";
import { test } from "node:test";
import { buildRelease } from "../support/release.js";
import { dump, recover, restore } from "../support/rollback.js";
import { Site } from "../support/semel.js";

async function assertMissingSince(site, latest) {
  const { found, missingSince } = await recover(site);
  assert.equal(found, "restored_copy");
  assert.ok(Date.parse(missingSince) <= latest, missingSince);
}

test("a token that is made before the recovery does not move missingSince", async () => {
  const site = await Site.fresh();
  await site.token();
  const path = await dump(site);
  const dumpedAt = Date.now();
  await restore(site, path);
  await site.token();
  await assertMissingSince(site, dumpedAt);
});

test("nor does the migration of an older dump", async () => {
  const released = await Site.fresh(undefined, await buildRelease());
  await released.token();
  const lastWrite = Date.now();
  const site = new Site(released.url, released.keyring);
  await site.semel("migrate");
  await restore(site, await dump(site));
  await assertMissingSince(site, lastWrite);
});
