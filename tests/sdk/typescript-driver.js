// Drives the TypeScript client, as driver.js describes.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { NothingHappened, Semel } from "../../clients/typescript/dist/index.js";

const clients = new Map();
const latestJobs = new Map();
const gates = new Map();

function kept(map, name, make) {
  if (!map.has(name)) map.set(name, make());
  return map.get(name);
}

const gate = (name) =>
  kept(gates, name, () => {
    const made = {};
    made.opened = new Promise((resolve) => (made.open = resolve));
    return made;
  });

const say = (job, event, facts) =>
  console.log(JSON.stringify({ id: job.id, event, at: Date.now(), ...facts }));

function make(kind) {
  const made = {};
  made.value = { date: new Date(), nan: NaN, cycle: made, opaque: 1n }[kind];
  return made;
}

async function follow(job, event, steps, claim) {
  const { fence, attempt, checkpoint } = claim;
  say(job, event, { fence, attempt, checkpoint });
  for (const step of steps ?? []) {
    if ("return" in step) return step.return;
    if (step.make) return (job.made = make(step.make));
    if (step.throw)
      throw (job.thrown = new { Error, NothingHappened }[step.throw](step.message ?? "It failed."));
    if (step.sleep) await sleep(step.sleep);
    if (step.gate) await gate(step.gate).opened;
    if ("save" in step) await claim.save(step.save).then(() => say(job, "saved"));
    if (step.aborted && !claim.signal.aborted) await once(claim.signal, "abort");
    if (step.aborted) say(job, "aborted");
  }
}

function tell({ event, method, actorId, key, attempt, elapsedMs, finding, code }) {
  const name = { method, actorId, key };
  say(latestJobs.get(method), "told", { what: event, name, attempt, elapsedMs, finding, code });
  if (event === "granted") throw new Error("The hook is broken.");
  return Promise.reject(new Error("The hook is broken."));
}

function perform(client, job) {
  const settings = { ...client, onEvent: client.onEvent && tell };
  const semel = kept(clients, JSON.stringify(client), () => new Semel(settings));
  latestJobs.set(job.options?.method, job);
  if (job.call !== "once" && job.call !== "wrap") return semel[job.call](job.options);
  const nextCheck = () => (job.checks.length > 1 ? job.checks.shift() : job.checks[0]);
  const check = job.checks && ((claim) => follow(job, "check", nextCheck(), claim));
  const work = (claim) => follow(job, "work", job.work, claim);
  if (job.call === "once") return semel.once({ ...job.options, check }, work);
  const options = { ...job.options, check };
  if (job.keyFrom) options.key = (args) => args[job.keyFrom];
  if (job.actorFrom) options.actorId = (args) => args[job.actorFrom];
  if (job.traceFrom) options.traceparent = (args) => args[job.traceFrom];
  return semel.wrap(options, (_, claim) => work(claim))(job.args);
}

async function report(client, job) {
  try {
    const value = await perform(client, job);
    say(job, "result", job.made && value === job.made ? { same: true } : { value });
  } catch (error) {
    const { name, code } = error;
    const result = error.result === job.made ? undefined : error.result;
    const more = code === "outcome_unknown" && { message: error.message, details: error.details };
    say(job, "error", {
      name,
      code,
      result,
      ...more,
      text: inspect(error),
      own: error === job.thrown,
    });
  }
}

process.removeAllListeners("warning");
process.on("warning", (warning) => /onEvent/.test(warning.message) || console.error(warning));

for await (const line of createInterface(process.stdin)) {
  const { open, client, jobs = [] } = JSON.parse(line);
  if (open) gate(open).open();
  for (const job of jobs) report(client, job);
}
