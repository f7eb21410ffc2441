// GET /export?format=fhir, under the validator of the package `fhir` and the rules that it omits.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, before, test } from "node:test";
import { Fhir } from "fhir";
import { exported, writer } from "../support/exports.js";
import { client, Site, unique } from "../support/semel.js";

const valueSets = createRequire(import.meta.url)("fhir/profiles/valuesets.json");
const codesOf = (name) =>
  valueSets[`http://hl7.org/fhir/ValueSet/${name}`].systems.flatMap(({ uri, codes }) =>
    codes.map(({ code }) => `${uri}|${code}`),
  );
const fhir = new Fhir();
const DATE_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]((0\d|1[0-3]):[0-5]\d|14:00))$/;

const site = Site.shared();
let replica, token;
before(async () => {
  replica = await site.serve();
  token = await site.token();
});
after(() => replica.stop());

function checkElement(value, path) {
  assert.notEqual(value, null, path);
  if (typeof value === "string") {
    assert.match(value, /\S/, path);
    assert.ok(![...value].some((point) => point < " " && !"\t\r\n".includes(point)), path);
  }
  if (typeof value !== "object") return;
  assert.ok(Object.keys(value).length, `${path} is empty`);
  for (const [name, child] of Object.entries(value)) checkElement(child, `${path}.${name}`);
}

function validate(bundle) {
  const { valid, messages } = fhir.validate(bundle, { errorOnUnexpected: true });
  // Its only remarks may be on value sets that are bound as examples, and that it does not have.
  const remarks = messages.filter(
    ({ location }) => !/^Observation(\.component\[\d\])?\.code$/.test(location),
  );
  assert.deepEqual([valid, remarks], [true, []]);
  checkElement(bundle, "Bundle");
  const urls = (bundle.entry ?? []).map((entry) => entry.fullUrl);
  assert.equal(new Set(urls).size, urls.length);
  for (const { resource } of bundle.entry ?? []) {
    if (resource.resourceType !== "Medication") assert.match(resource.effectiveDateTime, DATE_TIME);
    if (resource.dosage) assert.ok(resource.dosage.dose, "mad-1");
    if (resource.medicationReference)
      assert.ok(urls.includes(resource.medicationReference.reference));
  }
}

/** Loads a transaction into a list of resources, by the specification's rules. */
function load(store, bundle) {
  assert.equal(bundle.type, "transaction");
  for (const { request, resource } of bundle.entry) {
    assert.deepEqual([request.method, request.url], ["POST", resource.resourceType]);
    const [[parameter, wanted], ...more] = new URLSearchParams(request.ifNoneExist);
    assert.deepEqual([parameter, more], ["identifier", []]);
    const matches = store.filter(
      (known) =>
        known.resourceType === request.url &&
        known.identifier.some(({ system, value }) => `${system}|${value}` === wanted),
    );
    assert.ok(matches.length < 2);
    if (!matches.length) store.push(resource);
  }
  return store.length;
}

function account() {
  const actor = unique("actor-");
  const call = client(replica, token, actor);
  const bundle = async (parameters) => {
    const whole = JSON.parse(await exported(call, { format: "fhir", ...parameters }));
    validate(whole);
    return whole;
  };
  const resources = async (parameters) =>
    ((await bundle(parameters)).entry ?? []).map(({ resource }) => resource);
  return { actor, call, bundle, resources, ...writer(call) };
}

test("the validator refuses a bundle that is wrong", async () => {
  const { bundle, medication, dose } = account();
  await dose(await medication("A"), {});
  for (const spoil of [
    (resource) => delete resource.subject,
    (resource) => (resource.status = "taken"),
    (resource) => (resource.takenAt = "2026"),
  ]) {
    const spoilt = await bundle();
    spoil(spoilt.entry[1].resource);
    assert.throws(() => validate(spoilt));
  }
});

