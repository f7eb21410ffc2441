// The packed client where TypeScript runs, and both clients' helpers for a user's tests.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { after, before, describe, test } from "node:test";
import vm from "node:vm";
import { build } from "esbuild";
import { binary, root, run, scratch, Site } from "../support/semel.js";
import { python, pythonEnv } from "./python.js";

const source = `${root}/clients/typescript`;
const tool = (name) => `${root}/tests/node_modules/.bin/${name}`;
const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));

/** A job that fails once, and is then refused. It gives the refusal's name. */
const SCENARIO = `async function scenario(semel, key) {
  const job = { method: "charge", actorId: "alice", key };
  await Promise.all([1, 2].map((n) => semel.once({ ...job, key: key + n }, () => n)));
  await semel.once(job, () => Promise.reject(new Error("timeout"))).catch(() => {});
  return semel.once(job, () => "again").catch((error) => error.name);
}`;

describe("the packed client", { concurrency: 2 }, () => {
  const cwd = scratch("project-");
  let replica, env, archive;
  const write = (name, text) => (writeFileSync(`${cwd}/${name}`, text), name);
  const inProject = (program, ...args) => run(program, args, { cwd, env, timeout: 120000 });

  before(async () => {
    mkdirSync(cwd);
    write("package.json", "{}");
    const site = Site.shared();
    replica = await site.serve();
    const PATH = `${dirname(binary)}:${process.env.PATH}`;
    env = {
      ...process.env,
      ...pythonEnv,
      PATH,
      SEMEL_URL: replica.url,
      SEMEL_TOKEN: await site.token(),
    };
    archive = await inProject("npm", "pack", "--silent", "--ignore-scripts", source);
    await inProject("npm", "install", "--offline", "--no-audit", "--no-fund", `./${archive}`);
  });
  after(() => replica.stop());

  test("passes publint and attw", async () => {
    await inProject(tool("publint"), "--strict", archive);
    await inProject(tool("attw"), archive);
  });

  test("is what the repository's own manifest offers to an install by git URL", () => {
    const parts = ({ name, version, main, types, exports, typesVersions }) =>
      JSON.stringify({ name, version, main, types, exports, typesVersions });
    const offered = parts(manifestOf(root)).replaceAll("./clients/typescript/", "./");
    assert.equal(offered, parts(manifestOf(source)));
  });

  test("is required, and its two builds know each other's errors", async () => {
    const program = `const required = require("semel-client");
      ${SCENARIO}
      import("semel-client").then(async (imported) => {
        class Own extends required.NothingHappened {}
        const job = { method: "m", actorId: "alice", key: "freed" };
        await new imported.Semel().once(job, () => Promise.reject(new Own())).catch(() => {});
        console.log(await scenario(new required.Semel(), "required-"),
          await new required.Semel().once(job, () => "ran"),
          new imported.Erased("") instanceof required.SemelError,
          new imported.Erased("") instanceof required.KeyReuse,
          new required.NothingHappened() instanceof Own);
      });`;
    const flags = process.features.require_module ? ["--no-experimental-require-module"] : [];
    const output = await inProject(process.execPath, ...flags, write("required.cjs", program));
    assert.equal(output, "OutcomeUnknown ran true false false");
  });

  test("runs under default Jest, with fake timers too", async () => {
    const program = `const { Semel } = require("semel-client");
      ${SCENARIO}
      jest.useFakeTimers();
      test("once", async () => expect(await scenario(new Semel(), "jest-")).toBe("OutcomeUnknown"), 60000);`;
    await inProject(
      tool("jest"),
      "--cacheDirectory",
      scratch("jest-"),
      "--no-watchman",
      write("once.test.js", program),
    );
  });

  test("type-checks as CommonJS", async () => {
    const program = `import { Semel } from "semel-client";
      import { startSemel } from "semel-client/testing";
      export const paid: Promise<number> = new Semel().once({ method: "m", key: "k" }, () => 1);
      export const url: Promise<string> = startSemel().then((server) => server.url);`;
    const file = write("typed.ts", program);
    const flags = ["--strict", "--noEmit", "--skipDefaultLibCheck"];
    for (const module of ["commonjs", "node16"])
      await inProject(`${source}/node_modules/.bin/tsc`, ...flags, "--module", module, file);
  });

  test("is bundled and minified for the web, and runs without Node", async () => {
    const contents = `import { Semel } from "semel-client";
      ${SCENARIO}
      globalThis.outcome = scenario(new Semel(access), "web-");`;
    const { outputFiles } = await build({
      stdin: { contents, resolveDir: cwd },
      bundle: true,
      minify: true,
      write: false,
    });
    const access = { url: env.SEMEL_URL, token: env.SEMEL_TOKEN };
    const web = { fetch, URL, URLSearchParams, AbortController, AbortSignal, crypto, performance };
    const page = { ...web, setTimeout, clearTimeout, access };
    vm.runInNewContext(outputFiles[0].text, page);
    assert.equal(await page.outcome, "OutcomeUnknown");
  });

  const [, js, py] = /## Testing your code[^]*?```js\n([^]*?)```[^]*?```python\n([^]*?)```/.exec(
    readFileSync(`${root}/docs/clients.md`, "utf8"),
  );

  test("the manual's test runs in TypeScript, and a claim at work lapses too", async () => {
    const more = `const busy = { ...job, key: "order-2" };
      const work = async (claim) => (await claim.save("half"), server.lapse(busy));
      await assert.rejects(server.client().once(busy, work), { code: "claim_lost" });
      const { state, checkpoint } = await server.client().inspect(busy);
      console.log(state, checkpoint);
      await assert.rejects(startSemel({ program: "no-such-semel" }), /Install Semel/);`;
    const program = js.replace("await server.stop", () => `${more}\nawait server.stop`);
    assert.equal(
      await inProject(process.execPath, write("own.mjs", program)),
      "outcome_unknown half",
    );
  });

  test("and in Python", async () =>
    assert.equal(await inProject(python, write("own.py", `${py}print(result)`)), "charged"));
});
