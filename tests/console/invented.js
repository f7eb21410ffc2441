// Invented claims, doses and traffic, for pictures of the console.
import { FIRST, HOLD, RETRY } from "../support/claims.js";
import { seeded, times } from "../support/semel.js";

const random = seeded(7);
const STRENGTHS = { Metformin: "500 mg", "Vitamin D": "1000 IU" };
const DAYS = 24;
export const MONTH = "2026-03";

const at = (day, hour, minute = 0) => {
  const [d, h, m] = [day, hour, minute].map((part) => String(part).padStart(2, "0"));
  return `${MONTH}-${d}T${h}:${m}:00+09:00`;
};

export async function inventClaims(post) {
  const claim = (method, key, holder, more) =>
    post("/idempotency", { op: "claim", method, key, holder, ...FIRST, leaseMs: 1, ...more });
  await claim("charge", "order-20417", "checkout-2", HOLD);
  await claim("payout", "payout-2026-03", "cron-1", HOLD);
  await claim("send-email", "invoice-8841", "mailer-1", RETRY);
  await claim("send-email", "invoice-8857", "mailer-3", RETRY);
  for (const [i, actorId] of ["bob", "carol", "dave", "erin"].entries())
    await claim("charge", `order-${20431 + 7 * i}`, "checkout-1", { actorId });
  const error = "TimeoutError: the provider did not answer in 30 s";
  await post("/idempotency", { op: "fail", method: "charge", key: "order-20417", ...FIRST, error });
  await claim("report", "nightly-2026-03-24", "cron-2", { leaseMs: 36e5 });
}

function dose(medication, day, hour, amount, unit) {
  const luck = random();
  const slot = {
    medication: { externalSource: "phone", externalId: medication },
    scheduledFor: at(day, hour),
  };
  const named = { ...slot, source: "phone", externalId: `${medication}-${day}-${hour}` };
  if (luck > 0.88) return { ...named, outcome: luck > 0.94 ? "missed" : "skipped" };
  return { ...named, takenAt: at(day, hour, Math.floor(luck * 30)), amount, unit };
}

export async function inventRecords(post) {
  for (const name of ["Metformin", "Vitamin D"])
    await post("/medications", {
      name,
      dose: STRENGTHS[name],
      externalSource: "phone",
      externalId: name,
    });
  const doses = times(DAYS, (i) => [
    dose("Metformin", i + 1, 8, 500, "mg"),
    dose("Vitamin D", i + 1, 12, 1, "tablet"),
    dose("Metformin", i + 1, 20, 500, "mg"),
  ]).flat();

  await post("/ingest/intakes", { entries: doses });
  const { takenAt } = doses.findLast((each) => each.takenAt && each.unit === "mg");
  const pressed = { source: "pill-button", externalId: "press-311", takenAt };
  await post("/ingest/bridge", { medicationName: "Metformin", ...pressed });
  const series = (type, unit, valueOn) =>
    times(DAYS, (i) => {
      const externalId = `${type}-${i}`;
      return { type, unit, externalId, value: valueOn(i), measuredAt: at(i + 1, 7) };
    });
  const entries = [
    ...series("weight", "kg", (i) => Math.round(712 - i * 0.6 + random() * 5) / 10),
    ...series("glucose", "mmol/L", (i) => Math.round(72 - i * 0.4 + random() * 9) / 10),
    ...series("blood_pressure_systolic", "mmHg", () => Math.round(116 + random() * 12)),
    ...series("blood_pressure_diastolic", "mmHg", () => Math.round(73 + random() * 8)),
    ...series("heart rate", "bpm", () => Math.round(62 + random() * 9)),
  ];
  await post("/ingest/measurements", { entries });
}

/** The calls of one moment: mostly new keys, with a storm of retries part of the way through. */
export function inventTraffic(call, moment) {
  const put = (key, result = "paid") =>
    call("POST", "/idempotency", { op: "put", method: "charge", key, result });
  const storm = Math.exp(-(((moment - 38) / 5) ** 2));
  const some = (mean, make) => times(Math.round(mean * (0.85 + 0.3 * random())), make);
  return Promise.all([
    ...some(60 + 12 * Math.sin(moment / 7), (i) => put(`order-${moment}-${i}`)),
    ...some(6 + 45 * storm, () => put("order-0-0")),
    ...some(random() * 1.5 + 6 * storm, () => put("")),
  ]);
}

export const HISTORY = `Medication,Date,Time,Amount
Metformin,14/02/2026,8:05 a.m.,500 mg
Metformin,14/02/2026,evening,500 mg
Ibuprofen,15/02/2026,2:30 p.m.,200 mg
`;
