// The shapes of the API's answers, as far as the console reads them, and what a view is given.
/** @import { Api } from "./api.js" */
/** @import { Deletions } from "./deletions.js" */
/** @import { Traffic } from "./traffic.js" */

/**
 * @typedef {object} Token
 * @property {string} id
 * @property {string | null} name
 * @property {string | null} actorId
 * @property {string[]} scopes
 * @property {string[] | null} methods
 * @property {string} createdAt
 * @property {string | null} expiresAt
 */

/**
 * @typedef {object} Claim
 * @property {string} method
 * @property {string} actorId
 * @property {string} key
 * @property {"in_progress" | "lapsed" | "outcome_unknown" | "reopened" | "completed" | "absent"} state
 * @property {string} entryId
 * @property {string} [version]
 * @property {string | null} [holder]
 * @property {number} [attempt]
 * @property {number} [fence]
 * @property {"hold" | "retry"} [onLapse]
 * @property {string} [claimedAt]
 * @property {string} [leaseExpiresAt]
 * @property {string} [firstAt]
 * @property {string | null} [expiresAt]
 * @property {boolean} [resultOmitted]
 * @property {Resolution} [resolution]
 * @property {"lapsed" | "failed" | null} [cause]
 * @property {string | null} [error]
 * @property {number} [replays]
 * @property {string | null} [lastReplayAt]
 * @property {boolean} [reopened]
 * @property {ClaimEvent[]} [history]
 * @property {number} [historyOmitted]
 */

/**
 * @typedef {{event: string, at: string, attempt: number, holder?: string, error?: string,
 *   traceId?: string} & Partial<Resolution>} ClaimEvent
 */

/** @typedef {"in_progress" | "lapsed" | "outcome_unknown" | "reopened"} Unfinished */
/** @typedef {{count: number, oldestAgeMs: number | null}} Tally */
/**
 * @typedef {object} Summary
 * @property {Record<Unfinished, Tally>} states
 * @property {(Tally & {state: Unfinished, method: string})[]} groups
 * @property {boolean} hasMore
 */

/**
 * @typedef {object} Resolution
 * @property {"done" | "not_done"} outcome
 * @property {string} at
 * @property {string | null} by
 * @property {string | null} byName
 * @property {string | null} reason
 */

/**
 * @typedef {object} Stored What every live record has.
 * @property {string} id
 * @property {number} version
 * @property {string} createdAt
 * @property {string} [source]
 * @property {string} [externalSource]
 * @property {string} [externalId]
 * @property {string} [note]
 * @property {string | null} [utcOffset]
 * @property {string | null} [timeZone]
 * @property {string[]} [mergedFrom]
 */

/**
 * @typedef {object} DoseContent
 * @property {string} medicationId
 * @property {"taken" | "skipped" | "missed"} outcome
 * @property {string} [takenAt]
 * @property {string} [scheduledFor]
 * @property {number} [amount]
 * @property {string} [unit]
 * @property {string} [doseTaken]
 * @property {string} [medicationDose]
 */

/** @typedef {Stored & DoseContent} Dose */
/** @typedef {Stored & {name: string, dose?: string}} Medication */
/** @typedef {Stored & {type: string, value: number, unit: string, measuredAt: string}} Measurement */
/** @typedef {"medication" | "intake" | "measurement"} Kind */
/** @typedef {{kind: Kind, id: string, deleted: boolean, record: any}} Change */
/** @typedef {{path: string, code: string, message: string, line?: number, column?: string, choices?: string[]}} Issue */

/**
 * @typedef {object} Session What lasts from signing in to signing out.
 * @property {Api} api
 * @property {Token & {tenant: string, standsIn?: boolean}} self
 * @property {(...scopes: string[]) => boolean} can Whether the token has any of them.
 * @property {() => void} revoked Signs out at once, which another replica might not make it do.
 * @property {Deletions} deletions
 * @property {Traffic} traffic
 * @property {{filter: Record<string, string>, passed: Set<string>}} round The list of claims as it was
 *   last shown, and the entries that "Next stuck claim" has passed since.
 */

/**
 * @typedef {object} Visit What lasts while one view is shown.
 * @property {URLSearchParams} params
 * @property {string} actor The account that is shown, or "" if none is chosen.
 * @property {AbortSignal} signal Ends with the visit.
 * @property {(absorb: (params: URLSearchParams) => boolean) => void} onParams Lets the view follow
 *   a change of its parameters in place. If `absorb` returns false, the view is made anew.
 */

/** @typedef {Session & Visit} Context Its `api` acts as the actor, and stops reading with the visit. */

export {};
