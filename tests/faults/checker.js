// Checks a recorded history against the promise, and against what the service holds at the end.
import { isDeepStrictEqual } from "node:util";
import { insist, listAll, times } from "../support/semel.js";
import { MERGING_ACCOUNTS } from "./merges.js";
import { ACCOUNTS } from "./workload.js";

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

const grantsOf = (events) =>
  events.filter((event) => event.body.op === "claim" && event.status === 201);

/** A grant that began after another had been answered has a higher fence. */
function checkFences(events, report) {
  const grants = grantsOf(events);
  const answered = grants.toSorted((a, b) => a.end - b.end);
  let [highest, next] = [undefined, 0];
  for (const grant of grants.toSorted((a, b) => a.start - b.start)) {
    for (; answered[next].end < grant.start; next++)
      if (!highest || answered[next].data.fence > highest.data.fence) highest = answered[next];
    if (
      highest &&
      highest.body.claimToken !== grant.body.claimToken &&
      highest.data.fence >= grant.data.fence
    )
      report("a fence did not rise");
  }
}

/** By the database's clock, or if that was hours ahead, the `otherwise` of this process's. */
function leaseStart({ data }, grant, otherwise) {
  const stated = Date.parse(data.leaseExpiresAt) - grant.body.leaseMs;
  return stated > Date.now() + 36e5 ? performance.timeOrigin + otherwise : stated;
}

/** By the database's clock, a grant starts only once the one before has lapsed or given up. */
function checkHolders(events, report) {
  const grants = grantsOf(events).sort((a, b) => a.data.fence - b.data.fence);
  for (const [index, grant] of grants.entries()) {
    const before = grants[index - 1];
    if (!before || before.body.claimToken === grant.body.claimToken) continue;
    const own = events.filter((event) => event.body.claimToken === before.body.claimToken);
    const leases = own.filter(
      (event) => event.data?.fence === before.data.fence && event.data.leaseExpiresAt,
    );
    const heldUntil =
      Math.max(...leases.map((event) => leaseStart(event, before, event.start - 50))) +
      before.body.leaseMs;
    const released = own.some(
      ({ body, start }) => ["release", "fail"].includes(body.op) && start < grant.end,
    );
    if (
      before.data.fence === grant.data.fence ||
      (!released && leaseStart(grant, grant, grant.end) < heldUntil)
    )
      report("two live holders");
  }
}

/** The resolves that applied, or may have, each with the look that gave its version. */
const resolvesOf = (events) =>
  events
    .filter(({ body, status }) => body.op === "resolve" && status <= 200)
    .map((resolve) => ({
      ...resolve,
      look: events.find(
        ({ body, data }) => body.op === "inspect" && data?.version === resolve.body.version,
      ),
    }));

const isWrite = ({ body, status }) => status === 201 || (body.op === "heartbeat" && status === 200);

/** A resolve applies only to the entry as it was seen, and only it or a release frees a held key. */
function checkResolves(events, final, report) {
  const resolves = resolvesOf(events);
  const applied = resolves.filter(({ status }) => status === 200);
  for (const { body, look } of applied) {
    const sent = events.find((event) => event.body === body).start;
    if (events.some((event) => isWrite(event) && event.start > look.end && event.end < sent))
      report("a resolve applied to an entry that had changed");
    if (applied.some((other) => other.body !== body && other.body.version === body.version))
      report("two resolves of one version");
    if (body.outcome === "done" && final?.result !== body.result)
      report("an acknowledged result is lost");
  }
  const grants = grantsOf(events).sort((a, b) => a.data.fence - b.data.fence);
  for (const [index, grant] of grants.entries()) {
    const before = grants[index - 1];
    if (!before || before.body.claimToken === grant.body.claimToken) continue;
    const releases = ({ body, start }) =>
      body.op === "release" && body.claimToken === before.body.claimToken && start < grant.end;
    if (before.body.onLapse === "retry" || events.some(releases)) continue;
    const reopens = ({ body, look, start }) =>
      body.outcome === "not_done" && look.data.fence >= before.data.fence && start < grant.end;
    if (!resolves.some(reopens)) report("a held key was taken over");
  }
}

/** Within a batch, a `get` sees the result that an earlier call on its key showed. */
function checkOrder(events, report) {
  for (const get of events.filter(({ body, batch }) => batch && body.op === "get")) {
    const earlier = events.filter(({ batch, place }) => batch === get.batch && place < get.place);
    if (get.data?.state !== "completed" && earlier.some(({ data }) => data?.state === "completed"))
      report("a batch ran out of order");
  }
}

function checkResult(events, final, report) {
  const shown = events.filter((event) => event.data?.state === "completed");
  if (shown.length && !final) report("an acknowledged result is lost");
  if (new Set([...shown.map((event) => event.data.result), final?.result].filter(Boolean)).size > 1)
    report("two results");
  if (shown.filter((event) => event.status === 201).length > 1) report("stored twice");
  if (!final) return;
  // Each holder puts its own token as the result, and each operator its reason.
  const resolved = resolvesOf(events).some(({ body }) => body.result === final.result);
  const claims = events.filter(
    (event) => event.body.op === "claim" && event.body.claimToken === final.result,
  );
  if (
    !(claims.length || resolved) ||
    grantsOf(events).some(
      ({ data }) =>
        data.fence > final.fence ||
        (data.fence === final.fence && data.claimToken !== final.result),
    )
  )
    report("a result from a caller that did not hold the key");
}

async function lookAt(workload, key) {
  const get = { op: "get", method: "job", key };
  const answer = await workload.gather(get);
  // A lease from a clock that was ahead may still be running.
  return [200, 409].includes(answer.status) ? answer : insist(workload.gather, get);
}

