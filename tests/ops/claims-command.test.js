// `semel claims`, and how commands find and call Semel.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { after, before, test } from "node:test";
import {
  attempt,
  binary,
  client,
  launch,
  run,
  scratch,
  Site,
  times,
  unique,
  until,
} from "../support/semel.js";

const site = Site.shared();
let replica, token, call;
before(async () => {
  replica = await site.serve();
  token = await site.token("idempotency,claims");
  call = client(replica, token);
});
after(() => replica.stop());

const environment = (variables) => ({
  PATH: process.env.PATH,
  ASAN_OPTIONS: process.env.ASAN_OPTIONS,
  HOME: scratch("home-"),
  ...variables,
});
const claimsWith = (variables, ...args) =>
  attempt(binary, ["claims", ...args], { env: environment(variables) });
const claims = (...args) => claimsWith({ SEMEL_URL: replica.url, SEMEL_TOKEN: token }, ...args);
const flags = ({ method, actorId, key }) => ["--method", method, "--actor", actorId, "--key", key];
const op = (name, job, more) => call("POST", "/idempotency", { op: name, ...job, ...more });
const inspect = async (job) => (await op("inspect", job)).data;

async function stuck(names, more) {
  const job = { method: unique("charge-"), actorId: "alice", key: "order-17", ...names };
  const claimToken = unique("token-of-");
  const claimed = await op("claim", job, { claimToken, leaseMs: 1, onLapse: "hold", ...more });
  assert.equal(claimed.status, 201, claimed.text);
  await until(async () => (await inspect(job)).state === "outcome_unknown", "the lapse");
  return { job, claimToken, version: (await inspect(job)).version };
}

async function mock(t, answer, port = 0) {
  const seen = [];
  const server = http.createServer((request, response) => {
    seen.push(request.headers.authorization);
    request.resume().on("end", () => answer(response, seen.length));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections()));
  const url = `http://127.0.0.1:${server.address().port}`;
  return { seen, url, variables: { SEMEL_URL: url, SEMEL_TOKEN: "secret" } };
}

test("list shows a table or the API's data, filtered and a page at a time", async () => {
  const method = unique("a b&c=+");
  const keys = times(5, (index) => `order-${index}`);
  for (const key of keys) await stuck({ method, key }, { holder: "pod-1" });
  await op("claim", { method, actorId: "薬局", key: "running" });
  const list = (...args) => claims("list", "--method", method, ...args);

  const lines = (await list()).stdout.trimEnd().split("\n");
  assert.match(lines[0], /^STATE +METHOD +ACTOR +KEY +ATTEMPT +CLAIMED +VERSION +HOLDER$/);
  assert.match(lines[1], /^outcome_unknown .* alice +order-0 +1 +\S+Z +[0-9a-f]{16} +pod-1$/);
  assert.equal(lines[1].indexOf("order-0"), lines[0].indexOf("KEY"));
  assert.equal(lines[6].indexOf("running") + 2, lines[0].indexOf("KEY"), "wide characters");

  const { data } = await call("GET", `/claims?${new URLSearchParams({ method })}`);
  assert.deepEqual(JSON.parse((await list("--json")).stdout), data);
  assert.deepEqual(JSON.parse((await list("--json", "--all", "--limit=2")).stdout), data);
  assert.equal((await list("--all", "--limit=2")).stdout.match(/\n/g).length, 7);

  const first = await list("--limit=2", "--state=outcome_unknown");
  const [, cursor] = /--cursor (\S+)/.exec(first.stderr);
  const rest = await list("--state=outcome_unknown", "--cursor", cursor);
  assert.deepEqual((first.stdout + rest.stdout).match(/order-\d/g), keys);
  assert.equal(rest.stderr, "");

  assert.equal((await list("--actor=bob")).stdout, "No claims.\n");
  assert.equal((await list("--actor=bob", "--json")).stdout, '{"claims":[],"cursor":null}\n');
});

