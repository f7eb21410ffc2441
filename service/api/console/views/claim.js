// One claim: who holds it, how far it got, and what it left. It follows the claim while it is open.
/** @import { Claim, Context, Resolution } from "../types.js" */
import { addressOf } from "../address.js";
import { memberText } from "../json-text.js";
import { button, fill, h, refresh } from "../ui/dom.js";
import { live } from "../ui/live.js";
import { card, facts, heading, listing, muted, number, when } from "../ui/parts.js";
import { isMiss, isStuck, stateBadge, wordsFor } from "./claim-parts.js";
import { noSuchClaim } from "./near-matches.js";
import { nextClaimButton } from "./next-claim.js";
import { resolveCard } from "./resolve.js";
import { timelineCard } from "./timeline.js";

const REFRESH_MS = 2000;
const CAUSES = { lapsed: "The holder went silent", failed: "The holder reported a failure" };
const ON_LAPSE = { hold: "Hold it for a person", retry: "Let the next claim take over" };

/** @param {Claim} claim */
function claimFacts(claim) {
  const { state, version, claimedAt, leaseExpiresAt, firstAt, expiresAt, onLapse } = claim;
  return facts({
    State: [stateBadge(claim), h("p", { class: "muted" }, wordsFor(claim).about)],
    Cause: claim.cause && CAUSES[claim.cause],
    Error: claim.error,
    Method: claim.method,
    Actor: claim.actorId,
    Holder: version && (claim.holder ?? muted("Not named")),
    Attempt: claim.attempt,
    Claimed: claimedAt && when(claimedAt),
    [state === "in_progress" ? "Lease ends" : "Lease ended"]:
      leaseExpiresAt && when(leaseExpiresAt),
    Completed: firstAt && when(firstAt),
    Replays: state === "completed" && number(claim.replays ?? 0),
    "Last replay": claim.lastReplayAt && when(claim.lastReplayAt),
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
  const { api, params, round, signal } = context;
  const [method, actorId, key] = ["method", "actorId", "key"].map((name) => params.get(name) ?? "");
  const name = { method, actorId, key };
  const missing = h("div", { class: "stack" });
  const [left, right] = [0, 1].map(() => h("div", { class: "stack" }));
  let wasMiss = false;
  const { elements, tell } = live(signal, REFRESH_MS, look);
  const resolver = resolveCard(context, name, tell);

  async function look(/** @type {() => boolean} */ isLatest) {
    const body = { op: "inspect", ...name };
    const answer = await api.text("POST", "/idempotency", { body, signal });
    /** @type {Claim} */
    const claim = JSON.parse(answer).data;
    const isFound = !isMiss(claim);
    const instead =
      !isFound && !wasMiss && h("div", { class: "card stack" }, await noSuchClaim(context, name));
    if (!isLatest()) return;
    if (isFound || instead) fill(missing, instead);
    wasMiss = !isFound;
    if (isStuck(claim)) round.passed.add(claim.entryId);
    const story = [
      payloads(claim, answer),
      timelineCard(claim),
      claim.resolution && resolutionCard(claim.resolution),
    ];
    // What there is to read comes before the question.
    refresh(left, isFound && card("Claim", claimFacts(claim)), isStuck(claim) && story);
    refresh(right, !isStuck(claim) && story);
    resolver.follow(claim);
  }

  return [
    h("a", { class: "back", href: addressOf("claims", round.filter) }, "All claims"),
    heading(
      h("bdi", { class: "mono" }, key || "Claim"),
      undefined,
      h(
        "div",
        { class: "actions" },
        button("Refresh", () => tell()),
        nextClaimButton(context),
      ),
    ),
    elements,
    missing,
    h("div", { class: "halves" }, left, h("div", { class: "stack" }, resolver.element, right)),
  ];
}
