// The stuck claims that are ticked in the list, as they were when they were listed.
/** @import { Claim, Context } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { button, fill, h } from "../ui/dom.js";
import { action, input } from "../ui/forms.js";
import { counted, number } from "../ui/parts.js";
import { isStuck, STUCK } from "./claim-parts.js";
import { askToResolve } from "./resolve-many.js";

const PAGE = 1000;
const MOST = 10_000;

/** @param {Context} context @param {Record<string, string>} filter */
async function findAll({ api }, { state: wanted, method, actorId, key }) {
  /** @type {Claim[]} */
  const found = [];
  for (const state of STUCK.filter((each) => !wanted || each === wanted))
    for (let cursor = ""; cursor !== null && found.length < MOST;) {
      const page = await api.get("/claims", { state, method, actorId, key, cursor, limit: PAGE });
      found.push(...page.claims);
      cursor = page.cursor;
    }
  return found.slice(0, MOST);
}

export class Selection {
  /** @type {Map<string, Claim>} By `entryId`. */
  #chosen = new Map();
  /** @type {Claim[]} */
  #shown = [];
  #stuck = 0;
  bar = h("div", { class: "actions selection" });

  /** @param {Context} context @param {Record<string, string>} filter
   * @param {HTMLElement} list Holds the boxes. @param {(report: Child) => void} onResolved */
  constructor(context, filter, list, onResolved) {
    this.context = context;
    this.filter = filter;
    this.list = list;
    this.onResolved = onResolved;
    list.addEventListener("change", ({ target }) => {
      if (!(target instanceof HTMLInputElement)) return;
      const claim = this.#shown.find(({ entryId }) => entryId === target.value);
      if (claim && target.checked) this.#chosen.set(target.value, claim);
      else this.#chosen.delete(target.value);
      this.#draw();
    });
  }

  get isEmpty() {
    return !this.#chosen.size;
  }

  /** @param {Claim} claim */
  box = (claim) =>
    isStuck(claim) &&
    input("claim", {
      type: "checkbox",
      value: claim.entryId,
      "aria-label": `Select ${claim.key}`,
      "data-place": `box-${claim.entryId}`,
    });

  /** @param {Claim[]} shown @param {number} stuck How many stuck ones fit the filter. */
  follow(shown, stuck) {
    this.#shown = shown;
    if (stuck === this.#stuck) return;
    this.#stuck = stuck;
    this.#draw();
  }

  /** @param {Claim[]} claims */
  #choose(claims) {
    this.#chosen = new Map(claims.map((claim) => [claim.entryId, claim]));
    this.#draw();
  }

  #draw() {
    const { size } = this.#chosen;
    for (const box of this.list.querySelectorAll("input"))
      box.checked = this.#chosen.has(box.value);
    const all =
      this.#stuck > MOST
        ? `Select the first ${number(MOST)}`
        : `Select all ${counted(this.#stuck, "stuck claim")}`;
    const selectAll = async () => this.#choose(await findAll(this.context, this.filter));
    const onEnd = (/** @type {Child} */ report) => (this.#choose([]), this.onResolved(report));
    const resolve = () => askToResolve(this.context, [...this.#chosen.values()], onEnd);
    const canSelectMore = size < Math.min(this.#stuck, MOST);
    fill(
      this.bar,
      canSelectMore && action(all, selectAll, { "data-place": "selection" }),
      size > 0 && [
        button(`Resolve ${number(size)} selected…`, resolve, {
          class: "primary",
          "data-place": "selection",
        }),
        button("Clear", () => this.#choose([]), { class: "quiet" }),
        h("small", {}, "The list stands still while you select."),
      ],
    );
  }
}
