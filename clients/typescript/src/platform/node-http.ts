// One request and its answer, over connections that are kept. It never rejects and never retries.
import http from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";
import { type Answer, failure, readAnswer } from "../answer.js";
import { clearTimeout, setTimeout } from "./node-timers.js";

/** Below the five seconds after which many proxies close an idle connection. */
const IDLE_MS = 4000;

function lost(cause: NodeJS.ErrnoException): Answer {
  const reason = cause.code ?? cause.message;
  // Waiting does not mend a certificate, or a url with the wrong scheme.
  if (/CERT|SIGNATURE|WRONG_VERSION/.test(reason) || /wrong version number/.test(cause.message))
    return failure(0, "tls_failed", `TLS with Semel failed (${reason}).`, cause);
  return failure(0, "unavailable", `Semel did not answer (${reason}).`);
}

export class Http {
  readonly #request: typeof http.request;
  readonly #target: http.RequestOptions;
  readonly #prefix: string;
  readonly #headers: string[];

  constructor(url: URL, token: string) {
    const { Agent, request } = url.protocol === "https:" ? https : http;
    const { hostname, port } = urlToHttpOptions(url);
    this.#request = request;
    // Node's agent does not let idle connections keep the process alive.
    this.#target = {
      host: hostname,
      port,
      agent: new Agent({ keepAlive: true, timeout: IDLE_MS }),
    };
    this.#prefix = url.pathname.replace(/\/+$/, "");
    this.#headers = ["Host", url.host, "Authorization", `Bearer ${token}`];
  }

  /** A POST if it has a body, and otherwise a GET. */
  send(path: string, body: string, timeoutMs: number): Promise<Answer> {
    return new Promise((resolve) => {
      const request = this.#request(this.#options(path, body));
      const finish = (answer: Answer) => {
        clearTimeout(timer);
        resolve(answer);
      };
      const fail = (error: Error) => finish(lost(error));
      const timer = setTimeout(() => request.destroy(new Error("timeout")), timeoutMs);
      request.on("error", fail).on("response", (response) => {
        const chunks: Buffer[] = [];
        response.on("error", fail).on("data", (chunk: Buffer) => chunks.push(chunk));
        response.on("end", () => {
          const answer = readAnswer(response.statusCode ?? 0, Buffer.concat(chunks).toString());
          if (answer.status === 429)
            answer.retryAfterMs = Number(response.headers["retry-after"]) * 1000 || 0;
          // An early refusal can leave the body half sent, and the process waiting on it.
          if (!request.writableFinished && answer.status >= 400) request.destroy();
          finish(answer);
        });
      });
      request.end(body);
    });
  }

  #options(path: string, body: string): http.RequestOptions {
    const length = String(Buffer.byteLength(body));
    const content = body ? ["Content-Type", "application/json", "Content-Length", length] : [];
    const { host, port, agent } = this.#target;
    return {
      host,
      port,
      agent,
      method: body ? "POST" : "GET",
      path: this.#prefix + path,
      headers: this.#headers.concat(content),
    };
  }
}
