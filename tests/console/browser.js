// Debian's headless Chromium, and tabs that note whatever a page must never do.
import assert from "node:assert/strict";
import axe from "axe-core";
import { chromium } from "playwright-core";

const PATIENCE_MS = Number(process.env.SEMEL_TEST_PATIENCE_MS ?? 90000);

/** It resolves no name, so it can reach nothing but loopback. */
export const launchBrowser = () =>
  chromium.launch({
    executablePath: process.env.SEMEL_TEST_CHROMIUM ?? "/usr/bin/chromium-headless-shell",
    args: [
      "--disable-background-networking",
      "--disable-breakpad",
      "--disable-component-update",
      "--disable-domain-reliability",
      "--disable-gpu",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--metrics-recording-only",
      "--no-pings",
      "--no-proxy-server",
    ],
  });

export const PHONE = { width: 360, height: 740 };
export const DESK = { width: 1200, height: 800 };

export class Tab {
  /** What the page has asked of the API. */
  calls = [];
  faults = [];

  static async open(browser, url, options) {
    const context = await browser.newContext({
      viewport: DESK,
      locale: "en-GB",
      timezoneId: "Europe/Berlin",
      ...options,
    });
    context.setDefaultTimeout(PATIENCE_MS);
    return new Tab(await context.newPage(), url);
  }

  constructor(page, url) {
    Object.assign(this, { page, url });
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        this.faults.push(message.text());
    });
    page.on("request", (request) => {
      const { origin, pathname: path, searchParams: query } = new URL(request.url());
      if (origin !== new URL(url).origin) this.faults.push(`a request to ${origin}`);
      if (request.resourceType() === "xhr")
        this.calls.push({ line: `${request.method()} ${path}`, query, request });
    });
  }

  async signIn(token) {
    await this.page.goto(`${this.url}/console#token=${token}`);
    await this.button("Sign out").waitFor();
  }

  go = (address) => this.page.goto(`${this.url}/console#/${address}`);
  role = (role, name) => this.page.getByRole(role, { name, exact: true });
  button = (name) => this.role("button", name);
  link = (name) => this.role("link", name);
  press = (name) => this.button(name).click();
  field = (label) => this.page.getByLabel(label, { exact: true });
  text = (text) => this.page.getByText(text).filter({ visible: true });
  sees = (text) => this.text(text).first().waitFor();
  losesSightOf = (text) => this.text(text).first().waitFor({ state: "detached" });
  sent = (line) => this.calls.filter((call) => call.line === line);
  tabs = () => this.role("navigation", "Views").getByRole("link").allTextContents();

  /** The value beside that name in a list of facts. */
  fact = (name) => this.page.locator(`dt:text-is("${name}") + dd`).innerText();

  async fill(values) {
    for (const [label, value] of Object.entries(values)) await this.field(label).fill(value);
  }

  /** The next request that fits takes effect, and its answer never arrives. */
  async loseAnswer(fits) {
    let isLost = false;
    await this.page.route("**/*", async (route) => {
      if (isLost || !fits(route.request())) return route.fallback();
      isLost = true;
      await route.fetch();
      await route.abort("connectionreset");
    });
  }

  /** Resolves, when the next request that fits is about to leave, to a function that lets it. */
  holdRequest(fits) {
    return new Promise((resolve) =>
      this.page.route("**/*", (route) =>
        fits(route.request()) ? resolve(() => route.fallback()) : route.fallback(),
      ),
    );
  }

  /** Stops the page's timers, so that only `page.clock.runFor` moves them. Call it before signIn. */
  async stopClock() {
    await this.page.clock.install({ time: Date.now() - 3600000 });
    await this.page.clock.pauseAt(Date.now());
  }

  async violations(options) {
    if (!(await this.page.evaluate(() => "axe" in globalThis)))
      await this.page.evaluate(axe.source);
    const { violations } = await this.page.evaluate(
      (options) => globalThis.axe.run({ preload: false, resultTypes: ["violations"], ...options }),
      options,
    );
    return violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
  }

  /** Checks what is on screen: on a desk in the light, and on a phone in the dark. */
  async audit() {
    const { page } = this;
    assert.deepEqual(await this.violations(), []);
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize(PHONE);
    const runOnly = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"];
    assert.deepEqual(await this.violations({ runOnly }), []);
    const overflow = await page.locator("html").evaluate((e) => e.scrollWidth - e.clientWidth);
    assert.ok(overflow <= 0, `${overflow}px too wide for a phone`);
    await page.emulateMedia({ colorScheme: "light" });
    await page.setViewportSize(DESK);
  }

  async close() {
    const planted = await this.page.locator("[data-planted]").count();
    await this.page.unrouteAll({ behavior: "ignoreErrors" });
    await this.page.context().close();
    assert.deepEqual(this.faults, []);
    assert.equal(planted, 0, "a user's text became markup");
  }
}
