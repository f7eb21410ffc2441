// One record of two, and the way back.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { app, entryOf, essence, hour, ifMatch, PLURALS, warned } from "../support/records.js";
import { client, listAll, root, run, Site, times } from "../support/semel.js";
import { account, replica, site } from "./doors.js";

async function open() {
  const own = await account();
  return { ...own, ...app(own.rest) };
}

/** An account, and that many records of a kind, each with metadata. */
async function stocked(plural, count) {
  const own = await open();
  const records = [];
  for (let i = 0; i < count; i++) records.push(await own.add(plural, i, { metadata: { i } }));
  const listed = async () => {
    const ids = await own.ids(plural);
    return records.flatMap(({ id }, number) => (ids.includes(id) ? [number] : []));
  };
  return [{ ...own, listed }, ...records];
}

const refusal = ({ status, code }) => `${status} ${code}`;

for (const plural of PLURALS) {
  const type = plural[0].toUpperCase() + plural.slice(1, -1);

  test(`merged ${plural} are one, until the other comes back whole`, async () => {
    const [own, a, b] = await stocked(plural, 2);
    const { cursor } = await own.must("GET", "/changes");
    const news = async (sinceState) => {
      const { created, updated, destroyed, newState } = await own.jmap(`${type}/changes`, {
        sinceState,
      });
      return [{ created, updated, destroyed }, newState];
    };
    const [, before] = await news("0");

    const merged = await own.merge(plural, a, b);
    assert.deepEqual(essence(merged), essence({ ...a, mergedFrom: [b.id] }));
    assert.deepEqual(await own.merge(plural, a, b), merged);
    assert.deepEqual(await own.listed(), [0]);
    assert.equal(refusal(await own.call("PATCH", `/${plural}/${b.id}`, {})), "410 deleted");
    const { changes } = await own.must("GET", `/changes?since=${cursor}`);
    assert.deepEqual(
      changes.map(({ id, deleted, record }) => [id, deleted, record.mergedInto, record.version]),
      [
        [a.id, false, undefined, 2],
        [b.id, true, a.id, 2],
      ],
    );
    assert.ok(!("metadata" in changes[1].record));
    const [gone, between] = await news(before);
    assert.deepEqual(gone, { created: [], updated: [a.id], destroyed: [b.id] });

    const back = await own.unmerge(plural, b);
    assert.deepEqual([essence(back), back.version], [essence(b), 3]);
    assert.deepEqual(await own.unmerge(plural, b), back);
    const survivor = await own.read(plural, a);
    assert.deepEqual([essence(survivor), survivor.version], [essence(a), 3]);
    assert.deepEqual(await own.listed(), [0, 1]);
    assert.deepEqual((await news(between))[0], { created: [b.id], updated: [a.id], destroyed: [] });

    // A client that slept through both must still hear that its copy has gone.
    await own.must("DELETE", `/${plural}/${b.id}`);
    assert.deepEqual((await news(before))[0].destroyed, [b.id]);
  });

  test(`writes under the identity of merged ${plural} reach only the hidden record`, async () => {
    const [own, a, b, c] = await stocked(plural, 3);
    await own.merge(plural, a, b);
    const survivor = await own.merge(plural, a, c);
    const outline = (answer) => [answer.status, answer.record, warned(answer)];
    const merged = { merged: [a.id] };
    assert.deepEqual(outline(await own.write(plural, 1)), ["duplicate", survivor, merged]);
    const [{ status, id }] = await own.batch(`/ingest/${plural}`, entryOf(plural, 1));
    assert.deepEqual([status, id], ["duplicate", a.id]);
    const { created } = await own.jmap(`${type}/set`, { create: { x: entryOf(plural, 1) } });
    assert.deepEqual([created.x.status, created.x.id], ["duplicate", a.id]);
    const found = await own.must("GET", `/${plural}?externalId=${plural}-1`);
    assert.deepEqual(found.records, [survivor]);

    const field = plural === "medications" ? "name" : "note";
    assert.equal((await own.send(plural, 1, { [field]: "x" })).code, "identity_conflict");
    const revised = await own.write(plural, 1, { [field]: "x", revision: 1, ifVersion: 1 });
    assert.deepEqual(outline(revised), ["updated", survivor, merged]);
    const deleted = await own.remove(plural, 2);
    assert.deepEqual([deleted.status, deleted.id, warned(deleted)], ["deleted", c.id, merged]);
    assert.deepEqual(await own.read(plural, a), survivor);
    assert.deepEqual(await own.listed(), [0]);

    assert.equal(refusal(await own.call("POST", `/${plural}/${c.id}/unmerge`)), "410 deleted");
    assert.deepEqual(
      essence(await own.unmerge(plural, b)),
      essence({ ...b, [field]: "x", revision: 1 }),
    );
    await own.write(plural, 2, { revive: true, revision: 1 });
    assert.deepEqual(await own.listed(), [0, 1, 2]);
    assert.deepEqual(essence(await own.read(plural, a)), essence(a));
  });

  test(`deleting merged ${plural} wipes only what the deleter has seen`, async () => {
    const overRest = (headers) => (own, record) =>
      own.must("DELETE", `/${plural}/${record.id}`, undefined, headers(record));
    const overJmap = (guarded) => async (own, record) => {
      const { state } = await own.jmap(`${type}/get`, { ids: [] });
      const answer = await own.jmap(`${type}/set`, {
        destroy: [record.id],
        ifInState: guarded ? state : null,
      });
      return { warnings: answer.destroyWarnings?.[record.id] };
    };
    const deletions = [
      [[], overRest(ifMatch)],
      [[], overJmap(true)],
      [[], (own) => own.remove(plural, 0, { ifVersion: 3 })],
      [[2], (own) => own.remove(plural, 0, { ifVersion: 2 })],
      [[1, 2], (own) => own.remove(plural, 0, { ifVersion: 1 })],
      [[1, 2], (own) => own.remove(plural, 0)],
      [[1, 2], overRest(() => ({}))],
      [[1, 2], overRest(() => ({ "if-match": "*" }))],
      [[1, 2], overJmap(false)],
    ];
    await Promise.all(
      deletions.map(async ([returning, remove]) => {
        const [own, ...records] = await stocked(plural, 3);
        await own.merge(plural, records[0], records[1]);
        const answer = await remove(own, await own.merge(plural, records[0], records[2]));
        assert.deepEqual(await own.listed(), returning);
        assert.deepEqual(
          warned(answer).unmerged ?? [],
          returning.map((number) => records[number].id),
        );
        const { text } = await own.call("GET", "/backup");
        for (const number of [1, 2]) {
          const { status } = await own.send(plural, number);
          const kept = text.includes(`{"i":${number}}`);
          assert.deepEqual([status, kept], returning.includes(number) ? [200, true] : [410, false]);
        }
      }),
    );
  });
}

