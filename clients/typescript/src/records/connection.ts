// Requests, and whose they are. No token is used before it is known to be of the store's account.
import { offAbort, onAbort } from "../abort.js";
import { type Answer, dataOf, errorOf, failure, readAnswer } from "../answer.js";
import { SemelError } from "../errors.js";
import type { StoreOptions } from "./types.js";

const TIMEOUT_MS = 30_000;

export interface Call {
  method?: string;
  path: string;
  body?: string;
  version?: number | undefined;
  timeoutMs?: number;
  signal?: AbortSignal | undefined;
}

export type Reply<Data = unknown> = Answer<Data> & { text?: string };

/** The issuer and subject of a JWT. The server checks them, and refuses a token that lies. */
function subjectOf(token: string): unknown[] | undefined {
  try {
    const bytes = atob(token.split(".")[1]!.replace(/-/g, "+").replace(/_/g, "/"));
    const escaped = bytes.replace(/[%\x80-\xff]/g, (c) => `%${c.charCodeAt(0).toString(16)}`);
    const { iss, sub } = JSON.parse(decodeURIComponent(escaped)) as Record<string, unknown>;
    return iss && sub ? ["subject", iss, sub] : undefined;
  } catch {
    return undefined;
  }
}

export class Connection {
  /** Resolves if the store belongs to that account. */
  admit: (account: string) => Promise<void> = async () => {};
  /** The server's word that the store's own token has lost the account, unless it has let it in since. */
  shutOut: string | undefined;
  readonly #options: StoreOptions;
  readonly #url: string;
  readonly #closing = new AbortController();
  #token: string | undefined;
  #admitted: string | undefined;
  #wasRefused = false;

  constructor(options: StoreOptions) {
    this.#options = options;
    this.#url = String(options.url).replace(/\/+$/, "");
  }

  close = (): void => this.#closing.abort();

  nameOf = (...who: unknown[]): string =>
    JSON.stringify([this.#url, ...who, this.#options.actorId ?? null]);

  async token(timeoutMs = TIMEOUT_MS): Promise<string> {
    if (this.#token) return this.#token;
    const { token } = this.#options;
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      const given = await Promise.race([
        typeof token === "function" ? token({ refused: this.#wasRefused }) : token,
        new Promise((_, reject) => (timer = setTimeout(reject, timeoutMs, new Error("timeout")))),
      ]);
      if (typeof given !== "string" || !given.trim()) throw new TypeError("It is not a text.");
      this.#wasRefused = false;
      return (this.#token = given.trim());
    } catch (cause) {
      throw new SemelError("no_token", "The store could not get a token.", { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  /** The token's account, if the token itself says it. */
  accountIn(token: string): string | undefined {
    const subject = subjectOf(token);
    return subject && this.nameOf(...subject);
  }

  async accountOf(token: string, timeoutMs = TIMEOUT_MS): Promise<string> {
    const stated = this.accountIn(token);
    if (stated) return stated;
    const reply = await this.#fetch(token, { path: "/tokens/self", timeoutMs });
    const { tenant, actorId } = dataOf<{ tenant: string; actorId: string | null }>(reply);
    return this.nameOf("token", tenant, actorId);
  }

  /** Throws unless Semel has given an answer that a retry would not change. */
  async send<Data>(call: Call): Promise<Reply<Data>> {
    try {
      return (await this.#try(call)) as Reply<Data>;
    } catch (error) {
      const isRefused = (error as SemelError).status === 401;
      if (!isRefused || typeof this.#options.token !== "function") throw error;
      return (await this.#try(call)) as Reply<Data>;
    }
  }

  async #try(call: Call): Promise<Reply> {
    const token = await this.token();
    if (token !== this.#admitted) {
      // If it is another's, the next try asks again: the right person may be back by then.
      this.#token = undefined;
      await this.admit(await this.accountOf(token));
      this.#token = this.#admitted = token;
    }
    const reply = await this.#fetch(token, call);
    const { status, meta, retryAfterMs } = reply;
    const reason = reply.details?.["reason"];
    if ((status === 401 && reason === "erased") || (status === 403 && reason === "no_grant"))
      this.shutOut = errorOf(reply).message;
    else if (status === 200 || status === 410) this.shutOut = undefined;
    const isFinal = status && status < 500 && ![401, 408, 429].includes(status);
    if (isFinal && meta?.errorCode !== "bad_answer") return reply;
    throw Object.assign(errorOf(reply), { retryAfterMs });
  }

  async #fetch(token: string, call: Call): Promise<Reply> {
    const { actorId, fetch: send = fetch } = this.#options;
    const headers: Record<string, string> = { authorization: `Bearer ${token}` };
    // A header is bytes, and the server reads them as UTF-8.
    if (actorId && call.path !== "/tokens/self")
      headers["semel-actor"] = unescape(encodeURIComponent(actorId));
    if (call.body) headers["content-type"] = "application/json";
    if (call.version) headers["if-match"] = `"${call.version}"`;
    const ending = new AbortController();
    const end = () => ending.abort();
    const timer = setTimeout(end, call.timeoutMs ?? TIMEOUT_MS);
    const signals = [this.#closing.signal, call.signal];
    for (const signal of signals)
      if (signal?.aborted) end();
      else onAbort(signal, end);
    try {
      const response = await send(this.#url + call.path, {
        method: call.method ?? "GET",
        headers,
        body: call.body,
        signal: ending.signal,
        // A browser's cache makes one tab's read wait for another's. React Native has no such mode.
        ...("indexedDB" in globalThis && { cache: "no-store" }),
      });
      const text = await response.text();
      if (response.status === 401) [this.#token, this.#wasRefused] = [undefined, true];
      const retryAfterMs = Number(response.headers.get("retry-after")) * 1000 || 0;
      return { ...readAnswer(response.status, text), text, retryAfterMs };
    } catch {
      // The cause may quote a header, and so the token.
      return failure(0, "unavailable", "Semel did not answer.");
    } finally {
      clearTimeout(timer);
      for (const signal of signals) offAbort(signal, end);
    }
  }
}
