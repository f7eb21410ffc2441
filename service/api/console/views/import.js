// Takes a file through a dry run, the service's questions about it, and the import.
/** @import { Context, Issue } from "../types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Report } from "./import-report.js" */
import { addressOf } from "../address.js";
import { isWorthRetrying, LONG_JOB_MS, Refusal, refusedWith, unreadable } from "../api.js";
import { button, fill, focus, h } from "../ui/dom.js";
import { form, input } from "../ui/forms.js";
import { card, counted } from "../ui/parts.js";
import { notice, problem } from "../ui/states.js";
import { toast } from "../ui/toasts.js";
import { sizeName } from "../wording.js";
import { columnsOf, mappingForm } from "./import-mapping.js";
import { offers, questionForm, wordFor } from "./import-questions.js";
import { reportOf } from "./import-report.js";
import { undoButton } from "./imports.js";
import { isBackup } from "./restore.js";

/** @typedef {Record<string, string | boolean>} Answers By the name of the route's parameter. */

/** The whole window takes a drop, since a browser opens a file that misses in place of the page.
 * @param {AbortSignal} signal @param {(file: File) => void} onFile */
function dropZone(signal, onFile) {
  const picker = input("file", { type: "file", class: "unseen" });
  picker.addEventListener("change", () => {
    if (picker.files?.[0]) onFile(picker.files[0]);
    picker.value = "";
  });
  const hover = (/** @type {DragEvent} */ event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const [file] = event.dataTransfer.files;
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop" && file && zone.checkVisibility()) onFile(file);
  };
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
    addEventListener(type, hover, { signal });
  const zone = h(
    "label",
    { class: "drop" },
    picker,
    h("strong", {}, "Drop a file here, or choose one"),
    h("small", {}, "CSV or JSON from a dose app, a scale or Semel. A dry run comes first."),
  );
  return zone;
}

/** Shows the upload's share, and then that the service is at work. @param {string} work */
function progress(work) {
  const bar = h("progress", { max: 1, value: 0, "aria-label": "Progress" });
  const text = h("small", { role: "status" }, "Sending the file…");
  /** @param {number} sent @param {number} total */
  function onSent(sent, total) {
    bar.value = sent / total;
    if (sent < total) return;
    bar.removeAttribute("value");
    fill(text, work);
  }
  return { element: h("div", {}, bar, text), onSent };
}

/** One file on its way. A later file, or the end of the visit, calls off its dry runs. */
class Upload {
  /** @type {Answers} */
  answers = {};
  /** @type {Map<string, Issue>} All that were asked, so that an answer can be changed. */
  questions = new Map();
  /** @type {Map<string, import("./import-mapping.js").Column>} Likewise, by their headers. */
  columns = new Map();
  /** Told when the account's imports have changed. @type {() => unknown} */
  onChange = () => undefined;

  /** @param {Context} context @param {File} file @param {HTMLElement} stage
   * @param {AbortSignal} signal @param {(isImporting: boolean) => void} onImporting */
  constructor(context, file, stage, signal, onImporting) {
    this.context = context;
    this.file = file;
    this.stage = stage;
    this.signal = signal;
    this.onImporting = onImporting;
  }

  /** @param {...Child} content */
  show(...content) {
    if (this.signal.aborted) return;
    const size = sizeName(this.file.size);
    const title = h(
      "h3",
      {},
      h("bdi", {}, this.file.name),
      h("span", { class: "muted" }, ` ${size}`),
    );
    fill(this.stage, title, content);
    focus(title);
  }

  /** @param {import("../api.js").Options} options @returns {Promise<Report>} */
  async send(options) {
    const { charset, ...answers } = this.answers;
    const type = charset ? `text/csv; charset=${charset}` : "application/octet-stream";
    const query = { ...answers, ...options.query };
    try {
      const all = { ...options, query, body: this.file, type, silenceMs: LONG_JOB_MS };
      return await this.context.api.call("POST", "/import", all);
    } catch (error) {
      // A browser will not send a file that has changed, and calls that a network error.
      if (refusedWith(error, 0))
        await this.file
          .slice(0, 1)
          .text()
          .catch(() => {
            throw unreadable("", "The file has changed, or cannot be read. Choose it again.");
          });
      throw error;
    }
  }

  /** @param {Answers} [changes] */
  async dryRun(changes) {
    Object.assign(this.answers, changes);
    const { element, onSent } = progress("Reading it. Nothing is written yet.");
    this.show(element);
    try {
      this.propose(await this.send({ query: { dryRun: true }, signal: this.signal, onSent }));
    } catch (error) {
      if (!this.signal.aborted) this.refuse(error);
    }
  }

