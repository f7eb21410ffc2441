// Signs in, and shows the view that the address names.
/** @import { Session } from "./types.js" */
import { currentAddress, takeLinkToken } from "./address.js";
import { Refusal, refusedWith } from "./api.js";
import { forgetSession, openSession, storedToken, storeToken } from "./session.js";
import { frame, plainFrame } from "./frame.js";
import { changePlace, returnTo } from "./place.js";
import { button, fill, focusHeading, h } from "./ui/dom.js";
import { loading, problem } from "./ui/states.js";
import { toasts } from "./ui/toasts.js";
import { signInView } from "./views/sign-in.js";
import { findView, renderView } from "./views/table.js";

const page = h("div");
/** @type {Session | undefined} */
let session;
/** The navigation leads back to this account from the views that show none. */
let lastActor = "";
let visit = new AbortController();
/** @type {{view: string, absorb: (params: URLSearchParams) => boolean} | undefined} */
let shown;

function endVisit() {
  visit.abort();
  visit = new AbortController();
  shown = undefined;
  return visit.signal;
}

/** @param {Session} current */
function showView(current) {
  const { view: name, params } = currentAddress();
  const place = changePlace();
  if (shown?.view === name && shown.absorb(params)) return;
  const signal = endVisit();
  const view = findView(name, current);
  const actor = current.self.actorId ?? params.get("actor")?.trim() ?? "";
  const content = renderView(view, {
    ...current,
    api: current.api.as(view?.needsActor ? actor : "", signal),
    params,
    actor,
    signal,
    onParams: (absorb) => (shown = { view: name, absorb }),
  });
  document.title = view ? `${view.title} · Semel` : "Semel";
  lastActor = actor || lastActor;
  fill(page, frame(current, view, lastActor, content, signOut));
  // A link that the new view has too, such as "Next month", keeps the focus.
  if (page.querySelector("[data-place]:focus")) return;
  scrollTo(0, 0);
  focusHeading();
  if (place) returnTo(page, place, signal);
}

function endSession() {
  session?.deletions.close();
  session = undefined;
  lastActor = "";
  return endVisit();
}

/** @param {Refusal} [refusal] Why the token is no good. */
function signOut(refusal) {
  endSession();
  forgetSession();
  document.title = "Sign in · Semel";
  fill(page, plainFrame(signInView(signIn, refusal)));
  page.querySelector("input")?.focus();
}

/** @param {string} token */
async function signIn(token) {
  const { signal } = visit;
  const opened = await openSession(token, (refusal) => session === opened && signOut(refusal));
  if (signal.aborted) return;
  storeToken(token);
  session = opened;
  showView(opened);
}

async function start() {
  const signal = endSession();
  const token = storedToken();
  if (!token) return signOut();
  fill(page, plainFrame(loading()));
  try {
    await signIn(token);
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Refusal && refusedWith(error, "unauthorized")) return signOut(error);
    const other = h(
      "div",
      {},
      button("Use another token", () => signOut()),
    );
    fill(page, plainFrame(h("h1", {}, "Console"), problem(error, start), other));
  }
}

function follow() {
  const token = takeLinkToken();
  if (token) storeToken(token);
  if (session && !token) showView(session);
  else start();
}

/** A double click's second half could land on whatever the first has put there, such as Unmerge.
 * @param {MouseEvent} event */
function dropRepeatedClick(event) {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("hashchange", follow);
addEventListener("click", dropRepeatedClick, { capture: true });
document.body.append(page, toasts);
follow();
