// What a device that was offline needs: undo, deletions that can be late, and results to act on.
import assert from "node:assert/strict";
import { test } from "node:test";
import { app, entryOf, hour, PLURALS, warned } from "../support/records.js";
import { client, times } from "../support/semel.js";
import { account, replica, site } from "./doors.js";

async function open() {
  const own = await account();
  return { ...own, ...app(own.rest) };
}

for (const plural of PLURALS) {
  test(`deleted ${plural} come back only with revive, write and a higher revision`, async () => {
    const own = await open();
    const type = plural[0].toUpperCase() + plural.slice(1, -1);
    const first = await own.add(plural, 0, { revision: 3, metadata: { a: 1 } });
    const path = `/${plural}/${first.id}`;
    const tombstone = await own.must("DELETE", path);
    assert.deepEqual([tombstone.revision, tombstone.version], [3, 2]);
    const { state } = await own.jmap(`${type}/get`, { ids: [] });

    const revival = { revive: true, revision: 4 };
    for (const write of [
      { revision: 4 },
      { revive: false, revision: 4 },
      { revive: true },
      { revive: true, revision: 3 },
      { ...revival, ifVersion: 1 },
    ]) {
      const { code, json } = await own.send(plural, 0, write);
      const { revision, version } = json.details.record;
      assert.deepEqual([code, revision, version], ["deleted", 3, 2], JSON.stringify(write));
    }
    const button = app(client(replica, await site.token("ingest,read"), own.actor));
    assert.equal((await button.send(plural, 0, revival)).code, "deleted");

    const { status, record } = await own.write(plural, 0, revival);
    assert.deepEqual(
      [status, record.id, record.createdAt, record.version, record.metadata],
      ["updated", first.id, first.createdAt, 3, undefined],
    );
    assert.ok((await own.ids(plural)).includes(first.id));
    assert.equal((await own.write(plural, 0, revival)).status, "duplicate");
    const { created, updated } = await own.jmap(`${type}/changes`, { sinceState: state });
    assert.deepEqual([created, updated], [[first.id], []]);

    await own.must("DELETE", path);
    const [replay] = await own.batch(`/ingest/${plural}`, entryOf(plural, 0, revival));
    assert.deepEqual([replay.status, replay.record.revision, replay.version], ["deleted", 4, 4]);
    const create = { a: entryOf(plural, 0, { revive: true, revision: 5 }) };
    assert.equal((await own.jmap(`${type}/set`, { create })).created.a.id, first.id);
  });
}

test("revive is harmless on an identity that is new or live, and lifts a block", async () => {
  const own = await open();
  assert.equal((await own.write("intakes", 0, { revive: true })).status, "inserted");
  assert.equal((await own.write("intakes", 0, { revive: true, revision: 1 })).status, "updated");
  const { id } = await own.remove("intakes", 1);
  assert.equal((await own.add("intakes", 1, { revive: true, revision: 1 })).id, id);
});

test("a revival forgets a patch, and a medication is found by name again", async () => {
  const own = await open();
  const { id } = await own.add("medications", 0);
  await own.must("PATCH", `/medications/${id}`, { dose: "1" });
  await own.remove("medications", 0);
  await own.add("medications", 0, { revive: true, revision: 1 });
  assert.equal((await own.write("medications", 0, { revision: 2 })).status, "updated");
  const dose = await own.write("intakes", 0, { medication: null, medicationName: "Drug 0" });
  assert.deepEqual([dose.record.medicationId, dose.warnings], [id, []]);
});

