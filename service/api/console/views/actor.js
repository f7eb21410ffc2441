// Says whose account a view shows, and lets a token that is not bound choose.
/** @import { Context } from "../types.js" */
import { addressOf, currentAddress, go } from "../address.js";
import { fill, h } from "../ui/dom.js";
import { field, form, input } from "../ui/forms.js";
import { heading } from "../ui/parts.js";

/** @param {string} present @param {string} tone */
function actorForm(present, tone) {
  const actor = input("actor", { value: present, required: true });
  const work = () => go(addressOf(currentAddress().view, { actor: actor.value.trim() }));
  const hint = h("small", { class: "errors", role: "status" });
  const element = form({
    fields: [field("Actor", actor), hint],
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

/** @param {string} title */
export const chooseActorView = (title) => [
  heading(title),
  h(
    "section",
    { class: "card stack narrow" },
    h("h2", {}, "Whose account?"),
    h(
      "p",
      { class: "muted" },
      "Enter the actor as your app sends it. Semel keeps no list of them that could be read.",
    ),
    actorForm("", "primary"),
  ),
];

/** @param {Context} context @param {string} title @param {string} about */
export const accountHeading = ({ actor, self }, title, about) =>
  heading(
    [title, h("span", { class: "muted" }, " · ", h("bdi", {}, actor))],
    about,
    !self.actorId && actorForm(actor, ""),
  );