test("with If-Match, a late retry undoes neither an unmerge nor a merge", async () => {
  const [own, a, b] = await stocked("intakes", 2);
  const merge = ["POST", `/intakes/${a.id}/merge`, { from: b.id }, ifMatch(a)];
  const first = await own.call(...merge);
  assert.deepEqual([first.headers.etag, (await own.call(...merge)).data], ['"2"', first.data]);
  const path = `/intakes/${b.id}/unmerge`;
  assert.equal((await own.call("POST", path, {}, ifMatch(b))).status, 412);
  const unmerge = ["POST", path, undefined, ifMatch(await own.read("intakes", b))];
  assert.deepEqual(await own.must(...unmerge), await own.must(...unmerge));
  assert.equal(refusal(await own.call(...merge)), "412 precondition_failed");
  assert.deepEqual(await own.listed(), [0, 1]);
  await own.merge("intakes", a, b, ifMatch(await own.read("intakes", a)));
  assert.equal(refusal(await own.call(...unmerge)), "412 precondition_failed");
  assert.deepEqual(await own.listed(), [0]);
});

test("a chain leads to its end, and comes apart at any link", async () => {
  const [own, a, b, c, d] = await stocked("measurements", 4);
  const survivorOf = async (number) => (await own.add("measurements", number)).id;
  await own.merge("measurements", c, d);
  await own.merge("measurements", b, c);
  const end = await own.merge("measurements", a, b);
  assert.deepEqual([await survivorOf(3), await own.listed()], [a.id, [0]]);
  assert.deepEqual(await own.merge("measurements", c, d), end);
  const shortcut = ["POST", `/measurements/${a.id}/merge`, { from: c.id }, ifMatch(end)];
  assert.deepEqual(await own.must(...shortcut), end);

  await own.unmerge("measurements", c);
  assert.equal((await own.call(...shortcut)).status, 412);
  assert.deepEqual([await survivorOf(1), await survivorOf(3)], [a.id, c.id]);
  await own.merge("measurements", a, c, ifMatch(await own.read("measurements", a)));
  await own.remove("measurements", 2);
  assert.equal(await survivorOf(3), a.id);
  assert.deepEqual(warned(await own.remove("measurements", 0)), { unmerged: [b.id, d.id] });
  assert.deepEqual(await own.listed(), [1, 3]);
});

