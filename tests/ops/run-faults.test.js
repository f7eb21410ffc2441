// `semel run` when Semel is silent, loses answers, or restarts.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { freePort } from "../support/cluster.js";
import { sleep, until } from "../support/semel.js";
import { awaiting, gateway, isAlive, Job, RETRY, site } from "./run-support.js";

const lapsed = (job, state) =>
  until(async () => (await job.entry()).state === state, `the claim to be ${state}`, 30000);

describe("semel run under faults", { concurrency: 3 }, () => {
  for (const flags of [[], ["--every", "100d"]])
    test(`the first answer to every call may be lost (${flags})`, async (t) => {
      const seen = new Set();
      const gate = await gateway(t, ({ op, key }) =>
        seen.has(op + key) ? undefined : (seen.add(op + key), "lose"),
      );
      const job = new Job("echo $SEMEL_ATTEMPT", ...flags);
      for (const env of [gate.env, {}]) {
        const { code, stdout } = await job.run({ env });
        assert.deepEqual([code, stdout], [0, "1\n"]);
      }
      assert.deepEqual([job.lines("starts").length, gate.count("put")], [1, 2]);
    });

  test("a held claim that lapsed before its answer came needs no person", async (t) => {
    const job = new Job("echo ran", "--on-lapse", "hold", "--lease-ms", "300");
    const gate = await gateway(t, async () => {
      if (gate.calls.length === 1) return "lose";
      if (!gate.count("release")) await lapsed(job, "outcome_unknown");
    });
    const { code, stdout } = await job.run({ env: gate.env });
    assert.deepEqual([code, stdout], [0, "ran\n"]);
  });

  test("a link that is slower than a quarter of the lease will do", async (t) => {
    const gate = await gateway(t, () => sleep(700));
    const job = new Job("echo ran", "--lease-ms=2000", "--on-lapse=hold");
    const { code, stdout } = await job.run({ env: gate.env });
    assert.deepEqual([code, stdout], [0, "ran\n"]);
  });

  test("heartbeats keep a claim through many leases", async (t) => {
    const job = new Job(awaiting("go"), "--lease-ms", "2000");
    const gate = await gateway(t);
    const holder = job.start({ env: gate.env });
    await job.has("starts");
    const standby = job.start();
    await gate.saw("heartbeat", 12);
    job.touch("go");
    assert.deepEqual([(await holder.ended).code, (await standby.ended).code], [0, 0]);
    assert.equal(job.lines("starts").length, 1);
  });

  test("on a silent link the command gets SIGTERM, and is gone before the lease ends", async (t) => {
    const script = 'trap "echo >warned" TERM; echo >ready; while :; do sleep 0.05; done';
    const job = new Job(script, "--lease-ms", "4000", RETRY);
    const gate = await gateway(t);
    const holder = job.start({ env: gate.env });
    await job.has("ready");
    gate.fate = () => "silence";
    await lapsed(job, "lapsed");
    assert.deepEqual([isAlive(job.lines("starts")[0]), job.lines("warned").length], [false, 1]);
    const { code, stderr } = await holder.ended;
    assert.equal(code, 124);
    assert.match(stderr, /could not be renewed.*Check SEMEL_URL/);
  });

  test("under hold the command outlives its lease, and its late result is stored", async (t) => {
    const job = new Job(`${awaiting("go")}; echo late`, "--lease-ms=1000", "--on-lapse=hold");
    const gate = await gateway(t);
    const holder = job.start({ env: gate.env });
    await job.has("starts");
    gate.fate = ({ op }) => (op === "heartbeat" ? 502 : undefined);
    await lapsed(job, "outcome_unknown");
    job.touch("go");
    assert.equal((await holder.ended).code, 0);
    assert.equal((await job.run()).stdout, "late\n");
  });

  test("a holder whose claim is taken away stops its command, under hold too", async () => {
    const job = new Job("sleep 600", "--lease-ms=2000", "--on-lapse=hold");
    const holder = job.start();
    await job.has("starts");
    await job.call("invalidate", { fence: (await job.entry()).fence });
    const { code, stderr } = await holder.ended;
    assert.equal(code, 124);
    assert.match(stderr, /no longer this caller's/);
  });

  test("a result that cannot be stored is a 124 that tells the command's status", async (t) => {
    const gate = await gateway(t, ({ op }) => (op === "put" ? 503 : undefined));
    const job = new Job("echo out; exit 7", "--lease-ms=2000", "--patience-ms=2000");
    const { code, stdout, stderr } = await job.run({ env: gate.env });
    assert.deepEqual([code, stdout], [124, "out\n"]);
    assert.match(stderr, /exited with 7, but that may not be stored/);
  });

  test("a holder and a standby outlast a restart of Semel, during which the command ends", async (t) => {
    const address = ["--listen", `127.0.0.1:${await freePort()}`];
    const first = await site.serve(...address);
    const job = new Job(`${awaiting("go")}; echo done`);
    const env = { SEMEL_URL: first.url };
    const callers = [job.start({ env }), job.start({ env })];
    const [command] = await job.has("starts");
    await first.kill();
    job.touch("go");
    await until(() => !isAlive(command), "the command to end");
    const second = await site.serve(...address);
    t.after(() => second.stop());
    for (const { ended } of callers)
      assert.deepEqual([(await ended).code, (await ended).stdout], [0, "done\n"]);
    assert.equal(job.lines("starts").length, 1);
  });
});
