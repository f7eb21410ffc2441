// Every figure and target, as Markdown.
import { comparisons, WORKLOADS } from "./ratios.js";
import { BARE } from "./tools.js";

export const whole = (value) => Math.round(value).toLocaleString("en");
export const fine = (value) =>
  value >= 100 ? whole(value) : value.toPrecision(value >= 1 ? 3 : 2);
const exact = (value) => (value >= 100 ? whole(value) : value.toPrecision(3));
export const table = (head, rows) =>
  [head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");

function pipelineTargets({ loads, imports, roundTrips }, least, most) {
  const ratio = (figure, first, second) => loads[first][figure] / loads[second][figure];
  least(
    "Single doses to 1,000 accounts, 64 connections ÷ first writes",
    ratio("rate", "doses", "first writes"),
    0.35,
  );
  least(
    "Single doses with `Idempotency-Key` ÷ without",
    ratio("rate", "doses with the header", "doses"),
    0.6,
  );
  for (const [header, count] of Object.entries(roundTrips))
    most(`Round trips for one dose, ${header} the header`, count, 3);
  for (const what of ["reads", "doses"])
    most(
      `Other accounts' ${what}: p99 while one account is locked ÷ without`,
      ratio("p99", `${what}, one locked`, `${what}, none locked`),
      3,
    );
  most(
    "A dose by name with 2,000 medications ÷ with 20, by p50",
    ratio("p50", "dose by name, 2000 medications", "dose by name, 20 medications"),
    1.5,
  );
  most(
    "An import with 2,000 medications ÷ with 20, by time",
    imports[2000].seconds / imports[20].seconds,
    1.5,
  );
  most(
    "A JMAP `/changes` page with 100,000 doses ÷ with 100, by p50",
    ratio("p50", "/changes, 100000 doses", "/changes, 100 doses"),
    1.5,
  );
}

function exportTargets(exporting, most) {
  for (const [name, { 10000: small, 100000: large }] of Object.entries(exporting)) {
    most(`${name} export of 100,000 rows ÷ 10,000, by time`, large.seconds / small.seconds, 12);
    most(`${name} export of 100,000 rows: peak MB`, large.megabytes, 200);
  }
}

const exportTable = (exporting) =>
  table(
    ["Export", "Rows", "Seconds", "File MB", "Peak MB"],
    Object.entries(exporting).flatMap(([name, runs]) =>
      Object.entries(runs).map(([rows, run]) => [
        name,
        whole(rows),
        fine(run.seconds),
        whole(run.fileMegabytes),
        whole(run.megabytes),
      ]),
    ),
  );

function batchTargets(batches, least, most) {
  for (const workload of ["write", "replay"])
    least(
      `${WORKLOADS[workload]} in batches of 100 ÷ singly`,
      batches[`${workload}s, 100 to a batch`].rate / batches[`${workload}s, singly`].rate,
      2.5,
    );
  most(
    "Listing 100 unfinished entries among 1,000,000 finished ÷ among 1,000, by p50",
    batches["list among 1000000"].p50 / batches["list among 1000"].p50,
    1.25,
  );
}

function proxyTargets({ loads, downloadMegabytes }, least, most) {
  const ratio = (first, second) => loads[first].rate / loads[second].rate;
  least("Proxy: passing through ÷ nginx", ratio("passing through", "nginx, passing through"), 0.5);
  least(
    "Proxy: first keyed requests ÷ claim-then-put pairs",
    ratio("first keyed requests", "claim-then-put pairs"),
    0.6,
  );
  least("Proxy: replays ÷ `/idempotency` replays", ratio("replays", "/idempotency replays"), 0.8);
  most("Proxy: MB added by a 1 GB download to a slow reader", downloadMegabytes, 10);
}

function clientTargets(clients, most) {
  most("Claims lost among 10,000 Python jobs at once", clients["Python, all at once"].lost, 0);
  most(
    "The TypeScript client's lone job ÷ two plain requests, by p50",
    clients["Semel, a lone job"].p50 / clients["two plain requests"].p50,
    1.15,
  );
}

function pushTargets(push, most) {
  for (const what of ["long polls", "event streams"]) {
    const { p99, megabytes } = push[`${what}, an account and a token each`];
    most(`5,000 ${what}: ms from sending a write to hearing of it, p99`, p99, 250);
    most(`5,000 ${what}: peak MB`, megabytes, 200);
  }
}

function duplicateTargets(duplicates, most) {
  const ratios = Object.entries(duplicates)
    .filter(([name]) => name.endsWith("page"))
    .map(([name, { p50 }]) => p50 / duplicates[name.replace(/: .*/, ": list")].p50);
  most(
    "The slowest page of `/duplicates` with 100,000 doses ÷ a list page, by p50",
    Math.max(...ratios),
    3,
  );
}

function targets({
  duplicates,
  clients,
  peers,
  rates,
  release,
  growth,
  steady,
  account,
  importing,
  layouts,
  pipeline,
  batches,
  exporting,
  proxy,
  push,
  floods,
  signIn,
}) {
  const rows = [];
  const least = (name, value, goal) =>
    rows.push([name, `at least ${goal}`, exact(value), value >= goal ? "met" : "**missed**"]);
  const most = (name, value, goal) =>
    rows.push([name, `at most ${goal}`, exact(value), value <= goal ? "met" : "**missed**"]);
  if (rates) {
    const ratio = (name, figure) =>
      rates[`semel ${name}`][figure] / rates[`baseline ${name}`][figure];
    least("First writes, 64 connections ÷ baseline", ratio("write 64", "rate"), 7);
    least("Replays, 64 connections ÷ baseline", ratio("replay 64", "rate"), 11);
    for (const workload of ["write", "replay"]) {
      most(
        `${WORKLOADS[workload]}: p99 at 64 connections ÷ baseline`,
        ratio(`${workload} 64`, "p99"),
        0.333,
      );
      most(
        `${WORKLOADS[workload]}: p50 at one connection ÷ baseline`,
        ratio(`${workload} 1`, "p50"),
        1,
      );
    }
    most("Memory at 64 connections ÷ baseline", ratio("write 64", "megabytes"), 0.2);
    least(
      "First writes ÷ pgbench, one insert a transaction",
      rates["semel write 64"].rate / rates["insert, 1 to a statement"].rate,
      1,
    );
    least(
      "Doses in batches ÷ bare SQL",
      rates["semel batch 64"].rate / rates["doses, 500 to a transaction"].rate,
      0.333,
    );
  }
  if (peers)
    least(
      "Replays ÷ nginx answering a fixed reply of that size",
      peers["Semel, replays"].rate / peers["nginx, a fixed reply"].rate,
      0.6,
    );
  for (const { name, other, ratio, goal } of comparisons({ clients, release }))
    least(`${name} ÷ ${other}`, ratio, goal);
  for (const workload of growth ? ["write", "replay"] : [])
    least(
      `${WORKLOADS[workload]}: 1,000,000 entries ÷ 100,000`,
      growth[`${workload} 1000000`].rate / growth[`${workload} 100000`].rate,
      0.8,
    );
  if (steady) {
    const { samples } = steady;
    const peak = (part) => Math.max(...part.map((sample) => sample.tableMegabytes));
    most("Steady state: p99 ÷ p99 without sweeps", steady.swept.p99 / steady.unswept.p99, 2);
    most(
      "Steady state: seconds that sweeps are behind, at the end",
      samples.at(-1).secondsBehind,
      5,
    );
    most(
      "Steady state: peak table size ÷ peak in the first two thirds",
      peak(samples) / peak(samples.slice(0, Math.ceil((samples.length * 2) / 3))),
      1.1,
    );
  }
  for (const name of account ? ["write", "page"] : [])
    most(
      `A ${name} with 100,000 doses ÷ with 100, by p50`,
      account[`${name} 100000`].p50 / account[`${name} 100`].p50,
      1.25,
    );
  for (const [name, runs] of Object.entries(layouts ?? {})) {
    most(`${name}: 100,000 rows ÷ 10,000, by time`, runs[100000].seconds / runs[10000].seconds, 12);
    most(`${name}: peak MB for 100,000 rows`, runs[100000].megabytes, 200);
  }
  if (importing) {
    most(
      "Import of 100,000 rows ÷ 10,000, by time",
      importing[100000].seconds / importing[10000].seconds,
      12,
    );
    most("Import of 100,000 rows: peak MB", importing[100000].megabytes, 200);
  }
  if (pipeline) pipelineTargets(pipeline, least, most);
  if (duplicates) duplicateTargets(duplicates, most);
  if (exporting) exportTargets(exporting, most);
  if (batches) batchTargets(batches, least, most);
  if (clients) clientTargets(clients, most);
  if (signIn) {
    const [jwt, token] = Object.values(signIn);
    least("Doses under a JWT ÷ under a token", jwt.rate / token.rate, 0.9);
  }
  if (proxy) proxyTargets(proxy, least, most);
  if (push) pushTargets(push, most);
  for (const [name, { alone, beside }] of Object.entries(floods ?? {})) {
    most(`Another tenant, ${name} ÷ alone, by p50`, beside.p50 / alone.p50, 10);
    most(`Another tenant, ${name}: 503s`, beside.refused, 0);
  }
  return table(["Measure", "Target", "Result", ""], rows);
}

const HEAD = ["A second", "p50 ms", "p99 ms", "Memory MB"];
const cells = ({ rate, p50, p99, megabytes, refused, failed }) => [
  whole(rate) +
    (refused ? ` (${whole(refused)} × 503)` : "") +
    (failed ? ` (${whole(failed)} calls failed)` : ""),
  fine(p50),
  fine(p99),
  whole(megabytes),
];
const listed = (title, results) =>
  table(
    [title, ...HEAD],
    Object.entries(results).map(([name, figures]) => [name, ...cells(figures)]),
  );

function ratesTables(rates) {
  const rows = Object.entries(WORKLOADS).flatMap(([workload, title]) =>
    [1, 64, 1000].flatMap((connections) =>
      ["Semel", "baseline"].flatMap((name) => {
        const figures = rates[`${name.toLowerCase()} ${workload} ${connections}`];
        return figures ? [[title, whole(connections), name, ...cells(figures)]] : [];
      }),
    ),
  );
  const bare = Object.keys(BARE).map((name) => [
    name,
    rates[name].connections,
    whole(rates[name].rate),
  ]);
  return [
    table(["Workload", "Connections", "Server", ...HEAD], rows),
    table(["pgbench", "Connections", "Rows a second"], bare),
  ];
}

export function profileTable(groups) {
  const parts = {
    load: "wrk or the client",
    kernel: "Semel, in the kernel",
    loop: "Its event loop",
    workers: "Its workers",
    database: "Database",
    idle: "Idle",
    stolen: "Taken by the host",
    all: "In all",
  };
  const rows = Object.values(groups)
    .flatMap((part) => Object.entries(part ?? {}))
    .filter(([, figures]) => figures.all)
    .map(([name, figures]) => [
      name,
      ...Object.keys(parts).map((part) => figures[part].toFixed(1)),
    ]);
  return (
    rows.length && table(["Processor µs for one call, job or row", ...Object.values(parts)], rows)
  );
}

export function markdown(machine, results) {
  const { rates, release, growth, steady, account, importing, pipeline, batches, proxy } = results;
  const sizes = steady?.samples
    .filter(({ at }) => at % 30 === 0)
    .map(({ at, tableMegabytes }) => `${whole(tableMegabytes)} MB at ${at} s`);
  const imports = Object.entries(importing ?? {}).map(([rows, run]) => [
    whole(rows),
    fine(run.seconds),
    whole(run.megabytes),
    fine(run.claimP50),
    fine(run.claimMax),
  ]);
  const sections = [
    machine,
    targets(results),
    profileTable({ peers: results.peers, clients: results.clients, release }),
    ...(rates ? ratesTables(rates) : []),
    results.peers && listed("Other settings, 64 connections", results.peers),
    release && listed("This build and the last release, 64 connections", release),
    results.signIn && listed("One account, 64 connections", results.signIn),
    growth && listed("Growth: workload and entries", growth),
    steady &&
      `${listed("Steady state", { "without sweeps": steady.unswept, "with sweeps": steady.swept })}\n\nTable and indexes: ${sizes.join(", ")}.`,
    account && listed("One account: request and doses", account),
    importing &&
      table(
        ["Rows imported", "Seconds", "Peak MB", "Claims meanwhile: p50 ms", "Slowest ms"],
        imports,
      ),
    results.layouts &&
      table(
        ["Layout", "Rows", "Seconds", "Seconds for the same file again", "Peak MB"],
        Object.entries(results.layouts).flatMap(([name, runs]) =>
          Object.entries(runs).map(([rows, run]) => [
            name,
            whole(rows),
            fine(run.seconds),
            fine(run.again),
            whole(run.megabytes),
          ]),
        ),
      ),
    pipeline && listed("Record writes", pipeline.loads),
    pipeline &&
      table(
        ["Medications", "Seconds to import 20,000 rows"],
        Object.entries(pipeline.imports).map(([count, { seconds }]) => [
          whole(count),
          fine(seconds),
        ]),
      ),
    results.duplicates && listed("The review queue, 100,000 doses", results.duplicates),
    results.exporting && exportTable(results.exporting),
    batches && listed("Batches and lists of claims", batches),
    results.clients &&
      table(
        ["One process", "Jobs a second", "p50 ms"],
        Object.entries(results.clients).map(([name, { rate, p50 }]) => [
          name,
          whole(rate),
          p50 ? fine(p50) : "",
        ]),
      ),
    proxy && listed("Proxy mode, 64 connections", proxy.loads),
    results.push &&
      table(
        ["5,000 waiting clients", "p50 ms", "p99 ms", "Peak MB"],
        Object.entries(results.push).map(([name, { p50, p99, megabytes }]) => [
          name,
          fine(p50),
          fine(p99),
          whole(megabytes),
        ]),
      ),
  ];
  return sections.filter(Boolean).join("\n\n");
}
