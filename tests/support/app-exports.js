// A history of doses as each app exports it. A dose is {name, due, at, state, amount}, with times
// in milliseconds, `due` absent if it was as needed, and `state` taken, skipped or missed.
import { lines } from "./imports.js";

const iso = (ms) => (ms ? new Date(ms).toISOString().replace(".000", "") : "");
const wall = (ms) => iso(ms).slice(0, 19).replace("T", " ");
const offset = (ms) => (ms ? `${wall(ms)} +0000` : undefined);
const answered = ({ state, at, due }) => (state === "taken" ? at : due);

export const APPS = {
  medtimer: (doses) =>
    JSON.stringify({
      list: doses.map((dose) => ({
        medicineName: dose.name,
        amount: String(dose.amount),
        status: { taken: "TAKEN", skipped: "SKIPPED", missed: "RAISED" }[dose.state],
        remindedTimestamp: (dose.due ?? dose.at) / 1000,
        processedTimestamp: answered(dose) / 1000,
      })),
    }),
  mytherapy: (doses) =>
    lines(
      "actual_date,scheduled_date,type,name,value,unit,status,note",
      doses.map((dose) => {
        const status = { taken: "confirmed", skipped: "rejected", missed: "auto-skipped" }[
          dose.state
        ];
        return `${wall(answered(dose))},${wall(dose.due)},drug,${dose.name},${dose.amount},pill(s),${status},`;
      }),
    ),
  medisafe: (doses) =>
    lines(
      "name,Scheduled for,Recorded on,dose_status,dosage,unit",
      doses.map(
        (dose) =>
          `${dose.name},${wall(dose.due)},${wall(answered(dose))},${dose.state},${dose.amount},pills`,
      ),
    ),
  "health-auto-export": (doses) =>
    JSON.stringify({
      data: {
        medications: doses.map((dose) => ({
          displayText: dose.name,
          start: offset(answered(dose)),
          scheduledDate: offset(dose.due),
          dosage: dose.amount,
          status: { taken: "Taken", skipped: "Skipped", missed: "Not Interacted" }[dose.state],
        })),
      },
    }),
};

export const MINUTE = 60_000;

/** That many hours into that day of March 2026. */
export const march = (day, hours) => Date.UTC(2026, 2, day) + hours * 60 * MINUTE;

export const scheduled = (name, day, more) => ({
  name,
  due: march(day, 8),
  at: march(day, 8) + (day + 2) * MINUTE,
  state: "taken",
  amount: 1,
  ...more,
});

export const asNeeded = (name, at) => ({ name, at, state: "taken", amount: 2 });
