// A key's history, oldest first.
/** @import { Claim, ClaimEvent } from "../types.js" */
import { h } from "../ui/dom.js";
import { card, counted, when } from "../ui/parts.js";

/** Semel keeps this many of the first events, and leaves out those that follow them. */
const FIRST_KEPT = 8;

/** A tone, and what happened to the attempt. @type {Record<string, string[] | undefined>} */
const EVENTS = {
  granted: ["info", "began"],
  lapsed: ["warn", "went silent"],
  failed: ["bad", "failed"],
  released: ["plain", "gave the key up"],
  completed: ["good", "completed"],
  done: ["good", "was resolved as done"],
  not_done: ["accent", "was resolved as not done"],
};

/** @param {ClaimEvent} event */
function item({ event, at, attempt, holder, error, traceId, outcome, by, byName, reason }) {
  const [tone, words] = EVENTS[outcome ?? event] ?? ["plain", event];
  const who = outcome ? (byName ?? by) : holder;
  return h(
    "li",
    { class: tone },
    h("strong", {}, `Attempt ${attempt} ${words}`),
    who && [outcome ? " by " : " on ", h("bdi", {}, who)],
    (error || reason) && h("p", { class: "note", dir: "auto" }, error || reason),
    h("small", {}, when(at)),
    traceId && h("small", {}, "Trace ", h("code", {}, traceId)),
  );
}

/** @param {Claim} claim */
export function timelineCard({ history = [], historyOmitted }) {
  const items = history.map(item);
  if (historyOmitted)
    items.splice(
      FIRST_KEPT,
      0,
      h("li", { class: "plain muted" }, `${counted(historyOmitted, "event")} not kept`),
    );
  return (
    items.length > 0 &&
    card("History", h("ol", { class: "timeline", "aria-label": "History" }, items))
  );
}
