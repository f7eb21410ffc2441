// A medication's strengths over time. After a rollback it goes through the lost ones again, so that
// each dose gets the one that it had.
import type { Fields } from "./types.js";

export interface Strength {
  dose: string | null;
  /** The first has none. */
  doseSince?: string | undefined;
}

export const presentStrength = (record: Fields): Strength => ({
  dose: (record["dose"] ?? null) as string | null,
  doseSince: record["doseSince"] as string | undefined,
});

/** Oldest first. */
export function strengthsOf(record: Fields): Strength[] {
  const earlier = (record["earlierDoses"] ?? []) as { dose?: string; until: string }[];
  return [
    ...earlier.map(({ dose }, i) => ({ dose: dose ?? null, doseSince: earlier[i - 1]?.until })),
    presentStrength(record),
  ];
}

const startOf = ({ doseSince }: Strength): number =>
  doseSince ? Date.parse(doseSince) : -Infinity;

export const isSameStrength = (a: Strength, b: Strength): boolean =>
  a.dose === b.dose && startOf(a) === startOf(b);

/** The changes of strength that turn one list into the other, from where the two part. */
export function stepsBetween(from: Strength[], to: Strength[]): Strength[] {
  const doseAt = (list: Strength[], at: Strength) =>
    (list.filter((each) => startOf(each) <= startOf(at)).pop() ?? list[0]!).dose;
  const moments = [...from, ...to].filter(({ doseSince }) => doseSince);
  moments.sort((a, b) => startOf(a) - startOf(b));
  // Without any, one was deleted and brought back with another strength.
  const parting = (moments.length ? moments : to).find((at) => doseAt(from, at) !== doseAt(to, at));
  if (!parting) return [];
  const later = to.filter((each) => startOf(each) > startOf(parting));
  return [{ ...parting, dose: doseAt(to, parting) }, ...later];
}

/** An update for each step, which starts from the record as the one before leaves it. */
export function strengthUpdates(record: Fields, steps: Strength[]) {
  return steps.map(({ dose, doseSince }, index) => {
    const seen: Fields = { ...record, ...steps[index - 1] };
    const changes: Fields = {
      ...(dose !== presentStrength(seen).dose && { dose }),
      ...(doseSince && { doseSince }),
    };
    return { action: "update", seen, changes } as const;
  });
}
