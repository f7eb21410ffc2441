// The folders of service/ keep the order that docs/architecture.md gives them.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { root } from "../support/semel.js";

const MOST_FOLDERS = 14;
const LIBRARIES = [
  ["server", /<microhttpd\w*\.h>|\bMHD_\w+/],
  ["store", /<libpq[^>]*>|\b(PQ[a-z]\w+|PGconn|PGresult)\b/],
];

/** The first cells of the first table whose rows start with a folder. */
const ORDER = [
  .../(^\| `\w+\/` \|.*\n)+/m
    .exec(readFileSync(`${root}/docs/architecture.md`, "utf8"))[0]
    .matchAll(/^\| `(\w+)\/`/gm),
].map(([, folder]) => folder);

/** By path below service/, the code without its comments. */
const SOURCES = Object.fromEntries(
  readdirSync(`${root}/service`, { recursive: true })
    .filter((path) => /\.[ch]$/.test(path))
    .map((path) => [
      path,
      readFileSync(`${root}/service/${path}`, "utf8").replace(/\/\* [^]*?\*\//g, ""),
    ]),
);

const topOf = (path) => path.split("/")[0];

/** [file, header] for each include of ours. The SQL's header is generated, and belongs to store/. */
const includesOf = (sources) =>
  Object.entries(sources).flatMap(([path, text]) =>
    [...text.matchAll(/^\s*#\s*include\s*"(.*)"/gm)].map(([, header]) => [
      path,
      header === "embedded.h" ? "store/query.h" : header,
    ]),
  );

/** An include that does not start with a top folder could hide where it points, and counts too. */
const upward = (sources) =>
  includesOf(sources)
    .filter(
      ([path, header]) =>
        header.includes("..") || ORDER.indexOf(topOf(header)) < ORDER.indexOf(topOf(path)),
    )
    .map(([path, header]) => `${path} includes ${header}`);

/** The includes from one subfolder to another that lie on a circle of subfolders. */
function circling(sources) {
  const isBelowTop = (path) => dirname(path).includes("/");
  const edges = includesOf(sources).filter(
    (pair) => pair.every(isBelowTop) && dirname(pair[0]) !== dirname(pair[1]),
  );
  function leads(from, to) {
    const reached = new Set([from]);
    for (const folder of reached)
      for (const [path, header] of edges)
        if (dirname(path) === folder) reached.add(dirname(header));
    return reached.has(to);
  }
  return edges
    .filter(([path, header]) => leads(dirname(header), dirname(path)))
    .map(([path, header]) => `${path} includes ${header}`);
}

const strays = (sources) =>
  Object.keys(sources).filter((path) =>
    LIBRARIES.some(([home, sign]) => topOf(path) !== home && sign.test(sources[path])),
  );

test("the page names each top folder once, and there are few", () => {
  assert.deepEqual(ORDER.toSorted(), [...new Set(Object.keys(SOURCES).map(topOf))].sort());
  assert.ok(ORDER.length <= MOST_FOLDERS, ORDER.join());
});

test("includes point down the page's list", () => assert.deepEqual(upward(SOURCES), []));

test("subfolders form no circle", () => assert.deepEqual(circling(SOURCES), []));

test("only server/ knows libmicrohttpd, and only store/ libpq", () =>
  assert.deepEqual(strays(SOURCES), []));

test("each rule finds a planted offence", () => {
  const include = (header) => `#include "${header}"\n`;
  for (const header of ["cli/a.h", "a.h", "base/../cli/a.h", "embedded.h"])
    assert.equal(upward({ "base/a.c": include(header) }).length, 1, header);
  const circle = {
    "api/a/x.c": include("api/b/x.h"),
    "api/b/x.c": include("api/c/x.h"),
    "api/c/x.c": include("api/a/x.h") + include("api/d/x.h"),
  };
  assert.equal(circling(circle).length, 3);
  const users = { "proxy/a.c": "MHD_run(d);", "cli/a.c": "#include <libpq-fe.h>" };
  assert.deepEqual(strays(users), Object.keys(users));
});
