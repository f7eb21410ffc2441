// What a view fetches does not grow with what is stored.
import assert from "node:assert/strict";
import { test } from "node:test";
import { FIRST, HOLD } from "../support/claims.js";
import { importOf } from "../support/requests.js";
import { times } from "../support/semel.js";
import { ok, stage } from "./stage.js";

const enter = stage();

/** Returns a function that resolves to how many of those the answers have held since its last call. */
function tally({ page }, member) {
  const sizes = [];
  page.on("response", (answer) => {
    if (!answer.headers()["content-type"]?.startsWith("application/json")) return;
    const sizeOf = ({ data }) => data?.[member]?.length ?? 0;
    sizes.push(answer.json().then(sizeOf, () => 0));
  });
  return async () => (await Promise.all(sizes.splice(0))).reduce((a, b) => a + b, 0);
}

test("of 100,000 doses, an account fetches the month on screen", async (t) => {
  const { tab, page, token, call } = await enter(t, { alone: true });
  assert.equal((await ok(call(...importOf(100000)))).counts.inserted, 100000);
  const [records, changes] = [tally(tab, "records"), tally(tab, "changes")];
  await tab.signIn(token);
  await tab.go("account?actor=alice&day=2020-06-15");
  await tab.link("Tuesday 30 June: 24 taken").waitFor();
  await tab.button("Delete A at 23:13").waitFor();
  assert.equal(await page.locator(".doses li").count(), 24);
  // A day more at either end, since a local day may begin before or after UTC's.
  assert.deepEqual([await records(), await changes()], [32 * 24, 0]);
  assert.equal(tab.calls.filter(({ line }) => line.startsWith("GET /medications/")).length, 1);

  await tab.link("Review").click();
  await tab.sees("The next page looks at those");
  assert.equal(tab.sent("GET /duplicates").length, 10);
});

test("a crowded month is counted from its end, and an early day is fetched alone", async (t) => {
  const { tab, token, call } = await enter(t);
  const start = Date.parse("2026-03-01T00:00:00Z");
  const rows = times(31 * 144, (i) => `Insulin,${new Date(start + i * 6e5).toISOString()}\n`);
  await ok(call("POST", "/import", `medication,takenAt\n${rows.join("")}`));
  await tab.signIn(token);
  await tab.go("account?actor=alice&day=2026-03-01");
  await tab.link("Sunday 1 March: not counted").waitFor();
  await tab.link("Tuesday 31 March: 144 taken").waitFor();
  await tab.press("Show more (94 left)");
  await tab.press("Count the earlier days too");
  await tab.sees("4,464 taken");
});

test("of 10,000 unfinished claims, the overview and the list fetch a page", async (t) => {
  const { tab, page, token, post } = await enter(t, { alone: true });
  const batch = (make) => post("/idempotency/batch", { calls: times(1000, make) });
  for (const thousand of times(10, (i) => i)) {
    const named = (i) => ({ method: "m", key: `key-${thousand}-${i}` });
    await batch((i) => ({ op: "claim", ...named(i), ...FIRST, ...HOLD, leaseMs: 1 }));
    await batch((i) => ({ op: "put", ...named(i), method: "old", result: 1, ttlMs: 1 }));
  }
  const claims = tally(tab, "claims");
  await tab.stopClock();
  await tab.signIn(token);
  await tab.role("heading", "10,000 unknown outcomes").waitFor();
  assert.equal(await claims(), 3);

  const keys = () => tab.role("table", "Claims").getByRole("link").allTextContents();
  await tab.link("All unknown outcomes").click();
  await tab.link("Next page").waitFor();
  const first = await keys();
  await tab.link("Next page").click();
  await tab.link("First page").waitFor();
  assert.equal(new Set([...first, ...(await keys())]).size, 100);
  assert.equal(await claims(), 100);

  await tab.link("Overview").click();
  await page.clock.resume();
  await tab.sees("Sweeps are behind");
  await tab.press("Sweep now");
  await tab.losesSightOf("Sweeps are behind");
  await tab.sees("10,000 unknown outcomes");
});
