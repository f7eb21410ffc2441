// A request with a key is forwarded once, and its retries get that answer and no other.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { assertHas } from "../support/claims.js";
import {
  ALICE,
  assertFresh,
  assertRefused,
  assertReplay,
  bytesOf,
  connect,
  endToEnd,
  keyed,
  operator,
  settled,
  startProxy,
} from "../support/proxy.js";
import { Site, sleep, times, unique, until } from "../support/semel.js";
import { gate, inTurn, reply, Upstream } from "../support/upstream.js";
import { message, without } from "../support/wire.js";

const site = await Site.fresh();
const upstream = await Upstream.open();
const replica = await startProxy(site, upstream);
const { send } = replica;
const { inspect } = await operator(site, replica);
after(() => replica.stop());

const arrived = (request) => until(() => upstream.of(request)[0]?.body, "the request", 20000);
const typed = (type, body) => ({ headers: [ALICE, ["Content-Type", type]], body });

/** Sends the first, and then each other under its key. */
async function compare(base, { same = [], different = [], refusal = "key_reuse_different_args" }) {
  const request = keyed(upstream.route(), base);
  const first = assertFresh(await send(request));
  for (const change of different) {
    const { status, code } = await send({ ...request, ...change });
    assert.deepEqual([change, status, code], [change, 422, refusal]);
  }
  for (const change of [{}, ...same]) assertReplay(await send({ ...request, ...change }), first);
  assert.equal(upstream.of(request).length, 1);
}

test("a retry gets the first answer, header line by header line, with a fresh Date", async () => {
  const began = Date.now();
  const headers = [
    ["Set-Cookie", "a=1; Expires=Wed, 21 Oct 2037 07:28:00 GMT"],
    ["x-list", "a, b"],
    ["Set-Cookie", "b=2"],
    ["X-List", "c"],
    ["X-Empty", ""],
    ["X-Bytes", 'caf\xe9 \xc3\xa9 "\\'],
    ["Date", "Tue, 15 Nov 1994 08:12:31 GMT"],
  ];
  for (const body of ["", '{ "é": 0.10 }\n', "nul\0", "\ufeff\u2028", randomBytes(300000)])
    for (const chunked of [0, 7000]) {
      const request = keyed(upstream.route(() => reply(201, headers, body, { chunked })));
      const first = assertFresh(await send(request));
      const again = await send(request);
      assertReplay(again, first);
      assert.ok(first.body.equals(Buffer.from(body)));
      const lines = without(endToEnd(again), "via", "date", "idempotent-replayed");
      assert.deepEqual(lines, without(headers, "date"));
      assert.equal(first.header("date"), "Tue, 15 Nov 1994 08:12:31 GMT");
      assert.ok(Date.parse(again.header("date")) > began - 1000);
      assert.equal(upstream.of(request).length, 1);
    }
});

test("an upstream's own Idempotent-Replayed is not doubled", async () => {
  const request = keyed(upstream.route(() => reply(200, [["Idempotent-Replayed", "false"]])));
  await send(request);
  assert.equal((await send(request)).header("idempotent-replayed"), "true");
});

test("PUT, PATCH and DELETE take a key too, bare or quoted", async () => {
  for (const verb of ["PUT", "PATCH", "DELETE"]) await compare({ verb }, {});
  await compare({ verb: "DELETE", body: undefined }, {});
  const key = unique("key-");
  await compare({ key }, { same: [{ key: `"${key}"` }] });
});

test("the answer is committed and sealed by the time the caller has it", async () => {
  const secret = unique("secret-");
  const headers = [["X-Secret", secret]];
  const request = keyed(upstream.route(() => reply(201, headers, secret)));
  await send(request);
  assertHas(await inspect(request), {
    state: "completed",
    method: "proxy",
    actorId: "proxy",
    result: { status: 201, headers, body: secret },
  });
  const rows = JSON.stringify(await site.sql("SELECT envelope::text FROM envelope"));
  for (const text of [secret, request.key, request.target, "alice-secret"])
    for (const form of [text, Buffer.from(text).toString("hex")]) assert.ok(!rows.includes(form));

  const binary = keyed(upstream.route(() => reply(200, [], Buffer.of(0xff, 0))));
  await send(binary);
  assertHas((await inspect(binary)).result, { body: undefined, bodyBase64: "/wA=" });
});

test("final answers are kept, and a refused request may be corrected", async () => {
  for (const status of [200, 202, 204, 301, 302, 303, 402, 499, 500, 501, 505]) {
    const head = `HTTP/1.1 ${status} Any`;
    const request = keyed(upstream.route(() => message(head, [], status === 204 ? undefined : "")));
    const first = assertFresh(await send(request), status);
    assertReplay(await send(request), first);
  }
  for (const status of [307, 308, 400, 401, 403, 404, 409, 422, 429, 498]) {
    const request = keyed(upstream.route(inTurn(() => reply(status, [["Retry-After", 3]], "no"))));
    const refusal = assertFresh(await send(request), status);
    assert.deepEqual([refusal.text, refusal.header("retry-after")], ["no", "3"]);
    assertFresh(await send({ ...request, body: '{"corrected":true}' }));
  }
});

