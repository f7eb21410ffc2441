// `semel run --every`, on hosts whose clocks libfaketime sets.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, test } from "node:test";
import { binary, root, scratch, until } from "../support/semel.js";
import { awaiting, gateway, isAlive, Job, RETRY, start } from "./run-support.js";

const library = readdirSync("/usr/lib")
  .map((folder) => `/usr/lib/${folder}/faketime/libfaketimeMT.so.1`)
  .find(existsSync);
assert.ok(library, "these tests need libfaketime");

/** Options for a host whose clock now reads that time. */
function at(time, env) {
  const seconds = Math.round((Date.parse(time) - Date.now()) / 1000);
  return {
    env: {
      LD_PRELOAD: library,
      FAKETIME: `${seconds < 0 ? "" : "+"}${seconds}`,
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      FAKETIME_DISABLE_SHM: "1",
      ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ""}:verify_asan_link_order=0`,
      ...env,
    },
  };
}

const OVERLAP = `echo start >>log; ${awaiting("go")}; echo end >>log`;

describe("semel run --every", { concurrency: 3 }, () => {
  test("the example's crontab line runs once a night on three hosts, as summer time ends", async () => {
    const folder = scratch("nightly-");
    mkdirSync(folder);
    writeFileSync(`${folder}/env`, "");
    const crontab = readFileSync(`${root}/examples/nightly.crontab`, "utf8");
    assert.ok(readFileSync(`${root}/docs/run.md`, "utf8").includes(crontab));
    const line = /^30 2 \* \* \* (.*)/m
      .exec(crontab)[1]
      .replace("/etc/semel/env", `${folder}/env`)
      .replace("/opt/shop", `${root}/examples`)
      .replace("/srv/reports", folder);
    const PATH = `${dirname(binary)}:${process.env.PATH}`;
    let orders = "";
    async function night(time) {
      writeFileSync(`${folder}/orders`, (orders += "order 5\n"));
      const results = await Promise.all(
        ["UTC", "Asia/Tokyo", "America/Lima"].map(
          (TZ) => start("sh", ["-c", line], at(time, { PATH, TZ })).ended,
        ),
      );
      return [...new Set(results.map(({ code, stdout, stderr }) => code + stderr + stdout))];
    }
    const report = (count) => [`0attempt 1 wrote: ${count} orders, ${5 * count} in all\n`];
    assert.deepEqual(await night("2025-10-25T02:30+02:00"), report(1));
    assert.deepEqual(await night("2025-10-26T02:30+02:00"), report(2));
    assert.deepEqual(await night("2025-10-26T02:30+01:00"), report(2));
    assert.deepEqual(await night("2025-10-27T02:30+01:00"), report(4));
  });

  test("clocks that are a little apart agree, and an entry lasts two periods", async () => {
    const job = new Job("", "--every", "1h", "--ttl-ms", "1");
    for (const time of ["08:59:35", "09:00:00", "09:00:20", "09:59:00"])
      assert.equal((await job.run(at(`2025-01-31T${time}Z`))).code, 0);
    assert.equal(job.lines("starts").length, 1);
    const { firstAt, expiresAt } = await job.entry(`${job.key}@2025-01-31T09:00:00Z/1h`);
    assert.equal(Date.parse(expiresAt) - Date.parse(firstAt), 2 * 3600000);
    await job.run(at("2025-01-31T09:59:35Z"));
    assert.equal(job.lines("starts").length, 2);
  });

  test("a run waits for that of an earlier period, however long ago that began", async (t) => {
    const job = new Job(OVERLAP, "--every", "1h");
    const first = job.start(at("2025-01-31T09:00Z"));
    await job.has("log");
    const gate = await gateway(t);
    const later = job.start(at("2025-01-31T12:00Z", gate.env));
    await gate.saw("claim", 3);
    job.touch("go");
    assert.deepEqual([(await first.ended).code, (await later.ended).code], [0, 0]);
    assert.deepEqual(job.lines("log"), ["start", "end", "start", "end"]);
  });

  test("a run whose period ends while it waits is skipped", async () => {
    const job = new Job(OVERLAP, "--every", "2s");
    const first = job.start(at("2025-01-31T09:00Z"));
    await job.has("log");
    const { code, stderr } = await job.run();
    assert.equal(code, 125);
    assert.match(stderr, /skipped/);
    job.touch("go");
    await first.ended;
    assert.deepEqual(job.lines("log"), ["start", "end"]);
  });

  test("a standby takes over its own period's run, and another command is refused", async (t) => {
    const script = `[ $SEMEL_ATTEMPT = 2 ] || sleep 600; echo taken`;
    const job = new Job(script, "--every", "1h", "--lease-ms", "2000", RETRY);
    const first = job.start(at("2025-01-31T09:00Z"));
    await job.has("starts");
    const gate = await gateway(t);
    const standby = job.start(at("2025-01-31T09:00Z", gate.env));
    await gate.saw("get", 2);
    job.command = ["true"];
    assert.match((await job.run(at("2025-01-31T09:00Z"))).stderr, /another command line/);
    first.kill("SIGKILL");
    assert.equal((await standby.ended).stdout, "taken\n");
  });

  test("a holder that is cut off runs on, but not into the next period", async (t) => {
    const job = new Job("sleep 600", "--every=1h", "--lease-ms=500");
    const gate = await gateway(t);
    const holder = job.start(at("2025-01-31T09:59:25Z", gate.env));
    const [command] = await job.has("starts");
    gate.fate = () => 502;
    const entry = () => job.entry(`${job.key}@2025-01-31T09:00:00Z/1h`);
    await until(async () => (await entry()).state === "outcome_unknown", "the lapse");
    assert.ok(isAlive(command));
    assert.equal((await holder.ended).code, 124);
  });

  for (const onLapse of ["retry", "hold"])
    test(`a holder that died in the last period does not stop this one (${onLapse})`, async () => {
      const job = new Job(OVERLAP, "--every=1d", "--lease-ms=2000", "--on-lapse", onLapse);
      const first = job.start(at("2025-01-30T02:00Z"));
      await job.has("log");
      first.kill("SIGKILL");
      const next = job.start(at("2025-01-31T02:00Z"));
      await job.has("log", 2);
      job.touch("go");
      assert.equal((await next.ended).code, 0);
      assert.deepEqual(job.lines("log"), ["start", "start", "end"]);
      const { state } = await job.entry(`${job.key}@2025-01-30/1d`);
      assert.equal(state, onLapse === "hold" ? "outcome_unknown" : "lapsed");
    });
});
