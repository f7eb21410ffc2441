// The system outside Semel that jobs act on. It forgets nothing, and refuses no repeat.
import { once } from "node:events";
import http from "node:http";

export class Provider {
  /** By key: when each effect came (`at`), and when its caller had set out (`since`). */
  effects = new Map();

  static async open() {
    const provider = new Provider();
    provider.server = http.createServer((request, response) => {
      const { pathname, search } = new URL(request.url, provider.url);
      const [key, since] = [pathname.slice(1), (request.headers["x-call"] ?? search).slice(1)];
      const earlier = provider.effects.get(key) ?? [];
      if (request.method !== "POST") return response.writeHead(earlier.length ? 200 : 404).end();
      provider.effects.set(key, [...earlier, { at: Date.now(), since: Number(since) }]);
      response.writeHead(201).end();
    });
    await once(provider.server.listen(0, "127.0.0.1").unref(), "listening");
    provider.url = `http://127.0.0.1:${provider.server.address().port}`;
    return provider;
  }

  urlOf = (key) => `${this.url}/${key}?${Date.now()}`;

  /**
   * The keys with an effect too many. A rollback has the time that it went `back` to, at the
   * earliest, and the times at which its recovery `began` and `ended`. An effect may be repeated
   * only if its claim can lie in what was lost, and with a check only if that could not yet see it.
   */
  repeats(rollbacks) {
    const excuses = (key, effect, next) => (rollback) =>
      effect.at >= (key.includes("checked") ? rollback.began : rollback.back) &&
      effect.since <= rollback.ended &&
      next.at >= rollback.began;
    const isRepeated = ([key, effects]) =>
      effects.slice(1).some((next, i) => !rollbacks.some(excuses(key, effects[i], next)));
    return [...this.effects].filter(isRepeated).map(([key]) => key);
  }
}