test("doses keep their outcome, time, amount and words", async () => {
  const { actor, call, resources, medication, dose } = account();
  assert.deepEqual(await resources(), []);
  const pill = await medication("A <b> & C", { dose: "5 mg" });
  const scheduledFor = "2026-03-01T07:00:00Z";
  const takenAt = "2026-03-01T07:05:00Z";
  await dose(pill, { takenAt, scheduledFor, amount: 0, unit: "µg", note: "=1+1" });
  await dose(pill, { outcome: "skipped", scheduledFor, takenAt, note: " ", doseTaken: "" });
  await dose(pill, { outcome: "missed", scheduledFor: "2026-03-02T07:00:00Z", unit: "mg" });
  await dose(pill, { takenAt: "2026-03-03T07:00:00Z", doseTaken: "half\u0001", note: "2*5 <i>" });

  const [drug, skipped, taken, missed, worded] = await resources({ timeZone: "Asia/Tokyo" });
  assert.equal(drug.code.text, "A <b> & C");
  assert.match(drug.text.div, /">A &#60;b&#62; &#38; C, 5 mg<\/div>$/);
  assert.deepEqual(
    [taken, skipped, missed].map((it) => [it.status, it.statusReason, it.effectiveDateTime]),
    [
      ["completed", undefined, "2026-03-01T16:05:00+09:00"],
      ["not-done", [{ text: "skipped" }], "2026-03-01T16:00:00+09:00"],
      ["not-done", [{ text: "missed" }], "2026-03-02T16:00:00+09:00"],
    ],
  );
  assert.deepEqual(taken.dosage, {
    dose: { value: 0, unit: "µg", system: "http://unitsofmeasure.org", code: "ug" },
  });
  assert.deepEqual(taken.note, [
    { text: "=1+1" },
    { text: "Scheduled for 2026-03-01T16:00:00+09:00" },
  ]);
  assert.deepEqual([worded.dosage.text, worded.note], ["half\ufffd", [{ text: "2\\*5 \\<i>" }]]);
  assert.equal(taken.subject.identifier.value, actor);
  assert.deepEqual((await resources({ patient: "p-1" }))[1].subject, { reference: "Patient/p-1" });
  const { headers } = await call("GET", "/export?format=fhir");
  assert.equal(headers["content-type"], "application/fhir+json");
});

test("vital signs get the specification's codes, and anything else stays text", async () => {
  const { resources, measurement } = account();
  const cases = [
    ["weight", "kg", "29463-7", "kg"],
    ["HKQuantityTypeIdentifierBodyMass", "lbs", "29463-7", "[lb_av]"],
    ["weight_body_mass", "g", "29463-7", "g"],
    ["Height", "in", "8302-2", "[in_i]"],
    ["head circumference", "cm", "9843-4", "cm"],
    ["BMI", "kg/m²", "39156-5", "kg/m2"],
    ["heart_rate", "count/min", "8867-4", "/min"],
    ["pulse", "BPM", "8867-4", "/min"],
    ["respiratoryRate", "breaths/min", "9279-1", "/min"],
    ["temperature", "℃", "8310-5", "Cel"],
    ["body_temperature", "degF", "8310-5", "[degF]"],
    ["SpO₂", "%", "2708-6", "%"],
    ["blood_pressure_systolic", "mmHg", "8480-6", "mm[Hg]"],
    ["Blood pressure (diastolic)", "mm[Hg]", "8462-4", "mm[Hg]"],
    ["weight", "%"],
    ["lean_body_mass", "kg"],
    ["mood", "of 10"],
  ];
  for (const [i, [type, unit]] of cases.entries())
    await measurement(type, i, unit, { source: `device-${i}` });
  const observations = await resources();
  assert.equal(observations.length, cases.length);
  for (const { code, category, valueQuantity: quantity } of observations) {
    const [coding] = code.coding ?? [];
    const found = [code.text, quantity.unit, coding?.code, quantity.code].filter(Boolean);
    assert.deepEqual(found, cases[quantity.value]);
    assert.equal(category?.[0].coding[0].code, coding && "vital-signs");
    if (!coding) continue;
    assert.ok(codesOf("observation-vitalsignresult").includes(`${coding.system}|${coding.code}`));
    assert.ok(codesOf("ucum-vitals-common").includes(`${quantity.system}|${quantity.code}`));
  }
});

test("a panel of blood pressure, and each strength of a medication, load once", async () => {
  const { call, bundle, medication, dose, measurement } = account();
  await measurement("systolic", 118, "mmHg");
  await measurement("diastolic", 76, "mmHg");
  const pill = await medication("A", { dose: "5 mg" });
  await dose(pill, { takenAt: "2026-03-01T07:00:00Z" });
  const store = [];
  assert.equal(load(store, await bundle()), 3);
  await call("PATCH", `/medications/${pill.id}`, { dose: "10 mg" });
  await dose(pill, {});
  assert.deepEqual([load(store, await bundle()), load(store, await bundle())], [5, 5]);
});

test("overlapping bundles double nothing, and each has the medications of its doses", async () => {
  const { call, bundle, resources, medication, dose, measurement } = account();
  const [kept, stopped] = [await medication("Kept"), await medication("Stopped")];
  const day = (number) => `2026-03-0${number}T07:00:00Z`;
  const first = await dose(kept, { takenAt: day(1) });
  for (const number of [2, 3]) await dose(stopped, { takenAt: day(number) });
  await measurement("weight", 70, "kg", { measuredAt: day(3) });
  const store = [];
  assert.equal(load(store, await bundle({ to: day(3) })), 4);

  await call("DELETE", `/medications/${stopped.id}`);
  await call("PATCH", `/intakes/${first.id}`, { note: "corrected" });
  const whole = await bundle();
  assert.deepEqual([load(store, whole), load(store, whole), load([], whole)], [6, 6, 6]);

  const summary = async (parameters) =>
    (await resources(parameters)).map((it) => it.code?.text ?? it.medicationReference.display);
  assert.deepEqual(await summary({ medicationId: kept.id }), ["Kept", "Kept"]);
  assert.deepEqual(await summary({ medicationId: stopped.id, to: day(1) }), ["Stopped"]);
  assert.deepEqual(await summary({ kind: "measurements" }), ["weight"]);
  assert.deepEqual(await summary({ kind: "intakes", from: day(3) }), [
    "Kept",
    "Stopped",
    "Stopped",
  ]);
});
