// `semel init`, the completions and the manual page.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { test } from "node:test";
import { attempt, binary, client, launch, root, run, scratch, Site } from "../support/semel.js";

const read = (path) => readFileSync(path, "utf8");
const init = (folder, url, ...flags) =>
  attempt(binary, [
    "init",
    ...["--config-dir", folder, "--database-url", url, "--user", userInfo().username],
    ...flags,
  ]);

async function put(folder) {
  const script = 'set -a && . "$1/environment" && exec "$0" serve --listen 127.0.0.1:0';
  const replica = await launch("sh", ["-c", script, binary, folder]);
  const call = client(replica, read(`${folder}/token`).trim());
  const { status } = await call("POST", "/idempotency", {
    op: "put",
    method: "m",
    key: "k",
    result: 1,
  });
  await replica.stop();
  return status;
}

test("init makes a server, changes nothing the second time, and never replaces a keyring", async () => {
  const { url } = await Site.fresh();
  const folder = scratch("etc $x ");
  const first = await init(folder, url);
  assert.equal(first.code, 0, first.stderr);
  const names = ["keyring", "environment", "token"];
  const contents = () => names.map((name) => read(`${folder}/${name}`));
  const before = contents();
  for (const name of names) assert.equal(statSync(`${folder}/${name}`).mode & 0o777, 0o600);
  assert.ok(!first.stdout.includes(before[2].trim()));
  assert.equal(await put(folder), 201);

  assert.match((await init(folder, url)).stdout, /set up already/);
  assert.match((await init(folder, url.slice(0, -1))).stderr, /names another database/);
  assert.deepEqual(contents(), before);

  // A second host has no keyring, then a wrong one, and then the right one.
  const second = scratch("etc-");
  assert.match((await init(second, url)).stderr, /copy its keyring/);
  assert.ok(!existsSync(`${second}/keyring`));
  await run(binary, ["keys", "init", "--keyring", `${second}/keyring`]);
  assert.equal((await init(second, url)).code, 1);
  assert.ok(!existsSync(`${second}/environment`));
  rmSync(`${second}/keyring`);
  copyFileSync(`${folder}/keyring`, `${second}/keyring`);
  assert.equal((await init(second, url)).code, 0);
  assert.equal(read(`${second}/keyring`), before[0]);
  assert.equal(await put(second), 200);
});

test("init names what is wrong, and writes nothing", async () => {
  const { url } = Site.shared();
  for (const [message, ...args] of [
    [/absent/, process.env.SEMEL_TEST_ADMIN_URL.replace("/postgres?", "/absent?")],
    [/%27/, `${url}'\nSEMEL_UNSEALED=true`],
    [/--tenant/, url, "--tenant", "x".repeat(1000)],
    [/no user no-such-user/, url, "--user", "no-such-user"],
  ]) {
    const folder = scratch("etc-");
    const { code, stderr } = await init(folder, ...args);
    assert.equal(code, 1);
    assert.match(stderr, message);
    for (const name of ["keyring", "environment"]) assert.ok(!existsSync(`${folder}/${name}`));
  }
});

const overview = await run(binary, ["--help"]);
const commands = overview.match(/(?<=^ {2}semel )[a-z]+(?: [a-z]+(?= ))?/gm);

test("bash completes every command and flag, and leaves values to the shell", async () => {
  const script = scratch("completion-");
  writeFileSync(script, await run(binary, ["completion", "bash"]));
  const complete = async (line) => {
    const ask = `. "$0"; COMP_WORDS=(semel "$@"); COMP_CWORD=$#; _semel; echo "\${COMPREPLY[*]}"`;
    return (await run("bash", ["-c", ask, script, ...line.split(" ")])).split(" ").filter(Boolean);
  };
  assert.deepEqual(await complete(""), [...new Set(commands.map((each) => each.split(" ")[0]))]);
  assert.deepEqual(await complete("keys "), ["init", "add", "activate", "retire", "list"]);
  for (const command of commands) {
    const help = await run(binary, [...command.split(" "), "--help"]);
    const flags = help.match(/(?<=^ {2})--[a-z-]+/gm) ?? [];
    assert.deepEqual(await complete(`${command} --`), [...flags, "--help"], command);
  }
  assert.deepEqual(await complete("serve --unsealed --keyr"), ["--keyring"]);
  assert.deepEqual(await complete("serve --keyring --"), []);
  assert.deepEqual(await complete("run --key k -- ls --"), []);
  assert.ok((await complete("run --key k -- mkdi")).includes("mkdir"));
  assert.equal((await attempt(binary, ["completion", "csh"])).code, 1);
});

test("zsh completes at a real prompt", async () => {
  const folder = scratch("zsh-");
  mkdirSync(folder);
  writeFileSync(`${folder}/_semel`, await run(binary, ["completion", "zsh"]));
  const script = String.raw`zmodload zsh/zpty; zpty shell zsh -fi
    zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -uD; semel() { echo "<$*>" }'
    zpty -w shell $'semel clai\treso\t--outc\tdone'
    zpty -w shell $'semel serve --keyring _sem\t'
    zpty -w shell exit
    zpty -r shell`;
  const output = await run("zsh", ["-fc", `${script}; :`], { cwd: folder, timeout: 60000 });
  assert.match(output, /<claims resolve --outcome done>[^]*<serve --keyring _semel>/);
});

test("the manual page has every command", () => {
  const page = read(`${root}/packaging/semel.1`);
  for (const name of new Set(commands.map((each) => each.split(" ")[0])))
    assert.match(page, new RegExp(`^\\.TP\\n\\.B[RI]? "?${name}\\b`, "m"));
});
