// Corrects a dose. Only what was edited is sent, and only for the version that was shown.
/** @import { Context, Dose, Medication } from "../types.js" */
import { refusedWith, unreadable } from "../api.js";
import { withVerbatim } from "../json-text.js";
import { doseTime, localTime, movedTo } from "../time.js";
import { h } from "../ui/dom.js";
import { ask, field, input, select, textarea } from "../ui/forms.js";

const OUTCOMES = [
  ["taken", "Taken"],
  ["skipped", "Skipped"],
  ["missed", "Missed"],
];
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
      others.sort((a, b) => a.name.localeCompare(b.name));
      control.append(...others.map((each) => h("option", { value: each.id }, each.name)));
    },
    () => control.append(h("option", { disabled: true }, "The others could not be fetched")),
  );
  return control;
}

/** @param {Context} context @param {Dose} dose @param {string} name
 * @param {(dose: Dose) => void} onSaved */
export function askToCorrect(context, dose, name, onSaved) {
  const times = /** @type {const} */ (["takenAt", "scheduledFor"]).map((member) => {
    const instant = dose[member] ?? doseTime(dose);
    const { wall, zone } = localTime(dose, instant);
    const value = dose[member] && wall;
    const control = input(member, { type: "datetime-local", value, max: "9999-12-30T00:00" });
    return { control, instant, zone: [zone, dose.timeZone].filter(Boolean).join(" · ") };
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

  // A dose is listed by the time that goes with its outcome, so offer the one that it has.
  outcome.addEventListener("change", () => {
    const [needed, other] = outcome.value === "taken" ? times : times.toReversed();
    needed.control.value ||= other.control.value;
    if (needed === due) taken.control.value = "";
  });

  function patch() {
    const edited = controls.filter(({ value }, index) => value !== before[index]);
    const changes = Object.fromEntries(edited.map((each) => [each.name, each.value || null]));
    for (const { control, instant } of times)
      if (changes[control.name]) changes[control.name] = movedTo(dose, instant, control.value);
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
