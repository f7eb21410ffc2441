// Trials that add up. Not under node:test, whose watch on every promise would halve their speed.
import assert from "node:assert/strict";
import { times } from "../support/semel.js";
import { FAULTS } from "./faults.js";
import { assertSound, trial } from "./trial.js";

const { SEMEL_TEST_RUNS: runs = 24, SEMEL_TEST_SEED: firstSeed = 1 } = process.env;
assert.ok(runs >= 1 && firstSeed >= 1, "SEMEL_TEST_RUNS and SEMEL_TEST_SEED are numbers from 1");
// Each kind once, and then more of those whose cost does not grow with the database.
const brief = Object.keys(FAULTS).filter((name) =>
  /kill|frozen|crash|absent|cut|slow|clock/.test(name),
);
const faults = [...Object.keys(FAULTS), ...times(48, (i) => brief[i % brief.length])];
const traffic = { crowd: 15000, others: 150 };

const totals = {};
for (const seed of times(Number(runs), (run) => Number(firstSeed) + run)) {
  const cleanups = [];
  const owner = { after: (cleanup) => cleanups.push(cleanup) };
  const outcome = await trial(owner, { seed, traffic, crowd: 1200, faults });
  for (const cleanup of cleanups) await cleanup();
  console.log(`Seed ${seed}: ${JSON.stringify(outcome.figures)}`);
  assertSound(outcome);
  for (const [what, count] of Object.entries(outcome.figures))
    totals[what] = (totals[what] ?? 0) + count;
}
console.log(`In all: ${JSON.stringify(totals)}`);
process.exit();
