import assert from "node:assert/strict";
import { test } from "node:test";
import { long, times } from "../support/semel.js";
import { effectsTrial, FAULTS } from "./effects/trial.js";

test("through rollbacks and clock jumps, only lost work without a check runs twice", async (t) => {
  const faults = times(long ? 20 : 1, () => Object.keys(FAULTS)).flat();
  const { provider, rollbacks } = await effectsTrial(t, { faults });
  assert.deepEqual(provider.repeats(rollbacks), []);
  // Without the rollbacks' excuse there are repeats, so both the faults and the count are real.
  const excused = provider.repeats([]);
  t.diagnostic(`${provider.effects.size} jobs, ${excused.length} of them lost and run again`);
  for (const door of ["typescript", "python", "proxy"])
    assert.ok(excused.includes(`${door}-${faults.indexOf("restore of a dump")}-later`), door);
});
