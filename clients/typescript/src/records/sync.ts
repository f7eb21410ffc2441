// One round of keeping in step: read the feed, send what is ready, and again until nothing is.
import { codeOf, dataOf } from "../answer.js";
import { needsHistory } from "./comparison.js";
import type { Connection, Reply } from "./connection.js";
import type { Durable } from "./durable.js";
import { checkGuards, releaseGuards } from "./guards.js";
import { hold, planOutbox, settle } from "./plan.js";
import { repeatsAmong } from "./repeats.js";
import { recover } from "./rollback.js";
import { batchesOf, historyOf, type Outcome, send, type Version } from "./sending.js";
import { type Change, Copy, inOrder, type State } from "./state.js";
import type { Warning } from "./types.js";

const WAIT_MS = 25_000;

interface Page {
  changes: Change[];
  cursor: string;
  hasMore: boolean;
}

/** Whoever logged a dose that never arrived must hear of it, but it must not refill the account. */
function erase(state: State): void {
  const { copy } = state;
  const entries = inOrder(state);
  const isNew = (key: string) => !copy.get(key);
  const arrived = new Set(entries.filter((e) => e.verdict?.is === "applied").map((e) => e.key));
  for (const [id, { entry }] of state.conflicts)
    if (!isNew(entry.key) || entry.afterRollback) state.conflicts.delete(id);
  Object.assign(state, { cursor: "", copy: new Copy(), outbox: new Map(), guards: new Map() });
  for (const entry of entries)
    if (isNew(entry.key) && !entry.afterRollback && !arrived.has(entry.key))
      hold(state, entry, { reason: "erased" });
}

/** No feed will say more. Another tab may have a better token, so no action is dropped. */
function withdraw(state: State, message: string): void {
  if (!state.cursor) return;
  const entries = inOrder(state).filter((e) => !e.afterRollback && e.verdict?.is !== "applied");
  Object.assign(state, { cursor: "", copy: new Copy(), outbox: new Map(), guards: new Map() });
  for (const entry of entries) hold(state, entry, { reason: "refused", message });
}

/** Returns whether this tab was the first with an answer. */
function note(state: State, { entry: sent, verdict, readOnly = [] }: Outcome): boolean {
  const entry = state.outbox.get(sent.id);
  if (!entry?.request || entry.verdict || entry.attempt !== sent.attempt) return false;
  const seen = Object.fromEntries(
    Object.entries(entry.seen).filter(([name]) => !readOnly.includes(name)),
  );
  if (verdict) state.outbox.set(entry.id, { ...entry, seen, verdict });
  else state.outbox.delete(entry.id);
  return true;
}

export class Sync {
  #hasWithdrawn = false;

  constructor(
    readonly connection: Connection,
    readonly durable: Durable,
    readonly warn: (warning: Warning) => void,
  ) {}

  async run(): Promise<void> {
    try {
      await this.#exchange();
      this.#hasWithdrawn = false;
    } catch (error) {
      // Once, or a tab with an old token would keep dropping the copy of one with a new token.
      const message = this.connection.shutOut;
      if (message && !this.#hasWithdrawn) {
        await this.durable.change((state) => withdraw(state, message));
        this.#hasWithdrawn = true;
      }
      throw error;
    }
  }

  /** The feed comes first, so that nothing is sent in ignorance of an erasure or a rollback. */
  async #exchange(): Promise<void> {
    const { connection, durable } = this;
    do {
      await this.#catchUp();
      const planned = await durable.change(planOutbox);
      await checkGuards(connection, durable);
      const repeats = await repeatsAmong(connection, planned, durable.state.copy);
      if (repeats.length) {
        await durable.change((state) => repeats.forEach((one) => note(state, one)));
        continue;
      }
      for (const batch of batchesOf(planned)) {
        const outcomes = await send(connection, batch, durable.state.copy);
        const noted = await durable.change((state) => outcomes.filter((one) => note(state, one)));
        for (const { entry, warnings = [] } of noted)
          for (const { code, ids = [] } of warnings)
            this.warn({ id: entry.key, code, ids: ids.map(durable.state.copy.keyOf) });
      }
    } while (durable.state.outbox.size);
  }

  /** Resolves, when the feed has news or the wait is over, to whether it has. */
  async wait(signal: AbortSignal): Promise<boolean> {
    const since = encodeURIComponent(this.durable.state.cursor);
    const path = `/changes?limit=1&waitMs=${WAIT_MS}&since=${since}`;
    const reply = await this.connection.send<Page>({ path, signal, timeoutMs: WAIT_MS + 10_000 });
    return Boolean(reply.data?.changes.length);
  }

  #page(cursor: string): Promise<Reply<Page>> {
    return this.connection.send({ path: `/changes?limit=500&since=${encodeURIComponent(cursor)}` });
  }

  async #catchUp(): Promise<void> {
    for (let isDone = false; !isDone;) {
      await this.durable.refresh();
      const { cursor, outbox } = this.durable.state;
      const judged = [...outbox.values()].filter(({ verdict }) => verdict);
      const reply = await this.#page(cursor);
      let work: (state: State) => boolean | void;
      if (codeOf(reply) !== "cursor_expired") {
        const page = dataOf<Page>(reply);
        work = (state) => {
          for (const change of page.changes) state.copy.take(change);
          state.cursor = page.cursor;
          if (page.hasMore) return false;
          settle(state, judged);
          releaseGuards(state, judged);
          return true;
        };
      } else {
        work = reply.details?.["reason"] === "erased" ? erase : await this.#readAfresh();
      }
      // If the cursor has moved, another tab was faster, and this page may be the older one.
      isDone = Boolean(await this.durable.change((s) => s.cursor === cursor && work(s)));
    }
  }

  /** The old copy may be the only one, so it stays until all has been read. */
  async #readAfresh(): Promise<(state: State) => void> {
    const old = this.durable.state.copy;
    const fresh = new Copy();
    let page: Page = { changes: [], cursor: "", hasMore: true };
    while (page.hasMore) {
      page = dataOf<Page>(await this.#page(page.cursor));
      for (const change of page.changes) fresh.take(change, old);
    }
    const histories = new Map<string, Version[]>();
    for (const [key, theirs] of fresh.rows) {
      const mine = old.rows.get(key);
      if (mine && needsHistory(mine, theirs))
        histories.set(key, await historyOf(this.connection, theirs.kind, theirs.record.id));
    }
    return (state) => {
      recover(state, fresh, histories);
      state.cursor = page.cursor;
    };
  }
}
