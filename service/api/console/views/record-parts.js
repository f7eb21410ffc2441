// What the account and the review both show of a record, and do with it.
/** @import { Api } from "../api.js" */
/** @import { Context, Dose, Kind, Stored } from "../types.js" */
import { Refusal, refusedWith } from "../api.js";
import { action } from "../ui/forms.js";
import { counted } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";

/** @param {Dose} dose */
export function amountOf({ amount, unit, doseTaken }) {
  const number = [amount, unit].filter((part) => part !== undefined).join(" ");
  return [number, doseTaken].filter(Boolean).join(", ");
}

/** Without the tail that single precision leaves: some apps pass 70.1 on as 70.0999984741211.
 * @param {number} value */
export const tidy = (value) => (Math.abs(value) < 1e5 ? Number(value.toPrecision(7)) : value);

/** @param {Stored} survivor */
export const mergedCount = ({ mergedFrom = [] }) => `${mergedFrom.length + 1} records in one`;

/** Resolves to the record, or to what is left of one that is deleted, merged or erased.
 * @param {Api} api @param {Kind} kind @param {string} id
 * @returns {Promise<{record: any, isLive: boolean}>} */
export async function fetchRecord(api, kind, id) {
  try {
    return { record: await api.get(`/${kind}s/${id}`), isLive: true };
  } catch (error) {
    if (!(error instanceof Refusal) || !refusedWith(error, "deleted", "not_found")) throw error;
    return { record: error.details.record ?? {}, isLive: false };
  }
}

/** Brings back the records that were merged into this one. Nothing if there are none.
 * @param {Context} context @param {Kind} kind @param {Stored} survivor @param {string} label
 * @param {() => unknown} [onDone] */
export function unmergeButton({ api, can }, kind, survivor, label, onDone) {
  /** @type {Map<string, any>} As first seen, so that a retry cannot undo a later merge. */
  const hidden = new Map();
  async function work() {
    let lost = 0;
    for (const id of survivor.mergedFrom ?? []) {
      if (!hidden.has(id)) hidden.set(id, (await fetchRecord(api, kind, id)).record);
      const { mergedInto, version } = hidden.get(id);
      if (mergedInto === survivor.id)
        await api.call("POST", `/${kind}s/${id}/unmerge`, { version }).catch((error) => {
          if (!refusedWith(error, 410, 412)) throw error;
        });
      if (!(await fetchRecord(api, kind, id)).isLive) lost++;
    }
    hidden.clear();
    if (lost)
      toast().keep(
        `${counted(lost, "hidden record")} did not come back: deleted or merged anew since. A deleted one has no content left to restore.`,
      );
    await onDone?.();
  }
  const attributes = {
    class: "quiet small",
    "aria-label": `Unmerge ${label}`,
    "data-place": `unmerge-${survivor.id}`,
  };
  return (
    can("write") && Boolean(survivor.mergedFrom?.length) && action("Unmerge", work, attributes)
  );
}
