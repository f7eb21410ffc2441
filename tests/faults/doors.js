// The ways in which users run a job, all on default settings. Each is `(job) => isDone`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { python as interpreter, pythonEnv } from "../sdk/python.js";
import { client, root, until } from "../support/semel.js";
import { EFFECTS_PATH } from "./provider.js";

// After a recovery a job with a check waits for two of its leases, which by default would idle a trial.
const DEFAULT_WAIT_MS = 120000;
const SHORT_LEASE_MS = 3000;

function open(t, checkout, { running: replicas, token, site: { program } }) {
  const envOf = (index) => ({
    ...process.env,
    SEMEL_URL: replicas[index].url,
    SEMEL_TOKEN: token,
    ...pythonEnv,
    PYTHONPATH: `${checkout}/clients/python/src`,
    CHECKOUT: checkout,
  });
  const children = [];
  t.after(() => children.forEach((child) => child.kill("SIGKILL")));

  function worker(command, file, index) {
    const stdio = ["pipe", "pipe", "inherit"];
    const child = spawn(command, [`${root}/tests/faults/${file}`], {
      env: envOf(index),
      stdio,
    });
    children.push(child);
    const waiting = [];
    createInterface(child.stdout).on("line", (line) => {
      const { id, isDone } = JSON.parse(line);
      waiting[id](isDone);
    });
    return (job) =>
      new Promise((resolve) =>
        child.stdin.write(`${JSON.stringify({ ...job, id: waiting.push(resolve) - 1 })}\n`),
      );
  }

  async function run({ key, url, checks, leaseMs }) {
    const curl = `curl --silent --noproxy '*' --write-out '%{http_code}' "$PROVIDER"`;
    const check = checks ? ["--check", `test "$(${curl})" = 200`] : [];
    const lease = leaseMs ? ["--lease-ms", leaseMs] : [];
    const words = ["run", "--key", key, ...check, ...lease, "--", "sh", "-c", `${curl} -X POST`];
    const child = spawn(program, words, { env: { ...envOf(0), PROVIDER: url }, stdio: "ignore" });
    children.push(child);
    return (await once(child, "exit"))[0] === 0;
  }

  async function proxy({ key, url }) {
    const headers = { "idempotency-key": key, host: "shop.test", "x-call": new URL(url).search };
    return (
      (await client(replicas[1].proxy, "shopper")("POST", EFFECTS_PATH, {}, headers)).status === 201
    );
  }

  const [typescript, python] = [worker("node", "door.js", 0), worker(interpreter, "door.py", 1)];
  return [
    { name: "typescript", send: typescript },
    { name: "typescript-checked", send: typescript, checks: true },
    { name: "python", send: python },
    { name: "python-checked", send: python, checks: true },
    { name: "run-checked", send: run, checks: true },
    { name: "proxy", send: proxy },
  ];
}

/** A wave is one job for each door. */
export function openDoors(t, checkout, replicas, provider) {
  const doors = open(t, checkout, replicas);
  const leases = new Map();
  function send({ name, send, checks = false }, wave) {
    const key = `${name}-${wave}`;
    const wouldIdle = checks && Date.now() < provider.rollbacks.at(-1)?.ended + DEFAULT_WAIT_MS;
    if (!leases.has(key)) leases.set(key, wouldIdle ? SHORT_LEASE_MS : undefined);
    return send({ key, url: provider.urlOf(key), checks, leaseMs: leases.get(key) });
  }
  async function deliver(door, wave) {
    await until(() => send(door, wave), `${door.name}-${wave}`);
    provider.done.add(`${door.name}-${wave}`);
  }
  return {
    deliver: (wave) => Promise.all(doors.map((door) => deliver(door, wave))),
    /** These may be left in progress for a lease, and then unknown. Nobody waits for that. */
    race: (wave) => doors.forEach((door) => send(door, wave)),
  };
}
