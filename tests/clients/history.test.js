// A record keeps its past, and a dose the strength that it was taken at.
import assert from "node:assert/strict";
import { test } from "node:test";
import { exported, readSheet } from "../support/exports.js";
import { app, entryOf, hour, ifMatch, PLURALS } from "../support/records.js";
import { rotate } from "../support/rotation.js";
import { client, Site, times, unique } from "../support/semel.js";
import { account, doors, site } from "./doors.js";

async function open() {
  const own = await account();
  return { ...own, ...app(own.rest) };
}

const versionsOf = async (own, plural, { id }) =>
  (await own.must("GET", `/${plural}/${id}/history`)).versions;
const actions = (versions) => versions.map(({ action }) => action);
const EDITS = {
  medications: { name: "Renamed" },
  intakes: { amount: 50 },
  measurements: { value: 50 },
};

for (const plural of PLURALS) {
  test(`${plural} keep what was replaced and who did it, until they are deleted`, async () => {
    const own = await open();
    const token = await site.token("write,read,tokens", "--actor", own.actor, "--name", "Nurse Å");
    const nurse = app(doors(token, own.actor).rest);
    const first = await own.add(plural, 1, { metadata: { n: 1 } });
    const path = `/${plural}/${first.id}`;
    const second = await nurse.must("PATCH", path, EDITS[plural]);
    const third = await own.add(plural, 1, { revision: 1, ifVersion: 2, metadata: { n: 3 } });
    assert.equal(first.updatedBy, first.createdBy);
    assert.notEqual(second.updatedBy, first.createdBy);
    await nurse.must("DELETE", `/tokens/${second.updatedBy}`);

    // None of these is a change.
    await own.write(plural, 1);
    await own.must("PATCH", path, {});
    await own.must("PATCH", `${path}?dryRun=true`, EDITS[plural]);
    assert.equal((await own.call("PATCH", path, EDITS[plural], ifMatch(first))).status, 412);

    const expected = [
      [third, "updated", null],
      [second, "updated", "Nurse Å"],
      [first, "created", null],
    ].map(([record, action, byName]) => {
      const { version, updatedAt: at, updatedBy: by } = record;
      return { version, action, at, by, byName, record };
    });
    assert.deepEqual(await versionsOf(own, plural, first), expected);

    await own.must("DELETE", path);
    const [deletion, ...before] = await versionsOf(own, plural, first);
    assert.deepEqual([deletion.action, deletion.by], ["deleted", first.createdBy]);
    assert.equal(deletion.record, null);
    const wiped = expected.map((version) => ({ ...version, record: null }));
    assert.deepEqual(before, wiped);
    assert.doesNotMatch((await own.call("GET", "/backup")).text, /"n":/);

    await own.add(plural, 1, { revive: true, revision: 2 });
    const revived = await versionsOf(own, plural, first);
    assert.equal(revived[0].action, "revived");
    assert.deepEqual(revived.slice(2), wiped);
  });
}

test("batches, JMAP, MCP and merges each leave their versions", async () => {
  const own = await open();
  const revisions = times(3, (revision) => entryOf("intakes", 1, { revision, amount: revision }));
  const [{ id }] = await own.batch("/ingest/intakes", ...revisions);
  await own.jmap("Intake/set", { update: { [id]: { amount: 9 } } });
  const logged = await own.mcp("log_dose", { medicationName: "Metformin", idempotencyKey: "am" });
  const other = logged.structuredContent.record;
  await own.merge("intakes", { id }, other);
  const [hidden] = await versionsOf(own, "intakes", other);
  assert.deepEqual([hidden.record.mergedInto, hidden.record.takenAt], [id, other.takenAt]);
  await own.unmerge("intakes", other);

  const versions = await versionsOf(own, "intakes", { id });
  assert.deepEqual(
    versions.map(({ action, record }) => [action, record.amount, record.mergedFrom]),
    [
      ["unmerged", 9, undefined],
      ["merged", 9, [other.id]],
      ["updated", 9, undefined],
      ["updated", 2, undefined],
      ["updated", 1, undefined],
      ["created", 0, undefined],
    ],
  );
  const ofOther = await versionsOf(own, "intakes", other);
  assert.deepEqual(actions(ofOther), ["unmerged", "merged", "created"]);
  assert.ok([...versions, ...ofOther].every(({ by }) => by === other.createdBy));
  const overJmap = await own.jmap("Intake/history", { id });
  assert.deepEqual(actions(overJmap.versions), actions(versions));
  assert.equal(overJmap.versions[0].record.takenAt, "2024-03-01T09:00:00Z");
  assert.equal((await own.jmap("Medication/history", { id })).type, "notFound");

  // Deleting a survivor wipes the past of what it stands for too.
  const survivor = await own.merge("intakes", { id }, other, ifMatch(versions[0]));
  await own.must("DELETE", `/intakes/${id}`, undefined, ifMatch(survivor));
  assert.ok((await versionsOf(own, "intakes", other)).every(({ record }) => record === null));
});

