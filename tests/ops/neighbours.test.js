// An upgrade in a schema where an application has taken the names of the new tables.
import assert from "node:assert/strict";
import { test } from "node:test";
import { expectData } from "../support/claims.js";
import { buildRelease } from "../support/release.js";
import { dose, medication } from "../support/requests.js";
import { recover } from "../support/rollback.js";
import { client, Site } from "../support/semel.js";

async function refusedUpgrade(theirs) {
  const released = await Site.fresh(undefined, await buildRelease());
  const [token, older] = [await released.token(), await released.serve()];
  await expectData(client(older, token)(...medication()), 201);
  await released.sql(theirs);
  const site = new Site(released.url, released.keyring);
  const { code, stderr } = await site.attempt("migrate");
  assert.equal(code, 1);
  await expectData(client(older, token)(...dose(1)), 201);
  await older.stop();
  return { site, token, stderr };
}

async function assertUpgrades(site, token) {
  const replica = await site.serve();
  await expectData(client(replica, token)(...dose(1)), 200, { status: "duplicate" });
  await expectData(client(replica, token)(...dose(2)), 201);
  await replica.stop();
}

test("it names all of them, and the statements that it prints are a way out", async () => {
  const { site, token, stderr } = await refusedUpgrade(`CREATE TYPE history AS ENUM ('a');
    CREATE TABLE import AS SELECT 'theirs' AS name`);
  assert.match(stderr, /nothing was changed: Semel needs the names history, import, which/);
  await site.sql(stderr.slice(stderr.indexOf("BEGIN;")));
  await assertUpgrades(site, token);
  assert.deepEqual(await site.sql("TABLE public.import"), [{ name: "theirs" }]);
});

test("so is a new name, and recover does not depend on the key that the table keeps", async () => {
  const { site, token, stderr } = await refusedUpgrade("CREATE TABLE history (id int PRIMARY KEY)");
  assert.match(stderr, /the names history, which/);
  await site.sql("ALTER TABLE history RENAME TO theirs");
  await assertUpgrades(site, token);
  await site.sql("DROP TABLE theirs");
  assert.equal((await recover(site)).found, "nothing");
});
