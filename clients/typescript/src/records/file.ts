// Storage in a folder, for Node. Each revision is a file, which appears whole by a hard link. Only
// one process can make that link, so there is no lock for a crash to leave behind.
import { createHash, randomUUID } from "node:crypto";
import { link, mkdir, open, readdir, readFile, rm, stat, truncate } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { changed, type Stored, type StoreStorage } from "./storage.js";

/** So many older revisions stay as empty files, so that a slow writer finds its number taken. */
const MARKERS = 64;

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT") throw error;
}

const namesIn = async (folder: string) => (await readdir(folder).catch(unlessMissing)) ?? [];
const latestOf = (names: string[]) => Math.max(0, ...names.map(Number).filter(Number.isInteger));

async function read(folder: string): Promise<Stored> {
  for (;;) {
    const revision = latestOf(await namesIn(folder));
    if (!revision) return { revision, items: {} };
    const path = join(folder, String(revision));
    const text = await readFile(path, "utf8").catch(unlessMissing);
    if (latestOf(await namesIn(folder)) !== revision) continue;
    try {
      return JSON.parse(text ?? "") as Stored;
    } catch {
      // The parser's message would quote the records.
      throw new Error(`${path} is damaged. It has been left as it is.`);
    }
  }
}

async function flush(path: string, text?: string): Promise<void> {
  // Windows cannot flush a folder.
  if (text === undefined && process.platform === "win32") return;
  const file = await open(path, text === undefined ? "r" : "wx", 0o600);
  try {
    if (text !== undefined) await file.writeFile(text);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Erased records must not linger in older revisions, or in a draft that a crash has left. */
async function tidy(folder: string, names: string[], revision: number): Promise<void> {
  const older = names.filter((name) => parseInt(name) < revision);
  const tidyOne = async (name: string) => {
    const path = join(folder, name);
    if (!(Number(name) >= revision - MARKERS)) await rm(path, { force: true });
    else if ((await stat(path)).size) await truncate(path);
  };
  await Promise.all(older.map((name) => tidyOne(name).catch(unlessMissing)));
}

async function publish(folder: string, next: Stored): Promise<boolean> {
  const made = await mkdir(folder, { recursive: true, mode: 0o700 });
  for (let each = folder; made && each.length >= made.length; each = dirname(each))
    await flush(dirname(each));
  const path = join(folder, String(next.revision));
  const draft = `${path}.draft-${randomUUID()}`;
  try {
    await flush(draft, JSON.stringify(next));
    await link(draft, path);
  } catch (error) {
    if (codeOf(error) === "EEXIST" || codeOf(error) === "ENOENT") return false;
    throw error;
  } finally {
    await rm(draft, { force: true });
  }
  await flush(folder);
  const names = await namesIn(folder);
  if (latestOf(names) > next.revision + MARKERS) return false;
  await tidy(folder, names, next.revision);
  return true;
}

/** Any number of stores and processes may share the folder. */
export function fileStorage(path: string): StoreStorage {
  const root = resolve(path);
  const folderOf = (name: string) => join(root, createHash("sha256").update(name).digest("hex"));
  return {
    async read(name, known) {
      const folder = folderOf(name);
      return latestOf(await namesIn(folder)) === known ? undefined : read(folder);
    },
    async write(name, revision, changes) {
      const stored = await read(folderOf(name));
      return stored.revision === revision && publish(folderOf(name), changed(stored, changes));
    },
  };
}
