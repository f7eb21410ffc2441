// Writes, merges and late retries that would lose, double or bring back a dose.
import assert from "node:assert/strict";
import { test } from "node:test";
import { app, entryOf, hour, ifMatch, PLURALS, warned } from "../support/records.js";
import { client, Site, times, unique } from "../support/semel.js";
import { account, doors, site } from "./doors.js";

async function open() {
  const own = await account();
  return { ...own, ...app(own.rest) };
}

const refusal = ({ status, code }) => `${status} ${code}`;
const omitted = (outcome, more) => ({ outcome, takenAt: null, scheduledFor: hour(0), ...more });
const merge = (own, plural, into, body, headers) =>
  own.call("POST", `/${plural}/${into.id}/merge`, body, headers);

test("a revision that makes a dose taken needs its time", async () => {
  const own = await open();
  const skipped = await own.add("intakes", 1, omitted("skipped"));
  const missed = await own.add("intakes", 2, omitted("missed", { takenAt: hour(9) }));
  await own.add("intakes", 3);
  await own.remove("intakes", 3);
  const noted = { takenAt: undefined, note: "felt ill", revision: 1, revive: true };
  for (const number of [1, 2, 3]) {
    const { status, json } = await own.send("intakes", number, noted);
    assert.deepEqual([status, json.details.issues[0].path], [422, "takenAt"]);
  }
  const entry = entryOf("intakes", 1, noted);
  assert.equal((await own.batch("/ingest/intakes", entry))[0].status, "skipped");
  const { notCreated } = await own.jmap("Intake/set", { create: { a: entry } });
  assert.deepEqual(notCreated.a.properties, ["takenAt"]);
  const patch = await own.call("PATCH", `/intakes/${skipped.id}`, { outcome: "taken" });
  assert.equal(patch.status, 422);
  assert.deepEqual(await own.doses(), [missed, skipped]);

  assert.equal((await own.add("intakes", 1, { revision: 1 })).outcome, "taken");
  assert.equal((await own.add("intakes", 1, { ...noted, revision: 2 })).takenAt, hour(1));
});

test("a merge hides no taken dose in an untaken one, nor another medication's", async () => {
  const own = await open();
  const { id: medicationId } = await own.add("medications", 1);
  const missed = await own.add("intakes", 1, omitted("missed"));
  const skipped = await own.add("intakes", 2, omitted("skipped"));
  const taken = await own.add("intakes", 3);
  const foreign = await own.add("intakes", 4, { medication: null, medicationId });
  const before = await own.everything();
  for (const [into, from] of [
    [missed, taken.id],
    [skipped, [missed.id, taken.id]],
    [taken, foreign.id],
    [taken, [missed.id, foreign.id]],
  ])
    assert.equal(refusal(await merge(own, "intakes", into, { from })), "409 merge_conflict");
  assert.deepEqual(await own.everything(), before);
  assert.equal((await merge(own, "intakes", taken, { from: missed.id })).status, 200);
  const forced = await merge(own, "intakes", skipped, {
    from: [taken.id, foreign.id],
    force: true,
  });
  assert.deepEqual(forced.data.mergedFrom, [taken.id, foreign.id]);
});

test("a hidden dose that turns out taken comes out of an untaken survivor", async () => {
  const own = await open();
  const kept = await own.add("intakes", 1, omitted("missed"));
  const hidden = await own.add("intakes", 2, omitted("missed"));
  await own.merge("intakes", kept, hidden);
  const answer = await own.write("intakes", 2, { revision: 1 });
  assert.deepEqual([answer.record.id, warned(answer).unmerged], [hidden.id, [hidden.id]]);
  assert.deepEqual(
    (await own.doses()).map(({ outcome }) => outcome),
    ["taken", "missed"],
  );
});

test("a survivor with no local time takes the other's", async () => {
  const own = await open();
  const tokyo = { takenAt: "2024-03-02T07:00:00+09:00", timeZone: "Asia/Tokyo" };
  const plain = await own.add("intakes", 1, {
    takenAt: "2024-03-01T22:00:00Z",
    metadata: { a: 1 },
  });
  const local = await own.add("intakes", 2, { takenAt: "2024-03-01T23:00:00+01:00" });
  const merged = await own.merge("intakes", plain, await own.add("intakes", 3, tokyo));
  assert.deepEqual(
    [merged.utcOffset, merged.timeZone, merged.takenAt, merged.metadata],
    ["+09:00", "Asia/Tokyo", plain.takenAt, { a: 1 }],
  );
  const kept = await own.merge("intakes", local, plain);
  assert.deepEqual([kept.utcOffset, kept.timeZone], ["+01:00", undefined]);
});

