// Sends entries that have a request, and reads each answer as a verdict.
import { codeOf, dataOf, errorOf, succeeded } from "../answer.js";
import type { Connection, Reply } from "./connection.js";
import { decisive, flatten, MEMBER, same } from "./fields.js";
import type { Copy, Entry, Refusal, ServerRecord, Verdict } from "./state.js";
import type { Fields, Kind } from "./types.js";

/** So many of the largest entries fit in one body. */
const BATCH_SIZE = 50;

export interface Result {
  status: string;
  id: string;
  version: number;
  reason?: string;
  issues?: { path: string; code: string; message: string }[];
  warnings?: { code: string; ids?: string[] }[];
}

export interface Outcome {
  entry: Entry;
  /** None if the account has been erased, and the entry with it. */
  verdict?: Verdict;
  /** Fields that the server gives out, but does not take. */
  readOnly?: string[];
  warnings?: Result["warnings"];
}

export interface Version {
  version: number;
  action: string;
  record: ServerRecord | null;
}

/** Newest first. */
export async function historyOf(connection: Connection, kind: Kind, id: string) {
  const reply = await connection.send({ path: `/${kind}s/${id}/history` });
  return reply.status === 404 ? [] : dataOf<{ versions: Version[] }>(reply).versions;
}

export function batchesOf(entries: Entry[]): Entry[][] {
  const batches: Entry[][] = [];
  const filling = new Map<string, Entry[]>();
  for (const entry of entries) {
    const { path, version } = entry.request!;
    const batch = version ? undefined : filling.get(path);
    if (batch && batch.length < BATCH_SIZE) batch.push(entry);
    else filling.set(path, batches[batches.push([entry]) - 1]!);
  }
  return batches;
}

const refused = (reason: Refusal["reason"], message?: string): Verdict => ({
  is: "refused",
  reason,
  message,
});
const applied = ({ id, version }: Pick<Result, "id" | "version">, wasThere = false): Verdict => ({
  is: "applied",
  id,
  version,
  wasThere,
});

function judge(entry: Entry, result: Result): Omit<Outcome, "entry"> {
  const { status, reason, issues = [], warnings = [] } = result;
  const warns = (wanted: string) => warnings.some(({ code }) => code === wanted);
  // A new record may bear an erased one's externalId.
  const isNew = entry.action === "create" && !entry.afterRollback;
  if (reason === "erased") return isNew ? { verdict: refused("erased") } : {};
  if (reason || status === "skipped" || status === "failed") {
    const unknown = issues.filter(({ code }) => code === "unknown_field");
    const readOnly = unknown.map(({ path }) => path).filter((name) => name in entry.seen);
    if (readOnly.length && "version" in entry.seen)
      return { verdict: { is: "outdated" }, readOnly };
    const message = issues.map((issue) => `${issue.path}: ${issue.message}`).join(" ");
    return { verdict: refused("refused", message || reason) };
  }
  if (entry.action === "delete") {
    if (warns("merged")) return { verdict: refused("merged") };
    return { verdict: status === "deleted" ? applied(result) : refused("changed"), warnings };
  }
  const isTaken = status !== "conflict" && status !== "deleted" && !warns("unseen_content");
  if (isTaken || entry.isOwn) return { verdict: applied(result, status === "duplicate"), warnings };
  return { verdict: refused(status === "deleted" ? "deleted" : "changed") };
}

async function sendBatch(connection: Connection, batch: Entry[]): Promise<Outcome[]> {
  const body = JSON.stringify({ entries: batch.map(({ request }) => request!.body) });
  const { path } = batch[0]!.request!;
  const reply = await connection.send<{ entries: Result[] }>({ method: "POST", path, body });
  if (succeeded(reply))
    return batch.map((entry, index) => ({ entry, ...judge(entry, reply.data.entries[index]!) }));
  if (batch.length === 1 || reply.status === 403)
    return batch.map((entry) => ({ entry, verdict: refused("refused", errorOf(reply).message) }));
  // One entry that is not even read must not keep the others back.
  const outcomes = [];
  for (const entry of batch) outcomes.push(...(await sendBatch(connection, [entry])));
  return outcomes;
}

const TOKENS = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
/** The server stores no NUL, so no text of a record starts so. */
const NUMBER = "\\u0000number ";

/** JavaScript would round the long numbers that another app has put into the metadata. */
async function exactBody(connection: Connection, { request, changes = {} }: Entry) {
  const { path, body } = request!;
  const metadata = body["metadata"] as Fields | undefined;
  if (!/[\d.]{16}|e\+/.test(JSON.stringify(metadata ?? null))) return JSON.stringify(body);
  const { text = "{}" } = await connection.send({ path });
  const quoted = text.replace(TOKENS, (each) => (each[0] === '"' ? each : `"${NUMBER}${each}"`));
  const stored = (JSON.parse(quoted) as Reply<Fields | null>).data?.["metadata"] ?? {};
  const kept = Object.entries(stored).filter(([name]) => !(MEMBER + name in changes));
  const exact = { ...body, metadata: { ...metadata, ...Object.fromEntries(kept) } };
  return JSON.stringify(exact).replace(TOKENS, (each) =>
    each.startsWith(`"${NUMBER}`) ? each.slice(NUMBER.length + 1, -1) : each,
  );
}

/** A patch whose answer was lost must not be made again over what others have done since. */
async function judgeOvertaken(connection: Connection, entry: Entry, copy: Copy): Promise<Verdict> {
  const { kind, request, changes = {} } = entry;
  const id = request!.path.split("/")[2]!;
  const later = (await historyOf(connection, kind, id)).filter(
    ({ version }) => version > request!.version!,
  );
  const made = later.find(
    ({ record }) =>
      record && decisive(changes).every((name) => same(name, changes, flatten(record), copy)),
  );
  return made ? applied({ id, version: later[0]!.version }) : { is: "outdated" };
}

async function sendAlone(connection: Connection, entry: Entry, copy: Copy): Promise<Outcome> {
  const { method, path, version } = entry.request!;
  const body = await exactBody(connection, entry);
  const reply = await connection.send<Result>({ method, path, version, body });
  if (succeeded(reply)) return { entry, verdict: applied(reply.data) };
  const isOvertaken = [404, 410, 412].includes(reply.status);
  if (isOvertaken && entry.action === "update")
    return { entry, verdict: await judgeOvertaken(connection, entry, copy) };
  // The history tells whether a lost merge or unmerge is still due.
  if (reply.status === 412 && entry.comparedAt !== undefined)
    return { entry, verdict: { is: "outdated" } };
  if (isOvertaken)
    return { entry, verdict: refused(codeOf(reply) === "deleted" ? "deleted" : "changed") };
  return { entry, verdict: refused("refused", errorOf(reply).message) };
}

export async function send(connection: Connection, batch: Entry[], copy: Copy) {
  const first = batch[0]!;
  return first.request!.version
    ? [await sendAlone(connection, first, copy)]
    : sendBatch(connection, batch);
}
