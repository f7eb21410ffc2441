// The overview's charts.
/** @import { Point, Traffic } from "../traffic.js" */
/** @import { Child } from "../ui/dom.js" */
import { WINDOW_MS } from "../traffic.js";
import { chart, rounded } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { number } from "../ui/parts.js";

const ENDS = [`${WINDOW_MS / 60_000} min ago`, "now"];

/** @param {Traffic} traffic @param {string} title @param {string} unit
 * @param {[keyof Point, string][]} series Each a measure and its tone. The first is the headline.
 * @param {Child} foot @param {boolean} isLive */
function panel({ points }, title, unit, series, foot, isLive) {
  const now = Date.now();
  const latest = isLive && points.at(-1)?.[series[0][0]];
  const figure = typeof latest === "number" ? rounded(latest) : "–";
  const lines = series.map(([measure, tone], index) => ({
    tone,
    filled: index === 0,
    spots: points
      .filter(({ at }) => at >= now - WINDOW_MS)
      .map((point) => ({ x: point.at, y: point[measure] })),
  }));
  const label = `${title} over the last minutes. Now: ${figure} ${unit}.`;
  return h(
    "section",
    { class: "card panel", "aria-label": title },
    h("h3", {}, title),
    h("p", { class: "figure" }, h("b", {}, figure), ` ${unit}`),
    chart({ label, lines, range: [now - WINDOW_MS, now], ends: ENDS, fromZero: true }),
    h("small", {}, foot),
  );
}

/** @param {Traffic} traffic @param {boolean} isLive Whether the last scrape is current. */
export function trafficCharts(traffic, isLive) {
  const { size } = traffic.replicas;
  /** @param {string} title @param {"calls" | "replays" | "refusals"} measure @param {string} tone */
  const rate = (title, measure, tone) => {
    const total = `${number(traffic.total(measure))} since ${size > 1 ? "they" : "it"} started`;
    return panel(traffic, title, "a second", [[measure, tone]], total, isLive);
  };
  const legend = [
    h("span", { class: "key info" }, "median"),
    h("span", { class: "key plain" }, "99th percentile"),
  ];
  /** @type {[keyof Point, string][]} */
  const latency = [
    ["median", "info"],
    ["slowest", "plain"],
  ];
  return [
    h(
      "div",
      {},
      h("h2", {}, size > 1 ? `The ${size} replicas that have answered` : "This replica"),
      h(
        "p",
        { class: "muted" },
        isLive
          ? "Live, for all tenants. Other replicas count their own calls."
          : "Not current: Semel has stopped reporting.",
      ),
    ),
    h(
      "div",
      { class: "panels" },
      rate("Calls", "calls", "accent"),
      rate("Replays", "replays", "good"),
      rate("Refusals", "refusals", "warn"),
      panel(traffic, "Latency", "ms", latency, legend, isLive),
    ),
  ];
}