for (const plural of PLURALS)
  test(`a late retry undoes no merge or unmerge of ${plural}`, async () => {
    const own = await open();
    const [a, b, c] = await Promise.all(times(3, (i) => own.add(plural, i)));
    const unmerge = (headers) => own.call("POST", `/${plural}/${b.id}/unmerge`, undefined, headers);
    await own.merge(plural, a, b);
    assert.equal((await unmerge()).status, 200);
    assert.equal((await unmerge()).status, 200);
    const copy = await open();
    await copy.must("POST", "/restore", (await own.call("GET", "/backup")).text);
    for (const [side, from, headers] of [
      [own, b.id],
      [own, b.id, { "if-match": "*" }],
      [own, [c.id, b.id]],
      [copy, b.id],
    ]) {
      const late = await merge(side, plural, a, { from }, headers);
      assert.equal(refusal(late), "428 precondition_required");
    }
    assert.equal((await merge(own, plural, a, { from: b.id }, ifMatch(a))).status, 412);

    await own.merge(plural, a, b, ifMatch(await own.read(plural, a)));
    await own.merge(plural, a, b);
    assert.equal(refusal(await unmerge()), "428 precondition_required");
    assert.equal((await unmerge(ifMatch(await own.read(plural, b)))).status, 200);
    // This pair has no past.
    await own.merge(plural, c, b);
  });

test("a press lands on the oldest of 23 copies, which one call merges", async () => {
  const own = await open();
  const copy = (i) => entryOf("medications", i, { name: "Aspirin", dose: i % 2 ? "5 mg" : "5MG" });
  const [oldest, ...others] = await own.batch("/ingest/medications", ...times(23, copy));
  const press = (externalId) => ({ medicationName: "aspirin", externalId, takenAt: hour(0) });
  const single = await own.must("POST", "/ingest/bridge", press("p-1"));
  assert.equal(single.record.medicationId, oldest.id);
  assert.deepEqual(warned(single).medication_ambiguous, [oldest.id]);
  assert.equal((await own.must("POST", "/ingest/bridge", press("p-1"))).status, "duplicate");
  assert.equal((await own.batch("/ingest/intakes", press("p-2")))[0].status, "inserted");
  await own.jmap("Intake/set", { create: { a: press("p-3") } });
  await own.mcp("log_dose", { medicationName: "Aspirin", idempotencyKey: "p-4" });
  assert.deepEqual(
    (await own.doses()).map(({ medicationId }) => medicationId),
    times(4, () => oldest.id),
  );

  const stronger = await own.add("medications", 99, { name: "Aspirin", dose: "50 mg" });
  const unsure = await own.call("POST", "/ingest/bridge", press("p-5"));
  assert.equal(refusal(unsure), "409 medication_ambiguous");
  await own.must("DELETE", `/medications/${stronger.id}`);

  const from = others.map(({ id }) => id);
  for (const [bad, status] of [
    [[], 422],
    [[7], 422],
    [times(100, () => from[0]), 422],
    [[...from, "unknown"], 404],
    [[...from, stronger.id], 410],
    [[...from, oldest.id], 409],
  ])
    assert.equal((await merge(own, "medications", oldest, { from: bad })).status, status);
  assert.equal((await own.ids("medications")).length, 24);
  for (let i = 0; i < 2; i++) {
    const { data } = await merge(
      own,
      "medications",
      oldest,
      { from: [...from, from[0]] },
      ifMatch(oldest),
    );
    assert.deepEqual(data.mergedFrom, from);
  }
  const after = await own.must("POST", "/ingest/bridge", press("p-5"));
  assert.equal(warned(after).medication_ambiguous, undefined);
});

test("a model's invented key doubles no skipped dose and no measurement", async () => {
  const own = await open();
  const log = async (tool, more) =>
    (await own.mcp(tool, { idempotencyKey: unique("key-"), ...more })).structuredContent;
  const dose = { medicationName: "Metformin", outcome: "skipped", scheduledFor: hour(0) };
  const { record } = await log("log_dose", dose);
  for (const again of [{}, { outcome: "missed" }, { scheduledFor: hour(0.1) }])
    assert.deepEqual(await log("log_dose", { ...dose, ...again }), {
      status: "needs_confirmation",
      nearbyDoses: [record],
    });
  await own.add("intakes", 26, { scheduledFor: hour(24) });
  const answered = await log("log_dose", { ...dose, scheduledFor: hour(24) });
  assert.equal(answered.status, "needs_confirmation");
  assert.equal((await own.doses()).length, 2);
  for (const more of [{ scheduledFor: hour(12) }, { confirmAdditionalDose: true }])
    assert.equal((await log("log_dose", { ...dose, ...more })).status, "logged");

  const weight = { type: "weight", value: 71.4, unit: "kg", measuredAt: hour(0) };
  const first = await log("log_measurement", { ...weight, idempotencyKey: "weight-am" });
  const retry = await log("log_measurement", { ...weight, idempotencyKey: "weight-am" });
  assert.equal(retry.status, "already_logged");
  for (const again of [{}, { measuredAt: hour(0.1), unit: "Kg" }, { value: 157, unit: "lb" }])
    assert.deepEqual(await log("log_measurement", { ...weight, ...again }), {
      status: "needs_confirmation",
      nearbyMeasurements: [first.record],
    });
  for (const more of [
    { type: "lean mass" },
    { measuredAt: hour(1) },
    { measuredAt: hour(0.1), value: 71.9 },
    { confirmAdditionalMeasurement: true },
  ])
    assert.equal((await log("log_measurement", { ...weight, ...more })).status, "logged");
});

