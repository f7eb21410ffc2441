// What became of a file's rows, or would: the counts, and each problem with its line.
/** @import { Issue } from "../types.js" */
import { button, fill, h } from "../ui/dom.js";
import { badge, facts, number, table } from "../ui/parts.js";
import { fieldName, plainly } from "../wording.js";
import { wordFor } from "./import-questions.js";

/**
 * @typedef {object} Entry
 * @property {number} line
 * @property {string} status
 * @property {string} [reason]
 * @property {Issue[]} [issues]
 * @property {{code: string}[]} [warnings]
 */

/**
 * @typedef {object} Report
 * @property {string} [id]
 * @property {string} format
 * @property {string[]} ignoredColumns
 * @property {{name: string}[]} [medicationsRenamed]
 * @property {string[]} medicationsCreated
 * @property {Record<string, number>} counts
 * @property {Entry[]} entries
 * @property {number} [measurementsLeftOut]
 */

const ROWS = 50;

/** A label, a tone, and for those that did not land, the cause unless the entry names one.
 * @type {Record<string, string[]>} */
const STATUSES = {
  inserted: ["New", "good"],
  updated: ["Changed", "info"],
  duplicate: ["Already there", "plain"],
  stale: ["Outdated", "warn", "The account has a later state of this row."],
  conflict: ["In conflict", "bad", "The account has this row with other content."],
  deleted: ["Deleted before", "plain", "It was deleted here, and stays deleted."],
  skipped: ["Skipped", "warn", "It could not be read."],
  failed: ["Failed", "bad", "It may land if it is sent again later."],
};

/** Reasons and warnings. Any other is shown by its code. @type {Record<string, string | undefined>} */
const CAUSES = {
  not_a_dose: "It is no dose.",
  not_a_measurement: "It is no measurement.",
  other_person: "It is another person's.",
  replaced_row: "It may replace a row that has left the app. The two wait for review.",
  medication_ambiguous: "Several medications have that name.",
  medication_deleted: "Its medication has been deleted.",
  ambiguous_local_time: "The clocks changed then, so the earlier offset was taken.",
  possible_duplicate: "It may double another dose.",
  conflicting_outcome: "Another dose in its slot has another outcome.",
  same_measurement: "Another source has this measurement too.",
  rotating_identity: "The same content is there under another id.",
  unticked: "It has been unticked in the app since.",
  merged: "It has been merged into another record.",
};

/** @param {string} status */
const wordsFor = (status) => STATUSES[status] ?? [status, "plain"];

/** @param {Entry} entry */
function row({ line, status, reason, issues = [], warnings = [] }) {
  const [label, tone, usual] = wordsFor(status);
  const codes = [
    ...(reason && !issues.length ? [reason] : []),
    ...warnings.map(({ code }) => code),
  ];
  const causes = [
    ...issues.map(
      ({ path, column, message }) =>
        (column ? `Column “${column}”: ` : path && `${fieldName(path)}: `) + plainly(message),
    ),
    ...codes.map((code) => CAUSES[code] ?? code.replaceAll("_", " ")),
  ];
  return [line, badge(tone, label), causes.join(" ") || usual];
}

/** Those that did not land come before those that only warn, and rows of other sorts come last.
 * @param {Entry[]} entries */
function problems(entries) {
  const rank = (/** @type {Entry} */ { status, reason }) =>
    reason?.startsWith("not_a_") || reason === "other_person" ? 2 : Number(!wordsFor(status)[2]);
  const all = entries
    .filter(({ status, warnings }) => wordsFor(status)[2] || warnings?.length)
    .sort((a, b) => rank(a) - rank(b));
  const element = h("div", { class: "stack" });
  function show(/** @type {number} */ limit) {
    const more = () => show(limit * 4);
    const label = `Show more (${number(all.length - limit)} left)`;
    fill(
      element,
      table("Rows to look at", ["Line", "Result", "Why"], all.slice(0, limit).map(row)),
      all.length > limit && h("div", {}, button(label, more, { "data-place": "more" })),
    );
  }
  show(ROWS);
  return all.length > 0 && element;
}

/** @param {Report} report */
export function reportOf(report) {
  const { format, medicationsCreated, medicationsRenamed = [], counts, entries } = report;
  const figures = Object.entries(counts)
    .filter(([status, count]) => count || status === "inserted")
    .map(([status, count]) => h("li", {}, h("b", {}, number(count)), " ", wordsFor(status)[0]));
  return [
    h("ul", { class: "counts", "aria-label": "Counts" }, figures),
    facts({
      Layout: wordFor(format),
      "New medications": medicationsCreated.join(", "),
      "New names of known medications": medicationsRenamed.map(({ name }) => name).join(", "),
      "Ignored columns": report.ignoredColumns.join(", "),
    }),
    problems(entries),
  ];
}
