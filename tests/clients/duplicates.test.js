// What looks doubled: the warnings of writes, the review queue, and dismissals.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { dismiss, minute, must, queueOf, queuePages, writers } from "../support/duplicates.js";
import { client, root, run, Site, times, unique } from "../support/semel.js";
import { replica, site } from "./doors.js";

const token = await site.token();

function account(actor = unique("actor-")) {
  const call = client(replica, token, actor);
  return { actor, call, queue: (parameters) => queueOf(call, parameters), ...writers(call) };
}

const taken = (at, slot) => ({
  takenAt: minute(at),
  scheduledFor: slot === undefined ? undefined : minute(slot),
});
const omitted = (slot, outcome = "skipped") => ({ outcome, scheduledFor: minute(slot) });

test("doses near in time or in one slot are one group, which follows edits", async () => {
  const { call, queue, medication, dose } = account();
  const [{ id }, other] = [await medication("A"), await medication("B")];
  const phone = await dose(id, taken(0, 0));
  const button = await dose(id, taken(10));
  const late = await dose(id, taken(600, 0));
  await dose(id, taken(20.001));
  await dose(other.id, taken(0, 0));
  assert.deepEqual(await must(call, "GET", "/duplicates"), {
    groups: [{ kind: "intake", code: "possible_duplicate", ids: [phone.id, button.id, late.id] }],
    cursor: null,
  });
  await must(call, "PATCH", `/intakes/${button.id}`, { takenAt: minute(-60) });
  assert.deepEqual(await queue(), [["possible_duplicate", phone.id, late.id]]);
  await must(call, "DELETE", `/intakes/${late.id}`);
  assert.deepEqual(await queue(), []);
});

test("taken and skipped in one slot conflict, whichever comes first", async () => {
  const { queue, medication, dose } = account();
  const { id } = await medication("A");
  const first = [await dose(id, taken(5, 0)), await dose(id, omitted(0))];
  const second = [await dose(id, omitted(720, "missed")), await dose(id, taken(700, 720))];
  for (const [earlier, later] of [first, second])
    assert.deepEqual(later.warnings, { conflicting_outcome: [earlier.id] });
  for (const body of [omitted(1), taken(1451), omitted(1440)])
    assert.deepEqual((await dose(id, body)).warnings, {});
  assert.deepEqual(
    await queue(),
    [second, first].map((pair) => ["conflicting_outcome", ...pair.map(({ id }) => id)]),
  );
});

test("live medications of one name are a group, however it is spelled", async () => {
  const { call, queue, medication, batch } = account();
  const first = await medication("Vitamin D\u00e9", { dose: "1" });
  const renamed = await medication("Other");
  const [second, third] = await batch("medications", [
    { name: "VITAMIN  De\u0301" },
    { name: "vitamin d\u00e9" },
  ]);
  assert.deepEqual(second.warnings, { same_name: [first.id] });
  assert.deepEqual(third.warnings.same_name.toSorted(), [first.id, second.id].sort());
  await must(call, "PATCH", `/medications/${second.id}`, { name: "Second" });
  await must(call, "DELETE", `/medications/${third.id}`);
  assert.deepEqual(await queue(), []);
  await must(call, "PATCH", `/medications/${renamed.id}`, { name: "second" });
  assert.deepEqual(await queue(), [["same_name", renamed.id, second.id]]);
  assert.deepEqual((await medication("other")).warnings, {});
});

test("one reading from two sources is a group, and other readings are not", async () => {
  const { queue, measurement, batch } = account();
  const scale = await measurement({ source: "scale", measuredAt: minute(0) });
  const relay = { source: "health", measuredAt: minute(1), value: Math.fround(71.4), unit: "KG" };
  const relayed = await measurement(relay);
  assert.deepEqual(relayed.warnings, { same_measurement: [scale.id] });
  for (const distinct of [
    { source: "scale", measuredAt: minute(-0.5) },
    { source: "a", measuredAt: minute(2.001) },
    { source: "b", measuredAt: minute(0), value: 71.5 },
    { source: "c", measuredAt: minute(0), unit: "lb" },
    { source: "d", measuredAt: minute(0), type: "load" },
  ])
    assert.deepEqual((await measurement(distinct)).warnings, {}, JSON.stringify(distinct));
  const pulse = { type: "pulse", value: 60, unit: "bpm" };
  const [watch, phone] = await batch("measurements", [
    { ...pulse, source: "watch", measuredAt: minute(60.5) },
    { ...pulse, source: "phone", measuredAt: minute(60) },
  ]);
  assert.deepEqual([watch.warnings, phone.warnings], [{}, { same_measurement: [watch.id] }]);
  assert.deepEqual(await queue(), [
    ["same_measurement", watch.id, phone.id],
    ["same_measurement", scale.id, relayed.id],
  ]);
});

