// Every view, and the scopes of which it needs one.
/** @import { Context, Session } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { heading } from "../ui/parts.js";
import { empty } from "../ui/states.js";
import { accountView } from "./account.js";
import { chooseActorView } from "./actor.js";
import { claimView } from "./claim.js";
import { claimsView } from "./claims.js";
import { dataView } from "./data.js";
import { overviewView } from "./overview.js";
import { reviewView } from "./review.js";
import { tokensView } from "./tokens.js";

/**
 * @typedef {object} View
 * @property {string} name In its address.
 * @property {string} title
 * @property {string[]} scopes
 * @property {(context: Context) => Child} render
 * @property {string} [tab] Its label in the navigation, if it has one.
 * @property {string} [under] Otherwise, the view whose tab stands for it.
 * @property {boolean} [needsActor]
 */

/** @type {View[]} */
// prettier-ignore
const VIEWS = [
  { name: "overview", title: "Overview", tab: "Overview", scopes: ["claims", "metrics"], render: overviewView },
  { name: "claims", title: "Claims", tab: "Claims", scopes: ["claims", "idempotency"], render: claimsView },
  { name: "claim", title: "Claim", under: "claims", scopes: ["claims", "idempotency"], render: claimView },
  { name: "account", title: "Account", tab: "Account", scopes: ["read"], needsActor: true, render: accountView },
  { name: "review", title: "Review", tab: "Review", scopes: ["read"], needsActor: true, render: reviewView },
  { name: "data", title: "Import and export", tab: "Data", scopes: ["read", "write", "account"], needsActor: true, render: dataView },
  { name: "tokens", title: "Tokens", tab: "Tokens", scopes: ["tokens"], render: tokensView },
];

/** @param {Session} session */
export const tabsFor = (session) => VIEWS.filter((view) => view.tab && session.can(...view.scopes));

/** Without a name, the first that the token allows.
 * @param {string} name @param {Session} session @returns {View | undefined} */
export const findView = (name, session) =>
  name ? VIEWS.find((view) => view.name === name) : (tabsFor(session)[0] ?? VIEWS[0]);

/** @param {View | undefined} view @param {Context} context */
export function renderView(view, context) {
  if (!view) return [heading("Not found"), empty("The console has no view at this address")];
  if (!context.can(...view.scopes))
    return [
      heading(view.title),
      empty(
        tabsFor(context).length
          ? "This token may not see this"
          : "This token has no scope that the console uses",
        `It needs the scope ${view.scopes.join(" or ")}, and has ${context.self.scopes.join(", ")}.`,
      ),
    ];
  return view.needsActor && !context.actor
    ? chooseActorView(context, view.title)
    : view.render(context);
}
