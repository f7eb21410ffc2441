// Keeps a view current.
import { pause } from "./time.js";

const RETRY_MS = 3000;
const OVERDUE_MS = 4000;

/** A step is taking so long that what the last one showed cannot pass for current. It goes on. */
export class Overdue extends Error {}

/** A hidden tab asks for nothing: a browser has only six connections to a host for all its tabs.
 * @param {AbortSignal} signal */
const whileHidden = (signal) =>
  new Promise((resolve) => {
    if (!document.hidden) resolve(undefined);
    else document.addEventListener("visibilitychange", resolve, { once: true, signal });
  });

/** Runs `step` again and again until the signal ends, with the pause that it returns in between.
 * `report` gets each failure, and undefined after each success.
 * @param {AbortSignal} signal @param {() => Promise<number>} step
 * @param {(error: unknown) => void} report @param {number} [waitMs] For how long a step waits on purpose. */
export async function repeat(signal, step, report, waitMs = 0) {
  while (!signal.aborted) {
    let rest = RETRY_MS;
    const timer = setTimeout(() => signal.aborted || report(new Overdue()), waitMs + OVERDUE_MS);
    try {
      rest = await step();
      report(undefined);
    } catch (error) {
      if (!signal.aborted) report(error);
    }
    clearTimeout(timer);
    if (rest) await pause(rest, signal).catch(() => {});
    await whileHidden(signal);
  }
}
