import { ownName, variable } from "#platform";
import { invalid } from "./errors.js";
import type { JobDefaults, SemelOptions } from "./types.js";

export interface Settings {
  url: URL;
  token: string;
  holder: string;
  timeoutMs: number;
  storeTimeoutMs: number;
  requestTimeoutMs: number;
  jobs: JobDefaults;
  onEvent: SemelOptions["onEvent"];
}

export const LONGEST_MS = 400 * 86_400_000;
const OPTIONS = new Set([
  "url",
  "token",
  "holder",
  "timeoutMs",
  "storeTimeoutMs",
  "requestTimeoutMs",
  "onLapse",
  "leaseMs",
  "ttlMs",
  "maxRunMs",
  "onEvent",
]);

export function duration(name: string, ms: number, least = 1): number {
  if (Number.isInteger(ms) && ms >= least && ms <= LONGEST_MS) return ms;
  throw invalid(`${name} must be a whole number of milliseconds, from ${least} to 400 days.`);
}

/** A misspelt option must not quietly mean its default. */
export function refuseUnknown(options: object, known: ReadonlySet<string>): void {
  if (typeof options !== "object" || !options) throw invalid("The options must be an object.");
  for (const name in options)
    if (!known.has(name))
      throw invalid(`${name} is no option. There are ${[...known].join(", ")}.`);
}

function urlOf(text: string | undefined): URL {
  if (!text) throw invalid("Give a url, or set SEMEL_URL.");
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search)
    throw invalid("The url must be like http://127.0.0.1:8787, with no user and no query.");
  return url;
}

function tokenOf(text: string | undefined): string {
  // One that was read from a file often ends in a newline.
  const token = text?.trim();
  if (!token) throw invalid("Give a token, or set SEMEL_TOKEN.");
  if (!/^[!-~]+$/.test(token)) throw invalid("The token has characters that no token has.");
  return token;
}

function jobDefaultsOf({ onLapse, leaseMs, ttlMs, maxRunMs }: SemelOptions): JobDefaults {
  if (onLapse != null && onLapse !== "hold" && onLapse !== "retry")
    throw invalid("onLapse must be hold or retry.");
  for (const [name, ms] of Object.entries({ leaseMs, ttlMs, maxRunMs }))
    if (ms != null) duration(name, ms);
  return { onLapse, leaseMs, ttlMs, maxRunMs };
}

export function settingsOf(options: SemelOptions): Settings {
  refuseUnknown(options, OPTIONS);
  if (options.onEvent != null && typeof options.onEvent !== "function")
    throw invalid("onEvent must be a function.");
  return {
    url: urlOf(options.url ?? variable("SEMEL_URL")),
    token: tokenOf(options.token ?? variable("SEMEL_TOKEN")),
    holder: options.holder ?? ownName(),
    timeoutMs: duration("timeoutMs", options.timeoutMs ?? 30_000),
    storeTimeoutMs: duration("storeTimeoutMs", options.storeTimeoutMs ?? 300_000),
    requestTimeoutMs: duration("requestTimeoutMs", options.requestTimeoutMs ?? 10_000),
    jobs: jobDefaultsOf(options),
    onEvent: options.onEvent ?? undefined,
  };
}
