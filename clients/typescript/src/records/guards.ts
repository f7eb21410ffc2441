// A device whose lost changes cancel out has nothing to send, so the server cannot know of them.
// Another device may then send again a state from between them, at any time. Nothing tells that
// from a new action, so the device that had the later state shows whatever first contradicts it.
import { mergeInto } from "./comparison.js";
import type { Connection } from "./connection.js";
import { shownRow } from "./display.js";
import type { Durable } from "./durable.js";
import { differing, flatten, groupOf, pick, withChanges } from "./fields.js";
import { absence, hold } from "./plan.js";
import { historyOf } from "./sending.js";
import {
  ALIVE,
  type Entry,
  type Guard,
  newUuid,
  placeOf,
  type Row,
  type ServerRecord,
  type State,
  WIPED,
} from "./state.js";
import type { Fields } from "./types.js";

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

/** The action that would put the record back in that place, with those changes. */
function wayBack(place: string, guarded: Fields, present: Fields, changes: Fields) {
  const seen = { ...present, deleted: undefined, mergedInto: undefined };
  if (place === WIPED) return { action: "delete", seen } as const;
  if (place !== ALIVE) return { ...mergeInto(place, seen), changes };
  if (placeOf(present) === ALIVE) return { action: "update", seen, changes } as const;
  return { action: "create", seen: guarded } as const;
}

/** `content` is the row's, also if it is hidden. Returns what is left to guard. */
function check(state: State, row: Row, content: Fields | null, guard: Guard): Guard | undefined {
  const { copy } = state;
  const { kind, key } = row;
  const { record, released } = guard;
  const place = placeOf(shownRow(copy, row));
  const present = content ? copy.localise(content) : { ...record, deleted: true };
  const shown = [...state.conflicts.values()].filter(({ entry }) => entry.key === key);
  const changed = differing(flatten(record), flatten(present), copy);
  const fields = changed
    .filter((name) => released && !released.includes(name))
    .filter((name) => !shown.some(({ conflict }) => conflict.fields.includes(name)));
  const hasMoved = guard.place !== undefined && guard.place !== place;
  // If it went with its survivor, that one's guard decides.
  const isNews = hasMoved && !shown.length && !(place === WIPED && copy.isWiped(guard.place!));
  if (isNews || fields.length) {
    const changes = pick(kind, flatten(record), fields);
    const action = wayBack(isNews ? guard.place! : place, record, present, changes);
    const entry = { ...action, kind, key, id: newUuid(), order: 0, afterRollback: true };
    hold(state, entry, { reason: "changed", ...absence(row), fields: Object.keys(changes) });
  }

  const left = hasMoved ? undefined : guard.place;
  if (!left && (!released || place === WIPED)) return undefined;
  const groups = changed.flatMap((name) => groupOf(kind, name));
  return {
    place: left,
    record: content ? { ...present, mergedInto: undefined } : record,
    released: released && [...new Set([...released, ...groups])],
    checkedAt: row.record.version,
  };
}

/** The guarded rows that have changed, once this device's own entries are through. */
function dueRows({ copy, outbox, guards }: State): Row[] {
  const entries = [...outbox.values()];
  if (entries.some(({ afterRollback }) => afterRollback)) return [];
  const busy = new Set(entries.map(({ key }) => key));
  return [...guards].flatMap(([key, { checkedAt }]) => {
    const row = copy.get(key);
    return row && row.record.version !== checkedAt && !busy.has(key) ? [row] : [];
  });
}

/** Makes a conflict of what contradicts a guard. */
export async function checkGuards(connection: Connection, durable: Durable): Promise<void> {
  const contents = new Map<string, ServerRecord | null>();
  const nameOf = ({ record }: Row) => `${record.id} ${record.version}`;
  for (const row of dueRows(durable.state)) {
    const { kind, deleted, record } = row;
    const history = record.mergedInto ? await historyOf(connection, kind, record.id) : [];
    const hidden = history.find(({ version }) => version === record.version)?.record ?? null;
    contents.set(nameOf(row), deleted ? hidden : record);
  }
  if (!contents.size) return;
  await durable.change((state) => {
    for (const row of dueRows(state).filter((each) => contents.has(nameOf(each)))) {
      const left = check(state, row, contents.get(nameOf(row))!, state.guards.get(row.key)!);
      if (left) state.guards.set(row.key, left);
      else state.guards.delete(row.key);
    }
  });
}
