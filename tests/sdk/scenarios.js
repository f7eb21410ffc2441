// The one list of scenarios that every client runs against the real binary.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { Site } from "../support/semel.js";
import { Driver } from "./driver.js";
import { batches } from "./scenarios-batches.js";
import { checks } from "./scenarios-checks.js";
import { events } from "./scenarios-events.js";
import { failures } from "./scenarios-failures.js";
import { jobs } from "./scenarios-jobs.js";
import { leases } from "./scenarios-leases.js";
import { network } from "./scenarios-network.js";
import { Stage } from "./stage.js";

const AT_ONCE = 12;

/**
 * Declares the scenarios as tests. `command` is the program and the arguments that start a driver
 * (see driver.js), and `env` is added to its environment.
 */
export function runScenarios(name, command, env = {}) {
  const shared = { newDriver: (more) => new Driver(command, { ...env, ...more }) };

  function declare(scenarios) {
    for (const [title, scenario] of Object.entries(scenarios))
      test(title, async () => {
        const stage = await Stage.open(shared);
        try {
          await scenario(stage);
        } finally {
          stage.relay.close();
        }
      });
  }

  describe(name, { concurrency: AT_ONCE }, () => {
    before(async () => {
      shared.driver = shared.newDriver();
      shared.site = await Site.fresh();
      shared.replica = await shared.site.serve();
      shared.token = await shared.site.token("idempotency,claims,account");
    });

    after(async () => {
      await shared.driver.kill();
      await shared.replica?.stop();
    });

    const lists = [leases, checks, failures, network, jobs, batches, events];
    const all = Object.assign({}, ...lists);
    assert.equal(Object.keys(all).length, lists.flatMap(Object.keys).length, "a title is repeated");
    declare(all);
  });
}
