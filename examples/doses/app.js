// Logs doses with or without a network. A real app takes its token from its sign-in library.
import { openStore } from "./semel-client/records/index.js";

const $ = (id) => document.getElementById(id);
const report = (error) => ($("problem").textContent = error.message);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, act) => element("button", { onclick: () => act().catch(report) }, text);

function describe(store, record) {
  if (record.deleted) return "deleted";
  const name = record.name ?? store.medications.get(record.medicationId)?.name;
  const amount = record.amount === undefined ? "" : `${record.amount} ${record.unit ?? ""}`;
  const outcome = record.outcome === "taken" ? "" : record.outcome;
  const time = record.takenAt ?? record.scheduledFor;
  const parts = [name, amount, outcome, time && new Date(time).toLocaleString(), record.note];
  return parts.filter(Boolean).join(", ");
}

function doseItem(store, dose) {
  const editNote = async () => {
    const note = prompt("Note", dose.note ?? "");
    if (note !== null) await store.intakes.update(dose, { note: note || null });
  };
  const remove = async () => confirm("Delete this dose?") && store.intakes.delete(dose);
  const text = describe(store, dose) + (dose.pending ? " (waiting)" : "");
  return element("li", {}, text, button("Note", editNote), button("Delete", remove));
}

function conflictItem(store, conflict) {
  const { mine, theirs, reason, message } = conflict;
  const other = theirs ? ` Stored: ${describe(store, theirs)}.` : "";
  return element(
    "li",
    {},
    `Not saved (${message ?? reason}). Yours: ${describe(store, mine)}.${other}`,
    button("Keep mine", () => store.resolve(conflict, "mine")),
    button("Drop mine", () => store.resolve(conflict, "theirs")),
  );
}

function render(store) {
  const { pending, error } = store.status;
  const trouble = error?.code === "unavailable" ? "Offline." : (error?.message ?? "");
  $("status").textContent = `${pending ? `${pending} waiting.` : "Nothing waiting."} ${trouble}`;
  $("doses").replaceChildren(...store.intakes.list().map((dose) => doseItem(store, dose)));
  $("conflicts").replaceChildren(...store.conflicts().map((one) => conflictItem(store, one)));
  const names = store.medications.list().map(({ name }) => element("option", { value: name }));
  $("medications").replaceChildren(...names);
}

async function logDose(store, { medication, amount, unit }) {
  const name = medication.trim();
  const { id } =
    store.medications.list().find((each) => each.name.toLowerCase() === name.toLowerCase()) ??
    (await store.medications.create({ name }));
  await store.intakes.create({ medicationId: id, takenAt: new Date(), amount: +amount, unit });
}

/** The button is off meanwhile, so that a double tap is one dose. */
function onSubmit(form, act) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const submit = form.querySelector("button");
    submit.disabled = true;
    $("problem").textContent = "";
    await act(Object.fromEntries(new FormData(form))).then(() => form.reset(), report);
    submit.disabled = false;
  };
}

async function start({ url, token, actorId }) {
  const store = await openStore({ url, token, actorId: actorId || undefined });
  store.subscribe(() => render(store));
  render(store);
  onSubmit($("log"), (fields) => logDose(store, fields));
  $("sign-in").hidden = true;
  $("app").hidden = false;
  navigator.storage?.persist();
}

/** So that the page itself loads offline. */
async function keepPage() {
  const scripts = performance.getEntriesByType("resource").map(({ name }) => name);
  const cache = await caches.open("doses");
  await cache.addAll(["./", ...new Set(scripts.filter((name) => name.endsWith(".js")))]);
  await navigator.serviceWorker.register("worker.js");
}

onSubmit($("sign-in"), async (session) => {
  await start(session);
  localStorage.setItem("session", JSON.stringify(session));
});
$("sign-out").onclick = () => {
  localStorage.removeItem("session");
  location.reload();
};
// Another tab has signed in or out.
addEventListener("storage", () => location.reload());

if (navigator.onLine) keepPage().catch(console.warn);
const session = JSON.parse(localStorage.getItem("session"));
$("sign-in").hidden = Boolean(session);
if (session) start(session).catch(report);