test("a concurrent retry gets a 409, and a caller that hangs up loses nothing", async () => {
  const slow = gate();
  const request = keyed(upstream.route(slow));
  const { socket } = connect(replica.proxy);
  socket.write(bytesOf(request));
  await arrived(request);
  socket.resetAndDestroy();
  assertRefused(await send(request), 409, "in_progress");
  assertRefused(await send({ ...request, body: "{}" }), 422, "key_reuse_different_args");
  await sleep(200);
  slow.open();
  const answer = await settled(replica, request);
  assert.deepEqual([answer.status, answer.header("idempotent-replayed")], [201, "true"]);
  assert.equal(upstream.of(request).length, 1);
});

test("a request that breaks off is not forwarded, and leaves its key free", async () => {
  const request = keyed(upstream.route());
  const { socket } = connect(replica.proxy);
  socket.write(bytesOf(request).subarray(0, -3));
  await sleep(100);
  socket.destroy();
  assertFresh(await send(request));
  assert.equal(upstream.of(request).length, 1);
});

test("another verb, Host, target or body gets a 422, and other headers do not count", async () => {
  const target = upstream.route();
  await compare(
    { target: `${target}?a=1&b=2` },
    {
      different: [
        { verb: "PUT" },
        { host: "other.test" },
        { target },
        { target: `${target}?a=1&b=3` },
        { target: `${target}/?a=1&b=2` },
        { body: '{"amount":1251}' },
        { body: "" },
      ],
      same: [{ chunked: 3 }, { headers: [["X-Try", "2"], ...keyed().headers] }],
    },
  );
});

const json = (body) => typed("application/json", body);

test("the order of JSON members does not count", async () => {
  await compare(json('{"a":1,"b":{"c":[1,2],"d":null}}'), {
    same: [json('{ "b": {"d":null, "c":[1,2]}, "a":1 }')],
    different: [json('{"a":1,"b":{"c":[2,1],"d":null}}'), json('{"a":1,"b":{"c":[1,2]}}')],
  });
  const patch = (body) => typed("application/merge-patch+json; charset=utf-8", body);
  await compare(patch('{"a":1,"b":2}'), { same: [patch('{"b":2,"a":1}')] });
  await compare(typed("text/plain", '{"a":1,"b":2}'), {
    different: [typed("text/plain", '{"b":2,"a":1}')],
  });
});

test("JSON bodies that differ in any value are different, even where a parser would lose it", async () => {
  for (const [one, other] of [
    ['{"id":9007199254740993}', '{"id":9007199254740992}'],
    ['{"id":123456789012345678901234567890}', '{"id":123456789012345678901234567891}'],
    ['{"a":1,"a":2}', '{"a":3,"a":2}'],
    ['{"a":"x\\u0000y"}', '{"a":"x\\u0000z"}'],
    ['{"idempotencyKey":"a"}', '{"idempotencyKey":"b"}'],
    ['{"broken":', '{"broken": 1'],
    ["{} 1", "{} 2"],
    ['{"amount":0.10000000000000000001}', '{"amount":0.10000000000000000002}'],
  ])
    await compare(json(one), { different: [json(other)] });
});

test("a multipart boundary does not count, and the parts do", async () => {
  const form = (boundary, values, parameter = boundary) => {
    const part = (value) =>
      `--${boundary}\r\nContent-Disposition: form-data; name="f"\r\n\r\n${value}\r\n`;
    const body = `${values.map(part).join("")}--${boundary}--\r\n`;
    return typed(`multipart/form-data; boundary=${parameter}`, body);
  };
  await compare(form("AAA", ["x AAA", "y\0"]), {
    same: [form("longer-one", ["x AAA", "y\0"]), form("a:b", ["x AAA", "y\0"], '"a:b"')],
    different: [
      form("BBB", ["x BBB", "y\0"]),
      form("BBB", ["y\0", "x AAA"]),
      form("BBB", ["x AAAy\0"]),
    ],
  });
});

test("other credentials get neither the answer nor a second run", async () => {
  for (const name of ["Authorization", "Cookie", "X-Api-Key"]) {
    const as = (...values) => ({ headers: values.map((value) => [name, value]) });
    await compare(as("alice"), {
      same: [{ headers: [[name.toLowerCase(), "alice"]] }],
      different: [as("bob"), as("ALICE"), as("alice", "bob"), as("bob", "alice")],
      refusal: "credentials_changed",
    });
  }
  await compare(
    { headers: [["Cookie", "a"]] },
    {
      different: [{ headers: [["X-Api-Key", "a"]] }, { headers: [["Cookie", "a"], ALICE] }],
      refusal: "credentials_changed",
    },
  );
});

test("a key without any known credential gets a 400 that names the settings", async () => {
  for (const headers of [[], [["X-Session", "s"]], [["Authorization", ""]]]) {
    const request = keyed(upstream.route(), { headers });
    const { detail } = assertRefused(await send(request), 400, "credential_required");
    for (const flag of ["credential-headers", "actor-header", "allow-anonymous"])
      assert.ok(detail.includes(`--proxy-${flag}`), detail);
    assert.deepEqual(upstream.of(request), []);
  }
});