test("what one source sent under two identities is a group", async () => {
  const { queue, medication, dose, measurement } = account();
  const { id } = await medication("A");
  const skips = [await dose(id, omitted(0)), await dose(id, omitted(0))];
  const body = { measuredAt: minute(0) };
  const readings = [await measurement(body), await measurement(body)];
  assert.deepEqual(
    await queue(),
    [skips, readings].map((pair) => ["rotating_identity", ...pair.map(({ id }) => id)]),
  );
});

test("a revision warns of the double that it makes, until that is dismissed", async () => {
  const { call, queue, medication, dose, measurement } = account();
  const { id } = await medication("A");
  await dose(id, taken(0, 0));
  await measurement({ source: "scale", measuredAt: minute(0) });
  const cases = {
    same_name: (body, doubled) => medication(doubled ? "a" : "B", body),
    conflicting_outcome: (body, doubled) => dose(id, { ...body, ...omitted(doubled ? 0 : 60) }),
    same_measurement: (body, doubled) =>
      measurement({ ...body, measuredAt: minute(doubled ? 0 : 60) }),
  };
  for (const [code, write] of Object.entries(cases)) {
    const revise = (revision) => write({ externalId: "revised", revision }, revision > 0);
    const revised = await revise(0);
    assert.deepEqual(revised.warnings, {});
    const { warnings } = await revise(1);
    const [[, other]] = await queue();
    assert.deepEqual(warnings, { [code]: [other] });
    await dismiss(call, other, revised.id);
    assert.deepEqual([(await revise(2)).warnings, await queue()], [{}, []]);
  }
});

test("with a window of 0, a pump's 100 microboluses are no doubles, but a slot still is", async () => {
  const { queue, medication, dose, batch } = account();
  const { id } = await medication("Insulin", { externalId: "m", duplicateWindowMs: 0 });
  const ways = [
    { medicationId: id },
    { medicationName: "insulin" },
    { medication: { externalId: "m" } },
  ];
  const bolus = (i) => ({ ...ways[i % 3], amount: 0.05, ...taken(i * 5) });
  const written = await batch("intakes", times(100, bolus));
  for (const way of ways) written.push(await dose(undefined, { ...way, amount: 0.05 }));
  assert.deepEqual(
    [written.flatMap(({ warnings }) => Object.keys(warnings)), await queue()],
    [[], []],
  );
  const slotted = [await dose(id, taken(1, 0)), await dose(id, taken(2, 0))];
  assert.deepEqual(await queue(), [["possible_duplicate", ...slotted.map(({ id }) => id)]]);
});

test("a window can be changed or cleared, and old doses are judged by it", async () => {
  const { call, queue, medication, dose } = account();
  const { id } = await medication("A", { externalId: "m" });
  const pair = [(await dose(id, taken(0))).id, (await dose(id, taken(240))).id];
  const patch = (duplicateWindowMs) => call("PATCH", `/medications/${id}`, { duplicateWindowMs });
  assert.equal((await patch(240 * 6e4)).data.duplicateWindowMs, 240 * 6e4);
  assert.deepEqual(await queue(), [["possible_duplicate", ...pair]]);
  const retry = await must(call, "POST", "/medications", { name: "A", externalId: "m" });
  assert.equal(retry.status, "duplicate");
  await medication("A", { externalId: "m", revision: 1, ifVersion: 2, dose: "2" });
  const third = await dose(undefined, { medicationName: "A", ...taken(480) });
  assert.deepEqual(third.warnings, { possible_duplicate: [pair[1]] });

  const elsewhere = account();
  await must(elsewhere.call, "POST", "/restore", (await call("GET", "/backup")).text);
  assert.deepEqual(await elsewhere.queue(), [["possible_duplicate", ...pair, third.id]]);
  await patch(240 * 6e4 - 1);
  assert.deepEqual(await queue(), []);
  await patch(null);
  assert.deepEqual((await dose(id, taken(10))).warnings, { possible_duplicate: [pair[0]] });
  for (const bad of [-1, 0.5, "1", 366 * 864e5]) assert.equal((await patch(bad)).status, 422);
});

test("a deleted medication keeps its window, and no metadata, also through a backup", async () => {
  const { call, queue, medication, dose } = account();
  const { id } = await medication("A", { externalId: "m", duplicateWindowMs: 0, metadata: {} });
  await dose(id, taken(0));
  await must(call, "DELETE", `/medications/${id}`);
  assert.deepEqual((await dose(id, taken(5))).warnings, { medication_deleted: [id] });
  assert.deepEqual(await queue(), []);

  const elsewhere = account();
  const { text } = await call("GET", "/backup");
  assert.ok(!text.includes("metadata"));
  const damaged = text.replace('"duplicateWindowMs":0', '"duplicateWindowMs":-1');
  assert.equal((await elsewhere.call("POST", "/restore", damaged)).status, 422);
  await must(elsewhere.call, "POST", "/restore", text);
  assert.deepEqual(await elsewhere.queue(), []);
  await elsewhere.medication("A", { externalId: "m", revision: 1, revive: true });
  assert.equal((await must(elsewhere.call, "GET", `/medications/${id}`)).duplicateWindowMs, 0);
});

