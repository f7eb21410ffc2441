// Importing a history that has changed in its app, the disagreements that leaves, and taking an
// import back.
import assert from "node:assert/strict";
import { test } from "node:test";
import { APPS, asNeeded, march, MINUTE, scheduled } from "../support/app-exports.js";
import { dismiss, minute, must, queueOf, queuePages, writers } from "../support/duplicates.js";
import { importer, lines, pick, sample, statuses } from "../support/imports.js";
import { client, Site, times, unique } from "../support/semel.js";
import { replica } from "./doors.js";

const token = await Site.shared().token();
const UTC = "timeZone=UTC";

function account(app = "mytherapy") {
  const tools = importer(client(replica, token, unique("actor-")));
  const { call, send } = tools;
  const groups = async () => (await queuePages(call)).flatMap((page) => page.groups);
  return {
    ...tools,
    groups,
    codes: async () => (await groups()).map(({ code }) => code).sort(),
    post: (doses, more = "") => send(APPS[app](doses), `${UTC}&${more}`),
    accept: ({ ids: [id], importId }) => must(call, "POST", "/duplicates/accept", { id, importId }),
    async undo({ id }) {
      const { removed, restored, kept } = await must(call, "DELETE", `/imports/${id}`);
      return [removed, restored, kept];
    },
  };
}

const days = (name, count = 3, more) => times(count, (i) => scheduled(name, i + 1, more));

test("a rename, a dose that was skipped and then taken, and an edited time", async () => {
  const { send, doses, medications, groups } = account();
  await send(sample("mytherapy-before.csv"), UTC);
  const after = await send(sample("mytherapy-after.csv"), UTC);
  assert.deepEqual(statuses(after), ["duplicate", "updated", "inserted"]);
  assert.deepEqual(pick(after.medicationsRenamed, "name"), [["Ramipril 5mg"]]);
  assert.equal((await medications()).length, 2);
  assert.ok((await doses()).every(({ outcome }) => outcome === "taken"));
  const [{ code, ids }] = after.entries[2].warnings;
  assert.equal(code, "replaced_row");
  const expected = [["replaced_row", [...ids, after.entries[2].id]]];
  assert.deepEqual(pick(await groups(), "code", "ids"), expected);
  assert.equal((await send(sample("mytherapy-after.csv"), UTC)).counts.duplicate, 3);
  assert.deepEqual(pick(await groups(), "code", "ids"), expected);
});

test("a rename adds nothing in any app, and the name holds for later files", async () => {
  for (const app of Object.keys(APPS)) {
    const { post, doses, medications, groups, codes, accept } = account(app);
    await post(days("Ramipril"));
    assert.equal((await post(days("Tritace"))).counts.duplicate, 3, app);
    const [group] = await groups();
    assert.deepEqual([group.code, group.proposed.name], ["renamed", "Tritace"]);
    await accept(group);
    await post([scheduled("Tritace", 20)]);
    assert.deepEqual([(await doses()).length, (await medications()).length], [4, 1]);
    assert.deepEqual(await codes(), []);
  }
});

test("the only dose of a file is queued with its earlier self when its time is edited", async () => {
  for (const app of Object.keys(APPS)) {
    const { post, codes } = account(app);
    await post([asNeeded("A", march(1, 15))]);
    await post([asNeeded("A", march(1, app === "health-auto-export" ? 13 : 9))]);
    assert.deepEqual(await codes(), ["replaced_row"], app);
  }
});

test("another medication at the same times is not taken for a rename, or not for good", async () => {
  const { post, doses, codes } = account();
  await post(days("Ramipril"));
  assert.equal((await post(days("Metformin", 3, { amount: 2 }))).counts.inserted, 3);
  assert.equal((await post([...days("Ramipril"), ...days("Aspirin")])).counts.inserted, 3);
  const twins = account();
  await twins.post(days("Ramipril"));
  await twins.post(days("Aspirin"));
  await dismiss(twins.call, ...(await twins.groups())[0].ids);
  assert.equal((await twins.post(days("Aspirin"))).counts.inserted, 3);
  assert.equal((await doses()).length, 9);
  assert.ok(!(await codes()).includes("renamed"));
});

