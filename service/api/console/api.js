// Calls Semel's public API. XMLHttpRequest, because fetch cannot tell how far an upload has come.
/** @import { Issue } from "./types.js" */

const ROOT = new URL("..", import.meta.url);
/** Longer than the feed's wait, and than the service's for a locked account. */
const SILENCE_MS = 45_000;
/** An import or a backup says nothing until it is done. */
export const LONG_JOB_MS = 15 * 60_000;

/** An answer that is no success. Its status is 0 if none came from Semel. */
export class Refusal extends Error {
  /** @param {number} status @param {any} [envelope] */
  constructor(status, envelope) {
    super(envelope?.error ?? "No answer came.");
    this.status = status;
    /** @type {string | undefined} */
    this.code = envelope?.meta?.errorCode;
    /** @type {string | undefined} */
    this.requestId = envelope?.meta?.requestId;
    this.details = envelope?.details ?? {};
    /** @type {Issue[]} */
    this.issues = this.details.issues ?? [];
  }

  /** Whether the request may have taken effect, or may yet. */
  get isUnsettled() {
    return this.status === 0 || this.status === 503 || this.code === "in_progress";
  }
}

/** @param {unknown} error @param {...(number | string)} causes Statuses or error codes. */
export const refusedWith = (error, ...causes) =>
  error instanceof Refusal && causes.some((each) => each === error.status || each === error.code);

/** @param {unknown} error */
export const isWorthRetrying = (error) =>
  error instanceof Refusal && (error.isUnsettled || error.status === 429);

/** For what cannot even be put into a request.
 * @param {string} path @param {string} message */
export const unreadable = (path, message) =>
  new Refusal(422, { error: message, details: { issues: [{ path, code: "invalid", message }] } });

/** crypto.randomUUID is missing on plain HTTP. */
export const newKey = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

/**
 * @typedef {object} Options
 * @property {Record<string, string | number | boolean | null | undefined>} [query]
 * @property {object | string | Blob} [body] A string is JSON already.
 * @property {string} [type] The body's media type.
 * @property {string} [key] An Idempotency-Key.
 * @property {number} [version] For If-Match.
 * @property {AbortSignal} [signal]
 * @property {number} [silenceMs]
 * @property {(sent: number, total: number) => void} [onSent]
 * @property {(received: number) => void} [onReceived]
 */

/** The root of the API, for examples. */
export const apiUrl = () => ROOT.href.replace(/\/$/, "");

/** @param {string} path @param {Options["query"]} query */
function urlOf(path, query = {}) {
  const url = new URL(`.${path}`, ROOT);
  for (const [name, value] of Object.entries(query))
    if (value || value === 0) url.searchParams.set(name, String(value));
  url.search = url.search.replaceAll("+", "%20");
  return url;
}

/** A header is bytes, one for each character. @param {string} text */
const utf8Bytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** Settles when the request has ended, in whichever way.
 * @param {XMLHttpRequest} request @param {Options} options */
function transmit(request, { body, signal, silenceMs = SILENCE_MS, onSent, onReceived }) {
  return new Promise((resolve) => {
    const abort = () => request.abort();
    let timer = 0;
    const heard = () => {
      clearTimeout(timer);
      timer = setTimeout(abort, silenceMs);
    };
    request.upload.onprogress = ({ loaded, total }) => (heard(), onSent?.(loaded, total));
    request.onprogress = ({ loaded }) => (heard(), onReceived?.(loaded));
    request.onloadend = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      resolve(undefined);
    };
    signal?.addEventListener("abort", abort);
    heard();
    request.send(typeof body === "string" || body instanceof Blob ? body : JSON.stringify(body));
  });
}

/** @param {XMLHttpRequest} request @param {string} path */
async function refusalOf({ status, response }, path) {
  try {
    const envelope = JSON.parse(response instanceof Blob ? await response.text() : response);
    if (envelope.meta.errorCode) return new Refusal(status, envelope);
  } catch {
    // A gateway's own page.
  }
  if (status === 413)
    return new Refusal(status, {
      error: "A gateway between here and Semel takes nothing so large.",
    });
  return status && status < 500
    ? new Refusal(status, {
        error: `Something between here and Semel answered ${status} for ${path}.`,
      })
    : new Refusal(0);
}

export class Api {
  #token;
  #onUnauthorized;
  #actor;
  #signal;

  /** @param {string} token @param {(refusal: Refusal) => void} onUnauthorized
   * @param {string} [actor] @param {AbortSignal} [signal] */
  constructor(token, onUnauthorized, actor, signal) {
    this.#token = token;
    this.#onUnauthorized = onUnauthorized;
    this.#actor = actor;
    this.#signal = signal;
  }

  /** The signal stops reads only: a write that has begun is seen through.
   * @param {string} actor @param {AbortSignal} [signal] */
  as(actor, signal) {
    return new Api(this.#token, this.#onUnauthorized, actor, signal);
  }

  /** Resolves to the envelope's `data`.
   * @param {string} verb @param {string} path @param {Options} [options] */
  async call(verb, path, options) {
    return JSON.parse(await this.text(verb, path, options)).data;
  }

  /** @param {string} path @param {Options["query"]} [query] */
  get(path, query) {
    return this.call("GET", path, { query });
  }

  /** @param {string} verb @param {string} path @param {Options} [options]
   * @returns {Promise<string>} */
  text(verb, path, options = {}) {
    return this.#exchange(verb, path, "text", options);
  }

  /** @param {string} path @param {Options} options @returns {Promise<Blob>} */
  blob(path, options) {
    return this.#exchange("GET", path, "blob", options);
  }

  /** @param {string} verb @param {string} path @param {"text" | "blob"} responseType
   * @param {Options} options */
  async #exchange(verb, path, responseType, options) {
    const signal = options.signal ?? (verb === "GET" ? this.#signal : undefined);
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(verb, urlOf(path, options.query));
    request.responseType = responseType;
    const headers = {
      Authorization: `Bearer ${this.#token}`,
      "Content-Type": options.body && (options.type ?? "application/json"),
      "Idempotency-Key": options.key,
      "If-Match": options.version && `"${options.version}"`,
      "Semel-Actor": this.#actor,
    };
    for (const [name, value] of Object.entries(headers)) {
      if (/[\0\r\n]/.test(String(value)))
        throw unreadable("", "A token or an actor cannot have a line break in it.");
      if (value) request.setRequestHeader(name, utf8Bytes(String(value)));
    }
    await transmit(request, { ...options, signal });
    signal?.throwIfAborted();
    if (request.status >= 200 && request.status < 300) return request.response;
    const refusal = await refusalOf(request, path);
    if (refusal.code === "unauthorized") this.#onUnauthorized(refusal);
    throw refusal;
  }
}
