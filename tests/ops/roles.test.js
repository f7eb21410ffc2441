// Database roles with fewer rights than the one that owns the tables.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Cluster } from "../support/cluster.js";
import { Link } from "../support/link.js";
import { dose, medication, put } from "../support/requests.js";
import { client, insist, query, Site, times, unique, until } from "../support/semel.js";

const cluster = await (await Cluster.create()).initialise();
after(() => cluster.crash());

/** A site that the superuser has installed, and the URL of a login that may only use its rows. */
async function withLogin(...statements) {
  const [database, login] = [unique("db_"), unique("app_")];
  await query(cluster.url, `CREATE DATABASE ${database}`);
  const site = await Site.fresh(cluster.url.replace(/postgres$/, database));
  const token = await site.token();
  await site.sql(`CREATE ROLE ${login}_group; CREATE ROLE ${login} LOGIN IN ROLE ${login}_group;
    GRANT SELECT, INSERT, UPDATE, DELETE
    ON secret, token, envelope, account, identity, record, schema_migration, semel_state,
       listed_account
    TO ${login}_group`);
  for (const statement of statements) await site.sql(statement.replaceAll("LOGIN", login));
  return { site, token, url: site.url.replace("semel@", `${login}@`) };
}

async function serveThroughLink(t, { site, token, url }) {
  const link = await Link.open(url);
  const replica = await site.serve("--database-url", link.url, "--database-timeout-ms", "1000");
  t.after(() => (link.close(), replica.kill()));
  return { link, replica, call: client(replica, token) };
}

test("under SET ROLE, with grants on the tables, a silent link frees its lock", async (t) => {
  const setup = await withLogin("ALTER ROLE LOGIN SET role = LOGIN_group");
  const { link, call } = await serveThroughLink(t, setup);
  await insist(call, ...medication());
  link.silenceAt(/INSERT INTO record/);
  assert.equal((await call(...dose(1))).status, 503);
  assert.equal((await call(...dose(1))).status, 201);
});

test("a role that may not look at backends keeps its connections, and logs why", async (t) => {
  const setup = await withLogin("REVOKE SELECT ON pg_stat_activity FROM PUBLIC");
  const { link, replica, call } = await serveThroughLink(t, setup);
  await insist(call, ...put("first"));
  for (const key of times(20, String)) {
    const held = link.silenceAt(/INSERT INTO envelope/, "before");
    const lost = call(...put(key));
    await held;
    link.cut();
    await lost;
    await until(async () => (await call(...put(key))).status < 300, "the retry", 20000);
  }
  assert.match(replica.readLog(), /database_error.*permission denied/);
});

test("retire refuses a database that holds no installation, even after a reseal", async () => {
  const { site } = await withLogin();
  await site.semel("keys", "activate", await site.semel("keys", "add"));
  const wrong = ["--database-url", cluster.url];
  await site.semel("reseal", ...wrong);
  const { code, stderr } = await site.attempt("keys", "retire", site.firstKey, ...wrong);
  assert.deepEqual([code, /holds no installation/.test(stderr)], [1, true], stderr);
  assert.match(await site.semel("keys", "list"), new RegExp(site.firstKey));
});
