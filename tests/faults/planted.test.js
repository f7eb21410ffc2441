// The checker is worth something only if it fails for a service that is wrong.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { long, root, run, scratch, times } from "../support/semel.js";
import { trial } from "./trial.js";

const KILLS = times(10, () => "kill -9 of a replica");

const BUGS = {
  "answering before the commit": {
    edits: [
      [
        "service/claims/envelope.c",
        "db_commit(db);\n    struct keyed_rows",
        "db_sync(db);\n    struct keyed_rows",
      ],
      [
        "service/workers/lane.c",
        "db_recover(db);",
        'if (!strcmp(lane->plan.name, "claims")) { sleep_us(2000); db_commit(db); } $&',
      ],
    ],
    // A loss needs a kill within the gap. A batch's next call on the key meets the gap far more often.
    caught: /is lost|two results|stored twice|a batch ran out of order/,
  },
  "ignoring the claim token": {
    edits: [
      [
        "service/claims/claim.c",
        "is_same(&at.entry.claim, &request->token)",
        "at.entry.claim.present",
      ],
    ],
    caught: /two live holders|did not hold the key/,
  },
  "resolving whatever the version": {
    edits: [["service/claims/claim.c", "at->entry.version != at->request->version", "false"]],
    caught: /an entry that had changed/,
  },
  "taking a held key over": {
    edits: [
      [
        "service/claims/claim.c",
        "? STATE_OUTCOME_UNKNOWN : STATE_LAPSED",
        "? STATE_LAPSED : STATE_LAPSED",
      ],
    ],
    caught: /a held key was taken over/,
  },
  "invalidating an unfinished entry without its fence": {
    edits: [
      [
        "service/claims/claim.c",
        "at->entry.fence : at->state == STATE_COMPLETED",
        "at->entry.fence : true",
      ],
    ],
    caught: /a held key was taken over: stuck-/,
  },
  "merging whatever the If-Match": {
    edits: [
      [
        "service/records/merge/merging.c",
        "!require_intent(submission->call, into, merge_has_left(other, into))",
        "false",
      ],
    ],
    caught: /wrong after late merge:/,
  },
  "reviving at a revision that was used": {
    edits: [["service/records/write/write.c", "> wiped->revision", ">= wiped->revision"]],
    caught: /wrong after late revive:/,
  },
  "committing an import in parts": {
    edits: [
      [
        "service/records/write/pipeline.c",
        '#include "records/write/pipeline.h"',
        "$&\n#include <unistd.h>",
      ],
      [
        "service/records/write/pipeline.c",
        "submission_drop_writes(submission);\n    ledger_forget(ledger);",
        "$& db_commit(ledger->db); usleep(20000); db_begin(ledger->db, 1000);",
      ],
    ],
    caught: /a read saw a part of import:/,
  },
  "hiding an erasure from the feed": {
    edits: [
      [
        "service/records/ledger/erased.c",
        "ledger->erased = ledger_next_change(ledger)",
        "ledger_next_change(ledger)",
      ],
    ],
    caught: /wrong after erasure:/,
  },
  "forwarding again when the outcome is unknown": {
    edits: [["service/proxy/keyed.c", ".hold = plan->holds", ".hold = false"]],
    caught: /the upstream ran twice/,
  },
  "letting a kept entry expire": {
    edits: [["service/claims/claim.c", "entry.is_kept |= request->keep;", ""]],
    caught: /a kept entry was granted anew/,
  },
  "calling a tool again when the outcome is unknown": {
    edits: [
      [
        "service/proxy/mcp/guard.c",
        "if (gateway->window_ms > DAY_MS)",
        'json_object_set_new(terms, "onLapse", json_string("retry")); $&',
      ],
    ],
    caught: /a tool ran twice/,
  },
  "running a batch's calls on one key side by side": {
    edits: [["service/api/rest/rest_batch.c", "if (last) {", "if (last && false) {"]],
    caught: /a batch ran out of order/,
  },
  "a TypeScript client that skips its check": {
    edits: [["clients/typescript/src/job.ts", "grant.attempt > 1", "grant.attempt < 1"]],
    messages: 6,
    caught: /a job ran twice/,
  },
  "a Python client that skips its check": {
    edits: [["clients/python/src/semel/_job.py", "asks = claim.attempt > 1", "asks = False"]],
    messages: 6,
    caught: /a job ran twice/,
  },
  "serving a database that has gone back": {
    edits: [
      ["service/store/rollback.c", "memory->has_evidence || !db_state(db)->is_original", "false"],
    ],
    faults: ["promotion of a standby that is behind"],
    caught: /an effect came twice/,
  },
  "granting lost work without mayHaveRun": {
    edits: [["service/claims/claim.c", "= time->recovered_us / 1000;", "= 0;"]],
    faults: ["restore of a dump"],
    caught: /an effect came twice: run-checked/,
  },
  "trusting a clock that has jumped": {
    edits: [["service/store/clock.c", "time.skew_ms = theirs - latest;", "time.skew_ms = 0;"]],
    faults: ["clock forward"],
    caught: /an effect came twice/,
  },
};

test("each bug still has its place in the source", () => {
  for (const [file, before] of Object.values(BUGS).flatMap(({ edits }) => edits))
    assert.equal(readFileSync(`${root}/${file}`, "utf8").split(before).length, 2, before);
});

/** One copy of the checkout serves every bug, so that each build is short. */
const checkout = scratch("planted-");

async function plant(t, edits) {
  const isSource = (path) => path !== `${root}/build` && !/\/(node_modules|\.git)$/.test(path);
  if (!existsSync(checkout)) cpSync(root, checkout, { recursive: true, filter: isSource });
  for (const [file, before, after] of edits) {
    const path = `${checkout}/${file}`;
    writeFileSync(path, readFileSync(path, "utf8").replace(before, after));
    t.after(() => writeFileSync(path, readFileSync(`${root}/${file}`)));
  }
  await run(`${checkout}/scripts/build`, ["release"]);
  await run(`${checkout}/clients/typescript/compile`, []);
}

for (const [name, { edits, caught, faults = KILLS, messages }] of Object.entries(BUGS)) {
  test(`the checker catches ${name}`, { skip: !long && "part of scripts/faults" }, async (t) => {
    await plant(t, edits);
    const { violations } = await trial(t, {
      program: `${checkout}/build/release/semel`,
      checkout,
      seed: 2,
      traffic: { others: 500 },
      faults,
      messages,
    });
    const telling = violations.filter((violation) => caught.test(violation));
    t.diagnostic(`${violations.length} violations, ${telling.length} of them like ${telling[0]}`);
    assert.ok(telling.length, violations.slice(0, 20).join("\n"));
  });
}
