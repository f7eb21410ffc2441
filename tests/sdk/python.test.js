// The Python package as it is installed, and what only Python can do to a client.
import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { root, run, scratch, Site } from "../support/semel.js";
import { DEBIAN_PYTHON, python, pythonEnv } from "./python.js";

const CASES = `${root}/tests/sdk/python_cases.py`;
const GEVENT_CASES = `${root}/tests/sdk/python_gevent.py`;
const PYDANTIC_CASES = `${root}/tests/sdk/python_pydantic.py`;

const classesOf = (path) => readFileSync(path, "utf8").match(/(?<=^class )\w+(?=\(.*Case\):)/gm);

describe("the Python package", { concurrency: 2 }, () => {
  let replica, env;

  before(async () => {
    const site = await Site.fresh();
    replica = await site.serve();
    const token = await site.token("idempotency,claims");
    env = { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN: token };
  });

  after(() => replica.stop());

  test("builds from Debian's packages, installs, and runs its README's example", async () => {
    const cwd = scratch("python-");
    const debian = (...args) => run(DEBIAN_PYTHON, args, { cwd, env });
    cpSync(`${root}/clients/python`, `${cwd}/source`, { recursive: true });
    await debian("-m", "build", "--no-isolation", "--outdir", "dist", "source");
    const wheel = readdirSync(`${cwd}/dist`).find((name) => name.endsWith(".whl"));
    await debian("-m", "venv", "--system-site-packages", "--without-pip", "venv");
    const installed = (...args) => run(`${cwd}/venv/bin/python`, args, { cwd, env });
    await installed("-m", "pip", "--isolated", "install", "--no-index", `dist/${wheel}`);

    const folder = await installed("-c", "import semel; print(semel.__path__[0])");
    assert.ok(folder.startsWith(`${cwd}/venv/`) && existsSync(`${folder}/py.typed`), folder);
    const readme = readFileSync(`${root}/clients/python/README.md`, "utf8");
    writeFileSync(`${cwd}/example.py`, /```python\n(.*?)```/s.exec(readme)[1]);
    const receipts = "{'charged': 500}\n{'charged': 500}";
    assert.equal(await installed("example.py"), `charging 500\n${receipts}`);
    assert.equal(await installed("example.py"), receipts);
  });

  for (const name of classesOf(CASES))
    test(name, () => run(python, [CASES, name], { env: { ...env, ...pythonEnv } }));

  test("under gevent", () => run(python, [GEVENT_CASES], { env: { ...env, ...pythonEnv } }));

  test("with pydantic 2", async () => {
    const withPydantic = await run(`${root}/tests/sdk/pydantic-python`, []);
    await run(withPydantic, [PYDANTIC_CASES], { env: { ...env, ...pythonEnv } });
  });
});