test("resolve stores the result as written, and repeating it is harmless", async () => {
  const { job, version } = await stuck({}, { checkpoint: { step: 2 } });
  const shown = await claims("show", ...flags(job));
  assert.match(shown.stdout, /^state +outcome_unknown$/m);
  assert.match(shown.stdout, /^checkpoint +{"step":2}$/m);
  assert.match(shown.stdout, new RegExp(`^version +${version}$`, "m"));

  const result = '{"fee":0.10,"id":123456789012345678901234567890}';
  const file = scratch("result-");
  writeFileSync(file, `${result}\n`);
  const done = ["--version", version, "--outcome=done", "--reason=on the statement"];
  for (const source of [`--result-file=${file}`, `--result=${result}`]) {
    const { code, stdout, stderr } = await claims("resolve", ...flags(job), ...done, source);
    assert.equal(code, 0, stderr);
    assert.match(stdout, /^Resolved as done/);
  }
  assert.ok((await op("claim", job)).text.includes(`"result":${result}`));
  assert.ok((await claims("show", ...flags(job), "--json")).stdout.includes(`"result":${result}`));
  assert.match((await claims("show", ...flags(job))).stdout, /^resolution.reason +on the stat/m);

  const other = await stuck();
  const omit = ["--version", other.version, "--outcome=done", "--result-omitted", "--json"];
  const omitted = await claims("resolve", ...flags(other.job), ...omit);
  assert.equal(JSON.parse(omitted.stdout).resultOmitted, true);
  assert.match(
    (await claims("show", ...flags({ ...job, key: "no" }))).stdout,
    /^state +absent$[^]*There is no claim/m,
  );
});

test("a claim that has moved on since it was looked at is left as it is", async () => {
  for (const [name, more, state] of [
    ["put", { result: "paid" }, "completed"],
    ["heartbeat", { leaseMs: 600000 }, "in_progress"],
    ["heartbeat", { leaseMs: 1 }, "outcome_unknown"],
  ]) {
    const { job, claimToken, version } = await stuck();
    assert.ok((await op(name, job, { claimToken, ...more })).status < 300);
    await until(async () => (await inspect(job)).state === state, state);
    const entry = await inspect(job);
    const args = ["resolve", ...flags(job), "--version", version, "--outcome=not_done"];
    const { code, stdout, stderr } = await claims(...args);
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, new RegExp(`nothing was changed.* now ${state}`));
    assert.equal(JSON.parse((await claims(...args, "--json")).stdout).details.state, state);
    assert.deepEqual(await inspect(job), entry);
  }
});

