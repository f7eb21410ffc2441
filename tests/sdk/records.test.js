// The offline client, case by case. records-devices.test.js has the property test.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { fileStorage } from "../../clients/typescript/dist/records/file.js";
import { memoryStorage, openStore } from "../../clients/typescript/dist/records/index.js";
import { dump, recover, restore } from "../support/rollback.js";
import {
  client,
  insist,
  listAll,
  root,
  run,
  scratch,
  Site,
  times,
  unique,
  until,
} from "../support/semel.js";

const dist = `${root}/clients/typescript/dist`;
const takenAt = "2026-03-01T08:00:00.000Z";
const offline = () => Promise.reject(new TypeError("fetch failed"));
let site, replica, token;

before(async () => {
  site = await Site.fresh();
  [replica, token] = await Promise.all([site.serve(), site.token()]);
});
after(() => replica.stop());

/** An account with a dose, which two stores have. */
async function account() {
  const actorId = unique("actor-");
  const call = client(replica, token, actorId);
  const open = (more) =>
    openStore({
      ...{ url: replica.url, token, actorId, storage: memoryStorage(), autoSync: false },
      ...more,
    });
  const bound = async () =>
    (await client(replica, token)("POST", "/tokens", { actorId, scopes: ["read", "write"] })).data;
  const [a, b] = [await open(), await open()];
  const { id: medicationId } = await a.medications.create({ name: "Ramipril", dose: "5 mg" });
  const { id } = await a.intakes.create({ medicationId, takenAt, amount: 5, unit: "mg" });
  const sync = async () => {
    for (const store of [a, b, a]) await store.sync();
  };
  await sync();
  const path = `/intakes/${a.intakes.get(id).serverId}`;
  const doses = () => listAll(call, "/intakes");
  return { a, b, id, actorId, medicationId, call, open, bound, sync, path, doses };
}

test("edits to different fields and members of the metadata are all kept", async () => {
  const { a, b, id, sync, doses } = await account();
  await a.intakes.update(id, { note: "with food", metadata: { site: "left" } });
  await b.intakes.update(id, { amount: 10, metadata: { mood: 3 } });
  await sync();
  const [{ note, amount, unit, metadata }] = await doses();
  assert.deepEqual(
    [note, amount, unit, metadata],
    ["with food", 10, "mg", { site: "left", mood: 3 }],
  );
  assert.deepEqual([a.intakes.list(), a.conflicts(), b.conflicts()], [b.intakes.list(), [], []]);
});

test("a conflict has both sides, and is offered again until it is resolved", async () => {
  const { a, id, open, doses } = await account();
  const storage = memoryStorage();
  const offered = [];
  const first = await open({ storage, onConflict: (conflict) => void offered.push(conflict) });
  await first.sync();
  await first.intakes.update(id, { note: "mine" });
  await a.intakes.update(id, { note: "theirs" });
  await a.sync();
  await first.sync();
  assert.deepEqual(
    offered.map(({ reason, fields, mine, theirs }) => [reason, fields, mine.note, theirs.note]),
    [["changed", ["note"], "mine", "theirs"]],
  );
  await first.close();
  const second = await open({ storage, onConflict: () => "mine" });
  await until(() => second.status.pending, "the choice");
  await second.sync();
  assert.deepEqual([(await doses())[0].note, second.conflicts()], ["mine", []]);
});

test("one side's amount never gets the other's unit, and yielding keeps the rest", async () => {
  const { a, b, id, sync, doses } = await account();
  await a.intakes.update(id, { amount: 500 });
  await b.intakes.update(id, { unit: "g", note: "late" });
  await sync();
  const [conflict] = b.conflicts();
  assert.deepEqual(conflict.fields, ["amount", "unit"]);
  await b.resolve(conflict, "theirs");
  await sync();
  const [{ amount, unit, note }] = await doses();
  assert.deepEqual([amount, unit, note], [500, "mg", "late"]);
});

test("an edit from a form that was open meanwhile overwrites nothing", async () => {
  const { a, b, id, sync, doses } = await account();
  const form = b.intakes.get(id);
  await a.intakes.update(id, { amount: 10 });
  await sync();
  await b.intakes.update(form, { ...form, note: "typed slowly" });
  await sync();
  const [{ amount, note }] = await doses();
  assert.deepEqual([amount, note], [10, "typed slowly"]);
});

