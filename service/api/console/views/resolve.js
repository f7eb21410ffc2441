// Asks whether a stuck claim's work happened, and settles it at the version that was shown.
/** @import { Claim, Context } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { Refusal, refusedWith, unreadable } from "../api.js";
import { withVerbatim } from "../json-text.js";
import { fill, h } from "../ui/dom.js";
import { choice, field, form, group, input, textarea } from "../ui/forms.js";
import { card } from "../ui/parts.js";
import { notice } from "../ui/states.js";
import { claimName, isStuck } from "./claim-parts.js";

/** In characters. The tab's storage is small, and holds the token too. */
const DRAFT_LIMIT = 100_000;
const UNSTORABLE =
  "Semel cannot store this JSON. Look for a name that an object has twice, a broken \\u escape, " +
  "or very deep nesting.";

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

/** @param {Child} name @param {boolean} wasLost Whether the answer to an earlier try never came. */
const movedOn = (name, wasLost) =>
  wasLost
    ? notice(
        "bad",
        "This try changed nothing, but your earlier one may have gone through",
        h(
          "p",
          {},
          "Check the last resolution of ",
          name,
          ": it may say otherwise than you now meant.",
        ),
      )
    : notice(
        "warn",
        "This claim has moved on, so nothing was changed",
        h("p", {}, name, " was written to after you answered."),
      );

/** Keeps what is typed into the area through a reload, in this tab. Returns what discards that.
 * @param {HTMLElement} area @param {string} name */
function keepDraft(area, name) {
  const controls = [...area.querySelectorAll("textarea"), ...area.querySelectorAll("input")].filter(
    ({ type }) => type !== "radio" && type !== "checkbox",
  );
  const draft = JSON.parse(sessionStorage.getItem(name) ?? "[]");
  for (const [index, control] of controls.entries()) control.value = draft[index] ?? "";
  area.addEventListener("input", save);
  function save() {
    const text = JSON.stringify(controls.map(({ value }) => value));
    if (text.length <= DRAFT_LIMIT) sessionStorage.setItem(name, text);
  }
  return () => sessionStorage.removeItem(name);
}

/** The question, and the request that its answer makes. @param {boolean} isProxy */
function verdictFields(isProxy) {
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

  /** @param {object} entry Its names and version. */
  function request(entry) {
    const call = { op: "resolve", ...entry, reason: reason.value || null };
    if (!yes.checked) return { ...call, outcome: "not_done" };
    const done = { ...call, outcome: "done" };
    return omit.checked ? { ...done, resultOmitted: true } : editor.bodyWith(done);
  }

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
  return {
    fields,
    request,
    isAnswered: () => yes.checked || no.checked,
    forget: () => ((yes.checked = no.checked = false), adapt()),
  };
}

/** The form outlasts changes of the claim, but an answer holds only for the version that was on
 * screen when it was given.
 * @param {Context} context @param {Pick<Claim, "method" | "actorId" | "key">} name
 * @param {(news: Child) => Promise<void>} tell */
export function resolveCard({ api }, name, tell) {
  const verdict = verdictFields(name.method === "proxy");
  const changed = notice(
    "warn",
    "This claim has changed since you answered",
    "Read its history again.",
  );
  /** @type {string | undefined} */
  let version;
  let wasLost = false;

  async function work() {
    try {
      await api.call("POST", "/idempotency", { body: verdict.request({ ...name, version }) });
      discardDraft();
      await conclude(notice("good", "Resolved", h("p", {}, claimName(name))));
    } catch (error) {
      wasLost ||= error instanceof Refusal && error.isUnsettled;
      // The browser's parser takes these, and Semel's position would be one in the whole request.
      if (refusedWith(error, "malformed_json")) throw unreadable("result", UNSTORABLE);
      if (!refusedWith(error, "not_resolvable")) throw error;
      await conclude(movedOn(claimName(name), wasLost));
    }
  }

  /** @param {Child} news */
  function conclude(news) {
    wasLost = false;
    verdict.forget();
    return tell(news);
  }

  /** @param {Claim} claim */
  function follow(claim) {
    if (!verdict.isAnswered()) version = claim.version;
    changed.hidden = version === claim.version || wasLost;
    element.hidden = !isStuck(claim) && !verdict.isAnswered();
  }

  const element = card(
    "Resolve",
    changed,
    form({ fields: verdict.fields, submit: "Resolve", work }),
  );
  const discardDraft = keepDraft(element, `semel.draft.${JSON.stringify(name)}`);
  element.hidden = true;
  return { element, follow };
}
