import { invalid } from "./errors.js";
import { refuseUnknown } from "./settings.js";

export function refuseMisuse(options: object, known: ReadonlySet<string>, work: unknown): void {
  refuseUnknown(options, known);
  if (typeof work !== "function") throw invalid("The work must be a function.");
  if (Object.prototype.toString.call(work).endsWith("GeneratorFunction]"))
    throw invalid("A generator runs only after it has returned. Return an array.");
  if ("check" in options && options.check != null && typeof options.check !== "function")
    throw invalid("check must be a function.");
}
