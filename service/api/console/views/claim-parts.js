// How a claim is named and its state is worded, wherever one is shown.
/** @import { Claim } from "../types.js" */
import { addressOf } from "../address.js";
import { h } from "../ui/dom.js";
import { ago, badge, muted, table } from "../ui/parts.js";

export const STATES = {
  outcome_unknown: {
    label: "Outcome unknown",
    tone: "bad",
    about: "The work may have happened. Every retry is refused until this is resolved.",
  },
  lapsed: {
    label: "Lapsed",
    tone: "warn",
    about: "The attempt has no outcome. The next claim takes over, and does the work again.",
  },
  reopened: {
    label: "Reopened",
    tone: "info",
    about: "Resolved as not done. The work is still owed, and the next claim is granted.",
  },
  in_progress: { label: "In progress", tone: "info", about: "Its holder is at work." },
  completed: { label: "Completed", tone: "good", about: "Every retry gets the stored result." },
  absent: {
    label: "Released",
    tone: "plain",
    about: "Its holder gave the key up, so the next claim is granted.",
  },
};

/** The states that a person can resolve. */
export const STUCK = ["outcome_unknown", "lapsed"];

/** @param {Claim} claim */
export const isStuck = ({ state }) => STUCK.includes(state);

/** Whether an inspection has found nothing at all. @param {Claim} claim */
export const isMiss = ({ state, version, history }) =>
  state === "absent" && !version && !history?.length;

/** @param {Claim} claim */
export const wordsFor = ({ state, reopened }) => STATES[reopened ? "reopened" : state];

/** @param {Claim} claim */
export const stateBadge = (claim) => badge(wordsFor(claim).tone, wordsFor(claim).label);

/** All that tells it from another. @param {Pick<Claim, "method" | "actorId" | "key">} claim */
export const claimName = ({ method, actorId, key }) => [
  h("bdi", { class: "mono" }, key),
  " (",
  h("bdi", {}, method),
  ", ",
  h("bdi", {}, actorId),
  ")",
];

/** @param {Pick<Claim, "method" | "actorId" | "key">} claim */
export const claimAddress = ({ method, actorId, key }) =>
  addressOf("claim", { method, actorId, key });

/** @param {Claim} claim */
export const claimLink = (claim) =>
  h(
    "a",
    { class: "mono", href: claimAddress(claim), "data-place": claim.entryId },
    h("bdi", {}, claim.key),
  );

/** @param {string} label @param {Claim[]} claims
 * @param {(claim: Claim) => import("../ui/dom.js").Child} [before] What stands before each key. */
export const claimTable = (label, claims, before) =>
  table(
    label,
    ["Key", "State", "Method", "Actor", "Holder", "Claimed"],
    claims.map((claim) => [
      h("div", { class: "keyed" }, before?.(claim), claimLink(claim)),
      [stateBadge(claim), claim.error && h("small", { dir: "auto" }, claim.error)],
      claim.method,
      claim.actorId,
      claim.holder ?? muted("–"),
      claim.claimedAt && ago(claim.claimedAt),
    ]),
  );
