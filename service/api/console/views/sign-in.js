// Asks for a token.
/** @import { Refusal } from "../api.js" */
import { refusedWith, unreadable } from "../api.js";
import { h } from "../ui/dom.js";
import { field, form, input } from "../ui/forms.js";
import { notice } from "../ui/states.js";

const UNKNOWN = "Semel does not know it. It may be incomplete, revoked or expired.";

/** @param {(token: string) => Promise<void>} signIn @param {Refusal} [ended] Why the last one ended. */
export function signInView(signIn, ended) {
  const token = input("token", { type: "password", required: true });
  const work = () =>
    signIn(token.value.trim().replace(/^Bearer\s+/i, "")).catch((error) => {
      throw refusedWith(error, "unauthorized") ? unreadable("token", UNKNOWN) : error;
    });
  const hint = "It is kept in this tab only. The console can do what the token can, and no more.";
  return [
    h(
      "section",
      { class: "card stack" },
      h("h1", {}, "Sign in"),
      ended && notice("warn", "You are signed out", "The token has expired, or has been revoked."),
      form({ fields: field("Token", token, hint), submit: "Sign in", work }),
    ),
    h(
      "p",
      { class: "muted" },
      h("code", {}, "semel dev"),
      " prints a link that signs in by itself. Elsewhere, make a token with ",
      h("code", {}, "semel token create"),
      ".",
    ),
  ];
}
