// The token, which is kept for this tab only, and what hangs on it.
/** @import { Session } from "./types.js" */
import { Api, Refusal } from "./api.js";
import { Deletions } from "./deletions.js";
import { Traffic } from "./traffic.js";

const TOKEN = "semel.token";

export const storedToken = () => sessionStorage.getItem(TOKEN);
export const forgetSession = () => sessionStorage.clear();

/** @param {string} token */
export function storeToken(token) {
  if (token !== storedToken()) forgetSession();
  sessionStorage.setItem(TOKEN, token);
}

/** Rejects unless the token works. `onEnd` is told if it stops working later.
 * @param {string} token @param {(refusal: Refusal) => void} onEnd @returns {Promise<Session>} */
export async function openSession(token, onEnd) {
  /** @type {Session["self"]} */
  const self = await new Api(token, () => {}).get("/tokens/self");
  return {
    api: new Api(token, onEnd),
    self,
    can: (...scopes) => scopes.some((scope) => self.scopes.includes(scope)),
    revoked: () => onEnd(new Refusal(401)),
    deletions: new Deletions(),
    traffic: new Traffic(),
    round: { filter: {}, passed: new Set() },
  };
}
