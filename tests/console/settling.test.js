// Settling claims after an outage, through nginx with a path prefix and two replicas.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { abandon, expectData, FIRST, keysOf, RETRY, SECOND } from "../support/claims.js";
import { nginx } from "../support/nginx.js";
import { times, until } from "../support/semel.js";
import { isPost, isResolve, marked, ok, sharedStage } from "./stage.js";

let gateway;
const enterStage = sharedStage({
  replicas: 2,
  async front(replicas) {
    const servers = replicas.map(({ url }) => `server ${new URL(url).host};`).join(" ");
    gateway = await nginx(
      "location /semel/ { proxy_pass http://semel/; }",
      `upstream semel { ${servers} }`,
    );
    return `${gateway.url}/semel`;
  },
});
after(() => gateway.stop());

function enter(t) {
  const scene = enterStage(t);
  const { tab, op, post, method, actor } = scene;
  const strand = (key, more) => abandon(op, key, { method, ...more });
  const strandMany = (count) =>
    post("/idempotency/batch", {
      calls: times(count, (i) => ({
        op: "claim",
        method,
        key: `order-${i}`,
        ...FIRST,
        leaseMs: 1,
      })),
    });
  const open = (key, more) =>
    tab.go(`claim?${new URLSearchParams({ method, actorId: actor, key, ...more })}`);
  return { ...scene, strand, strandMany, open };
}

test("500 stuck claims are settled in six actions, and results that arrive meanwhile stay", async (t) => {
  const { tab, op, call, method, actor, strand, strandMany } = enter(t);
  await strandMany(500);
  await strand("bystander", { method: "other" });
  await tab.role("heading", "501 unknown outcomes").waitFor();
  await tab.sees(`${method} · ${actor}`);
  const finish = (i) => expectData(op("put", `order-${i}`, { ...FIRST, result: i }), 201);

  await tab.link(`500 of ${method}`).click();
  await tab.press("Select all 500 stuck claims");
  await tab.press("Resolve 500 selected…");
  await Promise.all([0, 77, 499].map(finish));
  await tab.page.getByRole("radio", { name: "No, it did not" }).check();
  await tab.field("Reason").fill("The mail server was down");
  await tab.audit();
  const held = tab.holdRequest(isPost("/batch"));
  await tab.press("Resolve 500 claims");
  const release = await held;
  await finish(300);
  await tab.page.route("**/batch", (route) => route.continue());
  await release();

  await tab.sees("496 claims resolved as not done");
  const movedOn = await tab.role("list", "Moved on").getByRole("listitem").allTextContents();
  const finished = [0, 300, 499, 77];
  assert.deepEqual(
    movedOn.sort(),
    finished.map((i) => `order-${i} (${method}, ${actor}) · Now: completed`),
  );
  for (const i of finished) await expectData(op("get", `order-${i}`), 200, { result: i });
  assert.equal((await keysOf(call, "state=reopened&limit=1000")).length, 496);
  assert.deepEqual(await keysOf(call), ["bystander"]);
  await tab.link(`496 reopened of ${method}`).waitFor();
  await tab.audit();
});

test("ticked claims get one verdict, once, even if the answer is lost", async (t) => {
  const { tab, op, method, strand } = enter(t);
  for (const key of ["a", marked("b"), "c"]) await strand(key);
  await tab.go(`claims?method=${method}`);
  for (const key of ["a", marked("b")]) await tab.role("checkbox", `Select ${key}`).check();
  await tab.press("Resolve 2 selected…");
  await tab.page.getByRole("radio", { name: "Yes, it happened" }).check();
  await tab.field("Reason").fill("The bank's report");
  await tab.loseAnswer(isPost("/batch"));
  await tab.press("Resolve 2 claims");
  await tab.sees("It is safe to try again");
  await tab.press("Resolve 2 claims");
  await tab.sees("2 claims resolved as done");
  await expectData(op("inspect", marked("b")), 200, { state: "completed", resultOmitted: true });
  await expectData(op("inspect", "c"), 200, { state: "outcome_unknown" });
});

