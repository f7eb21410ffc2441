// For a user's own tests: a Semel that is thrown away afterwards.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { dataOf } from "./answer.js";
import { body, member, naming } from "./bodies.js";
import { errorFor } from "./errors.js";
import { Semel } from "./semel.js";
import { settingsOf } from "./settings.js";
import { now, sleep } from "./time.js";
import { Transport } from "./transport.js";
import type { Entry, OnceOptions, SemelOptions } from "./types.js";

const START_MS = 60_000;
/** A check's "not done" waits for a whole lease. */
const LEASE_MS = 2000;

export type Lapse = Pick<OnceOptions, "method" | "actorId" | "key" | "onLapse" | "checkpoint">;

export interface TestSemel {
  readonly url: string;
  readonly token: string;
  /** A client of it, whose leases last for 2 s unless you say otherwise. */
  client(options?: SemelOptions): Semel;
  /** Leaves the key as if its holder had died. One that is at work on it loses its claim. */
  lapse(job: Lapse): Promise<void>;
  /** Stops it, and deletes its data. */
  stop(): Promise<void>;
}

const read = (file: string): string =>
  fs.existsSync(file) ? fs.readFileSync(file, "utf8").trim() : "";

function launch(program: string, folder: string): ChildProcess {
  const env = Object.entries(process.env).filter(
    ([name]) => !name.startsWith("SEMEL_") || name === "SEMEL_POSTGRES_BIN",
  );
  const log = fs.openSync(path.join(folder, "log"), "w");
  const flags = ["--data-dir", folder, "--listen", "127.0.0.1:0"];
  const child = spawn(program, ["dev", ...flags], {
    env: Object.fromEntries(env),
    stdio: ["ignore", log, log],
  });
  fs.closeSync(log);
  return child;
}

async function lapse(transport: Transport, job: Lapse): Promise<void> {
  const name = naming(job);
  const call = async (op: string, members = "") =>
    dataOf<Entry>(await transport.call(body(op, name + members), { patienceMs: START_MS }));
  const entry = await call("inspect");
  if (entry.state !== "absent") await call("invalidate", member("fence", entry.fence));
  const checkpoint = member("checkpoint", job.checkpoint ?? entry.checkpoint);
  await call(
    "claim",
    `,"leaseMs":1${member("onLapse", job.onLapse ?? entry.onLapse)}${checkpoint}`,
  );
  await sleep(5);
}

/** Runs `semel dev` in a temporary folder, with a PostgreSQL of its own. */
export async function startSemel({ program = "semel" } = {}): Promise<TestSemel> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "semel-"));
  const child = launch(program, folder);
  let ending: string | undefined;
  const ended = once(child, "exit").then(
    () => (ending = read(path.join(folder, "log"))),
    (error: Error) => (ending = `${error.message}. Install Semel, or name its program.`),
  );
  const end = () => void child.kill();
  process.once("exit", end);
  const stop = async () => {
    process.off("exit", end);
    end();
    await ended;
    fs.rmSync(folder, { recursive: true, force: true });
  };
  for (const deadline = now() + START_MS; !read(path.join(folder, "url")); await sleep(20)) {
    if (ending === undefined && now() < deadline) continue;
    await stop();
    throw errorFor("unavailable", `semel dev did not start: ${ending}`);
  }
  const access = { url: read(path.join(folder, "url")), token: read(path.join(folder, "token")) };
  const transport = new Transport(settingsOf(access));
  return {
    ...access,
    client: (options) => new Semel({ leaseMs: LEASE_MS, ...options, ...access }),
    lapse: (job) => lapse(transport, job),
    stop,
  };
}
