// `semel run` around a script that outlives the program which does its work.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Job } from "./run-support.js";

const EFFECT = "echo x >>effects";
const inScript = (program) => `ulimit -c 0; sh -c '${program}'; exit $?`;

describe("semel run when a script's program dies", { concurrency: 4 }, () => {
  for (const [script, status, ...flags] of [
    [inScript(`${EFFECT}; kill -KILL $$`), 137],
    [inScript(`${EFFECT}; kill -KILL $$`), 137, "--retry-failed"],
    [inScript(`${EFFECT}; kill -TERM $$`), 143, "--retry-failed"],
    [inScript(`${EFFECT}; kill -ABRT $$`), 134, "--retry-failed"],
    [`ulimit -c 0; ${EFFECT}; kill -SEGV $$`, 139, "--retry-failed"],
  ])
    test(`status ${status} leaves the outcome unknown (${flags})`, async () => {
      const job = new Job(script, ...flags);
      assert.equal((await job.run()).code, status);
      const { code, stderr } = await job.run();
      assert.deepEqual([code, job.lines("effects").length], [125, 1]);
      assert.match(stderr, new RegExp(`outcome_unknown.*status ${status}`));
    });

  test("a check lets the work be done if it was killed before its effect", async () => {
    const script = inScript(`[ $SEMEL_ATTEMPT != 1 ] || kill -KILL $$; ${EFFECT}`);
    const job = new Job(script, "--lease-ms=1000", "--check", "test -e effects");
    assert.equal((await job.run()).code, 137);
    assert.deepEqual([(await job.run()).code, job.lines("effects").length], [0, 1]);
  });

  test("other high statuses, such as git's and ssh's, are failures", async () => {
    for (const status of [128, 255]) {
      const job = new Job(`exit ${status}`, "--retry-failed");
      assert.deepEqual([(await job.run()).code, (await job.run()).code], [status, status]);
      assert.equal(job.lines("starts").length, 2);
    }
  });
});
