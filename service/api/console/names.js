// The names of an account's medications, each fetched when a dose of it is first shown.
/** @import { Api } from "./api.js" */
import { refusedWith } from "./api.js";

export class Names {
  /** @type {Map<string, Promise<string>>} */
  #known = new Map();

  /** @param {Api} api */
  constructor(api) {
    this.api = api;
  }

  /** @param {string} id */
  of(id) {
    const name =
      this.#known.get(id) ??
      this.api.get(`/medications/${id}`).then(
        (medication) => /** @type {string} */ (medication.name),
        (error) => {
          if (refusedWith(error, "deleted")) return "Deleted medication";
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
