// The overview's list of what needs a person.
/** @import { Api } from "../api.js" */
/** @import { Scrape } from "../traffic.js" */
/** @import { Claim, Context, Summary, Unfinished } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { addressOf } from "../address.js";
import { h } from "../ui/dom.js";
import { action } from "../ui/forms.js";
import { ago, counted, number } from "../ui/parts.js";
import { notice } from "../ui/states.js";
import { claimLink } from "./claim-parts.js";

const SHOWN = 3;
/** Fewer than this are the ordinary remains between two sweeps. */
const SWEEP_BACKLOG = 10_000;

/** @type {{state: Unfinished, tone: string, noun: string, about: string}[]} */
const STUCK = [
  {
    state: "outcome_unknown",
    tone: "bad",
    noun: "unknown outcome",
    about: "The work may have happened. Retries are refused until it is resolved.",
  },
  {
    state: "lapsed",
    tone: "warn",
    noun: "lapsed claim",
    about: "The holder went silent or failed. The next retry takes over, if one comes.",
  },
  {
    state: "reopened",
    tone: "info",
    noun: "reopened claim",
    about: "Resolved as not done. The work is still owed: have its message delivered again.",
  },
];

/** @param {Api} api */
export async function findStuck(api) {
  /** @type {Summary} */
  const { states, groups } = await api.get("/claims/summary");
  return Promise.all(
    STUCK.map(async (sort) => {
      const { state } = sort;
      const { count } = states[state];
      /** @type {Claim[]} */
      const claims = count ? (await api.get("/claims", { state, limit: SHOWN })).claims : [];
      const methods = groups.filter((group) => group.state === state);
      return { ...sort, count, claims, methods: methods.sort((a, b) => b.count - a.count) };
    }),
  );
}

/** @typedef {Awaited<ReturnType<typeof findStuck>>} Stuck */

/** @param {string} tone @param {string} title @param {Child} about @param {...Child} more */
const item = (tone, title, about, ...more) =>
  h(
    "section",
    { class: `card need ${tone}` },
    h("h3", {}, title),
    h("p", { class: "muted" }, about),
    more,
  );

/** @param {Child} what @param {Child} detail @param {Child} end */
const line = (what, detail, end) =>
  h("li", {}, what, h("bdi", { class: "muted" }, detail), h("span", { class: "muted" }, end));

/** @param {Stuck[number]} stuck */
function stuckItem({ state, tone, noun, about, count, claims, methods }) {
  const oldest = claims.map((claim) =>
    line(
      claimLink(claim),
      [h("bdi", {}, claim.method), " · ", h("bdi", {}, claim.actorId)],
      claim.claimedAt && ago(claim.claimedAt),
    ),
  );
  /** @param {Child} label @param {string} [method] */
  const link = (label, method = "") =>
    h("a", { href: addressOf("claims", { state, method }), "data-place": state + method }, label);
  const largest = methods
    .slice(0, SHOWN)
    .map((each) => link([`${number(each.count)} of `, h("bdi", {}, each.method)], each.method));
  return item(
    tone,
    counted(count, noun),
    about,
    h("ul", {}, oldest),
    count > 1 && h("p", { class: "links" }, link(`All ${noun}s`), methods.length > 1 && largest),
  );
}

/** @param {Context} context @param {Scrape} scrape */
function sweepItem({ api, can }, scrape) {
  const backlog = scrape.sum("sweep_backlog");
  return (
    backlog >= SWEEP_BACKLOG &&
    item(
      "warn",
      "Sweeps are behind",
      `At least ${number(backlog)} expired entries, of all tenants, wait to be deleted. ` +
        "Check the replicas' own sweep, or the job that sweeps in its place.",
      can("gc") && action("Sweep now", () => api.call("POST", "/gc"), { "data-place": "sweep" }),
    )
  );
}

/** @param {Scrape} scrape */
function unstableItem(scrape) {
  const lines = [...scrape.all("guard_refusals_total"), ...scrape.all("unstable_keys_total")]
    .filter(({ value }) => value > 0)
    .map(({ labels: { shape = "", surface }, value }) =>
      line(
        h("span", {}, shape.replaceAll("_", " ")),
        surface ?? "claim keys",
        `${number(value)} ${surface ? "refused" : "let through"}`,
      ),
    );
  return (
    lines.length > 0 &&
    item(
      "warn",
      "Unstable ids",
      "A client sends ids that cannot tell its requests apart, such as “undefined”. " +
        "Counted for all tenants, since this replica started.",
      h("ul", {}, lines),
    )
  );
}

/** @param {Context} context */
function unseen({ can, self }) {
  const text = [
    !can("claims") && "This token lacks the scope claims, so stuck claims are not shown.",
    can("claims") && self.actorId && "This token sees only its own actor's claims.",
    can("claims") && self.methods && `This token sees only claims of ${self.methods.join(", ")}.`,
    !can("metrics") &&
      "This token lacks the scope metrics, so sweeps, ids and traffic are not shown.",
  ].filter(Boolean);
  return text.length > 0 && h("p", { class: "muted" }, text.join(" "));
}

/** False if there is nothing.
 * @param {Context} context @param {Stuck | undefined} stuck @param {Scrape | undefined} scrape */
export function attention(context, stuck, scrape) {
  const items = [
    scrape?.sum("database_up") === 0 &&
      item("bad", "The database does not answer", "This replica refuses every write meanwhile."),
    ...(stuck ?? []).filter(({ count }) => count).map(stuckItem),
    scrape && sweepItem(context, scrape),
    scrape && unstableItem(scrape),
  ].filter(Boolean);
  return (
    items.length > 0 && [
      h("h2", {}, "Needs a person"),
      h("div", { class: "needs" }, items),
      unseen(context),
    ]
  );
}

/** @param {Context} context */
export function allClear(context) {
  const note = unseen(context);
  return note
    ? notice("good", "Nothing that this token can see needs a person", note)
    : notice(
        "good",
        "Nothing needs a person",
        "No claim is stuck, sweeps keep up, and ids are stable.",
      );
}
