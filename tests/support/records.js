// One account's records, as an app reads and changes them over REST.
import assert from "node:assert/strict";
import { listAll } from "./semel.js";

export const PLURALS = ["medications", "intakes", "measurements"];

/** The time so many hours after a fixed morning. */
export const hour = (number) => new Date(Date.UTC(2024, 2, 1, 8) + number * 36e5).toISOString();

/** Warnings as {code: ids}. */
export const warned = ({ warnings = [] }) =>
  Object.fromEntries(warnings.map(({ code, ids }) => [code, ids]));

/** A record without what every change to it moves. */
export const essence = (record) => ({ ...record, version: 0, updatedAt: 0, updatedBy: 0 });

export const ifMatch = ({ version }) => ({ "if-match": `"${version}"` });

/** The write of a record whose content differs with its number. Doses are of the medication "m". */
export const entryOf = (plural, number, more) => ({
  externalId: `${plural}-${number}`,
  ...{
    medications: { name: `Drug ${number}` },
    intakes: { medication: { externalId: "m" }, takenAt: hour(number) },
    measurements: { type: "weight", value: 70 + number, unit: "kg", measuredAt: hour(number) },
  }[plural],
  ...more,
});

export function app(call) {
  async function must(...request) {
    const { status, data, text } = await call(...request);
    assert.ok(status >= 200 && status < 300, `${request[0]} ${request[1]}: ${text}`);
    return data;
  }
  const creation = (plural, ...entry) => [
    "POST",
    plural === "intakes" ? "/ingest/bridge" : `/${plural}`,
    entryOf(plural, ...entry),
  ];
  const batch = async (path, ...entries) => (await must("POST", path, { entries })).entries;
  return {
    call,
    must,
    batch,
    /** Resolves to the whole answer, whatever it is. */
    send: (...write) => call(...creation(...write)),
    write: (...write) => must(...creation(...write)),
    add: async (...write) => (await must(...creation(...write))).record,
    /** Resolves to the record or its tombstone. */
    async read(plural, { id }) {
      const { data, json } = await call("GET", `/${plural}/${id}`);
      return data ?? json.details.record;
    },
    ids: async (plural) => (await listAll(call, `/${plural}`)).map(({ id }) => id).sort(),
    merge: (plural, into, from, headers) =>
      must("POST", `/${plural}/${into.id}/merge`, { from: from.id }, headers),
    unmerge: (plural, { id }, headers) =>
      must("POST", `/${plural}/${id}/unmerge`, undefined, headers),
    /** Deletes by identity. Resolves to the entry's result. */
    async remove(plural, number, more) {
      const { externalId, type } = entryOf(plural, number);
      const entry = { kind: plural.slice(0, -1), externalId, type, ...more };
      return (await batch("/ingest/deletions", entry))[0];
    },
    /** Every record and tombstone, by id. */
    async everything() {
      const records = {};
      for (let page = { cursor: "", hasMore: true }; page.hasMore;) {
        page = await must("GET", `/changes?limit=1000&since=${page.cursor}`);
        for (const { id, record } of page.changes) records[id] = record;
      }
      return records;
    },
  };
}