test("writes that share a transaction are each signed by their own token", async () => {
  const own = await open();
  const names = times(4, (i) => `device ${i}`);
  const tokens = await Promise.all(names.map((name) => site.token("write,read", "--name", name)));
  const { id } = await own.add("intakes", 1);
  await Promise.all(
    times(24, (i) =>
      doors(tokens[i % 4], own.actor).rest("PATCH", `/intakes/${id}`, { note: `${i}` }),
    ),
  );
  const versions = (await versionsOf(own, "intakes", { id })).slice(0, -1);
  assert.equal(versions.length, 24);
  for (const { byName, record } of versions) assert.equal(byName, names[record.note % 4]);
});

test("a history needs read, and is its own account's", async () => {
  const own = await open();
  const path = `/medications/${own.medicationId}/history`;
  assert.equal((await doors(await site.token("write"), own.actor).rest("GET", path)).status, 403);
  assert.equal((await (await open()).call("GET", path)).status, 404);
  assert.equal((await own.call("GET", `/intakes/${own.medicationId}/history`)).status, 404);
});

test("a history keeps its first version and its latest 99", async () => {
  const own = await open();
  const neighbours = [await own.add("intakes", 0, { revision: 0 })];
  const revisions = times(130, (revision) => entryOf("intakes", 1, { revision, amount: revision }));
  const [{ id }] = await own.batch("/ingest/intakes", ...revisions.slice(0, 120));
  neighbours.push(await own.add("intakes", 2));
  for (const each of neighbours) await own.must("PATCH", `/intakes/${each.id}`, { note: "x" });
  await own.batch("/ingest/intakes", ...revisions.slice(120));
  assert.deepEqual(
    (await versionsOf(own, "intakes", { id })).map(({ version }) => version),
    [...times(99, (i) => 130 - i), 1],
  );
  for (const each of neighbours) assert.equal((await versionsOf(own, "intakes", each)).length, 2);
});

