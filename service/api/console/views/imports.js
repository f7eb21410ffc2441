// The account's imports, and taking one back.
/** @import { Context } from "../types.js" */
import { LONG_JOB_MS } from "../api.js";
import { instantName } from "../time.js";
import { button, h } from "../ui/dom.js";
import { action, ask } from "../ui/forms.js";
import { badge, card, counted, facts, number } from "../ui/parts.js";
import { loaded } from "../ui/states.js";
import { toast } from "../ui/toasts.js";

const AT_FIRST = 5;
const MOST = 1000;

/** A dry run says what it would do, and then the person is asked.
 * @param {Context} context @param {string} id @param {string} label Says which import it is.
 * @param {() => unknown} onUndone */
export function undoButton({ api, actor, signal }, id, label, onUndone) {
  /** @param {import("../api.js").Options} options */
  const undo = (options) =>
    api.call("DELETE", `/imports/${id}`, { ...options, silenceMs: LONG_JOB_MS });
  async function work(/** @type {string} */ key) {
    const { removed, restored, kept } = await undo({ key });
    toast().keep([
      "Import undone in ",
      h("bdi", {}, actor),
      `: ${number(removed)} removed, ${number(restored)} put back, ${number(kept)} kept.`,
    ]);
    onUndone();
  }
  async function preview() {
    const { removed, restored, kept } = await undo({ query: { dryRun: true }, signal });
    const fields = facts({
      Removed: `${counted(removed, "record")} that it made`,
      "Put back": restored > 0 && `${counted(restored, "record")} that it changed`,
      Kept: kept > 0 && `${counted(kept, "record")} changed since, or in use`,
    });
    const title = [`Undo ${label} in `, h("bdi", {}, actor), "?"];
    ask(signal, title, { fields, submit: "Undo the import", tone: "danger", work });
  }
  return action("Undo…", preview, { class: "small", "aria-label": `Undo ${label}` });
}

/** @param {Context} context */
export function importsCard(context) {
  let limit = AT_FIRST;
  let reloadList = async () => {};
  const list = loaded(context.signal, async (reload) => {
    reloadList = reload;
    /** @type {{imports: {id: string, createdAt: string, written: number, undone: boolean}[], cursor: string | null}} */
    const { imports, cursor } = await context.api.get("/imports", { limit });
    const rows = imports.map(({ id, createdAt, written, undone }) =>
      h(
        "li",
        { class: "bar" },
        h(
          "div",
          {},
          instantName(createdAt),
          h("small", {}, `${counted(written, "record")} made or changed`),
        ),
        undone
          ? badge("plain", "Undone")
          : context.can("write") &&
              undoButton(context, id, `the import of ${instantName(createdAt)}`, reload),
      ),
    );
    const more = () => ((limit = Math.min(limit * 5, MOST)), reload());
    return [
      rows.length
        ? h("ul", { class: "stack", "aria-label": "Imports" }, rows)
        : h("p", { class: "muted" }, "None so far."),
      cursor &&
        limit < MOST &&
        h("div", {}, button("Show earlier ones", more, { "data-place": "imports" })),
    ];
  });
  return {
    element: card(["Imports into ", h("bdi", {}, context.actor)], list),
    reload: () => reloadList(),
  };
}
