// Random creates, retries, revisions, edits and deletions, reordered, from concurrent clients.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Follower, listAll, seeded, times } from "../support/semel.js";
import { account, EIGHT } from "./doors.js";

const EDITED = 99;

/** Every step of one dose, each sent up to three times. */
function story(number, random) {
  const steps = times(1 + Math.floor(random() * 3), (revision) => ({ revision }));
  if (random() < 0.3) steps.push({ edit: true });
  if (random() < 0.3) steps.push({ remove: true });
  return steps.flatMap((step) =>
    times(1 + Math.floor(random() * 3), () => ({
      ...step,
      number,
      order: random(),
      batched: random() < 0.5,
    })),
  );
}

async function send({ rest, medicationId }, { number, revision, edit, remove, batched }, model) {
  const identity = { externalId: `d${number}`, ...(batched && { idempotencyKey: `k${number}` }) };
  if (remove) {
    const answer =
      model.id && !batched
        ? await rest("DELETE", `/intakes/${model.id}`)
        : await rest("POST", "/ingest/deletions", { entries: [{ kind: "intake", ...identity }] });
    assert.equal(answer.status, 200);
    model.deleted = true;
  } else if (edit) {
    model.edited =
      (model.id &&
        (await rest("PATCH", `/intakes/${model.id}`, { amount: EDITED })).status === 200) ||
      model.edited;
  } else {
    const deletedBefore = model.deleted;
    const entry = { ...identity, medicationId, revision, amount: revision, takenAt: EIGHT };
    const { data, code } = await (batched
      ? rest("POST", "/ingest/intakes", { entries: [entry] })
      : rest("POST", "/ingest/bridge", entry));
    const { status, id } = batched
      ? data.entries[0]
      : { status: data?.status ?? code, id: data?.record.id };
    assert.ok(!deletedBefore || status === "deleted", `d${number} came back as ${status}`);
    assert.ok(!id || (model.id ??= id) === id, `d${number} has two records`);
    model.inserts += status === "inserted";
    model.revision = Math.max(model.revision, revision);
  }
}

for (const seed of [1, 2, 3]) {
  test(`no dose is doubled, lost or revived, with seed ${seed}`, async () => {
    const own = await account();
    const models = times(60, () => ({ inserts: 0, revision: 0 }));
    const random = seeded(seed);
    const steps = models
      .flatMap((_, number) => story(number, random))
      .sort((a, b) => a.order - b.order);
    const follower = new Follower();
    const work = async () => {
      for (let step; (step = steps.pop());) await send(own, step, models[step.number]);
    };
    const follow = async () => {
      while (steps.length) await follower.catchUp(own.rest, 7);
    };
    await Promise.all([follow(), ...times(8, work)]);
    await follower.catchUp(own.rest, 7);

    const doses = await listAll(own.rest, "/intakes");
    for (const [number, model] of models.entries()) {
      const amounts = doses
        .filter((dose) => dose.externalId === `d${number}`)
        .map((dose) => dose.amount);
      assert.deepEqual(
        amounts,
        model.deleted ? [] : [model.edited ? EDITED : model.revision],
        `d${number}`,
      );
      assert.ok(model.inserts === 1 || (model.deleted && model.inserts === 0));
    }
    assert.deepEqual(follower.doses, new Map(doses.map((dose) => [dose.id, dose])));
    assert.deepEqual(follower.revived, []);
  });
}
