// Follows docs/kinds.md in a copy of the sources, and uses the kind that it adds.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import { client, root, run, scratch, Site } from "../support/semel.js";

const page = readFileSync(`${root}/docs/kinds.md`, "utf8");
const SOURCES = ["meson.build", "meson_options.txt", "packaging", "scripts", "service", "sql"];
const headache = { name: "headache", severity: 4, noticedAt: "2020-03-01T07:00:00.000Z" };

async function buildWithKind() {
  const copy = scratch("kinds-");
  for (const path of [
    ...SOURCES,
    "tests/meson.build",
    "docker/alerts.yaml",
    "openapi/redocly.yaml",
  ])
    cpSync(`${root}/${path}`, `${copy}/${path}`, { recursive: true });
  const edit = (path, place, text) =>
    writeFileSync(`${copy}/${path}`, readFileSync(`${copy}/${path}`, "utf8").replace(place, text));
  const [, file, source] = /`(\S+\.c)`:\n\n```c\n(.*?)```/s.exec(page);
  const [[, name, list], [, line, build]] = page.matchAll(/^\d\. Add `(.*?)`.* `(\S+)`\.$/gm);
  writeFileSync(`${copy}/${file}`, source);
  edit(list, /\n$/, ` ${name}\n`);
  edit(build, /^\)/m, `  ${line}\n)`);
  await run("meson", ["setup", "build", "--buildtype=plain", "--werror"], { cwd: copy });
  await run("ninja", ["-C", "build", "-j", "2"], { cwd: copy });
  return copy;
}

let copy, site, replica, token;
before(async () => {
  copy = await buildWithKind();
  site = await Site.fresh(undefined, `${copy}/build/semel`);
  replica = await site.serve();
  token = await site.token();
});
after(() => replica?.stop());

const names = ({ data }) => data.records.map(({ name }) => name);

test("a kind from the manual is written, listed, corrected and deleted over REST", async () => {
  const call = client(replica, token, "rest");
  const write = (members) => call("POST", "/symptoms", { ...headache, externalId: 1, ...members });
  const { status, data } = await write();
  assert.deepEqual([status, data.record.severity], [201, 4]);
  assert.equal((await write()).data.status, "duplicate");
  assert.equal((await write({ severity: 5 })).code, "identity_conflict");
  assert.equal((await write({ severity: 11 })).code, "validation_failed");
  assert.equal((await write({ externalId: 9 })).data.warnings[0].code, "rotating_identity");

  const cough = { name: "cough", noticedAt: "2020-03-02T07:00:00Z", externalId: 2 };
  const batch = await call("POST", "/ingest/symptoms", { entries: [cough, cough, {}] });
  assert.deepEqual(
    batch.data.entries.map(({ status }) => status),
    ["inserted", "duplicate", "skipped"],
  );
  assert.deepEqual(names(await call("GET", "/symptoms")), ["cough", "headache", "headache"]);
  assert.deepEqual(names(await call("GET", "/symptoms?name=cough")), ["cough"]);
  assert.deepEqual(names(await call("GET", "/symptoms?from=2020-03-02T00:00:00Z")), ["cough"]);

  const path = `/symptoms/${data.record.id}`;
  await call("PATCH", path, { name: "migraine", severity: null });
  const { name, severity, version } = (await call("GET", path)).data;
  assert.deepEqual([name, severity, version], ["migraine", undefined, 2]);
  assert.deepEqual(names(await call("GET", "/symptoms?name=migraine")), ["migraine"]);
  const other = batch.data.entries[0].id;
  assert.deepEqual((await call("POST", `${path}/merge`, { from: other })).data.mergedFrom, [other]);
  assert.equal((await call("POST", `/symptoms/${other}/unmerge`)).data.utcOffset, null);
  assert.equal((await call("DELETE", path)).data.deleted, true);
  assert.equal((await write()).code, "deleted");
  await call("POST", "/ingest/deletions", { entries: [{ kind: "symptom", externalId: 2 }] });
  assert.deepEqual(
    (await call("GET", "/changes")).data.changes.map(({ kind, deleted }) => `${kind} ${deleted}`),
    ["symptom false", "symptom true", "symptom true"],
  );

  const writer = client(replica, await site.token("ingest"), "rest");
  const seen = await writer("POST", "/symptoms", { ...headache, externalId: 9 });
  assert.deepEqual(Object.keys(seen.data.record), ["id"]);
});

test("it survives a backup, an erasure and a restore", async () => {
  const call = client(replica, token, "backup");
  await call("POST", "/symptoms", { ...headache, externalId: 1 });
  const { data } = await call("GET", "/symptoms?name=headache");
  const backup = await call("GET", "/backup");
  await call("DELETE", "/account");
  assert.deepEqual(names(await call("GET", "/symptoms")), []);
  assert.equal((await call("POST", "/restore", backup.text)).data.restored, 1);
  assert.deepEqual((await call("GET", "/symptoms?name=headache")).data, data);
  const again = await call("POST", "/symptoms", { ...headache, externalId: 1 });
  assert.equal(again.data.status, "duplicate");
});

test("it is a JMAP type", async () => {
  const calls = [
    ["set", { create: { a: { ...headache, externalId: 1 } } }],
    ["set", { update: { "#a": { severity: 6 } } }],
    ["query", { filter: { name: "headache" }, sort: [{ property: "noticedAt" }] }],
    ["get", { ids: ["#a"], properties: ["severity", "noticedAt"] }],
    ["changes", { sinceState: "0" }],
    ["set", { destroy: ["#a"] }],
  ];
  const { json } = await client(replica, token)("POST", "/jmap", {
    using: ["https://semel.example/jmap/records"],
    methodCalls: calls.map(([verb, args]) => [
      `Symptom/${verb}`,
      { accountId: "aYWxpY2U", ...args },
      verb,
    ]),
  });
  const [set, , query, get, changes, destroy] = json.methodResponses.map(([, answer]) => answer);
  const { id } = set.created.a;
  assert.deepEqual([query.ids, changes.created, destroy.destroyed], [[id], [id], [id]]);
  assert.deepEqual(get.list, [{ id, severity: 6, noticedAt: "2020-03-01T07:00:00Z" }]);
});

test("it is in the API description, whose example works", async () => {
  const call = client(replica, token, "described");
  const { json: api, text } = await call("GET", "/openapi.json");
  assert.deepEqual(
    Object.values(api.paths)
      .flatMap(Object.values)
      .map(({ operationId }) => operationId)
      .filter((id) => id.includes("Symptom"))
      .sort(),
    [
      "createSymptom",
      "deleteSymptom",
      "getSymptom",
      "getSymptomHistory",
      "ingestSymptoms",
      "listSymptoms",
      "mergeSymptom",
      "patchSymptom",
      "unmergeSymptom",
    ],
  );
  const { example } = api.paths["/symptoms"].post.requestBody.content["application/json"];
  const { data } = await call("POST", "/symptoms", example);
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(api, "api");
  assert.ok(ajv.validate("api#/components/schemas/Symptom", data.record), ajv.errorsText());

  writeFileSync(`${copy}/openapi/openapi.json`, text);
  await run(`${root}/tests/node_modules/.bin/redocly`, ["lint", "openapi.json"], {
    cwd: `${copy}/openapi`,
    env: { ...process.env, REDOCLY_TELEMETRY: "off", REDOCLY_SUPPRESS_UPDATE_NOTICE: "true" },
  });
});
