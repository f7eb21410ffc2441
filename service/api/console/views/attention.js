// The overview's list of what needs a person.
/** @import { Api } from "../api.js" */
/** @import { Scrape } from "../traffic.js" */
/** @import { Claim, Context } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { addressOf } from "../address.js";
import { h } from "../ui/dom.js";
import { action } from "../ui/forms.js";
import { ago, counted, number } from "../ui/parts.js";
import { notice } from "../ui/states.js";
import { claimLink } from "./claim-parts.js";

const SHOWN = 3;
/** Beyond a page the count is "over 50": the API has no totals for a tenant. */
const COUNTED = 50;
/** Fewer than this are the ordinary remains between two sweeps. */
const SWEEP_BACKLOG = 10_000;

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
    about: "The holder went silent. The next retry takes over, if one comes.",
  },
];

/** @param {Api} api */
export const findStuck = (api) =>
  Promise.all(
    STUCK.map(async (sort) => {
      /** @type {{claims: Claim[], cursor: string | null}} */
      const page = await api.get("/claims", { state: sort.state, limit: COUNTED });
      return { ...sort, ...page };
    }),
  );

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
function stuckItem({ state, tone, noun, about, claims, cursor }) {
  const oldest = claims
    .slice(0, SHOWN)
    .map((claim) =>
      line(claimLink(claim), claim.method, claim.leaseExpiresAt && ago(claim.leaseExpiresAt)),
    );
  return item(
    tone,
    `${cursor ? "Over " : ""}${counted(claims.length, noun)}`,
    about,
    h("ul", {}, oldest),
    claims.length > SHOWN &&
      h("a", { href: addressOf("claims", { state }), "data-place": state }, `All ${noun}s`),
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
        "Check the job that calls POST /gc.",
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
    ...(stuck ?? []).filter(({ claims }) => claims.length).map(stuckItem),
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
