// A replica finds medications by name as they are now, though another replica changes them and
// tells it nothing.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { client, Site, unique } from "../support/semel.js";

async function both() {
  const site = Site.shared();
  const token = await site.token();
  const replicas = [await site.serve(), await site.serve()];
  after(() => Promise.all(replicas.map((replica) => replica.stop())));
  return (actor) => replicas.map((replica) => client(replica, token, actor));
}
const clientsOf = await both();

/** A new account. `change` goes to one replica, and `find` sends the other a dose by name. */
function account() {
  const [other, current] = clientsOf(unique("actor-"));
  const change = async (...request) => {
    const answer = await other(...request);
    assert.ok(answer.status < 300, answer.text);
    return answer;
  };
  // Namesakes are ambiguous only if their strengths differ.
  let milligrams = 0;
  const create = async (name, externalId = unique("m-")) =>
    (await change("POST", "/medications", { name, externalId, dose: `${++milligrams} mg` })).data
      .record.id;
  const find = async (medicationName) => {
    const body = { medicationName, externalId: unique("d-") };
    const { data, code } = await current("POST", "/ingest/bridge", body);
    return code ?? data.record.medicationId;
  };
  return { other, current, change, create, find };
}

test("a medication that another replica creates is found", async () => {
  const { create, find } = account();
  assert.equal(await find("A"), "medication_not_found");
  const id = await create("A");
  assert.equal(await find("a"), id);
  await create("A");
  assert.equal(await find("A"), "medication_ambiguous");
});

test("a name that another replica gives to another medication follows", async () => {
  const { change, create, find } = account();
  const [first, second] = [await create("A"), await create("B")];
  assert.equal(await find("A"), first);
  await change("PATCH", `/medications/${first}`, { name: "C" });
  assert.deepEqual([await find("A"), await find("C")], [first, first]);
  await change("PATCH", `/medications/${second}`, { name: "A" });
  assert.deepEqual([await find("A"), await find("B")], [second, second]);
  await change("PATCH", `/medications/${first}`, { name: "A" });
  assert.equal(await find("A"), "medication_ambiguous");
});

test("a medication that another replica deletes gives way to a live one", async () => {
  const { change, create, find } = account();
  const [first, second] = [await create("A"), await create("A")];
  assert.equal(await find("A"), "medication_ambiguous");
  await change("DELETE", `/medications/${first}`);
  assert.equal(await find("A"), second);
});

// Naming it is no change, so the account's counter and the record's stay as they are.
test("a tombstone that another replica names is found", async () => {
  const { other, change, find } = account();
  await change("POST", "/ingest/deletions", { entries: [{ kind: "medication", externalId: "m" }] });
  const [{ id }] = (await change("GET", "/changes")).data.changes;
  assert.equal(await find("A"), "medication_not_found");
  assert.equal((await other("POST", "/medications", { name: "A", externalId: "m" })).status, 410);
  assert.equal(await find("A"), id);
});

test("names go when another replica erases, and return when it restores", async () => {
  const { change, create, find } = account();
  const first = await create("A");
  const backup = (await change("GET", "/backup")).text;
  await change("PATCH", `/medications/${first}`, { name: "B" });
  assert.equal(await find("B"), first);

  await change("DELETE", "/account");
  await change("POST", "/restore", backup);
  assert.deepEqual([await find("A"), await find("B")], [first, "medication_not_found"]);

  await change("DELETE", "/account");
  assert.equal(await find("A"), "medication_not_found");
  const second = await create("A");
  assert.equal(await find("A"), second);
});

test("an import finds a medication that another replica has created", async () => {
  const { current, create, find } = account();
  assert.equal(await find("A"), "medication_not_found");
  const id = await create("A");
  await current("POST", "/import", "medication,takenAt\nA,2023-03-01T08:00:00Z\n");
  const { records } = (await current("GET", "/intakes")).data;
  assert.deepEqual(
    records.map(({ medicationId }) => medicationId),
    [id],
  );
});

test("a medication that only a dry run created is not found", async () => {
  const { current, create, find } = account();
  const id = await create("A");
  assert.equal(await find("A"), id);
  const file = "medication,takenAt\nB,2023-03-01T08:00:00Z\n";
  assert.equal((await current("POST", "/import?dryRun=true", file)).status, 200);
  await create("C");
  assert.equal(await find("B"), "medication_not_found");
});
