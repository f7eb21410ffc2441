// The tenant's claims, a page at a time, and the look-up by key.
/** @import { Claim, Context } from "../types.js" */
import { addressOf, go } from "../address.js";
import { h } from "../ui/dom.js";
import { field, form, input, select } from "../ui/forms.js";
import { ago, card, heading, pager, table } from "../ui/parts.js";
import { empty, loaded } from "../ui/states.js";
import { claimAddress, claimLink, stateBadge, STATES } from "./claim-parts.js";

const PAGE = 50;
const COLUMNS = ["Key", "State", "Method", "Actor", "Holder", "Claimed"];

/** @param {Context} context */
function lookUp({ self, params }) {
  const method = input("method", { required: true, value: params.get("method") });
  const actor = input("actorId", { required: true, value: self.actorId ?? params.get("actorId") });
  const key = input("key", { required: true });
  actor.readOnly = Boolean(self.actorId);
  return card(
    "Look up a key",
    form({
      fields: [field("Method", method), field("Actor", actor), field("Key", key)],
      submit: "Look up",
      search: "Look up a key",
      work: () => go(claimAddress({ method: method.value, actorId: actor.value, key: key.value })),
      tone: "",
      layout: "row",
    }),
  );
}

/** @param {Context} context */
function filters({ self, params }) {
  const states = Object.entries(STATES)
    .filter(([state]) => state !== "absent")
    .map(([state, { label }]) => [state, label]);
  const state = select("state", [["", "All unfinished"], ...states], params.get("state"));
  const method = input("method", { value: params.get("method"), placeholder: "Any" });
  const actor = input("actorId", { value: params.get("actorId"), placeholder: "Any" });
  return form({
    fields: [
      field("State", state),
      field("Method", method),
      !self.actorId && field("Actor", actor),
    ],
    submit: "Filter",
    search: "Filter",
    work: () =>
      go(addressOf("claims", { state: state.value, method: method.value, actorId: actor.value })),
    tone: "",
    layout: "row",
  });
}

/** @param {Claim} claim */
const row = (claim) => [
  claimLink(claim),
  stateBadge(claim),
  claim.method,
  claim.actorId,
  claim.holder ?? h("span", { class: "muted" }, "–"),
  claim.claimedAt && ago(claim.claimedAt),
];

/** @param {Context} context */
async function list({ api, params, self }) {
  const [state, method, actorId, cursor] = ["state", "method", "actorId", "cursor"].map((name) =>
    params.get(name),
  );
  if (state === "completed" && !actorId && !self.actorId)
    return empty("Name an actor", "Completed claims are listed for one actor at a time.");
  /** @type {{claims: Claim[], cursor: string | null}} */
  const page = await api.get("/claims", { state, method, actorId, cursor, limit: PAGE });
  const nothing =
    state || method || actorId || cursor
      ? empty("No claim matches")
      : empty("No claim is unfinished", "Completed ones are listed for one actor at a time.");
  return [
    page.claims.length ? table("Claims", COLUMNS, page.claims.map(row)) : nothing,
    pager(params, page.cursor),
  ];
}

/** @param {Context} context */
export const claimsView = (context) => [
  heading("Claims", "Who holds which key, and what has become of the work."),
  lookUp(context),
  context.can("claims")
    ? card(
        "Oldest first",
        filters(context),
        loaded(context.signal, () => list(context)),
      )
    : h("p", { class: "muted" }, "Listing claims needs the scope claims."),
];
