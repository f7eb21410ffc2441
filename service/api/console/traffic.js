// Turns scrapes of /metrics into rates over the last minutes.

export const WINDOW_MS = 180_000;

/** What the console and probes ask for, and what waits on purpose, would drown the rest. */
const UNCOUNTED =
  /^GET \/(console|metrics$|healthz$|readyz$|tokens\/self$|claims$|changes$|jmap\/eventsource)/;
const PROXY_SERVED = ["passed", "stored", "omitted", "replayed", "freed", "unknown", "unsettled"];

/** @typedef {{name: string, labels: Record<string, string | undefined>, value: number}} Sample */
/** @typedef {(labels: Sample["labels"]) => boolean} Filter */

/** One reading of the text format. Semel's label values hold no quote. */
export class Scrape {
  /** @param {string} text */
  constructor(text) {
    /** @type {Sample[]} */
    this.samples = [...text.matchAll(/^semel_(\w+)(\{.*\})? (\S+)$/gm)]
      .map(([, name, labels = "", value]) => ({
        name,
        labels: Object.fromEntries([...labels.matchAll(/(\w+)="([^"]*)"/g)].map((m) => m.slice(1))),
        value: Number(value),
      }))
      .filter(({ labels }) => !UNCOUNTED.test(labels.route ?? ""));
  }

  /** @param {string} name Without the prefix. */
  all(name) {
    return this.samples.filter((sample) => sample.name === name);
  }

  /** @param {string} name @param {Filter} [filter] */
  sum(name, filter = () => true) {
    return this.all(name).reduce((sum, each) => sum + (filter(each.labels) ? each.value : 0), 0);
  }
}

/** @param {Scrape} scrape */
function totalsOf(scrape) {
  /** @type {Map<number, number>} How many calls took at most so many seconds. */
  const within = new Map();
  for (const name of ["request_duration_seconds_bucket", "proxy_request_duration_seconds_bucket"])
    for (const { labels, value } of scrape.all(name)) {
      const bound = labels.le === "+Inf" ? Infinity : Number(labels.le);
      within.set(bound, (within.get(bound) ?? 0) + value);
    }
  return {
    at: Date.now(),
    within,
    calls: scrape.sum("requests_total") + scrape.sum("proxy_requests_total"),
    replays:
      scrape.sum("claim_outcomes_total", ({ outcome }) => outcome === "replay") +
      scrape.sum("writes_total", ({ status }) => status === "duplicate"),
    refusals:
      scrape.sum("requests_total", ({ status = "" }) => !/^[23]/.test(status)) +
      scrape.sum("method_errors_total") +
      scrape.sum("proxy_requests_total", ({ outcome = "" }) => !PROXY_SERVED.includes(outcome)),
  };
}

/** @typedef {ReturnType<typeof totalsOf>} Totals */

/** In milliseconds, interpolated within its bucket. Null if there was no call.
 * @param {Totals} before @param {Totals} after @param {number} share */
function quantile(before, after, share) {
  const gained = (/** @type {number} */ bound) =>
    (after.within.get(bound) ?? 0) - (before.within.get(bound) ?? 0);
  const rank = share * gained(Infinity);
  let lower = 0;
  for (const bound of rank ? after.within.keys() : []) {
    if (gained(bound) >= rank) {
      const part = (rank - gained(lower)) / (gained(bound) - gained(lower));
      return 1000 * (bound === Infinity ? lower : lower + (bound - lower) * part);
    }
    lower = bound;
  }
  return null;
}

/** @param {Totals} before @param {Totals} after */
function pointBetween(before, after) {
  const seconds = (after.at - before.at) / 1000;
  return {
    at: after.at,
    calls: (after.calls - before.calls) / seconds,
    replays: (after.replays - before.replays) / seconds,
    refusals: (after.refusals - before.refusals) / seconds,
    median: quantile(before, after, 0.5),
    slowest: quantile(before, after, 0.99),
  };
}

/** @typedef {ReturnType<typeof pointBetween>} Point */

export class Traffic {
  /** @type {Point[]} */
  points = [];
  /** @type {Totals | undefined} Since the replica started. */
  totals;

  /** @param {Scrape} scrape */
  add(scrape) {
    const before = this.totals;
    const after = totalsOf(scrape);
    this.totals = after;
    if (!before || after.at <= before.at) return;
    const point = pointBetween(before, after);
    // A counter falls only if the replica has restarted, or another one has answered.
    const isSameReplica = Math.min(point.calls, point.replays, point.refusals) >= 0;
    this.points = isSameReplica
      ? [...this.points.filter(({ at }) => at >= after.at - WINDOW_MS), point]
      : [];
  }
}