test("a key that is no key gets a 400", async () => {
  const target = upstream.route();
  for (const key of ["undefined", '"null"', "[object Object]", "{{uuid}}", "0x12568db80"])
    assertRefused(await send(keyed(target, { key })), 400, "unstable_external_id");
  for (const more of [
    { key: "k".repeat(256) },
    { key: "\xff\xfe" },
    { headers: [ALICE, ["Idempotency-Key", "second"]] },
  ])
    assertRefused(await send(keyed(target, more)), 400, "invalid_idempotency_key");
  assert.equal((await send(keyed(target, { key: "" }))).status, 400);
  assert.deepEqual(upstream.at(target), []);
  assertFresh(await send(keyed(target, { key: "k".repeat(255) })));
});

test("a body of 32 MiB is taken, and one byte more gets a 413", async () => {
  const [target, limit] = [upstream.route(), 32 << 20];
  const announced = keyed(target, { body: undefined });
  announced.headers.push(["Content-Length", limit + 1]);
  assertRefused(await send(announced), 413, "too_large");
  const unannounced = keyed(target, { body: Buffer.alloc(limit + 1), chunked: 1 << 20 });
  assertRefused(await send(unannounced), 413, "too_large");
  assert.deepEqual(upstream.at(target), []);
  const body = Buffer.alloc(limit, "large");
  assertFresh(await send({ ...announced, ...typed("application/octet-stream", body) }));
  assert.ok(upstream.at(target)[0].body.equals(body));
});

test("an answer over the result cap reaches the first caller whole, and retries get a 410", async () => {
  for (const [size, chunked] of [
    [(1 << 20) + 1, 0],
    [40 << 20, 50000],
  ]) {
    const body = Buffer.alloc(size, unique("large-"));
    const request = keyed(upstream.route(() => reply(202, [], body, { chunked })));
    assert.ok(assertFresh(await send(request), 202).body.equals(body));
    const problem = assertRefused(await send(request), 410, "result_omitted");
    assert.equal(problem.firstStatus, 202);
    assert.equal(upstream.of(request).length, 1);
  }
});

test("a body as large as the cap is replayed, though it grows when it is encoded", async () => {
  const body = randomBytes(1 << 20);
  const request = keyed(upstream.route(() => reply(201, [], body)));
  const first = assertFresh(await send(request));
  assert.ok(first.body.equals(body));
  assertReplay(await send(request), first);
});

test("64 callers at once on two replicas make one arrival for each key", async (t) => {
  const second = await startProxy(site, upstream);
  t.after(() => second.stop());
  for (let round = 0; round < 8; round++) {
    const request = keyed(upstream.route());
    const answers = await Promise.all(times(64, (i) => [replica, second][i % 2].send(request)));
    const firsts = answers.filter(({ code, header }) => !code && !header("idempotent-replayed"));
    assert.equal(firsts.length, 1);
    for (const answer of answers.filter((each) => each !== firsts[0]))
      if (answer.code) assertRefused(answer, 409, "in_progress");
      else assertReplay(answer, firsts[0]);
    assert.equal(upstream.of(request).length, 1);
  }
});

test("traffic has its own metrics, and the log has no path, key or header value", async (t) => {
  const fresh = await startProxy(site, upstream);
  t.after(() => fresh.stop());
  const request = keyed(upstream.route(() => reply(201, [["X-Out", "header-secret"]])));
  const requests = [request, request, { ...request, body: "{}" }, { target: request.target }];
  for (const each of requests) await fresh.send(each);
  await until(() => fresh.readLog().match(/"status":\d+/g)?.length === 4, "the log", 20000);
  const { text } = await (await operator(site, fresh)).call("GET", "/metrics");
  for (const name of ["requests_total", "request_duration_seconds_count"]) {
    const counted = new RegExp(`(?<=^semel_proxy_${name}\\{outcome="\\w+"\\} )[1-9]\\d*$`, "gm");
    assert.deepEqual(text.match(counted), ["1", "1", "1", "1"], name);
  }
  for (const output of [replica.readLog(), fresh.readLog(), text])
    assert.doesNotMatch(output, /path-|key-[0-9a-f]{12}|-secret|api\.test/);
});

test("an answer outlives a key rotation, and is wiped by an erasure", async (t) => {
  const own = await Site.fresh();
  const request = keyed(upstream.route());
  const old = await startProxy(own, upstream);
  const first = await old.send(request);
  await old.stop();
  await own.semel("keys", "activate", await own.semel("keys", "add"));
  await own.semel("reseal");
  await own.semel("keys", "retire", own.firstKey);
  const rotated = await startProxy(own, upstream);
  t.after(() => rotated.stop());
  assertReplay(await rotated.send(request), first);
  const erasure = await (await operator(own, rotated)).call("DELETE", "/account?claims=true");
  assert.equal(erasure.status, 200);
  assertRefused(await rotated.send(request), 410, "erased");
  assert.equal(upstream.of(request).length, 1);
});
