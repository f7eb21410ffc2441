import assert from "node:assert/strict";
import { test } from "node:test";
import { JamClient } from "jmap-jam";
import { client, times } from "../support/semel.js";
import { account, accountId, doors, EIGHT, replica, site, USING } from "./doors.js";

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

const named = (name) => ({ name, externalId: name });
const createM = (name, more) => ["Medication/set", { create: { m: named(name) }, ...more }];
const medications = async (own) =>
  (await own.rest("GET", "/medications")).data.records
    .map(({ name, dose }) => name + (dose ?? ""))
    .sort();

test("a creation id that is used again means the latest create, wherever an id can stand", async () => {
  const own = await account();
  const [, second, got, page, doses, filtered] = await own.calls(
    createM("A"),
    createM("B", { update: { "#m": { dose: "1" } } }),
    ["Medication/get", { ids: ["#m"] }],
    ["Medication/query", { anchor: "#m", limit: 1 }],
    ["Intake/set", { create: { d: { ...dose(own, 1), medicationId: "#m" } } }],
    ["Intake/query", { filter: { medicationId: "#m" } }],
    createM("C", { destroy: ["#m"] }),
  );
  assert.deepEqual(await medications(own), ["A", "B1", "Metformin"]);
  const { id } = second.created.m;
  assert.deepEqual(
    [got.list[0].id, page.ids, doses.created.d.medicationId, filtered.ids],
    [id, [id], id, [doses.created.d.id]],
  );
});

test("a record that is named both by its id and by a creation id gets both patches, and goes once", async () => {
  const own = await account();
  const id = own.medicationId;
  const send = async (args, createdIds = { m: id }) =>
    (
      await own.request([["Medication/set", { accountId: accountId(own.actor), ...args }, "0"]], {
        createdIds,
      })
    ).json.methodResponses[0][1];
  await send({ create: { m: named("B") }, update: { "#m": { dose: "1" }, [id]: { dose: "2" } } });
  await send({ update: { "#m": { name: "A" }, [id]: { dose: "3" } } });
  assert.deepEqual(await medications(own), ["A3", "B1"]);
  const each = (make) => Object.fromEntries(times(1001, make));
  assert.equal(
    (
      await send(
        { update: each((i) => [`#${i}`, {}]) },
        each((i) => [i, id]),
      )
    ).type,
    "requestTooLarge",
  );
  assert.deepEqual((await send({ destroy: ["#m", id] })).destroyed, [id]);
});

test("a create that is refused leaves its creation id as it was", async () => {
  const own = await account();
  const [first, second] = await own.calls(
    createM("A"),
    createM("", { update: { "#m": { dose: "1" } } }),
  );
  assert.deepEqual(
    [second.notCreated.m.type, Object.keys(second.updated)],
    ["invalidProperties", [first.created.m.id]],
  );
});

test("a replay gives a reused creation id the same meaning, under the fingerprint of earlier ids", async () => {
  const own = await account();
  const second = (id) => createM("B", { idempotencyKey: "k", update: { [id]: { dose: "1" } } });
  const calls = [createM("A"), second("#m"), ["Medication/get", { ids: ["#m"] }]];
  const [first, ...rest] = await own.calls(...calls);
  assert.deepEqual((await own.calls(...calls)).slice(1), rest);
  // Stored fingerprints have `#m` as it stood before the call.
  assert.deepEqual(await own.calls(second(first.created.m.id)), [rest[0]]);
  assert.deepEqual(await medications(own), ["A", "B1", "Metformin"]);
});