test("users' text stays text on a terminal, and in the command that show offers", async () => {
  const hidden = /(?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;
  const noisy = "\u001b[2J\u009b31m\r\n\u007f\u202e\u{e0041}";
  for (const key of ["it's $(echo no) `x` %s é", "a\u202eb\\u0041' \u{e0041}"]) {
    const { job } = await stuck({ key }, { holder: "pod\u202e", checkpoint: noisy });
    const shown = await claims("show", ...flags(job));
    const [, offered] = /^ {2}semel (.*not_done)$/m.exec(shown.stdout);
    const settled = await attempt("bash", ["-c", `"$0" ${offered} --reason "$1"`, binary, noisy], {
      env: environment({ SEMEL_URL: replica.url, SEMEL_TOKEN: token }),
    });
    assert.match(settled.stdout, /^Resolved as not done/, settled.stderr);
    const json = await claims("show", ...flags(job), "--json");
    assert.deepEqual(JSON.parse(json.stdout), await inspect(job));
    const resolved = await claims("show", ...flags(job));
    assert.match(resolved.stdout, /^resolution.reason +\\u001b\[2J\\u009b31m\\u000d/m);
    assert.equal((await op("claim", job, { holder: "pod\u202e" })).data.attempt, 2);
    const listed = await claims("list", "--method", job.method);
    assert.match(listed.stdout, /pod\\u202e$/m);
    for (const { stdout } of [shown, json, resolved, listed]) assert.doesNotMatch(stdout, hidden);
  }
});

test("a wrong command line, setting or token names its cause, and changes nothing", async () => {
  const { job, version } = await stuck();
  const resolve = ["resolve", ...flags(job), "--version", version];
  for (const [args, status, message] of [
    [["show", "--key=k"], 2, /--method and --key/],
    [["show", ...flags(job), "--outcome=done"], 2, /--outcome is not a flag/],
    [["list", "--limit=0"], 2, /--limit must be an integer from 1 to 1000/],
    [["list", "stray"], 2, /only its own flags/],
    [["list", "--state=stuck"], 1, /state: Must be one of/],
    [["list", "--state=completed"], 1, /actorId/],
    [["resolve", ...flags(job), "--outcome=not_done"], 2, /--version is needed/],
    [[...resolve, "--outcome=maybe"], 2, /done or not_done/],
    [[...resolve, "--outcome=done"], 2, /needs one of --result/],
    [[...resolve, "--outcome=not_done", "--result=1"], 2, /takes none of/],
    [[...resolve, "--outcome=done", '--result=1,"key":"other"'], 2, /not JSON/],
    [[...resolve, "--outcome=done", `--result-file=${scratch("no-")}`], 2, /cannot read/],
  ]) {
    const { code, stderr } = await claims(...args);
    assert.equal(code, status, stderr);
    assert.match(stderr, message);
  }
  assert.equal((await inspect(job)).version, version);

  for (const [variables, message] of [
    [{}, /no `semel dev` is running.*SEMEL_URL/],
    [{ SEMEL_URL: "127.0.0.1", SEMEL_TOKEN: token }, /SEMEL_URL must be/],
    [{ SEMEL_URL: replica.url.replace("//", "//u:secret@"), SEMEL_TOKEN: token }, /no user/],
    [{ SEMEL_URL: replica.url, SEMEL_TOKEN: "secret\r\nA: b" }, /SEMEL_TOKEN must be/],
    [{ SEMEL_URL: replica.url, SEMEL_TOKEN: "secret" }, /401/],
    [{ SEMEL_URL: `${replica.url}/`, SEMEL_TOKEN: await site.token("idempotency") }, /403/],
  ]) {
    const { code, stderr } = await claimsWith(variables, "list");
    assert.equal(code, 1);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /secret/);
  }
});

test("a lost answer is asked for again, and silence or another server's page is no success", async (t) => {
  const args = ["resolve", "--method=m", "--key=k", "--version=v", "--outcome=not_done"];
  const flaky = await mock(t, (response, count) => {
    if (count === 1) response.destroy();
    else if (count === 2) response.writeHead(502).end("<p>");
    else response.end('{"data":{"state":"absent"}}');
  });
  const proxy = await mock(t, (response) => response.end());
  const healed = await claimsWith(
    { ...flaky.variables, http_proxy: proxy.url },
    ...args,
    "--timeout-ms=60000",
  );
  assert.deepEqual([healed.code, flaky.seen.length, proxy.seen.length], [0, 3, 0]);

  for (const [answer, message] of [
    [() => {}, /no answer from[^]*safe to repeat/],
    [(response) => response.end("<p>"), /is not Semel's/],
    [(response) => response.socket.end("HTTP/1.1 200 OK\r\nA: b"), /is not Semel's|no answer/],
    [(response) => response.writeHead(307, { location: proxy.url }).end(), /HTTP 307/],
    [
      (response) => response.writeHead(400).end('{"error":"\\u001b[2J","meta":{"errorCode":"x"}}'),
      /400 x: \\u001b\[2J/,
    ],
  ]) {
    const { variables } = await mock(t, answer);
    const { code, stdout, stderr } = await claimsWith(variables, ...args, "--timeout-ms=3000");
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, message);
  }
  assert.deepEqual(proxy.seen, []);

  const block = Buffer.alloc(1 << 20, " ");
  const endless = await mock(t, (response) => {
    response.on("drain", () => response.write(block)).write(block);
  });
  const flooded = await claimsWith(endless.variables, "list", "--timeout-ms=600000");
  assert.match(flooded.stderr, /larger than \d+ bytes/);
});

test("an answer whose data is null is Semel's, though it settles nothing", async (t) => {
  const args = ["resolve", "--method=m", "--key=k", "--version=v", "--outcome=not_done"];
  for (const [body, message] of [
    ['{"data":null,"error":null}', /^semel: the answer from \S+ is empty\n$/],
    ['{"data":null}', /is not Semel's/],
  ]) {
    const { variables } = await mock(t, (response) => response.end(body));
    const { code, stdout, stderr } = await claimsWith(variables, ...args);
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, message);
  }
});

test("HTTPS needs a certificate that is trusted, and SSL_CERT_FILE can name one", async (t) => {
  const [key, cert] = [scratch("key-"), scratch("cert-")];
  await run("openssl", [
    ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test".split(" "),
    ...["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
  ]);
  const server = https.createServer(
    { key: readFileSync(key), cert: readFileSync(cert) },
    (_, out) => out.end('{"data":{"claims":[],"cursor":null}}'),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const variables = { SEMEL_URL: `https://127.0.0.1:${server.address().port}`, SEMEL_TOKEN: "t" };
  assert.match((await claimsWith(variables, "list")).stderr, /no answer from .*certificate/);
  const trusting = await claimsWith({ ...variables, SSL_CERT_FILE: cert }, "list");
  assert.equal(trusting.stdout, "No claims.\n");
});

test("a running dev is found, a dead one is not, and its token goes nowhere else", async (t) => {
  const HOME = scratch("home-");
  const folder = `${HOME}/.local/state/semel`;
  const start = async () => {
    const dev = await launch(binary, ["dev", "--data-dir", folder, "--listen", "127.0.0.1:0"]);
    await until(() => dev.readLog().includes("Semel is ready"), "dev");
    return dev;
  };
  const dev = await start();
  assert.equal(readFileSync(`${folder}/url`, "utf8"), `${dev.url}\n`);
  const SEMEL_TOKEN = readFileSync(`${folder}/token`, "utf8");
  for (const [variables, ...args] of [
    [{ HOME }],
    [{ XDG_STATE_HOME: `${HOME}/.local/state` }],
    [{ SEMEL_DATA_DIR: folder }],
    [{}, "--data-dir", folder],
    [{ HOME, SEMEL_URL: dev.url }],
    [{ SEMEL_URL: dev.url, SEMEL_TOKEN }, "--data-dir", folder],
  ])
    assert.equal((await claimsWith(variables, "list", ...args)).stdout, "No claims.\n");

  const elsewhere = await mock(t, (response) => response.end());
  const refused = await claimsWith({ HOME, SEMEL_URL: elsewhere.url }, "list");
  assert.match(refused.stderr, /set SEMEL_TOKEN/);
  const both = { SEMEL_URL: elsewhere.url, SEMEL_TOKEN };
  assert.match((await claimsWith(both, "list", "--data-dir", folder)).stderr, /drop --data-dir/);

  await dev.kill();
  const successor = await mock(t, (response) => response.end(), Number(new URL(dev.url).port));
  assert.match((await claimsWith({ HOME }, "list")).stderr, /no `semel dev` is running/);
  assert.equal((await claimsWith({ HOME, SEMEL_URL: dev.url }, "list")).code, 1);
  assert.deepEqual([elsewhere.seen, successor.seen], [[], []]);

  const again = await start();
  t.after(() => again.stop());
  assert.equal((await claimsWith({ HOME }, "list")).code, 0);
});
