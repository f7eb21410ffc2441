import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Deployment } from "kubernetes-models/apps/v1";
import { CronJob } from "kubernetes-models/batch/v1";
import { PodDisruptionBudget } from "kubernetes-models/policy/v1";
import { Service } from "kubernetes-models/v1";
import YAML from "yaml";
import { attempt, client, root, run, sleep, Site } from "../support/semel.js";

const load = (name) => YAML.parse(readFileSync(`${root}/docker/kubernetes/${name}`, "utf8"));

test("every manifest fits the Kubernetes schema of its kind", () => {
  const models = { Deployment, Service, PodDisruptionBudget, CronJob };
  const manifests = load("kustomization.yaml").resources.map(load);
  assert.deepEqual(
    manifests.map((manifest) => manifest.kind),
    Object.keys(models),
  );
  for (const manifest of manifests) new models[manifest.kind](manifest).validate();
  assert.throws(() => new Deployment({ spec: { replicas: "two" } }).validate());
});

test("the CronJob's own command sweeps a running service, and fails without its token", async (t) => {
  const site = await Site.fresh();
  const replica = await site.serve();
  t.after(() => replica.stop());
  await client(replica, await site.token())("POST", "/idempotency", {
    op: "put",
    method: "m",
    key: "k",
    result: 1,
    ttlMs: 1,
  });
  await sleep(5);
  const [program, ...args] =
    load("cronjob.yaml").spec.jobTemplate.spec.template.spec.containers[0].command;
  const options = (token) => ({
    env: { PATH: process.env.PATH, SEMEL_URL: replica.url, SEMEL_GC_TOKEN: token },
  });
  assert.notEqual((await attempt(program, args, options("wrong"))).code, 0);
  assert.match(
    await run(program, args, options(await site.token("gc"))),
    /"purged":1,"more":false/,
  );
});

test("promtool accepts the alert rules", async () => {
  assert.match(await run("promtool", ["check", "rules", `${root}/docker/alerts.yaml`]), /SUCCESS/);
});
