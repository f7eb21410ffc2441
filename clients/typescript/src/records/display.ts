// The copy with the outbox laid over it.
import { withChanges } from "./fields.js";
import { type Copy, type Entry, identityOf, inOrder, type Row, type State } from "./state.js";
import type { Kind, Shown } from "./types.js";

export const shownRow = (copy: Copy, { key, deleted, record }: Row): Shown => ({
  ...copy.localise(record),
  id: key,
  serverId: record.id,
  pending: false,
  ...(deleted && { deleted }),
});

/** The record as the entry leaves it. */
export function after(entry: Entry, record: Shown | undefined): Shown {
  const { action, kind, key: id, seen } = entry;
  const present = { ...(record ?? seen), id, pending: true };
  if (action === "update") return withChanges(present, entry.changes ?? {}) as Shown;
  if (action === "delete") return { ...present, deleted: true };
  if (action === "merge")
    return {
      ...withChanges(present, entry.changes ?? {}),
      id,
      pending: true,
      deleted: true,
      mergedInto: entry.survivor,
    };
  if (action === "restore") return { ...seen, ...identityOf(kind, present), id, pending: true };
  // An unmerge shows once the feed has brought the content back.
  return present;
}

export type Display = Record<Kind, Map<string, Shown>>;

export function displayOf(state: State): Display {
  const { copy } = state;
  const display: Display = { medication: new Map(), intake: new Map(), measurement: new Map() };
  // A later server may have further kinds. They stay in the copy.
  for (const row of copy.rows.values()) display[row.kind]?.set(row.key, shownRow(copy, row));
  for (const entry of inOrder(state)) {
    const records = display[entry.kind];
    records.set(entry.key, copy.localise(after(entry, records.get(entry.key))) as Shown);
    const survivor = entry.survivor && records.get(entry.survivor);
    if (survivor) records.set(survivor.id, { ...survivor, pending: true });
  }
  return display;
}