test("insisting on an edit brings back a record that was deleted or merged", async () => {
  const { a, b, id, medicationId, sync, doses } = await account();
  const other = await a.intakes.create({ medicationId, takenAt, amount: 1 });
  for (const [reason, hide] of [
    ["deleted", () => a.intakes.delete(id)],
    ["merged", () => a.intakes.merge(other.id, id)],
  ]) {
    await hide();
    await b.intakes.update(id, { note: reason });
    await sync();
    const [conflict] = b.conflicts();
    assert.equal(conflict.reason, reason);
    await b.resolve(conflict, "mine");
    await sync();
    assert.equal((await doses()).find(({ note }) => note === reason).amount, 5);
  }
});

test("an edit whose reply was lost is not made again after somebody undid it", async () => {
  const { id, open, call, path, doses } = await account();
  let loses = true;
  const store = await open({
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      return loses && init.method === "PATCH" ? offline() : response;
    },
  });
  await store.sync();
  await store.intakes.update(id, { amount: 50 });
  await assert.rejects(store.sync(), { code: "unavailable" });
  await call("PATCH", path, { amount: 5 });
  loses = false;
  await store.sync();
  assert.deepEqual([(await doses())[0].amount, store.conflicts()], [5, []]);
});

test("what it does not know is kept, long numbers too", async () => {
  const { a, id, call, path, open } = await account();
  await call(
    "PATCH",
    path,
    '{"timeZone":"Asia/Tokyo","metadata":{"id":9007199254740993,"n":null}}',
  );
  await a.sync();
  await a.intakes.update(id, { note: "x", metadata: { site: "left" } });
  await a.sync();
  const { text, data } = await call("GET", path);
  assert.match(text, /"metadata":{"id":9007199254740993,"n":null,"site":"left"}/);
  assert.equal(data.timeZone, "Asia/Tokyo");

  const later = await open({
    fetch: async (url, init) => {
      const response = await fetch(url, init);
      const body = (await response.text()).replaceAll('"outcome":', '"novel":1,"outcome":');
      return new Response(body, response);
    },
  });
  await later.sync();
  const dose = later.intakes.get(id);
  assert.equal(dose.novel, 1);
  await later.intakes.delete(dose);
  await later.intakes.restore(dose);
  await later.sync();
  assert.deepEqual([later.conflicts(), (await call("GET", path)).data.note], [[], "x"]);
});

test("bad input is refused at once or shown, and holds nothing else back", async () => {
  const { a, id, medicationId, doses } = await account();
  for (const bad of [
    { amount: NaN },
    { takenAt: new Date("?") },
    { takenAt: "2026-03-01T08:00" },
    { medicationId: "none" },
    { outcome: "skipped" },
  ])
    await assert.rejects(a.intakes.create({ medicationId, ...bad }), { code: "validation_failed" });
  for (const bad of [{ amount: -1 }, { note: "\ud800" }, { takenAt: "2999-01-01T00:00:00Z" }])
    await a.intakes.create({ medicationId, ...bad });
  await a.intakes.create({ medicationId, ammount: 5 });
  await a.intakes.create({ ...a.intakes.get(id), takenAt: new Date() });
  await a.sync();
  assert.deepEqual(
    a.conflicts().map(({ reason, message }) => [reason, Boolean(message)]),
    times(4, () => ["refused", true]),
  );
  assert.equal((await doses()).length, 2);
});

test("it follows the feed and sends by itself, renews its token, and passes on warnings", async () => {
  const { open, bound, call, path, id, medicationId, doses } = await account();
  const tokens = [await bound(), await bound()];
  const warnings = [];
  const store = await open({
    autoSync: true,
    actorId: undefined,
    token: ({ refused }) => tokens[Number(refused)].token,
    onWarning: ({ code, ids }) => warnings.push([code, ids]),
  });
  let note;
  store.subscribe(() => (note = store.intakes.get(id)?.note));
  await store.sync();
  await call("PATCH", path, { note: "pushed" });
  await until(() => note === "pushed", "the subscriber", 30000);
  await call("DELETE", `/tokens/${tokens[0].id}`);
  await store.intakes.create({ medicationId, takenAt, amount: 6 });
  await until(() => !store.status.pending, "the outbox");
  assert.equal((await doses()).length, 2);
  assert.deepEqual(warnings, [["possible_duplicate", [id]]]);
  await store.close();
});

