// What the API description calls a valid request, the server takes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import Ajv from "ajv/dist/2020.js";
import { client, insist, long, root, Site, times } from "../support/semel.js";
import { Bodies, IDENTITIES, INVISIBLE } from "./bodies.js";

const api = JSON.parse(readFileSync(`${root}/openapi/openapi.json`, "utf8"));

/** RFC 3339, 5.6 and 5.7. */
function isDateTime(text) {
  const time = /([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(z|[+-]([01]\d|2[0-3]):[0-5]\d)/;
  const date = new RegExp(`^(\\d{4}-\\d\\d-\\d\\d)[t ]${time.source}$`, "i").exec(text)?.[1];
  return Boolean(date) && new Date(date).toJSON()?.startsWith(date);
}

const formats = { "date-time": isDateTime, uuid: /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i };
const ajv = new Ajv({ strict: false, formats, inlineRefs: false }).addSchema(api, "api");
const scale = long ? 20 : 1;

let replica, call;
before(async () => {
  const site = Site.shared();
  replica = await site.serve();
  call = client(replica, await site.token());
});
after(() => replica.stop());

function requestOf(verb, path) {
  const pointer = ["paths", path, verb, "requestBody", "content", "application/json"];
  const escaped = pointer.map((token) => encodeURIComponent(token.replaceAll("/", "~1")));
  return {
    ...pointer.reduce((value, token) => value[token], api),
    fits: ajv.getSchema(`api#/${escaped.join("/")}/schema`),
  };
}

class BodiesWithFlags extends Bodies {
  value(schema) {
    return schema.type === "boolean" && !("const" in schema)
      ? this.chance(0.5)
      : super.value(schema);
  }
}

/** The example, and so many more bodies that fit. */
function validBodies(verb, path, count) {
  const { schema, example, fits } = requestOf(verb, path);
  assert.ok(fits(example), `the example of ${path}`);
  const bodies = new BodiesWithFlags(api, 12);
  const valid = [example];
  let tries = 0;
  for (; valid.length <= count; tries++) {
    assert.ok(tries < count * 500, `the schema of ${path} takes next to nothing`);
    const body = bodies.value(schema);
    if (fits(body)) valid.push(body);
  }
  assert.ok(tries > count, "no body went beyond the schema");
  return valid;
}

async function inParallel(items, work) {
  const queue = items.values();
  await Promise.all(
    times(8, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

/** Fails on any refusal of the body itself, but for the issues that `excused` picks. */
function assertTaken(answer, body, excused = () => false) {
  const place = `${JSON.stringify(body).slice(0, 1000)}\n${answer.text}`;
  const issues = [answer.json.details, ...(answer.data?.entries ?? [])].flatMap(
    (part) => part?.issues ?? [],
  );
  assert.ok(issues.every(excused), place);
  assert.ok([200, 201, 404, 409, 410, 422].includes(answer.status), place);
}

test("/idempotency takes every body that fits its schema", async () => {
  const bodies = validBodies("post", "/idempotency", 1500 * scale);
  for (const { $ref } of api.components.schemas.IdempotencyCall.oneOf) {
    const { properties } = api.components.schemas[$ref.split("/").pop()];
    const ofOp = bodies.filter((body) => body.op === properties.op.const);
    for (const name of Object.keys(properties))
      assert.ok(ofOp.filter((body) => name in body).length >= 5, `${$ref} with ${name}`);
  }
  await inParallel(bodies, async (body) => {
    const answer = await call("POST", "/idempotency", body);
    assertTaken(answer, body);
    // A later body may have the same key, and would wait for it.
    const { method, actorId, key } = body;
    const { state, fence } = answer.data ?? {};
    if (state === "claimed")
      await insist(call, "POST", "/idempotency", { op: "invalidate", method, actorId, key, fence });
  });
});

test("/idempotency/batch takes those bodies as its calls", async () => {
  const calls = validBodies("post", "/idempotency", 500).filter((body) => !("waitMs" in body));
  assert.ok(requestOf("post", "/idempotency/batch").fits({ calls }));
  const { data } = await call("POST", "/idempotency/batch", { calls }, { "semel-actor": "batch" });
  for (const [index, body] of calls.entries()) {
    const json = data.results[index];
    assertTaken({ ...json, json, text: JSON.stringify(json) }, body);
  }
});

test("its schema refuses what the server refuses, and takes what is at a limit", async () => {
  const { fits } = requestOf("post", "/idempotency");
  const cases = [
    [true, { key: "a".repeat(255) }],
    [true, { key: "é".repeat(127) }],
    [true, { key: "😀".repeat(63) }],
    [true, { key: " a ", guardKey: false }],
    [true, { args: null, ignore: ["", "/a~1b"] }],
    [true, { op: "put", result: null }],
    [false, { key: "é".repeat(128) }],
    [false, { actorId: "€".repeat(64) }],
    [false, { key: "a\u0085b" }],
    [false, { key: "a\ud800" }],
    [false, { args: {}, requestFingerprint: "f" }],
    [false, { args: { id: 2 ** 64 } }],
    [false, { args: ["\ud800"] }],
    [false, { args: {}, ignore: ["sentAt"] }],
    [false, { leaseMs: 1 }],
    [false, { op: "put" }],
    [false, { op: "release" }],
    [false, { op: "release", claimToken: " ".repeat(16) }],
    [false, { op: "invalidate", args: {} }],
  ];
  await inParallel(cases, async ([valid, members]) => {
    const body = { op: "get", method: "limits", key: "k", ...members };
    const { code } = await call("POST", "/idempotency", body);
    assert.deepEqual(
      [fits(body), code !== "validation_failed"],
      [valid, valid],
      JSON.stringify(body),
    );
  });
  await inParallel(INVISIBLE, async (key) => {
    const body = { op: "get", method: "blanks", key };
    const { status } = await call("POST", "/idempotency", body);
    assert.equal(fits(body), status === 200, key.codePointAt(0).toString(16));
  });
});

test("the schema of an identity agrees with the guard", async () => {
  const fits = ajv.getSchema("api#/components/schemas/Identity");
  const entries = IDENTITIES.map((externalId) => ({ name: "A", externalId }));
  const { data } = await call("POST", "/ingest/medications?dryRun=true", { entries });
  assert.deepEqual(
    IDENTITIES.filter((identity) => !fits(identity)),
    IDENTITIES.filter((_, index) => data.entries[index].status === "skipped"),
  );
});

// No schema knows the clock, or the stored record that a patch must leave complete.
const isEarly = ({ code }) => code === "in_future";
const needsTime = ({ code, path }) =>
  code === "required" && ["takenAt", "scheduledFor"].includes(path);

/** Creates a record from the example of its batch, and returns its id. */
async function stored(plural) {
  const [entry] = requestOf("post", `/ingest/${plural}`).example.entries;
  const own = { ...entry, externalId: undefined, idempotencyKey: plural };
  if (own.medicationId) own.medicationId = await stored("medications");
  return (await call("POST", `/ingest/${plural}`, { entries: [own] })).data.entries[0].id;
}

for (const [path, operations] of Object.entries(api.paths))
  for (const [verb, { tags, requestBody }] of Object.entries(operations)) {
    if (!tags.includes("Records") || !requestBody) continue;
    test(`${verb.toUpperCase()} ${path} takes every body that fits its schema`, async () => {
      const id = path.includes("{id}") && (await stored(path.split("/")[1]));
      const excused = (issue) => isEarly(issue) || (verb === "patch" && needsTime(issue));
      await inParallel(validBodies(verb, path, 100 * scale), async (body) => {
        const target = path.replace("{id}", (verb === "post" && body.medicationId) || id);
        assertTaken(await call(verb.toUpperCase(), `${target}?dryRun=true`, body), body, excused);
      });
    });
  }
