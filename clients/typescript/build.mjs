// Compiles src/ into dist/ as ES modules, and into dist/cjs/ as CommonJS.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
for (const project of ["tsconfig.json", "tsconfig.cjs.json"])
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", project], {
    stdio: ["ignore", 2, 2],
  });

writeFileSync("dist/cjs/package.json", JSON.stringify({ type: "commonjs" }));

const rewrite = (file, old, text) =>
  writeFileSync(`dist/${file}`, readFileSync(`dist/${file}`, "utf8").replace(old, text));

// Bundlers take the ES modules, so CommonJS is only for Node.
for (const file of readdirSync("dist/cjs").filter((name) => name.endsWith(".js")))
  rewrite(`cjs/${file}`, '"#platform"', '"./platform/node.js"');

// With this marker a class's two builds are different types, and neither compiles for ES5.
for (const file of readdirSync("dist", { recursive: true, encoding: "utf8" }))
  if (file.endsWith(".d.ts")) rewrite(file, /^ *#private;\n/gm, "");
