import { clearTimeout, performance, setTimeout, uptimeMs } from "#platform";
import { offAbort, onAbort } from "./abort.js";

const FIRST_BACKOFF_MS = 25;
const LONGEST_BACKOFF_MS = 1000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const JUMP_MS = 1000;

const bootOffsetMs = (): number => uptimeMs() - performance.now();
const firstBootOffsetMs = bootOffsetMs();
let dayOffsetMs = Date.now() - performance.now();
let suspendedMs = 0;

/** Setting the time of day does not move it. A suspended machine does, since leases run on. */
export function now(): number {
  const ms = performance.now();
  const offsetMs = Date.now() - ms;
  // Only the uptime tells the two apart, and it is slow to read.
  if (offsetMs - dayOffsetMs > JUMP_MS)
    suspendedMs = Math.max(suspendedMs, bootOffsetMs() - firstBootOffsetMs);
  dayOffsetMs = offsetMs;
  return ms + suspendedMs;
}

/** Node fires a timer at once if it is longer than this allows. */
export const timerMs = (ms: number): number => Math.max(1, Math.min(ms, LONGEST_TIMER_MS));

/** With jitter, so that clients that failed together do not come back together. */
export const backoffMs = (failures: number): number =>
  Math.min(FIRST_BACKOFF_MS * 2 ** failures, LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);

/** Ends early, and without an error, if the signal aborts. */
export const sleep = (ms: number, signal?: AbortSignal): Promise<void> =>
  new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      offAbort(signal, end);
      resolve();
    };
    const timer = setTimeout(end, timerMs(ms));
    onAbort(signal, end);
    if (signal?.aborted) end();
  });
