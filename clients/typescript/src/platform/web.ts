// The same as node.ts, for browsers and edge runtimes.
import { type Answer, failure, readAnswer } from "../answer.js";

export const setTimeout = (run: () => void, ms: number): unknown => globalThis.setTimeout(run, ms);
export const clearTimeout = (timer: unknown): void => globalThis.clearTimeout(timer as number);
export const nextTurn = (run: () => void): unknown => setTimeout(run, 0);
export const performance = { now: (): number => globalThis.performance.now() };

/** With no uptime, a time of day that is set forward counts as a suspension, which is safe. */
export const uptimeMs = (): number => Date.now();
export const variable = (name: string): string | undefined => globalThis.process?.env?.[name];
export const ownName = (): string => "web";
export const warn = (warning: Error): void => console.warn(warning);

/** crypto.randomUUID is missing on plain HTTP. */
export const randomToken = (): string =>
  `web-token-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

export class Http {
  readonly #base: string;
  readonly #headers: Record<string, string>;

  constructor(url: URL, token: string) {
    this.#base = url.origin + url.pathname.replace(/\/+$/, "");
    this.#headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  }

  async send(path: string, body: string, timeoutMs: number): Promise<Answer> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), timeoutMs);
    try {
      const response = await fetch(this.#base + path, {
        ...(body && { method: "POST", body }),
        headers: this.#headers,
        redirect: "manual",
        signal: late.signal,
      });
      const answer = readAnswer(response.status, await response.text());
      if (answer.status === 429)
        answer.retryAfterMs = Number(response.headers.get("retry-after")) * 1000 || 0;
      return answer;
    } catch (cause) {
      const reason = late.signal.aborted ? "timeout" : "the network, or --allowed-origins";
      return failure(0, "unavailable", `Semel did not answer (${reason}).`, cause);
    } finally {
      clearTimeout(timer);
    }
  }
}
