// Lists, makes and revokes the tokens that this one could have made.
/** @import { Context, Token } from "../types.js" */
import { isWorthRetrying, refusedWith } from "../api.js";
import { DAY_MS, instantName, pause } from "../time.js";
import { button, fill, focus, h } from "../ui/dom.js";
import { ask, choice, field, group, input, select, textarea } from "../ui/forms.js";
import { ago, badge, copyButton, facts, heading, muted, pager, table } from "../ui/parts.js";
import { empty, loaded, notice } from "../ui/states.js";
import { toast } from "../ui/toasts.js";

const PAGE = 50;
const TRIES = 4;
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
 * @param {Context["self"]} self */
function lifetimes(self) {
  const expiresAt = self.standsIn ? null : self.expiresAt;
  const ends = Object.entries({ "In a day": 1, "In 30 days": 30, "In a year": 365 })
    .map(([label, days]) => [new Date(Date.now() + days * DAY_MS).toISOString(), label])
    .filter(([end]) => !expiresAt || end < expiresAt);
  return [["", expiresAt ? `With yours, on ${instantName(expiresAt)}` : "Never"], ...ends];
}

/** @typedef {{body: {name: string | null}, key: string, answer: Promise<{id: string}>}} Try */

/** Revokes what that try has made. If its answer was lost, a repeat under its key tells the id.
 * @param {Context} context @param {Try} sent @param {string} [shownId] */
async function takeBack({ api }, { body, key, answer }, shownId) {
  const name = h("bdi", {}, body.name ?? "without a name");
  for (let tries = 1; ; tries++) {
    try {
      const { id } = await (tries > 1 ? api.call("POST", "/tokens", { body, key }) : answer);
      if (id === shownId) return;
      await api.call("DELETE", `/tokens/${id}`);
      return toast().keep([
        "The token ",
        name,
        " had been made but never shown, so it is revoked.",
      ]);
    } catch (error) {
      if (!isWorthRetrying(error)) return;
      if (tries === TRIES)
        return toast().keep([
          "The token ",
          name,
          " may have been made. If it is listed, revoke it.",
        ]);
      if (tries > 1) await pause(1000, new AbortController().signal);
    }
  }
}

/** @param {Context} context @param {(secret: string) => Promise<void>} onMade
 * @param {() => unknown} onTakenBack */
function askForToken(context, onMade, onTakenBack) {
  const { api, can, self, signal } = context;
  /** @type {Map<string, Try>} The last of each distinct request. */
  const tries = new Map();
  /** @type {string | undefined} */
  let shownId;
  let isClosed = false;
  async function onClosed() {
    isClosed = true;
    for (const sent of tries.values()) await takeBack(context, sent, shownId);
    if (tries.size > Number(Boolean(shownId))) onTakenBack();
  }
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
    const answer = api.call("POST", "/tokens", { body, key });
    tries.set(key + JSON.stringify(body), { body, key, answer });
    const { id, token } = await answer;
    if (isClosed) return;
    shownId = id;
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
  ask(signal, "New token", { fields, submit: "Create", work, onClosed });
}

/** @param {Context} context @param {Token} token @param {() => Promise<void>} reload */
function askToRevoke({ api, revoked, self, signal }, { id, name, actorId, scopes }, reload) {
  async function work() {
    // A retry finds it gone.
    await api.call("DELETE", `/tokens/${id}`).catch((error) => {
      if (!refusedWith(error, "not_found")) throw error;
    });
    if (id === self.id) return revoked();
    toast().flash(["Revoked ", h("code", {}, id), actorId && [" of ", h("bdi", {}, actorId)], "."]);
    reload();
  }
  const fields = [
    facts({ Id: h("code", {}, id), Actor: actorId ?? "Any", Scopes: scopes.join(", ") }),
    h("p", {}, "Whatever uses it is refused within 5 seconds. Tokens that it made keep working."),
    id === self.id && notice("warn", "You are signed in with this token, and will be signed out."),
  ];
  const title = ["Revoke ", h("bdi", {}, name ?? id), "?"];
  ask(signal, title, { fields, submit: "Revoke", tone: "danger", work });
}

/** @param {Context} context @param {Token} token @param {() => Promise<void>} reload */
function row(context, token, reload) {
  const { id, name, scopes, methods, actorId, createdAt, expiresAt } = token;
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
      `Those of this tenant that are no wider than yours${context.self.standsIn ? "" : ", and live no longer"}.`,
      button("New token", () => askForToken(context, reveal, () => reloadList()), {
        class: "primary",
      }),
    ),
    secret,
    h("div", { class: "card" }, list),
  ];
}
