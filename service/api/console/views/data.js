// An account's data on its way in and out: import, export, backup and erasure.
/** @import { Api, Options } from "../api.js" */
/** @import { Context } from "../types.js" */
import { go } from "../address.js";
import { LONG_JOB_MS, unreadable } from "../api.js";
import { DAY_MS, dayAt, startOf } from "../time.js";
import { button, h } from "../ui/dom.js";
import { ask, choice, field, form, input, select } from "../ui/forms.js";
import { card, number } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { accountHeading } from "./actor.js";
import { importCard } from "./import.js";

/** The browser may not have begun to read a download when the click returns. */
const KEEP_BLOB_MS = 60_000;

const EXPORTS = [
  { label: "Doses, for a spreadsheet", file: "semel-intakes.csv", query: { kind: "intakes" } },
  {
    label: "Measurements, for a spreadsheet",
    file: "semel-measurements.csv",
    query: { kind: "measurements" },
  },
  { label: "Both, as a FHIR bundle", file: "semel.fhir.json", query: { format: "fhir" } },
];

/** Saves the file only once it has come whole.
 * @param {Api} api @param {string} path @param {Options["query"]} query @param {string} name */
async function download(api, path, query, name) {
  const note = toast();
  note.show(`Preparing ${name}…`);
  const onReceived = (/** @type {number} */ size) =>
    note.show(`Receiving ${name}: ${number(Math.ceil(size / 1000))} kB`);
  try {
    // It goes on while another view is opened.
    const { signal } = new AbortController();
    const blob = await api.blob(path, { query, onReceived, signal, silenceMs: LONG_JOB_MS });
    const href = URL.createObjectURL(blob);
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_BLOB_MS);
  } finally {
    note.close();
  }
}

/** @param {Context} context */
function exportCard({ api }) {
  const what = select(
    "format",
    EXPORTS.map(({ label, file }) => [file, label]),
  );
  const [from, to] = ["from", "to"].map((name) => input(name, { type: "date", max: "9999-12-30" }));
  function work() {
    const { file, query } = EXPORTS[what.selectedIndex];
    const days = { from: from.value, to: to.value && dayAt(startOf(to.value) + DAY_MS) };
    return download(api, "/export", { ...query, ...days }, file);
  }
  const fields = [
    field("What", what),
    h("div", { class: "pair" }, field("First day", from), field("Last day", to)),
    h("small", {}, "Days are as in the calendar. Leave them empty for everything."),
  ];
  return card("Export", form({ fields, submit: "Download export", work, tone: "" }));
}

/** @param {Context} context */
function backupCard({ api }) {
  const about = "Everything in the account, for POST /restore. It is not encrypted: keep it safe.";
  const work = () => download(api, "/backup", {}, "semel-backup.jsonl");
  const fields = h("p", { class: "muted" }, about);
  return card("Backup", form({ fields, submit: "Download backup", work, tone: "" }));
}

/** @param {Context} context */
function askToErase({ api, actor, revoked, self, signal }) {
  const typed = input("actor", { required: true });
  const claims = input("claims", { type: "checkbox", checked: true });
  async function work(/** @type {string} */ key) {
    if (typed.value.trim() !== actor)
      throw unreadable("actor", "That is not this account's actor.");
    const query = { claims: String(claims.checked) };
    await api.call("DELETE", "/account", { query, key, silenceMs: LONG_JOB_MS });
    if (self.actorId) revoked();
    else go(location.hash);
    toast().flash(["The account of ", h("bdi", {}, actor), " is erased."]);
  }
  const fields = [
    h(
      "p",
      {},
      "This removes every medication, dose and measurement of ",
      h("bdi", { class: "named" }, actor),
      `, and revokes the tokens bound to the account${self.actorId ? ", yours included" : ""}. `,
      "It cannot be undone.",
    ),
    choice(claims, "Also wipe its claims", "Their results, checkpoints and names."),
    field("Type the actor's name to confirm", typed),
  ];
  ask(signal, "Erase this account?", { fields, submit: "Erase for good", tone: "danger", work });
}

/** @param {Context} context */
const eraseCard = (context) =>
  card(
    "Erase",
    h("p", { class: "muted" }, "Removes the account's records for good."),
    h(
      "div",
      { class: "actions" },
      button("Erase this account…", () => askToErase(context), { class: "danger outline" }),
    ),
  );

/** @param {Context} context */
export function dataView(context) {
  const { can } = context;
  return [
    accountHeading(context, "Import and export", "Files into and out of the account."),
    can("write") && importCard(context),
    h(
      "div",
      { class: "halves" },
      can("read") && exportCard(context),
      can("account") && h("div", { class: "stack" }, backupCard(context), eraseCard(context)),
    ),
  ];
}
