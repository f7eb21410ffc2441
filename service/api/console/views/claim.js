// One claim: who holds it, how far it got, and what it left.
/** @import { Claim, Context, Resolution } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { addressOf } from "../address.js";
import { memberText } from "../json-text.js";
import { button, fill, h } from "../ui/dom.js";
import { card, facts, heading, listing, when } from "../ui/parts.js";
import { loaded } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { stateBadge, STATES } from "./claim-parts.js";
import { resolveCard } from "./resolve.js";

const ON_LAPSE = { hold: "Hold it for a person", retry: "Let the next claim take over" };

/** @param {Claim} claim */
function claimFacts(claim) {
  const { state, version, claimedAt, leaseExpiresAt, firstAt, expiresAt, onLapse } = claim;
  return facts({
    State: [stateBadge(claim), h("p", { class: "muted" }, STATES[state].about)],
    Method: claim.method,
    Actor: claim.actorId,
    Holder: version && (claim.holder ?? h("span", { class: "muted" }, "Not named")),
    Attempt: claim.attempt,
    Claimed: claimedAt && when(claimedAt),
    [state === "in_progress" ? "Lease ends" : "Lease ended"]:
      leaseExpiresAt && when(leaseExpiresAt),
    Completed: firstAt && when(firstAt),
    Expires: version && (expiresAt ? when(expiresAt) : "Not while it is unfinished"),
    "On a lapse": onLapse && ON_LAPSE[onLapse],
    Fence: claim.fence && h("code", {}, claim.fence),
    "Id in the log": h("code", {}, claim.entryId),
  });
}

/** @param {Resolution} resolution */
const resolutionCard = ({ outcome, at, by, byName, reason }) =>
  card(
    "Last resolution",
    facts({
      Answer: outcome === "done" ? "The work happened" : "The work did not happen",
      Reason: reason,
      By: byName ?? by,
      When: when(at),
    }),
  );

/** @param {Claim} claim @param {string} answer The inspection, as text. */
function payloads(claim, answer) {
  const checkpoint = memberText(answer, "checkpoint");
  const result = memberText(answer, "result");
  const omitted = h("p", { class: "muted" }, "The work is done, but its result was omitted.");
  return [
    checkpoint && card("Checkpoint", listing("Checkpoint", checkpoint)),
    claim.resultOmitted
      ? card("Result", omitted)
      : result && card("Result", listing("Result", result)),
  ];
}

/** @param {Context} context */
export function claimView(context) {
  const { api, params, signal } = context;
  const [method, actorId, key] = ["method", "actorId", "key"].map((name) => params.get(name));
  const body = { op: "inspect", method, actorId, key };
  // Apart from the claim, so that it is told even if the claim cannot be fetched again.
  const news = h("div", { class: "errors" });
  let lookAgain = async () => {};
  /** @param {Child} [outcome] */
  async function tell(outcome) {
    if (signal.aborted) return toast().keep(outcome);
    scrollTo(0, 0);
    fill(news, outcome);
    await lookAgain();
  }
  /** @param {() => Promise<void>} reload */
  async function show(reload) {
    lookAgain = reload;
    const answer = await api.text("POST", "/idempotency", { body, signal });
    /** @type {Claim} */
    const claim = JSON.parse(answer).data;
    const isStuck = claim.state === "lapsed" || claim.state === "outcome_unknown";
    const beside = [
      payloads(claim, answer),
      isStuck && resolveCard(context, claim, tell),
      claim.resolution && resolutionCard(claim.resolution),
    ];
    const details = card("Claim", claimFacts(claim));
    return h("div", { class: "halves" }, details, h("div", { class: "stack" }, beside));
  }
  return [
    h("a", { class: "back", href: addressOf("claims") }, "All claims"),
    heading(
      h("bdi", { class: "mono" }, key ?? "Claim"),
      undefined,
      button("Refresh", () => tell()),
    ),
    news,
    loaded(signal, show),
  ];
}
