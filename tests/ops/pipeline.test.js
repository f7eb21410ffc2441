// Record writes share round trips and commits, and one caller's trouble stays that caller's.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { lockAccounts, openAccount } from "../support/accounts.js";
import { Cluster } from "../support/cluster.js";
import { Link } from "../support/link.js";
import { dose, importOf } from "../support/requests.js";
import { client, hold, insist, times, unique, until } from "../support/semel.js";

const cluster = await (await Cluster.create()).initialise();
const site = await cluster.site();
after(() => cluster.crash());
const token = await site.token();

const keyed = (key) => ({ "idempotency-key": key });
const timeOf = (number) => Date.parse(dose(number)[2].takenAt);
const statuses = (answers) => answers.map(({ status }) => status);
const allCreated = (answers) => times(answers.length, () => 201);

/** A replica whose statements pass a link, and which outwaits whatever a test holds up. */
async function start(t) {
  const link = await Link.open(site.url);
  const replica = await site.serve("--database-url", link.url, "--database-timeout-ms", "30000");
  t.after(() => replica.kill().then(() => link.close()));
  return { link, replica };
}

async function startOther(t) {
  const replica = await site.serve();
  t.after(() => replica.kill());
  return replica;
}

/** New accounts, each with the medication "m". */
async function accounts(replica, count) {
  const opened = [];
  for (const actor of times(count, () => unique("actor-"))) {
    const call = client(replica, token, actor);
    opened.push({ actor, call, hash: await openAccount(site, call) });
  }
  return opened;
}

/** The numbers of the account's doses, in the order of their commits. */
async function dosesOf(call) {
  const { changes } = (await call("GET", "/changes?limit=1000")).data;
  return changes
    .filter(({ kind }) => kind === "intake")
    .map(({ record }) => (timeOf(0) - Date.parse(record.takenAt)) / 36e5);
}

const lockWaits = async () =>
  (
    await site.sql(
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
    )
  ).length;

for (const header of ["without", "with"])
  test(`a dose ${header} the header takes three round trips at most`, async (t) => {
    const { link, replica } = await start(t);
    const [{ call }] = await accounts(replica, 1);
    const byName = (number) => {
      const [verb, path, { externalId, takenAt }] = dose(number);
      return [verb, path, { medicationName: "A", externalId, takenAt }];
    };
    for (const request of [dose, (number) => byName(number + 100)]) {
      const count = await link.roundTripsOf(async (number) => {
        const headers = header === "with" ? keyed(unique("k")) : {};
        assert.equal((await call(...request(number), headers)).status, 201);
      });
      assert.ok(count >= 1 && count <= 3, `${count} round trips`);
    }
  });

test("the doses of many accounts share commits", async (t) => {
  const { link, replica } = await start(t);
  const all = await accounts(replica, 40);
  link.delayMs = 50;
  const answers = await Promise.all(
    all.map(({ call }, i) => call(...dose(1), i % 2 ? keyed("k") : {})),
  );
  assert.deepEqual(statuses(answers), allCreated(all));
  const [{ doses, commits }] = await site.sql(
    `SELECT count(*)::int AS doses, count(DISTINCT xmin::text)::int AS commits FROM record
     WHERE kind = 2 AND account IN (${all.map(({ hash }) => hash)})`,
  );
  assert.equal(doses, all.length);
  assert.ok(commits <= doses / 2, `${commits} commits`);
});

/** Sends the request twice. Once one is in_progress, the other is known to wait in the replica. */
async function enqueue(call, request, key) {
  const both = times(2, () => call(...request, keyed(key)));
  const first = await Promise.race(both);
  assert.equal(first.code, "in_progress", first.text);
  return { answer: Promise.all(both).then((all) => all.find((answer) => answer !== first)) };
}

async function assertUnhindered(bystander, number) {
  assert.equal((await bystander(...dose(number), keyed(`k${number}`))).status, 201);
  assert.equal((await bystander("GET", "/intakes")).status, 200);
}

/** A worker that an account held would be waiting in the database nearly all the time. */
async function assertNoWorkerIsHeld() {
  let quiet = 0;
  const staysQuiet = async () => (quiet = (await lockWaits()) ? 0 : quiet + 1) >= 3;
  await until(staysQuiet, "the workers to leave the locks alone", 10000);
}

