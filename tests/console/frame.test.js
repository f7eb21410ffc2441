// How the console is served, signing in, and what every view shares.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { binary, client, launch, root, scratch, Site, until } from "../support/semel.js";
import { marked, ok, stage } from "./stage.js";

const enter = stage();
const EVERY_TAB = ["Overview", "Claims", "Account", "Review", "Data", "Tokens"];

test("every file is in the binary, under a strict policy, and nothing is cached", async (t) => {
  const { replica, call } = await enter(t);
  const folder = `${root}/service/api/console`;
  const parts = readdirSync(folder, { recursive: true }).filter((n) => /\.(js|css|svg)$/.test(n));
  assert.ok(parts.includes("views/claims.js"));
  for (const name of ["index.html", ...parts]) {
    const answer = await fetch(`${replica.url}/console${name === "index.html" ? "" : `/${name}`}`);
    assert.equal(await answer.text(), readFileSync(`${folder}/${name}`, "utf8"), name);
    const policy = answer.headers.get("content-security-policy");
    assert.match(policy, /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
    assert.doesNotMatch(policy, /unsafe/);
    assert.equal(answer.headers.get("x-content-type-options"), "nosniff");
  }
  for (const path of ["/console/door.c", "/console/index.html", "/console/ui/..%2Fmain.js"])
    assert.equal((await call("GET", path)).status, 404, path);
  assert.equal((await fetch(`${replica.url}/console/`)).url, `${replica.url}/console`);
  for (const path of ["/intakes", "/changes", "/claims", "/backup", "/tokens/self"])
    assert.equal((await call("GET", path)).headers["cache-control"], "no-store", path);
});

test("--console=false turns it off, and leaves the API", async (t) => {
  const replica = await Site.shared().serve("--console=false");
  t.after(() => replica.stop());
  const statusOf = async (path) => (await fetch(replica.url + path)).status;
  const paths = ["/console", "/console/", "/console/main.js", "/healthz"];
  assert.deepEqual(await Promise.all(paths.map(statusOf)), [404, 404, 404, 200]);
});

test("the link of semel dev signs in with a 12-hour token, leaves no trace, and makes lasting ones", async (t) => {
  const folder = `${scratch("dev-")}/it's here`;
  const dev = await launch(binary, ["dev", "--data-dir", folder, "--listen", "127.0.0.1:0"]);
  const { tab, page } = await enter(t, { replica: dev });
  const [link, secret] = await until(() => /^http\S+#token=(\S+)\n/m.exec(dev.readLog()), "a link");
  const own = readFileSync(`${folder}/token`, "utf8").trim();
  const [exports] = /^export SEMEL_URL=.*$/m.exec(dev.readLog());
  const pasted = execFileSync("sh", ["-c", `${exports}; echo "$SEMEL_URL $SEMEL_TOKEN"`]);
  assert.equal(String(pasted), `${dev.url} ${own}\n`);
  assert.notEqual(secret, own);
  const { createdAt, expiresAt } = await ok(client(dev, secret)("GET", "/tokens/self"));
  assert.equal(Math.round((Date.parse(expiresAt) - Date.parse(createdAt)) / 36e5), 12);

  await page.goto(link.trim());
  await tab.sees("Make the first call");
  assert.equal(page.url(), `${dev.url}/console#/`);
  assert.deepEqual(await tab.tabs(), EVERY_TAB);
  assert.ok(tab.calls.every(({ request }) => !request.url().includes(secret)));
  const stored = await page.context().storageState();
  assert.deepEqual(stored, { cookies: [], origins: [] });
  await tab.audit();

  const command = await tab.role("group", "A first call").innerText();
  const paste = () => JSON.parse(execFileSync("sh", ["-c", `${exports}; ${command}`])).data;
  assert.deepEqual([paste().replayed, paste().replayed], [false, true]);
  await tab.losesSightOf("Make the first call");
  await page.goBack();
  assert.equal(page.url(), "about:blank");

  await page.goto(link.trim());
  await tab.link("Tokens").click();
  await tab.press("New token");
  await tab.field("Name").fill("Pill button");
  await page.getByRole("checkbox", { name: "tokens" }).check();
  await tab.field("Expires").selectOption("Never");
  await tab.press("Create");
  const lasting = client(dev, await page.locator(".secret").innerText());
  const made = await ok(lasting("GET", "/tokens/self"));
  assert.deepEqual([made.expiresAt, made.standsIn], [null, undefined]);
  await tab.press("Revoke Pill button");
  await tab.press("Revoke");
  await until(async () => (await lasting("GET", "/tokens/self")).status === 401, "the revocation");
  // What the link makes is an ordinary token, whose own children cannot outlive it.
  const wide = { scopes: ["tokens"], expiresAt };
  const brief = client(dev, (await ok(client(dev, secret)("POST", "/tokens", wide))).token);
  assert.equal(
    (await brief("POST", "/tokens", { ...wide, expiresAt: "2999-01-01T00:00:00Z" })).status,
    403,
  );
  assert.equal((await brief("POST", "/tokens", { ...wide, standsIn: true })).status, 422);
});

test("a pasted token lasts through a reload, in this tab only, until signing out", async (t) => {
  const { tab, page, token, site } = await enter(t);
  await tab.go("tokens");
  await tab.field("Token").fill(marked("no token"));
  await page.keyboard.press("Enter");
  await tab.sees("Semel does not know it");
  await tab.audit();
  await tab.field("Token").fill(` Bearer ${token} `);
  await page.keyboard.press("Enter");
  await tab.role("heading", "Tokens").waitFor();
  await tab.sees(site.tenant);
  await page.reload();
  await tab.role("heading", "Tokens").waitFor();

  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByRole("heading", { name: "Sign in" }).waitFor();
  await other.close();

  await tab.press("Sign out");
  await tab.role("heading", "Sign in").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
});

test("a mangled link says what is wrong, and does not lock the tab", async (t) => {
  const { tab, page, token } = await enter(t);
  await page.goto(`${tab.url}/console#token=first%0Asecond`);
  await tab.sees("cannot have a line break");
  await tab.press("Use another token");
  await tab.field("Token").fill(token);
  await tab.press("Sign in");
  await tab.role("heading", "Overview").waitFor();
});

test("the tenant's accounts are offered", async (t) => {
  const { tab, page, narrow, call } = await enter(t);
  await call("POST", "/medications", { name: "Metformin", externalId: "med-1" });
  await tab.signIn(await narrow(["read"]));
  await page.locator('datalist option[value="alice"]').waitFor({ state: "attached" });
  assert.equal(await page.locator("datalist option").count(), 1);
});

test("a token sees the views of its scopes, and asks for nothing else", async (t) => {
  const { tab, page, narrow } = await enter(t);
  const refused = [];
  page.on("response", (answer) => answer.status() === 403 && refused.push(answer.url()));
  for (const [scopes, tabs, text] of [
    [["metrics"], ["Overview"], "lacks the scope claims"],
    [["claims"], ["Overview", "Claims"], "lacks the scope metrics"],
    [["idempotency"], ["Claims"], "Listing claims needs the scope claims"],
    [["read"], ["Account", "Review", "Data"], "Whose account?"],
    [["tokens"], ["Tokens"], "Yours"],
    [["ingest"], [], "This token has no scope that the console uses"],
  ]) {
    await tab.signIn(await narrow(scopes));
    await tab.sees(text);
    assert.deepEqual(await tab.tabs(), tabs);
  }
  await tab.go("tokens");
  await tab.sees("It needs the scope tokens, and has ingest.");
  await tab.go("nowhere");
  await tab.sees("The console has no view at this address");
  assert.deepEqual(refused, []);
});

test("the keyboard reaches every view, and Back returns", async (t) => {
  const { tab, page, token } = await enter(t);
  await tab.signIn(token);
  const focused = () => page.locator(":focus").innerText();
  for (const [name, title] of [
    ["Claims", "Claims"],
    ["Data", "Import and export"],
    ["Tokens", "Tokens"],
  ]) {
    for (let steps = 0; steps < 10 && (await focused()) !== name; steps++)
      await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Enter");
    await page.locator("h1:focus", { hasText: title }).waitFor();
    assert.equal(await page.title(), `${title} · Semel`);
  }
  await page.goBack();
  await tab.role("heading", "Import and export").waitFor();
});

test("Enter pages through the months, and the account is kept across other views", async (t) => {
  const { tab, page, token } = await enter(t);
  await tab.signIn(token);
  await tab.go("account?actor=alice&month=2026-03");
  await tab.link("Previous month").focus();
  for (const month of ["February 2026", "January 2026"]) {
    await page.keyboard.press("Enter");
    await tab.role("heading", month).waitFor();
  }
  await tab.link("Tokens").click();
  await tab.sees("Yours");
  await tab.link("Review").click();
  await tab.role("heading", "Review · alice").waitFor();
});

test("it says when Semel cannot be reached, also below a gateway's prefix", async (t) => {
  let target;
  const gateway = http.createServer((request, response) => {
    const { method, headers, url } = request;
    if (!target || !url.startsWith("/semel/")) return response.writeHead(502).end("<h1>502</h1>");
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    const onward = http.request(target + url.slice("/semel".length), { method, headers }, relay);
    request.pipe(onward.on("error", () => response.destroy()));
  });
  await once(gateway.listen(0, "127.0.0.1"), "listening");
  t.after(() => gateway.close().closeAllConnections());
  const { tab, token, replica } = await enter(t, {
    by: `http://127.0.0.1:${gateway.address().port}/semel`,
  });
  target = replica.url;
  await tab.signIn(token);
  await tab.sees("This replica");
  target = undefined;
  await tab.sees("Semel cannot be reached");
  assert.equal(await tab.text("Nothing needs a person").count(), 0);
  await tab.link("Claims").click();
  await tab.sees("Who holds which key");
  await tab.sees("Semel cannot be reached");
  await tab.audit();
  await tab.link("Tokens").click();
  await tab.button("Try again").waitFor();
  target = replica.url;
  await tab.press("Try again");
  await tab.sees("Yours");
});
