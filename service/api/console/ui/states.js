// Loading, empty, refused and unreachable, said in the same way everywhere.
/** @import { Child } from "./dom.js" */
import { Refusal, refusedWith } from "../api.js";
import { Overdue } from "../repeat.js";
import { fieldName, plainly } from "../wording.js";
import { button, fill, h } from "./dom.js";

export const loading = () => h("p", { class: "loading", role: "status" }, "Loading…");

/** @param {string} title @param {...Child} more */
export const empty = (title, ...more) =>
  h("div", { class: "empty" }, h("strong", {}, title), more.length > 0 && h("p", {}, more));

/** @param {"good" | "warn" | "bad"} tone @param {Child} title @param {...Child} more */
export const notice = (tone, title, ...more) =>
  h(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" },
    h("strong", {}, title),
    more.map((part) => (typeof part === "string" ? h("p", {}, part) : part)),
  );

/** @param {unknown} error */
function titleOf(error) {
  if (!(error instanceof Refusal)) return "Something went wrong in the console";
  if (error.status === 0) return "Semel cannot be reached";
  if (error.code === "database_rolled_back") return "Semel has stopped: writes may have been lost";
  if (error.isUnsettled) return "Semel cannot confirm this now";
  if (error.status === 413) return "This is too large";
  if (!error.code) return "This did not get through to Semel";
  return error.status === 403 ? "This token may not do that" : "Semel refused this";
}

/** One sentence. @param {unknown} error */
export function explain(error) {
  if (error instanceof Refusal && error.status === 0) return `${titleOf(error)}.`;
  if (error instanceof Refusal) return plainly(error.message);
  return error instanceof Error ? error.message : String(error);
}

/** @param {unknown} error @param {() => unknown} [retry]
 * @param {(path: string) => string} [nameOf] What people call the field with that path. */
export function problem(error, retry, nameOf = fieldName) {
  if (error instanceof Overdue)
    return notice("warn", "Semel is not answering", "What is shown may be out of date.");
  const refusal = error instanceof Refusal ? error : undefined;
  if (!refusal) console.error(error);
  const issues = (refusal?.issues ?? []).map(({ path, message }) =>
    h("li", {}, path && `${nameOf(path)}: `, plainly(message)),
  );
  const cause = refusal?.status === 0 ? "Check that it is running, and your connection." : "";
  return notice(
    "bad",
    refusal?.status === 422 && issues.length ? "That was not accepted" : titleOf(error),
    issues.length ? h("ul", {}, issues) : h("p", {}, cause || explain(error)),
    retry && button("Try again", retry),
  );
}

/** An element that shows what `make` resolves to, or why it did not. `make` is given the means to
 * run again.
 * @param {AbortSignal} signal @param {(reload: () => Promise<void>) => Promise<Child>} make */
export function loaded(signal, make) {
  const element = h("div", { class: "stack" }, loading());
  let runs = 0;
  async function reload() {
    const run = ++runs;
    const retry = () => (fill(element, loading()), reload());
    const content = await make(reload).catch(
      (error) =>
        !signal.aborted && problem(error, refusedWith(error, 403, 422) ? undefined : retry),
    );
    if (run === runs && !signal.aborted) fill(element, content);
  }
  reload();
  return element;
}
