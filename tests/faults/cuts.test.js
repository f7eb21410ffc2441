// Cuts the database connection at each step of each kind of write in turn, and retries.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { after, test } from "node:test";
import { Cluster } from "../support/cluster.js";
import { client, insist, Site, sleep, unique } from "../support/semel.js";

const cluster = await (await Cluster.create()).initialise();
let countdown = Infinity;
const isCutStep = () => --countdown === 0;

// A step is a statement or a sync on its way to the server, or a batch of answers on its way back.
const proxy = net.createServer((near) => {
  const far = net.connect(cluster.port, "127.0.0.1").setNoDelay();
  let [pending, started, upkeep, awaited] = [Buffer.alloc(0), false, false, false];
  const cut = () => (near.destroy(), far.end());
  near.setNoDelay().on("error", cut).on("close", cut);
  far.on("error", cut).on("close", cut);
  near.on("data", (chunk) => {
    // Not for good: after a failed connect, the workers get to share the watcher's connection.
    upkeep = chunk.includes("semel sealing");
    pending = Buffer.concat([pending, chunk]);
    for (
      let size;
      pending.length >= 5 &&
      pending.length >= (size = started ? 1 + pending.readInt32BE(1) : pending.readInt32BE(0));
    ) {
      const type = started ? String.fromCharCode(pending[0]) : "";
      if (!upkeep && ["E", "S"].includes(type) && isCutStep()) return cut();
      far.write(pending.subarray(0, size));
      [pending, started, awaited] = [pending.subarray(size), true, type === "S"];
    }
  });
  far.on("data", (chunk) => {
    if (!upkeep && awaited && isCutStep()) return cut();
    awaited = false;
    near.write(chunk);
  });
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const site = await Site.fresh(
  `postgresql://semel@127.0.0.1:${proxy.address().port}/postgres?sslmode=disable&gssencmode=disable`,
);
const token = await site.token();
const replica = await site.serve("--claim-workers", "1", "--record-workers", "1");
after(async () => {
  await replica.stop();
  await cluster.crash();
  proxy.close();
});

const TOKEN = "holder-0123456789abcdef";
const op = (op, more) => ["POST", "/idempotency", { op, method: "m", key: "k", ...more }];
const HELD = { claimToken: TOKEN };
const STUCK = { ...HELD, onLapse: "hold", leaseMs: 1, checkpoint: "c" };
const dose = (externalId, more) => ({
  medication: { externalId: "m" },
  externalId,
  takenAt: "2026-03-01T08:00:00Z",
  ...more,
});
const entry = async (call) => {
  const { data, code } = await call(...op("get"));
  return code ?? data?.result ?? "absent";
};
const attempt = async (call) => {
  const { data, code } = await call(...op("inspect"));
  return code ?? `${data.state} ${data.attempt} ${data.resolution?.outcome ?? data.checkpoint}`;
};
const feed = async (call) =>
  (await call("GET", "/changes")).data.changes
    .map(({ deleted, record }) => (deleted ? "gone" : record.version))
    .join();

// The request, what to look at afterwards, what must be seen, and the key's claim, if it has one.
// Each account starts with a medication and a dose.
const WRITES = {
  claim: [() => op("claim", { claimToken: TOKEN }), entry, "in_progress"],
  put: [() => op("put", { result: "r" }), entry, "r"],
  "put by the holder": [() => op("put", { claimToken: TOKEN, result: "r" }), entry, "r", HELD],
  heartbeat: [
    () => op("heartbeat", { claimToken: TOKEN, checkpoint: 1 }),
    entry,
    "in_progress",
    HELD,
  ],
  release: [() => op("release", { claimToken: TOKEN }), entry, "absent", HELD],
  invalidate: [({ fence }) => op("invalidate", { fence }), entry, "absent", HELD],
  fail: [() => op("fail", { ...HELD, error: "timeout" }), entry, "outcome_unknown", HELD],
  "put that omits its result": [
    () => op("put", { ...HELD, resultOmitted: true }),
    attempt,
    "completed 1 undefined",
    HELD,
  ],
  "release that keeps its checkpoint": [
    () => op("release", { ...HELD, keepCheckpoint: true }),
    attempt,
    "absent 1 c",
    STUCK,
  ],
  takeover: [
    () => op("claim", { claimToken: `next-${TOKEN}` }),
    attempt,
    "in_progress 2 c",
    { ...STUCK, onLapse: "retry" },
  ],
  "resolve as done": [
    ({ version }) => op("resolve", { version, outcome: "done", result: "r" }),
    attempt,
    "completed 1 done",
    STUCK,
  ],
  "resolve as not done": [
    ({ version }) => op("resolve", { version, outcome: "not_done" }),
    attempt,
    "absent 1 not_done",
    STUCK,
  ],
  "batch of calls": [
    () => [
      "POST",
      "/idempotency/batch",
      {
        calls: [
          op("claim", HELD)[2],
          op("put", { key: "other", result: 1 })[2],
          op("put", { ...HELD, result: "r" })[2],
        ],
      },
    ],
    attempt,
    "completed 1 undefined",
  ],
  dose: [() => ["POST", "/ingest/bridge", dose("b")], feed, "1,1,1"],
  revision: [() => ["POST", "/ingest/bridge", dose("a", { revision: 1 })], feed, "1,2"],
  batch: [
    () => ["POST", "/ingest/intakes", { entries: [dose("a"), dose("b"), dose("c")] }],
    feed,
    "1,1,1,1",
  ],
  "patch with an Idempotency-Key": [
    ({ id }) => ["PATCH", `/intakes/${id}`, { amount: 1 }, { "idempotency-key": "k" }],
    feed,
    "1,2",
  ],
  deletion: [({ id }) => ["DELETE", `/intakes/${id}`], feed, "1,gone"],
  import: [
    () => ["POST", "/import", "medication,takenAt\nB,2026-03-01T08:00:00Z\n"],
    feed,
    "1,1,1,1",
  ],
  restore: [({ backup }) => ["POST", "/restore", backup], feed, "1,1,1"],
  erasure: [() => ["DELETE", "/account"], feed, ""],
  "erasure of claims": [() => ["DELETE", "/account?claims=true"], entry, "erased", HELD],
};

const donor = client(replica, token, "donor");
await donor("POST", "/medications", { name: "Other", externalId: "other" });
const backup = (await donor("GET", "/backup")).text;

for (const [name, [request, observe, expected, claim]] of Object.entries(WRITES)) {
  test(`${name}, cut at each step, is done once by its retry`, async (t) => {
    let refused = 0;
    for (let step = 1, wasCut = true; wasCut; step++) {
      const call = client(replica, token, unique("actor-"));
      await insist(call, "POST", "/medications", { name: "A", externalId: "m" });
      const { id } = (await insist(call, "POST", "/ingest/bridge", dose("a"))).data.record;
      if (claim) await insist(call, ...op("claim", claim));
      if (claim?.leaseMs) await sleep(5);
      const { version, fence } = (await insist(call, ...op("inspect"))).data;
      const send = async () => {
        const answer = await call(...request({ id, backup, version, fence }));
        // A batch has failed as far as any of its calls has.
        const statuses = (answer.data?.results ?? [answer]).map(({ status }) => status);
        return { ...answer, status: statuses.includes(503) ? 503 : Math.max(...statuses) };
      };

      countdown = step;
      const first = await send();
      wasCut = countdown <= 0;
      countdown = Infinity;
      assert.ok([200, 201, 503].includes(first.status), `step ${step}: ${first.text}`);
      refused += first.status === 503;
      if (first.status === 503) assert.ok((await insist(send)).status < 300);
      assert.equal(await observe(call), expected, `step ${step}`);
    }
    t.diagnostic(`${refused} cuts`);
    assert.ok(refused >= 5);
  });
}
