import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { Deployment } from "kubernetes-models/apps/v1";
import { CronJob } from "kubernetes-models/batch/v1";
import { PodDisruptionBudget } from "kubernetes-models/policy/v1";
import { Service } from "kubernetes-models/v1";
import YAML from "yaml";
import { answers, Cluster } from "../support/cluster.js";
import {
  attempt,
  binary,
  client,
  query,
  root,
  run,
  scratch,
  sleep,
  Site,
  until,
} from "../support/semel.js";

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

const deployment = load("deployment.yaml").spec;
const [container] = deployment.template.spec.containers;

test("a pod has hours to migrate, and its rollout waits as long", () => {
  const { periodSeconds, failureThreshold } = container.startupProbe;
  assert.ok(periodSeconds * failureThreshold >= 4 * 3600);
  assert.ok(deployment.progressDeadlineSeconds > periodSeconds * failureThreshold);
});

test("in a database outage a pod passes its probes, and tells clients to retry", async (t) => {
  const cluster = await (await Cluster.create()).initialise();
  const site = await Site.fresh(cluster.url);
  const replica = await site.serve("--database-timeout-ms", "1000");
  t.after(() => replica.stop());
  const call = client(replica, await site.token());
  await cluster.crash();
  for (const probe of [container.livenessProbe, container.readinessProbe])
    assert.equal((await call("GET", probe.httpGet.path)).status, 200);
  assert.equal((await call("GET", "/readyz")).status, 503);
  const { status, headers } = await call("GET", "/intakes");
  assert.deepEqual([status, headers["retry-after"]], [503, "1"]);
});

test("Compose's settings reach PostgreSQL with any password", async (t) => {
  const password = "p@ss/w:rd %41%?#&'\"\\$é";
  const cluster = await (await Cluster.create()).initialise();
  t.after(() => cluster.crash());
  await query(cluster.url, "CREATE DATABASE semel");
  await query(cluster.url, `ALTER ROLE semel PASSWORD $text$${password}$text$`);
  writeFileSync(`${cluster.data}/pg_hba.conf`, "host all all 127.0.0.1/32 scram-sha-256\n");
  cluster.server.kill("SIGHUP");
  await until(async () => !(await answers(cluster.url)), "the password to be asked for");

  const { services } = YAML.parse(readFileSync(`${root}/docker/compose.yaml`, "utf8"), {
    merge: true,
  });
  // Compose fills in variables after it has parsed the file.
  const environment = (service, given) =>
    Object.fromEntries(
      Object.entries(service.environment).map(([name, value]) => [
        name,
        value
          .replace("@postgres/", `@127.0.0.1:${cluster.port}/`)
          .replace("${POSTGRES_PASSWORD:-semel}", () => given),
      ]),
    );
  assert.equal(environment(services.postgres, password).POSTGRES_PASSWORD, password);
  const SEMEL_KEYRING = scratch("keyring-");
  await run(binary, ["keys", "init"], { env: { SEMEL_KEYRING } });
  const options = (service, given) => ({ env: { ...environment(service, given), SEMEL_KEYRING } });
  await run(binary, ["migrate"], options(services.semel, password));
  await run(binary, ["gc"], options(services.sweep, password));
  assert.notEqual((await attempt(binary, ["migrate"], options(services.semel, "wrong"))).code, 0);
});

test("the counters that alerts name are there at 0 from the start", async (t) => {
  const site = Site.shared();
  const replica = await site.serve();
  t.after(() => replica.stop());
  const lines = (await client(replica, await site.token())("GET", "/metrics")).text.split("\n");
  for (const series of [
    'semel_method_errors_total{route="POST /jmap",type="serverUnavailable"}',
    'semel_method_errors_total{route="POST /mcp",type="unavailable"}',
    'semel_warnings_total{code="rotating_identity"}',
    "semel_log_lines_dropped_total",
    "semel_swept_total",
  ])
    assert.ok(lines.includes(`${series} 0`), series);
});

