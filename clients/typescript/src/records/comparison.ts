// One record as a device had it before a rollback, beside the server's: what must be sent again.
import { shownRow } from "./display.js";
import { decisive, differing, flatten, groupOf, pick, same } from "./fields.js";
import type { Version } from "./sending.js";
import { ALIVE, type Copy, type Entry, type Guard, placeOf, type Row, WIPED } from "./state.js";
import {
  isSameStrength,
  presentStrength,
  stepsBetween,
  strengthsOf,
  strengthUpdates,
} from "./strengths.js";
import type { Fields } from "./types.js";

export type Lost = Omit<Entry, "id" | "order" | "kind" | "key">;

/** A version with the store's ids. It has no content if it has been wiped. */
type Past = Fields & { version: number };

/** It is shown, not sent, since nothing says which side is the later. */
const doubted = (entry: Lost, fields?: string[]): Lost => ({
  ...entry,
  verdict: { is: "refused", reason: "changed", ...(fields && { fields }) },
  attempt: 0,
});

const mergedFromOf = (record: Fields) => (record["mergedFrom"] ?? []) as string[];

export const mergeInto = (survivor: string, seen: Fields): Lost => ({
  action: "merge",
  seen,
  survivor,
  force: true,
});

/** Whether only its history tells what the server had when it came back. */
export const needsHistory = (mine: Row, theirs: Row): boolean =>
  mine.record.id !== theirs.record.id ||
  theirs.record.version > mine.record.version ||
  (theirs.record.version < mine.record.version && theirs.deleted);

export class Comparison {
  readonly #own: Fields;
  readonly #place: string;
  /** Newest first. Empty if the server lacks the record. */
  readonly #versions: Past[];
  /** What the server had when it came back. A record that it had lost has no such version. */
  readonly #base: Past | undefined;
  /** The versions that were written after the recovery. */
  readonly #since: Past[];
  /** What this device knows of the content, if that may be newer than the base. */
  readonly #content: Fields | undefined;
  readonly #isLost: boolean;

