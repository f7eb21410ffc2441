// The store: its collections, its subscribers, and the loop that keeps it in step.
import { invalid, SemelError } from "../errors.js";
import { openAccount } from "./account.js";
import { Collection, type Source } from "./collection.js";
import { Connection } from "./connection.js";
import { type Display, displayOf } from "./display.js";
import type { Durable } from "./durable.js";
import { clone } from "./fields.js";
import { indexedDbStorage } from "./indexed-db.js";
import { resolve } from "./resolving.js";
import { enqueue } from "./state.js";
import { newQueue, overKeyValue, type StoreStorage } from "./storage.js";
import { Sync } from "./sync.js";
import type * as Types from "./types.js";

const OPTIONS = "url token storage actorId user onConflict onWarning autoSync fetch".split(" ");
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 30_000;

const page = globalThis as Partial<Pick<EventTarget, "addEventListener" | "removeEventListener">>;

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((end) => {
    if (signal.aborted) return end();
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", () => (clearTimeout(timer), end()));
  });
}

/** A fault in the app's callback must stop neither the store nor the other callbacks. */
async function callApp(callback: () => unknown): Promise<void> {
  try {
    await callback();
  } catch (error) {
    console.error("A callback of the Semel store has failed.", error);
  }
}

export class Store {
  readonly medications: Collection<Types.MedicationFields>;
  readonly intakes: Collection<Types.IntakeFields>;
  readonly measurements: Collection<Types.MeasurementFields>;
  readonly #options: Types.StoreOptions;
  readonly #durable: Durable;
  readonly #sync: Sync;
  readonly #inTurn = newQueue();
  readonly #subscribers = new Set<() => void>();
  readonly #offered = new Set<string>();
  readonly #unwatch: (() => void) | undefined;
  #display: Display | undefined;
  #error: SemelError | undefined;
  #waking = new AbortController();
  #isClosed = false;

