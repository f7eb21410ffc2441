// The commands and manifests of the proxy's page, run with loopback addresses for their own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { Deployment } from "kubernetes-models/apps/v1";
import { Service } from "kubernetes-models/v1";
import YAML from "yaml";
import { Cluster, freePort } from "../support/cluster.js";
import { assertFresh, assertReplay, keyed, operator, send, withProxy } from "../support/proxy.js";
import { binary, client, launch, root, run, scratch, Site, until } from "../support/semel.js";
import { hangUp, inTurn, reply, Upstream } from "../support/upstream.js";

const read = (path) => readFileSync(`${root}/${path}`, "utf8");
const [start, order, find, settle, webhooks] = [
  ...read("docs/proxy.md").matchAll(/```sh\n([^`]*)```/g),
].map((match) => match[1]);
const ANY_PORTS = { SEMEL_LISTEN: "127.0.0.1:0", SEMEL_PROXY_LISTEN: "127.0.0.1:0" };
const PATH = `${dirname(binary)}:${process.env.PATH}`;
const upstream = await Upstream.open();

async function launchLine(t, line, variables) {
  const env = { ...process.env, ...variables, PATH, ...ANY_PORTS };
  const replica = withProxy(await launch("sh", ["-ec", line], { env }));
  t.after(() => replica.stop());
  return replica;
}

const inFront = (line) => line.replace("http://127.0.0.1:3000", upstream.url);

test("the first example makes one order of two tries", async (t) => {
  const port = await freePort();
  const [apiLine, semelLine] = start.replaceAll("3000", port).split(" &\n");
  const api = spawn("sh", ["-c", `exec ${apiLine}`], { stdio: "ignore" });
  t.after(() => api.kill());
  const dev = await launchLine(t, `exec ${semelLine}`, { SEMEL_DATA_DIR: scratch("dev-") });
  // Node itself answers a request without a Host, so this makes no order.
  await until(
    async () => (await send({ port }, Buffer.from("GET / HTTP/1.1\r\n\r\n"))).status,
    "it",
  );
  const output = await run("sh", ["-ec", order.replace("http://127.0.0.1:8788", dev.proxy.url)]);
  assert.match(output, /order 1\n[^]*Idempotent-Replayed: true[^]*order 1$/);
});

test("under dev, the commands for an unknown outcome settle it with dev's own token", async (t) => {
  const env = { PATH, SEMEL_DATA_DIR: scratch("dev-") };
  const dev = await launchLine(t, `exec ${inFront(start.split(" &\n")[1])}`, env);
  const request = keyed(upstream.route(hangUp), { key: "order-18" });
  await dev.send(request);
  assert.match(await run("sh", ["-ec", find + settle], { env }), /order-18[^]*Resolved as done/);
  const { status, text, header } = await dev.send(request);
  assert.deepEqual([status, text, header("content-type")], [201, "order 2", "text/plain"]);
});

test("the recipe for webhooks frees every failure, and keeps a success for 31 days", async (t) => {
  const site = Site.shared();
  const variables = { ...site.options.env, SEMEL_PROXY_TENANT: site.tenant };
  const replica = await launchLine(t, `exec ${inFront(webhooks)}`, variables);
  const failures = [401, 500, 503].map((status) => () => reply(status));
  const target = upstream.route(inTurn(...failures));
  const deliver = (signature) => {
    const headers = { "X-GitHub-Delivery": "delivery-1", "X-Hub-Signature-256": signature };
    return replica.send({ verb: "POST", target, headers: Object.entries(headers), body: "{}" });
  };
  assertFresh(await deliver("sha256=wrong"), 401);
  for (const status of [500, 503]) assertFresh(await deliver("sha256=right"), status);
  assertFresh(await deliver("sha256=right"));
  assert.equal((await deliver("sha256=right")).header("idempotent-replayed"), "true");
  const { call, inspect } = await operator(site, replica);
  const [key] = /delivery-1~\w{32}/.exec(
    (await call("GET", "/claims?method=proxy&state=completed&actorId=proxy")).text,
  );
  const entry = await inspect({ key });
  assert.equal(new Date(entry.expiresAt) - new Date(entry.firstAt), 31 * 86400000);
});

async function assertProxies(replica) {
  const request = keyed(upstream.route());
  const first = assertFresh(await replica.send(request));
  assertReplay(await replica.send(request), first);
}

const [deployment, service] = YAML.parseAllDocuments(read("docker/proxy/sidecar.yaml")).map(
  (document) => document.toJS(),
);
const pod = deployment.spec.template.spec;
const [api, sidecar] = pod.containers;
const settings = Object.fromEntries(sidecar.env.map(({ name, value }) => [name, value]));
const portNamed = (wanted) => sidecar.ports.find(({ name }) => name === wanted).containerPort;

test("the sidecar fits the Kubernetes schemas, and its ports and waits fit each other", () => {
  new Deployment(deployment).validate();
  new Service(service).validate();
  assert.deepEqual(service.spec.selector, deployment.spec.template.metadata.labels);
  const exposed = portNamed(service.spec.ports[0].targetPort);
  assert.equal(settings.SEMEL_PROXY_LISTEN, `0.0.0.0:${exposed}`);
  assert.equal(
    Number(new URL(settings.SEMEL_PROXY_UPSTREAM).port),
    api.readinessProbe.tcpSocket.port,
  );

  const seconds = (name) =>
    new RegExp(`\`${name}\` \\| \`(\\d+)`).exec(read("docs/configuration.md"))[1] / 1000;
  const lingers = ({ lifecycle }) => Number(lifecycle.preStop.exec.command[1]);
  const drained = lingers(sidecar) + seconds("SEMEL_DRAIN_MS");
  assert.ok(lingers(api) > drained);
  assert.ok(pod.terminationGracePeriodSeconds > drained + seconds("SEMEL_PROXY_TIMEOUT_MS"));
});

