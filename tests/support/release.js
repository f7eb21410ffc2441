// The releases, built from this repository's history and kept under build/.
import { test } from "node:test";
import { client, root, run, Site, unique } from "./semel.js";

export const RELEASES = ["0.1.0", "0.2.0"];

/** Resolves to the path of that release's binary. */
export const buildRelease = (version = RELEASES.at(-1), ...buildType) =>
  run(`${root}/scripts/build-released`, [version, ...buildType]);

/**
 * Tests of what a release stored. Each of `cases`, by its name, is given `{old, upgrade}`. It writes
 * through `old(actor, token)`, a client of the release, and awaits `upgrade()`. Once all have, the
 * release stops and this build migrates, and each in turn goes on with `{current, site, replica}`.
 * Without an actor, both clients act for one that is the case's own.
 */
export const testAcrossUpgrade = (version, cases) =>
  test(`what ${version} stored`, (t) => runAcrossUpgrade(t, version, cases));

async function runAcrossUpgrade(t, version, cases) {
  const released = await Site.fresh(undefined, await buildRelease(version));
  const admin = await released.token();
  const older = await released.serve();
  const waiting = [];
  for (const [name, body] of Object.entries(cases)) {
    const own = unique("actor-");
    const clientsOf =
      (replica) =>
      (actor = own, token = admin) =>
        client(replica, token, actor);
    let resume, pause;
    const paused = new Promise((resolve) => (pause = resolve));
    const upgrade = () => (pause(), new Promise((resolve) => (resume = resolve)));
    const done = body({ old: clientsOf(older), upgrade, released, actorId: own });
    await Promise.race([paused, done.catch(() => {})]);
    waiting.push({ name, done, resume, clientsOf });
  }
  await older.stop();
  const site = Object.assign(new Site(released.url, released.keyring), { tenant: released.tenant });
  const replica = await site.serve();
  t.after(() => replica.stop());
  for (const { name, done, resume, clientsOf } of waiting)
    await t.test(name, () => (resume?.({ current: clientsOf(replica), site, replica }), done));
}
