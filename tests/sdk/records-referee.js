// Looks at the server after each write that reaches it, and holds what changed against what users
// had on display. Every value is a mark of its own, so an overwrite or a loss shows.
import assert from "node:assert/strict";
import { insist } from "../support/semel.js";

/** Each field's mark, by the field's name. */
export function marksOf({ note, dose, amount, value, metadata }) {
  const fields = Object.entries({ note, dose, amount, value, ...metadata });
  return Object.fromEntries(fields.filter(([, mark]) => mark !== undefined));
}

export class Referee {
  /** By mark: the marks that its user saw and replaced. */
  replaced = new Map();
  /** Marks that were on display when a user deleted their record. */
  deletedKnowingly = new Set();
  /** Records whose deletion would take along others, as a user who asked for it could see. */
  deletedWithMerged = new Set();
  /** By externalId: the marks that the server has, hidden ones too. */
  marks = new Map();
  records = new Map();
  /** Marks that the server has had, and has not lost by a rollback. */
  landed = new Set();
  /** As the rollback found them: the deleted records, which may be deleted again, and `landed`. */
  wiped = new Set();
  hadLanded = new Set();
  cursor = "";
  tally = {};

  constructor(call) {
    this.call = call;
  }

  count = (what) => (this.tally[what] = (this.tally[what] ?? 0) + 1);

  /** Whether `later` was written by someone who saw `mark`, or saw what had replaced it. */
  follows(later, mark) {
    return (this.replaced.get(later) ?? []).some((one) => one === mark || this.follows(one, mark));
  }

  #judge({ deleted, mergedInto, record }) {
    const key = record.externalId;
    const [before, was] = [this.marks.get(key) ?? {}, this.records.get(key)];
    this.records.set(key, { ...record, deleted });
    if (mergedInto) return was?.mergedInto || this.count("merged");
    if (was?.deleted && !deleted) this.count(was.mergedInto ? "unmerged" : "revived");
    const now = deleted ? {} : marksOf(record);
    for (const [field, mark] of Object.entries(before)) {
      if (now[field] === mark) continue;
      const wasDeleted =
        [...this.deletedKnowingly].some((one) => one === mark || this.follows(one, mark)) ||
        (deleted && was.mergedInto && this.deletedWithMerged.has(key)) ||
        (deleted && this.wiped.has(key) && this.hadLanded.has(mark));
      // A deletion and its undoing, both lost, are sent again as one edit.
      const wasSeen = deleted
        ? wasDeleted
        : this.follows(now[field], mark) || (this.lost && wasDeleted);
      assert.ok(wasSeen, `${field} ${mark} of ${key} became ${now[field]}, unseen by that user`);
      this.count(deleted ? "deleted" : "edited");
    }
    for (const mark of Object.values(now)) this.landed.add(mark);
    this.marks.set(key, now);
  }

  async look() {
    const { data } = await insist(this.call, "GET", `/changes?limit=1000&since=${this.cursor}`);
    assert.equal(data.hasMore, false);
    for (const change of data.changes) this.#judge(change);
    this.cursor = data.cursor;
    const byId = new Map([...this.records.values()].map((record) => [record.id, record]));
    for (const { medicationId, externalId } of byId.values())
      assert.ok(!byId.get(medicationId)?.mergedInto, `${externalId} did not follow a merge`);
  }

  remember() {
    const { marks, records, landed, cursor } = this;
    this.atDump = structuredClone({ marks, records, landed, cursor });
  }

  /** A device need not have the content of what is hidden or deleted, so that is not owed. */
  rollBack() {
    const shown = [...this.records.values()].filter(({ deleted }) => !deleted);
    const owed = new Set(shown.flatMap((record) => Object.values(marksOf(record))));
    const past = [...this.landed].filter((mark) => !owed.has(mark));
    this.lost = [...owed].filter((mark) => !this.atDump.landed.has(mark));
    for (const [key, { deleted, mergedInto }] of this.records)
      if (deleted && !mergedInto) this.wiped.add(key);
    this.hadLanded = this.landed;
    Object.assign(this, this.atDump);
    for (const mark of past) this.landed.add(mark);
  }

  /** `shown` are the marks in conflicts. */
  checkNoneVanished(shown) {
    const known = [...this.landed, ...shown, ...this.deletedKnowingly];
    for (const mark of this.replaced.keys())
      assert.ok(
        known.some((one) => one === mark || this.follows(one, mark)),
        `${mark} vanished unshown`,
      );
    for (const mark of this.lost) if (this.landed.has(mark)) this.count("sent again");
  }
}
