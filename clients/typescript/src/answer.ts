// What came of one call, whether or not Semel got to answer it.
import { errorFor, type SemelError } from "./errors.js";

export interface Answer<Data = unknown> {
  /** 0 if none came. */
  status: number;
  data: Data;
  error?: string | null;
  details?: Record<string, unknown>;
  meta?: { errorCode: string; requestId?: string };
  retryAfterMs?: number;
  cause?: unknown;
}

interface Issue {
  path: string;
  code: string;
  message: string;
}

export const codeOf = (answer: Answer): string | undefined => answer.meta?.errorCode;

export const succeeded = (answer: Answer): boolean => answer.meta === undefined;

export function failure(status: number, code: string, error: string, cause?: unknown): Answer {
  return { status, data: null, error, meta: { errorCode: code }, cause };
}

/** Whether the same call may fare better. It may also have taken effect. */
export const isTransient = (answer: Answer): boolean =>
  ["unavailable", "database_rolled_back", "rate_limited"].includes(codeOf(answer) ?? "");

const issuesOf = (answer: Answer) => (answer.details?.["issues"] ?? []) as Issue[];

/** It leaves out `details.error`, which may quote anything. */
const howToSettle = ({ details }: Answer): string =>
  `An earlier attempt ${details?.["cause"] === "failed" ? "failed" : "went silent"}, and may have ` +
  "taken effect. Find it with `semel claims list` and settle it with `semel claims resolve`, or " +
  "give the job a check that can tell.";

export function errorOf(answer: Answer): SemelError {
  const { status, details, meta, cause } = answer;
  const facts = { status: status || undefined, details, requestId: meta?.requestId, cause };
  if (meta?.errorCode === "outcome_unknown")
    return errorFor(meta.errorCode, howToSettle(answer), facts);
  const issues = issuesOf(answer).map(({ path, message }) => `${path}: ${message}`);
  const message = issues.length ? issues.join(" ") : (answer.error ?? "Semel's answer is odd.");
  return errorFor(meta?.errorCode ?? "bad_answer", message, facts);
}

export function dataOf<Data>(answer: Answer): Data {
  if (!succeeded(answer)) throw errorOf(answer);
  return answer.data as Data;
}

function foreign(status: number): Answer {
  const error = `Something other than Semel answered, with HTTP status ${status}.`;
  if (status === 413) return failure(status, "too_large", error);
  if (status === 429) return failure(status, "rate_limited", error);
  if (status === 408 || status >= 500) return failure(status, "unavailable", error);
  return failure(status, "bad_answer", `${error} Check the url.`);
}

/** A proxy on the way may have written the body. */
export function readAnswer(status: number, text: string): Answer {
  let answer: Answer | null;
  try {
    answer = JSON.parse(text) as Answer | null;
  } catch {
    return foreign(status);
  }
  const isSemels = status < 300 ? answer?.error === null : answer?.meta?.errorCode;
  if (!answer || !isSemels) return foreign(status);
  answer.status = status;
  return answer;
}
