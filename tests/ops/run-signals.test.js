// `semel run` when it, or its command, is signalled, killed or frozen.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { binary, until } from "../support/semel.js";
import { awaiting, gateway, isAlive, Job, RETRY, start } from "./run-support.js";

const FIRST_ONLY = '[ "$SEMEL_ATTEMPT" = 1 ] || { echo "attempt $SEMEL_ATTEMPT"; exit; }';
// A child, one in a session of its own, and one whose parent has gone. None minds SIGTERM.
const FAMILY = `${FIRST_ONLY}; trap "" TERM HUP; echo $$ >>family
  sleep 600 & echo $! >>family
  setsid sleep 600 & echo $! >>family
  (setsid sh -c 'sleep 600 & echo $! >>family' &)
  wait`;
const allGone = (pids) => until(() => !pids.some(isAlive), "the processes to end", 30000);
const parentOf = (pid) => Number(/PPid:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`))[1]);

describe("semel run under signals", { concurrency: 3 }, () => {
  for (const [victim, aim] of [
    ["the wrapper", (wrapper) => wrapper],
    ["its process group", (wrapper) => -wrapper],
    ["the guardian", (wrapper, command) => parentOf(command)],
  ])
    test(`kill -9 of ${victim} ends every descendant, and a standby takes over`, async (t) => {
      const job = new Job(FAMILY, "--lease-ms", "3000", RETRY);
      const holder = job.start({ detached: true });
      const family = await job.has("family", 4);
      const gate = await gateway(t);
      const standby = job.start({ env: gate.env });
      await gate.saw("claim", 2);
      assert.ok(family.every(isAlive));
      process.kill(aim(holder.pid, family[0]), "SIGKILL");
      await allGone(family);
      assert.equal((await holder.ended).code, victim === "the guardian" ? 124 : "SIGKILL");
      assert.equal((await standby.ended).stdout, "attempt 2\n");
    });

  test("a kill by the wrapper's name or arguments would miss the guardian", async () => {
    const job = new Job(awaiting("go"));
    const holder = job.start();
    const guardian = parentOf((await job.has("starts"))[0]);
    for (const file of ["comm", "cmdline"])
      assert.match(readFileSync(`/proc/${guardian}/${file}`, "utf8"), /^run-guardian\W*$/);
    job.touch("go");
    assert.equal((await holder.ended).code, 0);
  });

  for (const [signal, code] of Object.entries({ SIGTERM: 143, SIGHUP: 129, SIGINT: 130 }))
    test(`${signal} is passed on, and nothing is stored though the command exits with 0`, async () => {
      const trap = `trap "echo caught; exit 0" ${signal.slice(3)}`;
      const job = new Job(`${FIRST_ONLY}; ${trap}; sh -c 'echo >ready; exec sleep 600'`, RETRY);
      const holder = job.start();
      await job.has("ready");
      holder.kill(signal);
      const result = await holder.ended;
      assert.deepEqual([result.code, result.stdout], [code, "caught\n"]);
      assert.match(result.stderr, /nothing was stored/);
      assert.equal((await job.run()).stdout, "attempt 2\n");
    });

  test("a command that a shutdown or the kernel kills first stores nothing", async () => {
    for (const [signal, code] of Object.entries({ TERM: 143, KILL: 137 })) {
      const job = new Job(`${FIRST_ONLY}; kill -${signal} $$`, RETRY);
      assert.equal((await job.run()).code, code);
      assert.equal((await job.run()).stdout, "attempt 2\n");
    }
  });

  test("SIGUSR1 is passed on, and a command that goes on is stored", async () => {
    const job = new Job(`trap "touch go" USR1; echo >ready; ${awaiting("go")}`);
    const holder = job.start();
    await job.has("ready");
    holder.kill("SIGUSR1");
    assert.equal((await holder.ended).code, 0);
    assert.equal((await job.entry()).state, "completed");
  });

  test("a standby that is signalled leaves the holder alone", async (t) => {
    const job = new Job(awaiting("go"));
    const holder = job.start();
    await job.has("starts");
    const gate = await gateway(t);
    const standby = job.start({ env: gate.env });
    await gate.saw("claim", 1);
    standby.kill("SIGTERM");
    assert.equal((await standby.ended).code, 143);
    job.touch("go");
    assert.equal((await holder.ended).code, 0);
  });

  test("a signal while the claim is on its way starts nothing and frees the key", async (t) => {
    const job = new Job("", "--on-lapse", "hold");
    const gate = await gateway(t, ({ op }) => void (op === "claim" && caller.kill("SIGTERM")));
    const caller = job.start({ env: gate.env });
    assert.equal((await caller.ended).code, 143);
    assert.deepEqual([job.lines("starts"), (await job.entry()).state], [[], "absent"]);
  });

  test("a frozen wrapper's command is gone before another caller starts", async () => {
    const survivors = 'for pid in $(cat family); do [ ! -e /proc/$pid ] || echo "$pid lives"; done';
    const job = new Job(`touch family; ${survivors}; ${FAMILY}`, "--lease-ms", "4000", RETRY);
    const holder = job.start();
    await job.has("family", 4);
    holder.kill("SIGSTOP");
    assert.equal((await job.run()).stdout, "attempt 2\n");
    holder.kill("SIGCONT");
    const { code, stderr } = await holder.ended;
    assert.equal(code, 124);
    assert.match(stderr, /lease could not be renewed/);
    assert.equal((await job.run()).stdout, "attempt 2\n");
  });

  test("an ended run waits for a person, whom the message guides", async () => {
    for (const [outcome, expected] of [
      ["not_done", "attempt 2\n"],
      ["done", ""],
    ]) {
      const job = new Job(`${FIRST_ONLY}; kill $$`);
      job.key += " it's";
      assert.match((await job.run()).stderr, /semel claims show/);
      const { code, stderr } = await job.run();
      assert.deepEqual([code, job.lines("starts").length], [125, 1]);
      assert.match(stderr, /outcome_unknown\): the command was ended by a signal/);
      const [line] = new RegExp(`(?<=^  semel ).* --outcome ${outcome}.*`, "m").exec(stderr);
      const resolved = await start("sh", ["-c", `"$0" ${line}`, binary]).ended;
      assert.equal(resolved.code, 0, resolved.stderr);
      const last = await job.run();
      assert.deepEqual([last.code, last.stdout], [0, expected]);
    }
  });

  test("on a terminal the command reads from it, and gets ^C once", async () => {
    const job = new Job("");
    job.command = [
      "node",
      "-e",
      `process.stdin.once("data", (line) => console.log("read " + line));
       process.on("SIGINT", () => (console.log("interrupted"), setTimeout(process.exit, 500)));`,
    ];
    const line = [binary, ...job.args].map((word) => `'${word}'`).join(" ");
    const terminal = start("script", ["-qec", `exec ${line}`, "/dev/null"]);
    terminal.stdin.write("hello\n");
    await until(() => terminal.output().includes("read hello"), "the echo", 30000);
    terminal.stdin.write("\x03");
    const { code, stdout } = await terminal.ended;
    assert.deepEqual([code, stdout.match(/interrupted/g).length], [130, 1]);
    assert.equal((await job.entry()).state, "outcome_unknown");
  });
});
