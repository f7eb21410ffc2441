// Grants to carers, and the list of accounts, on two replicas.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { Issuer } from "../support/issuer.js";
import { client, hold, Site, sleep, unique, until } from "../support/semel.js";

const MEDICATION = { name: "Metformin", externalId: "med-1" };
const actorsOf = ({ data }) => data.accounts.map(({ actorId }) => actorId).sort();
let site, issuer, one, other, admin;

before(async () => {
  [site, issuer] = await Promise.all([Site.fresh(), Issuer.open()]);
  admin = await site.token();
  const flags = [...issuer.flags(site.tenant), "--oidc-scopes", "read,write,account"];
  [one, other] = await Promise.all([site.serve(...flags), site.serve(...flags)]);
});
after(async () => (await Promise.all([one.stop(), other.stop()]), issuer.close()));

async function person() {
  const name = unique("person-");
  const { access_token: token } = await issuer.signIn(name);
  const as = ({ name }, replica = one) => client(replica, token, name);
  return { name, token, as, call: as({ name }) };
}

async function family(scopes, more) {
  const [alice, carol] = [await person(), await person()];
  await alice.call("POST", "/medications", MEDICATION);
  const grant = await alice.call("POST", "/grants", { subject: carol.name, scopes, ...more });
  assert.equal(grant.status, 201, grant.text);
  return { alice, carol, grant: grant.data };
}

/** Resolves once the stream is open, to a promise of its end. */
async function listen(replica, { token }, { name }) {
  const headers = { authorization: `Bearer ${token}`, "semel-actor": name };
  const response = await fetch(`${replica.url}/jmap/events?types=*&closeafter=no&ping=0`, {
    headers,
  });
  assert.equal(response.status, 200);
  return { ended: response.text() };
}

describe("carers", { concurrency: true }, () => {
  test("each sees only what they should", async () => {
    const { alice, carol } = await family(["read", "write"]);
    const bob = await person();
    const dose = { medicationName: "Metformin", externalId: "dose-1" };
    const { record } = (await carol.as(alice)("POST", "/ingest/bridge", dose)).data;
    const { versions } = (await alice.call("GET", `/intakes/${record.id}/history`)).data;
    assert.equal(versions[0].byName, carol.name);
    assert.deepEqual((await carol.call("GET", "/intakes")).data.records, []);
    for (const call of [bob.as(alice), carol.as(bob), alice.as(carol)])
      assert.equal((await call("GET", "/intakes")).status, 403);
    assert.deepEqual(
      actorsOf(await carol.call("GET", "/accounts")),
      [alice.name, carol.name].sort(),
    );
    assert.deepEqual(actorsOf(await alice.call("GET", "/accounts")), [alice.name]);
    assert.equal((await carol.call("GET", "/accounts?since=now")).status, 403);
  });

  test("a carer stays within the grant, and a device's token grants nothing", async () => {
    const { alice, carol, grant } = await family(["read"]);
    const further = { subject: "mallory", scopes: ["read"] };
    const refused = [
      ["POST", "/medications", { ...MEDICATION, externalId: "med-2" }],
      ["POST", "/grants", further],
      ["GET", "/grants"],
      ["DELETE", `/grants/${grant.id}`],
      ["DELETE", "/account"],
      ["GET", "/backup"],
    ];
    for (const request of refused)
      assert.equal((await carol.as(alice)(...request)).status, 403, request.join(" "));
    assert.equal((await carol.call("DELETE", `/grants/${grant.id}`)).status, 404);
    const device = await site.token("read,write", "--actor", alice.name);
    assert.equal((await client(one, device, alice.name)("POST", "/grants", further)).status, 403);
    const stranger = await new Site(site.url, site.keyring).token();
    assert.deepEqual((await client(one, stranger, alice.name)("GET", "/grants")).data.grants, []);
  });

  test("a revocation reaches the other replica and open streams", async () => {
    const { alice, carol, grant } = await family(["read"]);
    for (const replica of [one, other])
      assert.equal((await carol.as(alice, replica)("GET", "/medications")).status, 200);
    const { ended } = await listen(other, carol, alice);
    const own = await listen(other, alice, alice);
    let ownHasEnded = false;
    own.ended.then(() => (ownHasEnded = true));
    assert.equal((await alice.call("DELETE", `/grants/${grant.id}`)).status, 200);
    assert.equal((await carol.as(alice)("GET", "/medications")).status, 403);
    await ended;
    await sleep(4000);
    assert.equal((await carol.as(alice, other)("GET", "/medications")).status, 403);
    assert.equal(ownHasEnded, false);
    await alice.call("DELETE", "/account");
    await own.ended;
  });

  test("a carer who waits is never told to sign in again by a change of the grant", async () => {
    const { alice, carol, grant } = await family(["read"]);
    const call = carol.as(alice);
    const { cursor } = (await call("GET", "/changes")).data;
    const waitThrough = async (...change) => {
      const waiting = call("GET", `/changes?since=${cursor}&waitMs=30000`);
      await sleep(300);
      await alice.call(...change);
      return waiting;
    };
    const renewed = await waitThrough("POST", "/grants", { subject: carol.name, scopes: ["read"] });
    assert.deepEqual([renewed.status, renewed.data?.changes], [200, []]);
    assert.equal((await waitThrough("DELETE", `/grants/${grant.id}`)).status, 403);
  });

  test("JMAP's session tells a carer from the account's owner", async () => {
    const { alice, carol } = await family(["read"]);
    for (const who of [alice, carol]) {
      const { username, accounts } = (await who.as(alice)("GET", "/.well-known/jmap")).json;
      const [{ name, isPersonal }] = Object.values(accounts);
      assert.deepEqual([username, name, isPersonal], [who.name, alice.name, who === alice]);
    }
  });

  test("a grant ends at its expiry, and with either account", async () => {
    const brief = await family(["read"], { expiresAt: new Date(Date.now() + 8000).toISOString() });
    for (const leaver of ["alice", "carol"]) {
      const people = await family(["read"]);
      assert.equal((await people.carol.as(people.alice)("GET", "/medications")).status, 200);
      assert.equal((await people[leaver].call("DELETE", "/account")).data.counts.grants, 1);
      const { status, json } = await people.carol.as(people.alice)("GET", "/medications");
      assert.deepEqual(
        [status, json.details.reason],
        leaver === "alice" ? [403, "no_grant"] : [401, "erased"],
      );
    }
    const read = () => brief.carol.as(brief.alice)("GET", "/medications");
    await until(async () => {
      const { status } = await read();
      assert.notEqual(status, 401);
      return status === 403;
    }, "the grant's end");
    assert.deepEqual(actorsOf(await brief.carol.call("GET", "/accounts")), [brief.carol.name]);
  });

  test("doses are listed by outcome", async () => {
    const { alice } = await family(["read"]);
    for (const outcome of ["taken", "missed", "skipped"]) {
      const dose = { medicationName: "Metformin", externalId: `dose-${outcome}`, outcome };
      await alice.call("POST", "/ingest/bridge", { ...dose, scheduledFor: "2026-03-01T08:00:00Z" });
    }
    for (const wanted of ["taken", "missed"]) {
      const { records } = (await alice.call("GET", `/intakes?outcome=${wanted}`)).data;
      assert.deepEqual(
        records.map(({ outcome }) => outcome),
        [wanted],
      );
    }
  });
});

