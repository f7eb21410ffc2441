// Small pieces that several views share.
/** @import { Child } from "./dom.js" */
import { addressWith } from "../address.js";
import { fromNow, instantName } from "../time.js";
import { button, fill, h } from "./dom.js";

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Child} title @param {Child} [about] @param {Child} [aside] */
export const heading = (title, about, aside) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), about && h("p", { class: "muted" }, about)),
    aside,
  );

/** @param {Child} title @param {...Child} children */
export const card = (title, ...children) =>
  h("section", { class: "card stack" }, h("h2", {}, title), children);

/** @param {string} tone @param {string} label */
export const badge = (tone, label) => h("span", { class: `badge ${tone}` }, label);

/** @param {string} instant */
export const ago = (instant) =>
  h("time", { datetime: instant, title: instantName(instant) }, fromNow(instant));

/** @param {string} instant */
export const when = (instant) => [
  h("time", { datetime: instant }, instantName(instant)),
  h("span", { class: "muted" }, ` · ${fromNow(instant)}`),
];

/** @param {Child} text */
export const muted = (text) => h("span", { class: "muted" }, text);

/** A list of names and values, without those that have none. @param {Record<string, Child>} rows */
export const facts = (rows) =>
  h(
    "dl",
    { class: "facts" },
    Object.entries(rows).map(
      ([name, value]) => (value || value === 0) && [h("dt", {}, name), h("dd", {}, value)],
    ),
  );

/** On a narrow screen each row becomes a block, with the column's name before each cell.
 * @param {string} label @param {string[]} columns @param {Child[][]} rows */
export function table(label, columns, rows) {
  const head = columns.map((name) => h("th", { scope: "col" }, name));
  const cell = (/** @type {Child} */ content, /** @type {number} */ index) =>
    h("td", { "data-column": columns[index] }, h("div", {}, content));
  return h(
    "table",
    { class: "list", "aria-label": label },
    h("thead", {}, h("tr", {}, head)),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, row.map(cell))),
    ),
  );
}

/** Links to the first page and the next. Cursors lead only forward, so Back gives the one before.
 * @param {URLSearchParams} params @param {string | null} next */
export function pager(params, next) {
  const link = (/** @type {string} */ label, /** @type {string} */ cursor) =>
    h("a", { class: "button", href: addressWith({ cursor }) }, label);
  return (
    (next || params.has("cursor")) &&
    h(
      "nav",
      { class: "actions", "aria-label": "Pages" },
      params.has("cursor") && link("First page", ""),
      next && link("Next page", next),
    )
  );
}

/** Text that may be long, in a box that a keyboard can scroll.
 * @param {string} label @param {string} text */
export const listing = (label, text) =>
  h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);

/** Selects the element's text, and copies it where the browser allows that.
 * @param {HTMLElement} source */
export function copyButton(source) {
  const element = button("Copy", async () => {
    getSelection()?.selectAllChildren(source);
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      fill(element, "Copied");
    } catch {
      fill(element, "Selected: now copy it");
    }
  });
  return element;
}
