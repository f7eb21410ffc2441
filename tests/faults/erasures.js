// Overlapping files are imported into one account, which is erased now and then.
import { isDeepStrictEqual } from "node:util";
import { Follower, times, unique } from "../support/semel.js";
import { Story } from "./story.js";

// An import takes 200 rows at a time, and one page of a list has 1,000.
const FEW_ROWS = 20;
const MANY_ROWS = 250;

const hourOf = ({ takenAt }) => Date.parse(takenAt) / 36e5;
const ascending = (hours) => hours.toSorted((a, b) => a - b);

export class Erasures extends Story {
  follower = new Follower();
  /** A later erasure wipes the answer that an earlier one kept. */
  statuses = [200, 410];

  constructor(workload) {
    super(workload, unique("erased-"));
  }

  entry = (op, more) => this.send("POST", "/idempotency", { op, method: "m", key: "k", ...more });
  open = () => this.entry("put", { result: "private" });

  async glimpse() {
    const { data } = await this.send("GET", "/intakes?limit=1000");
    return { listed: ascending(data.records.map(hourOf)) };
  }

  async look() {
    await this.follower.catchUp(this.workload.caller(this.actor), 1000);
    const { data } = await this.send("GET", "/medications");
    const entry = await this.entry("get");
    return {
      result: entry.code ?? entry.data?.result,
      ...(await this.glimpse()),
      followed: ascending([...this.follower.doses.values()].map(hourOf)),
      medications: data.records.length,
    };
  }

  choose() {
    if (this.random() < 0.35) {
      const key = unique("erasure-");
      const request = ["DELETE", "/account", undefined, { "idempotency-key": key }];
      return { action: "erasure", key, request };
    }
    const first = this.workload.below(2 * FEW_ROWS);
    const hours = times(this.random() < 0.2 ? MANY_ROWS : FEW_ROWS, (row) => first + row);
    const rows = hours.map((hour) => `A,${new Date(hour * 36e5).toISOString()}\n`);
    const request = ["POST", "/import", `medication,takenAt\n${rows.join("")}`];
    return { action: "import", hours, request };
  }

  initial = () => ({ hours: [], usedKeys: [] });

  /** An import lands again after an erasure, however late. An erasure's key works once. */
  apply(state, { action, hours, key }) {
    if (action === "import") {
      state.hours = ascending([...new Set([...state.hours, ...hours])]);
    } else if (!state.usedKeys.includes(key)) {
      state.usedKeys = [...state.usedKeys, key].sort();
      state.hours = [];
    }
  }

  match(state, look) {
    const { hours } = state;
    const expected = {
      listed: hours,
      followed: hours,
      medications: Math.sign(hours.length),
      result: state.usedKeys.length ? "erased" : "private",
    };
    const fits = Object.keys(look).every((name) => isDeepStrictEqual(look[name], expected[name]));
    return fits ? state : undefined;
  }
}
