// JMAP requests that a release answered are sent again after the upgrade.
import assert from "node:assert/strict";
import { RELEASES, testAcrossUpgrade } from "../support/release.js";

const using = [
  "urn:ietf:params:jmap:core",
  "https://semel.example/jmap/idempotency",
  "https://semel.example/jmap/records",
];

async function send(clientOf, ...calls) {
  const methodCalls = calls.map(([name, args], i) => [
    name,
    { accountId: "aYWxpY2U", ...args },
    `${i}`,
  ]);
  const { json } = await clientOf("alice")("POST", "/jmap", { using, methodCalls });
  return json.methodResponses.map((response) => response[1]);
}

async function replaysSets({ old, upgrade }) {
  const set = (step, more) => ["Medication/set", { idempotencyKey: `up-${step}`, ...more }];
  const create = (step) => ({ m: { name: "up", externalId: `up-${step}` } });
  const calls = [
    set(1, { create: create(1) }),
    set(2, { create: create(2), update: { "#m": { dose: "1" } } }),
    set(3, { create: create(3), destroy: ["#m"] }),
  ];
  const outline = (responses) =>
    responses.map(({ newState, created, updated, destroyed }) => [
      newState,
      created.m.id,
      Object.keys(updated ?? {}),
      destroyed,
    ]);
  const kept = outline(await send(old, ...calls));
  assert.deepEqual(outline(await send((await upgrade()).current, ...calls)), kept);
}

async function readsDeepResult({ old, upgrade }) {
  const entry = { method: "m", key: "deep" };
  const wrap = (resultOf) => ({ "#result": { resultOf, name: "Core/echo", path: "" } });
  await send(
    old,
    ["Core/echo", { result: JSON.parse("[".repeat(60) + "]".repeat(60)) }],
    ...["0", "1", "2", "3", "4", "5"].map((id) => ["Core/echo", wrap(id)]),
    ["Idempotency/put", { ...entry, ...wrap("6") }],
  );
  const { data } = await old("alice")("POST", "/idempotency", { op: "get", ...entry });
  assert.equal((await send(old, ["Idempotency/get", entry]))[0].type, "invalidArguments");
  const { current } = await upgrade();
  assert.deepEqual((await send(current, ["Idempotency/get", entry]))[0].result, data.result);
}

for (const version of RELEASES)
  testAcrossUpgrade(version, {
    "a /set that was kept is replayed": replaysSets,
    ...(version === "0.1.0" && {
      "a result that it could not read itself is read": readsDeepResult,
    }),
  });
