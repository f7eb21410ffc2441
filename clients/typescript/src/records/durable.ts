// One account's state in a storage. A change is shown only once it is stored.
import { SemelError } from "../errors.js";
import { Copy, type Entry, type Guard, type Held, type Row, type State } from "./state.js";
import { type ItemChanges, newQueue, type Stored, type StoreStorage } from "./storage.js";

const FORMAT = "1";
const MOST_TRIES = 1000;

function parse({ cursor = "", format = FORMAT, ...items }: Stored["items"]): State {
  if (format !== FORMAT)
    throw new SemelError("storage_too_new", "A later release of semel-client wrote this storage.");
  const table = <Value>(prefix: string) =>
    new Map(
      Object.entries(items)
        .filter(([key]) => key.startsWith(prefix))
        .map(([key, text]) => [key.slice(prefix.length), JSON.parse(text) as Value]),
    );
  const copy = new Copy(table<Row>("copy/"));
  const [outbox, conflicts] = [table<Entry>("outbox/"), table<Held>("conflict/")];
  return { cursor, copy, outbox, conflicts, guards: table<Guard>("guard/") };
}

function changesBetween(before: State, after: State): ItemChanges {
  const changes: ItemChanges = before.cursor === after.cursor ? {} : { cursor: after.cursor };
  const compare = (prefix: string, old: Map<string, unknown>, now: Map<string, unknown>) => {
    for (const key of old.keys()) if (!now.has(key)) changes[prefix + key] = null;
    for (const [key, value] of now)
      if (old.get(key) !== value) changes[prefix + key] = JSON.stringify(value);
  };
  compare("copy/", before.copy.rows, after.copy.rows);
  compare("outbox/", before.outbox, after.outbox);
  compare("conflict/", before.conflicts, after.conflicts);
  compare("guard/", before.guards, after.guards);
  return changes;
}

export class Durable {
  state = parse({});
  onChange = (): void => {};
  readonly #storage: StoreStorage;
  readonly #inTurn = newQueue();
  #name: string;
  #revision: number | undefined;

  constructor(storage: StoreStorage, name: string) {
    this.#storage = storage;
    this.#name = name;
  }

  /** Takes in what other tabs have written. */
  refresh = (): Promise<void> => this.#inTurn(() => this.#load());

  /** `work` runs again, on the newer state, if another tab writes first. */
  change = <Result>(work: (draft: State) => Result): Promise<Result> =>
    this.#inTurn(() => this.#change(work));

  /** Goes on under that name, and takes along an outbox that was kept before the name was known. */
  moveTo(name: string): Promise<void> {
    return this.#inTurn(async () => {
      if (name === this.#name) return;
      const target = new Durable(this.#storage, name);
      await this.#load();
      const entries = [...this.state.outbox.values()];
      await target.change(({ outbox }) => {
        const last = [...outbox.values()].reduce((most, { order }) => Math.max(most, order), 0);
        for (const entry of entries)
          if (!outbox.has(entry.id)) outbox.set(entry.id, { ...entry, order: last + entry.order });
      });
      const source = new Durable(this.#storage, this.#name);
      await source.change(({ outbox }) => entries.forEach(({ id }) => outbox.delete(id)));
      [this.#name, this.#revision] = [name, undefined];
      await this.#load();
    });
  }

  async #load(): Promise<void> {
    const stored = await this.#storage.read(this.#name, this.#revision);
    if (!stored || stored.revision === this.#revision) return;
    this.state = parse(stored.items);
    this.#revision = stored.revision;
    this.onChange();
  }

  async #change<Result>(work: (draft: State) => Result): Promise<Result> {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      await this.#load();
      const { cursor, copy, outbox, conflicts, guards } = this.state;
      const draft = {
        cursor,
        copy: new Copy(copy.rows),
        outbox: new Map(outbox),
        conflicts: new Map(conflicts),
        guards: new Map(guards),
      };
      const result = work(draft);
      const changes = changesBetween(this.state, draft);
      if (!Object.keys(changes).length) return result;
      const revision = this.#revision ?? 0;
      if (!(await this.#storage.write(this.#name, revision, { ...changes, format: FORMAT })))
        continue;
      [this.state, this.#revision] = [draft, revision + 1];
      this.onChange();
      return result;
    }
    throw new SemelError("storage_failed", "The storage refuses every write.");
  }
}
