// A story is what one client does to records that nobody else writes, so that their state is known.
// Each step is a call, or two that race, and then a look. A call may repeat one of long ago.
import { isDeepStrictEqual } from "node:util";
import { sleep } from "../support/semel.js";

const STEPS = 12;
const PAUSE_MS = 15;
const RACING_SHARE = 0.3;
const LATE_SHARE = 0.3;

const equals = (one) => (other) => isDeepStrictEqual(one, other);
const ordersOf = (calls) => (calls.length > 1 ? [calls, calls.toReversed()] : [calls]);
const describe = (calls) =>
  calls.map(({ action, isLate }) => (isLate ? `late ${action}` : action)).join(" and ");

/**
 * A subclass has the client's part: `open()`, `look()`, and `choose(look)`, which gives a call with
 * its `action` and `request`. It may have `glimpse()`, the part of a look that takes one read, and
 * `isOutdated`, which ends the story.
 *
 * And it has the model, which only `check` uses: `initial()`, `apply(state, call)`, and
 * `match(state, look)`, which gives the state to go on with, if the look fits.
 */
export class Story {
  steps = [];
  /** The statuses that a call may get. */
  statuses = [200];

  constructor(workload, actor) {
    Object.assign(this, { workload, actor, random: workload.random });
  }

  pick = (items) => items[this.workload.below(items.length)];
  send = (...request) => this.workload.insist(this.actor, request);

  /** Resolves to the different glimpses that it got while the answers were on their way. */
  async #watch(answers) {
    const glimpses = [];
    let isPending = Boolean(this.glimpse);
    for (answers.then(() => (isPending = false)); isPending; await sleep(PAUSE_MS)) {
      const glimpse = await this.glimpse();
      if (!glimpses.some(equals(glimpse))) glimpses.push(glimpse);
    }
    return glimpses;
  }

  #next(look) {
    // The call that the last step has just undone is the likeliest to do harm.
    const steps = this.pick([this.steps, this.steps.slice(-2, -1)]);
    const earlier = steps.flatMap(({ calls }) => calls);
    return earlier.length && this.random() < LATE_SHARE
      ? { ...this.pick(earlier), isLate: true }
      : this.choose(look);
  }

  async tell() {
    await this.open();
    let look = (this.first = await this.look());
    while (this.steps.length < STEPS && this.workload.running) {
      const calls = [this.#next(look)];
      if (this.random() < RACING_SHARE) calls.push(this.#next(look));
      const sent = Promise.all(calls.map(({ request }) => this.send(...request)));
      const [answers, glimpses] = await Promise.all([sent, this.#watch(sent)]);
      // A killed replica keeps the key of a long job for minutes. What came of it is unknown.
      this.isCutShort = answers.some(({ code }) => code === "in_progress") || this.isOutdated;
      if (this.isCutShort) return;
      this.steps.push({ calls, answers, glimpses, look: (look = await this.look()) });
      await sleep(PAUSE_MS);
    }
  }

  /** The state before the calls, and after each in turn. */
  #course(state, calls) {
    const states = [state];
    for (const call of calls) {
      states.push(structuredClone(states.at(-1)));
      this.apply(states.at(-1), call);
    }
    return states;
  }

  /** `count` hears of races, and of what each call that stood alone did. */
  async check(report, count) {
    let states = [this.initial()];
    for (const { calls, answers, glimpses, look } of this.steps) {
      for (const { status, code } of answers)
        if (!this.statuses.includes(status)) report(`a good write was refused with ${code}`);
      const courses = states.flatMap((state) =>
        ordersOf(calls).map((order) => this.#course(state, order)),
      );
      if (!glimpses.every((glimpse) => courses.flat().some((state) => this.match(state, glimpse))))
        report(`a read saw a part of ${describe(calls)}`);
      const [before, after] = courses[0];
      if (calls.length > 1) count("races");
      else if (!isDeepStrictEqual(before, after)) count(calls[0].action);
      else if (calls[0].isLate) count("late calls without effect");
      states = courses
        .map((course) => this.match(course.at(-1), look))
        .filter((state, i, all) => state && !all.slice(0, i).some(equals(state)));
      if (!states.length) return report(`the records are wrong after ${describe(calls)}`);
    }
    const last = this.steps.at(-1)?.look ?? this.first;
    if (!this.isCutShort && !isDeepStrictEqual(await this.look(), last))
      report("an acknowledged write is lost");
  }
}
