// One replica and one browser for a file's tests, and a tenant and a tab for each.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import { overRest, WITH_CLAIMS } from "../support/claims.js";
import { client, Site, unique } from "../support/semel.js";
import { launchBrowser, Tab } from "./browser.js";

/** Text that would leave an element behind if it were taken for markup, and break an address. */
export const marked = (name) => `${name} <b data-planted>"&amp;'</b>#?/é`;

/** Resolves to the data of a call that must succeed. */
export async function ok(asking) {
  const { status, data, text } = await asking;
  assert.ok(status >= 200 && status < 300, text);
  return data;
}

export const isPost = (path) => (request) =>
  request.method() === "POST" && new URL(request.url()).pathname.endsWith(path);

/** Not just any call on a key, since a claim's view looks at it again every few seconds. */
export const isResolve = (request) => request.postData()?.includes('"resolve"');

async function startAlone() {
  const site = await Site.fresh();
  return { site, replica: await site.serve() };
}

export function stage() {
  let browser, shared;
  before(async () => {
    [browser, shared] = await Promise.all([launchBrowser(), Site.shared().serve()]);
  });
  after(() => Promise.all([browser.close(), shared.stop()]));

  /**
   * A new tenant with a token of every scope, and a tab that has not signed in. A test that reads
   * metrics, or stores very much, goes `alone`: it gets a database and a replica of its own.
   * The tab reaches the replica `by` that URL.
   */
  return async function enter(t, { alone, by, actor = "alice", ...given } = {}) {
    const { site = Site.shared(), replica = shared } = alone ? await startAlone() : given;
    const [token, tab] = await Promise.all([
      site.token(WITH_CLAIMS),
      Tab.open(browser, by ?? replica.url),
    ]);
    t.after(() => tab.close().finally(() => replica === shared || replica.stop()));
    // Node writes a header as Latin-1, provided that the body is no string.
    const send = client(replica, token, Buffer.from(actor).toString("latin1"));
    const bytesOf = (body) => Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
    const call = (verb, path, body) => send(verb, path, body && bytesOf(body));
    const post = (path, body) => ok(call("POST", path, body));
    const narrow = async (scopes, more) => (await post("/tokens", { scopes, ...more })).token;
    return { site, replica, token, tab, page: tab.page, call, post, op: overRest(call), narrow };
  };
}

/** Like `stage`, with one tenant and one signed-in tab for all of a file's tests. Each gets an actor
 * and a claim method of its own. `front` may put something before the replicas, and gives its URL. */
export function sharedStage({ replicas: count = 1, front } = {}) {
  let browser, replicas, tab, token;
  before(async () => {
    const site = Site.shared();
    const serving = Array.from({ length: count }, () => site.serve());
    [browser, token, ...replicas] = await Promise.all([
      launchBrowser(),
      site.token(WITH_CLAIMS, "--name", "On call"),
      ...serving,
    ]);
    tab = await Tab.open(browser, front ? await front(replicas) : replicas[0].url);
    await tab.signIn(token);
  });
  after(() =>
    tab
      .close()
      .finally(() => Promise.all([browser.close(), ...replicas.map((each) => each.stop())])),
  );

  return function enter(t) {
    t.after(async () => {
      await tab.page.unrouteAll({ behavior: "ignoreErrors" });
      await tab.page.locator(".toast").evaluateAll((all) => all.forEach((each) => each.remove()));
    });
    const [actor, method] = [unique("actor-"), unique("method-")];
    const call = client(replicas[0], token, actor);
    const post = (path, body) => ok(call("POST", path, body));
    const op = (name, key, more) =>
      overRest(call)(name, key, { ...more, method: more?.method ?? method });
    return { replicas, token, tab, page: tab.page, actor, method, call, post, op };
  };
}
