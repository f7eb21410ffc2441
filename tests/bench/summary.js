// What docs/performance.md shows of a run.
import { comparisons, WORKLOADS } from "./ratios.js";
import { fine, profileTable, table, whole } from "./report.js";

export function summary(machine, { rates, proxy, floods }) {
  const service = ["write", "replay", "pair", "dose", "batch"].map((workload) => {
    const [loaded, baseline] = [rates[`semel ${workload} 64`], rates[`baseline ${workload} 64`]];
    const times = [fine(rates[`semel ${workload} 1`].p50), fine(loaded.p99)];
    return [
      WORKLOADS[workload],
      whole(loaded.rate),
      baseline ? whole(baseline.rate) : "",
      ...times,
    ];
  });
  const neighbours = Object.entries(floods).map(([name, { alone, beside }]) => [
    name,
    fine(alone.p50),
    fine(beside.p50),
    `${beside.refused} of ${beside.calls}`,
  ]);
  const through = (name) => whole(proxy.loads[name].rate);
  return [
    machine,
    table(
      ["Over HTTP", "A second", "Node baseline", "A lone call, ms", "p99 under load, ms"],
      service,
    ),
    `A replica takes ${whole(rates["semel write 64"].megabytes)} MB under that load.\n` +
      `The proxy passes ${through("passing through")} requests a second through, where nginx passes ${through("nginx, passing through")}. ` +
      `With a key it takes ${through("first keyed requests")}, and replays ${through("replays")}.`,
    table(
      ["One tenant beside another's flood", "Alone, ms", "Beside it, ms", "Refused"],
      neighbours,
    ),
  ].join("\n\n");
}

export function comparison(machine, { release, clients }) {
  const rows = comparisons({ release, clients }).map((each) => [
    each.name,
    whole(each.ours.rate),
    each.other,
    whole(each.theirs.rate),
    `**${each.ratio.toFixed(2)}** (${each.low.toFixed(2)} to ${each.high.toFixed(2)})`,
    each.goal,
    each.costless?.toFixed(2) ?? "",
  ]);
  const workloads = ["write", "replay", "pair", "dose", "import"];
  return [
    machine,
    table(
      ["A second", "Semel", "Beside", "That", "Ratio", "Target", "If Semel cost nothing"],
      rows,
    ),
    `Of 10,000 Python jobs that start at once with a lease of 5 s, ${whole(clients["Python, all at once"].lost)} lose their claim.`,
    profileTable({
      clients,
      ours: Object.fromEntries(
        workloads.map((name) => [WORKLOADS[name], release[`build ${name}`]]),
      ),
    }),
  ].join("\n\n");
}

export function chart({ rates }) {
  const bars = [
    ["write", "insert"],
    ["replay", "read"],
  ].flatMap(([workload, statement]) => [
    [WORKLOADS[workload]],
    ["Semel", rates[`semel ${workload} 64`].rate, "#1a7f5a"],
    ["Node baseline", rates[`baseline ${workload} 64`].rate, "#c2703d"],
    ["pgbench, singly", rates[`${statement}, 1 to a statement`].rate, "#8a94a0"],
    ["pgbench, 32 at once", rates[`${statement}, 32 to a statement`].rate, "#8a94a0"],
  ]);
  const scale = 440 / Math.max(...bars.map(([, rate]) => rate ?? 0));
  const shapes = bars.map(([label, rate, colour], index) => {
    const y = 28 + index * 26;
    if (!rate)
      return `<text x="12" y="${y}" font-weight="bold">${label} a second, 64 connections</text>`;
    const width = Math.round(rate * scale);
    return `<text x="160" y="${y}" text-anchor="end">${label}</text><rect x="170" y="${y - 14}" width="${width}" height="18" fill="${colour}"/><text x="${176 + width}" y="${y}">${whole(rate)}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="690" height="284" font-family="sans-serif" font-size="13">\n<rect width="690" height="284" fill="white"/>\n${shapes.join("\n")}\n</svg>\n`;
}
