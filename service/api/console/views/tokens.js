// Lists, makes and revokes the tokens that this one could have made.
/** @import { Context, Token } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
import { refusedWith } from "../api.js";
import { DAY_MS, instantName } from "../time.js";
import { button, fill, focus, h } from "../ui/dom.js";
import { ask, choice, field, group, input, select, textarea } from "../ui/forms.js";
import { ago, badge, copyButton, heading, pager, table } from "../ui/parts.js";
import { empty, loaded, notice } from "../ui/states.js";

const PAGE = 50;
const COLUMNS = ["Name", "Scopes", "Actor", "Created", "Expires", "Action"];

/** @type {Record<string, string | undefined>} */
const SCOPES = {
  idempotency: "Claim keys, and store results",
  claims: "List and resolve claims",
  ingest: "Create records, and no more",
  write: "Create, change and import records",
  read: "Read and export records",
  account: "Back up, restore and erase",
  tokens: "Make and revoke tokens",
  metrics: "Read metrics, of all tenants",
  gc: "Sweep, for all tenants",
};

/** The ends that may be chosen, as fixed times, so that a retry is the same request.
 * @param {Token} self */
function lifetimes({ expiresAt }) {
  const ends = Object.entries({ "In a day": 1, "In 30 days": 30, "In a year": 365 })
    .map(([label, days]) => [new Date(Date.now() + days * DAY_MS).toISOString(), label])
    .filter(([end]) => !expiresAt || end < expiresAt);
  return [["", expiresAt ? `With yours, on ${instantName(expiresAt)}` : "Never"], ...ends];
}

/** @param {Context} context @param {(secret: string) => Promise<void>} onMade */
function askForToken({ api, can, self, signal }, onMade) {
  const name = input("name");
  const actor = input("actorId", { placeholder: "Any" });
  const expires = select("expiresAt", lifetimes(self));
  const methods = textarea("methods", { rows: 1, placeholder: self.methods?.join("\n") ?? "Any" });
  const boxes = [...new Set([...self.scopes, ...(can("write") ? ["ingest"] : [])])]
    .sort()
    .map((value) => input("scopes", { type: "checkbox", value }));
  async function work(/** @type {string} */ key) {
    const named = methods.value.split("\n").flatMap((line) => line.trim() || []);
    const body = {
      name: name.value.trim() || null,
      actorId: actor.value.trim() || null,
      scopes: boxes.filter((box) => box.checked).map((box) => box.value),
      methods: named.length ? named : null,
      expiresAt: expires.value || null,
    };
    const { token } = await api.call("POST", "/tokens", { body, key });
    onMade(token);
  }
  const choices = boxes.map((box) => choice(box, box.value, SCOPES[box.value]));
  const fields = [
    h("div", { class: "pair" }, field("Name", name), field("Expires", expires)),
    group("Scopes", h("div", { class: "pair" }, choices)),
    h(
      "div",
      { class: "pair" },
      !self.actorId && field("Actor", actor, "The one account that it may act as."),
      field("Claim methods", methods, "One on each line."),
    ),
  ];
  ask(signal, "New token", { fields, submit: "Create", work });
}

/** @param {Context} context @param {Token} token @param {() => Promise<void>} reload */
function askToRevoke({ api, revoked, self, signal }, { id, name }, reload) {
  async function work() {
    // A retry finds it gone.
    await api.call("DELETE", `/tokens/${id}`).catch((error) => {
      if (!refusedWith(error, "not_found")) throw error;
    });
    if (id === self.id) revoked();
    else reload();
  }
  const fields = [
    h("p", {}, "Whatever uses it is refused within 5 seconds. Tokens that it made keep working."),
    id === self.id && notice("warn", "You are signed in with this token, and will be signed out."),
  ];
  const title = ["Revoke ", h("bdi", {}, name ?? id), "?"];
  ask(signal, title, { fields, submit: "Revoke", tone: "danger", work });
}

/** @param {Context} context @param {Token} token @param {() => Promise<void>} reload */
function row(context, token, reload) {
  const { id, name, scopes, methods, actorId, createdAt, expiresAt } = token;
  const muted = (/** @type {Child} */ text) => h("span", { class: "muted" }, text);
  const hasExpired = expiresAt && Date.parse(expiresAt) <= Date.now();
  return [
    [
      name ? h("bdi", {}, name) : muted("Unnamed"),
      id === context.self.id && [" ", badge("info", "Yours")],
      h("small", { class: "mono" }, id),
    ],
    [scopes.join(", "), methods && h("small", {}, `Only for ${methods.join(", ")}`)],
    actorId ?? muted("Any"),
    ago(createdAt),
    hasExpired ? badge("plain", "Expired") : expiresAt ? ago(expiresAt) : muted("Never"),
    button("Revoke", () => askToRevoke(context, token, reload), {
      class: "small",
      "aria-label": `Revoke ${name ?? id}`,
    }),
  ];
}

/** @param {Context} context */
export function tokensView(context) {
  const { api, params, signal } = context;
  const secret = h("div", { class: "errors" });
  let reloadList = async () => {};
  const list = loaded(signal, async (reload) => {
    reloadList = reload;
    /** @type {{tokens: Token[], cursor: string | null}} */
    const page = await api.get("/tokens", { limit: PAGE, cursor: params.get("cursor") });
    const rows = page.tokens.map((token) => row(context, token, reload));
    return [
      rows.length ? table("Tokens", COLUMNS, rows) : empty("No tokens on this page"),
      pager(params, page.cursor),
    ];
  });
  async function reveal(/** @type {string} */ token) {
    const text = h("code", { class: "secret" }, token);
    const done = button("Done", () => fill(secret));
    const actions = h("div", { class: "actions" }, copyButton(text), done);
    fill(secret, notice("good", "Copy the new token now. It is shown only once.", text, actions));
    await reloadList();
    focus(actions.firstElementChild);
  }
  return [
    heading(
      "Tokens",
      "Those of this tenant that are no wider than yours, and live no longer.",
      button("New token", () => askForToken(context, reveal), { class: "primary" }),
    ),
    secret,
    h("div", { class: "card" }, list),
  ];
}
