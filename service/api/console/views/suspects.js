// One group of suspected duplicates, side by side.
/** @import { Names } from "../names.js" */
/** @import { Context, Dose, Kind, Stored } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Facts } from "./comparison.js" */
import { refusedWith, unreadable } from "../api.js";
import { labelOf } from "../names.js";
import { doseTime, localTimeName } from "../time.js";
import { button, fill, h } from "../ui/dom.js";
import { action, ask, choice, guard, input } from "../ui/forms.js";
import { card } from "../ui/parts.js";
import { notice } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { comparison, describe } from "./comparison.js";
import { fetchRecord } from "./record-parts.js";

/** @typedef {{kind: Kind, code: string, ids: string[], importId?: string, proposed?: object}} Group */
/** @typedef {{remember: (kind: Kind, id: string) => void, reload: () => Promise<unknown>}} Hooks */

/** Each record of a group is a request, and a group may have 1,000. */
const AT_FIRST = 6;
const MORE = 24;
const MERGED_AT_ONCE = 100;

/** @type {Record<string, string | undefined>} */
const SUSPICIONS = {
  possible_duplicate: "Doses of one medication, close together",
  conflicting_outcome: "One slot, both taken and not taken",
  rotating_identity: "The same content under two ids",
  same_measurement: "One measurement from two sources",
  replaced_row: "One has left the app's file, and the other has appeared",
  renamed: "One medication's doses have left the app's file, and the other has the like",
  same_name: "Medications with the same name",
};

/** @param {Kind} kind @param {any} record @param {Names} names @returns {Promise<string>} */
export async function titleOf(kind, record, names) {
  if (kind === "medication") return labelOf(record);
  if (kind === "measurement") return `${record.type}, ${localTimeName(record, record.measuredAt)}`;
  return `${await names.of(record)}, ${localTimeName(record, doseTime(record))}`;
}

/** Resolves to false if a record is no longer as it was shown. If-Match covers only the survivor, so
 * each other one is read first. One that is hidden may be so by a try whose answer was lost.
 * @param {Context} context @param {Kind} kind @param {Stored} survivor @param {Stored[]} others
 * @param {boolean} force */
async function merge({ api }, kind, { id, version }, others, force) {
  try {
    for (const other of others) {
      const { record, isLive } = await fetchRecord(api, kind, other.id);
      if (isLive ? record.version !== other.version : record.mergedInto !== id) return false;
    }
    const body = { from: others.map((other) => other.id), force: force || undefined };
    await api.call("POST", `/${kind}s/${id}/merge`, { body, version });
    return true;
  } catch (error) {
    if (!refusedWith(error, 410, 412)) throw error;
    return false;
  }
}

/** What keeping that dose would take out of the account's history, which needs the person's word.
 * @param {Dose} survivor @param {Dose[]} others @param {Names} names */
function losses(survivor, others, names) {
  const isLost = (/** @type {Dose} */ { outcome, medicationId }) =>
    medicationId !== survivor.medicationId || (outcome === "taken" && survivor.outcome !== "taken");
  return Promise.all(
    others
      .filter(isLost)
      .map(async (dose) =>
        h("li", {}, h("bdi", {}, await titleOf("intake", dose, names)), `: ${dose.outcome}`),
      ),
  );
}

/** @param {Context} context @param {Kind} kind @param {any} survivor @param {any[]} others
 * @param {Names} names @param {Hooks} hooks */
async function settle(context, kind, survivor, others, names, hooks) {
  const lost = kind === "intake" ? await losses(survivor, others, names) : [];
  const title = h("bdi", {}, await titleOf(kind, survivor, names));
  async function work() {
    hooks.remember(kind, survivor.id);
    const isMerged = await merge(context, kind, survivor, others, lost.length > 0);
    if (isMerged)
      toast().flash([
        "Merged into ",
        title.cloneNode(true),
        ". You can undo that at the foot of this page.",
      ]);
    else toast().keep("A record has changed meanwhile, so nothing was merged. Look again.");
    await hooks.reload();
  }
  if (!lost.length) return work();
  const fields = [
    notice("warn", "This hides", h("ul", {}, lost)),
    h(
      "p",
      {},
      "The calendar and exports will have only ",
      title,
      `, as ${survivor.outcome}. An unmerge brings the rest back.`,
    ),
  ];
  const question =
    survivor.outcome === "taken"
      ? "Hide a dose of another medication?"
      : `Keep the ${survivor.outcome} dose?`;
  ask(context.signal, question, { fields, submit: "Merge all the same", tone: "danger", work });
}

