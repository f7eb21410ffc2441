// The requests that cost a replica the most memory for what they cost a client. Each maker stocks
// the database through `call`, and resolves to the request that is then sent many times.
import assert from "node:assert/strict";
import { cursorNow } from "../support/push.js";
import { importOf, medication } from "../support/requests.js";
import { long, times, unique } from "../support/semel.js";

const ENTRIES = long ? 1000 : 100;
const PIECE = 100;

async function must(call, ...request) {
  const { status, text } = await call(...request);
  assert.ok(status >= 200 && status < 300, text);
}

const post = (target, body) => ({ verb: "POST", target, body: JSON.stringify(body) });
const claim = (op, key, more) => ({ op, method: "flood", key: `k${key}`, ...more });
export const reading = (number, more) => ({
  externalId: number,
  type: "weight",
  value: number,
  unit: "kg",
  measuredAt: new Date(1.7e12 + number * 36e5).toISOString(),
  ...more,
});

export const LARGEST = { note: "n".repeat(8192), metadata: { text: "m".repeat(16000) } };

/** A page of records with the longest note and metadata. */
async function stockLargeRecords(call) {
  for (let done = 0; done < ENTRIES; done += PIECE)
    await must(call, "POST", "/ingest/measurements", {
      entries: times(PIECE, (i) => reading(done + i, LARGEST)),
    });
}

export const FLOODS = {
  "full batches of claims": async () =>
    post("/idempotency/batch", {
      calls: times(ENTRIES, (i) => claim("put", `-${i}`, { result: "r".repeat(4000) })),
    }),

  async "batches that replay large results"(call) {
    const count = ENTRIES / 50;
    for (let key = 0; key < count; key++)
      await must(call, "POST", "/idempotency", claim("put", key, { result: "r".repeat(1e6) }));
    return post("/idempotency/batch", { calls: times(count, (key) => claim("get", key)) });
  },

  "full batches of records": async () =>
    post("/ingest/measurements", {
      entries: times(ENTRIES, (i) => reading(i, { note: "n".repeat(4000) })),
    }),

  async "batches whose conflicts carry large records"(call) {
    await stockLargeRecords(call);
    return post("/ingest/measurements", { entries: times(ENTRIES, (i) => reading(i)) });
  },

  async "large pages of the feed"(call) {
    await stockLargeRecords(call);
    return { target: `/changes?limit=${ENTRIES}` };
  },

  async exports(call) {
    await must(call, ...medication());
    await must(call, ...importOf(ENTRIES * (long ? 20 : 5)));
    return { target: "/export?format=fhir" };
  },
};

/** A long poll, and the one write that gives all who wait with it a large page. */
export async function waitingFeed(call) {
  const note = "n".repeat(8192);
  const entries = times(long ? 400 : 20, (i) => reading(i, { externalId: unique("w-"), note }));
  return {
    request: { target: `/changes?waitMs=30000&limit=1000&since=${await cursorNow(call)}` },
    wake: () => must(call, "POST", "/ingest/measurements", { entries }),
  };
}
