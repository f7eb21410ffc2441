// On default settings, no answer of the API and no change of credentials makes it act twice.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { assertHas } from "../support/claims.js";
import {
  assertFresh,
  assertRefused,
  assertReplay,
  keyed,
  operator,
  settled,
  startProxy,
} from "../support/proxy.js";
import { Site, times, until } from "../support/semel.js";
import { hangUp, inTurn, receipt, reply, Upstream } from "../support/upstream.js";

const site = Site.shared();
const upstream = await Upstream.open();
const replica = await startProxy(site, upstream);
const hasty = await startProxy(site, upstream, ["--proxy-max-call-ms", 400]);
const { send } = replica;
const { inspect, resolve } = await operator(site, replica);
after(() => Promise.all([replica.stop(), hasty.stop()]));

const answering = (status) => keyed(upstream.route(inTurn(() => reply(status, [], "no"))));
const corrected = (request) => ({ ...request, body: '{"amount":1251}' });
const refreshed = (request) => ({
  ...request,
  headers: [["Authorization", "Bearer refreshed"], ...request.headers.slice(1)],
});

test("only the statuses that invite the same request again let it through", async () => {
  for (const status of [307, 308, 401, 407, 421, 425, 429]) {
    const request = answering(status);
    assertFresh(await send(request), status);
    assertFresh(await send(refreshed(request)));
  }
});

test("any other 4xx is replayed, and gives way to a corrected request", async () => {
  for (const status of [400, 403, 404, 409, 412, 422, 499]) {
    const request = answering(status);
    const refusal = assertFresh(await send(request), status);
    assertReplay(await send(request), refusal);
    assertRefused(await send(refreshed(request)), 422, "credentials_changed");
    const first = assertFresh(await send(corrected(request)));
    assertReplay(await send(corrected(request)), first);
    assertRefused(await send(request), 422, "key_reuse_different_args");
    assert.equal(upstream.of(request).length, 2);
  }
});

test("a 402, a success and a 500 give way to nothing", async () => {
  for (const status of [402, 200, 303, 500]) {
    const request = answering(status);
    assertFresh(await send(request), status);
    assertRefused(await send(corrected(request)), 422, "key_reuse_different_args");
    assert.equal(upstream.of(request).length, 1);
  }
});

test("retries and corrections that race on two replicas reach the API once each", async () => {
  for (let round = 0; round < 8; round++) {
    const request = answering(409);
    assertFresh(await send(request), 409);
    const racers = times(24, (i) =>
      [replica, hasty][i % 2].send(i % 3 ? request : corrected(request)),
    );
    await Promise.all(racers);
    await settled(replica, corrected(request));
    const bodies = upstream.of(request).map(({ body }) => String(body));
    assert.deepEqual(bodies, [request.body, corrected(request).body]);
  }
});

test("an unknown outcome says why, to the retry and to the operator", async () => {
  for (const [handler, error] of [
    ...[408, 502, 503, 504].map((status) => [() => reply(status), `answered ${status}`]),
    [hangUp, "broke"],
  ]) {
    const request = keyed(upstream.route(inTurn(handler)));
    await send(request);
    const problem = assertRefused(await send(request), 409, "outcome_unknown");
    for (const told of [problem, await inspect(request)]) {
      assert.equal(told.cause, "failed");
      assert.match(told.error, new RegExp(error));
    }
    assertRefused(await send(corrected(request)), 422, "key_reuse_different_args");
    assert.equal(upstream.of(request).length, 1);
  }
});

/** Sends that much of an answer, and then those bytes again and again. */
const dripping =
  (opening, drip) =>
  ({ socket }) => {
    const timer = setInterval(() => socket.write(drip), 50);
    socket.on("close", () => clearInterval(timer)).on("end", () => clearInterval(timer));
    return opening;
  };
const KEEP_ALIVES = [
  dripping("", "HTTP/1.1 102 Processing\r\n\r\n"),
  dripping("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "1\r\n \r\n"),
];

test("an API that only sends keep-alives loses the key to an operator", async () => {
  for (const handler of KEEP_ALIVES) {
    const request = keyed(upstream.route(inTurn(handler, receipt)));
    assertRefused(await hasty.send(request), 504, "upstream_timeout");
    const problem = assertRefused(await send(request), 409, "outcome_unknown");
    assert.match(problem.error, /--proxy-max-call-ms/);
    assert.equal((await resolve(request, { outcome: "not_done" })).status, 200);
    assertFresh(await send(request));
  }
});

test("such an API does not keep a replica from stopping", async () => {
  const stopping = await startProxy(site, upstream, ["--proxy-max-call-ms", 400]);
  const request = keyed(upstream.route(KEEP_ALIVES[1]));
  const answer = stopping.send(request);
  await until(() => upstream.of(request).length, "the request");
  await stopping.stop();
  assertRefused(await answer, 504, "upstream_timeout");
  assertHas(await inspect(request), { state: "outcome_unknown" });
});

test("a refreshed token is told not to take a new key, whatever became of the first try", async () => {
  for (const handler of [receipt, hangUp]) {
    const request = keyed(upstream.route(handler));
    await send(request);
    const { detail } = assertRefused(await send(refreshed(request)), 422, "credentials_changed");
    assert.match(detail, /already received.*must not be sent again under a new key/);
    assertRefused(await send(refreshed(corrected(request))), 422, "key_reuse_different_args");
    assert.equal(upstream.of(request).length, 1);
  }
});

test("a missing value joined to a prefix is no key", async () => {
  const request = keyed(upstream.route(), { key: "order-undefined" });
  assertRefused(await send(request), 400, "unstable_external_id");
});
