// Runs programs as a user would: outside the checkout, with the client found by its name.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, symlinkSync } from "node:fs";
import { basename, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { query, root, scratch, unique } from "../support/semel.js";

export const LANGUAGES = [
  { name: "TypeScript", program: process.execPath, extension: "mjs" },
  { name: "Python", program: process.env.SEMEL_TEST_PYTHON ?? "/usr/bin/python3", extension: "py" },
];

/** A user's project, which has the client packages of that checkout. */
export function projectOf(checkout) {
  const folder = scratch("examples-");
  mkdirSync(`${folder}/node_modules`, { recursive: true });
  symlinkSync(`${checkout}/clients/typescript`, `${folder}/node_modules/semel-client`);
  symlinkSync(`${root}/tests/node_modules/pg`, `${folder}/node_modules/pg`);
  return { folder, checkout };
}

const ownProject = projectOf(root);
export const { folder } = ownProject;

const copied = new Set();

/** `path` has no extension. The child is killed when the test ends. */
export function start(t, { program, extension }, path, args, variables, project = ownProject) {
  const { folder, checkout } = project;
  const source = resolve(root, `${path}.${extension}`);
  const copy = `${folder}/${basename(source)}`;
  if (!copied.has(copy) && source !== copy) copyFileSync(source, copy);
  copied.add(copy);
  const env = {
    PATH: process.env.PATH,
    PYTHONPATH: `${checkout}/clients/python/src`,
    PYTHONPYCACHEPREFIX: `${folder}/pycache`,
    ...variables,
  };
  const child = spawn(program, [copy, ...args], { env });
  child.stdin.on("error", () => {});
  t.after(() => child.kill("SIGKILL"));
  return child;
}

export async function outcomeOf(child) {
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { code: code ?? signal, stdout, stderr };
}

/** The URL of a new database, which stands for the user's own. */
export async function ownDatabase(schema) {
  const name = unique("own_");
  await query(process.env.SEMEL_TEST_ADMIN_URL, `CREATE DATABASE ${name}`);
  const url = process.env.SEMEL_TEST_ADMIN_URL.replace("/postgres?", `/${name}?`);
  await query(url, schema);
  return url;
}
