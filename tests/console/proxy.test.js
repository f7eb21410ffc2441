// A page on another origin calls an API through the proxy.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { keyed, operator, startProxy } from "../support/proxy.js";
import { Site, times, unique } from "../support/semel.js";
import { hangUp, inTurn, reply, Upstream } from "../support/upstream.js";
import { launchBrowser } from "./browser.js";

const site = Site.shared();
const upstream = await Upstream.open();
const replica = await startProxy(site, upstream, ["--proxy-key-json", "/id"]);
const browser = await launchBrowser();
after(() => Promise.all([browser.close(), replica.stop()]));

async function openPage() {
  const server = http.createServer((_, response) => response.end("a page"));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const [page, origin] = [await browser.newPage(), `http://127.0.0.1:${server.address().port}`];
  await page.goto(origin);
  const post = (
    target,
    key,
    body = "{}",
    headers = { Authorization: "a", "Idempotency-Key": key },
  ) =>
    page.evaluate(
      async ([url, options]) => {
        const answer = await fetch(url, options).catch(() => undefined);
        if (!answer) return "Failed to fetch";
        const [replayed, later] = ["idempotent-replayed", "retry-after"].map((name) =>
          answer.headers.get(name),
        );
        return { status: answer.status, text: await answer.text(), replayed, later };
      },
      [replica.proxy.url + target, { method: "POST", credentials: "include", headers, body }],
    );
  return { origin, post, page };
}

const [shop, admin, stranger] = await Promise.all(times(3, openPage));

/** An API that allows two of the pages, as CORS middleware does. */
function route(handler = (cors) => reply(201, cors, unique("order-"))) {
  return upstream.route((arrival) => {
    const origin = arrival.header("origin");
    const allowed = Object.entries({
      "Access-Control-Allow-Origin": origin,
      "Access-Control-Allow-Credentials": "true",
      "Access-Control-Allow-Headers": "Authorization, Idempotency-Key",
    });
    const cors = [shop.origin, admin.origin].includes(origin) ? allowed : [];
    return arrival.verb === "OPTIONS" ? reply(200, cors) : handler(cors, arrival);
  });
}

const codeOf = ({ status, text }) => [status, JSON.parse(text).code];

test("a page reads a replay and knows it for one, also from another allowed origin", async () => {
  const target = route((cors) =>
    reply(201, [...cors, ["Content-Encoding", "gzip"]], gzipSync("a")),
  );
  const key = unique("key-");
  const first = await shop.post(target, key);
  assert.deepEqual(first, { status: 201, text: "a", replayed: null, later: null });
  for (const { post } of [shop, admin])
    assert.deepEqual(await post(target, key), { ...first, replayed: "true" });
  assert.equal(await stranger.post(target, key), "Failed to fetch");
});

test("a page reads each of Semel's refusals, and what an operator resolved", async () => {
  const [target, key] = [route((_, arrival) => hangUp(arrival)), unique("key-")];
  assert.deepEqual(codeOf(await shop.post(target, key)), [502, "upstream_failed"]);
  assert.deepEqual(codeOf(await shop.post(target, key)), [409, "outcome_unknown"]);
  assert.deepEqual(codeOf(await shop.post(target, key, "[]")), [422, "key_reuse_different_args"]);
  assert.deepEqual(codeOf(await shop.post(target, "undefined")), [400, "unstable_external_id"]);
  const result = { status: 201, body: "found" };
  await (await operator(site, replica)).resolve({ key }, { outcome: "done", result });
  const resolved = await shop.post(target, key);
  assert.deepEqual([resolved.text, resolved.replayed], ["found", "true"]);
});

test("a page is told when to try a busy key again", async () => {
  const key = unique("key-");
  let busy;
  const target = route(async (cors) => ((busy = await admin.post(target, key)), reply(201, cors)));
  assert.equal((await shop.post(target, key)).status, 201);
  assert.deepEqual([...codeOf(busy), busy.later], [409, "in_progress", "1"]);
});

test("a request that needs no preflight opens nothing to a stranger's page", async () => {
  await Promise.all([shop, stranger].map(({ page }) => page.evaluate('document.cookie = "s=a"')));
  const [target, body] = [route(), JSON.stringify({ id: unique("key-") })];
  assert.equal((await shop.post(target, "", body, {})).status, 201);
  assert.equal((await shop.post(target, "", body, {})).replayed, "true");
  for (const each of [body, '{"id":"undefined"}'])
    assert.equal(await stranger.post(target, "", each, {}), "Failed to fetch");
});

test("an answer that the API closed to pages stays closed, after a resolve too", async () => {
  const request = keyed(upstream.route(inTurn(hangUp)));
  request.headers.push(["Origin", shop.origin]);
  await replica.send(request);
  await (await operator(site, replica)).resolve(request, { outcome: "not_done" });
  await replica.send(request);
  const { header } = await replica.send(request);
  assert.deepEqual(["idempotent-replayed", "access-control-allow-origin"].map(header), [
    "true",
    undefined,
  ]);
});
