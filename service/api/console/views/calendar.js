// A month as a grid of days, each with its counts. The arrow keys move through it.
/** @import { Span } from "../span.js" */
/** @import { Dose } from "../types.js" */
import { addressWith } from "../address.js";
import { addMonths, DAY_MS, dayAt, dayName, startOf, today } from "../time.js";
import { h } from "../ui/dom.js";
import { number } from "../ui/parts.js";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const OUTCOMES = /** @type {const} */ (["taken", "skipped", "missed"]);
/** Up to this many doses get a mark each. */
const MARKS = 4;
/** @type {Record<string, number | undefined>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 };

/** Its shape tells the outcome as well as its colour. @param {Dose["outcome"]} outcome */
export const mark = (outcome) => h("i", { class: `mark ${outcome}` });

/** @param {Dose["outcome"][]} outcomes */
const tally = (outcomes) =>
  OUTCOMES.map((outcome) => ({
    outcome,
    count: outcomes.filter((each) => each === outcome).length,
  }));

/** @param {string} day @param {Dose["outcome"][] | undefined} outcomes Undefined if not counted.
 * @param {boolean} isChosen */
function dayLink(day, outcomes, isChosen) {
  const counts = tally(outcomes ?? []).filter(({ count }) => count);
  const told = counts.map(({ outcome, count }) => `${count} ${outcome}`).join(", ") || "no doses";
  const marks =
    outcomes && outcomes.length <= MARKS
      ? outcomes.map(mark)
      : counts.map(({ outcome, count }) => h("span", {}, mark(outcome), count));
  return h(
    "a",
    {
      href: addressWith({ day, month: "" }),
      class: `day${isChosen ? " chosen" : ""}${day === today() ? " today" : ""}`,
      tabindex: isChosen ? 0 : -1,
      "aria-current": isChosen && "true",
      "aria-label": `${dayName(day)}: ${outcomes ? told : "not counted"}`,
      "data-place": day,
    },
    h("b", {}, Number(day.slice(8))),
    h("span", { class: "marks" }, outcomes ? marks : "…"),
  );
}

/** @param {KeyboardEvent & {currentTarget: HTMLElement}} event */
function move(event) {
  const step = STEPS[event.key];
  if (!step || event.altKey || event.metaKey) return;
  const links = [...event.currentTarget.querySelectorAll("a")];
  links[links.findIndex((link) => link === event.target) + step]?.focus();
  event.preventDefault();
}

/** @param {Span<Dose>} span @param {{record: Dose, day: string}[]} doses @param {string} chosen */
export function calendar(span, doses, chosen) {
  /** @type {Record<string, Dose["outcome"][]>} */
  const byDay = {};
  for (const { record, day } of doses) (byDay[day] ??= []).push(record.outcome);

  const first = startOf(span.period);
  const monday = first - ((new Date(first).getUTCDay() + 6) % 7) * DAY_MS;
  const weeks = [];
  for (let week = monday; week < startOf(addMonths(span.period, 1)); week += 7 * DAY_MS) {
    const cells = WEEKDAYS.map((_, index) => dayAt(week + index * DAY_MS)).map((day) => {
      const outcomes = span.covers(day) ? (byDay[day] ?? []) : undefined;
      return h("td", {}, day.startsWith(span.period) && dayLink(day, outcomes, day === chosen));
    });
    weeks.push(h("tr", {}, cells));
  }
  const names = WEEKDAYS.map((name) => h("th", { scope: "col" }, name));
  const totals = tally(doses.map(({ record }) => record.outcome)).map(({ outcome, count }) =>
    h("span", {}, mark(outcome), span.isWhole && `${number(count)} `, outcome),
  );
  return [
    h(
      "table",
      { class: "calendar", "aria-label": "Doses by day", onkeydown: move },
      h("thead", {}, h("tr", {}, names)),
      h("tbody", {}, weeks),
    ),
    h("p", { class: "legend" }, totals),
  ];
}
