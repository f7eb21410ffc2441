// `semel run`: one run, its replays, its flags and its streams.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { binary, launch, root, scratch, times, until } from "../support/semel.js";
import { awaiting, gateway, isAlive, Job, site, start, token } from "./run-support.js";

const shown = ({ code, stdout, stderr }) => ({ code, stdout, stderr });
const shell = (job, line, ...args) =>
  start("bash", ["-c", line, binary, ...args], { cwd: job.folder }).ended;

describe("semel run", { concurrency: 3 }, () => {
  test("of callers at once one runs, and all give its streams and status", async () => {
    const job = new Job("echo größe; echo trouble >&2; sleep 0.3; exit 3");
    const results = await Promise.all(times(5, () => job.run()));
    for (const result of [...results, await job.run()])
      assert.deepEqual(shown(result), { code: 3, stdout: "größe\n", stderr: "trouble\n" });
    assert.equal(job.lines("starts").length, 1);
  });

  test("output streams while the command runs, and it gets stdin, fence and attempt", async () => {
    const job = new Job('echo "$SEMEL_FENCE $SEMEL_ATTEMPT"; cat');
    const caller = job.start();
    await until(caller.output, "the first line");
    const { fence, holder, state } = await job.entry();
    assert.deepEqual([state, holder.split(":")[1]], ["in_progress", `${caller.pid}`]);
    caller.stdin.end("typed");
    assert.equal((await caller.ended).stdout, `${fence} 1\ntyped`);
  });

  test("under cron, its end leaves a stopped neighbour alone", async () => {
    const line = `sleep 60 & kill -STOP $!; until grep -q ') T' /proc/$!/stat; do :; done
      "$0" run --key "$1" -- true; cut -d' ' -f3 /proc/$!/stat; kill -KILL $!`;
    const { stdout } = await start("setsid", ["-w", "bash", "-c", line, binary, scratch("k")])
      .ended;
    assert.equal(stdout, "T\n");
  });

  test("another command line is refused, during the run and after it", async () => {
    const job = new Job(awaiting("go"));
    job.command.push("a b");
    const holder = job.start();
    await job.has("starts");
    job.command.splice(-1, 1, "a", "b");
    const during = await job.run();
    job.touch("go");
    await holder.ended;
    for (const { code, stderr } of [during, await job.run()]) {
      assert.equal(code, 125);
      assert.match(stderr, /another command line.*another --key/);
    }
    assert.equal(job.lines("starts").length, 1);
  });

  test("output and command lines need not be text", async () => {
    const job = new Job("");
    const line = (bytes) => `"$0" run --key "$1" -- printf "a\\0$(printf '${bytes}')"`;
    for (let i = 0; i < 2; i++)
      assert.deepEqual([...(await shell(job, line("\\377"), job.key)).bytes], [97, 0, 255]);
    assert.equal((await shell(job, line("\\376"), job.key)).code, 125);
  });

  test("of long output the end is replayed, from a whole character", async () => {
    const job = new Job("yes € | head -n 300000; echo last; echo early >&2");
    assert.equal((await job.run()).bytes.length, 1200005);
    const { stdout, stderr } = await job.run();
    assert.equal(stdout, `\n${"€\n".repeat(16382)}last\n`);
    assert.equal(stderr, "semel run: the first 1134471 bytes of stdout were not stored\nearly\n");
  });

  test("a service that stores little still keeps the status and the last lines", async (t) => {
    const small = await site.serve("--max-result-bytes", "300");
    t.after(() => small.stop());
    const job = new Job("seq 50000; exit 4");
    const env = { SEMEL_URL: small.url };
    assert.equal((await job.run({ env })).code, 4);
    const { code, stdout } = await job.run({ env });
    assert.deepEqual([code, stdout.slice(-12)], [4, "49999\n50000\n"]);
  });

  test("a reader that leaves, or a closed stream, does not cut the job short", async () => {
    for (const redirection of ["| head -n 1", ">&- 2>&- <&-"]) {
      const job = new Job("seq 200000 && echo whole");
      const first = await shell(job, `set -o pipefail; "$0" "$@" ${redirection}`, ...job.args);
      assert.equal(first.code, 0);
      assert.match((await job.run()).stdout, /200000\nwhole\n$/);
      assert.equal((await shell(job, `set -o pipefail; "$0" "$@" | true`, ...job.args)).code, 0);
    }
  });

  test("output that is lost to a full disk does not pass for success", async () => {
    const job = new Job("echo dump");
    for (const expected of [124, 125]) {
      const { code, stderr } = await shell(job, '"$0" "$@" >/dev/full', ...job.args);
      assert.equal(code, expected);
      assert.match(stderr, /No space left/);
    }
    assert.deepEqual([(await job.run()).stdout, job.lines("starts").length], ["dump\n", 1]);
  });

  test("a reader that stalls delays no result, and then gets everything", async () => {
    const job = new Job("head -c 100000 /dev/zero");
    const first = shell(job, `"$0" "$@" | (${awaiting("go")}; wc -c)`, ...job.args);
    await until(async () => (await job.entry()).state === "completed", "the result", 30000);
    job.touch("go");
    assert.equal((await first).stdout, "100000\n");
  });

  test("the command gets its caller's descriptors and signal settings, and no others", async () => {
    const job = new Job("");
    const look = `sh -c 'ls /proc/$$/fd; exec grep ^Sig[BI] /proc/self/status' 7</dev/null`;
    const plain = await shell(job, `trap "" HUP; ${look}`);
    const wrapped = await shell(job, `trap "" HUP; "$0" run --key "$1" -- ${look}`, job.key);
    assert.match(plain.stdout, /^7$/m);
    assert.deepEqual(shown(wrapped), shown(plain));
  });

  test("a child that is left behind neither holds up the result nor lives on", async () => {
    const job = new Job(`setsid sh -c 'trap "" TERM; echo $$ >left; exec sleep 600' &
      ${awaiting("left")}; echo done`);
    assert.deepEqual(shown(await job.run()), { code: 0, stdout: "done\n", stderr: "" });
    assert.equal(isAlive(job.lines("left")[0]), false);
    assert.equal((await job.entry()).state, "completed");
  });

  test("--retry-failed frees the key until the command succeeds", async () => {
    const job = new Job("echo $SEMEL_ATTEMPT; [ $SEMEL_ATTEMPT = 3 ]", "--retry-failed");
    const results = [];
    for (let i = 0; i < 4; i++) results.push(await job.run());
    assert.deepEqual(
      results.map(({ code, stdout }) => `${code} ${stdout}`),
      ["1 1\n", "1 2\n", "0 3\n", "0 3\n"],
    );
  });

  test("a crash of the command's own is a result", async () => {
    const job = new Job("ulimit -c 0; kill -SEGV $$");
    assert.deepEqual([(await job.run()).code, (await job.run()).code], [139, 139]);
    assert.equal(job.lines("starts").length, 1);
  });

  test("a command that cannot be started frees the key, even under hold", async () => {
    const job = new Job("", "--on-lapse", "hold");
    job.command = ["./later"];
    const { code, stderr } = await job.run();
    assert.equal(code, 125);
    assert.match(stderr, /cannot start .\/later: No such file.*free again/);
    writeFileSync(`${job.folder}/later`, "#!/bin/sh\necho here", { mode: 0o755 });
    assert.equal((await job.run()).stdout, "here\n");
  });

  test("method, actor and tenant each name another entry, and --ttl-ms ends one", async () => {
    const job = new Job("");
    const other = await site.semel("token", "create", "--tenant", job.key, "--scope=idempotency");
    await job.run();
    await job.run({ env: { SEMEL_TOKEN: other } });
    for (job.flags of [
      ["--method", "m"],
      ["--actor", "a", "--ttl-ms", "1"],
    ])
      await job.run();
    await job.run();
    assert.equal(job.lines("starts").length, 5);
  });

  test("a bound token needs no --actor", async () => {
    const env = { SEMEL_TOKEN: await site.token("idempotency", "--actor", "alice") };
    for (const flags of [[], ["--every", "100d"]]) {
      const job = new Job("", ...flags);
      assert.equal((await job.run({ env })).code, 0);
      job.flags.push("--actor", "alice");
      assert.equal((await job.run()).code, 0);
      assert.equal(job.lines("starts").length, 1);
    }
  });

  test("its own failures exit with 125, name the cause and show no token", async (t) => {
    const away = await gateway(t, () => 502);
    const silent = await gateway(t, () => "silence");
    const cases = [
      [["--key"], /--key needs a value/],
      [["--key", ""], /--key must not be empty/],
      [["--key", "undefined"], /--key looks like a mistake/],
      [["--key", "k".repeat(256)], /255 bytes/],
      [["--key", "k".repeat(224), "--every", "1h"], /223 bytes/],
      [["--method", "a\nb"], /--method .* control/],
      [["--lease-ms", "soon"], /--lease-ms must be an integer/],
      [["--on-lapse", "wait"], /retry or hold/],
      [["--every", "1w"], /--every must be/],
      [["--every", "1d", "--time-zone", "Europe/Berln"], /--time-zone must be/],
      [["--time-zone", "UTC"], /needs --every/],
      [["--key", "order-undefined"], /--key looks like a mistake/],
      [["--unknown-exit", "0"], /--unknown-exit must list/],
      [["--unknown-exit", "28,"], /--unknown-exit must list/],
      [["--unknown-exit", "7;28"], /--unknown-exit must list/],
      [["--nonsense"], /--nonsense is not a flag/],
      [[], /401.*Check SEMEL_TOKEN/, { SEMEL_TOKEN: `${token}x` }],
      [[], /needs the scope idempotency/, { SEMEL_TOKEN: await site.token("read") }],
      [[], /SEMEL_TOKEN must be/, { SEMEL_TOKEN: `${token}\nx` }],
      [[], /semel dev/, { SEMEL_URL: "", SEMEL_TOKEN: "", SEMEL_DATA_DIR: scratch("none-") }],
      [["--patience-ms", "200"], /not started.*Check SEMEL_URL/, away.env],
      [["--patience-ms", "200"], /not started.*no answer/, silent.env],
    ];
    for (const [flags, expected, env] of cases) {
      const job = new Job("", ...flags);
      const { code, stderr } = await job.run({ env });
      assert.match(stderr, expected);
      assert.deepEqual([code, job.lines("starts"), stderr.includes(token)], [125, [], false]);
    }
    for (const args of [[], ["--key", "job"], ["--", "true"], ["--key", "job", "ls", "--help"]])
      assert.equal((await start(binary, ["run", ...args]).ended).code, 125);
  });

  test("the manual's first example finds a running semel dev", async (t) => {
    const env = { HOME: scratch("home-"), XDG_STATE_HOME: "", SEMEL_URL: "", SEMEL_TOKEN: "" };
    const dev = await launch(binary, ["dev", "--listen", "127.0.0.1:0"], {
      env: { ...process.env, ...env },
    });
    t.after(() => dev.stop());
    const [, example] = /```sh\n([^`]*)```/.exec(readFileSync(`${root}/docs/run.md`, "utf8"));
    const script = `semel() { "$0" "$@"; }\n${example}`;
    const { code, stdout } = await start("sh", ["-ec", script, binary], { env }).ended;
    assert.equal(code, 0);
    assert.match(stdout, /^(\d+\n)\1$/);
  });
});
