// A line chart. The plot stretches to its box, and the labels are text beside it.
import { h, svg } from "./dom.js";

/** @typedef {{x: number, y: number | null, title?: string}} Spot A null breaks the line. */
/** @typedef {{tone: string, spots: Spot[], filled?: boolean}} Line */

/** @param {number} value */
export const rounded = (value) =>
  value.toLocaleString("en", { maximumSignificantDigits: Math.abs(value) < 1 ? 2 : 3 });

/** As a share of the values, so that a change too small to matter does not fill the chart. */
const LEAST_SPAN = 0.02;

/** Round bounds around the values, with a round number midway. @param {number[]} values */
function boundsOf(values) {
  const lowest = values.reduce((a, b) => Math.min(a, b));
  const highest = values.reduce((a, b) => Math.max(a, b));
  const margin = Math.max(0, Math.abs(highest) * LEAST_SPAN - (highest - lowest)) / 2;
  const [least, most] = [lowest - margin, highest + margin];
  const unit = 10 ** Math.floor(Math.log10((most - least) / 2 || Math.abs(most) / 20 || 1));
  for (const step of [1, 2, 3, 4, 5, 10, 20].map((factor) => factor * unit)) {
    const low = Math.floor(least / step) * step;
    if (low + 2 * step >= most) return [low, low + 2 * step];
  }
  return [least, most];
}

/** @param {Line} line @param {(spot: Spot) => string[]} place */
function draw({ tone, spots, filled }, place) {
  /** @type {Spot[][]} */
  const runs = [[]];
  for (const spot of spots) {
    if (spot.y === null) runs.push([]);
    else runs[runs.length - 1].push(spot);
  }
  const shapes = runs
    .filter((run) => run.length)
    .map((run) => {
      const path = `M${run.map(place).join("L")}h0`;
      const dots = run.filter(({ title }) => title);
      return [
        filled && svg("path", { class: "area", d: `${path}V100H${place(run[0])[0]}Z` }),
        svg("path", { class: "line", d: path }),
        dots.map((spot) =>
          svg("path", { class: "dot", d: `M${place(spot)}h0` }, svg("title", {}, spot.title)),
        ),
      ];
    });
  return svg("g", { class: tone }, shapes);
}

/**
 * @param {object} chart
 * @param {string} chart.label What it shows, for those who cannot see it.
 * @param {Line[]} chart.lines
 * @param {[number, number]} chart.range Of x.
 * @param {string[]} chart.ends The labels of the range's ends.
 * @param {boolean} [chart.fromZero]
 */
export function chart({ label, lines, range: [from, to], ends, fromZero }) {
  const values = lines.flatMap(({ spots }) => spots.flatMap(({ y }) => y ?? []));
  const [low, high] = boundsOf(fromZero || !values.length ? [0, ...values] : values);
  const place = (/** @type {Spot} */ { x, y }) =>
    [(x - from) / (to - from), (high - (y ?? 0)) / (high - low)].map((share) =>
      (100 * share).toFixed(2),
    );
  const ticks = [high, (low + high) / 2, low].map((value) =>
    h("span", {}, value.toLocaleString("en", { maximumSignificantDigits: 6 })),
  );
  return h(
    "div",
    { class: "chart", role: "img", "aria-label": label },
    h("div", { class: "ticks" }, ticks),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("path", { class: "grid", d: "M0,0H100M0,50H100M0,100H100" }),
      lines.map((line) => draw(line, place)),
    ),
    h(
      "div",
      { class: "ends" },
      ends.map((end) => h("span", {}, end)),
    ),
  );
}