  constructor(
    readonly old: Copy,
    readonly fresh: Copy,
    readonly mine: Row,
    history: Version[],
  ) {
    const { id, version } = mine.record;
    const theirs = fresh.rows.get(mine.key);
    const known = history.filter((each) => theirs && each.version <= theirs.record.version);
    this.#versions = known.map(({ version, action, record }) =>
      record ? { ...fresh.localise(record), version } : { deleted: true, version, action },
    );
    if (theirs && !known.length) this.#versions.push(shownRow(fresh, theirs) as Past);
    const kept = id === theirs?.record.id ? this.#versions : [];
    this.#isLost = !kept.some((each) => each.version === version);
    this.#base = kept.find((each) => each.version < version);
    this.#since = this.#versions.filter((each) => each.version > (this.#base?.version ?? 0));
    this.#own = shownRow(old, mine);
    this.#place = placeOf(this.#own);
    const last = mine.deleted ? mine.hidden : mine.record;
    if (last && last.version > (this.#base?.version ?? 0))
      this.#content = mine.deleted ? old.localise(last) : this.#own;
  }

  /** For a record that the server has. */
  entries(): Lost[] {
    if (!this.#isLost) return [];
    if (this.#place === WIPED) return this.#forDeleted();
    return this.#place === ALIVE ? this.#forAlive() : this.#forMerged();
  }

  /** One is needed if another device may hold a version between the base and this one's. */
  guard(): Guard | undefined {
    const [base, place] = [this.#base, this.#place];
    // A merge into this record takes a version, and undoes nothing.
    const merges =
      base && mergedFromOf(this.#own).some((key) => !mergedFromOf(base).includes(key)) ? 1 : 0;
    if (!this.#isLost || this.mine.record.version - (base?.version ?? 1) - merges < 2) return;
    // Only a record that was deleted at the base is brought back without asking.
    if (place === WIPED && base?.["action"] !== "deleted") return;
    const start = this.#start();
    const record = this.#content ?? start ?? this.#own;
    // Where the content is not the base's, an older one meets a conflict by itself.
    if (!start || !this.#content) return { place, record };
    const released = differing(flatten(start), flatten(record), this.old);
    if (this.#lostStrengths(start).length) released.push("dose");
    return { place, record, released };
  }

  /** The base, if its content is known. */
  #start = (): Past | undefined =>
    this.#base && placeOf(this.#base) !== WIPED ? this.#base : undefined;

  #wasAt = (place: string): boolean => this.#since.some((each) => placeOf(each) === place);

  #hasLeft = (place: string): boolean => this.#since.some((each) => placeOf(each) !== place);

  #hasHad = (content: Fields): boolean =>
    this.#since.some((each) => !differing(flatten(each), flatten(content), this.old).length);

  /** The survivor waits for it, so that its deletion cannot take this record along. */
  #unmerge(): Lost[] {
    const survivor = this.#versions[0]!["mergedInto"] as string | undefined;
    return survivor ? [{ action: "unmerge", seen: this.#own, survivor }] : [];
  }

  #changes(wanted: Fields, names: string[]): Fields {
    const changes = pick(this.mine.kind, flatten(wanted), names);
    if ("dose" in changes && wanted["doseSince"]) changes["doseSince"] = wanted["doseSince"];
    if (wanted["utcOffset"] && names.some((name) => /At$|^scheduledFor$/.test(name)))
      changes["utcOffset"] = wanted["utcOffset"];
    return changes;
  }

  /** A value that another device has sent again is not sent twice: it may have been corrected. */
  #edits(start: Fields): Lost[] {
    const wanted = this.#content ?? start;
    const agree = (a: Fields, b: Fields, name: string, copy: Copy) =>
      groupOf(this.mine.kind, name).every((each) => same(each, flatten(a), flatten(b), copy));
    // By the old copy, a dose that only a lost merge of medications had moved has not changed.
    const names = differing(flatten(start), flatten(wanted), this.old).filter(
      (name) => name !== "dose" && !this.#since.some((each) => agree(each, wanted, name, this.old)),
    );
    if (!names.length) return [];
    const update: Lost = { action: "update", seen: start, changes: this.#changes(wanted, names) };
    const contested = names
      .filter((name) => this.#since.some((each) => !agree(each, start, name, this.fresh)))
      .flatMap((name) => groupOf(this.mine.kind, name));
    return [contested.length ? doubted(update, [...new Set(contested)]) : update];
  }

  #lostStrengths = (start: Fields) =>
    stepsBetween(strengthsOf(start), strengthsOf(this.#content ?? start));

  /** Likewise, it goes on from the last of the lost strengths that has been sent again. */
  #strengths(start: Fields): Lost[] {
    const lost = this.#lostStrengths(start);
    const since = this.#since.filter((each) => placeOf(each) !== WIPED);
    const had = since.map(presentStrength);
    const sent = lost.map((step) => had.some((each) => isSameStrength(each, step)));
    const next = sent.lastIndexOf(true) + 1;
    if (next === lost.length) return [];
    const known = [presentStrength(start), ...lost];
    if (had.every((each) => known.some((step) => isSameStrength(each, step))))
      return strengthUpdates(start, lost).slice(next);
    if (isSameStrength(had[0]!, presentStrength(this.#content!))) return [];
    const [update] = strengthUpdates(since[0]!, lost.slice(-1));
    return [doubted(update!, decisive(update!.changes))];
  }

  #updates = (start: Fields): Lost[] => [...this.#strengths(start), ...this.#edits(start)];

  #forAlive(): Lost[] {
    const [start, seen] = [this.#start(), this.#own];
    if (!this.#since.length && !start) return [{ action: "restore", seen }];
    if (!start) return this.#hasHad(seen) ? [] : [doubted({ action: "create", seen })];
    const isMissed = placeOf(start) !== ALIVE && !this.#wasAt(ALIVE);
    return [...(isMissed ? this.#unmerge() : []), ...this.#updates(start)];
  }

  #forMerged(): Lost[] {
    const [start, place, content] = [this.#start(), this.#place, this.#content];
    const theirs = this.#versions[0]!;
    if (placeOf(theirs) === WIPED) {
      if (!content) return [];
      const merge = mergeInto(place, content);
      if (!this.#since.length) return [{ action: "restore", seen: content }, merge];
      // A device that never saw a lost record's content sends its tombstone.
      return this.#base || this.fresh.isWiped(place) ? [] : [doubted(merge)];
    }
    const seen = { ...theirs, mergedInto: undefined };
    if (!start) {
      const isKnown = !content || this.#hasHad(content);
      if (isKnown && this.#wasAt(place)) return [];
      if (isKnown && !this.#hasLeft(ALIVE))
        return [mergeInto(place, content ?? this.#since.at(-1)!)];
      const names = isKnown ? [] : differing(flatten(seen), flatten(content), this.old);
      const changes = this.#changes(content ?? seen, names);
      return [doubted({ ...mergeInto(place, seen), changes }, names)];
    }
    const updates = this.#updates(start);
    const changes = Object.assign({}, ...updates.map((each) => each.changes)) as Fields;
    if (!updates.length && (placeOf(start) === place || this.#wasAt(place))) return [];
    if (this.#hasLeft(placeOf(start)) || updates.some((each) => each.verdict))
      return [doubted({ ...mergeInto(place, seen), changes })];
    const merge = mergeInto(place, content ?? { ...start, mergedInto: undefined });
    return [...this.#unmerge(), ...updates, merge];
  }

  #forDeleted(): Lost[] {
    const start = this.#base ?? this.#since.at(-1)!;
    const theirs = this.#versions[0]!;
    if (placeOf(start) === WIPED || this.#wasAt(WIPED)) return [];
    // It goes with its survivor, or stays hidden while that one's deletion is shown.
    if (this.old.isWiped(placeOf(theirs))) return [];
    const isChanged =
      this.#hasLeft(placeOf(start)) ||
      // Undoing a deletion raises the revision.
      Number(theirs["revision"]) > Number(this.#own["revision"]) ||
      this.#since.some((each) => differing(flatten(each), flatten(start), this.fresh).length);
    if (isChanged)
      return [doubted({ action: "delete", seen: { ...theirs, mergedInto: undefined } })];
    const wentAlong = (key: string) =>
      this.old.isWiped(key) &&
      Number(this.fresh.get(key)?.record.version) < this.old.get(key)!.record.version;
    const mergedFrom = mergedFromOf(start).filter(wentAlong);
    const seen = { ...start, mergedInto: undefined, mergedFrom };
    return [...this.#unmerge(), { action: "delete", seen }];
  }
}
