import { readFileSync, writeFileSync } from "node:fs";
import os from "node:os";
import { parseArgs } from "node:util";
import { query, root } from "../support/semel.js";
import { batches } from "./batches.js";
import { clients } from "./clients.js";
import { duplicates } from "./duplicates.js";
import { exporting } from "./export.js";
import { floods } from "./floods.js";
import { layouts } from "./layouts.js";
import { account, growth, importing, rates, release, steady } from "./parts.js";
import { peers } from "./peers.js";
import { pipeline } from "./pipeline.js";
import { machineTicks } from "./profile.js";
import { proxy } from "./proxy.js";
import { push } from "./push.js";
import { FEWEST_ROUNDS } from "./ratios.js";
import { markdown } from "./report.js";
import { signIn } from "./sign-in.js";
import { chart, comparison, summary } from "./summary.js";

const PARTS = {
  rates,
  peers,
  release,
  growth,
  steady,
  account,
  import: importing,
  layouts,
  pipeline,
  duplicates,
  export: exporting,
  batches,
  clients,
  proxy,
  push,
  floods,
  "sign-in": signIn,
};
const number = (fallback) => ({ type: "string", default: String(fallback) });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    publish: { type: "boolean" },
    seconds: number(3),
    rounds: number(3),
    pairs: number(31),
    "steady-seconds": number(240),
  },
});
const options = {
  seconds: Number(values.seconds),
  rounds: Number(values.rounds),
  pairs: Math.max(Number(values.pairs), FEWEST_ROUNDS),
  steadySeconds: Number(values["steady-seconds"]),
};
const ROUNDS = `${options.rounds} rounds of ${options.seconds} s`;
const PAIRS = `${options.pairs} short rounds`;
/** The blocks of docs/performance.md. Each is rewritten if all of its parts have been measured. */
const BLOCKS = {
  figures: { needs: ["rates", "proxy", "floods"], write: summary, rounds: ROUNDS },
  comparison: { needs: ["release", "clients"], write: comparison, rounds: PAIRS },
};
const published = Object.values(BLOCKS).flatMap(({ needs }) => needs);
const parts = new Set(values.publish && !positionals.length ? published : positionals);

// A new cluster has to create each WAL segment as it gets there, which one that has been running
// does not. Going through them once lets PostgreSQL recycle them, for every contender alike.
const NEXT_SEGMENT = "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal();";
for (const statement of [NEXT_SEGMENT.repeat(64), "CHECKPOINT"])
  await query(process.env.SEMEL_TEST_ADMIN_URL, statement);

const atStart = machineTicks();
const results = {};
for (const name of parts.size ? parts : Object.keys(PARTS)) {
  console.error(`measuring ${name}`);
  results[PARTS[name].name] = await PARTS[name](options);
}

const atEnd = machineTicks();
const stolenPercent = (100 * (atEnd.stolen - atStart.stolen)) / (atEnd.all - atStart.all);

const [{ server_version: version }] = await query(
  process.env.SEMEL_TEST_ADMIN_URL,
  "SHOW server_version",
);
const machine = (rounds) =>
  `Measured on ${os.availableParallelism()} cores of an ${os.cpus()[0].model.trim()} with ${Math.round(os.totalmem() / 2 ** 30)} GiB, ` +
  `PostgreSQL ${version.split(" ")[0]} and Node ${process.versions.node}. Medians of ${rounds}. ` +
  `The machine's host took ${stolenPercent.toFixed(1)}% of its processor time.`;
console.log(markdown(machine(`${ROUNDS}, and of ${PAIRS} beside others`), results));
for (const [name, { needs, write, rounds }] of Object.entries(values.publish ? BLOCKS : {})) {
  if (!needs.every((part) => parts.has(part))) continue;
  const page = `${root}/docs/performance.md`;
  writeFileSync(
    page,
    readFileSync(page, "utf8").replace(
      new RegExp(`(<!-- ${name} -->\n)[^]*?(<!-- end -->)`),
      (_, open, close) => `${open}${write(machine(rounds), results)}\n${close}`,
    ),
  );
}
if (values.publish && results.rates) writeFileSync(`${root}/docs/performance.svg`, chart(results));
