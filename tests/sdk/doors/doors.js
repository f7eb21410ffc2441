// Each way of calling Semel, as doors.test.js uses it. Nothing but the lease is set.
//
// `deliver(trial, {cents, isFirst})` starts one delivery of the trial's job. It resolves to:
//   ended         resolves to "done", or to the text of the failure
//   signal(name)  signals the process that holds the key
//   cutOff()      makes Semel unreachable for it, until the function that it returns is called
//   loseAnswer()  has the answer lost that tells the caller of its result
import { spawn } from "node:child_process";
import { Link } from "../../support/link.js";
import { bytesOf, connect, keyed, readAnswer, startProxy } from "../../support/proxy.js";
import { binary, root, Site } from "../../support/semel.js";
import { outcomeOf } from "../examples.js";
import { python, pythonEnv } from "../python.js";
import { Relay } from "../relay.js";

export const LEASE_MS = 3000;
const WORKERS = `${root}/tests/sdk/doors`;
/** Optimising fetch's parser would cost more than all else that a worker does. */
const NODE = [process.execPath, "--liftoff-only"];

const running = new Set();
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));

const aProcess =
  (commandOf) =>
  async (trial, { cents, isFirst }) => {
    const relay = await Relay.open(trial.replica.url);
    if (isFirst && trial.mishap.losesGrant) relay.spoil("claim", "lose", 1);
    const env = { ...process.env, ...pythonEnv, SEMEL_URL: relay.url, SEMEL_TOKEN: trial.token };
    const [program, ...args] = commandOf(trial, cents);
    const child = spawn(program, args, {
      env: { ...env, no_proxy: "*" },
      stdio: ["ignore", "pipe", "pipe"],
    });
    running.add(child);
    trial.t.after(() => (child.kill("SIGKILL"), relay.close()));
    return {
      ended: outcomeOf(child).then(({ code, stderr }) =>
        code === 0 ? "done" : `${code} ${stderr}`,
      ),
      signal: (name) => child.kill(name),
      cutOff: () => (relay.spoil("*", "cut"), () => relay.mend()),
      loseAnswer: () => relay.spoil("put", "lose", 1),
    };
  };

const aWorker = (command, file) =>
  aProcess(({ name, provider, checks, timeoutMs }, cents) => {
    const job = { ...name, args: { cents }, leaseMs: LEASE_MS };
    return [...command, `${WORKERS}/${file}`, JSON.stringify({ job, provider, checks, timeoutMs })];
  });

function semelRun({ name, provider, checks, timeoutMs }, cents) {
  const script = `curl -sf ${provider}/quote && curl -sf -m ${timeoutMs / 1000} -d ${cents} ${provider}/charge`;
  // Without these, curl's timeout or lost answer is the command's result, and no check is asked.
  const check = ["--unknown-exit", "28,52,56", "--check", `curl -sf ${provider}/charge || exit 1`];
  const job = ["--method", name.method, "--actor", name.actorId, "--key", name.key];
  const flags = [...job, "--lease-ms", `${LEASE_MS}`, ...(checks ? check : [])];
  return [binary, "run", ...flags, "--", "sh", "-c", script];
}

/** The proxy's timeout is its lease too. */
export const proxyTo = (site, upstream) =>
  startProxy(site, upstream, ["--proxy-timeout-ms", `${LEASE_MS}`]);

/** A replica that a mishap may befall. */
async function ownProxy({ t, site, upstream }) {
  const link = await Link.open(site.url);
  const linked = Object.assign(new Site(link.url, site.keyring), { tenant: site.tenant });
  const replica = await proxyTo(linked, upstream);
  t.after(async () => (await replica.kill(), link.close()));
  const mend = () => link.server.listen(link.port, "127.0.0.1");
  return { ...replica, cutOff: () => (link.close(), mend) };
}

async function throughProxy(trial, { cents, isFirst }) {
  const replica = isFirst && trial.mishap.harmsHolder ? await ownProxy(trial) : trial.replica;
  const { key } = trial.name;
  const { socket, reader } = connect(replica.proxy);
  socket.write(bytesOf(keyed(`/${key}/charge`, { key, body: JSON.stringify({ cents }) })));
  const ended = readAnswer(reader).then(({ status, code }) => {
    socket.destroy();
    return status === 200 ? "done" : `${status} ${code}`;
  });
  return {
    ended,
    signal: replica.signal,
    cutOff: replica.cutOff,
    loseAnswer: () => socket.destroy(),
  };
}

const CHARGE = { method: "charge", actorId: "shop" };

/** Where a door has no check of its own, `result` is what the test resolves an entry with. */
export const DOORS = {
  "the TypeScript client": { ...CHARGE, deliver: aWorker(NODE, "worker.mjs") },
  "the Python client": { ...CHARGE, deliver: aWorker([python], "worker.py") },
  "semel run": { ...CHARGE, deliver: aProcess(semelRun), keepsFailures: true },
  "the proxy": {
    method: "proxy",
    actorId: "proxy",
    deliver: throughProxy,
    isOneRequest: true,
    result: { status: 200, body: "paid" },
  },
  "plain HTTP": { ...CHARGE, deliver: aWorker(NODE, "plain.mjs"), result: "paid" },
};
