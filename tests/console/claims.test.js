// The overview, the list of claims, and resolving.
import assert from "node:assert/strict";
import { test } from "node:test";
import { abandon, expectData, FIRST, HOLD, overRest, RETRY, SECOND } from "../support/claims.js";
import { keyed, startProxy } from "../support/proxy.js";
import { client, query, Site, times, until } from "../support/semel.js";
import { hangUp, inTurn, Upstream } from "../support/upstream.js";
import { isResolve, marked, stage } from "./stage.js";

const enter = stage();
const claimAt = (key, method = "m") =>
  `claim?${new URLSearchParams({ method, actorId: "alice", key })}`;
const keysShown = (tab) => tab.role("table", "Claims").getByRole("link").allTextContents();
const answer = (tab, label) => tab.role("radio", label).check();

test("the overview shows this tenant's stuck claims, and unstable ids", async (t) => {
  const { tab, token, op, call, site, replica } = await enter(t, { alone: true });
  const other = client(replica, await new Site(site.url, site.keyring).token());
  await abandon(overRest(other), "another tenant's", HOLD);
  await tab.signIn(token);
  await tab.sees("Nothing needs a person");
  await abandon(op, marked("invoice"), HOLD);
  for (const key of ["a", "b"]) await abandon(op, key, RETRY);
  await call("POST", "/medications", { name: "A", externalId: "undefined" });
  for (const title of ["1 unknown outcome", "2 lapsed claims", "Unstable ids"])
    await tab.role("heading", title).waitFor();
  await tab.sees("1 refused");
  await tab.audit();
  await tab.link(marked("invoice")).click();
  await tab.sees("Did the work happen?");
});

test("stuck claims are shown even if a gateway keeps /metrics to itself", async (t) => {
  const { tab, page, token, op } = await enter(t);
  await page.route("**/metrics", (route) => route.fulfill({ status: 403, body: "Forbidden" }));
  await tab.signIn(token);
  await tab.sees("Something between here and Semel answered 403 for /metrics.");
  assert.equal(await tab.text(/Nothing.* needs a person|This token/).count(), 0);
  await abandon(op, "k", HOLD);
  await tab.role("heading", "1 unknown outcome").waitFor();
  assert.equal(await tab.text("This token").count(), 0);
});

test("a token of one method gives no all-clear for the others", async (t) => {
  const { tab, op, narrow } = await enter(t);
  await abandon(op, "k", HOLD);
  await tab.signIn(await narrow(["claims"], { methods: [marked("mail")] }));
  await tab.sees("Nothing that this token can see needs a person");
  await tab.sees(`This token sees only claims of ${marked("mail")}.`);
  await tab.go(claimAt("k"));
  await tab.sees("This token may not use that method");
  assert.equal(await tab.button("Try again").count(), 0);
});

