import assert from "node:assert/strict";
import { test } from "node:test";
import { JamClient } from "jmap-jam";
import { client, times } from "../support/semel.js";
import { account, accountId, EIGHT, replica, site, USING } from "./doors.js";

async function jam(own) {
  const [, Idempotency, records] = USING;
  const jam = new JamClient({
    sessionUrl: `${replica.url}/.well-known/jmap`,
    bearerToken: own.token,
    customCapabilities: { Idempotency, Medication: records, Intake: records, Measurement: records },
  });
  return [jam, (await jam.session).primaryAccounts[records]];
}

const dose = (own, day) => ({
  medicationId: own.medicationId,
  externalId: day,
  takenAt: `2026-03-0${day}T08:00:00Z`,
});
const reference = (resultOf, name, path) => ({ resultOf, name, path });

test("jmap-jam creates a medication and its first dose, and reads them by reference", async () => {
  const [client, accountId] = await jam(await account());
  const [{ medications, doses, found }, meta] = await client.requestMany(
    (t) => {
      const medications = t.Medication.set({
        accountId,
        create: { m: { name: "Ramipril", externalId: "r" } },
      });
      const doses = t.Intake.set({
        accountId,
        create: { d: { medicationId: "#m", externalId: "d", takenAt: EIGHT } },
      });
      const ids = t.Intake.query({ accountId, filter: { medicationId: "#m" } });
      const got = t.Intake.get({ accountId, ids: ids.$ref("/ids") });
      const found = t.Medication.get({
        accountId,
        ids: got.$ref("/list/*/medicationId"),
        properties: ["name", "dose"],
      });
      return { medications, doses, ids, got, found };
    },
    { createdIds: {} },
  );
  assert.deepEqual(found.list, [{ id: medications.created.m.id, name: "Ramipril", dose: null }]);
  assert.deepEqual(meta.createdIds, { m: medications.created.m.id, d: doses.created.d.id });
  await assert.rejects(client.api.Intake.set({ accountId, ifInState: doses.oldState }), {
    type: "stateMismatch",
  });
  await assert.rejects(
    client.uploadBlob(accountId, "x"),
    (error) => error.cause.meta.errorCode === "not_implemented",
  );
});

test("an entry put through /idempotency replays through JMAP, byte for byte", async () => {
  const own = await account();
  const [client, id] = await jam(own);
  const entry = { accountId: id, method: "m", key: "k" };
  assert.equal((await client.api.Idempotency.get(entry))[0].state, "absent");
  await own.rest(
    "POST",
    "/idempotency",
    '{"op":"put","method":"m","key":"k","args":10,"result":[1e2, 18446744073709551615]}',
  );
  assert.equal((await client.api.Idempotency.claim({ ...entry, args: 10 }))[0].replayed, true);
  assert.match(
    (await own.request([["Idempotency/get", entry, "0"]])).text,
    /"result":\[1e2, 18446744073709551615\]/,
  );
  await assert.rejects(client.api.Idempotency.claim({ ...entry, args: 20 }), {
    type: "key_reuse_different_args",
  });

  const [{ claimToken }] = await client.api.Idempotency.claim({ ...entry, key: "j" });
  await assert.rejects(client.api.Idempotency.claim({ ...entry, key: "j", waitMs: 20 }), {
    type: "in_progress",
  });
  const put = JSON.stringify({
    using: USING,
    methodCalls: [["Idempotency/put", { ...entry, key: "j", claimToken, result: "@" }, "0"]],
  });
  await own.rest("POST", "/jmap", put.replace('"@"', "0.10"));
  assert.match(
    (await own.rest("POST", "/idempotency", { op: "get", method: "m", key: "j" })).text,
    /"result":0\.10,/,
  );
});

test("a /set retried with its key gives its first response and leaves the state", async () => {
  const own = await account();
  const set = {
    idempotencyKey: "k",
    ifInState: "1",
    create: { d: dose(own, 1) },
    update: { "#d": { amount: 1 } },
  };
  const first = await own.jmap("Intake/set", set);
  const { newState } = await own.jmap("Intake/set", {
    update: { [first.created.d.id]: { amount: 2 } },
  });
  const again = await own.request(
    [["Intake/set", { accountId: accountId(own.actor), ...set }, "0"]],
    { createdIds: {} },
  );
  assert.deepEqual(again.json.methodResponses[0][1], first);
  assert.deepEqual(again.json.createdIds, { d: first.created.d.id });
  assert.equal((await own.jmap("Intake/get", { ids: [] })).state, newState);
  assert.equal(
    (await own.jmap("Intake/set", { ...set, update: null })).type,
    "key_reuse_different_args",
  );
  assert.equal(
    (await own.jmap("Intake/set", { create: { e: dose(own, 1) } })).created.e.status,
    "duplicate",
  );
});

test("a response with a retryable failure is not kept", async () => {
  const own = await account();
  const set = {
    idempotencyKey: "k",
    create: { d: { medication: { externalId: "late" }, externalId: 1 } },
  };
  assert.equal((await own.jmap("Intake/set", set)).notCreated.d.errorCode, "medication_not_found");
  await own.rest("POST", "/medications", { name: "Late", externalId: "late" });
  assert.equal((await own.jmap("Intake/set", set)).created.d.status, "inserted");
});