test("one person's outbox is never sent under another's token", async () => {
  const [alice, bob] = [await account(), await account()];
  const jwt = (sub) =>
    `e30.${Buffer.from(JSON.stringify({ iss: "i", sub })).toString("base64url")}.`;
  const [hers, herNext, his] = await Promise.all([alice, alice, bob].map((one) => one.bound()));
  const storage = memoryStorage();
  const open = (token, more) => alice.open({ storage, token, actorId: undefined, ...more });

  // Her token is new to the device, and there is no network.
  let link = offline;
  const first = await open(hers.token, { fetch: (...args) => link(...args) });
  const { id: medicationId } = await first.medications.create({ name: "Hers" });
  const second = await open(his.token);
  await second.sync();
  assert.equal(second.medications.list().length, 1);
  link = fetch;
  await first.sync();

  let current = hers.token;
  const third = await open(() => current);
  await third.intakes.create({ medicationId, takenAt });
  await alice.call("DELETE", `/tokens/${hers.id}`);
  current = his.token;
  await assert.rejects(third.sync(), { code: "other_account" });
  await (await open(herNext.token)).sync();
  assert.deepEqual([(await alice.doses()).length, (await bob.doses()).length], [2, 1]);

  await (await open(herNext.token, { user: "alice" })).close();
  assert.equal((await open(offline, { user: "alice" })).intakes.list().length, 2);
  await assert.rejects((await open(his.token, { user: "alice" })).sync(), {
    code: "other_account",
  });

  await (await open(jwt("zoë"), { fetch: offline })).medications.create({ name: "Hers" });
  const pending = async (...args) => (await open(...args)).status.pending;
  assert.equal(await pending(`${jwt("zoë")}renewed`), 1);
  assert.equal(await pending(jwt("zoe")), 0);
  assert.equal(await pending(jwt("zoë"), { actorId: "cared-for" }), 0);
});

test("after an erasure nothing stays on disk, and a dose that never arrived is shown", async () => {
  const { open, call, id, medicationId, doses } = await account();
  const folder = scratch("store-");
  const store = await open({ storage: fileStorage(folder) });
  await store.sync();
  await store.intakes.update(id, { note: "secret" });
  await store.intakes.create({ medicationId, takenAt, amount: 7 });
  await call("DELETE", "/account", undefined, { "idempotency-key": unique("erase-") });
  await store.sync();
  assert.deepEqual([store.intakes.list(), store.medications.list(), await doses()], [[], [], []]);
  assert.deepEqual(
    store.conflicts().map(({ reason, mine }) => [reason, mine.amount]),
    [["erased", 7]],
  );
  const files = readdirSync(folder, { recursive: true }).filter((name) => name.includes("/"));
  const stored = files.map((name) => readFileSync(`${folder}/${name}`, "utf8")).join();
  assert.match(stored, /erased/);
  assert.doesNotMatch(stored, /Ramipril|secret/);
  assert.ok(!stored.includes(token));
});

test("a new dose under an externalId that an erasure bars is shown, and can be kept", async () => {
  const { a, call, medicationId, doses } = await account();
  await a.intakes.create({ medicationId, externalId: "slot-1" });
  await a.sync();
  await call("DELETE", "/account", undefined, { "idempotency-key": unique("erase-") });
  await a.sync();
  const { id } = await a.medications.create({ name: "Anew" });
  await a.intakes.create({ medicationId: id, externalId: "slot-1", amount: 2 });
  await a.sync();
  const [conflict] = a.conflicts();
  assert.equal(conflict.reason, "erased");
  await a.resolve(conflict, "mine");
  await a.sync();
  assert.deepEqual(
    (await doses()).map(({ amount }) => amount),
    [2],
  );
});

test("processes that share a folder, and end in mid-sync, lose and double nothing", async () => {
  const { open, actorId, medicationId, doses } = await account();
  const folder = scratch("store-");
  const store = await open({ storage: fileStorage(folder) });
  await store.sync();
  const program = `
    import { openStore } from "${dist}/records/index.js";
    import { fileStorage } from "${dist}/records/file.js";
    const options = ${JSON.stringify({ url: replica.url, token, actorId })};
    const store = await openStore({ ...options, storage: fileStorage("${folder}") });
    for (let amount = 0; amount < 12; amount++)
      await store.intakes.create({ medicationId: "${medicationId}", amount });
    process.exit();`;
  await Promise.all(times(3, () => run(process.execPath, ["--input-type=module", "-e", program])));
  await store.sync();
  assert.deepEqual([(await doses()).length, store.intakes.list().length], [37, 37]);
});

