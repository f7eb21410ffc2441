// Times for people. A day is "2026-03-01", a month "2026-03", and a wall time "2026-03-01T08:05".
/** @import { Dose, Stored } from "./types.js" */

const MINUTE_MS = 60_000;
export const DAY_MS = 1440 * MINUTE_MS;
/** A date that is typed as an earlier one is a slip. */
export const EARLIEST_DAY = "1970-01-01";

/** @param {Intl.DateTimeFormatOptions} options */
const formatter = (options) => new Intl.DateTimeFormat("en-GB", options);
const MONTH = formatter({ month: "long", year: "numeric", timeZone: "UTC" });
const DAY = formatter({ weekday: "long", day: "numeric", month: "long", timeZone: "UTC" });
const SHORT_DAY = formatter({ day: "numeric", month: "short", timeZone: "UTC" });
const DATE = formatter({ dateStyle: "medium", timeZone: "UTC" });
const INSTANT = formatter({ dateStyle: "medium", timeStyle: "long" });
const RELATIVE = new Intl.RelativeTimeFormat("en");

/** The start of a day or month, as if it were in UTC. @param {string} period */
export const startOf = (period) => Date.parse(`${`${period}-01`.slice(0, 10)}T00:00:00Z`);
/** @param {number} instant */
export const dayAt = (instant) => new Date(instant).toISOString().slice(0, 10);
export const today = () => dayAt(Date.now() - new Date().getTimezoneOffset() * MINUTE_MS);

/** @param {string | null} text @returns {text is string} */
export const isDay = (text) =>
  /^[1-8]\d{3}-\d\d-\d\d$/.test(text ?? "") && dayAt(startOf(text ?? "") || 0) === text;

/** @param {string} month @param {number} count */
export function addMonths(month, count) {
  const date = new Date(startOf(month));
  return dayAt(date.setUTCMonth(date.getUTCMonth() + count)).slice(0, 7);
}

/** @param {string} month */
export const monthName = (month) => MONTH.format(startOf(month));
/** @param {string} day */
export const dayName = (day) => DAY.format(startOf(day));
/** @param {string} day */
export const shortDayName = (day) => SHORT_DAY.format(startOf(day));
/** In the browser's zone, which it names. @param {string} instant */
export const instantName = (instant) => INSTANT.format(Date.parse(instant));

/** Such as "5 minutes ago". @param {string} instant */
export function fromNow(instant) {
  let amount = (Date.parse(instant) - Date.now()) / 1000;
  if (Math.abs(amount) < 1) return "now";
  /** @type {[Intl.RelativeTimeFormatUnit, number][]} */
  const units = [
    ["second", 60],
    ["minute", 60],
    ["hour", 24],
  ];
  for (const [unit, size] of units) {
    if (Math.abs(Math.round(amount)) < size) return RELATIVE.format(Math.round(amount), unit);
    amount /= size;
  }
  return RELATIVE.format(Math.round(amount), "day");
}

/** @type {Map<string, Intl.DateTimeFormat | undefined>} */
const zones = new Map();

/** Undefined for a zone that this browser does not know.
 * @param {string} timeZone @param {string} instant */
function offsetIn(timeZone, instant) {
  if (!zones.has(timeZone)) {
    try {
      zones.set(timeZone, formatter({ timeZone, timeZoneName: "longOffset" }));
    } catch {
      zones.set(timeZone, undefined);
    }
  }
  return /[+-]\d\d:\d\d/.exec(zones.get(timeZone)?.format(Date.parse(instant)) ?? "")?.[0];
}

/** What the clock showed where the record was made. One that does not say is shown in UTC.
 * @param {Stored} record @param {string} instant */
export function localTime({ utcOffset, timeZone }, instant) {
  const offset = utcOffset || (timeZone && offsetIn(timeZone, instant)) || "Z";
  const shifted = Date.parse(instant) - Date.parse(`1970-01-01T00:00:00${offset}`);
  const wall = new Date(shifted).toISOString().slice(0, 16);
  const zone = offset === "Z" ? "UTC" : `UTC${offset}`;
  return { shifted, wall, offset, zone, day: wall.slice(0, 10), clock: wall.slice(11) };
}

/** The instant that is meant when someone changes that time of the record to `wall`. It follows the
 * record's zone across a change of the clocks, unless the time was not in that zone to begin with.
 * @param {Stored} record @param {string} instant @param {string} wall */
export function movedTo(record, instant, wall) {
  const { offset, shifted } = localTime(record, instant);
  const zoned = { ...record, utcOffset: null };
  const typed = `${wall}:00${offset}`;
  if (!record.timeZone || localTime(zoned, instant).shifted !== shifted) return typed;
  // The first guess may lie on the other side of the change.
  const guess = `${wall}:00${localTime(zoned, typed).offset}`;
  return `${wall}:00${localTime(zoned, guess).offset}`;
}

/** With its seconds, if it has any. @param {Stored} record @param {string} instant */
export function localTimeName(record, instant) {
  const { shifted, clock, zone } = localTime(record, instant);
  const seconds = new Date(shifted).toISOString().slice(16, 19).replace(":00", "");
  return `${DATE.format(shifted)}, ${clock}${seconds} ${zone}`;
}

/** The instant by which the API lists a dose. @param {Dose} dose */
export const doseTime = (dose) =>
  (dose.outcome === "taken" ? dose.takenAt : dose.scheduledFor) ?? dose.createdAt;

/** Resolves after that time, or rejects when the signal ends the wait.
 * @param {number} ms @param {AbortSignal} signal */
export function pause(ms, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const stop = () => (clearTimeout(timer), reject(signal.reason));
    const timer = setTimeout(() => resolve(signal.removeEventListener("abort", stop)), ms);
    signal.addEventListener("abort", stop, { once: true });
  });
}
