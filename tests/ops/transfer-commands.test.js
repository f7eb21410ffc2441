// `semel import` and `semel export`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import http from "node:http";
import { after, before, test } from "node:test";
import { exported, readSheet } from "../support/exports.js";
import { importOf } from "../support/requests.js";
import { attempt, binary, client, listAll, root, run } from "../support/semel.js";
import { scratch, Site, unique, until } from "../support/semel.js";

const site = Site.shared();
let replica, token;
before(async () => {
  replica = await site.serve();
  token = await site.token();
});
after(() => replica.stop());

const environment = (variables) => ({
  PATH: process.env.PATH,
  ASAN_OPTIONS: process.env.ASAN_OPTIONS,
  UBSAN_OPTIONS: process.env.UBSAN_OPTIONS,
  SEMEL_URL: replica.url,
  SEMEL_TOKEN: token,
  ...variables,
});

/** Each command runs in a new folder, as one actor. `semel` in a shell line is the same. */
function desk(variables) {
  const [actor, folder] = [unique("actor-"), scratch("desk-")];
  fs.mkdirSync(folder);
  const options = { cwd: folder, env: environment({ ...variables, BINARY: binary, ACTOR: actor }) };
  const alias = 'semel() { "$BINARY" "$@" --actor "$ACTOR"; };';
  return {
    options,
    call: client(replica, token, actor),
    semel: (...args) => attempt(binary, [...args, "--actor", actor], options),
    shell: (line) => attempt("bash", ["-c", `${alias} ${line}`], options),
    write: (name, content) => fs.writeFileSync(`${folder}/${name}`, content),
    read: (name) => fs.readFileSync(`${folder}/${name}`, "utf8"),
    mode: (name) => fs.statSync(`${folder}/${name}`).mode & 0o777,
    files: () => fs.readdirSync(folder).sort(),
  };
}

async function mock(t, answer) {
  let count = 0;
  const server = http.createServer((request, response) => answer(response, ++count, request));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections()));
  return { SEMEL_URL: `http://127.0.0.1:${server.address().port}` };
}

const HISTORY = `medication,takenAt,amount,externalId
A\u200e B,2026-03-01 08:00,1,one

A\u200e B,2026-03-01 08:01,1,two
A\u200e B,soon,1,three
A\u200e B,2026-03-02 08:00,1,undefined
A\u200e B,2026-03-01 08:00,2,one
`;

test("import names the line and cause of each row that did not land; a dry run writes nothing", async () => {
  const { call, semel, write } = desk();
  write("history.csv", HISTORY);
  const args = ["import", "history.csv", "--time-zone", "Europe/Berlin"];
  const dry = await semel(...args, "--dry-run");
  assert.deepEqual(await listAll(call, "/medications"), []);
  const real = await semel(...args);
  assert.deepEqual([dry.code, real.code, real.stderr], [3, 3, ""]);
  assert.equal(dry.stdout, `${real.stdout}This was a dry run: nothing was written.\n`);
  const wanted = [
    /^line 5: skipped \(invalid\)\. takenAt: Must be a date/,
    /^line 6: skipped \(unstable_external_id\)\. externalId: /,
    /^line 7: conflict\. .*--replace/,
    /^Warning possible_duplicate on lines? (2, )?4\.$/,
    /^New medications: A\\u200e B$/,
    /^5 read as semel: 2 inserted, 1 conflict, 2 skipped\.$/,
  ];
  const lines = real.stdout.trimEnd().split("\n");
  assert.equal(lines.length, wanted.length, real.stdout);
  lines.forEach((line, i) => assert.match(line, wanted[i]));
  assert.equal((await listAll(call, "/intakes"))[1].takenAt, "2026-03-01T07:00:00.000Z");
  assert.equal(JSON.parse((await semel(...args, "--json")).stdout).counts.duplicate, 2);
});

test("rows of another sort are named, and are no failure", async () => {
  const { semel, write } = desk();
  const row = (type, day) =>
    `2026-03-0${day} 08:00,2026-03-0${day} 08:00,${type},A,1,mg,confirmed\n`;
  const header = "actual_date,scheduled_date,type,name,value,unit,status\n";
  write("f", header + row("activity", 1) + row("activity", 2) + row("drug", 3));
  const { code, stdout } = await semel("import", "f", "--time-zone=UTC");
  assert.equal(code, 0);
  assert.match(stdout, /^lines 2 to 3: skipped \(not_a_dose\)[^]*1 inserted, 2 skipped/);
});

