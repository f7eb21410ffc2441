// Leads from one stuck claim to the next, within the list that was last shown.
/** @import { Claim, Context } from "../types.js" */
import { go } from "../address.js";
import { action } from "../ui/forms.js";
import { toast } from "../ui/toasts.js";
import { claimAddress, STUCK } from "./claim-parts.js";

const PAGE = 100;

/** The oldest that has not been passed, so that one which cannot be settled does not come back.
 * @param {Context} context */
async function findNext({ api, round: { filter, passed } }) {
  const { method, actorId } = filter;
  for (const state of STUCK.includes(filter.state) ? [filter.state] : STUCK) {
    let cursor = "";
    do {
      const page = await api.get("/claims", { state, method, actorId, cursor, limit: PAGE });
      const next = page.claims.find((/** @type {Claim} */ { entryId }) => !passed.has(entryId));
      if (next) return next;
      cursor = page.cursor;
    } while (cursor);
  }
}

/** @param {Context} context */
export const nextClaimButton = (context) =>
  context.can("claims") &&
  action("Next stuck claim", async () => {
    const next = await findNext(context);
    if (next) return go(claimAddress(next));
    const { state, method, actorId } = context.round.filter;
    const where = STUCK.includes(state) || method || actorId ? " that fits the list's filter" : "";
    toast().flash(`You have seen every stuck claim${where}.`);
  });
