// The account's suspected duplicates, and the merges that can be undone.
/** @import { Context, Kind, Medication } from "../types.js" */
/** @import { Group } from "./suspects.js" */
import { Names } from "../names.js";
import { h } from "../ui/dom.js";
import { card, pager } from "../ui/parts.js";
import { empty, loaded } from "../ui/states.js";
import { accountHeading } from "./actor.js";
import { disagreementCard } from "./disagreement.js";
import { fetchRecord, mergedCount, unmergeButton } from "./record-parts.js";
import { suspectsCard, titleOf } from "./suspects.js";

const PAGE = 10;
/** A page of the view is at most this many of the service's, each a stretch of the account. */
const STRETCHES = 10;
const REMEMBERED = 20;

/** The service may answer with a short or empty page and go on from there.
 * @param {Context} context */
async function findGroups({ api, params }) {
  /** @type {Group[]} */
  const groups = [];
  let cursor = params.get("cursor");
  let asked = 0;
  do {
    const page = await api.get("/duplicates", { limit: PAGE - groups.length, cursor });
    groups.push(...page.groups);
    cursor = page.cursor;
  } while (cursor && groups.length < PAGE && ++asked < STRETCHES);
  return { groups, cursor };
}

/** The API has no list of merges, so the tab keeps the ids of the last survivors.
 * @param {string} actor */
function survivorsOf(actor) {
  const name = `semel.merged.${actor}`;
  /** @returns {{kind: Kind, id: string}[]} */
  const all = () => JSON.parse(sessionStorage.getItem(name) ?? "[]");
  /** @param {Kind} kind @param {string} id */
  const add = (kind, id) => {
    const list = [{ kind, id }, ...all().filter((each) => each.id !== id)];
    sessionStorage.setItem(name, JSON.stringify(list.slice(0, REMEMBERED)));
  };
  return { all, add };
}

/** @param {Context} context @param {Names} names @param {() => unknown} onUnmerged */
async function mergedCard(context, names, onUnmerged) {
  const { api, actor } = context;
  const recent = survivorsOf(actor)
    .all()
    .filter(({ kind }) => kind !== "medication")
    .map(async ({ kind, id }) => ({ kind, ...(await fetchRecord(api, kind, id)) }));
  /** @type {[{records: Medication[]}, ...Awaited<(typeof recent)[number]>[]]} */
  const [medications, ...others] = await Promise.all([
    api.get("/medications", { limit: 1000 }),
    ...recent,
  ]);
  const survivors = [
    ...others.filter(({ isLive }) => isLive),
    ...medications.records.map((record) => ({ kind: /** @type {Kind} */ ("medication"), record })),
  ].filter(({ record }) => record.mergedFrom?.length);
  const rows = survivors.map(async ({ kind, record }) => {
    const title = await titleOf(kind, record, names);
    return h(
      "li",
      { class: "bar" },
      h("div", {}, h("bdi", {}, title), h("small", {}, mergedCount(record))),
      unmergeButton(context, kind, record, title, onUnmerged),
    );
  });
  return (
    rows.length > 0 &&
    card(
      "Merged",
      h("ul", { class: "stack" }, await Promise.all(rows)),
      h(
        "small",
        {},
        "Earlier merges of doses and measurements are undone from the account's month.",
      ),
    )
  );
}

/** @param {Context} context @param {Names} names @param {() => Promise<void>} reload */
async function queue(context, names, reload) {
  const { groups, cursor } = await findGroups(context);
  const hooks = { remember: survivorsOf(context.actor).add, reload };
  const cardOf = (/** @type {Group} */ group) =>
    (group.ids.length > 1 ? suspectsCard : disagreementCard)(context, group, names, hooks);
  const cards = await Promise.all(groups.map(cardOf));
  const { params } = context;
  const nothing = cursor
    ? empty("Nothing so far", "The account has older records. The next page looks at those.")
    : empty(params.has("cursor") ? "Nothing more looks doubled" : "Nothing looks doubled");
  return [
    cards.some(Boolean) ? cards : h("div", { class: "card" }, nothing),
    pager(params, cursor),
  ];
}

/** @param {Context} context */
export const reviewView = (context) => [
  accountHeading(context, "Review", "Records that look doubled, or that an import disagrees with."),
  !context.can("write") && h("p", { class: "muted" }, "Settling them needs the scope write."),
  loaded(context.signal, (reload) => {
    const names = new Names(context.api);
    return Promise.all([queue(context, names, reload), mergedCard(context, names, reload)]);
  }),
];
