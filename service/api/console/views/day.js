// The doses of the day that is chosen in the calendar.
/** @import { Month } from "../month.js" */
/** @import { Context, Dose } from "../types.js" */
import { dayName, doseTime, localTime, shortDayName } from "../time.js";
import { button, fill, h } from "../ui/dom.js";
import { action } from "../ui/forms.js";
import { empty, loading, problem } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { mark } from "./calendar.js";
import { askToCorrect } from "./correction.js";
import { showHistory } from "./history.js";
import { amountOf, mergedCount, unmergeButton } from "./record-parts.js";

const ROWS = 50;

/** @param {Context} context @param {Month} month @param {Dose} dose @param {string} name
 * @param {() => void} redraw */
function row(context, month, dose, name, redraw) {
  const { api, can, deletions } = context;
  const { day, clock, zone } = localTime(dose, doseTime(dose));
  const label = `${name} at ${clock}`;
  /** @param {string} verb @param {() => void} work */
  const command = (verb, work) =>
    button(verb, work, {
      class: "quiet small",
      "aria-label": `${verb} ${label}`,
      "data-place": `${verb}-${dose.id}`,
    });
  function corrected(/** @type {Dose} */ latest) {
    const now = localTime(latest, doseTime(latest)).day;
    if (now !== day) toast().flash(`Saved. The dose is now on ${dayName(now)} ${now.slice(0, 4)}.`);
    month.put(latest);
    redraw();
  }
  const merged = dose.mergedFrom?.length;
  const source = dose.source && `from ${dose.source}`;
  const due = dose.scheduledFor && localTime(dose, dose.scheduledFor);
  const dueName = due && `due ${due.day === day ? "" : `${shortDayName(due.day)}, `}${due.clock}`;
  const details = [dose.outcome, dueName, amountOf(dose), source, merged && mergedCount(dose)];
  // A deletion at the present version also wipes the records that were merged into it.
  const doomed = merged ? `${label} (${mergedCount(dose)})` : label;
  return h(
    "li",
    {},
    h("time", { datetime: doseTime(dose) }, clock, h("small", { title: dose.timeZone }, zone)),
    h(
      "div",
      {},
      h("strong", {}, mark(dose.outcome), h("bdi", {}, name)),
      h("small", {}, details.filter(Boolean).join(" · ")),
      dose.note && h("p", { class: "note", dir: "auto" }, dose.note),
    ),
    h(
      "div",
      { class: "actions" },
      command("History", () => showHistory(context, "intake", dose, label)),
      can("write") && [
        command("Correct", () => askToCorrect(context, dose, name, corrected)),
        command("Delete", () => deletions.schedule(api, dose, doomed)),
        unmergeButton(context, "intake", dose, label),
      ],
    ),
  );
}

/** @param {Context} context @param {() => void} redraw Draws the whole view again. */
export function dayPanel(context, redraw) {
  const title = h("h2", {}, "Doses");
  const content = h("div", { class: "stack" });
  let shownDay = "";
  let limit = ROWS;
  let runs = 0;

  /** @param {Month} month @param {string} day */
  async function list(month, day) {
    const span = await month.spanOf(day);
    const doses = span
      .entries()
      .filter((each) => each.day === day && !context.deletions.hides(each.record));
    const rows = await Promise.all(
      doses
        .slice(0, limit)
        .map(async ({ record }) =>
          row(context, month, record, await month.names.of(record), redraw),
        ),
    );
    const showMore = () => ((limit += ROWS), redraw());
    const fetchMore = () => span.fetchMore().then(redraw);
    return [
      !span.covers(day) && action("Fetch this day's earlier doses", fetchMore),
      rows.length ? h("ul", { class: "doses" }, rows) : span.covers(day) && empty("No doses"),
      doses.length > limit &&
        button(`Show more (${doses.length - limit} left)`, showMore, { "data-place": "rows" }),
    ];
  }

  /** @param {Month} month @param {string} day */
  async function show(month, day) {
    const run = ++runs;
    if (day !== shownDay) {
      [shownDay, limit] = [day, ROWS];
      fill(title, dayName(day));
      fill(content, loading());
    }
    const shown = await list(month, day).catch(
      (error) => !context.signal.aborted && problem(error, redraw),
    );
    if (run === runs) fill(content, shown);
  }

  return { element: h("section", { class: "card stack" }, title, content), show };
}
