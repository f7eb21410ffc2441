// Decides, against a copy that is up to date, what an entry of the outbox becomes.
import { after, shownRow } from "./display.js";
import {
  contentOf,
  decisive,
  differing,
  flatten,
  groupOf,
  MEMBER,
  same,
  withChanges,
} from "./fields.js";
import {
  type Copy,
  type Entry,
  identityOf,
  inOrder,
  isUuid,
  type Refusal,
  type Request,
  type Row,
  type State,
} from "./state.js";
import type { Fields } from "./types.js";

type Plan = Request | Refusal | "done";

/** A version that has risen by more than this has jumped, as it does after a recovery. */
const JUMP = 1000;

export const absence = (row: Row | undefined): Refusal | undefined => {
  if (!row) return { reason: "missing" };
  return row.deleted ? { reason: row.record.mergedInto ? "merged" : "deleted" } : undefined;
};

const pathOf = ({ kind, record }: Row): string => `/${kind}s/${record.id}`;

function planWrite(entry: Entry, copy: Copy, row: Row | undefined): Plan {
  const { kind, seen } = entry;
  const body = { ...contentOf(seen), ...identityOf(kind, seen), revision: seen["revision"] };
  const write = (terms: Fields): Request => ({
    method: "POST",
    path: `/ingest/${kind}s`,
    body: { ...body, ...terms },
  });
  if (entry.action === "create" || !row) return write({});
  if (row.record.mergedInto) return { reason: "merged" };
  const { revision, version } = row.record;
  if (row.deleted)
    return write({ revive: true, revision: Number(revision) + 1, ifVersion: version });
  const fields = differing(flatten(seen), flatten(row.record), copy);
  return fields.length ? { reason: "changed", fields } : "done";
}

function planUpdate({ kind, seen, changes = {} }: Entry, copy: Copy, row: Row): Plan {
  const [base, theirs] = [flatten(seen), flatten(row.record)];
  const isAs = (side: Fields, name: string) =>
    groupOf(kind, name).every((each) => same(each, side, theirs, copy));
  const open = decisive(changes).filter((name) => !isAs(changes, name));
  const fields = open.filter((name) => !isAs(base, name));
  if (fields.length) return { reason: "changed", fields };
  if (!open.length) return "done";
  // A patch leaves alone what it does not name, so fields that are unknown here are kept.
  const body: Fields = {};
  for (const name of open)
    if (name.startsWith(MEMBER))
      body["metadata"] = withChanges(row.record, changes)["metadata"] ?? null;
    else if (!same(name, changes, theirs, copy)) body[name] = changes[name];
  if ("dose" in body && changes["doseSince"]) body["doseSince"] = changes["doseSince"];
  return { method: "PATCH", path: pathOf(row), body, version: row.record.version };
}

function planDelete({ kind, seen, seenVersion }: Entry, copy: Copy, row: Row | undefined): Plan {
  if (row?.deleted) return row.record.mergedInto ? { reason: "merged" } : "done";
  if (row) {
    const fields = differing(flatten(seen), flatten(row.record), copy);
    // With the present version, the deletion would wipe whatever has been merged into it.
    const known = (seen["mergedFrom"] ?? []) as string[];
    const merged = (row.record["mergedFrom"] ?? []) as string[];
    if (merged.some((id) => copy.get(id)?.record.mergedInto && !known.includes(copy.keyOf(id))))
      fields.push("mergedFrom");
    if (fields.length) return { reason: "changed", fields };
  }
  const ifVersion = seenVersion ?? row?.record.version ?? 1;
  const body = { kind, ...identityOf(kind, row?.record ?? seen), ifVersion };
  return { method: "POST", path: "/ingest/deletions", body };
}

function planMerge(entry: Entry, copy: Copy, row: Row | undefined): Plan {
  const survivor = copy.get(entry.survivor ?? "");
  if (!row || !survivor) return { reason: "missing" };
  if (copy.survivorOf(row.key) === copy.survivorOf(survivor.key) && row.deleted) return "done";
  const gone = absence(row) ?? absence(survivor);
  if (gone) return gone;
  const fields = differing(flatten(entry.seen), flatten(row.record), copy);
  if (fields.length) return { reason: "changed", fields };
  const body = { from: row.record.id, force: entry.force };
  const version = entry.seenVersion ?? survivor.record.version;
  return { method: "POST", path: `${pathOf(survivor)}/merge`, body, version };
}

