// The checker is worth something only if it fails for a service that is wrong.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { long, root, run, scratch, times } from "../support/semel.js";
import { trial } from "./trial.js";

const BUGS = {
  "answering before the commit": {
    file: "service/idempotency/batcher.c",
    edits: [
      ["attempts, writes, true);", "attempts, writes, false);"],
      ["db_failure(db), writes);", "$& sleep_us(2000); db_commit(db);"],
    ],
    caught: /is lost|two results|stored twice/,
  },
  "ignoring the claim token": {
    file: "service/idempotency/claim.c",
    edits: [["!digest_compare(&at.entry.claim.value, &request->token.value)", "true"]],
    caught: /two live holders|did not hold the key/,
  },
};

for (const [name, { file, edits, caught }] of Object.entries(BUGS)) {
  test(`the checker catches ${name}`, { skip: !long && "part of scripts/faults" }, async (t) => {
    const copy = scratch("planted-");
    cpSync(root, copy, {
      recursive: true,
      filter: (path) => path !== `${root}/build` && !/\/(node_modules|\.git)$/.test(path),
    });
    let source = readFileSync(`${copy}/${file}`, "utf8");
    for (const [before, after] of edits) {
      assert.ok(source.includes(before), before);
      source = source.replace(before, after);
    }
    writeFileSync(`${copy}/${file}`, source);
    await run(`${copy}/scripts/build`, ["release"]);
    const faults = times(20, () => "kill -9 of a replica");
    const { violations } = await trial({
      program: `${copy}/build/release/semel`,
      seed: 2,
      operations: 30000,
      faults,
    });
    t.diagnostic(`${violations.length} violations, such as ${violations[0]}`);
    assert.match(violations.join("\n"), caught);
  });
}
