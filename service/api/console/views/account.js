// An account's month: the calendar, one day's doses, and the measurements.
/** @import { Span } from "../span.js" */
/** @import { Context } from "../types.js" */
import { addressWith } from "../address.js";
import { Month, WAIT_MS } from "../month.js";
import { Overdue, repeat } from "../repeat.js";
import { addMonths, isDay, monthName, today } from "../time.js";
import { fill, h, refresh } from "../ui/dom.js";
import { action } from "../ui/forms.js";
import { loading, problem } from "../ui/states.js";
import { accountHeading } from "./actor.js";
import { calendar } from "./calendar.js";
import { dayPanel } from "./day.js";
import { measurementCharts } from "./measurements.js";

/** A replica that is stopping answers a waiting feed at once, which must not make this spin. */
const IDLE_REST_MS = 1000;

/** @param {URLSearchParams} params */
function periodOf(params) {
  const day = params.get("day");
  if (isDay(day)) return { name: day.slice(0, 7), day };
  const first = `${params.get("month")}-01`;
  const name = (isDay(first) ? first : today()).slice(0, 7);
  return { name, day: today().startsWith(name) ? today() : `${name}-01` };
}

/** @param {string} month */
const monthAddress = (month) => addressWith({ month, day: "" });

/** @param {string} name */
function monthBar(name) {
  /** @param {string} label @param {string} sign @param {string} month */
  const link = (label, sign, month) =>
    h(
      "a",
      {
        class: "button small",
        href: monthAddress(month),
        "aria-label": label,
        "data-place": label,
      },
      sign,
    );
  return h(
    "div",
    { class: "bar" },
    h("h2", {}, monthName(name)),
    h(
      "nav",
      { class: "actions", "aria-label": "Months" },
      link("Previous month", "‹", addMonths(name, -1)),
      link("Today", "Today", ""),
      link("Next month", "›", addMonths(name, 1)),
    ),
  );
}

/** The way out of a month that has none of these. @param {Span<any>} span @param {string} plural */
async function whereElse(span, plural) {
  if (span.entries().length) return undefined;
  const day = await span.latestDay();
  if (!day) return `This account has no ${plural}. New ones appear here by themselves.`;
  const link = h("a", { href: addressWith({ day, month: "" }) }, monthName(day.slice(0, 7)));
  return (
    !day.startsWith(span.period) && [`No ${plural} in this month. The latest is in `, link, "."]
  );
}

/** @param {Context} context */
export function accountView(context) {
  const { api, deletions, signal } = context;
  let { name, day } = periodOf(context.params);
  /** @type {Month | undefined} */
  let month;
  const trouble = h("div", { class: "errors" });
  const grid = h("div", { class: "stack" }, loading());
  const [remark, chartsRemark] = [0, 1].map(() => h("p", { class: "muted errors" }));
  const charts = h("div", { class: "stack" });
  const doses = dayPanel(context, draw);

  function draw() {
    if (!month) return;
    const { doses: span } = month;
    const shown = span.entries().filter(({ record }) => !deletions.hides(record));
    const countMore = () => span.fetchMore().then(draw);
    fill(
      grid,
      calendar(span, shown, day),
      !span.isWhole && action("Count the earlier days too", countMore, { "data-place": "more" }),
    );
    if (shown.length) fill(remark);
    if (month.measurements.entries().length) fill(chartsRemark);
    fill(charts, measurementCharts(context, month.measurements, draw), chartsRemark);
    doses.show(month, day);
  }

  async function step() {
    if (month && !month.isOutdated) return (await month.follow(draw)) ? 0 : IDLE_REST_MS;
    const opened = await new Month(api, name).open();
    const [noDoses, noValues] = await Promise.all([
      whereElse(opened.doses, "doses"),
      whereElse(opened.measurements, "measurements"),
    ]);
    fill(remark, noDoses);
    fill(chartsRemark, noValues);
    month = opened;
    draw();
    return 0;
  }

  context.onParams((params) => {
    const wanted = periodOf(params);
    if (wanted.name !== name || params.get("actor") !== context.params.get("actor")) return false;
    day = wanted.day;
    draw();
    return true;
  });
  deletions.addEventListener("change", draw, { signal });
  function report(/** @type {unknown} */ error) {
    refresh(trouble, error !== undefined && problem(error));
    if (!error || error instanceof Overdue) return;
    // A feed that works again would say so only with its next change.
    if (month) month.isOutdated = true;
    else fill(grid);
  }
  repeat(signal, step, report, WAIT_MS);
  return [
    accountHeading(context, "Account", "Doses and measurements, each in its own local time."),
    trouble,
    h(
      "div",
      { class: "halves wide" },
      h("section", { class: "card stack" }, monthBar(name), grid, remark),
      doses.element,
    ),
    charts,
  ];
}
