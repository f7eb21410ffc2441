// What a choice between the sides of a conflict puts into the outbox.
import { differing, flatten, pick, withChanges } from "./fields.js";
import { enqueue, type Entry, type Held, keyOf, newUuid, type State } from "./state.js";
import type { Choice, Shown } from "./types.js";

type Step = Partial<Entry>;

const unmerge = (survivor: string): Step => ({ action: "unmerge", survivor, changes: undefined });

function insistOnMerge(entry: Entry, theirs: Shown): Step[] {
  const seen = theirs.deleted ? entry.seen : theirs;
  const steps: Step[] = [];
  if (theirs.mergedInto) steps.push(unmerge(theirs.mergedInto));
  else if (theirs.deleted)
    steps.push({ action: "restore", survivor: undefined, changes: undefined });
  if (entry.changes) steps.push({ action: "update", survivor: undefined, seen });
  return [...steps, { seen: withChanges(seen, entry.changes ?? {}), changes: undefined }];
}

/** Each step is made against the `theirs` that was shown, so a later change conflicts anew. */
function insist({ entry, conflict }: Held, state: State): Step[] {
  const { mine, theirs, reason } = conflict;
  const { action, kind } = entry;
  if (reason === "erased") {
    if (action !== "create" || !entry.attempt) return [{ isOwn: entry.isOwn }];
    // It may have arrived before the erasure, which then bars its identity.
    const seen = { ...entry.seen, externalId: newUuid(), idempotencyKey: undefined };
    return [{ seen, key: keyOf(kind, seen), isOwn: true }];
  }
  if (reason === "refused") return [{ isOwn: entry.isOwn }];
  const isWrite = action === "create" || action === "restore" || action === "update";
  if (!theirs) return [isWrite ? { action: "create", seen: mine, changes: undefined } : {}];
  if (action === "merge") return insistOnMerge(entry, theirs);
  if (theirs.mergedInto && action !== "unmerge")
    return [unmerge(theirs.mergedInto), action === "create" ? { action: "restore" } : {}];
  if (!isWrite) return [theirs.deleted ? {} : { seen: theirs }];
  if (theirs.deleted) return [{ action: "restore", seen: mine, changes: undefined }];
  const wanted = flatten(mine);
  const changes =
    entry.changes ?? pick(kind, wanted, differing(wanted, flatten(theirs), state.copy));
  return [{ action: "update", seen: theirs, changes }];
}

/** The fields of an edit that nobody else has changed are still applied. */
function yieldTo({ entry, conflict: { reason, fields } }: Held): Step[] {
  if (entry.action !== "update" || reason !== "changed" || !fields.length) return [];
  const lost = fields.includes("dose") ? [...fields, "doseSince"] : fields;
  const rest = Object.entries(entry.changes ?? {}).filter(([name]) => !lost.includes(name));
  return rest.length ? [{ changes: Object.fromEntries(rest) }] : [];
}

/** One that is not there has been resolved already, perhaps in another tab. */
export function resolve(state: State, id: string, choice: Choice): void {
  const held = state.conflicts.get(id);
  if (!held) return;
  state.conflicts.delete(id);
  const entry = { ...held.entry, seenVersion: undefined, comparedAt: undefined, isOwn: false };
  for (const step of choice === "mine" ? insist(held, state) : yieldTo(held))
    enqueue(state, { ...entry, ...step, id: newUuid() });
}
