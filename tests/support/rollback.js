// Ways for a database to go back, and for its clock to jump.
import assert from "node:assert/strict";
import { existsSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { answers, Cluster, ownFolder } from "./cluster.js";
import { run, scratch, until } from "./semel.js";

export async function dump(site) {
  const path = scratch("dump-");
  await run("pg_dump", ["--format=custom", `--file=${path}`, site.url]);
  return path;
}

/** Over the site's own tables, whoever is using them. Their locks may deadlock with its own. */
export const restore = (site, path) =>
  until(
    () =>
      run("pg_restore", ["--clean", "--single-transaction", "--dbname", site.url, path]).then(
        () => true,
        (error) => assert.match(error.message, /deadlock/),
      ),
    "the restore",
  );

export const recover = async (site) => JSON.parse(await site.semel("recover"));

/** A standby that has all of the primary so far, and gets no more until it is started. */
export async function standbyOf(primary) {
  const standby = await Cluster.create();
  await standby.follow(primary);
  return standby;
}

/** Crashes the primary, and promotes the standby at the same address. */
export async function failOver(primary, standby) {
  await primary.discard();
  Object.assign(standby, { port: primary.port, url: primary.url });
  await standby.start();
  await standby.sql("SELECT pg_promote()");
  await until(() => answers(standby.url, "SELECT WHERE NOT pg_is_in_recovery()"), "the promotion");
  return standby;
}

/** A cluster with that `env` has a clock that `shift(seconds)` sets apart from this host's. */
export function shiftableClock(reading = { FAKETIME_NO_CACHE: "1" }) {
  const library = readdirSync("/usr/lib")
    .map((folder) => `/usr/lib/${folder}/faketime/libfaketime.so.1`)
    .find(existsSync);
  assert.ok(library, "these tests need libfaketime");
  const path = `${ownFolder()}/clock`;
  const shift = (seconds) => {
    writeFileSync(`${path}.new`, `${seconds < 0 ? "" : "+"}${seconds}\n`, { mode: 0o644 });
    renameSync(`${path}.new`, path);
  };
  shift(0);
  const env = {
    LD_PRELOAD: library,
    FAKETIME_TIMESTAMP_FILE: path,
    ...reading,
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
  };
  return { shift, env };
}

export const clusterWithClock = async () =>
  Object.assign(await Cluster.create(), shiftableClock()).initialise();
