// The example page of the offline client, in Chromium, on IndexedDB.
import assert from "node:assert/strict";
import { test } from "node:test";
import { client, launch, listAll, root, Site, times } from "../support/semel.js";
import { launchBrowser, Tab } from "./browser.js";

test("the page logs doses offline, across a reload, in two tabs, and for one person", async (t) => {
  const site = Site.shared();
  const server = await launch(process.execPath, [`${root}/examples/doses/serve.mjs`, "0"]);
  const [replica, browser, token] = await Promise.all([
    site.serve("--allowed-origins", server.url),
    launchBrowser(),
    site.token(),
  ]);
  t.after(() => Promise.all([browser.close(), server.kill()]).then(() => replica.stop()));
  const [alice, bob] = await Promise.all(
    ["alice", "bob"].map(async (actorId) => {
      const call = client(replica, token, actorId);
      const { data } = await call("POST", "/tokens", { actorId, scopes: ["read", "write"] });
      const amounts = async () => (await listAll(call, "/intakes")).map((dose) => dose.amount);
      return { call, token: data.token, amounts };
    }),
  );
  const tab = await Tab.open(browser, server.url);
  const context = tab.page.context();
  const signIn = async ({ token }) => {
    await tab.fill({ "Semel's URL": replica.url, Token: token });
    await tab.press("Sign in");
    await tab.button("Log dose").waitFor();
  };
  const log = async (each, amount) => {
    await each.fill({ Medication: "<b>Ramipril</b>", Amount: String(amount) });
    await each.press("Log dose");
    await each.sees(`<b>Ramipril</b>, ${amount} mg`);
  };

  await tab.page.goto(server.url);
  await signIn(alice);
  await tab.page.evaluate(() => globalThis.navigator.serviceWorker.ready);
  await context.setOffline(true);
  // Playwright does not take the service worker offline.
  await server.kill();
  await log(tab, 5);
  await tab.page.reload();
  await tab.sees(/5 mg.*\(waiting\)/);
  await tab.sees("2 waiting. Offline.");
  assert.deepEqual(await tab.violations(), []);

  const second = new Tab(await context.newPage(), server.url);
  await second.page.goto(server.url);
  await Promise.all([log(tab, 6), log(second, 7)]);
  await Promise.all([tab.sees("7 mg"), second.sees("6 mg")]);
  assert.deepEqual(await alice.amounts(), []);
  await context.setOffline(false);
  await Promise.all([tab, second].map((each) => each.sees(/^Nothing waiting. ?$/)));
  assert.deepEqual((await alice.amounts()).sort(), [5, 6, 7]);
  await second.page.close();

  const [dose] = await listAll(alice.call, "/intakes");
  await alice.call("PATCH", `/intakes/${dose.id}`, { note: "from the feed" });
  await tab.sees("from the feed");

  await context.setOffline(true);
  await log(tab, 8);
  await tab.press("Sign out");
  await context.setOffline(false);
  await signIn(bob);
  await log(tab, 9);
  await tab.sees(/^Nothing waiting. ?$/);
  assert.equal(await tab.role("list", "Doses").getByRole("listitem").count(), 1);
  assert.deepEqual([await bob.amounts(), (await alice.amounts()).length], [[9], 3]);
  await tab.press("Sign out");
  await signIn(alice);
  await tab.sees("8 mg");
  await tab.sees(/^Nothing waiting. ?$/);
  assert.deepEqual(
    (await alice.amounts()).sort(),
    times(4, (i) => 5 + i),
  );
  const faults = [...tab.faults, ...second.faults];
  assert.deepEqual(new Set(faults), new Set([`a request to ${replica.url}`]));
});