test("a cycle, another kind and another account's record are refused", async () => {
  const [own, a, b, c, d, deleted] = await stocked("intakes", 5);
  const [, foreign] = await stocked("intakes", 1);
  const neighbour = Site.shared();
  const stranger = app(client(replica, await neighbour.token(), own.actor));
  const weight = await own.add("measurements", 0);
  await own.merge("intakes", b, c);
  await own.merge("intakes", a, b);
  await own.remove("intakes", 4);
  const before = await own.everything();
  const attempt = async (into, from, { call } = own) =>
    refusal(await call("POST", `/intakes/${into.id}/merge`, { from: from.id }));
  for (const [expected, ...pairs] of [
    ["409 merge_conflict", [a, a], [b, a], [c, a], [c, b], [d, b]],
    ["404 not_found", [a, weight], [weight, a], [a, foreign], [foreign, a], [a, { id: "x" }]],
    ["404 not_found", [a, d, stranger]],
    ["410 deleted", [a, deleted], [deleted, a], [b, d]],
    ["422 validation_failed", [a, {}]],
  ])
    for (const pair of pairs) assert.equal(await attempt(...pair), expected);
  const reader = client(replica, await site.token("ingest,read"), own.actor);
  assert.equal(await attempt(a, d, { call: reader }), "403 forbidden");
  assert.equal((await reader("POST", `/intakes/${b.id}/unmerge`)).status, 403);
  assert.equal((await stranger.call("POST", `/intakes/${b.id}/unmerge`)).status, 404);
  assert.deepEqual(await own.everything(), before);
});

test("of two opposite merges at once, one is refused", async () => {
  const [own, ...records] = await stocked("intakes", 10);
  const answers = await Promise.all(
    records.map(({ id }, i) =>
      own.call("POST", `/intakes/${id}/merge`, { from: records[i ^ 1].id }),
    ),
  );
  assert.deepEqual(answers.map(({ status }) => status).sort(), [
    ...times(5, () => 200),
    ...times(5, () => 409),
  ]);
  assert.equal((await own.listed()).length, 5);
});

test("a record stands for at most 100, in chains of at most 16", async () => {
  const own = await open();
  const entries = times(119, (i) => entryOf("measurements", i));
  const records = await own.batch("/ingest/measurements", ...entries);
  const attempt = async (into, from) =>
    (await own.call("POST", `/measurements/${records[into].id}/merge`, { from: records[from].id }))
      .status;
  for (let i = 1; i <= 17; i++) assert.equal(await attempt(i, i - 1), i <= 16 ? 200 : 409);
  assert.equal((await own.add("measurements", 0)).id, records[16].id);
  for (let i = 1; i <= 100; i++) assert.equal(await attempt(18, 18 + i), i < 100 ? 200 : 409);
});

/** Medications 0, 1 and 2, and ways to give a dose and to see whose each is. */
async function pharmacy() {
  const [own, ...drugs] = await stocked("medications", 3);
  const of = (number) => ({ medication: { externalId: `medications-${number}` } });
  const owners = async () =>
    (await listAll(own.call, "/intakes"))
      .reverse()
      .map(({ medicationId }) => drugs.findIndex(({ id }) => id === medicationId));
  return [{ ...own, of, owners }, ...drugs];
}

