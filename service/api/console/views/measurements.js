// A chart for each type of measurement in the month. Values in different units never share one.
/** @import { Span } from "../span.js" */
/** @import { Context, Measurement } from "../types.js" */
import { addMonths, dayAt, localTimeName, shortDayName, startOf } from "../time.js";
import { chart } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { action } from "../ui/forms.js";
import { counted } from "../ui/parts.js";
import { unmergeButton } from "./record-parts.js";

/** More dots than this would hide the line. */
const DOTS = 100;

/** @typedef {{record: Measurement, shifted: number}} Entry */

/** @param {Measurement} each */
const describe = (each) => `${each.value} ${each.unit}, ${localTimeName(each, each.measuredAt)}`;

/** @param {Context} context @param {string} month @param {Entry[]} entries */
function panel(context, month, entries) {
  const records = entries.map(({ record }) => record);
  const { type, unit, value } = records[records.length - 1];
  const values = records.map((each) => each.value).sort((a, b) => a - b);
  const summary =
    counted(values.length, "value") +
    (values.length > 1 ? `, ${values[0]} to ${values.at(-1)}` : "");
  const spots = entries.map(({ record, shifted }) => ({
    x: shifted,
    y: record.value,
    title: entries.length <= DOTS ? describe(record) : undefined,
  }));
  /** @type {[number, number]} */
  const range = [startOf(month), startOf(addMonths(month, 1)) - 1];
  const merged = records
    .filter(({ mergedFrom }) => mergedFrom?.length)
    .map((each) =>
      h(
        "div",
        { class: "bar" },
        h("small", {}, `Merged: ${describe(each)}`),
        unmergeButton(context, "measurement", each, describe(each)),
      ),
    );
  return h(
    "section",
    { class: "card panel" },
    h("h3", {}, h("bdi", {}, type)),
    h("p", { class: "figure" }, h("b", {}, value), " ", h("bdi", {}, unit), ", the latest"),
    chart({
      label: `${type} in ${unit}: ${summary}`,
      lines: [{ tone: "accent", spots }],
      range,
      ends: range.map((instant) => shortDayName(dayAt(instant))),
    }),
    h("small", {}, summary),
    merged,
  );
}

/** @param {Context} context @param {Span<Measurement>} span @param {() => void} redraw */
export function measurementCharts(context, span, redraw) {
  /** @type {Map<string, Entry[]>} */
  const series = new Map();
  for (const entry of span.entries()) {
    const name = `${entry.record.type}\n${entry.record.unit}`;
    if (!series.get(name)?.push(entry)) series.set(name, [entry]);
  }
  const panels = [...series]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([, entries]) => panel(context, span.period, entries));
  return [
    h("h2", {}, "Measurements"),
    !span.isWhole &&
      action("Fetch the month's earlier values", () => span.fetchMore().then(redraw)),
    panels.length > 0 && h("div", { class: "panels" }, panels),
  ];
}
