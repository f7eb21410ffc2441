// `semel claims resolve --all` and `--from`, and the sweeps that replicas make by themselves.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { utimesSync, writeFileSync } from "node:fs";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { abandon, expectData, FIRST, keysOf, overRest, WITH_CLAIMS } from "../support/claims.js";
import { binary, client, scratch, Site, times, until } from "../support/semel.js";

const replica = await Site.shared().serve();
after(() => replica.stop());

async function newTenant() {
  const token = await Site.shared().token(WITH_CLAIMS);
  const call = client(replica, token);
  const env = { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN: token };
  const start = (...flags) => {
    const child = spawn(binary, ["claims", "resolve", ...flags], { env });
    const seen = { stdout: "", stderr: "" };
    for (const name in seen) child[name].on("data", (chunk) => (seen[name] += chunk));
    const ended = once(child, "close").then(([code]) => ({ code, ...seen }));
    return { seen, type: (text) => (child.stdin.end(text), ended) };
  };
  const from = (text, ...flags) => {
    const path = scratch("verdicts-");
    writeFileSync(path, text);
    if (flags[0] instanceof Date) utimesSync(path, flags[0], flags.shift());
    return start("--from", path, "--yes", ...flags).type("");
  };
  return { call, op: overRest(call), start, from };
}

