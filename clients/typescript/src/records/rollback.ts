// Replaces the copy from before a rollback with the server's, and makes entries of what was lost.
import { Comparison, type Lost, mergeInto } from "./comparison.js";
import { shownRow } from "./display.js";
import { unplanned } from "./plan.js";
import type { Version } from "./sending.js";
import { type Copy, type Entry, inOrder, newUuid, type Row, type State } from "./state.js";
import { strengthsOf, strengthUpdates } from "./strengths.js";
import type { Action, Fields } from "./types.js";

/** What is deleted last cannot take along a record that had been unmerged from it. */
const ORDER: Action[] = ["create", "restore", "unmerge", "update", "merge", "delete"];

function recreate(record: Fields): Lost[] {
  const [first, ...later] = strengthsOf(record);
  if (!later.length) return [{ action: "create", seen: record }];
  const seen = { ...record, dose: first!.dose ?? undefined, doseSince: undefined };
  return [{ action: "create", seen }, ...strengthUpdates(seen, later)];
}

function forMissing(old: Copy, mine: Row): Lost[] {
  const seen = shownRow(old, mine);
  if (!mine.deleted) return recreate(seen);
  const hidden = mine.hidden && old.localise(mine.hidden);
  if (hidden)
    return [...recreate(hidden), { ...mergeInto(seen.mergedInto!, hidden), comparedAt: 0 }];
  // The tombstone keeps a device that is further behind from bringing the record back.
  if (!seen["name"]) return [{ action: "delete", seen }];
  // A medication's doses need its name.
  const named = { ...seen, deleted: undefined, mergedInto: undefined };
  return [
    { action: "create", seen: named, isOwn: true },
    { action: "delete", seen: named },
  ];
}

/** Puts what the server has lost at the front of the outbox, and takes the server's copy. */
export function recover(state: State, fresh: Copy, histories: Map<string, Version[]>): void {
  const old = state.copy;
  const rows = [...old.rows.values()].sort((a, b) => a.record.version - b.record.version);
  const lost: Omit<Entry, "order">[] = [];
  for (const mine of rows) {
    const { kind, key } = mine;
    const comparison = new Comparison(old, fresh, mine, histories.get(key) ?? []);
    const comparedAt = fresh.rows.get(key)?.record.version;
    for (const entry of comparedAt ? comparison.entries() : forMissing(old, mine))
      lost.push({ comparedAt, ...entry, kind, key, id: newUuid(), afterRollback: true });
    const guard = comparison.guard();
    if (guard) state.guards.set(key, guard);
  }
  const rank = ({ kind, action }: Omit<Entry, "order">) =>
    (kind === "medication" ? 0 : ORDER.length) + ORDER.indexOf(action);
  // Nothing can be merged into a hidden record, so a chain is merged from its far end.
  const depth = ({ action, key }: Omit<Entry, "order">) =>
    action === "merge" ? old.chainOf(key).length : 0;
  lost.sort((a, b) => rank(a) - rank(b) || depth(b) - depth(a));
  // Their requests may name ids and versions that are lost. A verdict without one is a recovery's.
  const waiting = inOrder(state).map((entry) =>
    entry.verdict && !entry.request ? entry : { ...unplanned(entry), seenVersion: undefined },
  );
  state.outbox = new Map(
    [...lost, ...waiting].map((entry, order) => [entry.id, { ...entry, order }]),
  );
  state.copy = fresh;
}
