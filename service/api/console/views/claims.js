// The tenant's claims: their counts, and a page of them that follows what happens.
/** @import { Claim, Context, Summary, Unfinished } from "../types.js" */
import { addressOf, go } from "../address.js";
import { h, refresh } from "../ui/dom.js";
import { field, form, input, select } from "../ui/forms.js";
import { live } from "../ui/live.js";
import { ago, card, heading, muted, number, pager, table } from "../ui/parts.js";
import { empty } from "../ui/states.js";
import { claimAddress, claimTable, isStuck, STATES, STUCK } from "./claim-parts.js";
import { Selection } from "./claim-selection.js";
import { noSuchClaim } from "./near-matches.js";

const PAGE = 50;
const METHODS = 8;
const REFRESH_MS = 3000;
/** @type {Unfinished[]} */
const COUNTED = ["outcome_unknown", "lapsed", "reopened", "in_progress"];

/** @typedef {Record<string, string>} Filter The parameters of the list. */

/** For a token that cannot list. @param {Context} context */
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
    h("p", { class: "muted" }, "Listing claims needs the scope claims."),
  );
}

/** @param {Context} context @param {Filter} filter */
function filters({ self }, filter) {
  const states = Object.entries(STATES)
    .filter(([state]) => state !== "absent")
    .map(([state, { label }]) => [state, label]);
  const state = select("state", [["", "Stuck or in progress"], ...states], filter.state);
  const [key, method, actor] = ["key", "method", "actorId"].map((name) =>
    input(name, { value: filter[name], placeholder: "Any" }),
  );
  const chosen = () => [state, method, actor, key].map(({ name, value }) => [name, value]);
  return form({
    fields: [
      field("Key", key),
      field("State", state),
      field("Method", method),
      !self.actorId && field("Actor", actor),
    ],
    submit: "Filter",
    search: "Filter",
    work: () => go(addressOf("claims", Object.fromEntries(chosen()))),
    tone: "",
    layout: "row",
  });
}

/** Each count leads to its claims. @param {Summary} summary @param {Filter} filter */
function counts({ states, groups }, { actorId }) {
  const byUrgency = groups.toSorted((a, b) => COUNTED.indexOf(a.state) - COUNTED.indexOf(b.state));
  const methods = [...new Set(byUrgency.map(({ method }) => method))];
  /** @param {Unfinished} state @param {string} method @param {number} [count] */
  const link = (state, method, count) =>
    count
      ? h(
          "a",
          {
            href: addressOf("claims", { state, method, actorId }),
            "aria-label": `${number(count)} ${STATES[state].label.toLowerCase()}${method && ` of ${method}`}`,
          },
          number(count),
        )
      : muted("–");
  const oldest = (/** @type {Summary["groups"]} */ some) =>
    ago(
      new Date(
        Math.floor((Date.now() - Math.max(...some.map((each) => each.oldestAgeMs ?? 0))) / 1000) *
          1000,
      ).toISOString(),
    );
  const rows = methods.slice(0, METHODS).map((method) => {
    const own = groups.filter((group) => group.method === method);
    const cells = COUNTED.map((state) =>
      link(state, method, own.find((group) => group.state === state)?.count),
    );
    return [h("bdi", {}, method), ...cells, oldest(own)];
  });
  if (methods.length > 1)
    rows.push([
      h("strong", {}, `All ${number(methods.length)} methods`),
      ...COUNTED.map((state) => link(state, "", states[state].count)),
      oldest(groups),
    ]);
  const columns = ["Method", ...COUNTED.map((state) => STATES[state].label), "Oldest"];
  return rows.length > 0 && h("div", { class: "card tallies" }, table("Counts", columns, rows));
}

/** How many stuck claims fit the filter. @param {Summary} summary @param {Claim[]} shown @param {Filter} filter */
function stuckCount({ states, groups }, shown, { state, method, key }) {
  if (key) return shown.filter(isStuck).length;
  const tallies = method
    ? groups.filter((group) => group.method === method)
    : COUNTED.map((each) => ({ state: each, ...states[each] }));
  return tallies
    .filter((each) => STUCK.includes(each.state) && (!state || each.state === state))
    .reduce((sum, { count }) => sum + count, 0);
}

/** @param {Context} context @param {Filter} filter */
function nothing(context, { state, method = "", actorId = "", key, cursor }) {
  if (key) return noSuchClaim(context, { method, actorId, key });
  return state || method || actorId || cursor
    ? empty("No claim matches")
    : empty(
        "No claim is stuck or in progress",
        "Completed ones are listed for one actor at a time.",
      );
}

/** @param {Context} context @param {Filter} filter */
function liveList(context, filter) {
  const { api, params, self, signal } = context;
  const summaryArea = h("div", { class: "errors" });
  const list = h("div", { class: "stack" });
  const needsActor = filter.state === "completed" && !filter.actorId && !self.actorId;
  let wasEmpty = false;
  const { elements, tell } = live(signal, REFRESH_MS, look);
  const selection = new Selection(context, filter, list, tell);

  async function look(/** @type {() => boolean} */ isLatest) {
    /** @type {[Summary, {claims: Claim[], cursor: string | null}]} */
    const [summary, { claims, cursor }] = await Promise.all([
      api.get("/claims/summary", { actorId: filter.actorId }),
      needsActor ? { claims: [], cursor: null } : api.get("/claims", { ...filter, limit: PAGE }),
    ]);
    const instead =
      !claims.length &&
      !wasEmpty &&
      (needsActor
        ? empty("Name an actor", "Completed claims are listed for one actor at a time.")
        : await nothing(context, filter));
    // Rows and counts must not move under someone who is ticking.
    if (!isLatest() || !selection.isEmpty) return;
    refresh(summaryArea, counts(summary, filter));
    if (claims.length || instead)
      refresh(list, instead || claimTable("Claims", claims, selection.box), pager(params, cursor));
    wasEmpty = !claims.length;
    selection.follow(claims, stuckCount(summary, claims, filter));
  }

  return [
    elements,
    summaryArea,
    card("Oldest first", filters(context, filter), selection.bar, list),
  ];
}

/** @param {Context} context */
export function claimsView(context) {
  const { can, params, round } = context;
  const names = ["state", "method", "actorId", "key", "cursor"];
  round.filter = Object.fromEntries([...params].filter(([name]) => names.includes(name)));
  round.passed.clear();
  return [
    heading("Claims", "Who holds which key, and what has become of the work."),
    can("claims") ? liveList(context, round.filter) : lookUp(context),
  ];
}
