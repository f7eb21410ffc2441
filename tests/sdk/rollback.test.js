// What each client does with a first grant that may have run, and with a service that has stopped.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { expectData, overRest } from "../support/claims.js";
import { dump, recover, restore } from "../support/rollback.js";
import { client, root, run, Site, until } from "../support/semel.js";
import { python, pythonEnv } from "./python.js";

const site = await Site.fresh();
const [token, replica] = [await site.token(), await site.serve()];
after(() => replica.stop());
const env = { ...process.env, ...pythonEnv, SEMEL_URL: replica.url, SEMEL_TOKEN: token };

const PROGRAMS = {
  typescript: [
    "node",
    "--input-type=module",
    "-e",
    `import { Semel } from "${root}/clients/typescript/dist/index.js";
     const semel = new Semel({ timeoutMs: 60000 });
     const findings = { done: { done: true, result: "found" }, not: { done: false }, unsure: undefined };
     for (const [name, finding] of Object.entries(findings)) {
       const job = { method: "m", actorId: "alice", key: "typescript-" + name, check: () => finding };
       console.log(await semel.once(job, (claim) => claim.mayHaveRun && "ran").catch(({ code }) => code));
     }`,
  ],
  python: [
    python,
    "-c",
    `from semel import Semel, SemelError
semel = Semel(timeout_ms=60000)
findings = {"done": {"done": True, "result": "found"}, "not": {"done": False}, "unsure": None}
for name, finding in findings.items():
    try:
        print(semel.once(lambda claim: claim.may_have_run and "ran", method="m", actor_id="alice",
                         key="python-" + name, check=lambda claim: finding))
    except SemelError as error:
        print(error.code)`,
  ],
};

test("clients wait out the stop, then ask their check first, and hold if it cannot tell", async () => {
  await restore(site, await dump(site));
  const outputs = [];
  for (const [program, ...words] of Object.values(PROGRAMS)) {
    const refusals = () => replica.readLog().match(/"status":503/g)?.length ?? 0;
    const before = refusals();
    outputs.push(run(program, words, { env }));
    await until(() => refusals() > before + outputs.length * 2, "refused calls", 40000);
  }
  await recover(site);
  for (const output of outputs) assert.equal(await output, "found\nran\noutcome_unknown");
  const op = overRest(client(replica, token));
  for (const name of Object.keys(PROGRAMS))
    await expectData(op("inspect", `${name}-unsure`), 200, { state: "outcome_unknown" });
});
