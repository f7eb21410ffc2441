// Puts the API's messages into the words of someone who sees no request.

/** @type {Record<string, string | undefined>} */
const FIELDS = {
  actorId: "actor",
  doseTaken: "dose in words",
  expiresAt: "expiry",
  externalId: "id",
  idempotencyKey: "key",
  localTime: "local time",
  measuredAt: "time measured",
  medicationDose: "strength",
  medicationId: "medication",
  medicationName: "medication",
  resultOmitted: "omitted result",
  scheduledFor: "time due",
  takenAt: "time taken",
  timeZone: "time zone",
  utcOffset: "offset from UTC",
};
const FIELD = new RegExp(`(?<![\\w"“])(${Object.keys(FIELDS).join("|")})(?![\\w"”])`, "g");

/** In powers of 1,024, as Semel's limits are. @param {number} bytes */
export function sizeName(bytes) {
  const [size, unit] = bytes >= 2 ** 20 ? [bytes / 2 ** 20, "MB"] : [Math.ceil(bytes / 1024), "kB"];
  return `${size.toLocaleString("en", { maximumFractionDigits: 1 })} ${unit}`;
}

/** @param {string} path */
export const fieldName = (path) =>
  path.replace(FIELD, (name) => FIELDS[name] ?? name).replace(/^./, (first) => first.toUpperCase());

/** @param {string} message */
export const plainly = (message) =>
  message
    .replace(/^The body is larger than (\d+ bytes)/, "It is larger than the $1 that Semel takes")
    .replace(/(\d{5,}) bytes/g, (_, bytes) => sizeName(Number(bytes)))
    .replace(/(the limit is )(\d{5,})/, (_, words, bytes) => words + sizeName(Number(bytes)))
    .replace(FIELD, (name) => FIELDS[name] ?? name);