test("a claim's page follows it, and tells its story", async (t) => {
  const { tab, op, strand, open } = enter(t);
  const traceparent = `00-${"ab".repeat(16)}-00f067aa0ba902b7-01`;
  await strand("k", { ...RETRY, holder: "pod-1", traceparent });
  await open("k");
  await tab.sees("The holder went silent");
  await expectData(op("claim", "k", { ...SECOND, holder: marked("pod-2") }), 201);
  await expectData(op("fail", "k", { ...SECOND, error: marked("timed out") }), 200);
  await tab.sees("The holder reported a failure");
  assert.equal(await tab.fact("Error"), marked("timed out"));
  await tab.audit();
  await expectData(op("put", "k", { ...SECOND, result: 1 }), 201);
  await tab.sees("Attempt 2 completed");
  const events = tab.role("list", "History").locator("strong");
  assert.deepEqual(await events.allTextContents(), [
    "Attempt 1 began",
    "Attempt 1 went silent",
    "Attempt 2 began",
    "Attempt 2 failed",
    "Attempt 2 completed",
  ]);
  await tab.sees("ab".repeat(16));
  assert.equal(await tab.button("Resolve").count(), 0);
});

test("what is typed outlasts a refresh, a reload and a refusal, and an answer is for one version", async (t) => {
  const { tab, page, op, strand, open } = enter(t);
  await strand("k", RETRY);
  await open("k");
  const yes = () => tab.role("radio", "Yes, it happened").check();
  const typed = () => Promise.all(["Result", "Reason"].map((name) => tab.field(name).inputValue()));
  await yes();
  await tab.fill({ Result: "[".repeat(3000) + "]".repeat(3000), Reason: "the bank" });
  await tab.press("Resolve");
  await tab.sees("Semel cannot store this JSON");
  await tab.field("Result").fill("42");
  await tab.press("Refresh");
  await page.reload();
  await yes();
  assert.deepEqual(await typed(), ["42", "the bank"]);

  await strand("k", SECOND);
  await tab.sees("This claim has changed since you answered");
  await tab.press("Resolve");
  await tab.sees("This claim has moved on");
  await yes();
  assert.deepEqual(await typed(), ["42", "the bank"]);
  await tab.press("Resolve");
  await tab.sees(/^Resolved$/);
  await expectData(op("get", "k"), 200, { result: 42 });
});

test("the next stuck claim is within the filter, and a late answer names its own claim", async (t) => {
  const { tab, method, actor, strand } = enter(t);
  await strand("elsewhere", { method: "other" });
  for (const key of ["first", "second", "third"]) await strand(key);
  await tab.go(`claims?method=${method}`);
  await tab.link("first").click();
  await tab.role("radio", "No, it did not").check();
  const held = tab.holdRequest(isResolve);
  await tab.press("Resolve");
  const release = await held;
  for (const key of ["second", "third"]) {
    await tab.press("Next stuck claim");
    await tab.role("heading", key).waitFor();
    await tab.sees("Did the work happen?");
  }
  await release();
  await tab.role("complementary", "Messages").getByText(`first (${method}, ${actor})`).waitFor();
  await tab.press("Next stuck claim");
  await tab.sees("You have seen every stuck claim that fits");
});

test("a key that is almost right has no claim, and near matches are offered", async (t) => {
  const { tab, op, method, actor, strand, open } = enter(t);
  await strand("order-17");
  await expectData(op("put", "paid-18", { result: 1 }), 201);
  const offers = async (key) => {
    await tab.sees("There is no such claim");
    await tab
      .role("table", "Near matches")
      .getByRole("row", { name: new RegExp(`${key}.*${method}`) })
      .waitFor();
    assert.equal(await tab.text(/Free|is granted/).count(), 0);
    await tab.go("nowhere");
  };
  for (const [typed, more, meant] of [
    ["order-17 ", {}, "order-17"],
    ["\u200b“ORDER-17”", {}, "order-17"],
    ["order-17", { actorId: "nobody" }, "order-17"],
    ["paid-18", { method: "wrong" }, "paid-18"],
    ["paid-18", { method: `${method} `, actorId: ` ${actor}` }, "paid-18"],
  ]) {
    await open(typed, more);
    await offers(meant);
  }
  await tab.go(`claims?actorId=${actor}`);
  await tab.field("Key").fill(" paid-18");
  await tab.press("Filter");
  await tab.sees("There is no such claim");
  await tab.audit();
  await offers("paid-18");
});

