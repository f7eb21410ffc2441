import { dataOf } from "./answer.js";
import { body, member, naming } from "./bodies.js";
import { invalid } from "./errors.js";
import { Job } from "./job.js";
import { refuseMisuse } from "./misuse.js";
import { settingsOf } from "./settings.js";
import { runSteps } from "./steps.js";
import { Transport } from "./transport.js";
import type {
  Claim,
  ClaimsPage,
  ClaimsQuery,
  ClaimsSummary,
  Entry,
  EntryName,
  Fixed,
  OnceOptions,
  Resolution,
  SemelOptions,
  Step,
  StepsOptions,
  Stored,
  WrapOptions,
} from "./types.js";

const WRAP_OPTIONS = new Set([
  ...["method", "actorId", "key", "guardKey", "ignore", "holder", "checkpoint", "check", "signal"],
  ...["leaseMs", "ttlMs", "waitMs", "maxRunMs", "onLapse", "traceparent"],
]);
const ONCE_OPTIONS = new Set([...WRAP_OPTIONS, "args", "requestFingerprint"]);
const STEPS_OPTIONS = new Set([
  ...["method", "actorId", "key", "guardKey", "args", "requestFingerprint", "ignore", "holder"],
  ...["leaseMs", "ttlMs", "waitMs", "signal", "traceparent"],
]);

/** Ids in messages are often integers. Anything else is left for its check to refuse. */
const asText = (id: unknown) => (Number.isSafeInteger(id) ? String(id) : id) as string;

/** A spread that adds members gives each result a new shape in V8, which slows all that read it. */
const extend = <Base extends object, More>(base: Base, more: More): Omit<Base, keyof More> & More =>
  Object.assign({}, base, more);

const namingOf = ({ method, actorId, key }: EntryName): string =>
  naming({ method, actorId: asText(actorId), key: asText(key) });

/** One is enough for a process. It needs no closing, and does not keep an idle process alive. */
export class Semel {
  readonly #transport: Transport;

  constructor(options: SemelOptions = {}) {
    this.#transport = new Transport(settingsOf(options));
  }

  /** Runs the work unless it has been done under this key, and resolves to the one result. */
  async once<Result>(
    options: OnceOptions<Fixed<Awaited<Result>>>,
    work: (claim: Claim) => Result,
  ): Promise<Stored<Awaited<Result>>> {
    refuseMisuse(options, ONCE_OPTIONS, work);
    const named = extend(options, { key: asText(options.key), actorId: asText(options.actorId) });
    return (await new Job(this.#transport, named).run(work)) as Stored<Awaited<Result>>;
  }

  /** Runs a job whose every effect is inside a `step`. A retry goes on from where it had got to. */
  async steps<Result>(
    options: StepsOptions,
    job: (step: Step) => Result,
  ): Promise<Stored<Awaited<Result>>> {
    refuseMisuse(options, STEPS_OPTIONS, job);
    const named = extend(options, { key: asText(options.key), actorId: asText(options.actorId) });
    return (await runSteps(this.#transport, named, job)) as Stored<Awaited<Result>>;
  }

  /** Makes a function that calls `once`, with the key and the actor that its args name. */
  wrap<Args, Result, This = unknown>(
    options: WrapOptions<Args, Fixed<Awaited<Result>>>,
    work: (this: This, args: Args, claim: Claim) => Result,
  ): (this: This, args: Args) => Promise<Stored<Awaited<Result>>> {
    refuseMisuse(options, WRAP_OPTIONS, work);
    const { key: keyOf, actorId: actorOf, traceparent: traceOf, check } = options;
    if (keyOf != null && typeof keyOf !== "function")
      throw invalid("wrap's key must be a function: one key would make every call the same job.");
    const transport = this.#transport;
    return async function (args) {
      const usual = args as { idempotencyKey?: unknown; actorId?: unknown } | null | undefined;
      const key = keyOf ? keyOf.call(this, args) : usual?.idempotencyKey;
      if (key == null)
        throw invalid("The key is missing. Give args.idempotencyKey, or a key function.");
      const actorId =
        typeof actorOf === "function" ? actorOf.call(this, args) : (actorOf ?? usual?.actorId);
      const named = extend(options, {
        key: asText(key),
        actorId: asText(actorId),
        args,
        traceparent: typeof traceOf === "function" ? traceOf.call(this, args) : traceOf,
        check: check && ((claim: Claim) => check.call(this, claim, args)),
      });
      const job = new Job(transport, named);
      return (await job.run((claim) => work.call(this, args, claim))) as Stored<Awaited<Result>>;
    };
  }

  /** All about an entry, with its checkpoint or result. It changes nothing. */
  async inspect(name: EntryName): Promise<Entry> {
    return this.#call("inspect", namingOf(name));
  }

  /** Says whether an attempt with no outcome took effect, if the entry is still at that `version`. */
  async resolve(resolution: Resolution): Promise<Entry> {
    const given: Record<string, unknown> = { ...resolution };
    // As with work that returns nothing.
    if ("result" in given && resolution.outcome === "done") given["result"] ??= null;
    const members = ["version", "outcome", "result", "resultOmitted", "reason"].map((name) =>
      member(name, given[name]),
    );
    return this.#call("resolve", namingOf(resolution) + members.join(""));
  }

  /** One page of the tenant's entries, longest waiting first. It needs the scope `claims`. */
  async claims(query: ClaimsQuery = {}): Promise<ClaimsPage> {
    return this.#get("/claims", query);
  }

  /** How many entries are unfinished, by state and method. It needs the scope `claims`. */
  async summary(query: Pick<ClaimsQuery, "actorId" | "method"> = {}): Promise<ClaimsSummary> {
    return this.#get("/claims/summary", query);
  }

  async #get<Data>(route: string, query: object): Promise<Data> {
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query))
      if (value != null) search.set(name, String(value));
    const patienceMs = this.#transport.settings.timeoutMs;
    const path = `${route}?${search.toString().replaceAll("+", "%20")}`;
    return dataOf(await this.#transport.get(path, { patienceMs }));
  }

  async #call(op: string, members: string): Promise<Entry> {
    const patienceMs = this.#transport.settings.timeoutMs;
    return dataOf(await this.#transport.call(body(op, members), { patienceMs }));
  }
}
