// An account's data on its way in and out: import, export, backup, restore and erasure.
/** @import { Options } from "../api.js" */
/** @import { Context } from "../types.js" */
import { go } from "../address.js";
import { LONG_JOB_MS, unreadable } from "../api.js";
import { DAY_MS, dayAt, EARLIEST_DAY, startOf } from "../time.js";
import { button, fill, h } from "../ui/dom.js";
import { ask, choice, field, form, input, select } from "../ui/forms.js";
import { card, counted } from "../ui/parts.js";
import { notice } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { sizeName } from "../wording.js";
import { accountHeading } from "./actor.js";
import { importCard } from "./import.js";
import { importsCard } from "./imports.js";
import { restoreCard } from "./restore.js";

/** The browser may not have begun to read a download when the click returns. */
const KEEP_BLOB_MS = 60_000;

/** A file without a record is smaller than this. */
const EMPTY_BYTES = 4096;

const ERASED = {
  medications: "medication",
  intakes: "dose",
  measurements: "measurement",
  claims: "claim",
  tokens: "token",
  grants: "grant",
};

const EXPORTS = [
  { label: "Doses, for a spreadsheet", file: "intakes.csv", query: { kind: "intakes" } },
  {
    label: "Measurements, for a spreadsheet",
    file: "measurements.csv",
    query: { kind: "measurements" },
  },
  { label: "Both, as a FHIR bundle", file: "fhir.json", query: { format: "fhir" } },
];

/** @param {Blob} blob @param {string} name */
async function hasRecords(blob, name) {
  if (blob.size > EMPTY_BYTES) return true;
  const lines = (await blob.text()).trim().split("\n");
  if (name.endsWith(".csv")) return lines.length > 1;
  if (name.endsWith(".jsonl")) return JSON.parse(lines[lines.length - 1]).count > 0;
  /** @type {{entry?: {resource: {resourceType: string}}[]}} */
  const { entry = [] } = JSON.parse(lines.join("\n"));
  return entry.some(({ resource }) => resource.resourceType !== "Patient");
}

/** @param {string} actor @param {string} what */
const nothingIn = (actor, what) =>
  notice(
    "warn",
    "Nothing was downloaded",
    h(
      "p",
      {},
      "The account ",
      h("bdi", { class: "named" }, actor),
      ` has no ${what}. Check the actor's spelling.`,
    ),
  );

/** Saves the file only once it has come whole, and resolves to whether it had anything to save.
 * @param {Context} context @param {string} path @param {Options["query"]} query @param {string} file */
async function download({ api, actor }, path, query, file) {
  const name = `semel-${actor.replace(/[^\p{L}\p{N}@._]+/gu, "-").slice(0, 60)}-${file}`;
  const note = toast();
  note.show(`Preparing ${name}…`);
  const onReceived = (/** @type {number} */ size) =>
    note.show(`Receiving ${name}: ${sizeName(size)}`);
  try {
    // It goes on while another view is opened.
    const { signal } = new AbortController();
    const blob = await api.blob(path, { query, onReceived, signal, silenceMs: LONG_JOB_MS });
    if (!(await hasRecords(blob, name))) return false;
    const href = URL.createObjectURL(blob);
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_BLOB_MS);
    return true;
  } finally {
    note.close();
  }
}

/** @param {Context} context */
function exportCard(context) {
  const { actor } = context;
  const outcome = h("div", { class: "errors" });
  const what = select(
    "format",
    EXPORTS.map(({ label, file }) => [file, label]),
  );
  const [from, to] = ["from", "to"].map((name) =>
    input(name, { type: "date", min: EARLIEST_DAY, max: "9999-12-30" }),
  );
  async function work() {
    fill(outcome);
    if (to.value && to.value < from.value) throw unreadable("to", "It lies before the first day.");
    const { file, query } = EXPORTS[what.selectedIndex];
    const days = { from: from.value, to: to.value && dayAt(startOf(to.value) + DAY_MS) };
    const sought = `${query.kind === "intakes" ? "doses" : (query.kind ?? "doses or measurements")}${from.value || to.value ? " on those days" : ""}`;
    if (!(await download(context, "/export", { ...query, ...days }, file)))
      fill(outcome, nothingIn(actor, sought));
  }
  const fields = [
    field("What", what),
    h("div", { class: "pair" }, field("First day", from), field("Last day", to)),
    h("small", {}, "Days are as in the calendar. Leave them empty for everything."),
    outcome,
  ];
  return card("Export", form({ fields, submit: `Download export of ${actor}`, work, tone: "" }));
}

/** @param {Context} context */
function backupCard(context) {
  const { actor } = context;
  const outcome = h("div", { class: "errors" });
  const about =
    "Everything in the account, to restore here or elsewhere. It is not encrypted: keep it safe.";
  const work = async () =>
    fill(
      outcome,
      !(await download(context, "/backup", {}, "backup.jsonl")) && nothingIn(actor, "records"),
    );
  const fields = [h("p", { class: "muted" }, about), outcome];
  return card("Backup", form({ fields, submit: `Download backup of ${actor}`, work, tone: "" }));
}

/** @param {Context} context */
function askToErase({ api, actor, revoked, self, signal }) {
  const typed = input("actor", { required: true });
  const claims = input("claims", { type: "checkbox", checked: true });
  async function work(/** @type {string} */ key) {
    if (typed.value.trim() !== actor)
      throw unreadable("actor", "That is not this account's actor.");
    const query = { claims: String(claims.checked) };
    const { counts } = await api.call("DELETE", "/account", { query, key, silenceMs: LONG_JOB_MS });
    const erased = Object.entries(ERASED).flatMap(([name, noun]) =>
      counts[name] ? counted(counts[name], noun) : [],
    );
    if (!erased.length)
      throw unreadable(
        "actor",
        "Nothing was erased: this account has no record, claim or token. Check the actor's spelling.",
      );
    if (self.actorId) revoked();
    else go(location.hash);
    toast().keep(["The account of ", h("bdi", {}, actor), ` is erased: ${erased.join(", ")}.`]);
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
  ask(signal, ["Erase the account of ", h("bdi", {}, actor), "?"], {
    fields,
    submit: "Erase for good",
    tone: "danger",
    work,
  });
}

/** @param {Context} context */
const eraseCard = (context) =>
  card(
    "Erase",
    h("p", { class: "muted" }, "Removes the account's records for good."),
    h(
      "div",
      { class: "actions" },
      button(`Erase the account of ${context.actor}…`, () => askToErase(context), {
        class: "danger outline",
      }),
    ),
  );

/** @param {Context} context */
export function dataView(context) {
  const { can } = context;
  const restore = can("account") ? restoreCard(context) : undefined;
  const imports = can("read") ? importsCard(context) : undefined;
  return [
    accountHeading(context, "Import and export", "Files into and out of the account."),
    can("write") && importCard(context, { onBackup: restore?.take, onChange: imports?.reload }),
    h(
      "div",
      { class: "halves" },
      imports && h("div", { class: "stack" }, exportCard(context), imports.element),
      restore &&
        h("div", { class: "stack" }, backupCard(context), restore.element, eraseCard(context)),
    ),
  ];
}
