// One record about which an imported file says something else, beside what the file says.
/** @import { Names } from "../names.js" */
/** @import { Context } from "../types.js" */
/** @import { Group, Hooks } from "./suspects.js" */
import { refusedWith } from "../api.js";
import { action } from "../ui/forms.js";
import { card } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { comparison, describe } from "./comparison.js";
import { fetchRecord } from "./record-parts.js";

const CORRECTION = ["Keep what is stored", "Take the file's version"];

/** A title, and the labels for dismissing and for accepting. @type {Record<string, string[]>} */
const WORDS = {
  unticked: ["An imported file has this dose as missed", ...CORRECTION],
  edited: ["An imported file has this record otherwise", ...CORRECTION],
  vanished: ["The app no longer has this record", "Keep it", "Delete it here too"],
  renamed: [
    "A file's doses under a new name were taken for this medication's",
    "It is another medication",
    "It is the same medication",
  ],
};

/** Nothing if the record is no longer there.
 * @param {Context} context @param {Group} group @param {Names} names @param {Hooks} hooks */
export async function disagreementCard({ api, can }, group, names, hooks) {
  const { kind, code, ids, importId, proposed } = group;
  const { record, isLive } = await fetchRecord(api, kind, ids[0]);
  if (!isLive) return false;
  const [title, keep, take] = WORDS[code] ?? [code, ...CORRECTION];

  /** @param {string} path @param {object} body @param {string} done */
  async function settle(path, body, done) {
    try {
      await api.call("POST", path, { body });
      toast().flash(done);
    } catch (error) {
      // Dismissing one id is a 422 once no import disagrees with it.
      if (!refusedWith(error, "not_found", 422)) throw error;
      toast().flash("This has changed meanwhile, and nothing was done. Look again.");
    }
    await hooks.reload();
  }
  const kept = code === "renamed" ? "Import the file again to add its doses." : "Kept.";
  const buttons = can("write") && [
    action(keep, () => settle("/duplicates/dismiss", { ids }, kept)),
    action(take, () => settle("/duplicates/accept", { id: record.id, importId }, "Done.")),
  ];

  const { medicationId, createdAt } = record;
  const records = proposed ? [record, { medicationId, createdAt, ...proposed }] : [record];
  const facts = (await describe(kind, records, names)).map((own, index) => ({
    Where: index ? "In the file" : "In the account",
    ...own,
    Source: undefined,
    "Its id there": undefined,
    Received: undefined,
  }));
  const footOf = (/** @type {number} */ index) => buttons && (proposed ? buttons[index] : buttons);
  return card(title, comparison(facts, footOf));
}
