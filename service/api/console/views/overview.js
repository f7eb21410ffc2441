// What needs a person, and below it the traffic of this replica.
/** @import { Context } from "../types.js" */
import { apiUrl } from "../api.js";
import { Overdue, repeat } from "../repeat.js";
import { Scrape } from "../traffic.js";
import { h, refresh } from "../ui/dom.js";
import { card, copyButton, heading, listing } from "../ui/parts.js";
import { loading, problem } from "../ui/states.js";
import { allClear, attention, findStuck } from "./attention.js";
import { trafficCharts } from "./traffic-charts.js";

const REFRESH_MS = 3000;

function firstCall() {
  const body = { op: "put", method: "charge", actorId: "alice", key: "hello", result: "paid" };
  const command = listing(
    "A first call",
    `curl -s ${apiUrl()}/idempotency -H "Authorization: Bearer $SEMEL_TOKEN" \\\n` +
      `  -d '${JSON.stringify(body)}'`,
  );
  return card(
    "Make the first call",
    h(
      "p",
      { class: "muted" },
      "This replica has seen no claim and no record yet. With a token in ",
      h("code", {}, "SEMEL_TOKEN"),
      ", run this twice. The second answer is a replay of the first.",
    ),
    command,
    h("div", { class: "actions" }, copyButton(command)),
  );
}

/** @param {Context} context */
export function overviewView(context) {
  const { api, can, signal, traffic } = context;
  const trouble = h("div", { class: "errors" });
  const needs = h("div", { class: "stack" }, loading());
  const charts = h("div", { class: "stack" });
  const welcome = firstCall();
  welcome.hidden = true;

  function drawCharts(/** @type {boolean} */ isLive) {
    if (traffic.replicas.size) refresh(charts, trafficCharts(traffic, isLive));
    charts.classList.toggle("stale", !isLive);
  }

  async function step() {
    // Each half is shown even if the other fails: /metrics outlives the database, /claims does not.
    const [stuck, metrics] = await Promise.allSettled([
      can("claims") ? findStuck(api) : undefined,
      can("metrics") ? api.text("GET", "/metrics").then((text) => new Scrape(text)) : undefined,
    ]);
    const scrape = metrics.status === "fulfilled" ? metrics.value : undefined;
    if (scrape) traffic.add(scrape);
    drawCharts(Boolean(scrape));
    const found = stuck.status === "fulfilled" ? stuck.value : undefined;
    const failed = [stuck, metrics].find((half) => half.status === "rejected");
    const isStuck = found?.some(({ count }) => count);
    const hasWorked =
      !scrape || scrape.sum("claim_outcomes_total") + scrape.sum("writes_total") > 0;
    welcome.hidden = Boolean(failed) || isStuck || hasWorked;
    // "Nothing needs a person" must not stand while nobody knows.
    refresh(needs, attention(context, found, scrape) || (!failed && allClear(context)));
    if (failed) throw failed.reason;
    return REFRESH_MS;
  }

  traffic.interrupt();
  repeat(signal, step, (error) => {
    refresh(trouble, error !== undefined && problem(error));
    if (!(error instanceof Overdue)) return;
    drawCharts(false);
    needs.querySelector(".notice.good, .loading")?.remove();
  });
  return [heading("Overview"), trouble, needs, welcome, charts];
}
