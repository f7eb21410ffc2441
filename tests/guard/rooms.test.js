// What the files of server/ may call, read from their object files.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { binary, root } from "../support/semel.js";
import { readModule } from "./provenance.js";

const modules = readdirSync(`${root}/service/server`)
  .filter((file) => file.endsWith(".c"))
  .map((file) => readModule(file, `${dirname(binary)}/service/libcore.a.p/server_${file}.o`));

const calledBy = ({ uses }) =>
  modules.filter(({ defines }) => defines.some((symbol) => symbol && uses.includes(symbol)));

test("no file of server/ runs SQL", () => {
  for (const { name, uses } of modules)
    assert.deepEqual(
      uses.filter((symbol) => /^(sql_|rows_|db_(run|send))/.test(symbol)),
      [],
      name,
    );
});

test("the calls between the files of server/ go one way", () => {
  assert.ok(modules.some((module) => calledBy(module).length));
  for (const start of modules) {
    const reached = new Set(calledBy(start));
    for (const module of reached) for (const next of calledBy(module)) reached.add(next);
    assert.ok(!reached.has(start), `${start.name} is called by a file that it calls`);
  }
});

test("only server/ calls libmicrohttpd", () => {
  const folder = `${dirname(binary)}/service/libcore.a.p`;
  const sources = readdirSync(`${root}/service`, { recursive: true }).filter(
    (path) => path.endsWith(".c") && path !== "cli/main.c",
  );
  const callers = sources.filter((path) =>
    readModule(path, `${folder}/${path.replaceAll("/", "_")}.o`).uses.some((symbol) =>
      symbol.startsWith("MHD_"),
    ),
  );
  assert.deepEqual([...new Set(callers.map(dirname))], ["server"]);
});