test("a result or checkpoint of any depth is either stored and answered, or not stored", async () => {
  const own = await account();
  const nested = (depth) => "[".repeat(depth) + "0.10" + "]".repeat(depth);
  const entry = (key) => ({ method: "m", key });
  const stored = (key) => own.rest("POST", "/idempotency", { op: "get", ...entry(key) });
  const whole = (name, path = "") => reference("0", name, path);
  await own.rest(
    "POST",
    "/idempotency",
    `{"op":"put","method":"m","key":"63","result":${nested(63)}}`,
  );
  const wrap = async (from, key) =>
    (
      await own.calls(
        ["Idempotency/get", entry(from)],
        ["Idempotency/put", { ...entry(key), "#result": whole("Idempotency/get") }],
      )
    )[1];
  assert.equal((await wrap("63", "64")).state, "completed");
  assert.ok((await stored("64")).text.includes(nested(63)));
  assert.deepEqual(
    (await own.jmap("Idempotency/get", entry("64"))).result,
    (await stored("64")).data.result,
  );
  assert.equal((await own.jmap("Idempotency/claim", entry("64"))).replayed, true);
  assert.equal((await wrap("64", "65")).type, "invalidResultReference");
  assert.equal((await stored("65")).data, null);

  const claim = { ...entry("held"), claimToken: "a-token-of-my-own" };
  const beat = (path) => [
    "Idempotency/heartbeat",
    { ...claim, "#checkpoint": whole("Idempotency/get", path) },
  ];
  const [, , kept, refused] = await own.calls(
    ["Idempotency/get", entry("64")],
    ["Idempotency/claim", claim],
    beat("/result"),
    beat(""),
  );
  assert.deepEqual([kept.state, refused.type], ["claimed", "invalidResultReference"]);
  const { text } = await own.rest("POST", "/idempotency", { op: "claim", ...claim });
  assert.ok(text.includes(`"checkpoint":{"state":"completed","result":${nested(63)}`), text);
});

test("a result that looks like the rest of its answer is kept apart from it", async () => {
  const own = await account();
  for (const result of [null, ',"replayed":', { a: 1, replayed: true, firstAt: EIGHT }]) {
    const entry = { method: "m", key: JSON.stringify(result), guardKey: false };
    const [put, got] = await own.calls(
      ["Idempotency/put", { ...entry, result }],
      ["Idempotency/get", entry],
    );
    assert.deepEqual([put.result, put.replayed, got.result], [result, false, result]);
  }
});

test("a date has no zero fraction, text that looks like one is untouched, and REST keeps its own", async () => {
  const own = await account();
  const [short, later] = ["2026-03-01T08:00:00Z", "2026-03-01T08:00:00.100Z"];
  const d = { ...dose(own, 1), externalId: EIGHT, note: EIGHT, scheduledFor: later };
  const set = [
    "Intake/set",
    { idempotencyKey: "k", create: { d }, update: { "#d": { amount: 1 } } },
  ];
  const first = await own.jmap(...set);
  const [replayed, got, clash] = await own.calls(
    set,
    ["Intake/get", {}],
    ["Intake/set", { create: { d: { ...d, amount: 2 } } }],
  );
  const { id } = first.created.d;
  for (const record of [
    first.created.d,
    first.updated[id],
    replayed.created.d,
    got.list[0],
    clash.notCreated.d.record,
  ])
    assert.deepEqual(
      [record.takenAt, record.scheduledFor, record.note, record.externalId],
      [short, later, EIGHT, EIGHT],
    );
  assert.equal((await own.doses())[0].takenAt, EIGHT);

  const copy = await account();
  const backup = (await own.rest("GET", "/backup")).text;
  await copy.rest(
    "POST",
    "/restore",
    backup.replaceAll(/"(created|updated)At":"[^"]+"/g, `"$1At":"${EIGHT}"`),
  );
  const [whole] = (await copy.jmap("Intake/get", {})).list;
  assert.deepEqual([whole.createdAt, whole.updatedAt], [short, short]);
  const send = (change) =>
    copy.jmap("Intake/set", { update: { [whole.id]: { ...whole, ...change } } });
  assert.deepEqual((await send({ createdAt: later })).notUpdated[whole.id].properties, [
    "createdAt",
  ]);
  assert.equal((await send({ createdAt: EIGHT, amount: 3 })).updated[whole.id].amount, 3);
});

