// The calls of /idempotency through either door, as op(name, key, more).
import assert from "node:assert/strict";
import { ALL_SCOPES, until } from "./semel.js";

/** The release knows no scope `claims`, so ALL_SCOPES leaves it out. */
export const WITH_CLAIMS = `${ALL_SCOPES},claims`;
export const FIRST = { claimToken: "first-holder-0123456789" };
export const SECOND = { claimToken: "second-holder-0123456789" };
export const HOLD = { onLapse: "hold" };
export const RETRY = { onLapse: "retry" };
export const DAY_MS = 86400000;
const PATIENCE_MS = 20000;

export const overRest = (call) => async (op, key, more) => {
  const answer = await call("POST", "/idempotency", { op, method: "m", key, ...more });
  return { ...answer, details: answer.json?.details };
};

/** Answers as REST does, but without a status. */
export const overJmap = (call, actor) => async (op, key, more) => {
  const accountId = `a${Buffer.from(actor).toString("base64url")}`;
  const { json, text } = await call("POST", "/jmap", {
    using: ["urn:ietf:params:jmap:core", "https://semel.example/jmap/idempotency"],
    methodCalls: [[`Idempotency/${op}`, { accountId, method: "m", key, ...more }, "0"]],
  });
  const [name, args] = json.methodResponses[0];
  if (name === "error") return { text, data: null, code: args.errorCode, details: args };
  delete args.accountId;
  return { text, data: op === "get" && args.state === "absent" ? null : args };
};

const isObject = (value) => value?.constructor === Object;

/** Of `actual`, only the members that `pattern` names, at any depth of objects. */
const cut = (actual, pattern) =>
  isObject(actual) && isObject(pattern)
    ? Object.fromEntries(Object.keys(pattern).map((key) => [key, cut(actual[key], pattern[key])]))
    : actual;

export const assertHas = (actual, pattern) => assert.deepEqual(cut(actual, pattern), pattern);

/** Resolves to the data, which has those members. The status counts where the door has one. */
export async function expectData(asking, status, pattern = {}) {
  const answer = await asking;
  assert.deepEqual([answer.code, answer.status ?? status], [undefined, status], answer.text);
  assertHas(answer.data, pattern);
  return answer.data;
}

/** Resolves to the details, which have those members. */
export async function expectError(asking, status, code, pattern = {}) {
  const answer = await asking;
  assert.deepEqual([answer.code, answer.status ?? status], [code, status], answer.text);
  assertHas(answer.details ?? {}, pattern);
  return answer.details;
}

/** Resolves to the inspected entry, once its state is no longer that one. */
export const leaves = (state, op, key, naming) =>
  until(
    async () => {
      const data = await expectData(op("inspect", key, naming), 200);
      return data.state !== state && data;
    },
    `${key} to leave ${state}`,
    PATIENCE_MS,
  );

/** Claims the key as FIRST and lets the lease lapse. Resolves to the inspected entry. */
export async function abandon(op, key, more = {}) {
  await expectData(op("claim", key, { ...FIRST, leaseMs: 1, ...more }), 201);
  return leaves("in_progress", op, key, { method: more.method ?? "m" });
}

export const keysOf = async (call, query = "") =>
  (await expectData(call("GET", `/claims?${query}`), 200)).claims.map(({ key }) => key);
