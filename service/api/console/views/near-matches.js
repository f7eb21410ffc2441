// Says that a key has no claim, and offers those that may have been meant.
/** @import { Claim, Context } from "../types.js" */
import { refusedWith } from "../api.js";
import { h } from "../ui/dom.js";
import { notice } from "../ui/states.js";
import { claimTable, isMiss } from "./claim-parts.js";

const SHOWN = 10;

/** Without what a paste brings along: spaces, invisible marks, quotes, a sentence's end.
 * @param {string} text */
const bare = (text) => text.replace(/\p{Cf}/gu, "").replace(/^[\s"'`“‘]+|[\s"'`”’,;.]+$/g, "");

/** @param {string} text */
const spellings = (text) => [
  ...new Set([text, text.trim(), bare(text), bare(text).toLowerCase(), bare(text).toUpperCase()]),
];

/** A spelling that Semel refuses names no claim. @param {unknown} error */
function none(error) {
  if (!refusedWith(error, 403, 422)) throw error;
  return [];
}

/** @param {Context} context @param {Pick<Claim, "method" | "actorId" | "key">} name
 * @returns {Promise<Claim[]>} */
async function findNear({ api, can, signal, self }, name) {
  const [method, actorId] = [bare(name.method), self.actorId ?? bare(name.actorId)];
  /** @param {Record<string, string>} query */
  const list = (query) =>
    api.get("/claims", { ...query, limit: SHOWN }).then((page) => page.claims, none);
  /** @param {string} key */
  const inspect = (key) =>
    api
      .call("POST", "/idempotency", { body: { op: "inspect", method, actorId, key }, signal })
      .then((claim) => (isMiss(claim) ? [] : [claim]), none);
  const searches = [...spellings(name.key), `${bare(name.key)} `]
    .filter((key) => key.trim())
    .flatMap((key) => [
      method && actorId && inspect(key),
      can("claims") && list({ key }),
      can("claims") && actorId && list({ key, actorId }),
    ]);
  const found = (await Promise.all(searches.filter(Boolean))).flat();
  return [...new Map(found.map((claim) => [claim.entryId, claim])).values()].slice(0, SHOWN);
}

/** @param {Context} context @param {Pick<Claim, "method" | "actorId" | "key">} name */
export async function noSuchClaim(context, name) {
  const near = await findNear(context, name);
  const hasActor = name.actorId || context.self.actorId;
  return [
    notice(
      "warn",
      "There is no such claim",
      h(
        "p",
        {},
        "Nothing matches the key “",
        h("bdi", { class: "mono exact" }, name.key),
        "” here. ",
        "It may be spelled otherwise, belong to another method or actor, or have expired.",
        !hasActor && " A completed claim is found only together with its actor.",
      ),
    ),
    near.length > 0 && [h("h2", {}, "Did you mean"), claimTable("Near matches", near)],
  ];
}
