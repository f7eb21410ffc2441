// Says whose account a view shows, and lets a token that is not bound choose.
/** @import { Context } from "../types.js" */
import { addressOf, currentAddress, go } from "../address.js";
import { fill, h } from "../ui/dom.js";
import { field, form, input } from "../ui/forms.js";
import { heading } from "../ui/parts.js";

const OFFERED = 1000;

/** The tenant's accounts, as far as the token may list them. Any other can still be typed.
 * @param {Context} context */
function accountList({ api, self }) {
  const list = h("datalist", { id: "accounts" });
  /** @param {{accounts: {actorId: string}[]}} page */
  const offer = ({ accounts }) =>
    fill(
      list,
      accounts
        .map(({ actorId }) => actorId)
        .sort()
        .map((value) => h("option", { value })),
    );
  if (self.scopes.includes("read")) api.get("/accounts", { limit: OFFERED }).then(offer, () => {});
  return list;
}

/** @param {Context} context @param {string} tone */
function actorForm(context, tone) {
  const present = context.actor ?? "";
  const actor = input("actor", { value: present, required: true, list: "accounts" });
  const work = () => go(addressOf(currentAddress().view, { actor: actor.value.trim() }));
  const hint = h("small", { class: "errors", role: "status" });
  const element = form({
    fields: [field("Actor", actor), accountList(context), hint],
    submit: "Open",
    work,
    tone,
    layout: "row",
  });
  // The style sheet hides the rest of the view meanwhile, which would act on the account before.
  actor.addEventListener("input", () => {
    const isOther = element.classList.toggle(
      "unopened",
      present !== "" && actor.value.trim() !== present,
    );
    fill(hint, isOther && "Press Open to go to this account.");
  });
  return element;
}

/** @param {Context} context @param {string} title */
export const chooseActorView = (context, title) => [
  heading(title),
  h(
    "section",
    { class: "card stack narrow" },
    h("h2", {}, "Whose account?"),
    h("p", { class: "muted" }, "Pick an actor, or enter one as your app sends it."),
    actorForm(context, "primary"),
  ),
];

/** @param {Context} context @param {string} title @param {string} about */
export const accountHeading = (context, title, about) =>
  heading(
    [title, h("span", { class: "muted" }, " · ", h("bdi", {}, context.actor))],
    about,
    !context.self.actorId && actorForm(context, ""),
  );