test("a storage that fails refuses the action, and the app's own storage works", async () => {
  const { open, medicationId } = await account();
  const values = new Map();
  let isFull = false;
  const storage = {
    getItem: async (key) => values.get(key) ?? null,
    setItem: async (key, value) => (isFull ? assert.fail("full") : values.set(key, value)),
  };
  const store = await open({ storage });
  await store.sync();
  await store.intakes.create({ medicationId });
  isFull = true;
  await assert.rejects(store.intakes.create({ medicationId }), /full/);
  for (const each of [store, await open({ storage })]) assert.equal(each.intakes.list().length, 2);
});

test("an actorId that is not ASCII names the same account as a token bound to it", async () => {
  const { open, call } = await account();
  const actorId = unique("zoë 東京 ");
  const { data } = await call("POST", "/tokens", { actorId, scopes: ["read"] });
  const [named, bound] = [
    await open({ actorId }),
    await open({ token: data.token, actorId: undefined }),
  ];
  await named.medications.create({ name: "Hers" });
  await named.sync();
  await bound.medications.create({ name: "Not allowed" });
  await bound.sync();
  assert.deepEqual(bound.medications.list(), named.medications.list());
  assert.equal(bound.conflicts()[0].reason, "refused");
});

test("the manual's example logs its dose", async () => {
  const [, lines] = /```js\n([^`]*)```/.exec(readFileSync(`${root}/docs/sync.md`, "utf8"));
  const program = lines
    .replace("semel-client/records/file", `${dist}/records/file.js`)
    .replace("semel-client/records", `${dist}/records/index.js`);
  const env = { SEMEL_URL: replica.url, SEMEL_TOKEN: token };
  const cwd = process.env.SEMEL_TEST_DIR;
  await run(process.execPath, ["--input-type=module", "-e", program], { env, cwd });
  const [{ amount, note }] = await listAll(client(replica, token, "alice"), "/intakes");
  assert.deepEqual([amount, note], [5, "with food"]);
});

test("only the file storage imports from Node", () => {
  const files = new Set([new URL(`file://${dist}/records/index.js`).href]);
  for (const file of files)
    for (const [, name] of readFileSync(new URL(file), "utf8").matchAll(/ from "(.+)";$/gm)) {
      assert.match(name, /^\./, file);
      files.add(new URL(name, file).href);
    }
  assert.ok(files.size > 10);
});

test("after a rollback it sends again what was lost, and shows nothing that was not", async () => {
  const { a, b, id, medicationId, sync, call, path, doses } = await account();
  const [gone, twin] = await Promise.all(
    [1, 2].map((amount) => a.intakes.create({ medicationId, takenAt, amount })),
  );
  await sync();
  // This account's only lost write is answered, but never seen in the feed.
  const quiet = await account();
  let hasWritten = false;
  let link = (url, init) =>
    hasWritten ? offline() : ((hasWritten = !!init.body), fetch(url, init));
  const blind = await quiet.open({ fetch: (...args) => link(...args) });
  await blind.sync();

  const saved = await dump(site);
  await blind.intakes.create({ medicationId: quiet.medicationId, takenAt });
  await assert.rejects(blind.sync());
  const late = await a.medications.create({ name: "Late", dose: "1 mg" });
  await a.intakes.create({ medicationId: late.id, takenAt, amount: 3 });
  await a.medications.update(late.id, { dose: "2 mg" });
  await a.intakes.update(id, { amount: 10 });
  await a.intakes.delete(gone.id);
  await a.intakes.merge(id, twin.id);
  await sync();
  await restore(site, saved);
  await recover(site);
  await insist(call, "PATCH", path, { note: "since" });

  await sync();
  const outline = ({ amount, note, medicationDose }) => [amount, note, medicationDose];
  assert.deepEqual((await doses()).map(outline).sort(), [
    [10, "since", "5 mg"],
    [3, undefined, "1 mg"],
  ]);
  assert.equal(a.medications.get(late.id).dose, "2 mg");
  assert.deepEqual([a.intakes.list(), a.conflicts(), b.conflicts()], [b.intakes.list(), [], []]);
  link = fetch;
  await blind.sync();
  assert.equal((await quiet.doses()).length, 2);
});
