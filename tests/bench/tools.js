// wrk and pgbench, and what the benchmark does with their figures.
import assert from "node:assert/strict";
import { truncateSync, writeFileSync } from "node:fs";
import { run, scratch, unique } from "../support/semel.js";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The median of each figure over several rounds. */
export const medians = (rounds) =>
  Object.fromEntries(
    Object.keys(rounds[0]).map((name) => [name, median(rounds.map((round) => round[name]))]),
  );

/** `rate` counts only successes, `each` being what one request stands for. */
export async function wrk(
  server,
  token,
  { workload, connections, seconds, prefix = unique("k"), keys = 1, ttl, each = 1 },
) {
  const script = new URL("load.lua", import.meta.url).pathname;
  const flags = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout=60s", "-s", script];
  const output = await run("wrk", [
    ...flags,
    server.url,
    "--",
    workload,
    token,
    prefix,
    keys,
    ...(ttl ? [ttl] : []),
  ]);
  const {
    requests,
    refused,
    failed,
    broken,
    seconds: took,
    p50,
    p99,
  } = JSON.parse(output.split("\n").at(-1));
  assert.equal(broken, 0, output);
  const megabytes = server.megabytes();
  if (server.logPath) truncateSync(server.logPath);
  const rate = ((requests - refused) * each - failed) / took;
  return { requests, refused, failed, rate, p50, p99, megabytes };
}

const KEY = (number) => `sha256(int8send(${number}))`;
const RANDOM = "\\set n random(1, 4000000000000000)\n";
const ROW = (number) =>
  `0, 1, 1, 1, 1, 9000000000000, 3, ${KEY(number)}, ${KEY(0)}, repeat('x', 295)::bytea`;
const INSERT =
  "INSERT INTO bare (version, fence, ttl_ms, lease_ms, state_at, kept_until, state, key, fingerprint, cell)";

/** Bare tables of Semel's shapes, with `keys` entries to read. */
export const bareTables = (keys) => `CREATE TABLE bare (LIKE envelope INCLUDING ALL);
  CREATE TABLE bare_record (LIKE record INCLUDING ALL); CREATE TABLE bare_identity (LIKE identity INCLUDING ALL);
  CREATE TABLE bare_account (LIKE account INCLUDING ALL);
  ${INSERT} SELECT ${ROW("g")} FROM generate_series(1::bigint, ${keys}) g; ANALYZE bare`;

// The connections, the rows that one transaction stands for, and its script.
export const BARE = {
  "insert, 1 to a statement": [
    64,
    1,
    `${RANDOM}${INSERT} VALUES (${ROW(":n")}) ON CONFLICT DO NOTHING;`,
  ],
  "insert, 32 to a statement": [
    2,
    32,
    `${RANDOM}${INSERT} SELECT ${ROW(":n::bigint + g")} FROM generate_series(1, 32) g ON CONFLICT DO NOTHING;`,
  ],
  "read, 1 to a statement": [
    64,
    1,
    `\\set n random(1, :keys)\nSELECT * FROM bare WHERE key = ${KEY(":n")};`,
  ],
  "read, 32 to a statement": [
    2,
    32,
    `\\set n random(1, :keys - 32)\nSELECT * FROM bare WHERE key = ANY (ARRAY(SELECT ${KEY(":n::bigint + g")} FROM generate_series(1, 32) g));`,
  ],
  "doses, 500 to a transaction": [
    4,
    500,
    `${RANDOM}\\set a random(1, :accounts)
    BEGIN;
    INSERT INTO bare_account (account) VALUES (${KEY(":a")}) ON CONFLICT (account) DO UPDATE SET last_change = bare_account.last_change + 500;
    WITH fresh AS (
      INSERT INTO bare_record (account, id, born, change, at, kind, taken, subject, content_hash, cell)
      SELECT ${KEY(":a")}, encode(int8send(txid_current()) || int8send(g), 'hex')::uuid, txid_current() * 500 + g, txid_current() * 500 + g,
             (:n::bigint + g) % 100000007 * 7919 % 100000007, 2, true, substr(${KEY(":a")}, 17), ${KEY(":n::bigint + g")}, repeat('x', 390)::bytea
      FROM generate_series(1::bigint, 500) g RETURNING account, content_hash, id)
    INSERT INTO bare_identity SELECT * FROM fresh;
    COMMIT;`,
  ],
};

export async function pgbench(site, name, { seconds, keys, accounts }) {
  const [connections, rows, text] = BARE[name];
  const script = scratch("script-");
  writeFileSync(script, text);
  const flags = [
    "-n",
    "-Mprepared",
    `-c${connections}`,
    `-T${seconds}`,
    `-Dkeys=${keys}`,
    `-Daccounts=${accounts}`,
    "-f",
    script,
  ];
  return {
    connections,
    rate: rows * Number(/tps = ([\d.]+)/.exec(await run("pgbench", [...flags, site.url]))[1]),
  };
}