test("going back keeps the filter, the page and the place", async (t) => {
  const { tab, page, method, strandMany } = enter(t);
  await strandMany(100);
  await tab.go(`claims?method=${method}`);
  await tab.link("Next page").click();
  await tab.link("First page").waitFor();
  const address = page.url();
  const last = tab.role("table", "Claims").getByRole("link").last();
  const key = await last.innerText();
  const top = () => page.evaluate(() => Math.round(globalThis.scrollY));
  for (const back of [() => tab.link("All claims").click(), () => page.goBack()]) {
    await last.scrollIntoViewIfNeeded();
    const before = await top();
    assert.ok(before > 500);
    await last.click();
    await tab.sees("Did the work happen?");
    await back();
    await page.locator("a:focus", { hasText: key }).waitFor();
    assert.deepEqual([page.url(), await top()], [address, before]);
  }
});

test("two replicas' traffic is added up, and is not called live once it is old", async (t) => {
  const { tab, page, replicas, token } = enter(t);
  const figure = () => tab.role("region", "Calls").locator(".figure b").innerText();
  // nginx takes turns over all requests, and could hand each scrape to the same replica.
  let scrapes = 0;
  await page.route("**/metrics", async (route) => {
    const headers = { authorization: `Bearer ${token}` };
    const answer = await fetch(`${replicas[scrapes++ % 2].url}/metrics`, { headers });
    await route.fulfill({ body: await answer.text() });
  });
  await tab.go("overview");
  await tab.role("heading", "The 2 replicas that have answered").waitFor();
  // Their totals differ by hundreds, which must not pass for a rate.
  assert.equal(await figure(), "–");
  await until(async () => (await figure()) === "0", "a rate");
  await tab.go("nowhere");
  await tab.go("overview");
  assert.equal(await figure(), "–");

  await page.unrouteAll({ behavior: "wait" });
  for (const { pid } of replicas) process.kill(pid, "SIGSTOP");
  try {
    await tab.text("Semel is not answering").waitFor({ timeout: 20000 });
    assert.equal(await tab.text(/^Live/).count(), 0);
  } finally {
    for (const { pid } of replicas) process.kill(pid, "SIGCONT");
  }
  await tab.sees("Live, for all tenants");
});

test("revoking names the token's id and actor", async (t) => {
  const { tab, post, actor } = enter(t);
  const { id } = await post("/tokens", { name: "Button", scopes: ["ingest"], actorId: actor });
  await tab.go("tokens");
  await tab.press("Revoke Button");
  assert.deepEqual([await tab.fact("Id"), await tab.fact("Actor")], [id, actor]);
  await tab.press("Revoke");
  await tab.sees(`Revoked ${id} of ${actor}.`);
});

test("a token that was cancelled in flight, or after a lost answer, is revoked", async (t) => {
  const { tab, page, call } = enter(t);
  await tab.go("tokens");
  for (const name of ["lost", "in flight"]) {
    await tab.press("New token");
    await tab.field("Name").fill(name);
    await page.getByRole("checkbox", { name: "ingest" }).check();
    const held =
      name === "lost"
        ? await tab.loseAnswer(isPost("/tokens"))
        : tab.holdRequest(isPost("/tokens"));
    await tab.press("Create");
    const release = await (held ?? tab.sees("Semel cannot be reached"));
    await tab.press("Cancel");
    await release?.();
    await tab.sees(`The token ${name} had been made but never shown, so it is revoked.`);
  }
  assert.deepEqual(
    (await ok(call("GET", "/tokens"))).tokens.map(({ name }) => name),
    ["On call"],
  );
});
