// What each client does with a first grant that may have run, and with a service that has stopped.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { expectData, FIRST, overRest, WITH_CLAIMS } from "../support/claims.js";
import { dump, recover, restore } from "../support/rollback.js";
import { attempt, binary, client, root, run, scratch, Site, until } from "../support/semel.js";
import { python, pythonEnv } from "./python.js";

const site = await Site.fresh();
const [token, replica] = [await site.token(WITH_CLAIMS), await site.serve()];
after(() => replica.stop());

const LEASE_MS = 8000;
const [DONE, NOT_DONE] = [{ done: true, result: "found" }, { done: false }];
// What the check finds each time, how the call ends, and the key's state. All jobs run at once.
const JOBS = {
  done: { findings: [DONE], ends: "found" },
  unsure: { findings: [null], ends: "outcome_unknown", state: "outcome_unknown" },
  stillAtWork: { findings: [NOT_DONE, DONE], ends: "found" },
  neverRan: { findings: [NOT_DONE, NOT_DONE], ends: "ran", maxRunMs: LEASE_MS / 2 },
  unsureLater: { findings: [NOT_DONE, null], ends: "outcome_unknown", state: "outcome_unknown" },
  impatient: { findings: [NOT_DONE], ends: "in_progress", state: "absent", waitMs: 0 },
  brief: {
    findings: [NOT_DONE, null],
    ends: "outcome_unknown",
    state: "outcome_unknown",
    ttlMs: 1,
  },
  lapsed: { findings: [NOT_DONE, null], ends: "outcome_unknown", state: "outcome_unknown" },
  reopened: { findings: [null], ends: "outcome_unknown", state: "outcome_unknown" },
  repeatable: { findings: [NOT_DONE], ends: "ran", onLapse: "retry" },
};
const env = { ...process.env, ...pythonEnv, SEMEL_URL: replica.url, SEMEL_TOKEN: token };
env.JOBS = JSON.stringify(JOBS);

// Each prints how its jobs ended, and when their checks were asked.
const PROGRAMS = {
  typescript: [
    "node",
    "--input-type=module",
    "-e",
    `import { Semel } from "${root}/clients/typescript/dist/index.js";
     const semel = new Semel({ timeoutMs: 60000, leaseMs: ${LEASE_MS} });
     async function run([name, { findings, maxRunMs, waitMs, ttlMs, onLapse }]) {
       const asked = [];
       const check = () => findings[asked.push(Date.now()) - 1];
       const job = { method: "m", actorId: "alice", key: "typescript-" + name, check };
       const ends = await semel
         .once({ ...job, maxRunMs, waitMs, ttlMs, onLapse }, (claim) => claim.mayHaveRun && "ran")
         .catch(({ code }) => code);
       return { ends, asked };
     }
     console.log(JSON.stringify(await Promise.all(Object.entries(JSON.parse(process.env.JOBS)).map(run))));`,
  ],
  python: [
    python,
    "-c",
    `import json, os, time
from concurrent.futures import ThreadPoolExecutor
from semel import Semel, SemelError
semel = Semel(timeout_ms=60000, lease_ms=${LEASE_MS})
jobs = json.loads(os.environ["JOBS"])
def run(name):
    job, asked = jobs[name], []
    def check(claim):
        asked.append(time.time() * 1000)
        return job["findings"][len(asked) - 1]
    try:
        ends = semel.once(lambda claim: claim.may_have_run and "ran", method="m", actor_id="alice",
                          key="python-" + name, check=check, max_run_ms=job.get("maxRunMs"),
                          wait_ms=job.get("waitMs"), ttl_ms=job.get("ttlMs"), on_lapse=job.get("onLapse"))
    except SemelError as error:
        ends = error.code
    return {"ends": ends, "asked": asked}
print(json.dumps(list(ThreadPoolExecutor(len(jobs)).map(run, jobs))))`,
  ],
};

test("clients wait out the stop, ask their check first, and outwait an attempt that was lost", async () => {
  const op = overRest(client(replica, token));
  const lapse = async (key) => {
    await expectData(op("claim", key, { ...FIRST, leaseMs: LEASE_MS }), 201);
    await expectData(op("fail", key, FIRST), 200);
    return (await expectData(op("inspect", key), 200)).version;
  };
  for (const program of Object.keys(PROGRAMS)) {
    await lapse(`${program}-lapsed`);
    const version = await lapse(`${program}-reopened`);
    await expectData(op("resolve", `${program}-reopened`, { version, outcome: "not_done" }), 200);
  }
  await restore(site, await dump(site));
  const outputs = [];
  for (const [program, ...words] of Object.values(PROGRAMS)) {
    const refusals = () => replica.readLog().match(/"status":503/g)?.length ?? 0;
    const before = refusals();
    outputs.push(run(program, words, { env }));
    await until(() => refusals() > before + outputs.length * 2, "refused calls", 40000);
  }
  const trustedAt = Date.parse((await recover(site)).recoveredAt) + 2 * LEASE_MS;
  for (const [index, program] of Object.keys(PROGRAMS).entries()) {
    const outcomes = JSON.parse(await outputs[index]);
    for (const [name, { findings, ends, state = "completed" }] of Object.entries(JOBS)) {
      const [key, { asked, ...outcome }] = [`${program}-${name}`, outcomes.shift()];
      assert.deepEqual([key, outcome.ends, asked.length], [key, ends, findings.length]);
      // A timer may fire a little early.
      if (asked[1]) assert.ok(asked[1] > trustedAt - 20, key);
      await expectData(op("inspect", key), 200, { state });
    }
  }
});

test("semel run does not start beside a lost run that then takes effect", async () => {
  await recover(site);
  const effect = scratch("effect-");
  const check = `test -e ${effect} || { touch ${effect}; exit 1; }`;
  const words = ["run", "--key", "nightly", "--lease-ms", LEASE_MS / 2, "--check", check];
  assert.equal(await run(binary, [...words, "--", "echo", "ran"], { env }), "");
});

test("semel run leaves when a second restore takes the claim with which it waits", async () => {
  const [path, asked] = [await dump(site), scratch("asked-")];
  await recover(site);
  const words = ["run", "--key", "weekly", "--lease-ms", LEASE_MS, "--check"];
  const waiter = attempt(binary, [...words, `touch ${asked}; exit 1`, "--", "echo", "ran"], {
    env,
  });
  await until(() => existsSync(asked), "the check");
  await restore(site, path);
  await recover(site);
  const { code, stdout, stderr } = await waiter;
  assert.deepEqual([code, stdout], [125, ""]);
  assert.match(stderr, /no longer this caller's/);
});
