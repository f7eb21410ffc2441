// A folder whose power can be cut: it then holds only what was synced. See power.c.
import { chmodSync, chownSync, constants, copyFileSync, existsSync, mkdirSync } from "node:fs";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { root, run, scratch } from "./semel.js";

const library = `${scratch("power-")}.so`;
await run("cc", [
  "-D_GNU_SOURCE",
  "-shared",
  "-fPIC",
  "-o",
  library,
  `${root}/tests/support/power.c`,
]);

function openFolder(path) {
  mkdirSync(path);
  chmodSync(path, 0o777);
  return path;
}

export class Disk {
  path = openFolder(scratch("disk-"));

  /** For programs that use the folder. With `cutAt`, their sync of that number never happens. */
  env(cutAt) {
    return {
      ...process.env,
      LD_PRELOAD: library,
      POWER_LOG: this.log,
      ...(cutAt && { POWER_CUT_AT: cutAt }),
      ASAN_OPTIONS: `${process.env.ASAN_OPTIONS ?? ""}:verify_asan_link_order=0`,
    };
  }

  /** Takes what is there now as safe. */
  async switchOn() {
    this.log = openFolder(scratch("synced-"));
    await run("find", [this.path, "-type", "d,f", "-exec", "sync", "{}", "+"], { env: this.env() });
    writeFileSync(`${this.log}/syncs`, "");
    return this;
  }

  get syncs() {
    return statSync(`${this.log}/syncs`).size;
  }

  /** Once its programs have ended. */
  cut() {
    const folders = new Map();
    for (const line of readFileSync(`${this.log}/names`, "utf8").trimEnd().split("\n")) {
      const [extent, id, ...names] = line.split("\t");
      if (extent === "all" || !folders.has(id)) folders.set(id, new Map());
      for (const [name, ...node] of names.map((each) => each.split("/")))
        folders.get(id).set(name, node);
    }
    const rebuild = (path, folder) => {
      for (const [name, [id, mode, user, group]] of folders.get(folder) ?? []) {
        const [place, kept, type] = [
          `${path}/${name}`,
          `${this.log}/${id}`,
          mode & constants.S_IFMT,
        ];
        if (type === constants.S_IFDIR) mkdirSync(place);
        else if (type !== constants.S_IFREG) continue;
        else if (existsSync(kept)) copyFileSync(kept, place);
        else writeFileSync(place, "");
        chownSync(place, Number(user), Number(group));
        chmodSync(place, mode & 0o777);
        rebuild(place, id);
      }
    };
    rmSync(this.path, { recursive: true });
    rebuild(openFolder(this.path), folders.keys().next().value);
    rmSync(this.log, { recursive: true });
  }
}
