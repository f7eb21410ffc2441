// Builds elements. A string always becomes a text node, so nothing that users wrote can be markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | readonly unknown[]} Child Arrays nest to any depth. */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes
 *   A function listens for the event that follows "on". False, null and undefined are left out. */

/** @param {readonly unknown[]} children */
const nodesOf = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(String(child))));

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} [attributes] @param {...Child} children */
export const h = (tag, attributes = {}, ...children) =>
  dress(document.createElement(tag), attributes, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {...Child} children */
export const svg = (tag, attributes, ...children) =>
  dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Child} label @param {() => unknown} onclick @param {Attributes} [attributes] */
export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/** Replaces the children. If the focus was among them, it goes to the new element with the same
 * `data-place`, or else to the container, so that a keyboard does not lose its way.
 * @param {HTMLElement} container @param {...Child} children */
export function fill(container, ...children) {
  const focused = container.querySelector(":focus");
  container.replaceChildren(...nodesOf(children));
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  const twin = container.querySelector(`[data-place="${CSS.escape(focused.dataset.place ?? "")}"]`);
  focus(focused.isConnected ? focused : (twin ?? container));
}

/** Focuses an element, even one that Tab does not stop at. @param {Element | null} element */
export function focus(element) {
  if (!(element instanceof HTMLElement)) return;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

export const focusHeading = () => focus(document.querySelector("h1"));

/** An action keeps its own state, such as a failure that it shows. @param {Node} node */
const isAction = (node) => node instanceof Element && node.matches(".action");

/** Whether the two differ only in their content. @param {Node} a @param {Node} b */
const isAlike = (a, b) =>
  (a instanceof Text && b instanceof Text) ||
  (isAction(a) && isAction(b)) ||
  a.cloneNode().isEqualNode(b.cloneNode());

/** Like `fill`, but keeps the elements that are there where it can, and with them any selection,
 * half-made click and screen reader's place. For children whose listeners never differ.
 * @param {HTMLElement} container @param {...Child} children */
export function refresh(container, ...children) {
  const nodes = nodesOf(children);
  const present = [...container.childNodes];
  if (nodes.length !== present.length || nodes.some((node, i) => !isAlike(node, present[i])))
    return fill(container, nodes);
  for (const [i, old] of present.entries()) {
    if (isAction(old) || old.isEqualNode(nodes[i])) continue;
    if (old instanceof HTMLElement) refresh(old, [...nodes[i].childNodes]);
    else old.replaceWith(nodes[i]);
  }
}
