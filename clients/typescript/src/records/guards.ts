// A device whose lost changes cancel out has nothing to send, so the server cannot know of them.
// Another device may then send again a state from between them, at any time. Nothing tells that
// from a new action, so the device that had the later state shows whatever first contradicts it.
import { shownRow } from "./display.js";
import { differing, flatten, groupOf, pick, withChanges } from "./fields.js";
import { absence, hold } from "./plan.js";
import {
  ALIVE,
  type Entry,
  type Guard,
  newUuid,
  placeOf,
  type Row,
  type State,
  WIPED,
} from "./state.js";
import type { Fields, Shown } from "./types.js";

/** What this device's user has changed since needs no guard: the history shows it to the others. */
export function releaseGuards({ guards }: State, judged: Entry[]): void {
  for (const { key, action, changes = {}, verdict, afterRollback } of judged) {
    const guard = guards.get(key);
    if (!guard || afterRollback || verdict?.is !== "applied") continue;
    const place = action === "update" ? guard.place : undefined;
    const released = guard.released && [...new Set([...guard.released, ...Object.keys(changes)])];
    guards.set(key, { place, record: withChanges(guard.record, changes), released });
  }
}

/** The action that would put the record back in that place. */
function wayBack(place: string, record: Fields, theirs: Shown, changes: Fields) {
  if (place === ALIVE) return { action: "create", seen: record } as const;
  if (place === WIPED) return { action: "delete", seen: theirs } as const;
  const seen = theirs.deleted ? { ...record, deleted: undefined, mergedInto: undefined } : theirs;
  return { action: "merge", seen, survivor: place, force: true, changes } as const;
}

/** Returns what is left to guard. */
function check(state: State, row: Row, guard: Guard): Guard | undefined {
  const { copy } = state;
  const { kind, key } = row;
  const { place, record, released } = guard;
  const theirs = shownRow(copy, row);
  const shown = [...state.conflicts.values()].filter(({ entry }) => entry.key === key);
  const changed = row.deleted ? [] : differing(flatten(record), flatten(theirs), copy);
  const fields = changed
    .filter((name) => released && !released.includes(name))
    .filter((name) => !shown.some(({ conflict }) => conflict.fields.includes(name)));
  const changes = pick(kind, flatten(record), fields);
  const hasMoved = place !== undefined && place !== placeOf(theirs);
  const show = (action: Pick<Entry, "action" | "seen" | "changes">) => {
    const entry = { ...action, kind, key, id: newUuid(), order: 0, afterRollback: true };
    hold(state, entry, absence(row) ?? { reason: "changed", fields: Object.keys(changes) });
  };
  // If it went with its survivor, that one's guard decides.
  if (hasMoved && !shown.length && !(copy.isWiped(key) && copy.isWiped(place)))
    show(wayBack(place, record, theirs, changes));
  else if (fields.length) show({ action: "update", seen: theirs, changes });

  if (copy.isWiped(key) && place !== WIPED) return undefined;
  if (!released && (hasMoved || !place)) return undefined;
  if (!hasMoved && !changed.length) return guard;
  const groups = changed.flatMap((name) => groupOf(kind, name));
  return {
    place: hasMoved ? undefined : place,
    record: row.deleted ? record : theirs,
    released: released && [...new Set([...released, ...groups])],
  };
}

/** Makes a conflict of what contradicts a guard, once this device's own entries are through. */
export function checkGuards(state: State): void {
  const entries = [...state.outbox.values()];
  if (entries.some(({ afterRollback }) => afterRollback)) return;
  const busy = new Set(entries.map(({ key }) => key));
  for (const [key, guard] of state.guards) {
    const row = state.copy.get(key);
    if (busy.has(key)) continue;
    const left = row && check(state, row, guard);
    if (left) state.guards.set(key, left);
    else state.guards.delete(key);
  }
}
