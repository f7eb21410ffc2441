// The power fails under the keyring, and under `semel dev` with its PostgreSQL.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { expectData } from "../support/claims.js";
import { Disk } from "../support/power.js";
import { buildRelease } from "../support/release.js";
import { dose, get, medication, put } from "../support/requests.js";
import { attempt, binary, client, launch, listAll, run, scratch } from "../support/semel.js";
import { long, Site, times, until } from "../support/semel.js";

test("the layer drops what was not synced, and only that", async () => {
  const disk = await new Disk().switchOn();
  const script = "echo a >kept; sync kept; echo b >>kept; echo c >lost; mv kept moved";
  await run("sh", ["-ec", script], { cwd: disk.path, env: disk.env() });
  disk.cut();
  assert.deepEqual(readdirSync(disk.path), ["kept"]);
  assert.equal(readFileSync(`${disk.path}/kept`, "utf8"), "a\n");
});

test("at each sync of each keys command, the keyring is the old one or the new one", async () => {
  const [site, disk] = [await Site.fresh(), new Disk()];
  const path = (site.keyring = `${disk.path}/keyring`);
  const content = () => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

  /** Cuts ever later, and at last just after the command has succeeded. */
  async function keys(...words) {
    const before = content();
    for (let cutAt = 1; ; cutAt++) {
      await disk.switchOn();
      const env = { ...site.options.env, ...disk.env(cutAt) };
      const { code, stdout, stderr } = await attempt(binary, ["keys", ...words], { env });
      const written = content();
      disk.cut();
      assert.ok(code ? [before, written].includes(content()) : content() === written, words[0]);
      if (!code) return (assert.ok(cutAt > 1 && written !== before), stdout.trim());
      assert.equal(code, "SIGKILL", stderr);
      if (before) await site.semel("token", "list");
      rmSync(path, { force: true });
      if (before) writeFileSync(path, before, { mode: 0o600 });
    }
  }

  const first = await keys("init");
  await site.token("read", "--actor", "sealed");
  await keys("activate", await keys("add"));
  await site.semel("reseal");
  await keys("retire", first);
  assert.match(await site.semel("token", "list"), /sealed/);
});

const folderOn = (disk) => `${disk.path}/state/semel`;
const devOn = (disk) => ["dev", "--data-dir", folderOn(disk), "--listen", "127.0.0.1:0"];

function familyOf(pid) {
  try {
    process.kill(pid, "SIGSTOP");
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ");
    return [pid, ...children.filter(Boolean).map(Number).flatMap(familyOf)];
  } catch {
    return [];
  }
}

/** PostgreSQL's processes hold a lock on their folder until the last has ended. */
async function cut(disk, pid) {
  for (const member of familyOf(pid)) await attempt("sh", ["-c", `kill -KILL ${member}`]);
  const folder = `${folderOn(disk)}/postgres`;
  if (existsSync(folder)) await run("flock", ["--timeout", "60", folder, "true"]);
  disk.cut();
}

async function cutDevAt(disk, cutAt) {
  await disk.switchOn();
  const dev = spawn(binary, devOn(disk), { env: disk.env(cutAt), stdio: "ignore" });
  const exited = once(dev, "exit");
  await until(() => disk.syncs >= cutAt || assert.equal(dev.exitCode, null), "the cut");
  await cut(disk, dev.pid);
  await exited;
}

async function startDev(disk, program = binary, env) {
  const dev = await launch(program, devOn(disk), { env });
  const token = readFileSync(`${folderOn(disk)}/token`, "utf8").trim();
  return { ...dev, call: client(dev, token) };
}

test("dev's first start may be cut, and after it nothing acknowledged is lost", async () => {
  const disk = new Disk();
  for (const cutAt of [1, 300]) await cutDevAt(disk, cutAt);
  // Just after the cluster is made, and so among the keyring, the tables and the token.
  await disk.switchOn();
  const starting = spawn(binary, devOn(disk), { env: disk.env(), stdio: "ignore" });
  await until(() => existsSync(`${folderOn(disk)}/keyring`), "the keyring");
  await cut(disk, starting.pid);

  await disk.switchOn();
  const dev = await startDev(disk, binary, disk.env());
  await expectData(dev.call(...medication()), 201);
  const [puts, doses] = [[], []];
  let next = 0;
  const writers = times(8, async (index) => {
    const [request, acknowledged] = index % 2 ? [put, puts] : [dose, doses];
    for (let number; (await dev.call(...request(String((number = next++))))).status === 201;)
      acknowledged.push(number);
  });
  await until(() => puts.length > 20 && doses.length > 20, "traffic");
  await cut(disk, dev.pid);
  await Promise.all(writers);

  const again = await startDev(disk);
  for (const key of puts)
    await expectData(again.call(...get(String(key))), 200, { result: `r-${key}` });
  const stored = (await listAll(again.call, "/intakes")).map(({ externalId }) => externalId);
  for (const number of doses) assert.ok(stored.includes(`d${number}`));
  await again.stop();
});

test("an upgrade may be cut in its migration, and in the building of its indexes", async () => {
  const disk = new Disk();
  const older = await startDev(disk, await buildRelease());
  for (const request of [put("old"), medication(), dose(1)]) await older.call(...request);
  await older.stop();
  const kept = scratch("kept-");
  await run("cp", ["-a", `${disk.path}/state`, kept]);
  await disk.switchOn();
  const whole = await startDev(disk, binary, disk.env());
  const total = disk.syncs;
  await cut(disk, whole.pid);
  for (const share of long ? times(19, (i) => (i + 1) / 20) : [0.4, 0.7]) {
    rmSync(`${disk.path}/state`, { recursive: true });
    await run("cp", ["-a", kept, `${disk.path}/state`]);
    await cutDevAt(disk, Math.floor(total * share));
    const dev = await startDev(disk);
    await expectData(dev.call(...get("old")), 200, { result: "r-old" });
    assert.equal((await listAll(dev.call, "/intakes")).length, 1);
    await dev.stop();
  }
});