test("a new device learns a deleted medication's name", async () => {
  const own = await open();
  const id = own.medicationId;
  await own.must("PATCH", `/medications/${id}`, { name: "Glucophage", dose: "500 mg" });
  await own.must("DELETE", `/medications/${id}`);
  const { name, dose } = (await own.everything())[id];
  assert.deepEqual([name, dose], ["Glucophage", undefined]);
  const { notFound, deletedNames } = await own.jmap("Medication/get", { ids: [id] });
  assert.deepEqual([notFound, deletedNames], [[id], { [id]: "Glucophage" }]);
});

test("erasure wipes claims unless told not to, and counts what it removes", async () => {
  const { actor } = await open();
  await site.token("read", "--actor", actor);
  const own = app(doors(await site.token(), actor).rest);
  const claim = (op, more) =>
    own.call("POST", "/idempotency", { op, method: "mail", key: "k-1", actorId: actor, ...more });
  const put = await claim("put", { result: "sent" });
  assert.equal(put.status, 201, put.text);
  await own.must("POST", "/ingest/bridge", entryOf("intakes", 1), { "idempotency-key": "a-1" });
  await own.add("intakes", 2);
  await own.remove("intakes", 2);
  const none = {
    medications: 0,
    intakes: 0,
    measurements: 0,
    answers: 0,
    claims: 0,
    tokens: 0,
    grants: 0,
  };
  const counts = { ...none, medications: 1, intakes: 1, answers: 1, tokens: 2 };
  const dry = await own.must("DELETE", "/account?dryRun=true");
  assert.deepEqual(dry, { erased: true, counts: { ...counts, claims: 1 }, dryRun: true });
  assert.equal((await own.write("intakes", 1)).status, "duplicate");
  assert.deepEqual(await own.must("DELETE", "/account?claims=false"), { erased: true, counts });
  assert.match((await claim("get")).text, /sent/);
  assert.deepEqual((await own.must("DELETE", "/account")).counts, { ...none, claims: 1 });
  assert.equal(refusal(await claim("get")), "410 erased");
});

test("a late retry brings nothing back after an erasure, at any door", async () => {
  const { actor } = await open();
  const through = doors(await site.token(), actor);
  const own = app(through.rest);
  const tool = ["log_dose", { medicationName: "Metformin", idempotencyKey: "morning" }];
  for (const plural of PLURALS) await own.add(plural, 1, { idempotencyKey: "k-1" });
  await through.mcp(...tool);
  const { text: backup } = await own.call("GET", "/backup");
  const { text: sheet } = await own.call("GET", "/export");
  await own.must("DELETE", "/account");

  for (const plural of PLURALS) {
    for (const more of [
      {},
      { externalId: "new", idempotencyKey: "k-1" },
      { revive: true, revision: 1 },
    ])
      assert.equal(refusal(await own.send(plural, 1, more)), "410 erased");
    const results = [
      ...(await own.batch(`/ingest/${plural}`, entryOf(plural, 1))),
      await own.remove(plural, 1),
    ];
    for (const result of results)
      assert.deepEqual(result, { index: 0, status: "deleted", reason: "erased" });
  }
  const set = await through.jmap("Intake/set", { create: { a: entryOf("intakes", 1) } });
  assert.equal(set.notCreated.a.type, "erased");
  assert.match((await through.mcp(...tool)).content[0].text, /^erased/);
  assert.deepEqual(await own.everything(), {});
  await (await open()).add("measurements", 1);
  await own.add("measurements", 2);

  assert.equal((await own.must("POST", "/import", sheet)).counts.inserted, 2);
  await own.must("DELETE", "/account");
  assert.equal((await own.must("POST", "/restore", backup)).restored, 5);
  for (const plural of PLURALS) assert.equal((await own.write(plural, 1)).status, "duplicate");
});

test("an erased identity is free after 30 days, and is then swept", async (t) => {
  const fresh = await Site.fresh();
  const replica = await fresh.serve();
  t.after(() => replica.stop());
  const own = app(client(replica, await fresh.token()));
  await own.add("measurements", 1);
  await own.must("DELETE", "/account");
  const age = (hours) =>
    fresh.sql(`UPDATE erased_identity SET erased_at = erased_at - ${hours * 36e5}`);
  const left = async () => {
    await own.must("POST", "/gc");
    return (await fresh.sql("SELECT FROM erased_identity")).length;
  };
  await age(30 * 24 - 1);
  assert.equal(await left(), 1);
  assert.equal((await own.send("measurements", 1)).status, 410);
  await age(2);
  assert.equal((await own.send("measurements", 1)).status, 201);
  assert.equal(await left(), 0);
});
