// How a claim is named and its state is worded, wherever one is shown.
/** @import { Claim } from "../types.js" */
import { addressOf } from "../address.js";
import { h } from "../ui/dom.js";
import { badge } from "../ui/parts.js";

export const STATES = {
  outcome_unknown: {
    label: "Outcome unknown",
    tone: "bad",
    about: "The holder went silent. Every retry is refused until this is resolved.",
  },
  lapsed: {
    label: "Lapsed",
    tone: "warn",
    about: "The holder went silent. The next claim takes over, and does the work again.",
  },
  in_progress: { label: "In progress", tone: "info", about: "Its holder is at work." },
  completed: { label: "Completed", tone: "good", about: "Every retry gets the stored result." },
  absent: {
    label: "Free",
    tone: "plain",
    about: "Nothing holds this key, so the next claim is granted.",
  },
};

/** @param {Claim} claim */
export const stateBadge = ({ state }) => badge(STATES[state].tone, STATES[state].label);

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
