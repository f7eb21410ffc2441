// The browser's storage. The package is compiled without the DOM's types, so it names what it uses.
import type { StoreStorage } from "./storage.js";

interface Pending<Result> {
  result: Result;
  error: unknown;
  onsuccess: () => void;
  onerror: () => void;
  onupgradeneeded: () => void;
}

interface Table {
  get(key: unknown): Pending<unknown>;
  getAll(range: unknown): Pending<[string, string][]>;
  put(value: unknown, key: unknown): void;
  delete(key: unknown): void;
}

interface Transaction {
  objectStore(name: string): Table;
  error: unknown;
  oncomplete: () => void;
  onabort: () => void;
}

interface Database {
  createObjectStore(name: string): void;
  transaction(table: string, mode: string, options: { durability: "strict" }): Transaction;
  close(): void;
}

declare const indexedDB: { open(name: string, version: number): Pending<Database> };
declare const IDBKeyRange: { bound(lower: unknown, upper: unknown): unknown };

const TABLE = "items";

function open(name: string): Promise<Database> {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(name, 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
}

/** Items are under `[name, key]`, and their revision under `name`. */
export function indexedDbStorage(databaseName = "semel"): StoreStorage {
  /** A connection for each, since browsers close those of a page in the background. */
  async function transact(
    name: string,
    mode: string,
    work: (table: Table, revision: number) => void,
  ): Promise<void> {
    const database = await open(databaseName);
    return new Promise<void>((resolve, reject) => {
      const transaction = database.transaction(TABLE, mode, { durability: "strict" });
      const table = transaction.objectStore(TABLE);
      const reading = table.get(name);
      reading.onsuccess = () => work(table, Number(reading.result ?? 0));
      transaction.oncomplete = () => resolve();
      transaction.onabort = () => reject(transaction.error);
    }).finally(() => database.close());
  }

  return {
    async read(name, known) {
      let found: { revision: number; reading: Pending<[string, string][]> } | undefined;
      await transact(name, "readonly", (table, revision) => {
        if (revision !== known)
          found = { revision, reading: table.getAll(IDBKeyRange.bound([name], [name, []])) };
      });
      return found && { revision: found.revision, items: Object.fromEntries(found.reading.result) };
    },

    async write(name, expected, changes) {
      let isWritten = false;
      await transact(name, "readwrite", (table, revision) => {
        if (revision !== expected) return;
        for (const [key, value] of Object.entries(changes))
          if (value === null) table.delete([name, key]);
          else table.put([key, value], [name, key]);
        table.put(revision + 1, name);
        isWritten = true;
      });
      if (!isWritten) return false;
      const channel = new BroadcastChannel(databaseName);
      channel.postMessage(null);
      channel.close();
      return true;
    },

    watch(listener) {
      const channel = new BroadcastChannel(databaseName);
      channel.onmessage = listener;
      return () => channel.close();
    },
  };
}
