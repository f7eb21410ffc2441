// Odd requests and answers look the same directly and through the proxy. SEED picks other ones.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { ALICE, assertReplay, endToEnd, send, startProxy } from "../support/proxy.js";
import { long, seeded, Site, times, unique } from "../support/semel.js";
import { reply, Upstream } from "../support/upstream.js";
import { without } from "../support/wire.js";

const SEED = Number(process.env.SEED ?? 15);
const CASES = long ? 5000 : 250;
const upstream = await Upstream.open();
const replica = await startProxy(Site.shared(), upstream);
after(() => replica.stop());

const TARGET_PARTS = [
  ..."/ / // /. /.. /../ ? ? & = ; : @ + * ~ ! $ ' ( , \\ | ^ ` { } [ ] < \" #".split(" "),
  ..."% %2 %zz %00 %2F %2f %2e%2e %20 %0d%0a %C3%A9 %ff a Z 0 \xc3\xa9 \xff \x80".split(" "),
];
const NAMES = [
  ..."Accept accept-encoding Content-Type Content-Encoding Cookie Set-Cookie User-Agent".split(" "),
  ..."Range If-None-Match Referer Origin Location Cache-Control WWW-Authenticate".split(" "),
  ..."X-A x-a X_A x.a 1 !#$%&'*+-.^_`|~".split(" "),
];
const VALUE_PARTS = [...'a Z 0 , ; = : " \\ % %00 * / gzip \xe9 \xc3\xa9'.split(" "), " ", "\t"];
const MEDIA = [
  "application/json",
  "application/x-www-form-urlencoded",
  "multipart/form-data; boundary=b",
  "multipart/form-data",
];
const BODY_PARTS = ["\0", "\r\n", "0\r\n\r\n", "--b", "--b--", '{"b":1.0, "a":1e2}', "a=%zz&", "é"];
const VERBS = ["GET", "HEAD", "OPTIONS", "POST", "POST", "PUT", "PATCH", "DELETE", "M-SEARCH"];

function generate(random) {
  const below = (limit) => Math.floor(random() * limit);
  const pick = (choices) => choices[below(choices.length)];
  const join = (parts, most) => times(below(most), () => pick(parts)).join("");
  const header = () => [pick(NAMES), join(VALUE_PARTS, 6).trim()];
  // libmicrohttpd 0.9.75 refuses a cookie whose value is a lone quote.
  const isTaken = ([name, value]) => name !== "Cookie" || !/= *"$/.test(value);
  const headers = () => times(below(7), header).filter(isTaken);
  const bytes = (most) => Buffer.from(times(below(most), () => below(256)));
  const body = () => pick([() => join(BODY_PARTS, 5), () => bytes(40), () => bytes(70000)])();
  const chunked = () => pick([0, 0, 100 + below(5000)]);
  const verb = pick(VERBS);
  const request = {
    verb,
    target: verb === "OPTIONS" && random() < 0.2 ? "*" : `/${join(TARGET_PARTS, 10)}`,
    host: pick(["api.test", "API.test:80", "[::1]:8080"]),
    headers: [ALICE, ...(random() < 0.5 ? [["Content-Type", pick(MEDIA)]] : []), ...headers()],
    body: verb === "HEAD" || random() < 0.25 ? undefined : body(),
    chunked: chunked(),
  };
  const status = pick([200, 201, 206, 299, 303, 402, 500]);
  // libmicrohttpd before 1.0 cannot send a tab in a value.
  const lines = headers().map(([name, value]) => [name, value.replaceAll("\t", " ")]);
  const answer = reply(status, lines, verb === "HEAD" ? "" : body(), {
    chunked: verb === "HEAD" ? 0 : chunked(),
  });
  return { request, answer };
}

const ADDED = ["via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"];

/** What each end saw of one exchange. */
async function exchange(server, request) {
  const answer = await send(server, request);
  const arrivals = upstream.arrivals.splice(0).map((arrival) => ({
    firstLine: arrival.firstLine,
    headers: without(endToEnd(arrival), ...ADDED),
    body: arrival.body?.toString("base64"),
  }));
  const headers = answer.headers && without(endToEnd(answer), "via", "date");
  const seen = { arrivals, status: answer.status, headers, body: answer.body?.toString("base64") };
  return { answer, seen };
}

for (const withKey of [false, true])
  test(`both ends see the same through the proxy, ${withKey ? "with" : "without"} a key`, async () => {
    for (let number = 0; number < CASES; number++) {
      const { request, answer } = generate(seeded(SEED * 100000 + number));
      if (withKey) request.key = unique("key-");
      upstream.fallback = () => answer;
      const direct = await exchange(upstream, request);
      const proxied = await exchange(replica.proxy, request);
      assert.equal(direct.seen.arrivals.length, 1);
      const which = { seed: SEED, number };
      assert.deepEqual({ which, ...proxied.seen }, { which, ...direct.seen });
      if (!withKey || ["GET", "HEAD", "OPTIONS"].includes(request.verb)) continue;
      const again = await exchange(replica.proxy, request);
      assertReplay(again.answer, proxied.answer);
      assert.deepEqual(again.seen.arrivals, []);
    }
  });