test("a merged record leaves the queue, and an unmerged one comes back", async () => {
  const { call, queue, medication, dose, measurement } = account();
  const { id } = await medication("A");
  const makers = {
    intakes: (i) => dose(id, taken(i)),
    measurements: (i) => measurement({ source: `s${i}`, measuredAt: minute(0) }),
    medications: (i) => medication("B", { dose: `${i}` }),
  };
  for (const [plural, make] of Object.entries(makers)) {
    const [a, b, c] = [(await make(0)).id, (await make(1)).id, (await make(2)).id];
    const ids = async () => (await queue()).map(([, ...members]) => members);
    await must(call, "POST", `/${plural}/${a}/merge`, { from: b });
    assert.deepEqual(await ids(), [[a, c]]);
    await must(call, "POST", `/${plural}/${a}/merge`, { from: c });
    assert.deepEqual(await ids(), []);
    await must(call, "POST", `/${plural}/${b}/unmerge`);
    assert.deepEqual(await ids(), [[a, b]]);
    await dismiss(call, a, b, c);
    await must(call, "POST", `/${plural}/${c}/unmerge`);
    assert.deepEqual(await ids(), []);
  }
});

test("merged medications' doses are compared, by the survivor's window", async () => {
  const { call, queue, medication, dose } = account();
  const kept = (await medication("A", { duplicateWindowMs: 60 * 6e4 })).id;
  const other = (await medication("B", { duplicateWindowMs: 0 })).id;
  const pair = [(await dose(kept, taken(0))).id, (await dose(other, taken(50))).id];
  await must(call, "POST", `/medications/${kept}/merge`, { from: other });
  const late = await dose(undefined, { medicationName: "B", ...taken(100) });
  assert.deepEqual(late.warnings, { possible_duplicate: [pair[1]] });
  assert.deepEqual(await queue(), [["possible_duplicate", ...pair, late.id]]);
  await must(call, "POST", `/medications/${other}/unmerge`);
  assert.deepEqual(await queue(), []);
});

test("a revived dose warns like a new one, and keeps its dismissals in a backup", async () => {
  const { call, medication, dose } = account();
  const { id } = await medication("A");
  const [a, b] = [await dose(id, { externalId: "a", ...taken(0) }), await dose(id, taken(-8))];
  await dismiss(call, a.id, b.id);
  await must(call, "DELETE", `/intakes/${a.id}`);
  const c = await dose(id, taken(8));

  const elsewhere = account();
  await must(elsewhere.call, "POST", "/restore", (await call("GET", "/backup")).text);
  const revival = { externalId: "a", revive: true, revision: 1, ...taken(0) };
  assert.deepEqual((await elsewhere.dose(id, revival)).warnings, { possible_duplicate: [c.id] });
  assert.deepEqual(await elsewhere.queue(), [["possible_duplicate", c.id, a.id]]);
});

test("a dismissal holds for its pairs, through edits, and for no other record", async () => {
  const { call, queue, medication, dose } = account();
  const { id } = await medication("A");
  const [a, b] = [(await dose(id, taken(0))).id, (await dose(id, taken(1))).id];
  const { cursor } = await must(call, "GET", "/changes");
  await dismiss(call, b.toUpperCase(), a);
  assert.deepEqual((await must(call, "GET", `/changes?since=${cursor}`)).changes, []);
  await must(call, "PATCH", `/intakes/${a}`, { scheduledFor: minute(0) });
  await dose(id, { externalId: 3, revision: 1, ...omitted(0) });
  assert.deepEqual(await queue(), []);
  const c = (await dose(id, taken(2, 0))).id;
  await dismiss(call, a, c);
  assert.deepEqual(await queue(), [["conflicting_outcome", b, c]]);
  await dismiss(call, a, b, c);
  assert.deepEqual(await queue(), []);
});

