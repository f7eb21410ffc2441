// Key rotation as an operator does it.
import assert from "node:assert/strict";
import { until } from "./semel.js";

export const activateNewKey = async (site) =>
  site.semel("keys", "activate", await site.semel("keys", "add"));

/** Reseals and retires, and again for as long as `retire` asks for that. */
export async function retireOldKeys(site) {
  const oldest = async () => /^(\w+) standby/m.exec(await site.semel("keys", "list"))?.[1];
  for (let key, refused = 0; (key = await oldest());) {
    await site.semel("reseal");
    const { code, stderr } = await site.attempt("keys", "retire", key);
    if (code) assert.match(stderr, /still seals/);
    assert.ok(!code || ++refused < 5, stderr);
  }
}

export async function rotate(site) {
  await activateNewKey(site);
  await retireOldKeys(site);
}

/**
 * A whole rotation, while `link` holds back transactions that have sealed cells. They go on once
 * the rotation has ended or waits for them. `sql` runs a statement on the primary.
 */
export async function rotateBeside(site, link, sql = site.sql) {
  let ended = false;
  const waits = async () =>
    (
      await sql(`SELECT FROM pg_locks JOIN pg_database ON oid = database
                 WHERE datname = current_database() AND relation = 'record'::regclass
                   AND NOT granted AND mode = 'AccessExclusiveLock'`)
    ).length;
  await Promise.all([
    rotate(site).finally(() => (ended = true)),
    until(() => ended || waits(), "the rotation").then(() => link.mend()),
  ]);
}

export async function cellsUnder(site, key) {
  const cells = ["envelope", "record", "token", "secret", "history", "carer", "listed_account"].map(
    (name) => `SELECT cell FROM ${name}`,
  );
  cells.push("SELECT label FROM envelope", "SELECT label FROM history");
  const [{ count }] = await site.sql(`SELECT count(*)::int FROM (${cells.join(" UNION ALL ")}) cells
                                      WHERE substring(cell FROM 1 FOR 5) = '\\x01${key}'`);
  return count;
}