test("doses move with a merged medication, later ones follow, and its own return", async () => {
  const [own, a, b, c] = await pharmacy();
  const { of } = own;
  const early = [];
  for (const [i, drug] of [0, 1, 1, 1].entries()) early.push(await own.add("intakes", i, of(drug)));
  await own.merge("intakes", early[1], early[3]);
  await own.merge("medications", a, b);
  assert.deepEqual(await own.owners(), [0, 0, 0]);
  assert.equal((await own.must("GET", `/intakes?medicationId=${a.id}`)).records.length, 3);
  for (const number of [1, 3])
    assert.equal((await own.write("intakes", number, of(1))).status, "duplicate");

  const ways = [of(1), { medicationId: b.id }, { medicationName: "drug 1" }, of(0)];
  for (const [i, way] of ways.entries()) {
    const { record, warnings } = await own.write("intakes", 4 + i, { medication: null, ...way });
    assert.deepEqual([record.medicationId, warnings], [a.id, []]);
  }
  await own.must("POST", `/medications/${b.id}/intakes`, { externalId: "x", takenAt: hour(8) });
  // A device sends back the medication that it was shown, which is no reason to stay with it.
  await own.add("intakes", 4, { ...of(0), note: "edited", revision: 1, ifVersion: 1 });
  await own.must("PATCH", `/intakes/${early[2].id}`, { medicationId: c.id });

  await own.unmerge("medications", b);
  await own.unmerge("intakes", early[3]);
  assert.deepEqual(await own.owners(), [0, 1, 2, 1, 1, 1, 1, 0, 1]);
  for (const number of [0, 1, 3])
    assert.deepEqual(essence(await own.read("intakes", early[number])), essence(early[number]));
  for (const [i, way] of ways.entries()) {
    const { status } = await own.write("intakes", 4 + i, { medication: null, ...way });
    assert.equal(status, i ? "duplicate" : "stale");
  }
});

test("an edit that has missed an unmerge does not take its dose to the survivor", async () => {
  const [own, a, b] = await pharmacy();
  const dose = await own.add("intakes", 0, own.of(1));
  const edit = async (revision, { medicationId, version }) => {
    const terms = { medicationId, revision, ifVersion: version, note: `${revision}` };
    const entry = entryOf("intakes", 0, { medication: null, ...terms });
    return (await own.batch("/ingest/intakes", entry))[0];
  };
  await own.merge("medications", a, b);
  assert.equal((await edit(1, dose)).status, "updated");
  const displayed = await own.read("intakes", dose);
  await own.unmerge("medications", b);

  const { status, record } = await edit(2, displayed);
  assert.deepEqual([status, record.medicationId], ["conflict", b.id]);
  assert.equal((await edit(2, { ...displayed, medicationId: b.id })).status, "updated");
  const current = await own.read("intakes", dose);
  assert.equal((await edit(3, { ...current, medicationId: a.id })).status, "updated");
  assert.deepEqual(await own.owners(), [0]);
});

test("doses follow a chain of medications, page after page", async () => {
  const [own, a, b, c] = await pharmacy();
  const homes = times(900, (i) => i % 3);
  await own.batch(
    "/ingest/intakes",
    ...homes.map((home, i) => entryOf("intakes", i, own.of(home))),
  );
  await own.merge("medications", b, c);
  await own.merge("medications", a, b);
  assert.deepEqual(
    await own.owners(),
    times(900, () => 0),
  );
  await own.unmerge("medications", b);
  assert.deepEqual(
    await own.owners(),
    homes.map((home) => Math.min(home, 1)),
  );
  assert.deepEqual(warned(await own.remove("medications", 1)), { unmerged: [c.id] });
  assert.deepEqual(await own.owners(), homes);
});

test("a deletion that moves doses back is safe among other writes", async () => {
  const [own, a, b] = await pharmacy();
  await own.merge("medications", a, b);
  await Promise.all(
    times(21, (i) => (i === 10 ? own.remove("medications", 0) : own.add("intakes", i, own.of(1)))),
  );
  assert.deepEqual(
    await own.owners(),
    times(20, () => 1),
  );
});

test("medications of one name, once merged, are no longer ambiguous", async () => {
  const [own, a] = await pharmacy();
  const twins = [];
  for (const number of [3, 4, 5])
    twins.push(await own.add("medications", number, { name: "X", dose: `${number} mg` }));
  const byName = (number) => own.send("intakes", number, { medication: null, medicationName: "x" });
  await own.remove("medications", 5);
  assert.equal((await byName(0)).code, "medication_ambiguous");
  await own.merge("medications", twins[0], twins[1]);
  assert.equal((await byName(0)).data.record.medicationId, twins[0].id);
  await own.merge("medications", a, twins[0]);
  assert.equal((await byName(1)).data.record.medicationId, a.id);
  await own.unmerge("medications", twins[1]);
  await own.merge("medications", { id: own.medicationId }, twins[1]);
  assert.equal((await byName(2)).code, "medication_ambiguous");
  assert.equal((await byName(1)).data.status, "duplicate");
});

