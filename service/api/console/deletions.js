// A deletion waits for 10 s before it is sent, so that undoing it needs nothing from the service.
/** @import { Api } from "./api.js" */
/** @import { Dose } from "./types.js" */
import { isWorthRetrying, newKey, refusedWith } from "./api.js";
import { button, h } from "./ui/dom.js";
import { explain } from "./ui/states.js";
import { toast, toasts } from "./ui/toasts.js";

const UNDO_MS = 10_000;

/** Sends a `change` event whenever `hides` may answer otherwise. */
export class Deletions extends EventTarget {
  /** @type {Map<string, number>} The version of each dose that is deleted, or is about to be. */
  #hidden = new Map();
  /** @type {Map<string, () => void>} For each that is not sent yet, what sends it. */
  #waiting = new Map();

  /** @param {Dose} dose */
  hides(dose) {
    return dose.version === this.#hidden.get(dose.id);
  }

  /** @param {Api} api @param {Dose} dose @param {string} label */
  schedule(api, dose, label) {
    if (this.hides(dose)) return;
    const note = toast();
    const name = () => h("bdi", {}, label);
    const key = newKey();
    const send = async () => {
      this.#stopWaiting(dose, timer);
      note.show(["Deleting ", name(), "…"]);
      try {
        await api.call("DELETE", `/intakes/${dose.id}`, { version: dose.version, key });
        note.flash(["Deleted ", name(), "."]);
      } catch (error) {
        this.#show(dose);
        const mayRetry = isWorthRetrying(error);
        const retry = () => (this.#hide(dose), send());
        note.keep(
          refusedWith(error, 412)
            ? [name(), " was changed meanwhile, so it was not deleted."]
            : [name(), mayRetry ? " may not be deleted. " : " was not deleted. ", explain(error)],
          mayRetry && button("Try again", retry),
        );
      }
    };
    const timer = setTimeout(send, UNDO_MS);
    const undo = button("Undo", () => {
      this.#stopWaiting(dose, timer);
      this.#show(dose);
      note.close();
    });
    this.#waiting.set(dose.id, send);
    addEventListener("beforeunload", this.#warn);
    this.#hide(dose);
    note.show([name(), " will be deleted in 10 seconds."], undo);
    undo.focus();
  }

  /** Sends those that still wait, and takes what they say off the screen. */
  close() {
    for (const send of this.#waiting.values()) send();
    toasts.replaceChildren();
  }

  /** Leaving the page would drop those that wait. @param {Event} event */
  #warn = (event) => event.preventDefault();

  /** @param {Dose} dose @param {number} timer */
  #stopWaiting(dose, timer) {
    clearTimeout(timer);
    this.#waiting.delete(dose.id);
    if (!this.#waiting.size) removeEventListener("beforeunload", this.#warn);
  }

  /** @param {Dose} dose */
  #hide(dose) {
    this.#hidden.set(dose.id, dose.version);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Dose} dose */
  #show(dose) {
    this.#hidden.delete(dose.id);
    this.dispatchEvent(new Event("change"));
  }
}