test("a late deletion removes nothing that was corrected or revived since", async () => {
  const own = await open();
  const outline = async (ifVersion) => {
    const { status, version, record } = await own.remove("intakes", 0, { ifVersion });
    return [status, version, record.note];
  };
  const { id } = await own.add("intakes", 0);
  await own.must("PATCH", `/intakes/${id}`, { note: "corrected" });
  assert.deepEqual(await outline(1), ["conflict", 2, "corrected"]);
  assert.deepEqual(await outline(3), ["conflict", 2, "corrected"]);
  assert.deepEqual(await outline(2), ["deleted", 3, undefined]);
  assert.deepEqual(await outline(2), ["deleted", 3, undefined]);
  await own.add("intakes", 0, { revive: true, revision: 1, note: "revived" });
  assert.deepEqual(await outline(2), ["conflict", 4, "revived"]);
  assert.equal((await own.remove("intakes", 1, { ifVersion: 1 })).status, "deleted");
  assert.equal((await own.send("intakes", 1)).code, "deleted");
  assert.equal((await own.remove("intakes", 0, { ifVersion: 0 })).status, "skipped");
});

test("a stale write warns if the record does not have its content", async () => {
  const own = await open();
  const { id } = await own.add("intakes", 0, { revision: 2, note: "accepted" });
  await own.must("PATCH", `/intakes/${id}`, { note: "present" });
  for (const [change, warnings] of [
    [{ note: "accepted" }, {}],
    [{ note: "present", metadata: { a: 1 } }, {}],
    [{ note: "offline" }, { unseen_content: [id] }],
    [{ note: "present", medication: { externalId: "absent-1" } }, { unseen_content: [id] }],
  ]) {
    const entry = entryOf("intakes", 0, { ...change, revision: 1 });
    for (const answer of [
      await own.must("POST", "/ingest/bridge", entry),
      ...(await own.batch("/ingest/intakes", entry)),
      (await own.jmap("Intake/set", { create: { a: entry } })).created.a,
    ])
      assert.deepEqual([answer.status, warned(answer)], ["stale", warnings]);
  }
});

test("each result of a batch tells of the record as its entry left it", async () => {
  const own = await open();
  const results = await own.batch(
    "/ingest/intakes",
    ...[
      { note: "first" },
      { note: "other" },
      { note: "second", revision: 1 },
      { note: "first" },
      { note: "second", revision: 1 },
      { note: "third", revision: 2 },
      { externalId: "x", medication: { externalId: "absent-1" } },
    ].map((change) => entryOf("intakes", 0, change)),
  );
  assert.deepEqual(
    results.map(({ status, version, record }) => [status, version, record?.note]),
    [
      ["inserted", 1, undefined],
      ["conflict", 1, "first"],
      ["updated", 2, undefined],
      ["stale", 2, "second"],
      ["duplicate", 2, undefined],
      ["updated", 3, undefined],
      ["failed", undefined, undefined],
    ],
  );
});

test("a dose for a deleted medication lands, and warns", async () => {
  const { medicationId, ...own } = await open();
  await own.must("DELETE", `/medications/${medicationId}`);
  const byName = { medication: null, medicationName: "Metformin" };
  const agent = { medicationId, takenAt: hour(5), idempotencyKey: "k" };
  for (const answer of [
    await own.write("intakes", 0),
    await own.write("intakes", 1, byName),
    await own.must("POST", `/medications/${medicationId}/intakes`, { externalId: "now" }),
    ...(await own.batch("/ingest/intakes", entryOf("intakes", 2), entryOf("intakes", 3, byName))),
    (await own.jmap("Intake/set", { create: { a: entryOf("intakes", 4) } })).created.a,
    (await own.mcp("log_dose", agent)).structuredContent,
  ])
    assert.deepEqual(warned(answer), { medication_deleted: [medicationId] });
  assert.equal((await own.doses()).length, 7);
});

