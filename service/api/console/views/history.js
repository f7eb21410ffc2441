// A record's versions, newest first: who made each, when, and what it changed.
/** @import { Context, Kind } from "../types.js" */
/** @import { Facts } from "./comparison.js" */
import { Names } from "../names.js";
import { instantName } from "../time.js";
import { h } from "../ui/dom.js";
import { inform } from "../ui/forms.js";
import { facts, when } from "../ui/parts.js";
import { loaded } from "../ui/states.js";
import { factsOf } from "./comparison.js";

/** @typedef {{version: number, action: string, at: string, by: string | null, byName: string | null, record: any}} Version */

/** @type {Record<string, string | undefined>} */
const ACTIONS = {
  created: "Created",
  updated: "Changed",
  deleted: "Deleted",
  revived: "Brought back",
  merged: "Merged",
  unmerged: "Unmerged",
  moved: "Moved by a merge of medications",
};
const UNCHANGING = ["Received", "Its id there"];

/** All that it said if nothing is known of the version before. @param {Facts} now @param {Facts} [before] */
function changes(now, before) {
  const names = Object.keys(now).filter(
    (name) => !UNCHANGING.includes(name) && (now[name] || "") !== (before?.[name] || ""),
  );
  const change = (/** @type {string} */ name) => [
    before && [h("bdi", { class: "muted" }, before[name] || "–"), " → "],
    h("bdi", {}, now[name] || "–"),
  ];
  return names.length > 0 && facts(Object.fromEntries(names.map((name) => [name, change(name)])));
}

/** @param {Context} context @param {Kind} kind @param {string} id @param {string} label */
async function versionList({ api }, kind, id, label) {
  /** @type {{versions: Version[]}} */
  const { versions } = await api.get(`/${kind}s/${id}/history`);
  const names = new Names(api);
  const said = await Promise.all(
    versions.map(
      async ({ record }) =>
        record && {
          ...(await factsOf(kind, record, names, record)),
          "Strength since": record.doseSince && instantName(record.doseSince),
        },
    ),
  );
  const items = versions.map(({ action, at, by, byName }, index) =>
    h(
      "li",
      { class: action === "deleted" ? "bad" : "accent" },
      h("strong", {}, ACTIONS[action] ?? action),
      (byName ?? by) && [" by ", h("bdi", { title: by }, byName ?? by)],
      h("small", {}, when(at)),
      said[index]
        ? changes(said[index], said[index + 1] ?? undefined)
        : action !== "deleted" && h("small", {}, "Its content was wiped by a deletion."),
    ),
  );
  return h("ol", { class: "timeline", "aria-label": label }, items);
}

/** A dose's is followed by its medication's, which holds the changes of strength.
 * @param {Context} context @param {Kind} kind @param {{id: string, medicationId?: string}} record
 * @param {string} label */
export function showHistory(context, kind, { id, medicationId }, label) {
  const content = loaded(context.signal, () =>
    Promise.all([
      versionList(context, kind, id, "Versions"),
      medicationId && h("h3", {}, "Its medication"),
      medicationId && versionList(context, "medication", medicationId, "The medication's versions"),
    ]),
  );
  inform(context.signal, ["History of ", h("bdi", {}, label)], content);
}
