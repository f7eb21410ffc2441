// Records side by side, row beside row, with the rows marked in which they differ.
/** @import { Names } from "../names.js" */
/** @import { Kind, Stored } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { instantName, localTimeName } from "../time.js";
import { h } from "../ui/dom.js";
import { amountOf, tidy } from "./record-parts.js";

/** @typedef {Record<string, string | undefined>} Facts */

/** These differ even if the records are one, so a mark would say nothing. */
const UNMARKED = ["Its id there", "Received"];

/** @param {Kind} kind @param {any} record @param {Names} names
 * @param {Stored} place The record in whose local time it is told. @returns {Promise<Facts>} */
export async function factsOf(kind, record, names, place) {
  const local = (/** @type {string | undefined} */ time) => time && localTimeName(place, time);
  const content = {
    medication: async () => ({ Name: record.name, Strength: record.dose }),
    intake: async () => ({
      Medication: await names.of(record),
      Outcome: record.outcome,
      Taken: local(record.takenAt),
      Due: local(record.scheduledFor),
      Amount: amountOf(record),
    }),
    measurement: async () => ({
      Type: record.type,
      Value: `${tidy(record.value)} ${record.unit}`,
      Measured: local(record.measuredAt),
    }),
  };
  return {
    ...(await content[kind]()),
    Note: record.note,
    Source: record.source ?? record.externalSource,
    "Its id there": record.externalId ?? record.idempotencyKey,
    Received: instantName(record.createdAt),
  };
}

/** All are told by one clock. A phone sends its offset and a button UTC, and the same moment must
 * not look hours apart.
 * @param {Kind} kind @param {Stored[]} records @param {Names} names */
export function describe(kind, records, names) {
  const place = records.find(({ utcOffset, timeZone }) => utcOffset || timeZone) ?? records[0];
  return Promise.all(records.map((record) => factsOf(kind, record, names, place)));
}

/** @param {Facts[]} all @param {(index: number) => Child} footOf */
export function comparison(all, footOf) {
  const rows = Object.keys(all[0] ?? {}).filter((name) => all.some((each) => each[name]));
  /** @param {string} name @param {string | undefined} value */
  function row(name, value) {
    const differs = !UNMARKED.includes(name) && all.some((each) => each[name] !== value);
    const text = h(differs ? "mark" : "span", {}, value || "–");
    return h("div", {}, h("dt", {}, name), h("dd", {}, text));
  }
  const sides = all.map((own, index) => {
    const cells = rows.map((name) => row(name, own[name]));
    return h(
      "div",
      { class: "side", role: "group", "aria-label": `Record ${index + 1}` },
      h("dl", { class: "facts" }, cells),
      h("div", { class: "actions" }, footOf(index)),
    );
  });
  const element = h("div", { class: "sides" }, sides);
  element.style.setProperty("--rows", String(rows.length + 1));
  return element;
}