  /** @param {unknown} error */
  refuse(error) {
    const issues = error instanceof Refusal ? error.issues : [];
    for (const column of issues.flatMap(columnsOf))
      if (!this.columns.has(column.name)) this.columns.set(column.name, column);
    if (this.answers.mapping) this.questions.delete("format");
    for (const issue of issues)
      if (issue.path && issue.path !== "mapping" && !this.questions.has(issue.path))
        this.questions.set(issue.path, issue);
    if (issues.length && issues.every(({ path }) => path)) return this.ask(issues);
    const retry = isWorthRetrying(error) ? () => this.dryRun() : undefined;
    this.show(problem(error, retry), this.answersGiven());
  }

  answersGiven() {
    const given = [...this.questions.keys()]
      .filter((name) => this.answers[name])
      .map((name) => `${wordFor(name)}: ${this.answers[name]}`);
    if (this.answers.mapping) given.push(`${counted(this.columns.size, "column")} explained`);
    const change = button("Change the answers", () => this.ask([]), { class: "small" });
    return (
      given.length > 0 && h("div", { class: "actions" }, h("small", {}, given.join(" · ")), change)
    );
  }

  /** @param {Issue[]} open */
  ask(open) {
    const onAnswers = (/** @type {Answers} */ answers) => this.dryRun(answers);
    const onMapping = (/** @type {string} */ mapping) => this.dryRun({ mapping });
    const mapping = String(this.answers.mapping ?? "");
    // The columns come first, since the other questions may depend on them.
    const columnsAreOpen = open.some(({ path }) => path === "mapping");
    const othersAreOpen = open.length > 0 && !open.some((issue) => columnsOf(issue).length);
    this.show(
      !columnsAreOpen &&
        this.questions.size > 0 &&
        questionForm([...this.questions.values()], this.answers, open, onAnswers),
      (columnsAreOpen || !othersAreOpen) &&
        this.columns.size > 0 &&
        mappingForm([...this.columns.values()], mapping, open, onMapping),
    );
  }

  /** @param {Report} report */
  propose(report) {
    const count = report.counts.inserted + report.counts.updated;
    const choices = h(
      "fieldset",
      { "aria-label": "Options" },
      offers(report, this.answers, (changes) => this.dryRun(changes)),
      this.answersGiven(),
    );
    const meter = h("div", { class: "errors" });
    const work = async (/** @type {string} */ key) => {
      const { element, onSent } = progress(`Importing ${counted(count, "record")}, all or none…`);
      fill(meter, element);
      this.onImporting((choices.disabled = true));
      try {
        this.conclude(await this.send({ key, onSent }));
      } finally {
        fill(meter);
        this.onImporting((choices.disabled = false));
      }
    };
    this.show(
      notice("warn", "Dry run: nothing is written yet"),
      reportOf(report),
      choices,
      count
        ? form({
            fields: meter,
            submit: `Import ${counted(count, "record")} into ${this.context.actor}`,
            work,
          })
        : h("p", {}, "This file adds nothing to the account."),
    );
  }

  /** @param {Report} report */
  conclude(report) {
    const { actor, can, self } = this.context;
    const title = ["Imported into ", h("bdi", {}, actor)];
    if (this.signal.aborted) return toast().keep([title, "."]);
    const href = addressOf("account", { actor: self.actorId ? "" : actor });
    const link = can("read") && h("a", { href }, "See the account");
    const onUndone = () => (this.show(notice("warn", "This import is undone")), this.onChange());
    const undo = report.id && undoButton(this.context, report.id, "this import", onUndone);
    this.show(notice("good", title, h("div", { class: "actions" }, link, undo)), reportOf(report));
    this.onChange();
  }
}

/** @param {Context} context
 * @param {{onBackup?: (file: File) => void, onChange?: () => unknown}} hooks */
export function importCard(context, { onBackup, onChange }) {
  const stage = h("div", { class: "stack errors" });
  let current = new AbortController();
  /** Leaving the page would call the import off. @param {Event} event */
  const warn = (event) => event.preventDefault();
  function onImporting(/** @type {boolean} */ isImporting) {
    zone.hidden = isImporting;
    (isImporting ? addEventListener : removeEventListener)("beforeunload", warn);
  }
  const zone = dropZone(context.signal, async (file) => {
    current.abort();
    current = new AbortController();
    const upload = new Upload(context, file, stage, current.signal, onImporting);
    upload.onChange = () => onChange?.();
    if (!(await isBackup(file))) return upload.dryRun();
    const advice = onBackup
      ? "It is taken up under Restore."
      : "Restoring it needs the scope account.";
    upload.show(notice("warn", "This is a backup", advice));
    onBackup?.(file);
  });
  context.signal.addEventListener("abort", () => current.abort());
  return card(["Import into ", h("bdi", {}, context.actor)], zone, stage);
}
