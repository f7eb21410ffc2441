// A view's address is in the fragment, so that no key or actor in it reaches a gateway's log.

/** @typedef {Record<string, string | null | undefined>} Params Empty ones are left out. */

/** @param {string} view @param {Params} [params] */
export function addressOf(view, params = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) if (value) query.set(name, value);
  return `#/${view}${String(query) && `?${query}`}`;
}

export function currentAddress() {
  const [, view = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, params: new URLSearchParams(query) };
}

/** The present address with some parameters changed. @param {Params} changes */
export function addressWith(changes) {
  const { view, params } = currentAddress();
  return addressOf(view, { ...Object.fromEntries(params), ...changes });
}

/** Shows that address, afresh if it is the present one. @param {string} address */
export function go(address) {
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}

/** Takes the token of a sign-in link out of the address bar, and out of the tab's history. */
export function takeLinkToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", addressOf(""));
  return token;
}
