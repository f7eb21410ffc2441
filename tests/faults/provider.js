// The system outside Semel that jobs act on. It forgets nothing, and refuses no repeat.
import { once } from "node:events";
import http from "node:http";
import { reply } from "../support/upstream.js";

export const EFFECTS_PATH = "/effects";

export class Provider {
  /** By key: when each effect came (`at`), and when its caller had set out (`since`). */
  effects = new Map();
  /** Each has the time that it went `back` to, at the earliest, and the times at which its recovery
   * `began` and `ended`. */
  rollbacks = [];
  /** The keys that a door has called done. */
  done = new Set();

  /** It is also behind the proxy, by way of that upstream. */
  static async open(upstream) {
    const provider = new Provider();
    upstream.routes.set(EFFECTS_PATH, ({ key, header }) => {
      provider.#act(key, header("x-call"));
      return reply(201);
    });
    provider.server = http.createServer((request, response) => {
      const { pathname, search } = new URL(request.url, provider.url);
      const key = pathname.slice(1);
      if (request.method !== "POST")
        return response.writeHead(provider.effects.has(key) ? 200 : 404).end();
      provider.#act(key, search);
      response.writeHead(201).end();
    });
    await once(provider.server.listen(0, "127.0.0.1").unref(), "listening");
    provider.url = `http://127.0.0.1:${provider.server.address().port}`;
    return provider;
  }

  #act(key, search) {
    const effect = { at: Date.now(), since: Number(search.slice(1)) };
    this.effects.set(key, [...(this.effects.get(key) ?? []), effect]);
  }

  urlOf = (key) => `${this.url}/${key}?${Date.now()}`;

  /** An effect may be repeated only without a check, after a recovery, if its claim can lie in what was lost. */
  check(report, count) {
    const excuses = (key, effect, next) => (rollback) =>
      !key.includes("checked") &&
      effect.at >= rollback.back &&
      effect.since <= rollback.ended &&
      next.at >= rollback.began;
    for (const key of this.done) if (!this.effects.has(key)) report("done without an effect", key);
    for (const [key, effects] of this.effects) {
      count("effects");
      for (const [index, next] of effects.slice(1).entries())
        if (this.rollbacks.some(excuses(key, effects[index], next)))
          count(`lost and run again: ${key.split("-")[0]}`);
        else report("an effect came twice", key);
    }
  }
}
