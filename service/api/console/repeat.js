// Keeps a view current.
import { pause } from "./time.js";

const RETRY_MS = 3000;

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
 * @param {(error: unknown) => void} report */
export async function repeat(signal, step, report) {
  while (!signal.aborted) {
    let rest = RETRY_MS;
    try {
      rest = await step();
      report(undefined);
    } catch (error) {
      if (!signal.aborted) report(error);
    }
    if (rest) await pause(rest, signal).catch(() => {});
    await whileHidden(signal);
  }
}