test("sheets of one's own with one medication each both land", async () => {
  const { send, codes } = account();
  const sheet = (name) =>
    lines("medication,takenAt", `${name},2026-03-01 08:00`, `${name},2026-03-02 08:00`);
  await send(sheet("Metfromin"), UTC);
  assert.equal((await send(sheet("Metformin"), UTC)).counts.inserted, 2);
  assert.deepEqual(await codes(), ["renamed"]);
});

test("a corrected dateOrder is queued, and taking the wrong import back ends that", async () => {
  const { send, doses, codes, undo } = account();
  const file = lines(
    "medication,date,time",
    times(3, (i) => `A,${i + 4}/3/2025,08:00`),
  );
  const wrong = await send(file, `${UTC}&dateOrder=mdy`);
  const right = await send(file + "A,20/3/2025,08:00\n", UTC);
  assert.deepEqual(
    right.entries.map(({ warnings }) => warnings?.[0].code),
    [...times(3, () => "replaced_row"), undefined],
  );
  assert.deepEqual(
    await codes(),
    times(3, () => "replaced_row"),
  );
  assert.deepEqual(await undo(wrong), [3, 0, 1]);
  assert.deepEqual([(await doses()).length, await codes()], [4, []]);
});

test("files that follow or overlap each other leave the queue empty", async () => {
  const { post, send, codes } = account("health-auto-export");
  const day = (number) => [scheduled("A", number), asNeeded("B", march(number, 14))];
  for (const numbers of [[1], [2], [2, 3], [3, 4, 5], [1, 2]]) await post(numbers.flatMap(day));
  const month = (number) =>
    lines(
      "medication,date,time",
      times(28, (i) => `C,${i + 1}/${number}/2026,08:00`),
    );
  for (const number of [3, 2]) await send(month(number), UTC);
  assert.deepEqual(await codes(), []);
});

test("a row whose seconds or offset a spreadsheet dropped is the same dose", async () => {
  const { send, codes } = account();
  const at = (time) => send(lines("medication,takenAt", `A,${time}`), "timeZone=Europe/Berlin");
  await at("2026-03-01 08:05:27");
  for (const time of ["2026-03-01 08:05", "2026-03-01T07:05:27Z", "2026-03-01 08:05"])
    assert.deepEqual(statuses(await at(time)), ["duplicate"]);
  assert.deepEqual(await codes(), []);
});

test("an app's doses that came in a sheet are known to its file, or else queued", async () => {
  const [home, sheetFirst, fileFirst] = times(3, () => account());
  const history = [scheduled("A", 1), scheduled("A", 2, { state: "missed" })];
  await home.post(history);
  const sheet = (await home.call("GET", "/export?format=csv")).text;
  await writers(sheetFirst.call).medication("A");
  await sheetFirst.send(sheet);
  assert.deepEqual(statuses(await sheetFirst.post(history)), ["duplicate", "duplicate"]);
  await fileFirst.post(history);
  await fileFirst.send(sheet);
  assert.equal((await fileFirst.groups()).flatMap(({ ids }) => ids).length, 4);
});

