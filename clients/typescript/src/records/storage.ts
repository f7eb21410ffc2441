// Where a store keeps its state. No storage needs a lock: a write names the revision that it read.

export interface Stored {
  /** 0 if nothing was ever written. */
  revision: number;
  items: Record<string, string>;
}

/** `null` removes an item. */
export type ItemChanges = Record<string, string | null>;

export interface StoreStorage {
  /** All that is stored under that name. It may be `undefined` if the revision is still `known`. */
  read(name: string, known?: number): Promise<Stored | undefined>;
  /**
   * If the revision is still `revision`, applies all the changes and adds 1 to it, atomically and
   * durably. Otherwise it changes nothing, and resolves to `false`.
   */
  write(name: string, revision: number, changes: ItemChanges): Promise<boolean>;
  /** Tells of other tabs' writes, until the result is called. */
  watch?(listener: () => void): () => void;
}

/** Such as React Native's AsyncStorage. Only one process may use it. */
export interface KeyValueStorage {
  getItem(key: string): string | null | undefined | Promise<string | null | undefined>;
  setItem(key: string, value: string): unknown;
}

export function changed({ revision, items }: Stored, changes: ItemChanges): Stored {
  const kept = Object.entries({ ...items, ...changes }).filter(([, value]) => value !== null);
  return { revision: revision + 1, items: Object.fromEntries(kept) as Stored["items"] };
}

export type Queue = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Runs one piece of work at a time. */
export function newQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

const queues = new WeakMap<KeyValueStorage, Queue>();

export function overKeyValue(values: KeyValueStorage): StoreStorage {
  const inTurn = queues.get(values) ?? newQueue();
  queues.set(values, inTurn);
  const read = async (name: string): Promise<Stored> => {
    const text = await values.getItem(`semel:${name}`);
    return text == null ? { revision: 0, items: {} } : (JSON.parse(text) as Stored);
  };
  return {
    read,
    write: (name, revision, changes) =>
      inTurn(async () => {
        const stored = await read(name);
        if (stored.revision !== revision) return false;
        await values.setItem(`semel:${name}`, JSON.stringify(changed(stored, changes)));
        return true;
      }),
  };
}

/** For tests: it is gone when the program ends. */
export function memoryStorage(): StoreStorage {
  const values = new Map<string, string>();
  return overKeyValue({
    getItem: (key) => values.get(key),
    setItem: (key, value) => values.set(key, value),
  });
}