test("an entry's times have no zero fraction either", async () => {
  const own = await account();
  const entry = { method: "m", key: "k" };
  const { fence } = await own.jmap("Idempotency/put", { ...entry, result: EIGHT });
  await site.sql(
    `UPDATE envelope SET state_at = ${Date.parse(EIGHT)}, kept_until = ${Date.UTC(2100, 0)} WHERE fence = ${fence}`,
  );
  const { firstAt, expiresAt, result } = await own.jmap("Idempotency/get", entry);
  assert.deepEqual(
    [firstAt, expiresAt, result],
    ["2026-03-01T08:00:00Z", "2100-01-01T00:00:00Z", EIGHT],
  );
});

test("an account that the session calls read-only refuses each change as such", async () => {
  const { actor } = await account();
  const reader = doors(await site.token("read", "--actor", actor), actor);
  const { json } = await reader.rest("GET", "/.well-known/jmap");
  assert.equal(json.accounts[accountId(actor)].isReadOnly, true);
  const changes = [
    "Intake/set",
    ...["claim", "put", "heartbeat", "release", "invalidate"].map((op) => `Idempotency/${op}`),
  ];
  const responses = await reader.calls(
    ...changes.map((name) => [name, {}]),
    ["Idempotency/get", {}],
    ["Intake/set", { accountId: accountId("stranger") }],
  );
  assert.deepEqual(
    responses.map(({ type }) => type),
    [...changes.map(() => "accountReadOnly"), "forbidden", "accountNotFound"],
  );
});

test("the session's state changes with the session, and each response repeats it", async (t) => {
  const other = await site.serve("--max-result-bytes", String(2 << 20));
  t.after(() => other.stop());
  const token = await site.token();
  const states = new Set();
  const views = [
    doors(token, "a"),
    doors(token, "b"),
    doors(await site.token("read"), "a"),
    doors(token, "a", other),
  ];
  const headers = { host: "semel.example" };
  for (const { rest } of views) {
    const { state } = (await rest("GET", "/.well-known/jmap", undefined, headers)).json;
    const { json } = await rest("POST", "/jmap", { using: USING, methodCalls: [] }, headers);
    assert.equal(json.sessionState, state);
    states.add(state);
  }
  assert.equal(states.size, views.length);
});

test("a comparator of the wrong type is invalid, and members that do not matter are ignored", async () => {
  const own = await account();
  const type = async (comparator) => (await own.jmap("Intake/query", { sort: [comparator] })).type;
  const property = "takenAt";
  for (const bad of [
    { property, isAscending: "false" },
    { property, isAscending: 0 },
    {},
    property,
  ])
    assert.equal(await type(bad), "invalidArguments");
  for (const more of [
    { isAscending: null },
    { isAscending: false },
    { collation: "i;octet", x: 1 },
  ])
    assert.equal(await type({ property, ...more }), undefined);
});

test("a patch whose path leads nowhere is an invalidPatch, and changes nothing", async () => {
  const own = await account();
  const { id } = (await own.jmap("Intake/set", { create: { d: { ...dose(own, 1), note: "n" } } }))
    .created.d;
  const refusal = async (patch) =>
    (await own.jmap("Intake/set", { update: { [id]: patch } })).notUpdated[id].type;
  for (const patch of [
    { "note/x": 1, amount: 1 },
    { "none/x": null },
    { "/note": "x" },
    { "a~2": 1 },
    [],
    null,
  ])
    assert.equal(await refusal(patch), "invalidPatch", JSON.stringify(patch));
  for (const patch of [{ none: 1 }, { "a~1b": 1 }, { note: 1 }, { "": 1 }])
    assert.equal(await refusal(patch), "invalidProperties", JSON.stringify(patch));
  assert.equal((await own.doses())[0].version, 1);
});

test("a dose whose medication does not fit is invalid, and is not said to exist", async () => {
  const own = await account();
  const { notCreated } = await own.jmap("Intake/set", {
    create: {
      renamed: { externalId: 1, medication: { externalId: "m", name: "Other" } },
      missing: { externalId: 2, medication: { externalId: "unknown-7" } },
    },
  });
  assert.deepEqual(
    Object.values(notCreated).map((error) => [
      error.type,
      error.properties,
      error.existingId,
      error.errorCode,
    ]),
    ["identity_conflict", "medication_not_found"].map((code) => [
      "invalidProperties",
      ["medication"],
      undefined,
      code,
    ]),
  );
});