test("an unticked, an edited and a deleted dose wait in the queue, and can be accepted", async () => {
  const { call, post, doses, groups, codes, accept } = account();
  const history = days("A", 5);
  await post(history);
  const later = [
    history[0],
    { ...history[1], state: "missed" },
    { ...history[3], at: march(4, 11) },
    history[4],
  ];
  const { id } = await post(later);
  assert.deepEqual(await codes(), ["edited", "unticked", "vanished"]);
  assert.deepEqual(await queueOf(call, "limit=1"), await queueOf(call));
  assert.deepEqual(await queueOf(call, "kind=measurement"), []);
  for (const group of await groups()) {
    assert.equal(group.importId, id);
    const other = { id: group.ids[0], importId: group.ids[0] };
    assert.equal((await call("POST", "/duplicates/accept", other)).status, 404);
    await accept(group);
    await accept(group);
  }
  assert.deepEqual(pick(await doses(), "outcome").flat(), ["taken", "missed", "taken", "taken"]);
  assert.equal((await doses())[2].takenAt, "2026-03-04T11:00:00.000Z");
  assert.deepEqual([(await post(later)).counts.duplicate, await codes()], [4, []]);
});

test("a disagreement ends when a file agrees, a person corrects the dose, or dismisses it", async () => {
  const { call, post, codes } = account();
  const [dose] = days("A");
  const { id } = (await post([dose])).entries[0];
  const unticked = () => post([{ ...dose, state: "missed" }]);
  await unticked();
  await post([dose]);
  assert.deepEqual(await codes(), []);
  await unticked();
  await must(call, "PATCH", `/intakes/${id}`, { note: "unsure" });
  assert.deepEqual(await codes(), ["unticked"]);
  await dismiss(call, id);
  await unticked();
  assert.deepEqual(await codes(), []);
  await post([{ ...dose, amount: 3 }]);
  assert.deepEqual(await codes(), ["edited"]);
  await must(call, "PATCH", `/intakes/${id}`, { amount: 2 });
  assert.deepEqual(await codes(), []);
});

test("an export's deleted first or last dose is queued, and a part of a history is not", async () => {
  const history = days("A", 6);
  const needed = (...list) => list.map((day) => asNeeded("A", march(day, 15)));
  for (const [before, after, lost] of [
    [history, history.slice(1), [0]],
    [history, history.slice(0, -1), [5]],
    [history, history.slice(1, -1), [0, 5]],
    [needed(1, 2, 19), needed(1, 2, 9), [2]],
    [needed(1, 17, 19), needed(11, 17, 19), [0]],
    [history, history.slice(2, -2), []],
    [history.slice(0, -1), history.slice(1), []],
    [history.slice(0, 1), history.slice(1), []],
  ]) {
    const { post, groups } = account();
    const { entries } = await post(before);
    await post(after);
    const queued = (await groups()).map(({ code, ids }) => `${code} ${ids}`);
    assert.deepEqual(queued.sort(), lost.map((i) => `vanished ${entries[i].id}`).sort());
  }
  const { post, codes } = account();
  for (const file of [history, history.slice(0, -1), history]) await post(file);
  assert.deepEqual(await codes(), []);
});

test("a dose that the app calls deleted is queued, though it is the file's only row", async () => {
  const { post, codes } = account("medisafe");
  await post([scheduled("A", 1)]);
  await post([scheduled("A", 1, { state: "deleted" })]);
  assert.deepEqual(await codes(), ["vanished"]);
});

test("disagreements go through a backup, and go with an erasure, as imports do", async () => {
  const { call, post } = account();
  await post(days("A"));
  const { id } = await post(days("A", 3, { state: "missed" }));
  const copy = account();
  await must(copy.call, "POST", "/restore", (await call("GET", "/backup")).text);
  assert.deepEqual(
    await copy.codes(),
    times(3, () => "unticked"),
  );
  assert.equal((await copy.call("DELETE", `/imports/${id}`)).status, 404);
  await must(call, "DELETE", "/account");
  assert.deepEqual(await queueOf(call), []);
  assert.equal((await call("DELETE", `/imports/${id}`)).status, 404);
});