for (const [name, count, waiting] of [
  ["one account", 1, 140],
  ["fifty accounts", 50, 2],
])
  test(`with ${name} locked elsewhere, others go on, and its writes then land in order`, async (t) => {
    const { replica } = await start(t);
    const [{ call: bystander }, ...locked] = await accounts(replica, count + 1);
    const each = (step) => Promise.all(locked.map(({ call }) => step(call)));
    const before = await each((call) => call(...dose(0), keyed("k0")));
    const hashes = locked.map(({ hash }) => hash);
    const lock = await lockAccounts(site, hashes);
    t.after(() => lock.end());

    const queued = [];
    for (let number = 1; number <= waiting; number++) {
      queued.push(...(await each((call) => enqueue(call, dose(number), `k${number}`))));
      await assertUnhindered(bystander, number);
    }
    const replays = await each((call) => call(...dose(0), keyed("k0")));
    for (const [i, { headers, data, text }] of replays.entries()) {
      assert.equal(headers["idempotent-replayed"], "true", text);
      assert.deepEqual(data, before[i].data);
    }
    const last = each((call) => call(...dose(waiting + 1)));
    await assertNoWorkerIsHeld();
    assert.deepEqual(await dosesOf(locked[0].call), [0]);

    await lock.end();
    const answers = [...(await Promise.all(queued.map(({ answer }) => answer))), ...(await last)];
    assert.deepEqual(statuses(answers), allCreated(answers));
    const inOrder = times(waiting + 2, (number) => number);
    for (const doses of await each(dosesOf)) assert.deepEqual(doses, inOrder);
  });

for (const ending of ["COMMIT", "ROLLBACK"])
  test(`an account whose row is being created elsewhere holds up no other, until ${ending}`, async (t) => {
    // Only a write shows an account's hash, so another replica makes one, which is then undone.
    const [{ actor, hash }] = await accounts(await startOther(t), 1);
    for (const table of ["identity", "record", "account"])
      await site.sql(`DELETE FROM ${table} WHERE account = ${hash}`);
    const { replica } = await start(t);
    const [{ call: bystander }] = await accounts(replica, 1);
    const call = client(replica, token, actor);
    const creation = await hold(site.url, `INSERT INTO account (account) VALUES (${hash})`);
    t.after(() => creation.end());

    const queued = [
      await enqueue(call, ["POST", "/medications", { name: "A", externalId: "m" }], "m"),
    ];
    for (let number = 0; number < 7; number++) {
      queued.push(await enqueue(call, dose(number), `k${number}`));
      await assertUnhindered(bystander, number);
    }
    await assertNoWorkerIsHeld();

    await creation.query(ending);
    const answers = await Promise.all(queued.map(({ answer }) => answer));
    assert.deepEqual(statuses(answers), allCreated(answers));
    assert.deepEqual(await dosesOf(call), [0, 1, 2, 3, 4, 5, 6]);
  });

/**
 * Sends `bad` on the first account amid good doses on every account, and resolves to its answer.
 * The link is slow, so that they wait together.
 */
async function amidGoodDoses(link, all, bad) {
  const good = (number) =>
    all.map(({ call }, i) => call(...dose(number), (i + number) % 2 ? keyed(`k${number}`) : {}));
  link.delayMs = 10;
  const ahead = [...good(1), ...good(2)];
  const answer = all[0].call(...bad);
  const answers = await Promise.all([...ahead, ...good(3), ...good(4)]);
  link.delayMs = 0;
  assert.deepEqual(statuses(answers), allCreated(answers));
  for (const { call } of all.slice(1)) assert.deepEqual((await dosesOf(call)).sort(), [1, 2, 3, 4]);
  return answer;
}

test("a row that PostgreSQL refuses fails nobody else, and does not use up its key", async (t) => {
  const { link, replica } = await start(t);
  const all = await accounts(replica, 8);
  await site.sql(`ALTER TABLE record ADD CONSTRAINT unlucky CHECK (at <> ${timeOf(999)})`);
  const bad = [...dose(999), keyed("bad")];
  assert.equal((await amidGoodDoses(link, all, bad)).code, "unavailable");
  assert.deepEqual((await dosesOf(all[0].call)).sort(), [1, 2, 3, 4]);
  await site.sql("ALTER TABLE record DROP CONSTRAINT unlucky");
  assert.equal((await all[0].call(...bad)).status, 201);
});

test("a cell that will not open fails nobody else", async (t) => {
  const { link, replica } = await start(t);
  const all = await accounts(replica, 8);
  const { id } = (await all[0].call(...dose(500))).data.record;
  const flip = `UPDATE record SET cell = set_byte(cell, 40, get_byte(cell, 40) # 1) WHERE id = '${id}'`;
  await site.sql(flip);
  assert.equal((await amidGoodDoses(link, all, dose(500))).code, "unseal_failed");
  await site.sql(flip);
  assert.deepEqual((await dosesOf(all[0].call)).sort(), [1, 2, 3, 4, 500]);
});

