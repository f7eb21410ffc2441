// Turns scrapes of /metrics into rates over the last minutes.

export const WINDOW_MS = 180_000;
/** After a longer pause between scrapes, a rate would be an average over what nobody watched. */
const GAP_MS = 8000;
/** A replica that the load balancer has not picked for so long is no longer counted. */
const FORGET_MS = 20_000;

/** What the console and probes ask for, and what waits on purpose, would drown the rest. */
const UNCOUNTED =
  /^GET \/(console|metrics$|healthz$|readyz$|tokens\/self$|claims(\/summary)?$|changes$|jmap\/eventsource)/;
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

/** What one replica did in a second, on average, between two scrapes.
 * @param {Totals} before @param {Totals} after @returns {Totals} */
function ratesBetween(before, after) {
  const rate = (now = 0, then = 0) => (1000 * (now - then)) / (after.at - before.at);
  return {
    at: after.at,
    within: new Map(
      [...after.within].map(([le, count]) => [le, rate(count, before.within.get(le))]),
    ),
    calls: rate(after.calls, before.calls),
    replays: rate(after.replays, before.replays),
    refusals: rate(after.refusals, before.refusals),
  };
}

/** @param {Totals[]} all @param {(each: Totals) => number | undefined} valueOf */
const sumOf = (all, valueOf) => all.reduce((sum, each) => sum + (valueOf(each) ?? 0), 0);

/** In milliseconds, interpolated within its bucket. Null if there was no call.
 * @param {Totals[]} rates @param {number} share */
function quantile(rates, share) {
  const gained = (/** @type {number} */ bound) => sumOf(rates, ({ within }) => within.get(bound));
  const rank = share * gained(Infinity);
  let lower = 0;
  for (const bound of rank ? new Set(rates.flatMap(({ within }) => [...within.keys()])) : []) {
    if (gained(bound) >= rank) {
      const part = (rank - gained(lower)) / (gained(bound) - gained(lower));
      return 1000 * (bound === Infinity ? lower : lower + (bound - lower) * part);
    }
    lower = bound;
  }
  return null;
}

/** Without rates it is a gap in the charts. @param {number} at @param {Totals[]} rates */
function pointOf(at, rates) {
  const total = (/** @type {"calls" | "replays" | "refusals"} */ measure) =>
    rates.length ? sumOf(rates, (each) => each[measure]) : null;
  return {
    at,
    calls: total("calls"),
    replays: total("replays"),
    refusals: total("refusals"),
    median: quantile(rates, 0.5),
    slowest: quantile(rates, 0.99),
  };
}

/** @typedef {ReturnType<typeof pointOf>} Point */

/** Behind a load balancer, scrapes come from several replicas. Each is compared only with itself. */
export class Traffic {
  /** @type {Point[]} */
  points = [];
  /** @type {Map<number, {totals: Totals, rates?: Totals}>} By when each started. */
  replicas = new Map();

  /** What has been counted so far says nothing about now. */
  interrupt() {
    this.replicas.clear();
  }

  /** Since the replicas started. @param {"calls" | "replays" | "refusals"} measure */
  total(measure) {
    return sumOf(
      [...this.replicas.values()].map(({ totals }) => totals),
      (each) => each[measure],
    );
  }

  /** @param {Scrape} scrape */
  add(scrape) {
    const totals = totalsOf(scrape);
    const { at } = totals;
    if (at - (this.points.at(-1)?.at ?? 0) > GAP_MS) this.interrupt();
    for (const [each, known] of this.replicas)
      if (at - known.totals.at > FORGET_MS) this.replicas.delete(each);
    const replica = scrape.sum("start_time_seconds");
    const before = this.replicas.get(replica)?.totals;
    if (before && at <= before.at) return;
    this.replicas.set(replica, { totals, rates: before && ratesBetween(before, totals) });
    const rates = [...this.replicas.values()].flatMap((each) => each.rates ?? []);
    this.points = [...this.points.filter((each) => each.at >= at - WINDOW_MS), pointOf(at, rates)];
  }
}
