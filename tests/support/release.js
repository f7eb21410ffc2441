// The releases, built from this repository's history and kept under build/.
import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { attempt, root, run, scratch, unique } from "./semel.js";

export const RELEASES = { "0.1.0": "a29312c", "0.2.0": "ec08c07" };

export const releaseMissing = false;

/** Resolves to the path of that release's binary. */
export async function buildRelease(commit = RELEASES["0.2.0"]) {
  const folder = `${root}/build/released/${commit}`;
  const program = `${folder}/semel`;
  if (existsSync(program)) return program;
  if ((await attempt("git", ["-C", root, "cat-file", "-e", `${commit}^{commit}`])).code)
    throw new Error(`this test builds ${commit} from git's history: run git fetch --unshallow`);
  const source = scratch("release-");
  for (const path of [source, folder]) mkdirSync(path, { recursive: true });
  await run("git", ["-C", root, "archive", "-o", `${source}/source.tar`, commit]);
  await run("tar", ["xf", "source.tar"], { cwd: source });
  await run(`${source}/scripts/build`, ["release"]);
  // Under another name until it is whole, since another run may be looking.
  const draft = `${folder}/${unique("draft-")}`;
  copyFileSync(`${source}/build/release/semel`, draft);
  renameSync(draft, program);
  rmSync(source, { recursive: true });
  return program;
}