test("what a file leaves open is asked for by its flag, and stdin is read", async () => {
  const { call, semel, shell, write } = desk();
  write("f", Buffer.from("medication,takenAt\nHärz,1/3/2026 08:00\n", "latin1"));
  const args = ["import", "f"];
  for (const [flag, value] of [
    ["--charset", "windows-1252"],
    ["--time-zone", "UTC"],
    ["--date-order", "dmy"],
  ]) {
    const { code, stdout, stderr } = await semel(...args);
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, new RegExp(`^semel: nothing was imported.[^]*${flag}: `));
    args.push(flag, value);
  }
  assert.equal((await shell(`semel import - ${args.slice(2).join(" ")} <f`)).code, 0);
  assert.equal((await listAll(call, "/medications"))[0].name, "Härz");
});

test("each parameter of the two routes is a flag", async () => {
  const { paths, components } = JSON.parse(fs.readFileSync(`${root}/openapi/openapi.json`, "utf8"));
  for (const [name, { parameters }] of [
    ["import", paths["/import"].post],
    ["export", paths["/export"].get],
  ]) {
    const help = await run(binary, [name, "--help"]);
    const names = parameters
      .map((it) => components.parameters[it.$ref?.split("/").pop()] ?? it)
      .filter((it) => it.in === "query")
      .map((it) => it.name);
    assert.ok(names.includes("timeZone"));
    for (const parameter of names) {
      const flag = parameter.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
      assert.match(help, new RegExp(`^  --${flag}( TEXT)?\\n {6}\\S`, "m"));
    }
  }
});

test("a wrong command line, file or token gets a message that names it", async () => {
  const { semel, shell, options, write } = desk();
  write("empty", "");
  write("huge", Buffer.alloc((32 << 20) + 1));
  const reader = await site.token("read");
  for (const [attempted, status, message] of [
    [semel("import"), 2, /name one file/],
    [semel("import", "a", "b"), 2, /name one file/],
    [semel("export", "out.csv"), 2, /--output/],
    [semel("export", "--format", "xlsx"), 2, /--format: Must be one of: csv, fhir/],
    [semel("export", "--from", "soon"), 2, /--from: Must be a/],
    [semel("export", "--dry-run"), 2, /--dry-run is not a flag/],
    [attempt(binary, ["export", "--actor", "a\nb"], options), 2, /--actor must be one line/],
    [attempt(binary, ["export"], options), 1, /--actor: This token is not bound/],
    [semel("export", "--time-zone", "CET"), 1, /--time-zone: Must be UTC or/],
    [semel("export", "--medication-id", "A"), 1, /no such medication/],
    [semel("export", "--output", "no/where"), 1, /cannot write to no\/where: No such file/],
    [shell("semel export >/dev/full"), 1, /cannot write to stdout: No space/],
    [shell("TMPDIR=/no/where semel export"), 1, /cannot make a file in TMPDIR/],
    [semel("import", "missing"), 1, /cannot read missing: No such file/],
    [semel("import", "."), 1, /cannot read \.: Is a directory/],
    [semel("import", "empty"), 1, /nothing was imported.\n.*empty/],
    [semel("import", "huge"), 1, /larger than 32 MiB/],
    [shell(`SEMEL_TOKEN=${reader} semel import empty`), 1, /lacks the scope write\.\n$/],
  ]) {
    const { code, stdout, stderr } = await attempted;
    assert.match(stderr, message);
    assert.deepEqual([code, stdout], [status, ""], stderr);
  }
});

test("export writes the route's bytes to stdout, a pipe or a private file", async () => {
  const { call, semel, shell, read, mode, files } = desk();
  await call(...importOf(400));
  const from = "2023-11-14T00:00:00+01:00";
  const sheet = await exported(call, { from, timeZone: "Asia/Tokyo" });
  assert.equal(readSheet(sheet).length, 24);
  assert.equal((await semel("export", "--from", from, "--time-zone=Asia/Tokyo")).stdout, sheet);

  const bundle = await exported(call, { format: "fhir" });
  assert.equal((await shell("semel export --format fhir --output >(cat)")).stdout, bundle);
  const saved = await semel("export", "--format=fhir", "--output", "out");
  assert.deepEqual(
    [saved, read("out"), mode("out")],
    [{ code: 0, stdout: "", stderr: "" }, bundle, 0o600],
  );
  await shell("chmod 640 out; ln -s out link; semel export --output link");
  assert.deepEqual(
    [read("out"), mode("out"), files()],
    [await exported(call), 0o640, ["link", "out"]],
  );
});

