// Run by scripts/screenshot.
import assert from "node:assert/strict";
import { WITH_CLAIMS } from "../support/claims.js";
import { client, root, Site, until } from "../support/semel.js";
import { DESK, launchBrowser, PHONE, Tab } from "./browser.js";
import { HISTORY, inventClaims, inventRecords, inventTraffic, MONTH } from "./invented.js";

const PICTURE = { width: DESK.width, height: 760 };
const [folder] = process.argv.slice(2);
const site = Object.assign(await Site.fresh(), { tenant: "demo" });
const [replica, browser] = await Promise.all([site.serve(), launchBrowser()]);
const token = await site.token(WITH_CLAIMS, "--name", "On call");
const call = client(replica, token);
const tab = await Tab.open(browser, replica.url, { deviceScaleFactor: folder ? 1 : 2 });
const { page } = tab;

async function post(path, body) {
  const { status, text } = await call("POST", path, body);
  assert.ok(status < 300, text);
}

/** The charts' three minutes pass on the page's clock, a refresh at a time. */
async function fillCharts() {
  const total = () => tab.role("region", "Calls").locator("small").innerText();
  for (let moment = 0; moment <= (folder ? 5 : 60); moment++) {
    const before = await total();
    await inventTraffic(call, moment);
    await page.clock.runFor(3000);
    await until(async () => (await total()) !== before, "a refresh");
  }
}

async function shoot(name) {
  for (const [variant, colorScheme, viewport] of [
    ["dark", "dark", DESK],
    ["phone", "light", PHONE],
    ["light", "light", DESK],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await page.screenshot({ path: `${folder}/${name}-${variant}.png`, fullPage: true });
  }
}

async function shootEveryView() {
  const visit = async (address, text) => (await tab.go(address), tab.sees(text));
  await shoot("overview");
  await visit("claims", "checkout-2");
  await tab.press("Select all 8 stuck claims");
  await tab.button("Clear").waitFor();
  await shoot("claims");
  await tab.press("Resolve 8 selected…");
  await shoot("resolve-many");
  await tab.press("Cancel");
  await tab.link("order-20417").click();
  await tab.role("radio", "Yes, it happened").check();
  await shoot("claim");
  await visit(`account?actor=alice&day=${MONTH}-24`, "Vitamin D");
  await shoot("account");
  await page.getByText("Correct").first().click();
  await shoot("correction");
  await tab.press("Cancel");
  await page.getByText("History").first().click();
  await tab.sees("Its medication");
  await shoot("history");
  await visit("review?actor=alice", "press-311");
  await shoot("review");
  await visit("data?actor=alice", "Drop a file");
  const file = { name: "history.csv", mimeType: "text/csv", buffer: Buffer.from(HISTORY) };
  await page.getByLabel("Drop a file").setInputFiles(file);
  await tab.field("Time zone").fill("Asia/Tokyo");
  await shoot("question");
  await tab.press("Continue");
  await tab.sees("Dry run:");
  await shoot("import");
  await visit("tokens", "Yours");
  await shoot("tokens");
  await tab.press("New token");
  await shoot("new-token");
  await tab.press("Cancel");
  await tab.press("Sign out");
  await shoot("sign-in");
}

await inventClaims(post);
await inventRecords(post);
await post("/tokens", { name: "Pill button", scopes: ["ingest"], actorId: "alice" });
await post("/tokens", { name: "Checkout", scopes: ["idempotency"], methods: ["charge"] });
await tab.stopClock();
await tab.signIn(token);
await fillCharts();
if (folder) await shootEveryView();
else await page.screenshot({ path: `${root}/docs/console.png`, clip: { x: 0, y: 0, ...PICTURE } });
await tab.close();
await Promise.all([browser.close(), replica.stop()]);
process.exit(0);
