// Takes a backup through a dry run, and restores it.
/** @import { Context } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { isWorthRetrying, LONG_JOB_MS } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { form, input } from "../ui/forms.js";
import { card, counted, number } from "../ui/parts.js";
import { notice, problem } from "../ui/states.js";
import { toast } from "../ui/toasts.js";

/** By its first line. @param {File} file */
export const isBackup = (file) =>
  file
    .slice(0, 200)
    .text()
    .then(
      (start) => /^\s*\{\s*"format"\s*:\s*"semel-backup"/.test(start),
      () => false,
    );

/** @param {number} kept */
const keptNote = (kept) =>
  kept > 0 && `Already in the account, and left as they are: ${number(kept)}.`;

/** @param {Context} context */
export function restoreCard({ api, actor, signal }) {
  const stage = h("div", { class: "stack errors" });
  const picker = input("backup", { type: "file", class: "unseen" });
  let current = new AbortController();

  /** @param {File} file */
  async function take(file) {
    if (picker.disabled) return;
    current.abort();
    current = new AbortController();
    const own = AbortSignal.any([signal, current.signal]);
    const options = { body: file, type: "application/x-ndjson", silenceMs: LONG_JOB_MS };
    /** @param {...Child} content */
    function show(...content) {
      if (own.aborted) return;
      fill(stage, h("h3", {}, h("bdi", {}, file.name)), content);
      stage.scrollIntoView({ block: "nearest" });
    }
    async function work(/** @type {string} */ key) {
      picker.disabled = true;
      const { restored, kept } = await api
        .call("POST", "/restore", { ...options, key })
        .finally(() => (picker.disabled = false));
      const title = [`Restored ${counted(restored, "record")} into `, h("bdi", {}, actor)];
      if (signal.aborted) return toast().keep(title);
      show(notice("good", title, keptNote(kept)));
    }
    show(h("progress", { "aria-label": "Reading the backup" }));
    if (!(await isBackup(file)))
      return show(
        notice(
          "bad",
          "This is no backup of Semel's",
          "An app's export or a spreadsheet goes under Import.",
        ),
      );
    try {
      const { restored, kept } = await api.call("POST", "/restore", {
        ...options,
        query: { dryRun: true },
        signal: own,
      });
      const fields = notice(
        "warn",
        restored ? "Dry run: nothing is written yet" : "This backup adds nothing to the account",
        keptNote(kept),
      );
      show(
        restored
          ? form({ fields, submit: `Restore ${counted(restored, "record")} into ${actor}`, work })
          : fields,
      );
    } catch (error) {
      if (!own.aborted) show(problem(error, isWorthRetrying(error) ? () => take(file) : undefined));
    }
  }

  picker.addEventListener("change", () => {
    if (picker.files?.[0]) take(picker.files[0]);
    picker.value = "";
  });
  const zone = h(
    "label",
    { class: "drop" },
    picker,
    h("strong", {}, "Choose a backup to restore into ", h("bdi", {}, actor)),
    h("small", {}, "It adds what the account lacks, and changes nothing that is there."),
  );
  return { element: card("Restore", zone, stage), take };
}
