// Settings, default privileges and neighbours that a database may have before Semel comes.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { expectData } from "../support/claims.js";
import { Cluster } from "../support/cluster.js";
import { buildRelease } from "../support/release.js";
import { dose, medication, put } from "../support/requests.js";
import { dump, recover, restore } from "../support/rollback.js";
import { client, Site, times, unique, until } from "../support/semel.js";

const cluster = await (await Cluster.create()).initialise();
after(() => cluster.discard());
await cluster.sql("CREATE ROLE anon; CREATE ROLE serving LOGIN");

async function configure(name, value) {
  await cluster.sql(`ALTER SYSTEM SET ${name} = ${value}`);
  await cluster.sql("SELECT pg_reload_conf()");
  await until(async () => (await cluster.sql(`SHOW ${name}`))[0][name] === value, name);
}

async function assertServes(site, ...flags) {
  const [token, replica] = [await site.token(), await site.serve(...flags)];
  for (const request of [put(unique("key-")), medication(), dose(1)])
    assert.ok((await client(replica, token)(...request)).data, replica.readLog());
  await replica.stop();
  return replica.readLog();
}

test("fsync=off is refused unless the storage is trusted, and full_page_writes=off is told", async () => {
  const site = await cluster.site();
  await configure("fsync", "off");
  const { code, stderr } = await site.attemptFor(20000, "serve", "--listen", "127.0.0.1:0");
  assert.deepEqual([code, /fsync=off.*--trust-storage/.test(stderr)], [1, true], stderr);
  await assertServes(site, "--trust-storage");
  await configure("fsync", "on");
  await configure("full_page_writes", "off");
  assert.match(await assertServes(site), /database_unsafe.*full_page_writes=off/);
  await configure("full_page_writes", "on");
});

async function generousSite() {
  const site = await cluster.site();
  await site.sql(`ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon;
                  ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO PUBLIC;
                  CREATE TABLE neighbour ()`);
  return site;
}

const openTo = async (site, role) =>
  (
    await site.sql(`SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND
      has_table_privilege('${role}', schemaname || '.' || tablename, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')`)
  ).map(({ tablename }) => tablename);

test("default privileges reach no table of a new installation, or of a restored one", async () => {
  const site = await generousSite();
  await site.semel("migrate");
  assert.deepEqual(await openTo(site, "anon"), ["neighbour"]);
  await restore(site, await dump(site));
  await recover(site);
  assert.deepEqual(await openTo(site, "anon"), ["neighbour"]);
});

test("an upgrade takes them back, keeps a serving role and its cursors, and is no rollback", async () => {
  const site = await generousSite();
  const released = new Site(site.url, site.keyring, await buildRelease());
  const [token, older] = [await released.token(), await released.serve()];
  const { id, version } = (await client(older, token)(...medication())).data.record;
  const { cursor } = (await client(older, token)("GET", "/changes")).data;
  await older.stop();
  assert.ok((await openTo(site, "anon")).includes("envelope"));
  await site.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO serving");
  await site.semel("migrate");
  assert.deepEqual(await openTo(site, "anon"), ["neighbour"]);

  const replica = await site.serve("--database-url", site.url.replace(site.role, "serving"));
  const call = client(replica, token);
  const editing = call(
    "PATCH",
    `/medications/${id}`,
    { name: "B" },
    { "if-match": `"${version}"` },
  );
  await expectData(editing, 200, { version: version + 1 });
  assert.equal((await expectData(call("GET", `/changes?since=${cursor}`), 200)).changes.length, 1);
  await replica.stop();
});

test("an application's own tables are no obstacle, and stay as they are", async () => {
  const site = await cluster.site();
  await site.sql(`CREATE TABLE account AS SELECT 'theirs' AS name; CREATE TYPE token AS ENUM ('a');
                  CREATE TABLE schema_migration AS SELECT 99 AS version`);
  await Promise.all(times(3, () => site.semel("migrate")));
  await assertServes(site);
  assert.deepEqual(await site.sql("TABLE public.account"), [{ name: "theirs" }]);
  assert.equal((await site.sql("TABLE semel.record")).length, 2);
  await site.sql("DROP TABLE account, schema_migration; DROP TYPE token");
  assert.equal(JSON.parse(await site.semel("migrate")).applied, 0);
});
