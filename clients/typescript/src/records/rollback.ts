// Compares the copy from before a rollback with the server's, and makes entries of what was lost.
import { shownRow } from "./display.js";
import { differing, flatten, pick } from "./fields.js";
import { unplanned } from "./plan.js";
import type { Version } from "./sending.js";
import { type Copy, type Entry, inOrder, newUuid, type Row, type State } from "./state.js";
import type { Action, Fields } from "./types.js";

type Lost = Omit<Entry, "id" | "order" | "kind" | "key">;

/** What is deleted last cannot take along a record that had been unmerged from it. */
const ORDER: Action[] = ["create", "restore", "unmerge", "update", "merge", "delete"];

const CHANGED = { is: "refused", reason: "changed" } as const;

/** Whether only its history tells what the server had when it came back. */
export const needsHistory = (mine: Row, theirs: Row): boolean =>
  mine.record.id !== theirs.record.id ||
  theirs.record.version > mine.record.version ||
  (theirs.record.version < mine.record.version && theirs.deleted);

/** A medication goes through its strengths again, so that each dose gets the one that it had. */
function recreate(record: Fields): Lost[] {
  const earlier = (record["earlierDoses"] ?? []) as { dose?: string; until: string }[];
  const at = (index: number) => ({ ...record, dose: (earlier[index] ?? record).dose });
  if (!earlier.length) return [{ action: "create", seen: record }];
  return [
    { action: "create", seen: { ...at(0), doseSince: undefined } },
    ...earlier.map(({ until }, index): Lost => {
      const changes = { dose: at(index + 1).dose ?? null, doseSince: until };
      return { action: "update", seen: at(index), changes };
    }),
  ];
}

class Comparison {
  constructor(
    readonly old: Copy,
    readonly fresh: Copy,
  ) {}

  #merge({ record }: Row, seen: Fields): Lost {
    return { action: "merge", seen, survivor: this.old.keyOf(record.mergedInto!), force: true };
  }

  #update({ kind }: Row, base: Fields, wanted: Fields): Lost[] {
    // By the old copy, a dose that only a lost merge of medications had moved has not changed.
    const names = differing(flatten(base), flatten(wanted), this.old);
    if (!names.length) return [];
    const changes = pick(kind, flatten(wanted), names);
    if ("dose" in changes && wanted["doseSince"]) changes["doseSince"] = wanted["doseSince"];
    if (wanted["utcOffset"] && names.some((name) => /At$|^scheduledFor$/.test(name)))
      changes["utcOffset"] = wanted["utcOffset"];
    return [{ action: "update", seen: base, changes }];
  }

  missing(mine: Row): Lost[] {
    const seen = shownRow(this.old, mine);
    if (!mine.deleted) return recreate(seen);
    const hidden = mine.hidden && this.old.localise(mine.hidden);
    if (hidden) return [...recreate(hidden), this.#merge(mine, hidden)];
    // The tombstone keeps a device that is further behind from bringing the record back.
    if (!seen["name"]) return [{ action: "delete", seen }];
    // A medication's doses need its name.
    const named = { ...seen, deleted: undefined, mergedInto: undefined };
    return [
      { action: "create", seen: named, isOwn: true },
      { action: "delete", seen: named },
    ];
  }

  present(mine: Row, theirs: Row, history: Version[]): Lost[] {
    const { id, version } = mine.record;
    const isSame = id === theirs.record.id;
    const versions = [{ version: theirs.record.version, record: theirs.record }, ...history];
    if (isSame && versions.some((each) => each.version === version)) return [];
    const isUntouched = isSame && theirs.record.version < version;
    const contents = versions.slice(theirs.deleted ? 1 : 0).flatMap(({ version, record }) => {
      return record ? [{ ...this.fresh.localise(record), version }] : [];
    });
    // What the server had when it came back. A record that was sent again has no such state.
    const base = isSame ? contents.find((each) => each.version < version) : undefined;
    const own = shownRow(this.old, mine);

    if (mine.deleted) {
      if (theirs.deleted) return [];
      const hidden = mine.hidden && this.old.localise(mine.hidden);
      const isNewer = base && hidden && mine.hidden!.version > base.version;
      if (isNewer) return [...this.#update(mine, base, hidden), this.#merge(mine, hidden)];
      const seen = base ?? contents.at(-1) ?? own;
      if (mine.record.mergedInto) return [this.#merge(mine, seen)];
      const merged = ((seen as Fields)["mergedFrom"] ?? []) as string[];
      // One that had since been merged into another record did not go with this one.
      const wentAlong = (row?: Row) => row?.deleted && !row.record.mergedInto;
      const mergedFrom = merged.filter((key) => wentAlong(this.old.get(key)));
      return [{ action: "delete", seen: { ...seen, mergedFrom } }];
    }
    if (isUntouched && theirs.deleted && !theirs.record.mergedInto)
      return [{ action: "restore", seen: own }];
    const unmerge: Lost[] = isUntouched && theirs.deleted ? [{ action: "unmerge", seen: own }] : [];
    if (base) return [...unmerge, ...this.#update(mine, base, own)];
    const isKnown = contents.some((one) => !differing(flatten(one), flatten(own), this.old).length);
    // It is shown beside theirs, since nothing says which is the later.
    return isKnown ? [] : [{ action: "create", seen: own, verdict: CHANGED, attempt: 0 }];
  }
}

/** Puts what the server has lost at the front of the outbox, and takes the server's copy. */
export function recover(state: State, fresh: Copy, histories: Map<string, Version[]>): void {
  const comparison = new Comparison(state.copy, fresh);
  const rows = [...state.copy.rows.values()].sort((a, b) => a.record.version - b.record.version);
  const lost = rows.flatMap((mine) => {
    const { kind, key } = mine;
    const theirs = fresh.rows.get(key);
    const entries = theirs
      ? comparison.present(mine, theirs, histories.get(key) ?? [])
      : comparison.missing(mine);
    return entries.map((entry) => ({ ...entry, kind, key, id: newUuid(), afterRollback: true }));
  });
  const rank = ({ kind, action }: Omit<Entry, "order">) =>
    (kind === "medication" ? 0 : ORDER.length) + ORDER.indexOf(action);
  lost.sort((a, b) => rank(a) - rank(b));
  // Their requests may name ids and versions that are lost. A verdict without one is a recovery's.
  const waiting = inOrder(state).map((entry) =>
    entry.verdict && !entry.request ? entry : { ...unplanned(entry), seenVersion: undefined },
  );
  state.outbox = new Map(
    [...lost, ...waiting].map((entry, order) => [entry.id, { ...entry, order }]),
  );
  state.copy = fresh;
}
