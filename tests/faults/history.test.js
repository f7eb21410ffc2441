import { test } from "node:test";
import { FAULTS } from "./faults.js";
import { assertSound, trial } from "./trial.js";

test("the promise holds through every kind of fault", async (t) => {
  const outcome = await trial(t, {
    seed: 1,
    traffic: { crowd: 100, others: 300 },
    crowd: 8,
    faults: Object.keys(FAULTS),
  });
  t.diagnostic(JSON.stringify(outcome.figures));
  assertSound(outcome);
});