test("a large batch stalls no other account, and its own account's writes follow it", async (t) => {
  const { link, replica } = await start(t);
  const [large, ...others] = await accounts(replica, 9);
  await site.sql(`
    CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
      AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE TRIGGER stall AFTER INSERT ON record FOR EACH ROW WHEN (NEW.at = ${timeOf(1499)})
      EXECUTE FUNCTION stall()`);
  const stall = await hold(site.url, "SELECT pg_advisory_xact_lock(1)");
  t.after(() => stall.end().then(() => site.sql("DROP FUNCTION stall CASCADE")));

  link.delayMs = 10;
  const good = (number) => others.map(({ call }) => call(...dose(number)));
  const numbers = times(500, (i) => 1000 + i);
  const entries = numbers.map((number) => dose(number)[2]);
  const ahead = good(1);
  const batch = large.call("POST", "/ingest/intakes", { entries });
  const beside = good(2);
  await until(lockWaits, "the batch to stall");
  const behind = times(8, (number) => large.call(...dose(number)));
  const answers = await Promise.all([...ahead, ...beside, ...good(3)]);
  assert.deepEqual(statuses(answers), allCreated(answers));
  assert.deepEqual(await dosesOf(large.call), []);

  await stall.end();
  assert.equal((await batch).status, 200);
  assert.deepEqual(statuses(await Promise.all(behind)), allCreated(behind));
  const doses = await dosesOf(large.call);
  assert.deepEqual([doses.slice(0, 500), doses.length], [numbers, 508]);
});

// An import commits its claim without the account's lock, which the dose holds.
test("a dose whose key an import takes before its commit is not written", async (t) => {
  const other = await startOther(t);
  const { link, replica } = await start(t);
  const [{ actor, call }] = await accounts(replica, 1);
  const entries = async () => (await site.sql("SELECT FROM envelope")).length;
  const before = await entries();

  const hasRead = link.silenceAt(/INSERT INTO (record|identity)/, "before");
  const loser = call(...dose(7), keyed("k"));
  await hasRead;
  const winner = client(other, token, actor)(...importOf(1), keyed("k"));
  await until(async () => (await entries()) > before, "the other claim");
  link.mend();

  assert.ok((await winner).status < 300, (await winner).text);
  assert.ok((await loser).status >= 400, (await loser).text);
  assert.equal((await insist(call, ...dose(7), keyed("k"))).code, "key_reuse_different_args");
  assert.deepEqual(await dosesOf(call), [0]);
});

test("one key on two replicas at once writes once", async (t) => {
  const replicas = [await startOther(t), await startOther(t)];
  const all = await accounts(replicas[0], 8);
  const race = async ({ actor, call }) => {
    const send = (key, numberOn) =>
      Promise.all(
        times(4, (i) =>
          insist(client(replicas[i % 2], token, actor), ...dose(numberOn(i)), keyed(key)),
        ),
      );
    const same = await send("same", () => 0);
    assert.equal(same.filter(({ headers }) => !headers["idempotent-replayed"]).length, 1);
    for (const { status, data } of same) assert.deepEqual([status, data], [201, same[0].data]);

    const rivals = await send("rivals", (i) => i + 1);
    const refused = rivals.filter(({ code }) => code === "key_reuse_different_args");
    assert.equal(refused.length, 3);
    assert.deepEqual(await dosesOf(call), [0, statuses(rivals).indexOf(201) + 1]);
  };
  await Promise.all(all.map(race));
});

test("an erasure keeps its place among its account's writes", async (t) => {
  const { replica } = await start(t);
  const [{ call, hash }] = await accounts(replica, 1);
  const medication = (name) => ["POST", "/medications", { name, externalId: name }];
  const lock = await lockAccounts(site, [hash]);
  t.after(() => lock.end());
  const queued = [
    await enqueue(call, medication("before"), "before"),
    await enqueue(call, ["DELETE", "/account", undefined], "erase"),
    await enqueue(call, medication("after"), "after"),
  ];
  await lock.end();
  const answers = await Promise.all(queued.map(({ answer }) => answer));
  assert.deepEqual(statuses(answers), [201, 200, 201]);
  const { records } = (await call("GET", "/medications")).data;
  assert.deepEqual(
    records.map(({ name }) => name),
    ["after"],
  );
});

test("a name that the database lost under a running replica takes no dose", async (t) => {
  const { replica } = await start(t);
  const [{ call, hash }] = await accounts(replica, 1);
  const byName = (medicationName, externalId) =>
    call("POST", "/ingest/bridge", { medicationName, externalId });
  assert.equal((await byName("A", "first")).status, 201);
  const tables = ["identity", "record", "account"];
  for (const table of tables)
    await site.sql(`CREATE TABLE saved_${table} AS SELECT * FROM ${table} WHERE account = ${hash}`);
  const imported = await call("POST", "/import", "medication,takenAt\nB,2024-01-01T08:00:00Z\n");
  assert.deepEqual(imported.data.medicationsCreated, ["B"]);
  for (const table of tables) await site.sql(`DELETE FROM ${table} WHERE account = ${hash}`);
  for (const table of tables.toReversed())
    await site.sql(`INSERT INTO ${table} TABLE saved_${table}; DROP TABLE saved_${table}`);

  assert.equal((await byName("B", "second")).code, "medication_not_found");
});
