// An idle replica leaves the database alone, and still notices what it must.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Site, until } from "../support/semel.js";

test("an idle replica sends nothing, yet shows a new key and reconnects at once", async (t) => {
  const site = await Site.fresh();
  const replica = await site.serve("--sweep=false");
  t.after(() => replica.stop());
  const watcher = async (key) => {
    const [row] = await site.sql(`SELECT pid, state_change::text FROM pg_stat_activity
      WHERE datname = current_database() AND application_name = 'semel sealing with ${key}'`);
    return row;
  };
  await until(() => watcher(site.firstKey), "the label");
  const moments = new Set();
  await sleep(1000);
  for (let sample = 0; sample < 10; sample++, await sleep(300))
    moments.add((await watcher(site.firstKey)).state_change);
  assert.ok(moments.size <= 3, `it ran statements before ${moments.size} of 10 samples`);

  // Both well before its next regular look.
  const key = await site.semel("keys", "add");
  await site.semel("keys", "activate", key);
  const { pid } = await until(() => watcher(key), "the new label", 7000);
  await site.sql(`SELECT pg_terminate_backend(${pid})`);
  await until(async () => ((await watcher(key))?.pid ?? pid) !== pid, "a new connection", 7000);
});
