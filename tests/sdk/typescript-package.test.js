import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { root, run, scratch, Site } from "../support/semel.js";

const source = `${root}/clients/typescript`;

const TYPED = `import { Semel } from "semel-client";
const charge = new Semel().wrap(
  { method: "charge", check: () => ({ done: false }) },
  async (args: { amount: number }, claim) => ({ paid: args.amount + claim.fence, at: new Date() }),
);
const receipt: { paid: number; at: string } = await charge({ amount: 1 });
// @ts-expect-error The args keep their type.
await charge({ amount: "1" });
class Till {
  cents = 1;
  charge = new Semel({ onLapse: "retry" }).wrap({ method: "m" }, function (this: Till, n: number) {
    return this.cents + n;
  });
}
const sum: number = await new Till().charge(1);
const nothing: null = await new Semel().once({ method: "m", key: "k" }, async () => {});
`;

test("the package, installed elsewhere, runs its README's example and has types", async (t) => {
  const cwd = scratch("project-");
  mkdirSync(cwd);
  writeFileSync(`${cwd}/package.json`, JSON.stringify({ type: "module" }));
  const archive = await run("npm", ["pack", "--silent", "--ignore-scripts", source], { cwd });
  await run("npm", ["install", "--offline", "--no-audit", "--no-fund", `./${archive}`], { cwd });
  const readme = readFileSync(`${cwd}/node_modules/semel-client/README.md`, "utf8");
  writeFileSync(`${cwd}/example.js`, /```js\n([^]*?)```/.exec(readme)[1]);

  const site = Site.shared();
  const replica = await site.serve();
  t.after(() => replica.stop());
  const env = { ...process.env, SEMEL_URL: replica.url, SEMEL_TOKEN: await site.token() };
  const output = await run(process.execPath, ["example.js"], { cwd, env, timeout: 60000 });
  assert.equal(output, "charging\n{ paid: 10 }\n{ paid: 10 }");

  writeFileSync(`${cwd}/typed.ts`, TYPED);
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"];
  await run(`${source}/node_modules/.bin/tsc`, [...flags, "typed.ts"], { cwd });
});
