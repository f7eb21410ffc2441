// Where the machine's processor time goes during a measurement, from the kernel's accounts.
import { readdirSync, readFileSync } from "node:fs";

const TICK_US = 10000;
const DATABASES = ["postgres", "redis-server"];
const LOOPS = ["nginx", "api", "proxy"];

/** Nothing for a process that has just ended. */
function readTicks(path) {
  try {
    const [, name, rest] = /\((.*)\) (.*)/.exec(readFileSync(`${path}/stat`, "utf8"));
    const [user, kernel] = rest.split(" ").slice(11, 13).map(Number);
    return { name, user, kernel };
  } catch {
    return {};
  }
}

/** `stolen` is time in which a virtual machine's host ran something else. */
export function machineTicks() {
  const parts = readFileSync("/proc/stat", "utf8").split(/\s+/).slice(1, 9).map(Number);
  const [, , , idle, awaitingDisk, , , stolen] = parts;
  return { idle: idle + awaitingDisk, stolen, all: parts.reduce((sum, part) => sum + part) };
}

/** By process or thread and by its part, so that one that ends meanwhile is not subtracted. */
function sample(pid) {
  const ticks = new Map();
  for (const id of readdirSync("/proc").filter(Number)) {
    const { name, user, kernel } = readTicks(`/proc/${id}`);
    if (DATABASES.includes(name)) ticks.set(`database ${id}`, user + kernel);
  }
  for (const id of pid ? readdirSync(`/proc/${pid}/task`) : []) {
    const { name, user, kernel } = readTicks(`/proc/${pid}/task/${id}`);
    const part = LOOPS.includes(name) ? "loop" : "workers";
    if (name) ticks.set(`${part} ${id}`, user).set(`kernel ${id}`, kernel);
  }
  return new Map([...ticks, ...Object.entries(machineTicks())]);
}

/** Adds microseconds for each call to a measurement's figures. `load` is whatever else ran. */
export const profiled = (server, measure) => async () => {
  const before = sample(server.pid);
  const figures = await measure();
  const perTick = TICK_US / (figures.requests ?? figures.jobs);
  const spent = { all: 0, loop: 0, kernel: 0, workers: 0, database: 0, idle: 0, stolen: 0 };
  for (const [name, ticks] of sample(server.pid))
    spent[name.split(" ")[0]] += (ticks - (before.get(name) ?? 0)) * perTick;
  const { all, ...parts } = spent;
  const load = Object.values(parts).reduce((rest, part) => rest - part, all);
  return { ...figures, ...spent, load };
};
