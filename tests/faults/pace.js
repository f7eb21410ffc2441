// Gives out calls a number at a time, so that they gather around the faults and not in the waits.
import { until } from "../support/semel.js";

export class Pace {
  #left = 0;
  #underWay = 0;
  #more = Promise.resolve();
  #wake;

  /** So many more answers from now on. */
  allow(answers) {
    this.#left = answers;
    this.#wake?.();
    this.#wake = undefined;
  }

  /** Runs `ask` once there is room. Only an answer counts. */
  async take(ask) {
    while (this.#left <= 0) {
      if (!this.#wake) this.#more = new Promise((resolve) => (this.#wake = resolve));
      await this.#more;
    }
    this.#underWay++;
    const outcome = await ask();
    this.#underWay--;
    this.#left -= outcome?.status ? 1 : 0;
    return outcome;
  }

  get isSpent() {
    return this.#left <= 0;
  }

  async hold() {
    this.#left = 0;
    await until(() => !this.#underWay, "the calls under way");
  }
}
