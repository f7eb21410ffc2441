// Two medications with a dose each are merged and unmerged, and the doses edited, deleted and revived.
import { times, unique } from "../support/semel.js";
import { Story } from "./story.js";

export const MERGING_ACCOUNTS = times(2, (index) => `merging-${index}`);

// A state or a look is a list of the medications, and then their doses in the same order.
const MEDICATIONS = [0, 1];
const DOSES = [2, 3];
const twinOf = (index) => index ^ 1;
const homeOf = (index) => index - 2;
const pathOf = (index) => (DOSES.includes(index) ? "/intakes" : "/medications");

const isLive = ({ isWiped, isMerged }) => !isWiped && !isMerged;
const sawLastEdit = ({ edited, version }, seen = version) => seen >= edited && seen <= version;

function edit(record, changes) {
  Object.assign(record, changes).edited = ++record.version;
}

function setMerged(state, index, isMerged) {
  const [record, twin] = [state[index], state[twinOf(index)]];
  record.version++;
  Object.assign(record, { isMerged, mergedAt: ++twin.version });
  if (MEDICATIONS.includes(index) && isLive(state[index + 2])) state[index + 2].version++;
}

/** The manual's rules. `seen` is a call's If-Match or ifVersion. */
const EFFECTS = {
  merge(state, { index, seen }) {
    if (isLive(state[index]) && isLive(state[twinOf(index)]) && state[index].version === seen)
      setMerged(state, twinOf(index), true);
  },
  unmerge(state, { index, seen }) {
    const { isMerged, isWiped, version } = state[index];
    if (isMerged && !isWiped && version === seen) setMerged(state, index, false);
  },
  edit(state, { index, seen, revision, note }) {
    const dose = state[index];
    if (!dose.isWiped && revision > dose.revision && sawLastEdit(dose, seen))
      edit(dose, { revision, note });
  },
  revive(state, call) {
    const [dose, { seen, revision, note }] = [state[call.index], call];
    if (!dose.isWiped) return EFFECTS.edit(state, call);
    if (revision <= dose.revision || !sawLastEdit(dose, seen)) return;
    if (dose.isMerged) state[twinOf(call.index)].version++;
    edit(dose, { revision, note, isWiped: false, isMerged: false });
  },
  delete(state, { index, seen }) {
    const [dose, twin] = [state[index], state[twinOf(index)]];
    if (dose.isWiped || !sawLastEdit(dose, seen)) return;
    edit(dose, { isWiped: true });
    if (!twin.isMerged || twin.isWiped) return;
    if (seen >= twin.mergedAt) edit(twin, { isWiped: true });
    else setMerged(state, twinOf(index), false);
  },
};

export class Merges extends Story {
  name = unique("story-");
  statuses = [200, 201, 409, 410, 412];

  constructor(workload) {
    super(workload, MERGING_ACCOUNTS[workload.below(MERGING_ACCOUNTS.length)]);
  }

  /** A record's first change after a recovery counts as an edit, which the model does not know. */
  get isOutdated() {
    return this.workload.recoveries > this.recoveries;
  }

  #externalId = (index) => `${this.name}-${index}`;
  #dose = (index, more) => ({
    externalId: this.#externalId(index),
    medication: { externalId: this.#externalId(homeOf(index)) },
    takenAt: new Date(index * 36e5),
    ...more,
  });

  async open() {
    this.recoveries = this.workload.recoveries;
    this.ids = [];
    for (const externalId of MEDICATIONS.map(this.#externalId)) {
      const { data } = await this.send("POST", "/medications", { externalId, name: externalId });
      this.ids.push(data.record.id);
    }
    const entries = DOSES.map((index) => this.#dose(index, { note: "first" }));
    const { data } = await this.send("POST", "/ingest/intakes", { entries });
    this.ids.push(...data.entries.map(({ id }) => id));
  }

  look() {
    const read = async (id, index) => {
      const { data, details, code } = await this.send("GET", `${pathOf(index)}/${id}`);
      const { revision, version, mergedInto, medicationId, note } = data ?? details?.record ?? {};
      return { code, revision, version, mergedInto, medicationId, note };
    };
    return Promise.all(this.ids.map(read));
  }

  choose(look) {
    const index = this.pick(this.random() < 0.25 ? MEDICATIONS : DOSES);
    const { code, mergedInto, version: seen } = look[index];
    const merging = (action, body) => ({
      action,
      index,
      seen,
      request: [
        "POST",
        `${pathOf(index)}/${this.ids[index]}/${action}`,
        body,
        { "if-match": seen },
      ],
    });
    if (mergedInto) return merging("unmerge");
    if (MEDICATIONS.includes(index) || (!code && !look[twinOf(index)].code && this.random() < 0.6))
      return merging("merge", { from: this.ids[twinOf(index)], force: true });
    if (!code && this.random() < 0.7) {
      const entries = [{ kind: "intake", externalId: this.#externalId(index), ifVersion: seen }];
      return { action: "delete", index, seen, request: ["POST", "/ingest/deletions", { entries }] };
    }
    // The revision alone must keep a write from applying twice, so most name no version.
    const ifVersion = this.pick([seen, undefined, undefined]);
    const content = { revision: look[index].revision + 1, note: unique("note-") };
    const body = this.#dose(index, { ...content, ifVersion, ...(code && { revive: true }) });
    const request = ["POST", "/ingest/bridge", body];
    return { action: code ? "revive" : "edit", index, seen: ifVersion, ...content, request };
  }

  /** After a recovery, new records do not start at 1. */
  initial = () =>
    this.first.map(({ version }, index) => ({
      version,
      edited: version,
      revision: 0,
      note: DOSES.includes(index) ? "first" : undefined,
    }));

  /** A record whose version has risen keeps the one of the last look in `looked`. */
  apply(state, call) {
    for (const record of state) record.looked ??= record.version;
    EFFECTS[call.action](state, call);
    for (const record of state) if (record.looked === record.version) delete record.looked;
  }

  #expected(state, index) {
    const { isWiped, isMerged, revision, note } = state[index];
    const mergedInto = isMerged && !isWiped ? this.ids[twinOf(index)] : undefined;
    if (!isLive(state[index])) return { code: "deleted", revision, mergedInto };
    const home = homeOf(index);
    return { revision, note, medicationId: this.ids[state[home]?.isMerged ? twinOf(home) : home] };
  }

  /** The manual says which versions rise, but not by how much. */
  match(state, look) {
    const fits = ({ version, looked }, index) => {
      const { version: shown, ...fields } = look[index];
      const expected = this.#expected(state, index);
      return (
        (looked ? shown > looked : shown === version) &&
        Object.entries(fields).every(([name, value]) => value === expected[name])
      );
    };
    if (!state.every(fits)) return undefined;
    return state.map((record, index) => {
      const next = { ...record, version: look[index].version };
      delete next.looked;
      return next;
    });
  }
}
