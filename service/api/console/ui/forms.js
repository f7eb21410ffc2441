// Forms and buttons that do their work once, however often they are pressed or retried.
/** @import { Attributes, Child } from "./dom.js" */
import { newKey, Refusal, refusedWith } from "../api.js";
import { fieldName } from "../wording.js";
import { button, fill, h } from "./dom.js";
import { explain, notice, problem } from "./states.js";
import { toast, toasts } from "./toasts.js";

let ids = 0;

/** @param {Child} label @param {HTMLElement} control @param {Child} [hint] */
export function field(label, control, hint) {
  control.id = `field-${++ids}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div",
    { class: "field" },
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** Browsers must neither remember nor send off for spelling what is typed here. */
const PRIVATE = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** @param {string} name @param {Attributes} [attributes] */
export const input = (name, attributes) => h("input", { name, ...PRIVATE, ...attributes });

/** @param {string} name @param {Attributes} [attributes] @param {string} [text] */
export const textarea = (name, attributes, text) =>
  h("textarea", { name, rows: 3, ...PRIVATE, ...attributes }, text);

/** @param {string} name @param {string[][]} options Each a value and its label.
 * @param {string | null} [chosen] */
export const select = (name, options, chosen) =>
  h(
    "select",
    { name },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/** A checkbox or radio button with its label.
 * @param {HTMLInputElement} control @param {Child} label @param {Child} [hint] */
export const choice = (control, label, hint) =>
  h("label", { class: "choice" }, control, h("span", {}, label, hint && h("small", {}, hint)));

/** @param {string} legend @param {...Child} children */
export const group = (legend, ...children) => h("fieldset", {}, h("legend", {}, legend), children);

/** Marks the control that an issue is about, and returns its label.
 * @param {HTMLElement} area @param {string} path */
function blame(area, path) {
  const control = area.querySelector(`[name="${CSS.escape(path.split(".")[0])}"]`);
  control?.setAttribute("aria-invalid", "true");
  const label = control?.closest(".field, fieldset")?.querySelector("label[for], legend");
  return label?.textContent ?? fieldName(path);
}

/** Returns a function that runs some work, unless the last is still running, and shows its failure.
 * The work gets an Idempotency-Key, which stays the same until it has succeeded.
 * @param {HTMLElement} area Marked busy meanwhile. @param {HTMLElement} errors
 * @param {string} name Of the work, for a failure that comes when the area has left the screen. */
export function guard(area, errors, name) {
  let key = newKey();
  return async (/** @type {(key: string) => unknown} */ work) => {
    if (area.hasAttribute("aria-busy")) return;
    area.setAttribute("aria-busy", "true");
    for (const each of area.querySelectorAll("[aria-invalid]"))
      each.removeAttribute("aria-invalid");
    fill(errors);
    try {
      await work(key);
      key = newKey();
    } catch (error) {
      if (refusedWith(error, "key_reuse_different_args")) key = newKey();
      if (area.isConnected) fill(errors, failure(error, area));
      else if (error instanceof Refusal) lateFailure(name, error);
      errors.scrollIntoView({ block: "nearest" });
    } finally {
      area.removeAttribute("aria-busy");
    }
  };
}

/** @param {string} name @param {Refusal} error */
function lateFailure(name, error) {
  const verdict = error.isUnsettled ? "may not have gone through" : "did not go through";
  toast().keep(`“${name}” ${verdict}. ${explain(error)}`);
}

/** @param {unknown} error @param {HTMLElement} area */
function failure(error, area) {
  if (refusedWith(error, "key_reuse_different_args"))
    return notice(
      "bad",
      "Your earlier try went through",
      "It had other values, and this one changed nothing. Reload the page to see the result.",
    );
  const shown = problem(error, undefined, (path) => blame(area, path));
  if (error instanceof Refusal && error.isUnsettled)
    shown.append(h("p", {}, "It is safe to try again: nothing will be done twice."));
  return shown;
}

/**
 * @param {object} parts
 * @param {Child} parts.fields
 * @param {string} parts.submit The button's label.
 * @param {(key: string) => unknown} parts.work
 * @param {string} [parts.tone] The button's class.
 * @param {Child} [parts.beside] More buttons.
 * @param {string} [parts.layout] The form's class.
 * @param {string} [parts.search] Its name, if it is a search.
 */
export function form({ fields, submit, work, tone = "primary", beside, layout = "stack", search }) {
  const errors = h("div", { class: "errors" });
  const actions = h("div", { class: "actions" }, h("button", { class: tone }, submit), beside);
  const element = h(
    "form",
    { class: layout, role: search && "search", "aria-label": search },
    fields,
    errors,
    actions,
  );
  const run = guard(element, errors, submit);
  element.addEventListener("submit", (event) => (event.preventDefault(), run(work)));
  return element;
}

/** Shows a dialog until it is closed or the visit ends. Returns the function that closes it.
 * @param {AbortSignal} signal @param {Child} title @param {Child} content @param {() => void} [onClosed] */
function showDialog(signal, title, content, onClosed) {
  function close() {
    if (!dialog.isConnected) return;
    document.body.append(toasts);
    dialog.close();
    dialog.remove();
    onClosed?.();
  }
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: close },
    h("h2", { id: "dialog-title" }, title),
    content,
  );
  signal.addEventListener("abort", close);
  document.body.append(dialog);
  dialog.showModal();
  // All outside a modal dialog is inert, and an Undo must stay within reach while its time runs.
  dialog.append(toasts);
  return close;
}

/** @param {AbortSignal} signal */
const mayShowDialog = (signal) => !signal.aborted && !document.querySelector("dialog");

/** A dialog that only shows something. @param {AbortSignal} signal @param {Child} title @param {Child} content */
export function inform(signal, title, content) {
  if (!mayShowDialog(signal)) return;
  const actions = h(
    "div",
    { class: "actions" },
    button("Close", () => close()),
  );
  const close = showDialog(signal, title, h("div", { class: "stack" }, content, actions));
}

/** A form in a dialog, which closes when the work is done or the visit ends. Closing it recalls
 * nothing that was sent, so work that succeeds afterwards is told of, unless `onClosed` sees to that.
 * @param {AbortSignal} signal @param {Child} title
 * @param {Parameters<typeof form>[0] & {onClosed?: () => void}} parts */
export function ask(signal, title, parts) {
  if (!mayShowDialog(signal)) return;
  let isCancelled = false;
  async function work(/** @type {string} */ key) {
    await parts.work(key);
    if (isCancelled && !parts.onClosed)
      toast().keep(`“${parts.submit}” was sent before you cancelled, and went through.`);
    close();
  }
  const cancel = button("Cancel", () => close());
  const element = form({ ...parts, work, beside: cancel });
  // Otherwise a second press of Enter would confirm what the first has only asked about.
  cancel.autofocus = !element.querySelector("input, select, textarea");
  const close = showDialog(signal, title, element, () => {
    isCancelled = !signal.aborted;
    parts.onClosed?.();
  });
}

/** A button with its own guard, which shows a failure beside itself.
 * @param {string} label @param {(key: string) => unknown} work @param {Attributes} [attributes] */
export function action(label, work, attributes) {
  const errors = h("div", { class: "errors" });
  const element = h("div", { class: "action" });
  const run = guard(element, errors, label);
  fill(
    element,
    button(label, () => run(work), attributes),
    errors,
  );
  return element;
}
