// The names and strengths of an account's medications, each fetched when a dose of it is first shown.
/** @import { Api } from "./api.js" */
/** @import { Dose } from "./types.js" */
import { refusedWith } from "./api.js";

/** @typedef {{name: string, dose?: string}} Named */

/** With its strength, so that two of one name can be told apart. @param {Named} medication */
export const labelOf = ({ name, dose }) =>
  dose && !name.endsWith(` ${dose}`) ? `${name} ${dose}` : name;

export class Names {
  /** @type {Map<string, Promise<Named>>} */
  #known = new Map();

  /** @param {Api} api */
  constructor(api) {
    this.api = api;
  }

  /** With the strength that held at the dose's time.
   * @param {Pick<Dose, "medicationId" | "medicationDose">} dose */
  async of({ medicationId, medicationDose }) {
    const { name, dose } = await this.#fetch(medicationId);
    return labelOf({ name, dose: medicationDose ?? dose });
  }

  /** @param {string} id */
  #fetch(id) {
    /** @type {Promise<Named>} */
    const name =
      this.#known.get(id) ??
      this.api.get(`/medications/${id}`).then(
        ({ name, dose, earlierDoses }) => ({ name, dose: earlierDoses?.length ? undefined : dose }),
        (error) => {
          if (refusedWith(error, "deleted"))
            return { name: error.details.record?.name ?? "Deleted medication" };
          this.forget(id);
          throw error;
        },
      );
    this.#known.set(id, name);
    return name;
  }

  /** Returns whether it was known. @param {string} id */
  forget(id) {
    return this.#known.delete(id);
  }
}