test("/changes pages, and calls no record updated before it has called it created", async () => {
  const own = await account();
  const { created, oldState } = await own.jmap("Intake/set", {
    create: { a: dose(own, 1), b: dose(own, 2), c: dose(own, 3) },
  });
  const [a, b, c] = Object.values(created).map((record) => record.id);
  const whole = await own.jmap("Intake/get", { ids: [a, a, "none"] });
  assert.deepEqual([whole.list.length, whole.notFound], [1, ["none"]]);
  const edit = await own.jmap("Intake/set", {
    update: { [a]: { ...whole.list[0], amount: 1 }, [c]: { version: 9 } },
    destroy: [b, "none"],
  });
  assert.deepEqual(
    [edit.notUpdated[c].properties, edit.destroyed, edit.notDestroyed.none.type],
    [["version"], [b], "notFound"],
  );

  const pages = [];
  for (let page = { newState: oldState, hasMoreChanges: true }; page.hasMoreChanges;) {
    page = await own.jmap("Intake/changes", { sinceState: page.newState, maxChanges: 2 });
    pages.push([page.created, page.updated, page.destroyed]);
  }
  assert.deepEqual(pages, [
    [[a], [], []],
    [[c], [a], []],
    [[], [], [b]],
  ]);
  assert.equal(
    (await own.jmap("Intake/changes", { sinceState: "999" })).type,
    "cannotCalculateChanges",
  );
});

test("/query sorts either way and windows by position or anchor", async () => {
  const own = await account();
  const { created } = await own.jmap("Intake/set", {
    create: Object.fromEntries(times(5, (i) => [`d${i}`, dose(own, i + 1)])),
  });
  const ids = Object.values(created).map((record) => record.id);
  const days = async (args) =>
    (await own.jmap("Intake/query", args)).ids.map((id) => ids.indexOf(id) + 1);
  const sort = [{ property: "takenAt" }];
  assert.deepEqual(await days({ position: 1, limit: 2 }), [4, 3]);
  assert.deepEqual(await days({ sort, position: -2 }), [4, 5]);
  assert.deepEqual(await days({ sort, anchor: ids[2], anchorOffset: -1, limit: 2 }), [2, 3]);
  assert.equal(
    (
      await own.jmap("Intake/query", {
        filter: { from: "2026-03-04T00:00:00Z" },
        calculateTotal: true,
      })
    ).total,
    2,
  );
  const refused = {
    unsupportedSort: { sort: [{ property: "note" }] },
    unsupportedFilter: { filter: { operator: "OR" } },
    anchorNotFound: { anchor: "x" },
  };
  for (const [type, args] of Object.entries(refused))
    assert.equal((await own.jmap("Intake/query", args)).type, type);
});

test("requests and calls that break the rules get the RFC's errors", async () => {
  const own = await account();
  const echo = ["Core/echo", { a: [1] }, "0"];
  const problems = [
    ["{", "notJSON"],
    [{ using: USING, methodCalls: [["Core/echo", {}]] }, "notRequest"],
    [{ using: ["urn:other"], methodCalls: [] }, "unknownCapability"],
    [{ using: USING, methodCalls: times(33, () => echo) }, "limit"],
    [" ".repeat(5 << 20), "limit"],
  ];
  for (const [body, type] of problems) {
    const { status, json } = await own.rest("POST", "/jmap", body);
    assert.deepEqual([status, json.type], [400, `urn:ietf:params:jmap:error:${type}`]);
  }
  const { json } = await own.request([
    echo,
    ["Intake/copy", {}, "1"],
    ["Intake/get", {}, "2"],
    ["Intake/get", { accountId: "x" }, "3"],
    ["Intake/get", { accountId: accountId(own.actor), ids: times(1001, String) }, "4"],
    ["Core/echo", { "#a": reference("0", "Core/echo", "/b") }, "5"],
    ["Core/echo", { "#a": reference("0", "Core/echo", "/a"), a: 1 }, "6"],
  ]);
  assert.deepEqual(
    json.methodResponses.map(([name, args]) => args.type ?? name),
    [
      "Core/echo",
      "unknownMethod",
      "invalidArguments",
      "accountNotFound",
      "requestTooLarge",
      "invalidResultReference",
      "invalidArguments",
    ],
  );
  assert.equal(
    (await own.request([["Intake/get", {}, "0"]], { using: [USING[0]] })).json.methodResponses[0][1]
      .type,
    "unknownMethod",
  );
});

test("result references cannot expand beyond the request limit", async () => {
  const own = await account();
  const double = (i) =>
    Object.fromEntries(["#a", "#b"].map((name) => [name, reference(String(i), "Core/echo", "")]));
  const calls = [
    ["Core/echo", { a: "x".repeat(1000) }, "0"],
    ...times(31, (i) => ["Core/echo", double(i), String(i + 1)]),
  ];
  const { text } = await own.request(calls);
  assert.match(text, /requestTooLarge/);
  assert.ok(text.length < 5 << 20);
});

test("behind a proxy the session's URLs come from the public URL", async (t) => {
  const proxied = await site.serve("--public-url", "https://api.example/semel/");
  t.after(() => proxied.stop());
  const { json } = await client(proxied, await site.token())("GET", "/.well-known/jmap");
  assert.deepEqual(
    [json.apiUrl, Object.keys(json.accounts)],
    ["https://api.example/semel/jmap", ["aYWxpY2U"]],
  );
});
