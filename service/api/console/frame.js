// What surrounds every view: the name, the navigation, and who is signed in.
/** @import { Session } from "./types.js" */
/** @import { Child } from "./ui/dom.js" */
/** @import { View } from "./views/table.js" */
import { addressOf } from "./address.js";
import { button, focusHeading, h } from "./ui/dom.js";
import { tabsFor } from "./views/table.js";

const brand = () =>
  h("span", { class: "brand" }, h("img", { src: "console/icon.svg", alt: "" }), "Semel");

/** @param {...Child} content */
export const plainFrame = (...content) => h("main", { class: "alone" }, brand(), content);

/** @param {Session} session @param {View | undefined} view @param {string} actor
 * @param {Child} content @param {() => void} signOut */
export function frame(session, view, actor, content, signOut) {
  const { tenant, actorId } = session.self;
  const tabs = tabsFor(session).map((tab) =>
    h(
      "a",
      {
        href: addressOf(tab.name, { actor: tab.needsActor && !actorId ? actor : "" }),
        "aria-current": tab.name === (view?.under ?? view?.name) && "page",
      },
      tab.tab,
    ),
  );
  const who = h(
    "span",
    { class: "who" },
    h("span", { class: "muted" }, "Tenant "),
    h("bdi", {}, tenant),
    actorId && [h("span", { class: "muted" }, " as "), h("bdi", {}, actorId)],
  );
  return [
    h(
      "header",
      { class: "top" },
      button("Skip to the content", focusHeading, { class: "skip" }),
      brand(),
      h("nav", { "aria-label": "Views" }, tabs),
      who,
      button("Sign out", () => signOut(), { class: "quiet" }),
    ),
    h("main", {}, content),
  ];
}
