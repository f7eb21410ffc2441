// What the service asks about a file, and what its dry run suggests. Nothing is answered for the user.
/** @import { Issue } from "../types.js" */
/** @import { Answers } from "./import.js" */
/** @import { Report } from "./import-report.js" */
import { h } from "../ui/dom.js";
import { choice, field, form, input, select } from "../ui/forms.js";
import { counted } from "../ui/parts.js";
import { notice } from "../ui/states.js";
import { plainly } from "../wording.js";

/** @type {Record<string, string | undefined>} */
const WORDS = {
  timeZone: "Time zone",
  dateOrder: "Date order",
  weightUnit: "Unit of weight",
  lengthUnit: "Unit of length",
  unit: "Unit",
  compositionUnit: "Fat, water and muscle",
  person: "Whose rows",
  mapping: "Columns",
  percent: "As percentages",
  weight: "As weights",
  format: "Layout",
  charset: "Encoding",
  dmy: "Day first: 1/3 is 1 March",
  mdy: "Month first: 1/3 is 3 January",
  semel: "Semel's own",
  medtimer: "MedTimer",
  mytherapy: "MyTherapy",
  medisafe: "Medisafe",
  "health-auto-export": "Health Auto Export",
  openscale: "openScale",
};

/** The service's own words for these speak of parameters and headers. By path and code.
 * @type {Record<string, string | undefined>} */
const REASONS = {
  "timeZone required": "has a time without an offset. Name its zone, such as Europe/Berlin.",
  "dateOrder required": "has a date that reads both ways.",
  "weightUnit required": "has a weight without a unit.",
  "lengthUnit required": "has a length without a unit.",
  "unit required": "has a value without a unit. Name it, such as mmHg.",
  "compositionUnit required": "has a share of the body that cannot be a percentage.",
  "person required": "is the first of a table with several people's rows.",
  "person invalid_choice": "The file has no rows of that person.",
  "charset wrong_charset": "The file has another encoding. Excel often saves in windows-1252.",
  "charset unknown_charset": "Semel does not know that encoding.",
  "format unknown_layout":
    "No header row fits. If this is an app's export in another language, choose the app. " +
    "A sheet of your own needs the columns medication, date and time, or type, value, date and time.",
};

/** @param {Issue} issue */
function reasonOf({ path, code, line, message }) {
  const reason = REASONS[`${path} ${code}`];
  if (code !== "required") return reason ?? plainly(message);
  return reason && line ? `Line ${line} ${reason}` : plainly(message);
}

/** For questions that take any text. @type {Record<string, (() => string[]) | undefined>} */
const SUGGESTIONS = {
  timeZone: () => ["UTC", ...Intl.supportedValuesOf("timeZone")],
  charset: () => ["windows-1252", "windows-1250", "windows-1251", "shift_jis", "gb18030", "utf-16"],
};

/** What people call a parameter, or one of its values. @param {string} name */
export const wordFor = (name) => (Object.hasOwn(WORDS, name) && WORDS[name]) || name;

/** @param {Issue} issue As it was first asked. @param {string} given
 * @param {Issue} [complaint] What is wrong with that answer. */
function question(issue, given, complaint) {
  const { path, choices } = issue;
  const options = choices?.map((each) => [each, path === "person" ? each : wordFor(each)]);
  const suggested = !options && SUGGESTIONS[path]?.().map((value) => h("option", { value }));
  const control = options
    ? select(path, [["", "Choose…"], ...options], given)
    : input(path, { value: given, list: suggested && `${path}-list` });
  // With the right encoding, the layout may be recognised after all.
  control.required = path !== "format";
  if (given && complaint) control.setAttribute("aria-invalid", "true");
  const list = suggested && h("datalist", { id: `${path}-list` }, suggested);
  const hint = reasonOf(complaint ?? issue);
  return { control, element: h("div", {}, field(wordFor(path), control, hint), list) };
}

/** @param {Issue[]} asked Each about one of the route's parameters. @param {Answers} answers
 * @param {Issue[]} open Those of the last dry run. @param {(answers: Answers) => void} onAnswers */
export function questionForm(asked, answers, open, onAnswers) {
  const questions = asked.map((issue) => {
    const complaint = open.find(({ path }) => path === issue.path);
    return question(issue, String(answers[issue.path] ?? ""), complaint);
  });
  const elements = questions.map(({ element }) => element);
  const given = () => questions.map(({ control }) => [control.name, control.value.trim()]);
  return form({
    fields: [
      open.some(({ path }) => answers[path])
        ? notice("bad", "An answer does not fit")
        : notice("warn", "The file leaves something open, and Semel does not guess"),
      h("div", { class: "pair" }, elements),
    ],
    submit: "Continue",
    work: () => onAnswers(Object.fromEntries(given())),
  });
}

/** Switches that would make more of the file land. Each starts a new dry run.
 * @param {Report} report @param {Answers} answers @param {(changes: Answers) => void} onChange */
export function offers({ counts, measurementsLeftOut }, answers, onChange) {
  /** @param {string} name @param {number | undefined} rows @param {string} label @param {string} hint */
  function offer(name, rows, label, hint) {
    const box = input(name, { type: "checkbox", checked: Boolean(answers[name]) });
    box.addEventListener("change", () => onChange({ [name]: box.checked }));
    return (
      Boolean(rows || answers[name]) &&
      choice(box, label, rows ? `${counted(rows, "row")} ${hint}` : "")
    );
  }
  return [
    offer("measurements", measurementsLeftOut, "Import its measurements too", "left out so far"),
    offer(
      "replace",
      counts.conflict + counts.stale,
      "Let the file replace what is stored",
      "at odds with it",
    ),
  ];
}