/** @param {Context} context @param {Kind} kind @param {Stored[]} records @param {Hooks} hooks */
function askToDismiss({ api, signal }, kind, records, hooks) {
  const ids = records.map(({ id }) => id);
  const text = `All ${ids.length} stay, and are never again offered as doubles of each other.`;
  ask(signal, "Are these distinct?", {
    fields: h("p", {}, `${text} This cannot be undone.`),
    submit: "Yes, keep them apart",
    async work() {
      // Semel would take a merged or deleted one too, since it may come back.
      const now = await Promise.all(ids.map((id) => fetchRecord(api, kind, id)));
      if (
        now.every(
          ({ record, isLive }, index) => isLive && record.version === records[index].version,
        )
      ) {
        await api.call("POST", "/duplicates/dismiss", { body: { ids } });
        toast().flash(
          "Kept apart. Each is still listed beside any other record that it resembles.",
        );
      } else
        toast().keep(
          "A record was merged, changed or deleted meanwhile, so nothing was done. Look again.",
        );
      await hooks.reload();
    },
  });
}

/** The records, and what can be said of them.
 * @param {Context} context @param {Kind} kind @param {Stored[]} records @param {Facts[]} facts
 * @param {Hooks & {names: Names}} hooks @param {Child} more Shows the rest of the group, if there is any. */
function verdicts(context, kind, records, facts, hooks, more) {
  const maySettle = context.can("write");
  const errors = h("div", { class: "errors" });
  const area = h("div", { class: "stack" });
  const run = guard(area, errors, "Merge");
  const boxes = records.map(() => input("ids", { type: "checkbox", checked: true }));

  /** @param {Stored} [survivor] It counts whether it is ticked or not. */
  function chosen(survivor) {
    const ticked = records.filter((record, index) => boxes[index].checked || record === survivor);
    if (ticked.length < 2) throw unreadable("", "Include at least two records.");
    if (survivor && ticked.length > MERGED_AT_ONCE)
      throw unreadable("", `One record can stand for ${MERGED_AT_ONCE} at most. Include fewer.`);
    return ticked.filter((record) => record !== survivor);
  }

  /** @param {number} index */
  function footOf(index) {
    const record = records[index];
    const keep = () => run(() => settle(context, kind, record, chosen(record), hooks.names, hooks));
    return [
      button("Merge into this one", keep),
      records.length > 2 && choice(boxes[index], "Include"),
    ];
  }

  const moved = kind === "medication" ? ", whose doses move to it" : "";
  const dismiss = () => run(() => askToDismiss(context, kind, chosen(), hooks));
  fill(
    area,
    comparison(facts, (index) => maySettle && footOf(index)),
    errors,
    h(
      "div",
      { class: "bar" },
      maySettle &&
        h("small", {}, `A merge keeps one and hides the rest${moved}. It can be undone.`),
      // Keeping only those on screen apart would leave the group as it is: the rest still link them.
      more || (maySettle && button("These are distinct", dismiss)),
    ),
  );
  return area;
}

/** Nothing if fewer than two are still there.
 * @param {Context} context @param {Group} group @param {Names} names @param {Hooks} hooks */
export async function suspectsCard(context, { kind, code, ids }, names, hooks) {
  const content = h("div");
  /** @param {Stored[]} known @param {number} from @param {number} to */
  async function show(known, from, to) {
    const found = ids.slice(from, to).map((id) => fetchRecord(context.api, kind, id));
    const live = (await Promise.all(found)).flatMap(({ record, isLive }) => (isLive ? record : []));
    // They must not change sides after an unmerge.
    const records = [...known, ...live].sort((a, b) => a.createdAt.localeCompare(b.createdAt));
    const facts = await describe(kind, records, names);
    const showMore = () => show(records, to, to + MORE);
    const more = ids.length > to && action(`Show more (${ids.length - to} left)`, showMore);
    fill(content, verdicts(context, kind, records, facts, { ...hooks, names }, more));
    return records.length > 1 || more;
  }
  return (await show([], 0, AT_FIRST)) && card(SUSPICIONS[code] ?? code, content);
}
