// Accounts as the database and JMAP know them.
import assert from "node:assert/strict";
import { medication } from "./requests.js";
import { hold } from "./semel.js";

/** Gives the caller's account the medication "m". Resolves to the account's hash, as SQL. */
export async function openAccount(site, call) {
  const { data, text } = await call(...medication());
  assert.ok(data, text);
  const [{ hash }] = await site.sql(
    `SELECT encode(account, 'hex') AS hash FROM record WHERE id = '${data.record.id}'`,
  );
  return `decode('${hash}', 'hex')`;
}

/** Locks those accounts as another replica's write would. The result's `end` lets go. */
export const lockAccounts = (site, hashes) =>
  hold(site.url, `SELECT FROM account WHERE account IN (${hashes}) FOR UPDATE`);

/** One JMAP method call on the actor's account. Resolves to the whole HTTP answer. */
export function postJmap(call, actor, name, args) {
  const accountId = `a${Buffer.from(actor).toString("base64url")}`;
  return call("POST", "/jmap", {
    using: ["urn:ietf:params:jmap:core", "https://semel.example/jmap/records"],
    methodCalls: [[name, { accountId, ...args }, "0"]],
  });
}

/** Likewise, for a call that must succeed. Resolves to the arguments of its response. */
export async function jmap(call, actor, name, args) {
  const { json, text } = await postJmap(call, actor, name, args);
  assert.equal(json?.methodResponses?.[0][0], name, text);
  return json.methodResponses[0][1];
}