test("a dismissal survives backup and restore, and goes with erasure", async () => {
  const { call, queue, medication, dose } = account();
  const names = [(await medication("A")).id, (await medication("a")).id];
  const doses = [];
  for (const at of [0, 1, 100, 101]) doses.push((await dose(names[0], taken(at))).id);
  const before = (await call("GET", "/backup")).text;
  await dismiss(call, ...names);
  await dismiss(call, doses[0], doses[1]);
  const after = (await call("GET", "/backup")).text;
  const left = [["possible_duplicate", doses[2], doses[3]]];

  const elsewhere = account();
  for (let repeat = 0; repeat < 2; repeat++) await must(elsewhere.call, "POST", "/restore", after);
  assert.deepEqual(await elsewhere.queue(), left);
  const marks = (backup) => backup.match(/"dismissals":\[.*?\]/g);
  assert.deepEqual(marks((await elsewhere.call("GET", "/backup")).text), marks(after));

  await must(call, "POST", "/restore", before);
  assert.deepEqual(await queue(), left);
  await must(call, "DELETE", "/account");
  assert.deepEqual(await queue(), []);
  await must(call, "POST", "/restore", before);
  assert.equal((await queue()).length, 3);
  await must(call, "POST", "/restore", after);
  assert.deepEqual(await queue(), left);

  const damaged = after.replace(/"dismissals":\["/, '"dismissals":["x');
  assert.match((await account().call("POST", "/restore", damaged)).text, /dismissals are damaged/);
});

test("a record at its limit of dismissals takes repeats, and refuses a new one", async () => {
  const { call, medication } = account();
  const [a, b, c] = [await medication("A"), await medication("A"), await medication("A")];
  await dismiss(call, a.id, b.id);
  const more = times(999, () => `"${crypto.randomUUID()}",`).join("");
  const backup = (await call("GET", "/backup")).text.replace('"dismissals":[', `$&${more}`);
  await must(call, "POST", "/restore", backup);
  await dismiss(call, a.id, b.id);
  const { json } = await call("POST", "/duplicates/dismiss", { ids: [a.id, c.id] });
  assert.equal(json.details.issues[0].code, "too_many_dismissals");
});

test("the routes need their scopes, and reach no other account or tenant", async () => {
  const { actor, queue, medication } = account();
  const ids = [(await medication("A")).id, (await medication("A")).id];
  const stranger = client(replica, await new Site(site.url, site.keyring).token(), actor);
  for (const other of [account().call, stranger]) {
    assert.deepEqual(await queueOf(other), []);
    assert.equal((await other("POST", "/duplicates/dismiss", { ids })).status, 404);
  }
  const device = client(replica, await site.token("ingest"), actor);
  const reader = client(replica, await site.token("read"), actor);
  assert.equal((await device("GET", "/duplicates")).status, 403);
  for (const call of [device, reader])
    assert.equal((await call("POST", "/duplicates/dismiss", { ids })).status, 403);
  assert.deepEqual(await queue(), [["same_name", ...ids]]);

  const writer = client(replica, await site.token("write"), actor);
  const keyed = () => writer("POST", "/duplicates/dismiss", { ids }, { "idempotency-key": "k" });
  for (const { data } of [await keyed(), await keyed()])
    assert.deepEqual(data, { status: "dismissed" });
  assert.deepEqual(await queueOf(reader), []);
});

test("kind and from narrow the queue, and a page resumes after what was resolved", async () => {
  const { call, queue, medication, measurement, batch } = account();
  const [{ id }] = [await medication("A"), await medication("a")];
  const bodies = times(6, (i) => ({ medicationId: id, ...taken((i >> 1) * 100 + (i % 2)) }));
  const doses = (await batch("intakes", bodies)).map(({ id }) => id);
  for (const source of "ab") await measurement({ source, measuredAt: minute(0) });
  const all = await queue();
  assert.deepEqual(await queue("kind=intake"), all.slice(1, 4));
  assert.deepEqual(await queue(`from=${minute(101)}`), all.slice(0, 3));
  assert.deepEqual(
    (await queuePages(call, "limit=2")).map(({ groups }) => groups.length),
    [2, 2, 1],
  );
  const { cursor } = await must(call, "GET", "/duplicates?limit=2");
  await must(call, "DELETE", `/intakes/${doses[5]}`);
  const { groups } = await must(call, "GET", `/duplicates?limit=1&cursor=${cursor}`);
  assert.deepEqual(groups[0].ids, doses.slice(2, 4));
  assert.equal((await call("GET", `/duplicates?kind=measurement&cursor=${cursor}`)).status, 422);
});

test("the manual's example ends in the group that it shows", async () => {
  const page = readFileSync(`${root}/docs/duplicates.md`, "utf8");
  const [script, shown] = [...page.matchAll(/```\w+\n([^`]*)```/g)].map((match) => match[1]);
  const own = await new Site(site.url, site.keyring).token();
  const env = { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN: own };
  const answer = (await run("sh", ["-ec", script], { env })).split("\n").at(-1);
  const withoutIds = (text) => JSON.parse(text.replaceAll(/"01[^"]+"/g, '"id"')).data;
  assert.deepEqual(withoutIds(answer), withoutIds(shown));
});