test("a batch and a /set name a medication as the bridge does", async () => {
  const own = await open();
  for (const number of [0, 1])
    await own.add("medications", number, { name: "Twin", dose: `${number} mg` });
  const entries = [
    { medication: null, medicationName: " METFORMIN" },
    { medication: null, medicationName: "Unknown" },
    { medication: null, medicationName: "Twin" },
    { medicationName: "Metformin" },
  ].map((way, number) => entryOf("intakes", number, way));
  assert.deepEqual(
    (await own.batch("/ingest/intakes", ...entries)).map(({ status, reason }) => [status, reason]),
    [
      ["inserted", undefined],
      ["failed", "medication_not_found"],
      ["conflict", "medication_ambiguous"],
      ["skipped", "invalid"],
    ],
  );
  const { created, notCreated } = await own.jmap("Intake/set", { create: { ...entries } });
  assert.deepEqual([created[0].status, created[0].medicationId], ["duplicate", own.medicationId]);
  for (const key of [1, 2])
    assert.deepEqual(
      [notCreated[key].type, notCreated[key].properties],
      ["invalidProperties", ["medicationName"]],
    );
});

test("a list finds a record by the app's own id", async () => {
  const own = await open();
  const find = async (path) => (await own.must("GET", path)).records.map(({ id }) => id);
  for (const plural of PLURALS) {
    const field = plural === "medications" ? "externalSource" : "source";
    const plain = await own.add(plural, 0, { externalId: 7 });
    const phone = await own.add(plural, 1, { externalId: "7", [field]: "phone" });
    assert.deepEqual(await find(`/${plural}?externalId=7`), [plain.id]);
    assert.deepEqual(await find(`/${plural}?source=phone&externalId=7`), [phone.id]);
    assert.deepEqual(await find(`/${plural}?${field}=phone&externalId=7`), [phone.id]);
    assert.deepEqual(await find(`/${plural}?source=watch&externalId=7`), []);
    assert.deepEqual(await find(`/${plural}?externalId=7&to=${hour(0)}`), []);
    for (const name of ["source", field])
      assert.deepEqual(await find(`/${plural}?${name}=phone`), [phone.id]);
    assert.deepEqual((await (await open()).must("GET", `/${plural}?externalId=7`)).records, []);

    const type = plural[0].toUpperCase() + plural.slice(1, -1);
    const filter = { source: "phone", externalId: "7" };
    const { ids, total } = await own.jmap(`${type}/query`, { filter, calculateTotal: true });
    assert.deepEqual([ids, total], [[phone.id], 1]);
    const uncountable = await own.jmap(`${type}/query`, { filter: { source: "phone" } });
    assert.equal(uncountable.type, "invalidArguments");
    await own.must("DELETE", `/${plural}/${phone.id}`);
    assert.deepEqual(await find(`/${plural}?source=phone&externalId=7`), []);
  }
  const { structuredContent } = await own.mcp("list_doses", { externalId: "7" });
  assert.equal(structuredContent.records.length, 1);

  const [weight] = await find("/measurements?externalId=7");
  const fat = await own.add("measurements", 2, { externalId: 7, type: "fat" });
  assert.deepEqual(await find("/measurements?externalId=7"), [fat.id, weight]);
  assert.deepEqual(await find("/measurements?externalId=7&type=fat"), [fat.id]);
  const { cursor } = await own.must("GET", "/measurements?externalId=7&limit=1");
  assert.deepEqual(await find(`/measurements?externalId=7&cursor=${cursor}`), [weight]);
});

test("a source's records are sifted from the list, in pages that may be short", async () => {
  const own = await open();
  const pressed = [];
  for (const number of [0, 1, 2, 1003])
    pressed.unshift((await own.add("intakes", number, { source: "button" })).id);
  await own.batch("/ingest/intakes", ...times(1000, (i) => entryOf("intakes", 3 + i)));
  const pages = [];
  for (let page = { cursor: "" }; page.cursor !== null;) {
    page = await own.must("GET", `/intakes?source=button&limit=2&cursor=${page.cursor}`);
    pages.push(page.records.map(({ id }) => id));
  }
  assert.deepEqual(pages, [pressed.slice(0, 1), pressed.slice(1, 3), pressed.slice(3)]);
});
