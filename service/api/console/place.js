// Brings a view back to where it was left: its scroll position, and the link that was followed.
import { focus } from "./ui/dom.js";

/** @type {Map<string, {top: number, focused?: string}>} By address. */
const places = new Map();
let address = "";

// A view's content comes later than the browser would restore its position.
history.scrollRestoration = "manual";

/** Call it at each change of address, while the old view is on screen. Returns where the new one
 * was left, if the person is going back to it. */
export function changePlace() {
  const active = document.activeElement;
  const focused = active instanceof HTMLElement ? active.dataset.place : undefined;
  const isReturn = address !== location.hash && (history.state?.isSeen || active?.matches(".back"));
  places.set(address, { top: scrollY, focused });
  address = location.hash;
  history.replaceState({ isSeen: true }, "");
  return isReturn ? places.get(address) : undefined;
}

/** Keeps at it while the page grows, until the person does something.
 * @param {HTMLElement} page @param {{top: number, focused?: string}} place @param {AbortSignal} signal */
export function returnTo(page, { top, focused }, signal) {
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    const link = focused ? page.querySelector(`[data-place="${CSS.escape(focused)}"]`) : null;
    focus(link);
    if (scrollY >= top - 1 && (link || !focused)) stop();
  });
  const stop = () => observer.disconnect();
  for (const type of ["wheel", "keydown", "pointerdown"])
    addEventListener(type, stop, { once: true, signal });
  signal.addEventListener("abort", stop);
  observer.observe(page);
}
