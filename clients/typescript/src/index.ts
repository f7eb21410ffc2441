export {
  ClaimLost,
  Erased,
  Forbidden,
  InProgress,
  KeyReuse,
  NothingHappened,
  NotResolvable,
  OutcomeUnknown,
  RateLimited,
  ResultNotStored,
  ResultOmitted,
  SemelError,
  Unauthorized,
  Unavailable,
  ValidationFailed,
} from "./errors.js";
export { Semel } from "./semel.js";
export type * from "./types.js";