test("an import is taken back but for what has changed since, and the right file lands", async () => {
  const { call, post, doses, medications, undo } = account();
  const wrong = await post([...days("A"), ...days("B")]);
  await must(call, "PATCH", `/intakes/${wrong.entries[0].id}`, { note: "mine" });
  await must(call, "DELETE", `/imports/${wrong.id}?dryRun=true`);
  assert.equal((await doses()).length, 6);
  assert.deepEqual(await undo(wrong), [6, 0, 2]);
  assert.deepEqual(pick(await medications(), "name"), [["A"]]);
  const right = await post(days("B", 3, { amount: 2 }));
  assert.deepEqual([right.counts.inserted, right.medicationsCreated], [3, ["B"]]);
  assert.ok(right.entries.every(({ warnings }) => !warnings));
  assert.deepEqual(await undo(wrong), [6, 0, 2]);
  assert.equal((await doses()).length, 4);
  const first = await must(call, "GET", "/imports?limit=1");
  const second = await must(call, "GET", `/imports?cursor=${first.cursor}`);
  assert.deepEqual(pick([...first.imports, ...second.imports], "id", "written", "undone"), [
    [right.id, 4, false],
    [wrong.id, 8, true],
  ]);
  const copy = account();
  await must(copy.call, "POST", "/restore", (await call("GET", "/backup")).text);
  assert.equal((await copy.doses()).length, 4);
  assert.equal((await post(days("C"), "dryRun=true")).id, undefined);
});

test("imports are taken back one after another, each to what was there before", async () => {
  const { post, doses, medications, undo, codes } = account();
  const steps = [];
  for (const state of ["missed", "skipped", "taken"])
    steps.push(await post(days("A", 1, { state })));
  const disagreeing = await post(days("A", 1, { amount: 2 }));
  assert.deepEqual([await undo(disagreeing), await codes()], [[0, 0, 0], []]);
  for (const outcome of ["skipped", "missed"]) {
    assert.deepEqual(await undo(steps.pop()), [0, 1, 0]);
    assert.deepEqual(pick(await doses(), "outcome", "takenAt"), [[outcome, null]]);
  }
  assert.deepEqual(await undo(steps.pop()), [2, 0, 0]);
  assert.deepEqual([await doses(), await medications()], [[], []]);
});

test("an import of several pages is taken back whole", async () => {
  const { post, doses, undo } = account();
  const many = times(1100, (i) => asNeeded("A", march(1, 0) + i * 30 * MINUTE));
  assert.deepEqual(await undo(await post(many)), [1101, 0, 0]);
  assert.deepEqual(await doses(), []);
});

test("two missed, one skipped and a press after one slot are one group", async () => {
  for (const pressed of [2, -2]) {
    const { call } = account();
    const { medication, dose } = writers(call);
    const { id } = await medication("A");
    const ids = [];
    for (const outcome of ["missed", "missed", "skipped"])
      ids.push((await dose(id, { outcome, scheduledFor: minute(0) })).id);
    assert.deepEqual(await queueOf(call), [["conflicting_outcome", ...ids]]);
    ids.push((await dose(id, { source: "button", takenAt: minute(pressed) })).id);
    await dose(id, { source: "button", takenAt: minute(60) });
    assert.deepEqual(await queueOf(call), [["conflicting_outcome", ...ids]]);
  }
});

test("the doses that copies of a medication doubled are merged in one call", async () => {
  const { call, doses } = account();
  const { medication, dose } = writers(call);
  const copies = [];
  for (let i = 0; i < 3; i++) copies.push((await medication("A")).id);
  for (const id of copies) for (const at of [0, 600]) await dose(id, { takenAt: minute(at) });
  await dose(copies[0], { takenAt: minute(600) });
  await dose(copies[1], { takenAt: minute(0), amount: 2 });
  await must(call, "POST", `/medications/${copies[0]}/merge`, { from: copies.slice(1) });
  const merge = () => must(call, "POST", "/duplicates/merge", { medicationId: copies[0] });
  assert.deepEqual([(await merge()).merged, (await merge()).merged], [4, 0]);
  assert.equal((await doses()).length, 4);
});