test("each alert fires on its fault, a first burst included, and is quiet otherwise", async () => {
  const refusals = 'semel_guard_refusals_total{shape="blank",surface="POST /jmap"}';
  const errors = (route, type) => `semel_method_errors_total{route="${route}",type="${type}"}`;
  const requests = (route, status) => `semel_requests_total{route="${route}",status="${status}"}`;
  const calls = (route, type) => ({
    [errors(route, type)]: "0+5x99",
    [requests(route, 200)]: "0+60x99",
  });
  const unknown = (replica, count, age) => ({
    [`semel_claims_unfinished{state="outcome_unknown",instance="${replica}"}`]: count,
    [`semel_claims_oldest_unknown_seconds{instance="${replica}"}`]: age,
  });
  const stuck = ["0x80 1x19", "0x80 30+60x19"];
  // Series with a sample a minute, and the alerts that fire at minute 95. `_` is no sample.
  const cases = [
    [{ [refusals]: "_x90 20x9" }, "SemelUnstableIds"],
    [{ [refusals]: "_x70 20x3 stale" }, "SemelUnstableIds"],
    [{ [refusals]: "3x90 23x9" }, "SemelUnstableIds"],
    [{ [refusals]: "_x90 5x9" }],
    [{ [refusals]: "_x10 20x89" }],
    [{ [refusals]: "20x33 stale _x2 20x63" }],
    [{ 'semel_warnings_total{code="rotating_identity"}': "_x90 20x9" }, "SemelRotatingIdentities"],
    [{ 'semel_warnings_total{code="rotating_identity"}': "_x90 0x9" }],
    [calls("POST /jmap", "serverUnavailable"), "SemelRefusingCalls"],
    [calls("POST /mcp", "unavailable"), "SemelRefusingCalls"],
    [calls("POST /jmap", "invalidArguments")],
    [{ [requests("POST /gc", 503)]: "_x80 1+1x19" }, "SemelRefusingRequests"],
    [{ [requests("POST /gc", 500)]: "_x90 1x9" }, "SemelUnsealFailed"],
    [{ [errors("POST /mcp", "unseal_failed")]: "0x90 1x9" }, "SemelUnsealFailed"],
    [{ [errors("POST /mcp", "unseal_failed")]: "_x90 0x9" }],
    [{ semel_log_lines_dropped_total: "0x90 7x9" }, "SemelLogLinesDropped"],
    [{ semel_log_lines_dropped_total: "_x90 7x9" }, "SemelLogLinesDropped"],
    [{ semel_log_lines_dropped_total: "0x50 7x49" }],
    [{ semel_sweep_backlog: "100000x99", semel_swept_total: "0x99" }, "SemelSweepsBehind"],
    [{ semel_sweep_backlog: "100000x99", semel_swept_total: "0x60 9x39" }],
    [{ ...unknown("a", ...stuck), ...unknown("b", ...stuck) }, "SemelOutcomeUnknown"],
    [unknown("a", "1x93 stale", "30+60x93 stale"), "SemelOutcomeUnknown"],
    [unknown("a", "0x92 1x7", "0x92 30+60x7")],
    [unknown("a", "1x93 0x6", "30+60x93 0x6")],
    [{ ...unknown("a", "0x99", "0x99"), 'semel_claims_unfinished{state="lapsed"}': "9x99" }],
    [{ semel_claims_oldest_running_seconds: "0+60x99" }, "SemelClaimRunsLong"],
    [{ semel_claims_oldest_running_seconds: "600x99" }],
    [{ semel_second_attempts_total: "0x90 20x9" }, "SemelSecondAttempts"],
    [{ semel_second_attempts_total: "0x90 2x9" }],
    [{ semel_database_rolled_back: "0x94 1x5" }, "SemelDatabaseRolledBack"],
    [{ semel_database_rolled_back: "1x90 0x9" }],
    [{ semel_unattended_recoveries_total: "_x90 1x9" }, "SemelRecoveredUnattended"],
    [{ semel_unattended_recoveries_total: "0x99" }],
    [{ semel_clock_skew_seconds: "0x90 -86400x9" }, "SemelClockSkew"],
    [{ semel_database_up: "1x90 0x9" }, "SemelDatabaseDown"],
    [{ 'semel_queue_depth{lane="claims"}': "3000x99" }, "SemelQueueFilling"],
    [{ 'up{job="semel"}': "1x90 0x9" }, "SemelDown"],
  ];
  const tests = cases.map(([given, alert]) => ({
    name: JSON.stringify(given),
    interval: "1m",
    input_series: Object.entries({ 'up{job="semel"}': "1x99", ...given }).map(
      ([series, values]) => ({ series, values }),
    ),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: "95m",
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  }));
  const path = scratch("alerts-");
  writeFileSync(path, YAML.stringify({ rule_files: [`${root}/docker/alerts.yaml`], tests }));
  assert.match(await run("promtool", ["test", "rules", path]), /SUCCESS/);
});
