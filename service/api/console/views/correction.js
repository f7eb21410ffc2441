// Corrects a dose. Only what was edited is sent, and only for the version that was shown.
/** @import { Context, Dose, Medication } from "../types.js" */
import { refusedWith, unreadable } from "../api.js";
import { withVerbatim } from "../json-text.js";
import { labelOf } from "../names.js";
import { DAY_MS, doseTime, EARLIEST_DAY, localTime, movedTo } from "../time.js";
import { h } from "../ui/dom.js";
import { ask, field, input, select, textarea } from "../ui/forms.js";

const OUTCOMES = [
  ["taken", "Taken"],
  ["skipped", "Skipped"],
  ["missed", "Missed"],
];
/** How far ahead each time may lie. A clock may be a little fast. */
const AHEAD_MS = { takenAt: DAY_MS, scheduledFor: 366 * DAY_MS };
const CHANGED =
  "This dose was changed elsewhere while you were editing, so nothing was saved. " +
  "Cancel, and look at it again.";

/** Holds the dose's own medication at once, and the others when they have come.
 * @param {Context} context @param {Dose} dose @param {string} name */
function medicationSelect({ api }, { medicationId }, name) {
  const control = select("medicationId", [[medicationId, name]]);
  api.get("/medications", { limit: 1000 }).then(
    (/** @type {{records: Medication[]}} */ { records }) => {
      const others = records.filter(({ id }) => id !== medicationId);
      others.sort((a, b) => labelOf(a).localeCompare(labelOf(b)));
      control.append(...others.map((each) => h("option", { value: each.id }, labelOf(each))));
    },
    () => control.append(h("option", { disabled: true }, "The others could not be fetched")),
  );
  return control;
}

/** Refuses what can only be a slip, such as the year 0026.
 * @param {keyof typeof AHEAD_MS} member @param {string} instant */
function plausible(member, instant) {
  if (instant < EARLIEST_DAY)
    throw unreadable(member, `Check the year: ${instant.slice(0, 4)} is too long ago.`);
  if (Date.parse(instant) > Date.now() + AHEAD_MS[member])
    throw unreadable(member, "Check the date: that is in the future.");
  return instant;
}

/** A dose that was not taken has no time taken, and needs a time due. Switching back undoes both.
 * @param {HTMLSelectElement} outcome @param {HTMLInputElement} taken @param {HTMLInputElement} due */
function followOutcome(outcome, taken, due) {
  let [keptTime, lentTime] = ["", ""];
  function adapt() {
    const isTaken = outcome.value === "taken";
    if (isTaken && taken.disabled) {
      taken.value = keptTime;
      if (due.value === lentTime) due.value = "";
    } else if (!isTaken && !taken.disabled) {
      [keptTime, lentTime] = [taken.value, due.value ? "" : taken.value];
      due.value ||= lentTime;
      taken.value = "";
    }
    taken.required = isTaken;
    taken.disabled = due.required = !isTaken;
  }
  outcome.addEventListener("change", adapt);
  adapt();
}

/** @param {Context} context @param {Dose} dose @param {string} name
 * @param {(dose: Dose) => void} onSaved */
export function askToCorrect(context, dose, name, onSaved) {
  const times = /** @type {const} */ (["takenAt", "scheduledFor"]).map((member) => {
    const instant = dose[member] ?? doseTime(dose);
    const { wall, zone } = localTime(dose, instant);
    const value = dose[member] && wall;
    const control = input(member, { type: "datetime-local", value, max: "9999-12-30T00:00" });
    return { member, control, instant, zone: [zone, dose.timeZone].filter(Boolean).join(" · ") };
  });
  const [taken, due] = times;
  const medication = medicationSelect(context, dose, name);
  const outcome = select("outcome", OUTCOMES, dose.outcome);
  const amount = input("amount", { inputmode: "decimal", value: dose.amount });
  const unit = input("unit", { value: dose.unit });
  const words = input("doseTaken", { value: dose.doseTaken });
  const note = textarea("note", { rows: 2 }, dose.note);
  const controls = [medication, outcome, taken.control, due.control, amount, unit, words, note];
  const before = controls.map(({ value }) => value);

  followOutcome(outcome, taken.control, due.control);

  function patch() {
    const edited = controls.filter(({ value }, index) => value !== before[index]);
    const changes = Object.fromEntries(edited.map((each) => [each.name, each.value || null]));
    for (const { member, control, instant } of times)
      if (changes[member])
        changes[member] = plausible(member, movedTo(dose, instant, control.value));
    const { amount: typed, ...others } = changes;
    if (!typed) return changes;
    if (!/^-?(0|[1-9]\d*)(\.\d+)?$/.test(typed.trim()))
      throw unreadable("amount", "Write a number such as 500 or 0.5, with a point and no comma.");
    return withVerbatim(others, "amount", typed);
  }

  async function work(/** @type {string} */ key) {
    const options = { body: patch(), version: dose.version, key };
    try {
      onSaved(await context.api.call("PATCH", `/intakes/${dose.id}`, options));
    } catch (error) {
      throw refusedWith(error, 412) ? unreadable("", CHANGED) : error;
    }
  }

  const fields = [
    h(
      "div",
      { class: "pair" },
      field("Medication", medication),
      field("Outcome", outcome),
      field("Taken at", taken.control, taken.zone),
      field("Due at", due.control, due.zone),
      field("Amount", amount),
      field("Unit", unit),
    ),
    field("Dose in words", words),
    field("Note", note),
  ];
  ask(context.signal, "Correct this dose", { fields, submit: "Save", work });
}
