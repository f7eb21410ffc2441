// A view that looks again and again, and has a place for how an action went.
/** @import { Child } from "./dom.js" */
import { refusedWith } from "../api.js";
import { repeat } from "../repeat.js";
import { fill, h, refresh } from "./dom.js";
import { loading, problem } from "./states.js";
import { toast } from "./toasts.js";

/** `tell` shows an outcome and looks at once. The outcome stays even if that look fails, and goes to
 * the foot of the window if the view has been left.
 * @param {AbortSignal} signal @param {number} restMs
 * @param {(isLatest: () => boolean) => Promise<void>} look Must draw only while it is the latest. */
export function live(signal, restMs, look) {
  const news = h("div", { class: "errors" });
  const trouble = h("div", { class: "errors" }, loading());
  const refused = new AbortController();
  let looks = 0;

  async function step() {
    const run = ++looks;
    await look(() => run === looks);
    return restMs;
  }

  /** @param {unknown} [error] */
  function report(error) {
    refresh(trouble, error !== undefined && !signal.aborted && problem(error));
    if (refusedWith(error, "forbidden", 410, 422)) refused.abort();
  }

  /** @param {Child} [outcome] */
  async function tell(outcome) {
    if (signal.aborted) return toast().keep(outcome);
    scrollTo(0, 0);
    fill(news, outcome);
    await step().then(() => report(), report);
  }

  repeat(AbortSignal.any([signal, refused.signal]), step, report);
  return { elements: [news, trouble], tell };
}
