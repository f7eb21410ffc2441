// `semel import` names what a file leaves open, and asks for it at a terminal.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { importer, lines, pick } from "../support/imports.js";
import { attempt, binary, client, scratch, Site, unique } from "../support/semel.js";

const site = Site.shared();
const [replica, token] = [await site.serve(), await site.token()];
after(() => replica.stop());

const FILE = scratch("doubtful-");
writeFileSync(
  FILE,
  lines("medication,takenAt,OK?", "A,2026-03-01 08:00,yes", "A,2026-03-02 08:00,no"),
);

function desk() {
  const actor = unique("actor-");
  const env = {
    ...process.env,
    SEMEL_URL: replica.url,
    SEMEL_TOKEN: token,
    BINARY: binary,
    FILE,
    ACTOR: actor,
  };
  const { doses } = importer(client(replica, token, actor));
  const outcomes = async () => pick(await doses(), "outcome").flat();
  return { outcomes, shell: (line) => attempt("bash", ["-c", line], { env }) };
}

const IMPORT = '"$BINARY" import "$FILE" --actor "$ACTOR"';

test("without a terminal it names the column, and --mapping answers", async () => {
  const { shell, outcomes } = desk();
  const { code, stderr } = await shell(`${IMPORT} </dev/null`);
  assert.equal(code, 1);
  assert.match(stderr, /--mapping: .*\n +Header: OK\?\n +Values: yes, no\n.*--time-zone/);
  const { stdout } = await shell(`${IMPORT} --time-zone UTC --mapping '{"OK?":"ignore"}'`);
  assert.match(stdout, /Ignored columns: OK\?/);
  assert.deepEqual(await outcomes(), ["taken", "taken"]);
});

test("at a terminal it asks", async () => {
  const { shell, outcomes } = desk();
  const { code, stdout } = await shell(
    `printf 'taken\\nUTC\\n' | script -qec '${IMPORT}' /dev/null`,
  );
  assert.equal(code, 0, stdout);
  assert.match(stdout, /OK\?> [^]*2 inserted[^]*DELETE \/imports\//);
  assert.deepEqual(await outcomes(), ["taken", "missed"]);
});
