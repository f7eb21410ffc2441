import assert from "node:assert/strict";
import { after, test } from "node:test";
import { binary, long, times } from "../support/semel.js";
import { FAULTS } from "./faults.js";
import { trial } from "./trial.js";

const { SEMEL_TEST_RUNS, SEMEL_TEST_SEED, SEMEL_TEST_TOPOLOGY: topology } = process.env;
const RUNS = Number(SEMEL_TEST_RUNS ?? (long ? 23 : 1));
const SIZE = long
  ? { calls: 15000, crowd: 300, faults: times(2, () => Object.keys(FAULTS)).flat() }
  : { calls: 700, crowd: 8, faults: Object.keys(FAULTS) };
const SEEN = [
  ...["batched", "resolved", "notResolvable", "jobs"],
  ...["merge", "unmerge", "delete", "revive", "import", "erasure"],
  ...["races", "late calls without effect", "orders replayed", "orders unknown"],
];

const totals = {};
after(() => RUNS > 1 && console.log(`In all: ${JSON.stringify(totals)}`));

for (const seed of times(RUNS, (run) => Number(SEMEL_TEST_SEED ?? 1) + run))
  test(`the promise holds through a roll and every kind of fault, seed ${seed}`, async (t) => {
    const { violations, figures } = await trial(t, { program: binary, seed, topology, ...SIZE });
    t.diagnostic(JSON.stringify(figures));
    assert.deepEqual(violations.slice(0, 20), []);
    for (const what of SEEN) assert.ok(figures[what], `no ${what}`);
    for (const [what, count] of Object.entries(figures)) totals[what] = (totals[what] ?? 0) + count;
  });
