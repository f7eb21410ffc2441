// The records of one kind in a month or a day, fetched a few pages at a time and kept current.
/** @import { Api } from "./api.js" */
/** @import { Change, Kind, Stored } from "./types.js" */
import { DAY_MS, localTime, startOf } from "./time.js";

const PAGE = 1000;
const PAGES_AT_A_TIME = 4;

/** @template {Stored} R */
export class Span {
  /** @type {Map<string, {record: R, day: string, shifted: number}>} */
  #entries = new Map();
  /** @type {Set<string>} The feed has spoken of these, so it knows better than a page. */
  #followed = new Set();
  /** @type {string | null} */
  #cursor = "";
  /** Pages go back in time. Everything after this instant is here. */
  #reached = Infinity;

  /** @param {Api} api @param {Kind} kind @param {(record: R) => string} timeOf
   * @param {string} period A month or a day, in each record's own local time. @param {number} end */
  constructor(api, kind, timeOf, period, end) {
    this.api = api;
    this.kind = kind;
    this.timeOf = timeOf;
    this.period = period;
    // The API lists by instant, and a local day lies up to a day to either side.
    this.from = new Date(startOf(period) - DAY_MS).toISOString();
    this.to = new Date(end + DAY_MS).toISOString();
  }

  get isBegun() {
    return this.#cursor !== "";
  }

  get isWhole() {
    return this.#cursor === null;
  }

  /** Whether all of that day's records are here. @param {string} day */
  covers(day) {
    return this.isWhole || this.#reached < startOf(day) - DAY_MS;
  }

  async fetchMore() {
    const { from, to } = this;
    for (let pages = 0; pages < PAGES_AT_A_TIME && !this.isWhole; pages++) {
      const query = { from, to, limit: PAGE, cursor: this.#cursor };
      const { records, cursor } = await this.api.get(`/${this.kind}s`, query);
      for (const record of records) if (!this.#followed.has(record.id)) this.put(record);
      if (records.length) this.#reached = Date.parse(this.timeOf(records.at(-1)));
      this.#cursor = cursor;
    }
    return this;
  }

  /** The local day of the account's latest record of this kind, in any period. */
  async latestDay() {
    const [record] = (await this.api.get(`/${this.kind}s`, { limit: 1 })).records;
    return record ? localTime(record, this.timeOf(record)).day : undefined;
  }

  /** @param {R} record */
  put(record) {
    if (record.version < (this.#entries.get(record.id)?.record.version ?? 0)) return;
    const { day, shifted } = localTime(record, this.timeOf(record));
    if (day.startsWith(this.period)) this.#entries.set(record.id, { record, day, shifted });
    else this.#entries.delete(record.id);
  }

  /** Returns whether it has made a difference here. @param {Change} change */
  apply({ kind, id, deleted, record }) {
    if (kind !== this.kind) return false;
    const version = () => this.#entries.get(id)?.record.version;
    const before = version();
    this.#followed.add(id);
    if (deleted) this.#entries.delete(id);
    else this.put(record);
    return version() !== before;
  }

  /** By their local time. */
  entries() {
    return [...this.#entries.values()].sort((a, b) => a.shifted - b.shifted);
  }
}
