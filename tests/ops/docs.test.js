// What the docs tell people to run, run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { binary, launch, root, run, scratch } from "../support/semel.js";

const read = (path) => readFileSync(`${root}/${path}`, "utf8");

test("the README's curl lines end in a replay and a duplicate", async (t) => {
  const env = { ...process.env, HOME: scratch("home-"), XDG_STATE_HOME: "" };
  const dev = await launch(binary, ["dev", "--listen", "127.0.0.1:0"], { env });
  t.after(() => dev.stop());
  const blocks = [...read("README.md").matchAll(/```sh\n([^`]*(?:export|curl) [^`]*)```/g)].map(
    (match) => match[1],
  );
  const output = await run(
    "sh",
    ["-ec", blocks.join("").replaceAll("http://127.0.0.1:8787", dev.url)],
    { env },
  );
  assert.match(output, /"replayed":false[^]*"replayed":true[^]*"inserted"[^]*"duplicate"/);
  assert.match(await run("sh", ["-c", /^curl .*/m.exec(dev.readLog())[0]]), /"completed"/);
});

test("the README's first job is killed after its effect, and charges once", async (t) => {
  const PATH = `${dirname(binary)}:${process.env.PATH}`;
  const env = { ...process.env, PATH, HOME: scratch("home-"), XDG_STATE_HOME: "" };
  const dev = await launch(binary, ["dev", "--listen", "127.0.0.1:0"], { env });
  t.after(() => dev.stop());
  const [, example] = /```sh\n(pay\(\)[^`]*)```/.exec(read("README.md"));
  assert.match(
    await run("sh", ["-ec", example], { env }),
    /^charged 5 EUR\nexit 137\nexit 125\nResolved as done[^\n]*$/,
  );
});

test("every setting is on the configuration page", async () => {
  const variables = (text) => [...new Set(text.match(/SEMEL_[A-Z_]*[A-Z]/g))].sort();
  const names = new Set((await run(binary, ["--help"])).match(/(?<=^ {2}semel )[a-z]+/gm));
  names.delete("run"); // What it gives to its command is on its own page.
  const helps = await Promise.all([...names].map((name) => run(binary, [name, "--help"])));
  assert.deepEqual(variables(read("docs/configuration.md")), variables(helps.join("\n")));
});
