// Databases that are set up in other ways than the usual one.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { Cluster } from "../support/cluster.js";
import { startPgbouncer } from "../support/pgbouncer.js";
import { importOf, medication, put } from "../support/requests.js";
import { client, insist, listAll, root, times } from "../support/semel.js";

const cluster = await (await Cluster.create()).initialise();
after(() => cluster.crash());

async function serve(t, site, token, ...flags) {
  const replica = await site.serve(...flags);
  t.after(() => replica.stop());
  return client(replica, token);
}

async function pooled(t, site, options) {
  const pooler = await startPgbouncer(site.url, options);
  t.after(() => pooler.stop());
  return pooler.url;
}

const ROUTES = { directly: (t, site) => site.url, "through PgBouncer": pooled };

for (const [route, urlOf] of Object.entries(ROUTES)) {
  test(`a new schema ahead on the search path changes nothing, ${route}`, async (t) => {
    const site = await cluster.site();
    const token = await site.token();
    const flags = ["--database-url", await urlOf(t, site)];
    const running = await serve(t, site, token, ...flags);
    const writes = [put("k"), medication()];
    for (const write of writes) assert.equal((await running(...write)).status, 201);

    await site.sql("CREATE SCHEMA AUTHORIZATION current_user");
    const started = await serve(t, site, token, ...flags);
    const tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_user";
    assert.deepEqual(await site.sql(tables), []);

    // Only a pinned schema keeps new connections away from tables of the same names.
    for (const table of ["envelope", "record", "identity", "account", "token"])
      await site.sql(`CREATE TABLE ${site.role}.${table} (LIKE public.${table} INCLUDING ALL)`);
    await cluster.terminate(site);
    for (const call of [running, started]) {
      for (const write of writes) assert.equal((await insist(call, ...write)).status, 200);
      assert.equal((await listAll(call, "/medications")).length, 1);
    }
  });

  test(`two installations on the search path are refused, ${route}`, async (t) => {
    const site = await cluster.site();
    await site.token();
    await site.sql(`CREATE SCHEMA AUTHORIZATION current_user;
      ${readFileSync(`${root}/sql/migrations/0001_initial.sql`, "utf8")}
      CREATE TABLE schema_migration (LIKE public.schema_migration INCLUDING ALL);
      INSERT INTO schema_migration (version) VALUES (1)`);
    const flags = ["--listen", "127.0.0.1:0", "--database-url", await urlOf(t, site)];
    const { code, stderr } = await site.attemptFor(10000, "serve", ...flags);
    assert.equal(code, 1);
    for (const part of [/installations/, /public/, new RegExp(site.role)])
      assert.match(stderr, part);
  });
}

test("an installation that has dropped off the search path is still found", async (t) => {
  const site = await cluster.site();
  await site.sql("CREATE SCHEMA AUTHORIZATION current_user");
  const token = await site.token();
  assert.equal((await (await serve(t, site, token))(...put("k"))).status, 201);
  await site.sql(`ALTER SCHEMA ${site.role} RENAME TO elsewhere`);
  assert.equal((await (await serve(t, site, token))(...put("k"))).status, 200);
});

test("over TLS, answers of every size arrive, though they come in large records", async (t) => {
  const site = await cluster.site();
  const token = await site.token();
  const url = await pooled(t, site, { tls: true, pkt_buf: 16384 });
  // A read falls short when the rest of a row and the last TLS record overfill libpq's 16 kB.
  const entries = times(80, (value) => ({
    note: "n".repeat((value * 1237) % 6000),
    externalId: `w${value}`,
    type: "weight",
    value,
    unit: "kg",
    measuredAt: new Date(value * 36e5),
  }));
  await (
    await serve(t, site, token)
  )("POST", "/ingest/measurements", { entries });
  const call = await serve(t, site, token, "--database-url", url);
  for (let limit = 1; limit <= entries.length; limit++) {
    const { status, data } = await call("GET", `/measurements?limit=${limit}`);
    assert.deepEqual([status, data?.records.length], [200, limit]);
  }
});

test("a large account is erased in spite of the role's statement_timeout", async (t) => {
  const site = await cluster.site();
  const token = await site.token();
  const loader = await serve(t, site, token);
  assert.equal((await loader(...importOf(12000))).data.counts.inserted, 12000);
  // On any machine the erasure now takes over a second.
  await site.sql(`CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN PERFORM pg_sleep(0.01); RETURN OLD; END';
    CREATE TRIGGER dawdle BEFORE DELETE ON record
      FOR EACH ROW WHEN (OLD.born % 100 = 0) EXECUTE FUNCTION dawdle();
    ALTER ROLE current_user SET statement_timeout = '1s'`);
  assert.equal((await (await serve(t, site, token))("DELETE", "/account")).status, 200);
  assert.deepEqual(await site.sql("SELECT FROM record UNION SELECT FROM identity"), []);
});

test("a LATIN1 database holds any text, and text that it cannot look up is no 503", async (t) => {
  const site = await cluster.site("ENCODING LATIN1 TEMPLATE template0");
  site.tenant = "Müller";
  const call = await serve(t, site, await site.token(undefined, "--actor", "alice"));
  const name = "薬 💊";
  assert.equal((await call("POST", "/medications", { name, externalId: name })).status, 201);
  assert.equal((await listAll(call, "/medications"))[0].name, name);
  assert.equal((await call(...put(name))).data.result, `r-${name}`);
  assert.match(await site.semel("token", "list"), /Müller/);

  assert.equal((await call("DELETE", `/tokens/${encodeURIComponent("薬")}`)).status, 404);
  const path = `/import?timeZone=${encodeURIComponent("Asia/東京")}`;
  assert.equal((await call("POST", path, "medication,takenAt\nA,2026-03-01 08:00\n")).status, 422);
  const { code, stderr } = await site.attempt("token", "create", "--tenant", "薬", "--scope", "gc");
  assert.equal(code, 1);
  assert.match(stderr, /encoding/);
});

test("a standby that PgBouncer still calls the primary is refused, and the cause is named", async (t) => {
  const demoted = await (await Cluster.create()).initialise();
  t.after(() => demoted.discard());
  const site = await demoted.site();
  const list = (url) => site.attempt("token", "list", "--database-url", url);
  const url = await pooled(t, site, { server_login_retry: 1 });
  assert.equal((await list(url)).code, 0);

  await demoted.crash();
  writeFileSync(`${demoted.data}/standby.signal`, "");
  await demoted.start();
  const { code, stderr } = await list(url);
  assert.equal(code, 1);
  assert.match(stderr, /takes a standby for the primary; restart each pooler/);

  const onPurpose = await list(`${site.url}?target_session_attrs=any`);
  assert.equal(onPurpose.code, 0, onPurpose.stderr);
});
