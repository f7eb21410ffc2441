// Short messages at the foot of the window, which outlast the view that they came from.
/** @import { Child } from "./dom.js" */
import { button, fill, focusHeading, h } from "./dom.js";

const FLASH_MS = 5000;

export const toasts = h("aside", {
  class: "toasts",
  "aria-label": "Messages",
  "aria-live": "polite",
});

export function toast() {
  const element = h("div", { class: "toast" });
  const close = () => {
    if (element.contains(document.activeElement)) focusHeading();
    element.remove();
  };
  /** @param {Child} text @param {...Child} buttons */
  const show = (text, ...buttons) => {
    if (!element.isConnected) toasts.append(element);
    fill(element, h("span", {}, text), buttons);
  };
  /** Shows it for a few seconds. @param {Child} text */
  const flash = (text) => (show(text), setTimeout(close, FLASH_MS));
  /** Shows it until it is closed. @param {Child} text @param {...Child} buttons */
  const keep = (text, ...buttons) => show(text, buttons, button("Close", close));
  return { show, flash, keep, close };
}
