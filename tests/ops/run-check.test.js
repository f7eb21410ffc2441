// `semel run` when an earlier run's outcome is unknown: --check, --unknown-exit and --max-run-ms.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { times, until } from "../support/semel.js";
import { gateway, isAlive, Job, RETRY } from "./run-support.js";

const LEASE = "--lease-ms=1000";
const CHECK = ["--check", "echo $SEMEL_KEY $SEMEL_ATTEMPT >>checks; echo noise; test -e effects"];
const DIES_FIRST = "[ $SEMEL_ATTEMPT != 1 ] || kill -9 $$";
const EFFECT = "echo x >>effects";

describe("semel run with an unknown outcome", { concurrency: 4 }, () => {
  for (const flags of [[], [RETRY], ["--every=100d"]]) {
    test(`a check that finds the effect settles the key (${flags})`, async () => {
      const job = new Job(`${EFFECT}; ${DIES_FIRST}`, LEASE, ...CHECK, ...flags);
      assert.equal((await job.run()).code, 137);
      assert.deepEqual(job.lines("checks"), []);
      for (const { code, stdout } of await Promise.all(times(3, () => job.run())))
        assert.deepEqual([code, stdout], [0, ""]);
      assert.equal(job.lines("starts").length, 1);
      assert.match(job.lines("checks")[0], new RegExp(`^${job.key}(@.*)? 1$`));
    });

    test(`a check that finds none lets one caller run (${flags})`, async () => {
      const job = new Job(`${DIES_FIRST}; ${EFFECT}; echo ran`, LEASE, ...CHECK, ...flags);
      await job.run();
      for (const { code, stdout } of await Promise.all(times(3, () => job.run())))
        assert.deepEqual([code, stdout], [0, "ran\n"]);
      assert.equal(job.lines("effects").length, 1);
    });
  }

  test("an effect that lands within a lease of the lapse is found", async () => {
    const notesLast = "test -e effects; found=$?; echo x >>checks; exit $found";
    const job = new Job(DIES_FIRST, "--lease-ms=4000", "--check", notesLast);
    await job.run();
    job.flags[0] = "--lease-ms=100";
    const retry = job.start();
    await job.has("checks");
    job.touch("effects");
    assert.equal((await retry.ended).code, 0);
    assert.deepEqual([job.lines("starts").length, job.lines("checks").length], [1, 2]);
  });

  test("a check that cannot tell leaves the key held", async () => {
    for (const check of ["exit 2", "no-such-program", "kill -9 $$"]) {
      const job = new Job(DIES_FIRST, "--check", check);
      await job.run();
      const { code, stderr } = await job.run();
      assert.deepEqual([code, job.lines("starts").length], [125, 1]);
      assert.match(stderr, /check cannot tell[^]*semel claims resolve/);
    }
  });

  test("with a check, a holder that is cut off does not outlive its lease", async (t) => {
    const job = new Job("sleep 600", LEASE, ...CHECK);
    const gate = await gateway(t);
    const holder = job.start({ env: gate.env });
    const [command] = await job.has("starts");
    gate.fate = () => 502;
    await until(async () => (await job.entry()).state === "outcome_unknown", "the lapse");
    assert.equal(isAlive(command), false);
    assert.equal((await holder.ended).code, 124);
  });

  test("--unknown-exit wins over --retry-failed, and other statuses do not count", async () => {
    const flags = ["--unknown-exit=7,28", "--retry-failed"];
    const job = new Job("exit $((26 + SEMEL_ATTEMPT))", ...flags);
    const codes = [];
    for (let i = 0; i < 3; i++) codes.push((await job.run()).code);
    assert.deepEqual(codes, [27, 28, 125]);
    const { state, cause, error } = await job.entry();
    assert.deepEqual([state, cause], ["outcome_unknown", "failed"]);
    assert.match(error, /status 28/);
  });

  test("--max-run-ms stops a command that hangs, and its outcome is unknown", async () => {
    const job = new Job('trap "" TERM; sleep 600', "--max-run-ms=500", LEASE);
    const { code, stderr } = await job.run();
    assert.deepEqual([code, isAlive(job.lines("starts")[0])], [124, false]);
    assert.match(stderr, /--max-run-ms/);
    assert.match((await job.run()).stderr, /outcome_unknown.*--max-run-ms/);
  });

  test("a command that failed keeps its key from another command line", async () => {
    const job = new Job("exit 1", "--retry-failed");
    await job.run();
    job.command = ["true"];
    assert.match((await job.run()).stderr, /another command line/);
  });

  test("--guard-key=false takes a key that the guard would refuse", async () => {
    const job = new Job("echo ran", "--guard-key=false");
    job.key += "-null";
    assert.equal((await job.run()).stdout, "ran\n");
  });
});