test("the overview says when the database does not answer", async (t) => {
  const { tab, token, site } = await enter(t, { alone: true });
  await tab.signIn(token);
  await tab.sees("Nothing needs a person");
  const [{ name }] = await site.sql("SELECT current_database() AS name");
  const admin = (text) => query(process.env.SEMEL_TEST_ADMIN_URL, text);
  await admin(`ALTER DATABASE ${name} ALLOW_CONNECTIONS false`);
  await admin(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${name}'`);
  await tab.role("heading", "The database does not answer").waitFor();
  await admin(`ALTER DATABASE ${name} ALLOW_CONNECTIONS true`);
  await tab.sees("Nothing needs a person");
});

test("the charts show this replica's calls, replays, refusals and latency", async (t) => {
  const replica = await Site.shared().serve();
  const { tab, page, token, op } = await enter(t, { replica });
  const panel = (title) => tab.role("region", title);
  await tab.stopClock();
  await tab.signIn(token);
  await tab.role("heading", "This replica").waitFor();
  for (const result of times(7, () => "paid")) await op("put", "k", { result });
  for (const name of ["no", "such"]) assert.equal((await op(name, "k")).status, 422);
  await page.clock.runFor(3000);
  await panel("Calls").getByText("9 since it started").waitFor();
  const figure = (title) => panel(title).locator(".figure b").innerText();
  const rates = await Promise.all(["Calls", "Replays", "Refusals"].map(figure));
  assert.deepEqual(rates, ["3", "2", "0.67"]);
  assert.ok(parseFloat(await figure("Latency")) > 0);
  assert.equal(await panel("Latency").locator("path.line").count(), 2);
});

test("claims are filtered, and looked up by key", async (t) => {
  const { tab, page, token, op, narrow } = await enter(t);
  const key = marked("order");
  await abandon(op, "held", HOLD);
  await abandon(op, "lapsed", { method: "mail", ...RETRY });
  await expectData(op("claim", key, { ...FIRST, leaseMs: 36e5, holder: marked("worker") }), 201);
  await expectData(op("heartbeat", key, { ...FIRST, checkpoint: [marked("step")] }), 200);
  await expectData(op("put", "done", { result: { paid: true } }), 201);
  const shows = (...keys) =>
    until(async () => String(await keysShown(tab)) === String(keys), `the keys ${keys}`);
  await tab.signIn(token);
  await tab.link("Claims").click();
  await shows("held", "lapsed", key);
  await tab.audit();

  const filters = tab.role("search", "Filter");
  await filters.getByLabel("State").selectOption("Outcome unknown");
  await tab.press("Filter");
  await shows("held");
  await filters.getByLabel("State").selectOption("Completed");
  await tab.press("Filter");
  await tab.sees("Completed claims are listed for one actor at a time");
  await filters.getByLabel("Actor").fill("alice");
  await tab.press("Filter");
  await shows("done");
  await page.reload();
  await shows("done");
  await page.goBack();
  await page.goBack();
  await shows("held");

  await filters.getByLabel("State").selectOption("Stuck or in progress");
  await filters.getByLabel("Key").fill(key);
  await page.keyboard.press("Enter");
  await shows(key);

  await tab.signIn(await narrow(["idempotency"]));
  const lookUp = tab.role("search", "Look up a key");
  for (const [label, value] of Object.entries({ Method: "m", Actor: "alice", Key: key }))
    await lookUp.getByLabel(label).fill(value);
  await page.keyboard.press("Enter");
  assert.deepEqual([await tab.fact("Holder"), await tab.fact("Attempt")], [marked("worker"), "1"]);
  assert.match(await tab.fact("Lease ends"), / · in /);
  assert.deepEqual(JSON.parse(await tab.role("group", "Checkpoint").innerText()), [marked("step")]);
  assert.equal(await tab.button("Resolve").count(), 0);
  await tab.go(claimAt("unused"));
  await tab.sees("There is no such claim");
});

test("yes stores the result as typed, once, even if the answer is lost", async (t) => {
  const { tab, page, token, op } = await enter(t);
  await abandon(op, marked("k"), HOLD);
  await tab.signIn(token);
  await tab.go(claimAt(marked("k")));
  await answer(tab, "Yes, it happened");
  await tab.sees("Every retry gets this result");
  await tab.fill({ Result: '1, "outcome": "not_done"', Reason: marked("the bank says so") });
  await tab.press("Resolve");
  await tab.sees("This is not JSON");
  await tab.audit();
  await tab.field("Result").fill('{"charge": 12345678901234567890123}');
  await tab.loseAnswer(isResolve);
  await tab.press("Resolve");
  await tab.sees("It is safe to try again");
  await tab.button("Resolve").dblclick();
  await tab.sees(/^Resolved$/);
  assert.match(await tab.role("group", "Result").innerText(), /: 12345678901234567890123\n/);
  assert.equal(await tab.fact("Reason"), marked("the bank says so"));
  assert.match((await op("claim", marked("k"), SECOND)).text, /12345678901234567890123/);
  await page.reload();
  await tab.sees("The work happened");
});

test("yes can omit the result, and no frees the key", async (t) => {
  const { tab, op, narrow } = await enter(t);
  for (const key of ["omitted", "undone"]) await abandon(op, key, HOLD);
  await tab.signIn(await narrow(["claims"]));
  await tab.go(claimAt("omitted"));
  await answer(tab, "Yes, it happened");
  await tab.role("checkbox", "Record the result as omitted").check();
  await tab.sees("with no result");
  await tab.press("Resolve");
  await tab.sees("its result was omitted");
  await expectData(op("inspect", "omitted"), 200, { state: "completed", resultOmitted: true });

  await tab.go(claimAt("undone"));
  await answer(tab, "No, it did not");
  await tab.sees("The next claim is granted");
  await tab.press("Resolve");
  await tab.sees("The work did not happen");
  await expectData(op("claim", "undone", SECOND), 201);
});

test("a claim that has moved on is shown as it is now, and not changed", async (t) => {
  const { tab, token, op } = await enter(t);
  await abandon(op, "k", RETRY);
  await tab.signIn(token);
  await tab.go(claimAt("k"));
  await answer(tab, "No, it did not");
  const later = await abandon(op, "k", { ...SECOND, holder: "second" });
  await tab.press("Resolve");
  await tab.sees("This claim has moved on, so nothing was changed");
  assert.equal(await tab.fact("Holder"), "second");
  await expectData(op("inspect", "k"), 200, { state: "lapsed", version: later.version });
});

test("a claim that has moved on is told even after its view was left", async (t) => {
  const { tab, token, op } = await enter(t);
  await abandon(op, "k", RETRY);
  await tab.signIn(token);
  await tab.go(claimAt("k"));
  await answer(tab, "No, it did not");
  await abandon(op, "k", SECOND);
  const held = tab.holdRequest(isResolve);
  await tab.press("Resolve");
  const release = await held;
  await tab.link("Tokens").click();
  await tab.sees("Yours");
  await release();
  await tab.role("complementary", "Messages").getByText("This claim has moved on").waitFor();
});

test("a lost answer is owned up to, and so is a resolve whose claim cannot be fetched", async (t) => {
  const { tab, page, token, op } = await enter(t);
  for (const key of ["lost", "unseen"]) await abandon(op, key, HOLD);
  await tab.signIn(token);
  await tab.go(claimAt("lost"));
  await answer(tab, "No, it did not");
  await tab.loseAnswer(isResolve);
  await tab.press("Resolve");
  await tab.sees("It is safe to try again");
  await answer(tab, "Yes, it happened");
  await tab.field("Result").fill("1");
  await tab.press("Resolve");
  await tab.sees("your earlier one may have gone through");
  assert.equal(await tab.fact("Answer"), "The work did not happen");

  await tab.go(claimAt("unseen"));
  await answer(tab, "No, it did not");
  await page.route("**/idempotency", (route) =>
    route.request().postDataJSON().op === "inspect" ? route.abort() : route.fallback(),
  );
  await tab.press("Resolve");
  await tab.sees("Semel cannot be reached");
  await tab.sees(/^Resolved$/);
});

test("a proxy entry is resolved with a status, headers and a body", async (t) => {
  const [site, upstream] = [Site.shared(), await Upstream.open()];
  const replica = await startProxy(site, upstream);
  const { tab, token } = await enter(t, { site, replica });
  t.after(() => upstream.close());
  const request = keyed(upstream.route(inTurn(hangUp)));
  await replica.send(request);
  await tab.signIn(token);
  await tab.link(request.key).click();
  await answer(tab, "Yes, it happened");
  await tab.fill({ Status: "201", Headers: "Location /orders/7", Body: marked("made") });
  await tab.press("Resolve");
  await tab.sees("Line 1 is not like");
  await tab.field("Headers").fill("Location: /orders/7\nContent-Type: text/plain\n");
  await tab.press("Resolve");
  await tab.sees(/^Resolved$/);
  const { status, header, text } = await replica.send(request);
  assert.deepEqual([status, header("location"), text], [201, "/orders/7", marked("made")]);
  assert.equal(upstream.of(request).length, 1);
});