test("merge, backup, restore and unmerge give the original records", async () => {
  const [own, ...drugs] = await pharmacy();
  const extras = { utcOffset: "+09:00", timeZone: "Asia/Tokyo", metadata: { n: 1.5 } };
  const records = { medications: drugs, intakes: [], measurements: [] };
  for (const number of [0, 1, 2, 3]) {
    records.intakes.push(await own.add("intakes", number, { ...own.of(number % 3), ...extras }));
    records.measurements.push(await own.add("measurements", number, extras));
  }
  const essences = async ({ everything }) =>
    Object.fromEntries(Object.values(await everything()).map((one) => [one.id, essence(one)]));
  const original = await essences(own);
  for (const plural of ["intakes", "medications", "measurements"]) {
    const [a, b, c] = records[plural];
    await own.must("POST", `/${plural}/${b.id}/merge`, { from: c.id, force: true });
    await own.must("POST", `/${plural}/${a.id}/merge`, { from: b.id, force: true });
  }
  const merged = await own.everything();
  const { text: backup } = await own.call("GET", "/backup");

  for (const order of [
    [1, 2],
    [2, 1],
  ]) {
    const copy = app(client(replica, await Site.shared().token()));
    await copy.must("POST", "/restore", backup);
    assert.equal((await copy.must("POST", "/restore", backup)).restored, 0);
    assert.deepEqual(await copy.everything(), merged);
    for (const plural of order[0] === 1 ? PLURALS : PLURALS.toReversed())
      for (const number of order) await copy.unmerge(plural, records[plural][number]);
    assert.deepEqual(await essences(copy), original);
  }
});

test("a restore hides nothing in a record that the account has deleted", async () => {
  const [own, a, b] = await stocked("measurements", 2);
  await own.merge("measurements", a, b);
  const { text: backup } = await own.call("GET", "/backup");

  const holder = await open();
  const twin = await holder.add("measurements", 0);
  await holder.must("POST", "/restore", backup);
  assert.deepEqual(await holder.ids("measurements"), [twin.id]);
  assert.equal((await holder.read("measurements", b)).mergedInto, twin.id);

  const deleter = await open();
  await deleter.remove("measurements", 0);
  await deleter.must("POST", "/restore", backup);
  assert.deepEqual(await deleter.ids("measurements"), [b.id]);
});

test("a backup whose merges are damaged is refused, or loses no record", async () => {
  const [own, a, b] = await stocked("measurements", 2);
  await own.merge("measurements", a, b);
  const lines = (await own.call("GET", "/backup")).text.trim().split("\n").map(JSON.parse);
  const restore = async (changes) => {
    const copy = await open();
    const text = lines.map((line) => JSON.stringify({ ...line, ...changes[line.id] })).join("\n");
    const { status } = await copy.call("POST", "/restore", text);
    return [status, (await copy.ids("measurements")).length];
  };
  for (const change of [
    { mergedInto: undefined },
    { mergedInto: "x" },
    { mergedInto: own.medicationId },
    { hidden: { value: 1 } },
    { extras: { metadata: 1 } },
    { links: [1] },
    { home: a.id },
    { edited: 9 },
  ])
    assert.deepEqual(await restore({ [b.id]: change }), [422, 0], JSON.stringify(change));
  assert.deepEqual(await restore({ [b.id]: { mergedInto: b.id } }), [200, 2]);
  const { content } = lines.find(({ id }) => id === a.id);
  const cycle = { content: undefined, hidden: content, deleted: true, mergedInto: b.id };
  assert.deepEqual(await restore({ [a.id]: cycle }), [200, 1]);
});

test("the manual's examples of records and of merging run", async () => {
  const listsIn = async (page) => {
    const [, script] = /```sh\n([^`]*)```/.exec(readFileSync(`${root}/docs/${page}`, "utf8"));
    const env = {
      ...process.env,
      SEMEL_URL: replica.url,
      SEMEL_TOKEN: await Site.shared().token(),
    };
    const answers = (await run("sh", ["-ec", script], { env })).split("\n").map(JSON.parse);
    return answers.map(({ data }) => data.records).filter(Boolean);
  };
  const [[{ utcOffset, metadata }]] = await listsIn("records.md");
  assert.deepEqual([utcOffset, metadata], ["+09:00", { site: "left" }]);
  assert.deepEqual(
    (await listsIn("merging.md")).map(({ length }) => length),
    [1, 2],
  );
});
