// Asks whether a stuck claim's work happened, and settles it at the version that was shown.
/** @import { Api } from "../api.js" */
/** @import { Claim, Context } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { Refusal, refusedWith, unreadable } from "../api.js";
import { withVerbatim } from "../json-text.js";
import { fill, h } from "../ui/dom.js";
import { choice, field, form, group, input, textarea } from "../ui/forms.js";
import { card } from "../ui/parts.js";
import { notice } from "../ui/states.js";

/** @typedef {{fields: Child, bodyWith: (call: object) => object | string}} ResultEditor */

/** @returns {ResultEditor} */
function jsonEditor() {
  const result = textarea("result", { class: "mono", required: true });
  return {
    fields: field("Result", result, 'As the holder would have stored it, such as {"paid": true}.'),
    bodyWith(call) {
      try {
        return withVerbatim(call, "result", result.value);
      } catch {
        throw unreadable("result", "This is not JSON. Plain text needs double quotes around it.");
      }
    },
  };
}

/** @param {string} text */
const headerPairs = (text) =>
  text.split("\n").flatMap((line, index) => {
    const [, name, value] = /^\s*([^:\s]+)\s*:(.*)$/.exec(line) ?? [];
    if (name) return [[name, value.trim()]];
    if (line.trim()) throw unreadable("headers", `Line ${index + 1} is not like “Name: value”.`);
    return [];
  });

/** @returns {ResultEditor} */
function answerEditor() {
  const status = input("status", { type: "number", min: 200, max: 999, required: true });
  const headers = textarea("headers", { class: "mono", rows: 2 });
  const body = textarea("body", { class: "mono" });
  return {
    fields: [
      field("Status", status, "Of the answer that retries should get, such as 201."),
      field("Headers", headers, "One on each line, such as Content-Type: application/json"),
      field("Body", body),
    ],
    bodyWith: (call) => ({
      ...call,
      result: {
        status: status.valueAsNumber,
        headers: headerPairs(headers.value),
        body: body.value,
      },
    }),
  };
}

/** @param {boolean} isProxy @param {boolean} happened @param {boolean} omitted */
function consequence(isProxy, happened, omitted) {
  if (!happened)
    return (
      (isProxy
        ? "The next retry is forwarded to the API, which does the work. "
        : "The next claim is granted, with any checkpoint, and does the work. ") +
      "Semel starts nothing by itself. Make sure that the old holder has stopped."
    );
  const told = isProxy ? "gets 410 result_omitted" : "is told that it is done, with no result";
  const given = isProxy ? "gets this answer" : "gets this result";
  return `The work is not done again. Every retry ${omitted ? told : given}.`;
}

/** @param {boolean} wasLost Whether the answer to an earlier try never came. */
const movedOn = (wasLost) =>
  wasLost
    ? notice(
        "bad",
        "This try changed nothing, but your earlier one may have gone through",
        "Check the claim's last resolution: it may say otherwise than you now meant.",
      )
    : notice(
        "warn",
        "This claim has moved on, so nothing was changed",
        "It was written to after you opened it.",
      );

/** @param {Api} api @param {(news: Child) => Promise<void>} tell */
function sender(api, tell) {
  let wasLost = false;
  return async (/** @type {object | string} */ body) => {
    try {
      await api.call("POST", "/idempotency", { body });
      await tell(notice("good", "Resolved"));
    } catch (error) {
      wasLost ||= error instanceof Refusal && error.isUnsettled;
      if (!refusedWith(error, "not_resolvable")) throw error;
      await tell(movedOn(wasLost));
    }
  };
}

/** @param {Context} context @param {Claim} claim @param {(news: Child) => Promise<void>} tell */
export function resolveCard({ api }, { method, actorId, key, version }, tell) {
  const isProxy = method === "proxy";
  const editor = isProxy ? answerEditor() : jsonEditor();
  const [yes, no] = [0, 1].map(() => input("outcome", { type: "radio", required: true }));
  const omit = input("resultOmitted", { type: "checkbox" });
  const reason = input("reason");
  const result = h("fieldset", { "aria-label": "The result" }, editor.fields);
  const ifYes = h("div", { class: "stack" }, result, choice(omit, "Record the result as omitted"));
  const follows = h("div", { class: "errors", "aria-live": "polite" });

  function adapt() {
    ifYes.hidden = !yes.checked;
    result.hidden = result.disabled = !yes.checked || omit.checked;
    const text = consequence(isProxy, yes.checked, omit.checked);
    fill(follows, (yes.checked || no.checked) && notice("warn", "What will follow", text));
  }

  function request() {
    const call = { op: "resolve", method, actorId, key, version, reason: reason.value || null };
    if (!yes.checked) return { ...call, outcome: "not_done" };
    const done = { ...call, outcome: "done" };
    return omit.checked ? { ...done, resultOmitted: true } : editor.bodyWith(done);
  }

  const send = sender(api, tell);
  for (const control of [yes, no, omit]) control.addEventListener("change", adapt);
  adapt();
  const fields = [
    group(
      "Did the work happen?",
      h("small", {}, "Ask the system that the job writes to. If you cannot tell, leave it."),
      choice(yes, "Yes, it happened"),
      choice(no, "No, it did not"),
    ),
    ifYes,
    field("Reason", reason, "How you know. It is kept with the claim."),
    follows,
  ];
  return card("Resolve", form({ fields, submit: "Resolve", work: () => send(request()) }));
}
