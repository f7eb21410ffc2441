// The comparisons with Powertools and with the last release, round by round.
import os from "node:os";
import { median } from "./tools.js";

export const WORKLOADS = {
  write: "First writes",
  replay: "Replays",
  pair: "Claim-then-put pairs",
  dose: "Single doses",
  batch: "Doses in batches of 500",
  import: "Imported rows",
};
/** With fewer rounds, no two of them hold the median with 95% confidence. */
export const FEWEST_ROUNDS = 6;
const OVER_RELEASE = { write: 1.25, replay: 1.25, pair: 1.5, dose: 0.9, import: 2 };
const OVER_POWERTOOLS = { "first jobs": 1, replays: 2 };

/** The median of the rounds' ratios, and the two between which it lies with 95% confidence. */
function ratioOf(ours, theirs) {
  const ratios = ours.rates.map((rate, round) => rate / theirs.rates[round]).sort((a, b) => a - b);
  const beyond = Math.max(0, Math.round((ratios.length - 1.96 * Math.sqrt(ratios.length)) / 2) - 1);
  return { ratio: median(ratios), low: ratios[beyond], high: ratios.at(-1 - beyond) };
}

/** An estimate of the gain if the loop and the workers took no time outside the kernel. It takes
 * the idle share as given, and that one transaction can keep only one backend busy. */
function room({ all, idle, stolen, loop, workers, database }, isOneTransaction) {
  const busy = all - idle - stolen;
  const ofBackend = isOneTransaction ? all / os.availableParallelism() / database : Infinity;
  return Math.min(busy / (busy - loop - workers), ofBackend);
}

export function comparisons({ clients, release }) {
  const found = [];
  const add = (name, ours, other, theirs, goal, gain) => {
    const ratios = ratioOf(ours, theirs);
    found.push({
      name,
      ours,
      other,
      theirs,
      goal,
      ...ratios,
      costless: gain && gain * ratios.ratio,
    });
  };
  for (const [what, goal] of Object.entries(clients ? OVER_POWERTOOLS : {})) {
    const [ours, theirs] = [clients[`Semel, ${what}`], clients[`Powertools, ${what}`]];
    add(`The TypeScript client's ${what}`, ours, "Powertools on Redis", theirs, goal, room(ours));
  }
  if (clients) {
    const [ours, theirs] = [clients["Python, first jobs"], clients["Semel, first jobs"]];
    add("The Python async client's first jobs", ours, "The TypeScript client", theirs, 0.33);
  }
  for (const [name, goal] of Object.entries(release ? OVER_RELEASE : {})) {
    const [ours, theirs] = [release[`build ${name}`], release[`release ${name}`]];
    add(WORKLOADS[name], ours, "The last release", theirs, goal, room(ours, name === "import"));
  }
  return found;
}
