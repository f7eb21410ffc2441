// The guard's rules for code that no field table reaches. They read object files, where a comment
// leaves no trace: what a module calls, and the strings that it holds.
import { execFileSync } from "node:child_process";

const CLASSIFIER = "guard_classify";
const EXEMPTION = "identity_unguarded";
const IDENTITY_FIELD = /^(externalId|idempotencyKey)$/m;
const HANDLES_IDENTITY = /^(identity_|ledger_(want|bind)|write_(prepare|apply))/;
const HASHES = /^(vault_hash|crypto_(sha256|hmac)|SHA\d|MD5|HMAC|EVP_)/;
const CLASSIFIES = [CLASSIFIER, "identity_new"];

// Who alone may use these. Restore is the one exemption; identity.h records why.
const OWNERS = [
  [new RegExp(`^${EXEMPTION}$`), "files_backup_restore"],
  [/^(identity_hash|sql_identity_)/, "records_ledger_ledger"],
];

/** `name` is the folder and the file, such as files_import_item. */
export function readModule(name, path) {
  const output = (program, ...args) => execFileSync(program, [...args, path], { encoding: "utf8" });
  const symbols = (flag) =>
    output("nm", "--extern-only", "--format=just-symbols", flag).split("\n");
  return {
    name,
    defines: symbols("--defined-only"),
    uses: symbols("--undefined-only"),
    strings: output("strings"),
  };
}

function reachesClassifier(start, modules) {
  const reached = new Set([start]);
  for (const module of reached)
    for (const other of modules)
      if (other.defines.some((symbol) => symbol && module.uses.includes(symbol)))
        reached.add(other);
  return [...reached].some((module) => module.defines.includes(CLASSIFIER));
}

export function offences(modules) {
  const found = [];
  for (const module of modules) {
    const uses = (pattern) => module.uses.some((symbol) => pattern.test(symbol));
    for (const [pattern, owner] of OWNERS)
      if (uses(pattern) && module.name !== owner)
        found.push(`${module.name} uses what only ${owner} may`);
    if (!/^(files_import|api_mcp)_/.test(module.name)) continue;
    if (
      (IDENTITY_FIELD.test(module.strings) || uses(HANDLES_IDENTITY)) &&
      !reachesClassifier(module, modules)
    )
      found.push(`${module.name} handles an identity and never reaches the classifier`);
    // A hash passes the guard whatever it was made from, so a later check does not count.
    if (uses(HASHES) && !CLASSIFIES.some((symbol) => module.uses.includes(symbol)))
      found.push(`${module.name} hashes without calling the classifier itself`);
  }
  return found;
}
