// Asks what a table's columns mean: those that Semel doubts, or all of a table that it does not know.
/** @import { Issue } from "../types.js" */
import { h } from "../ui/dom.js";
import { field, form, input, select } from "../ui/forms.js";
import { notice } from "../ui/states.js";

/** @typedef {Issue & {column?: string, values?: string[], columns?: string[], fields?: string[]}} ColumnIssue */
/** @typedef {{name: string, fields: string[], values?: string[]}} Column */
/** @typedef {string | {type: string, unit: string} | Record<string, string[]>} Target */

const MEASUREMENT = "a measurement";
const OUTCOMES = ["taken", "skipped", "missed"];

/** @type {Record<string, string | undefined>} */
const FIELDS = {
  ignore: "Nothing: ignore it",
  person: "Whose row it is",
  medication: "The medication",
  date: "The date, or date and time",
  time: "The time of day",
  amPm: "AM or PM",
  timeZone: "The time zone",
  scheduledFor: "The date when it was due",
  scheduledTime: "The time of day when it was due",
  outcome: "Taken, skipped or missed, in words",
  taken: "Whether it was taken: yes or no",
  skipped: "Whether it was skipped: yes or no",
  missed: "Whether it was missed: yes or no",
  amount: "The amount",
  unit: "The unit",
  doseTaken: "The dose in words",
  medicationDose: "The medication's strength",
  note: "A note",
  externalId: "The row's id",
  type: "The type of measurement",
  value: "The value of that type",
};

/** The columns that an issue asks about. @param {ColumnIssue} issue @returns {Column[]} */
export function columnsOf({ path, column, values, choices = [], columns, fields = [] }) {
  if (columns) return columns.map((name) => ({ name, fields }));
  return path === "mapping" && column ? [{ name: column, fields: choices, values }] : [];
}

/** @param {Column} column @param {number} index @param {any} given */
function question({ name, fields, values = [] }, index, given) {
  const options = fields.flatMap((each) => (FIELDS[each] ? [[each, FIELDS[each]]] : []));
  const chosen = typeof given === "object" ? (given.type ? MEASUREMENT : "outcome") : given;
  const all = [["", "Choose…"], ...options, [MEASUREMENT, "The values of one measurement"]];
  const meaning = select(`column-${index}`, all, chosen);
  meaning.required = true;
  const type = input(`type-${index}`, { value: given?.type ?? "" });
  const unit = input(`unit-${index}`, { value: given?.unit ?? "" });
  const measured = h(
    "div",
    { class: "pair" },
    field(["Type of ", h("bdi", {}, name)], type, "Such as weight or blood_pressure_systolic."),
    field(["Unit of ", h("bdi", {}, name)], unit, "Such as kg or mmHg."),
  );
  const words = values.map((value, at) => {
    const outcome = OUTCOMES.find((each) => given?.[each]?.includes(value));
    const choices = [["", "As Semel reads it"], ...OUTCOMES.map((each) => [each, each])];
    return { value, control: select(`word-${index}-${at}`, choices, outcome) };
  });
  const worded = h(
    "div",
    { class: "pair" },
    words.map(({ value, control }) => field([h("bdi", {}, value), " means"], control)),
  );
  function reveal() {
    type.required = unit.required = meaning.value === MEASUREMENT;
    measured.hidden = meaning.value !== MEASUREMENT;
    worded.hidden = meaning.value !== "outcome";
  }
  meaning.addEventListener("change", reveal);
  reveal();

  /** @returns {Target} */
  function target() {
    if (!measured.hidden) return { type: type.value.trim(), unit: unit.value.trim() };
    if (worded.hidden || !words.some(({ control }) => control.value)) return meaning.value;
    const wordsFor = (/** @type {string} */ outcome) =>
      words.filter(({ control }) => control.value === outcome).map(({ value }) => value);
    return Object.fromEntries(OUTCOMES.map((outcome) => [outcome, wordsFor(outcome)]));
  }
  const hint = values.length > 0 && ["It has: ", h("bdi", {}, values.join(", "))];
  const label = ["Column ", h("bdi", {}, name)];
  return { name, target, element: h("div", {}, field(label, meaning, hint), measured, worded) };
}

/** @param {Column[]} columns @param {string} mapping As it was last sent, or empty.
 * @param {Issue[]} open @param {(mapping: string) => void} onMapping */
export function mappingForm(columns, mapping, open, onMapping) {
  const given = new Map(Object.entries(JSON.parse(mapping || "{}")));
  const questions = columns.map((each, index) => question(each, index, given.get(each.name)));
  const complaint = open.find(({ path, code }) => path === "mapping" && code !== "required");
  const targets = () => questions.map(({ name, target }) => [name, target()]);
  return form({
    fields: [
      complaint
        ? notice("bad", "The columns do not fit", complaint.message)
        : notice("warn", "Say what these columns mean"),
      questions.map(({ element }) => element),
    ],
    submit: "Use these columns",
    work: () => onMapping(JSON.stringify(Object.fromEntries(targets()))),
  });
}
