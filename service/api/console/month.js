// One month of an account, which follows the account's feed.
/** @import { Api } from "./api.js" */
/** @import { Change, Dose, Measurement } from "./types.js" */
import { refusedWith } from "./api.js";
import { Names } from "./names.js";
import { Span } from "./span.js";
import { addMonths, DAY_MS, doseTime, startOf } from "./time.js";

/** Short, since only its end shows that Semel still answers. */
export const WAIT_MS = 5000;
/** After more than this, as from an import, it is cheaper to fetch the month again. */
const CHANGES = 200;

export class Month {
  #cursor = "";
  /** @type {Map<string, Span<Dose>>} Days that lie beyond what is fetched of a crowded month. */
  #days = new Map();

  /** @param {Api} api @param {string} name */
  constructor(api, name) {
    const end = startOf(addMonths(name, 1));
    this.api = api;
    this.name = name;
    this.names = new Names(api);
    /** @type {Span<Dose>} */
    this.doses = new Span(api, "intake", doseTime, name, end);
    /** @type {Span<Measurement>} */
    this.measurements = new Span(api, "measurement", (each) => each.measuredAt, name, end);
    /** Whether it has lost track of the feed, and another must take its place. */
    this.isOutdated = false;
  }

  /** The feed's position comes first, so that nothing falls between it and the lists. */
  async open() {
    this.#cursor = (await this.api.get("/changes", { since: "now" })).cursor;
    await Promise.all([this.doses.fetchMore(), this.measurements.fetchMore()]);
    return this;
  }

  /** The span that has that day's doses. @param {string} day */
  async spanOf(day) {
    if (this.doses.covers(day)) return this.doses;
    const span =
      this.#days.get(day) ?? new Span(this.api, "intake", doseTime, day, startOf(day) + DAY_MS);
    this.#days.set(day, span);
    return span.isBegun ? span : span.fetchMore();
  }

  /** Takes in a dose as an answer has shown it. @param {Dose} dose */
  put(dose) {
    for (const span of [this.doses, ...this.#days.values()]) span.put(dose);
  }

  /** Waits for changes, and takes them in. Resolves to whether there were any.
   * @param {() => void} onNews Told if they make a difference to this month. */
  async follow(onNews) {
    const query = { since: this.#cursor, waitMs: WAIT_MS, limit: CHANGES };
    /** @type {{changes: Change[], cursor: string, hasMore: boolean}} */
    const feed = await this.api.get("/changes", query).catch((error) => {
      if (!refusedWith(error, "cursor_expired")) throw error;
      return { changes: [], cursor: "", hasMore: true }; // The account has been erased.
    });
    const spans = [this.doses, this.measurements, ...this.#days.values()];
    const differences = feed.changes.flatMap((change) =>
      change.kind === "medication"
        ? this.names.forget(change.id)
        : spans.map((span) => span.apply(change)),
    );
    if (differences.includes(true)) onNews();
    this.#cursor = feed.cursor;
    this.isOutdated = feed.hasMore;
    return feed.changes.length > 0;
  }
}