test("a tenant's accounts are paged, followed, and gone once erased", async () => {
  const tenant = new Site(site.url, site.keyring);
  const token = await tenant.token();
  const write = (actor, externalId = unique("med-")) =>
    client(one, token, actor)("POST", "/medications", { name: "Metformin", externalId });
  const list = (query = "") => client(other, token)("GET", `/accounts?${query}`);
  for (const actor of ["ann", "ben", "cy"]) await write(actor, "med-1");
  const first = await list("limit=2&cursor=&since=");
  const last = await list(`limit=2&cursor=${first.data.cursor}`);
  assert.deepEqual([...actorsOf(first), ...actorsOf(last)].sort(), ["ann", "ben", "cy"]);
  assert.deepEqual([first.data.since, last.data.cursor], [null, null]);

  await write("ann", "med-1");
  assert.deepEqual(actorsOf(await list(`since=${last.data.since}`)), []);
  const waiting = list(`since=${last.data.since}&waitMs=30000`);
  await sleep(300);
  await write("ben");
  const { since } = (await waiting).data;
  assert.deepEqual(actorsOf(await waiting), ["ben"]);
  assert.equal((await client(one, admin)("GET", `/accounts?since=${since}`)).status, 422);

  // A change that began before a list, and commits after it.
  const slow = await hold(site.url, "UPDATE listed_account SET changed_by = pg_current_xact_id()");
  const during = await list(`since=${since}`);
  await slow.query("COMMIT");
  await slow.end();
  assert.deepEqual(actorsOf(during), []);
  assert.equal(actorsOf(await list(`since=${during.data.since}`)).length, 3);

  await client(one, token, "cy")("DELETE", "/account");
  assert.deepEqual(actorsOf(await list()), ["ann", "ben"]);
});

test("grants and actors are sealed, and outlast a rotation", async () => {
  const { alice, carol } = await family(["read"]);
  const cells =
    "SELECT encode(cell, 'escape') AS cell FROM carer UNION SELECT encode(cell, 'escape') FROM listed_account";
  assert.ok((await site.sql(cells)).every(({ cell }) => !cell.includes("person-")));
  await Promise.all([one.stop(), other.stop()]);
  await site.semel("keys", "activate", await site.semel("keys", "add"));
  await site.semel("reseal");
  await site.semel("keys", "retire", site.firstKey);
  one = other = await site.serve(...issuer.flags(site.tenant));
  assert.equal((await carol.as(alice)("GET", "/medications")).data.records.length, 1);
  assert.ok(actorsOf(await client(one, admin)("GET", "/accounts")).includes(alice.name));
});
