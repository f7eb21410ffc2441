// A chart for each type of measurement in the month. Values in different units never share one.
/** @import { Span } from "../span.js" */
/** @import { Context, Measurement } from "../types.js" */
import { addMonths, dayAt, localTimeName, shortDayName, startOf } from "../time.js";
import { chart } from "../ui/chart.js";
import { button, h } from "../ui/dom.js";
import { action } from "../ui/forms.js";
import { counted } from "../ui/parts.js";
import { showHistory } from "./history.js";
import { tidy, unmergeButton } from "./record-parts.js";

/** More dots than this would hide the line. */
const DOTS = 100;
const LISTED = 100;
const PRESSURE = /^(?:bloodpressure|bp)?(systolic|diastolic)(?:bloodpressure|bp)?$/;
const TONES = ["accent", "info"];

/** @type {Set<string>} The charts whose values are listed, so that a redraw keeps them so. */
const opened = new Set();

/** @typedef {{record: Measurement, shifted: number}} Entry */

/** @param {Measurement} each */
const pressureOf = ({ type }) => PRESSURE.exec(type.toLowerCase().replace(/[^a-z]/g, ""))?.[1];
/** @param {Measurement} each */
const instantOf = (each) => Date.parse(each.measuredAt);
/** @param {Measurement} each */
const describe = (each) =>
  `${tidy(each.value)} ${each.unit}, ${localTimeName(each, each.measuredAt)}`;

/** @param {Measurement[]} records */
function rangeOf(records) {
  const values = records.map((each) => tidy(each.value)).sort((a, b) => a - b);
  return values[0] === values.at(-1) ? `${values[0]}` : `${values[0]} to ${values.at(-1)}`;
}

/** Each value with its history. Its rows are made when it is opened.
 * @param {Context} context @param {Measurement[]} records @param {string} name */
function valueList(context, records, name) {
  const row = (/** @type {Measurement} */ each) =>
    h(
      "li",
      { class: "bar" },
      h("small", {}, pressureOf(each) && `${pressureOf(each)} `, describe(each)),
      button(
        "History",
        () => showHistory(context, "measurement", each, `${each.type}, ${describe(each)}`),
        {
          class: "quiet small",
          "aria-label": `History ${describe(each)}`,
          "data-place": `history-${each.id}`,
        },
      ),
    );
  const rows = h("ul", { class: "scroll" });
  function ontoggle() {
    opened[element.open ? "add" : "delete"](name);
    if (element.open && !rows.firstChild) rows.append(...records.slice(-LISTED).reverse().map(row));
  }
  const title = records.length > LISTED ? `The latest ${LISTED} values` : "Each value";
  const element = h(
    "details",
    { open: opened.has(name), ontoggle },
    h("summary", { "data-place": name }, title),
    rows,
  );
  return element;
}

/** @param {Context} context @param {Span<Measurement>} span @param {string} name @param {Entry[]} entries */
function panel(context, span, name, entries) {
  const records = entries.map(({ record }) => record);
  const { record: latest, shifted } = entries[entries.length - 1];
  const isPressure = Boolean(pressureOf(latest));
  const type = isPressure ? "Blood pressure" : latest.type;
  const lines = isPressure
    ? ["systolic", "diastolic"].map((part) => records.filter((each) => pressureOf(each) === part))
    : [records];
  // The two halves of one reading have one time. Halves of two readings must not read as one.
  const figure = lines
    .map((line) => line.findLast((each) => instantOf(each) === instantOf(latest)))
    .map((each) => (each ? tidy(each.value) : "–"))
    .join("/");
  const count = Math.max(...lines.map((line) => line.length));
  const ranges = lines
    .filter((line) => line.length)
    .map(rangeOf)
    .join(" over ");
  const summary =
    counted(count, isPressure ? "reading" : "value") + (count > 1 ? `, ${ranges}` : "");
  /** @type {[number, number]} */
  const range = [startOf(span.period), startOf(addMonths(span.period, 1)) - 1];
  // By one clock, or a line would run backwards where its owner has travelled.
  const spotOf = (/** @type {Measurement} */ each) => ({
    x: Math.max(range[0], Math.min(instantOf(each) + shifted - instantOf(latest), range[1])),
    y: tidy(each.value),
    title: count <= DOTS ? describe(each) : undefined,
  });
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
  const partial =
    !span.isWhole && `Partial: only since ${localTimeName(records[0], records[0].measuredAt)}`;
  return h(
    "section",
    { class: "card panel" },
    h("h3", {}, h("bdi", {}, type)),
    h("p", { class: "figure" }, h("b", {}, figure), " ", h("bdi", {}, latest.unit)),
    h("small", {}, `The month's latest, ${localTimeName(latest, latest.measuredAt)}`),
    chart({
      label: `${type} in ${latest.unit}: ${summary}${partial ? `. ${partial}` : ""}`,
      lines: lines.map((line, index) => ({ tone: TONES[index], spots: line.map(spotOf) })),
      range,
      ends: range.map((instant) => shortDayName(dayAt(instant))),
    }),
    h("small", {}, summary),
    partial && h("small", { class: "named" }, partial),
    merged,
    valueList(context, records, name),
  );
}

/** @param {Context} context @param {Span<Measurement>} span @param {() => void} redraw */
export function measurementCharts(context, span, redraw) {
  /** @type {Map<string, Entry[]>} */
  const series = new Map();
  for (const entry of span.entries().sort((a, b) => instantOf(a.record) - instantOf(b.record))) {
    const { record } = entry;
    const name = [
      pressureOf(record) ? "blood pressure" : record.type.replace(/[\s_]+/g, " ").trim(),
      record.unit.replace(/\s/g, ""),
    ]
      .join("\n")
      .toLowerCase();
    if (!series.get(name)?.push(entry)) series.set(name, [entry]);
  }
  const panels = [...series]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, entries]) => panel(context, span, name, entries));
  return [
    h("h2", {}, "Measurements"),
    !span.isWhole &&
      action("Fetch the month's earlier values", () => span.fetchMore().then(redraw)),
    panels.length > 0 && h("div", { class: "panels" }, panels),
  ];
}
