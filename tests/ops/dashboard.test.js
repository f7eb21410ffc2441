import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { root, run, scratch } from "../support/semel.js";

test("the dashboard's queries parse, and name only metrics and labels that exist", async () => {
  const { panels } = JSON.parse(readFileSync(`${root}/packaging/dashboard.json`, "utf8"));
  const source = readFileSync(`${root}/service/base/metrics.c`, "utf8");
  const queries = panels.flatMap((panel) => panel.targets.map((target) => target.expr));
  for (const query of queries) {
    const [name] = /semel_\w+|\bup\b/.exec(query);
    if (name === "up") continue;
    const family = new RegExp(`"${name.replace(/_bucket$/, "")}",[^}]*`).exec(source);
    assert.ok(family, name);
    for (const label of /by \((?:le, )?(.*?)\)/.exec(query)?.[1].split(", ") ?? [])
      assert.ok(family[0].includes(`"${label}"`), `${name} has no ${label}`);
  }
  const rules = queries.map((query, index) => ({
    record: `panel_${index}`,
    expr: query.replaceAll("$__rate_interval", "5m"),
  }));
  const path = scratch("dashboard-");
  writeFileSync(path, JSON.stringify({ groups: [{ name: "dashboard", rules }] }));
  assert.match(await run("promtool", ["check", "rules", path]), /SUCCESS: [1-9]/);
});