async function checkKeys(workload, report) {
  const keys = [
    ...groupBy(
      workload.history.filter((event) => event.path === "/idempotency"),
      (event) => event.body.key,
    ),
  ];
  const work = async () => {
    while (keys.length) {
      const [key, events] = keys.pop();
      const reportKey = (violation) => report(violation, key);
      checkFences(events, reportKey);
      if (key.startsWith("churn-")) continue;
      checkOrder(events, reportKey);
      checkHolders(events, reportKey);
      const { data, status } = await lookAt(workload, key);
      if (status >= 500) reportKey("an acknowledged entry will not open");
      checkResult(events, data, reportKey);
      checkResolves(events, data, reportKey);
    }
  };
  await Promise.all(times(800, work));
}

/** Each entry of a batch becomes a write of its own. Its status is undefined if it is unknown. */
function writesOf({ path, body, data, code, start, end }) {
  const common = { start, end, deletes: path === "/ingest/deletions" };
  if (!body.entries)
    return [{ ...common, ...body, status: data?.status ?? code, id: data?.record.id }];
  return body.entries.map((entry, index) => ({ ...common, ...entry, ...data?.entries[index] }));
}

function checkDose(writes, stored, report) {
  const answered = writes.filter((write) => write.status);
  const ids = new Set([...answered, ...stored].map((item) => item.id).filter(Boolean));
  if (ids.size > 1 || answered.filter((write) => write.status === "inserted").length > 1)
    report("an identity has two records");
  if (
    answered.some(
      (write) => !["inserted", "updated", "duplicate", "stale", "deleted"].includes(write.status),
    )
  )
    report("a good write was refused");

  const deletedAt = Math.min(
    ...answered.filter((write) => write.status === "deleted").map((write) => write.end),
  );
  if (
    deletedAt < Infinity &&
    (stored.length ||
      answered.some((write) => write.start > deletedAt && write.status !== "deleted"))
  )
    report("a deleted dose returned");
  const revision = Math.max(
    ...answered.filter((write) => !write.deletes).map((write) => write.revision),
  );
  const lost = stored.length
    ? stored[0].revision < revision || stored[0].amount !== stored[0].revision
    : answered.length && !writes.some((write) => write.deletes);
  if (lost) report("an acknowledged write is lost");
}

async function checkFeed(workload, actor, doses, report) {
  const follower = workload.followers.get(actor);
  await follower.catchUp(workload.caller(actor), 1000);
  const isCopied = (dose) => isDeepStrictEqual(dose, follower.doses.get(dose.id));
  if (follower.doses.size !== doses.length || !doses.every(isCopied))
    report("the feed missed a change", actor);
}

async function checkAccount(workload, actor, report) {
  const doses = await listAll(workload.caller(actor), "/intakes");
  const stored = groupBy(doses, (dose) => dose.externalId);
  const writes = workload.history.filter((event) => event.actor === actor).flatMap(writesOf);
  for (const [id, own] of groupBy(writes, (write) => write.externalId))
    checkDose(own, stored.get(id) ?? [], (violation) => report(violation, `${actor}/${id}`));

  await checkFeed(workload, actor, doses, report);
  if (workload.followers.get(actor).revived.length)
    report("a deleted dose returned", `${actor}'s feed`);
}

/** A backup opens every record of the account, deleted ones too. */
async function opens(workload, actor, report) {
  const { status } = await insist(workload.caller(actor), "GET", "/backup");
  if (status !== 200) report("an acknowledged record will not open", actor);
  return status === 200;
}

async function checkLoad(workload, { actor, doses, status }, report) {
  if (status !== 200) return report("a good write was refused", actor);
  const { length } = await listAll(workload.caller(actor), "/intakes");
  if (length < doses) report("an acknowledged write is lost", actor);
  if (length > doses) report("an identity has two records", actor);
}

async function checkStories(workload, report, count) {
  for (const actor of MERGING_ACCOUNTS) {
    if (!(await opens(workload, actor, report))) continue;
    const doses = await listAll(workload.caller(actor), "/intakes");
    if (groupBy(doses, (dose) => dose.externalId).size < doses.length)
      report("an identity has two records", actor);
    await checkFeed(workload, actor, doses, report);
  }
  const stories = workload.stories.entries();
  const work = async () => {
    for (const [index, story] of stories)
      await story.check((violation) => report(violation, `story ${index}`), count);
  };
  await Promise.all(times(4, work));
}

/** Returns the violations, each as a line of text, and a count of what it has seen happen. */
export async function check(workload, provider) {
  const [violations, checked] = [[], {}];
  const count = (what) => (checked[what] = (checked[what] ?? 0) + 1);
  const report = (violation, where) => violations.push(`${violation}: ${where}`);
  for (const event of workload.history)
    if (event.status >= 500 && event.actor !== "shopper") report("a server error", event.code);
    else if (event.path === "/idempotency" && event.status >= 400 && event.status !== 409)
      report("a good call was refused", event.code);
  await checkKeys(workload, report);
  for (const actor of ACCOUNTS)
    if (await opens(workload, actor, report)) await checkAccount(workload, actor, report);
  for (const load of workload.loads)
    if (await opens(workload, load.actor, report)) await checkLoad(workload, load, report);
  await checkStories(workload, report, count);
  await workload.orders.check(workload, report, count);
  await workload.steps.check(report, count);
  await workload.tools.check(report, count);
  await workload.consumers.check(report, count);
  provider.check(report, count);
  return { violations, checked };
}
