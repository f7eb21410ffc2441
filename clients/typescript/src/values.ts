// JavaScript's values as JSON. What JSON.stringify would empty is refused instead.

class NoJsonForm extends TypeError {}

const tagOf = (value: object): string => Object.prototype.toString.call(value).slice(8, -1);

/** Built-in kinds whose content JSON.stringify does write. */
const WRITTEN = /^(String|Number|Boolean|Module|Arguments|\w*Array)$/;

/** Names the kind of an object that keeps its content elsewhere than in its members. */
function opaqueKind(value: object): string | undefined {
  if (Array.isArray(value)) return undefined;
  const { then, pipe } = value as { then?: unknown; pipe?: unknown };
  if (typeof then === "function") return "Promise";
  const tag = tagOf(value);
  if (tag !== "Object") return WRITTEN.test(tag) ? undefined : tag;
  if (typeof pipe === "function" || Symbol.asyncIterator in value) return "stream";
  if (Symbol.iterator in value) return "iterable";
  if (value instanceof Error) return "Error";
  // By its depth, since an object from another realm has another Object.prototype.
  const prototype: unknown = Object.getPrototypeOf(value);
  const isPlain = !prototype || !Object.getPrototypeOf(prototype);
  return isPlain || Object.keys(value).length ? undefined : "instance with no public members";
}

function refuseLoss(this: Record<string, unknown>, name: string, value: unknown): unknown {
  let kind: string | undefined;
  if (typeof value === "number") kind = Number.isFinite(value) ? undefined : String(value);
  else if (typeof value === "symbol" || typeof value === "bigint") kind = typeof value;
  else if (value === null) kind = this[name] instanceof Date ? "invalid Date" : undefined;
  else if (typeof value === "object") kind = opaqueKind(value);
  if (kind) throw new NoJsonForm(kind);
  return value;
}

/** The text, or what is in its way. Nothing is null. */
export function toJson(value: unknown): string | { obstacle: string } {
  if (typeof value === "string") return JSON.stringify(value);
  try {
    const text = JSON.stringify(value ?? null, refuseLoss) as string | undefined;
    return text ?? { obstacle: "function" };
  } catch (error) {
    return {
      obstacle: error instanceof NoJsonForm ? error.message : "a cycle, or a failing toJSON",
    };
  }
}