describe("settling many", { concurrency: 3 }, () => {
  test("--all asks, and leaves alone what moved on while it waited for the answer", async () => {
    const { call, op, start } = await newTenant();
    const claim = (i) => ({ op: "claim", method: "m", key: `k${i}`, leaseMs: 1, ...FIRST });
    await call("POST", "/idempotency/batch", { calls: times(700, claim) });
    await op("claim", "running");
    await abandon(op, "other", { method: "other" });
    const flags = ["--all", "--method=m", "--outcome=not_done", "--reason=outage"];
    for (const answer of ["n\n", ""]) {
      const { code, stderr } = await start(...flags).type(answer);
      assert.equal(code, 1);
      assert.match(stderr, /700 claims.*\n {2}700 of m\n[^]*nothing was changed/);
    }
    const asking = start(...flags);
    await until(() => asking.seen.stderr.includes("Go on?"), "the question");
    await op("put", "k5", { ...FIRST, result: "late" });
    const { code, stdout } = await asking.type("y\n");
    assert.equal(code, 1);
    assert.equal(
      stdout,
      "Left alone: m alice k5: it has moved on, and is now completed\nResolved 699.\n",
    );
    await expectData(op("get", "k5"), 200, { result: "late" });
    assert.deepEqual(await keysOf(call), ["running", "other"]);
    assert.equal((await keysOf(call, "state=reopened&limit=1000")).length, 699);
  });

  test("--from reads a report however it was saved", async () => {
    const { op, from } = await newTenant();
    const files = [
      'key,outcome,result\na,done,"{""n"":0.10}"\nb,not_done,\n',
      '\ufeff"Amount";"Outcome";"Key";"Result"\r\n"5,00";"Done";"a";"{""n"":0.10}"\r\n;Not done;b;\r\n;;;\r\n',
      'key\toutcome\tresult\na\tdone\t"{""n"":0.10}"\nb\tnot_done\nb\tnot_done',
      '{"key":"a","outcome":"done","result":{"n":0.10}}\n\n{"key":"b","outcome":"not_done"}',
      '{"Key":"a","outcome":"done","method":null,"version":null,"result":{"n":0.10}}\n' +
        '{"key":"b","outcome":"not_done","actor":"alice","reason":null,"result":null}',
    ];
    for (const [place, text] of files.entries()) {
      const method = `m${place}`;
      for (const key of ["a", "b"]) await abandon(op, key, { method });
      const { code, stdout, stderr } = await from(text);
      assert.deepEqual([code, stdout], [0, "Resolved 2.\n"], stderr);
      assert.match((await op("get", "a", { method })).text, /"result":\{"n":0\.10\}/);
      await expectData(op("claim", "b", { method }), 201);
    }
  });

  test("--from changes nothing where a report is unclear or older than the attempt", async () => {
    const { call, op, from } = await newTenant();
    for (const method of ["m", "n"]) await abandon(op, "twice", { method });
    await abandon(op, "a");
    const cases = [
      [["a,done\n"], 2, /header must name/],
      [["key,outcome\na,done\ntwice,paid\n"], 2, /line 3 .* done or not_done/],
      [["key,outcome,result\na,done,yes\n"], 2, /line 2 .* not JSON/],
      [["key,outcome\na,done\ntwice,done\n"], 1, /line 3 .* several methods/],
      [["key,outcome\na,done\na,not_done\n"], 1, /line 3 contradicts line 2/],
      [['{"key":"a","outcome":"done","actor":"bob"}'], 1, /bob a: it is not stuck$/m],
      [['{"key":"a","outcome":"done","actorId":7}'], 2, /line 1 .* actorId must be text/],
      [["key,outcome\na,done\n", "--method=other"], 1, /the filters leave it out/],
      [["key,outcome\nnone,done\n"], 1, /none: it is not stuck/],
      [["key,outcome\na,not_done\n", new Date(Date.now() - 600000)], 1, /after the file was/],
      [["key,outcome,result\na,done,1\na,done,2\n"], 1, /line 3 contradicts line 2/],
      [["key,outcome\na,done\n", "--reason", "x".repeat(1025)], 1, /m alice a: reason: .*1,?024/],
    ];
    for (const [given, status, expected] of cases) {
      const { code, stdout, stderr } = await from(...given);
      assert.match(stdout + stderr, expected);
      assert.equal(code, status);
    }
    assert.equal((await keysOf(call)).length, 3);
  });

  test("a not_done that was written while the holder was at work does not apply", async () => {
    const { op, from } = await newTenant();
    await op("claim", "a", FIRST);
    const written = new Date();
    await sleep(100);
    await op("fail", "a", { ...FIRST, error: "The bank did not answer" });
    const { code, stdout } = await from("key,outcome\na,not_done\n", written);
    assert.match(stdout, /a: its holder may have done the work after the file was written/);
    assert.equal(code, 1);
    assert.equal((await op("claim", "a")).status, 409);
    assert.equal((await from("key,outcome\na,not_done\n")).stdout, "Resolved 1.\n");
  });

  test("a report on charges does not settle the mail of an order whose charge ended", async () => {
    const { call, op, from } = await newTenant();
    await abandon(op, "a", { method: "charge" });
    await op("put", "b", { method: "charge", result: 1 });
    await abandon(op, "b", { method: "mail" });
    const { code, stderr } = await from("key,outcome\na,done\nb,done\n");
    assert.match(stderr, /line 3 is stuck under another method/);
    assert.equal(code, 1);
    assert.deepEqual(await keysOf(call), ["a", "b"]);
    const named = await from("key,outcome,method\na,done,charge\nb,done,mail\n");
    assert.equal(named.stdout, "Resolved 2.\n");
  });

  test("--from tells of a key that will run again although it is done", async () => {
    const { op, from } = await newTenant();
    for (const key of ["a", "b"]) await abandon(op, key);
    await op("claim", "c");
    await from("key,outcome\na,not_done\nb,not_done\n");
    assert.deepEqual((await from("key,outcome\na,done\nb,not_done\nc,done\n")).stdout.split("\n"), [
      "Left alone: m alice a: it was resolved as not done, so its work will run again",
      "Left alone: m alice b: it was already resolved as not done",
      "Left alone: m alice c: it is still running",
      "Resolved 0.",
      "",
    ]);
    await expectData(op("put", "a", { resultOmitted: true }), 201);
    await expectData(op("claim", "a"), 200, { resultOmitted: true });
  });

  test("a replica sweeps what expired over an hour ago, unless it is told not to", async (t) => {
    const sweepWith = async (...flags) => {
      const site = await Site.fresh();
      const own = await site.serve(...flags);
      t.after(() => own.stop());
      const op = overRest(client(own, await site.token()));
      for (const ttlMs of [50, 70]) await op("put", `k${ttlMs}`, { result: 1, ttlMs });
      await site.sql("UPDATE envelope SET kept_until = kept_until - ttl_ms * 60000");
      return async () => (await site.sql("SELECT ttl_ms FROM envelope")).map((row) => row.ttl_ms);
    };
    const kept = await sweepWith("--sweep=false");
    const swept = await sweepWith();
    await until(async () => (await swept()).length < 2, "the sweep", 90000);
    assert.deepEqual([await swept(), (await kept()).length], [["50"], 2]);
  });
});