test("a disk that fills leaves no part of an export", async () => {
  const { call, shell, read, write, files } = desk();
  await call(...importOf(100));
  const earlier = "x".repeat(90 << 10);
  write("out", earlier);
  for (const [line, message] of [
    ["ulimit -f 4; semel export --output out", /cannot write a temporary file: File too large/],
    ["ulimit -f 100; semel export >>out", /cannot write to stdout: File too large/],
  ]) {
    const { code, stderr } = await shell(line);
    assert.match(stderr, message);
    assert.deepEqual([code, read("out") === earlier, files()], [1, true, ["out"]]);
  }
});

const ROWS = "localTime\r\n1\r\n";
const OK = "HTTP/1.1 200 OK\r\nContent-Type: text/csv\r\n";

test("a download that is cut off, or is not Semel's, writes nothing", async (t) => {
  const cases = [
    [`${OK}Content-Length: 99\r\n\r\n${ROWS}`, /no answer from/],
    [`${OK}Transfer-Encoding: chunked\r\n\r\ne\r\n${ROWS}\r\n`, /no answer from/],
    [`${OK}\r\n${ROWS}`, /may be cut off/],
    [`${OK}Content-Length: 0\r\n`, /may be cut off|no answer from/],
    ["HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 3\r\n\r\n<p>", /not Semel's/],
    ['HTTP/1.1 206 OK\r\nContent-Length: 11\r\n\r\n{"data":{}}', /not Semel's/],
  ];
  const check = async ([text, message]) => {
    const { semel, read, write, files } = desk(await mock(t, ({ socket }) => socket.end(text)));
    write("out", "earlier");
    for (const args of [[], ["--output", "out"]]) {
      const { code, stdout, stderr } = await semel("export", ...args);
      assert.match(stderr, message);
      assert.deepEqual([code, stdout, read("out"), files()], [1, "", "earlier", ["out"]]);
    }
  };
  await Promise.all(cases.map(check));
});

test("a download is started again after a cut, and one that is killed or stalls leaves no file", async (t) => {
  const start = (response) =>
    response.writeHead(200, { "content-type": "text/csv" }).write(ROWS.repeat(9000));
  const flaky = await mock(t, (response, count) => {
    if (count > 1) return response.writeHead(200, { "content-type": "text/csv" }).end(ROWS);
    start(response);
    response.write("", () => response.destroy());
  });
  assert.equal((await desk(flaky).semel("export")).stdout, ROWS);

  let started = false;
  const stalling = await mock(t, (response) => (start(response), (started = true)));
  const { semel, options, files } = desk(stalling);
  const child = spawn(binary, ["export", "--output", "out"], options);
  await until(() => started, "the download");
  child.kill("SIGKILL");
  await once(child, "exit");
  assert.match((await semel("export", "--output=out", "--timeout-ms=300")).stderr, /no answer/);
  assert.deepEqual(files(), []);
});

test("an import whose answer is lost is sent again, and lands once", async (t) => {
  const lossy = await mock(t, (response, count, request) => {
    const { method, headers } = request;
    request.pipe(
      http.request(replica.url + request.url, { method, headers }, (answer) => {
        if (count > 1) answer.pipe(response.writeHead(answer.statusCode, answer.headers));
        else answer.resume().on("end", () => response.destroy());
      }),
    );
  });
  const { call, semel, write } = desk(lossy);
  write("f", importOf(3)[2]);
  const { code, stdout, stderr } = await semel("import", "f");
  assert.deepEqual([code, stdout], [0, "3 read as semel: 0 inserted, 3 duplicate.\n"]);
  assert.match(stderr, /sent again/);
  assert.equal((await listAll(call, "/intakes")).length, 3);
});

test("a terminal is shown progress, which gives way to the summary", async () => {
  const { shell, write } = desk();
  write("f", importOf(3)[2]);
  const { stdout } = await shell(`script -qec '"$BINARY" import f --actor "$ACTOR"' /dev/null`);
  const screens = stdout.split("\r\u001b[K");
  assert.equal(screens[1], "import: sending, 0%");
  assert.match(screens.at(-1), /^New medications: A\r\n3 read as semel: 3 inserted/);
});
