// Checks every answer that the Criterion tests got against the API description. Runs after them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import { root, run } from "../support/semel.js";

const api = JSON.parse(readFileSync(`${root}/openapi/openapi.json`, "utf8"));
const formats = {
  "date-time": /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/,
  uuid: /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/,
};
const ajv = new Ajv({ strict: false, formats }).addSchema(api, "api");
const escape = (token) => encodeURIComponent(token.replaceAll("/", "~1"));
const templates = Object.keys(api.paths).map((path) => [
  path,
  new RegExp(`^${path.replaceAll(/{\w+}/g, "[^/]+")}$`),
]);

/** Returns the operation's id, or throws if the answer is not one that it describes. */
function check({ verb, path, status, headers, body }) {
  const [template] = templates.find(([, pattern]) => pattern.test(path.split("?")[0])) ?? [];
  const operation = api.paths[template]?.[verb.toLowerCase()];
  const place = `${verb} ${path} ${status}`;
  if (!operation) return assert.ok([204, 404, 405].includes(status), place);

  const key = status in operation.responses ? status : `${String(status)[0]}XX`;
  assert.ok(key in operation.responses, place);
  const response =
    operation.responses[key].$ref ??
    `#/paths/${escape(template)}/${verb.toLowerCase()}/responses/${key}`;
  const type = /^content-type: ([^;\r]+)/im.exec(headers)?.[1];
  const fits = type && ajv.getSchema(`api${response}/content/${escape(type)}/schema`);
  assert.ok(fits || !body, `${place} is ${type}`);
  if (body && !fits(/[/+]json/.test(type) ? JSON.parse(body) : body))
    assert.fail(`${place}: ${ajv.errorsText(fits.errors)}\n${body.slice(0, 500)}`);
  return status < 300 || status === 501 ? operation.operationId : undefined;
}

test("every answer fits the description, and every operation has answered", () => {
  const lines = readFileSync(`${process.env.SEMEL_TEST_DIR}/exchanges.jsonl`, "utf8")
    .trim()
    .split("\n");
  const seen = new Set(lines.map((line) => check(JSON.parse(line))));
  const described = Object.values(api.paths).flatMap(Object.values);
  assert.deepEqual(
    described.map((operation) => operation.operationId).filter((id) => !seen.has(id)),
    [],
  );
});

test("an answer with an undescribed field does not fit", () => {
  const body = '{"data":{"purged":0,"more":false,"extra":1},"error":null}';
  assert.throws(
    () =>
      check({
        verb: "POST",
        path: "/gc",
        status: 200,
        headers: "Content-Type: application/json",
        body,
      }),
    /additional/,
  );
});

test("a standard linter accepts the description", async () => {
  const env = { ...process.env, REDOCLY_TELEMETRY: "off", REDOCLY_SUPPRESS_UPDATE_NOTICE: "true" };
  await run(`${root}/tests/node_modules/.bin/redocly`, ["lint", "openapi.json"], {
    cwd: `${root}/openapi`,
    env,
  });
});