function planAction(entry: Entry, copy: Copy): Plan {
  const row = copy.get(entry.key);
  switch (entry.action) {
    case "create":
    case "restore":
      return planWrite(entry, copy, row);
    case "update":
      return absence(row) ?? planUpdate(entry, copy, row!);
    case "delete":
      return planDelete(entry, copy, row);
    case "merge":
      return planMerge(entry, copy, row);
    case "unmerge": {
      if (!row?.record.mergedInto) return absence(row) ?? "done";
      const version = entry.seenVersion ?? row.record.version;
      return { method: "POST", path: `${pathOf(row)}/unmerge`, body: {}, version };
    }
  }
}

/** Moves the entry from the outbox to the conflicts. */
export function hold(state: State, entry: Entry, refusal: Refusal): void {
  const { id, kind, action, afterRollback = false } = entry;
  const row = state.copy.get(entry.key);
  const theirs = row && shownRow(state.copy, row);
  const mine = { ...after(entry, undefined), pending: false };
  const { reason, message } = refusal;
  const isComparable = reason === "changed" && theirs && !theirs.deleted;
  const fields =
    refusal.fields ?? (isComparable ? differing(flatten(mine), flatten(theirs), state.copy) : []);
  const conflict = { id, kind, action, reason, message, fields, mine, theirs, afterRollback };
  state.outbox.delete(id);
  state.conflicts.set(id, { entry: unplanned(entry), conflict });
}

export const unplanned = (entry: Entry): Entry => ({
  ...entry,
  request: undefined,
  verdict: undefined,
});

/** Gives a request to the first entry about each record. Returns those that await an answer. */
export function planOutbox(state: State): Entry[] {
  const { copy, outbox } = state;
  const busy = new Set<string>();
  for (const entry of inOrder(state)) {
    // Until an unmerge is through, deleting any record up the chain would take this one along.
    const keys = [entry.key, ...(entry.survivor ? copy.chainOf(entry.survivor) : [])];
    const medication = (entry.changes ?? entry.seen)["medicationId"] as string | undefined;
    // A dose needs its medication's id, and the strength that held when it was taken.
    const waits = [...keys, medication ?? ""].some((key) => busy.has(copy.keyOf(key)));
    const plan = waits || entry.request ? undefined : withServerIds(planAction(entry, copy), copy);
    if (plan === "done") outbox.delete(entry.id);
    else if (plan && "reason" in plan) hold(state, entry, plan);
    else if (plan)
      outbox.set(entry.id, { ...entry, request: plan, attempt: (entry.attempt ?? 0) + 1 });
    if (outbox.has(entry.id)) for (const key of keys) busy.add(key);
  }
  return inOrder(state).filter(({ request, verdict }) => request && !verdict);
}

function withServerIds(plan: Plan, copy: Copy): Plan {
  if (plan === "done" || "reason" in plan || !plan.body["medicationId"]) return plan;
  const named = String(plan.body["medicationId"]);
  const medicationId = copy.get(named)?.record.id ?? named;
  if (isUuid(medicationId)) return { ...plan, body: { ...plan.body, medicationId } };
  return { reason: "refused", message: "Its medication has not been stored." };
}

/** Another device may be the first to send a lost record again, from an older copy. The server
 * compares no metadata, so it calls this one a duplicate, and keeps nothing of it. */
function unkeptMembers(entry: Entry, copy: Copy): Refusal | undefined {
  const row = copy.get(entry.key);
  if (entry.action !== "create" || !entry.afterRollback || entry.isOwn || !row) return undefined;
  const names = differing(flatten(entry.seen), flatten(row.hidden ?? row.record), copy);
  const fields = names.filter((name) => name.startsWith(MEMBER));
  return fields.length ? (absence(row) ?? { reason: "changed", fields }) : undefined;
}

/** Acts on the verdicts of entries that had them before the feed was read to its end. */
export function settle(state: State, judged: Entry[]): void {
  for (const { id, attempt } of judged) {
    const entry = state.outbox.get(id);
    if (!entry?.verdict || entry.attempt !== attempt) continue;
    const { verdict, request } = entry;
    const row = state.copy.get(verdict.is === "applied" ? verdict.id : entry.key);
    if (verdict.is === "applied") {
      // A rollback can take a write before any cursor has seen it. Then no cursor expires.
      const risen = (row?.record.version ?? -1) - verdict.version;
      const unkept = verdict.wasThere && unkeptMembers(entry, state.copy);
      if (risen < 0 || risen >= JUMP) state.outbox.set(id, unplanned(entry));
      else if (unkept) hold(state, entry, unkept);
      else state.outbox.delete(id);
    } else if (verdict.is === "refused") {
      const gone = row && verdict.reason !== "refused" ? absence(row) : undefined;
      hold(state, entry, gone ?? verdict);
    } else if (
      entry.action !== "merge" &&
      request?.version &&
      request.version === row?.record.version
    ) {
      hold(state, entry, { reason: "changed" });
    } else {
      state.outbox.set(id, unplanned(entry));
    }
  }
}