test("history is sealed, and goes through rotation, backup, restore and erasure", async (t) => {
  const fresh = await Site.fresh();
  const replica = await fresh.serve();
  t.after(() => replica.stop());
  const token = await fresh.token(undefined, "--name", "kitchen-tablet");
  const [alice, bob] = ["alice", "bob"].map((actor) => app(client(replica, token, actor)));
  const rows = () => fresh.sql("SELECT label, cell FROM history");
  await alice.must("POST", "/medications", { name: "Metformin", externalId: "m" });
  const doses = await alice.batch(
    "/ingest/intakes",
    ...times(150, (i) => entryOf("intakes", i, { note: "secret-note", metadata: { n: 1.5 } })),
  );
  assert.deepEqual(await rows(), []);
  await alice.batch(
    "/ingest/intakes",
    ...times(150, (i) => entryOf("intakes", i, { revision: 1 })),
  );
  await alice.remove("intakes", 1);
  assert.equal((await rows()).length, 151);
  for (const { label, cell } of await rows())
    assert.doesNotMatch(`${label}${cell}`, /secret-note|kitchen-tablet|created/);
  const read = (own) => Promise.all([0, 1, 149].map((i) => versionsOf(own, "intakes", doses[i])));
  const before = await read(alice);

  await rotate(fresh);
  assert.deepEqual(await read(alice), before);
  const { text: backup } = await alice.call("GET", "/backup");
  const damaged = backup.replace(/"history":\[\{"version":1/, '"history":[{"version":2');
  assert.equal((await bob.call("POST", "/restore", damaged)).status, 422);
  for (const restored of [151, 0])
    assert.equal((await bob.must("POST", "/restore", backup)).restored, restored);
  assert.deepEqual(await read(bob), before);
  await alice.must("DELETE", "/account");
  assert.equal((await rows()).length, 151);
  assert.deepEqual(await read(bob), before);
  await bob.must("DELETE", "/account");
  assert.deepEqual(await rows(), []);
});

/** An account with a medication of 5 mg, and ways to see each dose's strength, oldest first. */
async function prescribed() {
  const own = await open();
  const medication = await own.add("medications", 1, { dose: "5 mg" });
  const path = `/medications/${medication.id}`;
  const take = async (takenAt, naming = { medicationName: "Drug 1" }) =>
    (await own.must("POST", "/ingest/bridge", { externalId: unique("d-"), takenAt, ...naming }))
      .record;
  async function strengths() {
    const listed = (await own.doses()).reverse().map((dose) => dose.medicationDose ?? "");
    const sheet = readSheet(await exported(own.rest, {})).map((row) => row.medicationDose);
    const { entry } = JSON.parse(await exported(own.rest, { format: "fhir" }));
    assert.equal(new Set(entry.map(({ fullUrl }) => fullUrl)).size, entry.length);
    const bundle = entry
      .filter(({ resource }) => resource.medicationReference)
      .map(({ resource }) =>
        entry.find((e) => e.fullUrl === resource.medicationReference.reference),
      )
      .map(({ resource }) => /, (.*)<\/div>/.exec(resource.text?.div)?.[1] ?? "");
    assert.deepEqual(sheet, listed);
    assert.deepEqual(bundle, listed);
    return listed.map((text) => text.replace(/ ?mg/, "")).join();
  }
  return { ...own, medication, path, take, strengths };
}

test("a change of strength holds from now, and a correction from when it says", async () => {
  const own = await prescribed();
  const old = await own.take(hour(0));
  const changed = await own.must("PATCH", own.path, { dose: "10 mg" });
  assert.equal(changed.doseSince, changed.updatedAt);
  assert.deepEqual(changed.earlierDoses, [{ dose: "5 mg", until: changed.updatedAt }]);
  assert.deepEqual(await own.read("intakes", old), old);
  assert.equal((await own.take()).medicationDose, "10 mg");
  const late = await own.take(hour(48), { medicationId: own.medication.id });
  await own.take(hour(24));
  assert.equal(await own.strengths(), "5,5,5,10");

  const { cursor } = await own.must("GET", "/changes?since=now");
  await own.must("PATCH", own.path, { doseSince: hour(48) });
  assert.equal(await own.strengths(), "5,5,10,10");
  const { changes } = await own.must("GET", `/changes?since=${cursor}`);
  assert.deepEqual(
    changes.map(({ id }) => id),
    [own.medication.id, late.id],
  );
  await own.must("PATCH", own.path, { doseSince: hour(49) });
  assert.equal(await own.strengths(), "5,5,5,10");
  await own.must("PATCH", `/intakes/${late.id}`, { takenAt: hour(50) });
  assert.equal(await own.strengths(), "5,5,10,10");
  await own.must("PATCH", own.path, { dose: "20 mg", doseSince: hour(24) });
  assert.equal(await own.strengths(), "5,20,20,20");
  const back = await own.must("PATCH", own.path, { dose: "5 mg", doseSince: hour(24) });
  assert.deepEqual([back.doseSince, await own.strengths()], [undefined, "5,5,5,5"]);
});

test("revisions, batches and JMAP change a strength the same way", async () => {
  const own = await prescribed();
  for (const i of [0, 24, 48]) await own.take(hour(i));
  const revision = (number, more) => entryOf("medications", 1, { revision: number, ...more });
  await own.batch("/ingest/medications", revision(1, { dose: "10 mg", doseSince: hour(24) }));
  await own.must("POST", "/medications", revision(2, { dose: "10 mg", doseSince: null }));
  assert.equal(await own.strengths(), "5,10,10");
  const { id } = own.medication;
  const [whole] = (await own.jmap("Medication/get", { ids: [id] })).list;
  const { updated } = await own.jmap("Medication/set", {
    update: { [id]: { ...whole, dose: "15 mg" } },
  });
  assert.equal(updated[id].dose, "15 mg");
  const logged = await own.mcp("log_dose", { medicationName: "Drug 1", idempotencyKey: "now" });
  assert.equal(logged.structuredContent.record.medicationDose, "15 mg");
  assert.equal(await own.strengths(), "5,10,10,15");

  const copy = await open();
  await copy.must("POST", "/restore", (await own.call("GET", "/backup")).text);
  assert.deepEqual(await copy.doses(), await own.doses());
  const late = await copy.add("intakes", 1, { medication: null, medicationId: id });
  assert.equal(late.medicationDose, "5 mg");
});

test("a dose keeps its strength when its medication is merged, deleted or revived", async () => {
  const own = await prescribed();
  const strong = await own.add("medications", 2, { dose: "50 mg" });
  const copy = await own.add("medications", 3, { dose: "5mg" });
  await own.take(hour(0));
  await own.take(hour(1), { medicationId: strong.id });
  await own.must("POST", `${own.path}/merge`, { from: [strong.id, copy.id] });
  await own.must("PATCH", own.path, { dose: "10 mg", doseSince: hour(1) });
  await own.take(hour(2), { medicationId: copy.id });
  assert.equal(await own.strengths(), "5,50,10");
  await own.unmerge("medications", strong);
  await own.must(
    "DELETE",
    own.path,
    undefined,
    ifMatch(await own.read("medications", own.medication)),
  );
  assert.equal(await own.strengths(), "5,50,10");
  await own.add("medications", 1, { dose: "20 mg", revive: true, revision: 1 });
  await own.must("PATCH", own.path, { dose: "30 mg" });
  assert.equal(await own.strengths(), "5,50,10");
});
