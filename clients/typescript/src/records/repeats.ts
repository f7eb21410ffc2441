// A lost action may wait in the outbox while another device sends it again, and a user undoes it.
import type { Connection } from "./connection.js";
import { decisive, flatten, same } from "./fields.js";
import { historyOf, type Outcome, type Version } from "./sending.js";
import type { Copy, Entry, Verdict } from "./state.js";

/** Whether that version is as the entry would leave the record. Not for an update. */
function shows({ action, survivor }: Entry, version: Version, copy: Copy): boolean {
  const { record } = version;
  if (action === "delete") return version.action === "deleted";
  if (action === "restore") return version.action === "revived";
  if (action === "merge") return copy.keyOf(record?.mergedInto ?? "") === survivor;
  return Boolean(record && !record.mergedInto);
}

async function judge(connection: Connection, entry: Entry, copy: Copy): Promise<Verdict | void> {
  const { kind, action, comparedAt, changes = {} } = entry;
  const record = copy.get(entry.key)?.record;
  if (comparedAt === undefined || !record || record.version <= comparedAt) return;
  const history = await historyOf(connection, kind, record.id);
  const later = history.filter(({ version }) => version > comparedAt);
  const done = { is: "applied", id: record.id, version: record.version } as const;
  if (action !== "update") {
    // A hidden record also gets a version when another is unmerged from it.
    const showing = history.map((each) => shows(entry, each, copy));
    return later.some((_, index) => showing[index] && !showing[index + 1]) ? done : undefined;
  }
  const open = decisive(changes).filter((name) => !same(name, changes, flatten(record), copy));
  // A medication may have had one strength twice, from different times.
  const namesOf = (name: string) =>
    name === "dose" && changes["doseSince"] ? [name, "doseSince"] : [name];
  const undone = open.filter((name) =>
    later.some(
      ({ record }) =>
        record && namesOf(name).every((each) => same(each, changes, flatten(record), copy)),
    ),
  );
  if (!undone.length) return;
  return undone.length === open.length ? done : { is: "refused", reason: "changed" };
}

/** The outcomes of those entries that must not be sent, since that has been done for them. */
export async function repeatsAmong(connection: Connection, entries: Entry[], copy: Copy) {
  const outcomes: Outcome[] = [];
  for (const entry of entries) {
    const verdict = await judge(connection, entry, copy);
    if (verdict) outcomes.push({ entry, verdict });
  }
  return outcomes;
}
