// Once `keys retire` has succeeded, no cell under that key exists or can be committed.
import assert from "node:assert/strict";
import { copyFileSync, renameSync } from "node:fs";
import { after, test } from "node:test";
import { Cluster } from "../support/cluster.js";
import { Link } from "../support/link.js";
import { startPgbouncer } from "../support/pgbouncer.js";
import { dose, get, importOf, medication, put, restoreOf } from "../support/requests.js";
import { activateNewKey, cellsUnder, rotate, rotateBeside } from "../support/rotation.js";
import { client, insist, listAll, scratch, Site } from "../support/semel.js";

const ROWS = 1200;
const cluster = await (await Cluster.create()).initialise();
after(() => cluster.crash());

/** A replica behind a link, which does not give up on the database while a rotation runs. */
async function linked(t) {
  const site = await cluster.site();
  const token = await site.token();
  const link = await Link.open(site.url);
  const replica = await site.serve("--database-url", link.url, "--database-timeout-ms", 60000);
  t.after(() => (link.close(), replica.kill()));
  return { site, token, link, replica, call: client(replica, token) };
}

/** A new replica has only the keys that the keyring has now. */
async function freshClient(t, site, token) {
  const replica = await site.serve();
  t.after(() => replica.stop());
  return client(replica, token);
}

function copyKeyring(from, to = scratch("keyring-")) {
  copyFileSync(from, `${to}.new`);
  renameSync(`${to}.new`, to);
  return to;
}

for (const [name, load] of Object.entries({ "an import": importOf, "a restore": restoreOf }))
  test(`every record of ${name} opens after a whole rotation beside it`, async (t) => {
    const { site, token, link, call } = await linked(t);
    await call(...medication());
    const held = link.silenceAt(/INSERT INTO record/);
    const loading = insist(call, ...load(ROWS));
    await held;
    await rotateBeside(site, link);
    assert.equal((await loading).status, 200);
    assert.equal(await cellsUnder(site, site.firstKey), 0);
    assert.equal((await listAll(await freshClient(t, site, token), "/intakes")).length, ROWS);
  });

test("a replica that was frozen through a rotation stores nothing under the old key", async (t) => {
  const { site, token, link, replica, call } = await linked(t);
  const held = link.silenceAt(/INSERT INTO envelope/, "before");
  const late = call(...put("k"));
  const port = await held;
  replica.signal("SIGSTOP");
  // Its other connections would give it away.
  await cluster.terminate(site, `client_port <> ${port}`);
  await rotate(site);
  link.mend();
  replica.signal("SIGCONT");

  const { status } = await late;
  assert.equal(await cellsUnder(site, site.firstKey), 0);
  assert.ok([201, 503].includes(status));
  assert.equal((await insist(call, ...put("k"))).data.result, "r-k");
  assert.equal((await (await freshClient(t, site, token))(...get("k"))).data.result, "r-k");
});

test("behind a pooler, a replica with a stale keyring gets 503s until it has the new one", async (t) => {
  const direct = await cluster.site();
  const pooler = await startPgbouncer(direct.url);
  const site = new Site(pooler.url, direct.keyring);
  const token = await site.token();
  const next = await site.semel("keys", "add");
  const copy = copyKeyring(site.keyring);
  const stale = await site.serve("--keyring", copy);
  t.after(async () => (await stale.stop(), pooler.stop()));
  const call = client(stale, token);
  await call(...medication());
  await site.semel("keys", "activate", next);

  const refusal = await site.attempt("keys", "retire", direct.firstKey);
  assert.match(refusal.stderr, /still seals 3 cells/);
  assert.equal((await call(...put("early"))).status, 201, "a refused retire bars nobody");
  await site.semel("reseal");
  await site.semel("keys", "retire", direct.firstKey);

  const writes = [put("late"), dose(1), ["POST", "/tokens", { actorId: "a", scopes: ["read"] }]];
  for (const write of writes) assert.equal((await call(...write)).status, 503, write[1]);
  assert.equal(await cellsUnder(site, direct.firstKey), 0);
  copyKeyring(site.keyring, copy);
  for (const write of writes) assert.equal((await insist(call, ...write)).status, 201, write[1]);
});

test("a replica whose active key is retired does not start", async () => {
  const site = await cluster.site();
  await site.semel("migrate");
  const next = await site.semel("keys", "add");
  const copy = copyKeyring(site.keyring);
  await site.semel("keys", "activate", next);
  await site.semel("reseal");
  await site.semel("keys", "retire", site.firstKey);
  const flags = ["--listen", "127.0.0.1:0", "--keyring", copy];
  const { code, stderr } = await site.attemptFor(10000, "serve", ...flags);
  assert.equal(code, 1);
  assert.match(stderr, /retired/);
});

test("the first key stays barred after a second rotation", async () => {
  const site = await cluster.site();
  await site.token();
  await activateNewKey(site);
  await rotate(site);
  await rotate(site);
  await assert.rejects(
    site.sql(`UPDATE secret SET cell = overlay(cell PLACING '\\x${site.firstKey}' FROM 2)`),
    { code: "23514" },
  );
});