test("the sidecar proxies, and in a database outage passes its probes and unkeyed requests", async (t) => {
  const cluster = await (await Cluster.create()).initialise();
  const site = await Site.fresh(cluster.url);
  const replica = await launchLine(t, "exec semel serve", {
    ...settings,
    ...site.options.env,
    SEMEL_PROXY_UPSTREAM: inFront(settings.SEMEL_PROXY_UPSTREAM),
  });
  await assertProxies(replica);
  await cluster.crash();
  for (const { httpGet } of [sidecar.startupProbe, sidecar.livenessProbe, sidecar.readinessProbe]) {
    assert.ok(read("Dockerfile").includes(`SEMEL_LISTEN=0.0.0.0:${portNamed(httpGet.port)}\n`));
    assert.equal((await client(replica, "")("GET", httpGet.path)).status, 200);
  }
  assertFresh(await replica.send({ target: "/" }));
});

test("Compose's command makes a keyring and proxies, and its sweep runs", async (t) => {
  const { services } = YAML.parse(read("docker/proxy/compose.yaml"), { merge: true });
  const { environment, command, ports } = services.semel;
  assert.ok(ports.some((port) => port.endsWith(environment.SEMEL_PROXY_LISTEN.slice(-5))));
  assert.equal(services[new URL(environment.SEMEL_PROXY_UPSTREAM).hostname].ports, undefined);
  const cluster = await (await Cluster.create()).initialise();
  await cluster.sql("CREATE DATABASE semel");
  const SEMEL_KEYRING = scratch("keyring-");
  const local = ({ SEMEL_DATABASE_URL: url, ...rest }) => ({
    ...rest,
    SEMEL_KEYRING,
    SEMEL_DATABASE_URL: url.replace("@postgres/", `@127.0.0.1:${cluster.port}/`),
  });
  const replica = await launchLine(
    t,
    command[0].replaceAll("$$", () => "$"),
    {
      ...local(environment),
      SEMEL_PROXY_UPSTREAM: environment.SEMEL_PROXY_UPSTREAM.replace(
        "http://api:3000",
        upstream.url,
      ),
    },
  );
  t.after(() => cluster.crash());
  await assertProxies(replica);
  await run(binary, ["gc"], { env: local(services.sweep.environment) });
});
