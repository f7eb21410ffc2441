import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname } from "node:path";
import { test } from "node:test";
import { attempt, binary, root, scratch } from "../support/semel.js";
import { offences, readModule } from "./provenance.js";

const build = dirname(binary);
const sources = (await readdir(`${root}/service`, { recursive: true })).filter((path) =>
  path.endsWith(".c"),
);
const modules = sources
  .map((path) => path.slice(0, -2).replaceAll("/", "_"))
  .filter((name) => name !== "cli_main")
  .map((name) => readModule(name, `${build}/service/libcore.a.p/${name}.c.o`));

async function compile(body) {
  const source = `${scratch("planted-")}.c`;
  writeFileSync(
    source,
    `#include "records/write/write.h"\nvoid planted(json_t *entry, struct ledger *ledger, const char *cell) { ${body} }`,
  );
  const flags = [
    "-c",
    "-Werror=incompatible-pointer-types",
    `-I${root}/service`,
    `-I${build}/sql`,
    source,
    "-o",
    `${source}.o`,
  ];
  return { ...(await attempt("cc", flags)), object: `${source}.o` };
}

async function offencesWith(name, body) {
  const { code, stderr, object } = await compile(body);
  assert.equal(code, 0, stderr);
  return offences([...modules, readModule(name, object)]).join("\n");
}

const FROM_CELL = 'json_object_set_new(entry, "externalId", json_string(cell));';

test("no module of the service offends", () => {
  assert.ok(
    modules.some(
      (module) =>
        module.name === "files_backup_restore" && module.uses.includes("identity_unguarded"),
    ),
  );
  assert.deepEqual(offences(modules), []);
});

test("a planted importer or tool that skips the guard is found, whatever its comments say", async () => {
  assert.match(
    await offencesWith("files_import_planted", `/* guard_classify(cell) */ ${FROM_CELL}`),
    /never reaches/,
  );
  assert.match(
    await offencesWith("api_mcp_planted", 'json_object_get(entry, "idempotencyKey");'),
    /never reaches/,
  );
  assert.match(
    await offencesWith(
      "files_import_planted",
      `crypto_sha256(bytes_from(cell)); ${FROM_CELL} write_prepare(ledger, NULL);`,
    ),
    /hashes without/,
  );
  assert.match(
    await offencesWith(
      "methods_planted",
      "identity_unguarded((struct identity_scope){0}, bytes_from(cell));",
    ),
    /only files_backup_restore/,
  );
  assert.match(
    await offencesWith("methods_planted", "db_send(NULL, &sql_identity_insert, NO_PARAMS, NULL);"),
    /only records_ledger_ledger/,
  );
});

test("a planted importer that goes through the guard passes", async () => {
  assert.equal(
    await offencesWith("files_import_planted", `${FROM_CELL} write_prepare(ledger, NULL);`),
    "",
  );
});

test("an identity cannot be made by hand, and the ledger takes no text", async () => {
  assert.match(
    (await compile("struct identity forged; ledger_want(ledger, &forged);")).stderr,
    /storage size|incomplete type/,
  );
  assert.match((await compile("ledger_want(ledger, cell);")).stderr, /incompatible.pointer/);
});
