// Gives many claims one verdict, each at the version that was listed.
/** @import { Claim, Context } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { addressOf } from "../address.js";
import { Refusal } from "../api.js";
import { fill, h } from "../ui/dom.js";
import { ask, choice, field, group, input } from "../ui/forms.js";
import { counted, number } from "../ui/parts.js";
import { notice } from "../ui/states.js";
import { plainly } from "../wording.js";
import { claimAddress, claimName, wordsFor } from "./claim-parts.js";

/** With the longest names and reason, this many stay below the 1 MiB that gateways commonly take. */
const BATCH = 250;
const NAMED_METHODS = 5;

/** @typedef {{outcome: string, reason: string, resultOmitted?: boolean}} Verdict */

class Settlement {
  /** How many have each outcome: a retry may have another. */
  counts = { done: 0, not_done: 0 };
  /** @type {{claim: Claim, why: string}[]} */
  left = [];

  /** @param {Context} context @param {Claim[]} claims */
  constructor({ api }, claims) {
    this.api = api;
    this.pending = claims;
  }

  /** What has no answer yet stays pending, and is safe to send again. @param {Verdict} verdict */
  async sendSome(verdict) {
    const batch = this.pending.slice(0, BATCH);
    const calls = batch.map(({ method, actorId, key, version }) => ({
      op: "resolve",
      method,
      actorId,
      key,
      version,
      ...verdict,
    }));
    const { results } = await this.api.call("POST", "/idempotency/batch", { body: { calls } });
    /** @type {Refusal | undefined} */
    let failure;
    const open = batch.filter((claim, index) => {
      const { status } = results[index];
      if (status === 200) return void this.counts[verdict.resultOmitted ? "done" : "not_done"]++;
      const refusal = new Refusal(status, results[index]);
      if (status >= 500 || status === 422 || status === 429) return (failure = refusal);
      const words = refusal.code === "not_resolvable" && wordsFor(refusal.details);
      this.left.push({
        claim,
        why: words ? `Now: ${words.label.toLowerCase()}` : plainly(refusal.message),
      });
    });
    this.pending = [...open, ...this.pending.slice(BATCH)];
    if (failure) throw failure;
  }

  report() {
    const { counts, left, pending } = this;
    const told = [
      counts.done > 0 && `${counted(counts.done, "claim")} resolved as done`,
      counts.not_done > 0 && `${counted(counts.not_done, "claim")} resolved as not done`,
    ].filter(Boolean);
    const rows = left.map(({ claim, why }) =>
      h("li", {}, h("a", { href: claimAddress(claim) }, claimName(claim)), ` · ${why}`),
    );
    const reopened = h(
      "a",
      { href: addressOf("claims", { state: "reopened" }) },
      "reopened claims",
    );
    return notice(
      left.length || pending.length ? "warn" : "good",
      told.join(", and ") || "No claim is known to be resolved",
      counts.not_done > 0 &&
        h(
          "p",
          {},
          "Their work is still owed. Have the messages of the ",
          reopened,
          " delivered again.",
        ),
      pending.length > 0 &&
        `${counted(pending.length, "claim")} got no verdict, or its answer was lost. The list shows those that are still stuck.`,
      left.length > 0 && [
        h(
          "p",
          {},
          `${number(left.length)} had moved on since the list was read, and stayed untouched:`,
        ),
        h("ul", { class: "scroll", tabindex: 0, "aria-label": "Moved on" }, rows),
      ],
    );
  }
}

/** @param {Claim[]} claims */
function byMethod(claims) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { method } of claims) counts.set(method, (counts.get(method) ?? 0) + 1);
  const named = [...counts]
    .slice(0, NAMED_METHODS)
    .map(([method, count], index) => [
      index > 0 && ", ",
      `${number(count)} of `,
      h("bdi", { class: "named" }, method),
    ]);
  const more = counts.size - named.length;
  return h("p", {}, named, more > 0 && `, and those of ${counted(more, "more method")}`, ".");
}

/** @param {Context} context @param {Claim[]} claims
 * @param {(report: Child) => void} onEnd Told how it went, if anything was sent. */
export function askToResolve(context, claims, onEnd) {
  const settlement = new Settlement(context, claims);
  const [yes, no] = [0, 1].map(() => input("outcome", { type: "radio", required: true }));
  const reason = input("reason", { required: true });
  const meter = h("div", { class: "errors" });
  /** @type {Promise<void> | undefined} */
  let sending;
  let isClosed = false;

  async function send() {
    const outcome = yes.checked
      ? { outcome: "done", resultOmitted: true }
      : { outcome: "not_done" };
    const verdict = { ...outcome, reason: reason.value };
    while (settlement.pending.length && !isClosed) {
      const value = claims.length - settlement.pending.length;
      fill(
        meter,
        h("progress", { max: claims.length, value, "aria-label": "Progress" }),
        h("small", {}, `${number(value)} of ${number(claims.length)}`),
      );
      await settlement.sendSome(verdict);
    }
  }
  function onClosed() {
    isClosed = true;
    sending?.catch(() => {}).then(() => onEnd(settlement.report()));
  }

  const fields = [
    byMethod(claims),
    group(
      "Did the work happen?",
      h(
        "small",
        {},
        "The answer must hold for each of them. Any that has changed since it was listed is left alone.",
      ),
      choice(
        yes,
        "Yes, it happened",
        "It is not done again. Retries are told so, and get no result.",
      ),
      choice(
        no,
        "No, it did not",
        "The next claim of each does the work. Make sure that the old holders have stopped.",
      ),
    ),
    field("Reason", reason, "How you know. It is kept with each claim."),
    meter,
  ];
  const submit = `Resolve ${counted(claims.length, "claim")}`;
  ask(context.signal, `${submit}?`, { fields, submit, work: () => (sending = send()), onClosed });
}