  /** Use `openStore`. */
  constructor(options: Types.StoreOptions, storage: StoreStorage, link: Connection, own: Durable) {
    this.#options = options;
    this.#durable = own;
    this.#sync = new Sync(link, own, (warning) => void callApp(() => options.onWarning?.(warning)));
    const source: Source = {
      copy: () => own.state.copy,
      display: () => (this.#display ??= displayOf(own.state)),
      add: (entry) => this.#act((state) => enqueue(state, entry)),
    };
    this.medications = new Collection("medication", source);
    this.intakes = new Collection("intake", source);
    this.measurements = new Collection("measurement", source);
    own.onChange = () => {
      this.#display = undefined;
      this.#tell();
    };
    // A storage that fails here fails the next sync too, which reports it.
    this.#unwatch = storage.watch?.(() => void own.refresh().catch(this.#wake));
    page.addEventListener?.("online", this.#wake);
    // The app's callback may use the store, so it must have got it first.
    setTimeout(() => this.#offerConflicts());
    if (options.autoSync !== false) void this.#follow();
  }

  get status(): Types.Status {
    return { pending: this.#durable.state.outbox.size, error: this.#error };
  }

  /** Calls the listener after each change of records, conflicts or status, until the result is. */
  subscribe = (listener: () => void): (() => void) => {
    this.#subscribers.add(listener);
    return () => void this.#subscribers.delete(listener);
  };

  conflicts(): Types.Conflict[] {
    return clone([...this.#durable.state.conflicts.values()].map(({ conflict }) => conflict));
  }

  async resolve(conflict: string | { id: string }, choice: Types.Choice): Promise<void> {
    if (choice !== "mine" && choice !== "theirs") throw invalid('Choose "mine" or "theirs".');
    const id = typeof conflict === "string" ? conflict : conflict.id;
    await this.#act((state) => resolve(state, id, choice));
  }

  /** Resolves once the outbox is empty and the copy up to date. If it rejects, nothing is lost. */
  sync(): Promise<void> {
    return this.#inTurn(async () => {
      this.#requireOpen();
      try {
        await this.#sync.run();
        this.#report(undefined);
      } catch (cause) {
        const message = "The store could not read or write its state.";
        const isOwn = cause instanceof SemelError;
        throw this.#report(isOwn ? cause : new SemelError("storage_failed", message, { cause }));
      }
    });
  }

  /** What is in the outbox is sent when this account's store is next opened. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#sync.connection.close();
    this.#wake();
    this.#unwatch?.();
    page.removeEventListener?.("online", this.#wake);
    await this.#inTurn(async () => {});
  }

  readonly #wake = (): void => this.#waking.abort();

  #requireOpen(): void {
    if (this.#isClosed) throw new SemelError("closed", "The store is closed.");
  }

  async #act(work: Parameters<Durable["change"]>[0]): Promise<void> {
    this.#requireOpen();
    await this.#durable.change(work);
    this.#wake();
  }

  #report(error: SemelError | undefined): SemelError | undefined {
    const isNews = error?.code !== this.#error?.code;
    this.#error = error;
    if (isNews) this.#tell();
    return error;
  }

  #tell(): void {
    if (this.#isClosed) return;
    for (const listener of [...this.#subscribers]) void callApp(listener);
    this.#offerConflicts();
  }

  #offerConflicts(): void {
    for (const [id, { conflict }] of this.#durable.state.conflicts) {
      if (this.#isClosed || this.#offered.has(id)) continue;
      this.#offered.add(id);
      void callApp(async () => {
        const choice = await this.#options.onConflict?.(clone(conflict));
        // To insist by rule on what the server refuses would never end.
        const isFutile = choice === "mine" && conflict.reason !== "changed" && !conflict.theirs;
        if (choice === "mine" && (isFutile || conflict.reason === "refused")) return;
        if ((choice === "mine" || choice === "theirs") && !this.#isClosed)
          await this.resolve(id, choice);
      });
    }
  }

  async #follow(): Promise<void> {
    for (let failures = 0; !this.#isClosed;) {
      const { signal } = (this.#waking = new AbortController());
      try {
        await this.sync();
        failures = 0;
        // Whatever ends the wait, the next sync finds it. A replica that drains ends it at once.
        const hasNews = await this.#sync.wait(signal).catch(() => false);
        if (!hasNews) await pause(FIRST_PAUSE_MS * (1 + Math.random()), signal);
      } catch (error) {
        const { retryAfterMs = 0 } = error as { retryAfterMs?: number };
        const backoffMs = Math.min(FIRST_PAUSE_MS * 2 ** failures++, LONGEST_PAUSE_MS);
        await pause(retryAfterMs + backoffMs * (0.5 + Math.random() / 2), signal);
      }
    }
  }
}

function storageOf({ storage }: Types.StoreOptions): StoreStorage {
  const isLocalStorage = storage && storage === (globalThis as Types.Fields)["localStorage"];
  if (isLocalStorage)
    throw invalid("Tabs overwrite each other in localStorage. Leave storage out.");
  if (storage) return "getItem" in storage ? overKeyValue(storage) : storage;
  if ("indexedDB" in globalThis) return indexedDbStorage();
  throw invalid(
    "storage is required here. In Node, take fileStorage of semel-client/records/file.",
  );
}

/** Opens the stored state of the token's account. It needs no network. */
export async function openStore(options: Types.StoreOptions): Promise<Store> {
  for (const name of Object.keys(options))
    if (!OPTIONS.includes(name)) throw invalid(`${name} is not an option of openStore.`);
  if (!/^https?:\/\/[^/?#]+[^?#]*$/.test(String(options.url)))
    throw invalid("url must start with http:// or https://, and have no query.");
  if (!options.token) throw invalid("token is required.");
  for (const name of ["actorId", "user"] as const)
    if (options[name] !== undefined && (typeof options[name] !== "string" || !options[name]))
      throw invalid(`${name} must be a text that is not empty.`);
  const storage = storageOf(options);
  const connection = new Connection(options);
  const durable = await openAccount(connection, storage, options.user);
  return new Store(options, storage, connection, durable);
}
