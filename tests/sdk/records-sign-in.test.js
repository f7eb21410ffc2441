// The offline client under a real provider's tokens, and as a carer.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { memoryStorage, openStore } from "../../clients/typescript/dist/records/index.js";
import { Issuer } from "../support/issuer.js";
import { client, Site, unique, until } from "../support/semel.js";

const site = Site.shared();
let issuer, replica, admin;

before(async () => {
  issuer = await Issuer.open();
  [replica, admin] = await Promise.all([site.serve(...issuer.flags(site.tenant)), site.token()]);
});
after(() => (issuer.close(), replica.stop()));

const signIn = async (person) => (await issuer.signIn(person)).access_token;
const open = (more) =>
  openStore({ url: replica.url, storage: memoryStorage(), autoSync: false, ...more });
const failureOf = (store) => store.sync().catch(({ code }) => code);

async function withDose(store) {
  const { id: medicationId } = await store.medications.create({ name: "Ramipril" });
  const dose = await store.intakes.create({ medicationId, amount: 5 });
  await store.sync();
  return dose;
}

test("a carer whose grant ends loses the copy, and is shown what did not arrive", async () => {
  const [actorId, subject] = [unique("alice-"), unique("carol-")];
  const call = client(replica, await signIn(actorId), actorId);
  const grant = () => call("POST", "/grants", { subject, scopes: ["read", "write"] });
  const { data } = await grant();
  const store = await open({ token: await signIn(subject), actorId });
  const { id } = await withDose(store);
  await call("DELETE", `/grants/${data.id}`);
  const carer = client(replica, await signIn(subject), actorId);
  await until(async () => (await carer("GET", "/intakes")).status === 403, "the revocation");

  await store.intakes.update(id, { amount: 6 });
  assert.equal(await failureOf(store), "forbidden");
  const [conflict] = store.conflicts();
  assert.deepEqual(
    [store.intakes.list(), conflict.reason, conflict.mine.amount],
    [[], "refused", 6],
  );

  await grant();
  await until(async () => !(await failureOf(store)), "the new grant");
  await store.resolve(conflict, "mine");
  await store.sync();
  assert.equal((await call("GET", "/intakes")).data.records[0].amount, 6);
});

test("an erasure drops the copy, whether or not its user signs in again", async () => {
  const sub = unique("alice-");
  const old = issuer.forge({ sub, iat: Math.floor(Date.now() / 1000) - 60 });
  const fresh = () => issuer.forge({ sub, iat: Math.ceil(Date.now() / 1000) + 1 });
  const back = await open({ token: ({ refused }) => (refused ? fresh() : old) });
  const gone = await open({ token: ({ refused }) => (refused ? assert.fail("signed out") : old) });
  await withDose(back);
  await gone.sync();
  assert.equal(gone.intakes.list().length, 1);
  const headers = { "idempotency-key": unique("erase-") };
  await client(replica, admin, sub)("DELETE", "/account", undefined, headers);
  await until(async () => (await failureOf(gone)) === "no_token", "the refusal");
  await back.sync();
  assert.deepEqual([back.intakes.list(), gone.intakes.list()], [[], []]);
  await withDose(back);
  assert.equal(back.intakes.list().length, 1);
});
