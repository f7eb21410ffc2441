// What the RFCs ask of a gateway, and what it owes an upstream that closes or moves.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { after, test } from "node:test";
import {
  ALICE,
  assertFresh,
  assertRefused,
  assertReplay,
  bytesOf,
  connect,
  keyed,
  readAnswer,
  startProxy,
} from "../support/proxy.js";
import { root, run, scratch, Site, unique, until } from "../support/semel.js";
import { Upstream } from "../support/upstream.js";
import { Reader } from "../support/wire.js";

const site = Site.shared();
const upstream = await Upstream.open();
const replica = await startProxy(site, upstream);
const wary = await startProxy(site, upstream, ["--proxy-trusted-peers", "::1,127.0.0.4/30"]);
const { send } = replica;
after(() => Promise.all([replica.stop(), wary.stop()]));

test("a request that is refused by its head gets the refusal in place of a 100", async () => {
  const expect = ["Expect", "100-continue"];
  for (const [more, code] of [
    [{ key: "undefined", headers: [ALICE, expect] }, "unstable_external_id"],
    [{ key: '"open', headers: [ALICE, expect] }, "invalid_idempotency_key"],
    [{ headers: [expect] }, "credential_required"],
  ]) {
    const { socket, reader } = connect(replica.proxy);
    socket.write(bytesOf(keyed("/", { ...more, body: "body" })).subarray(0, -4));
    const head = await reader.head();
    assert.match(head.firstLine, / 400 /);
    assert.equal(JSON.parse(await reader.body(head)).code, code);
    socket.destroy();
  }
});

test("a missing or malformed Host is a 400", async () => {
  const target = upstream.route();
  assertRefused(await send(Buffer.from(`GET ${target} HTTP/1.1\r\n\r\n`)), 400, "bad_request");
  for (const host of ["", "a b", "a/b", "me@a", "a:b", "a:1:2", "[::1", "::1", "a?", ":80", "\xe9"])
    assertRefused(await send({ target, host }), 400, "bad_request");
  assert.deepEqual(upstream.at(target), []);
  for (const host of ["a", "A_b.test.:80", "10.0.0.1", "[::1]", "[::1]:8", "a:"])
    assertFresh(await send({ target, host }));
  assertFresh(await send(Buffer.from(`GET ${target} HTTP/1.0\r\n\r\n`)));
});

test("only a trusted peer says how the first request was addressed", async () => {
  const claimed = { Forwarded: "host=a", "X-Forwarded-Host": "a", "X-Forwarded-Proto": "https" };
  const seenFrom = async ({ proxy }, localAddress) => {
    const target = upstream.route();
    const socket = net.connect({ port: proxy.port, host: "127.0.0.1", localAddress });
    socket.write(bytesOf({ target, headers: Object.entries(claimed) }));
    assertFresh(await readAnswer(new Reader(socket)));
    socket.destroy();
    return Object.keys(claimed).map(upstream.at(target)[0].header);
  };
  assert.deepEqual(await seenFrom(replica, "127.0.0.3"), Object.values(claimed));
  assert.deepEqual(await seenFrom(wary, "127.0.0.7"), Object.values(claimed));
  for (const address of ["127.0.0.3", "127.0.0.8"])
    assert.deepEqual(await seenFrom(wary, address), [undefined, "api.test", "http"]);
});

test("a quoted key may have parameters, and a bare one is taken whole", async () => {
  const request = keyed(upstream.route());
  const as = (key) => send({ ...request, key });
  const first = assertFresh(await send(request));
  for (const parameters of [";a", ';a=1; b="x;\\"y";*c=?0', ";d=:AA==:;e=-1.5;f=t/x"])
    assertReplay(await as(`"${request.key}"${parameters}`), first);
  for (const rest of [";", ";A=1", ";a=", ';a="x', " ;a", ', "b"', "x"])
    assertRefused(await as(`"${request.key}"${rest}`), 400, "invalid_idempotency_key");
  assertFresh(await as(`${request.key};a=1`));
});

test("a refusal's type names its place in the manual", async () => {
  const { type } = (await send(keyed("/", { headers: [] }))).problem;
  const [, page, place] = /^urn:semel:(.+)#(.+)$/.exec(type);
  const text = readFileSync(`${root}/${page}`, "utf8");
  const own = readFileSync(`${root}/service/proxy/refusals.h`, "utf8").match(/(?<= X\()\w+/g);
  assert.equal(place, "credential_required");
  for (const code of [...own, "bad_request", "in_progress", "outcome_unknown", "unavailable"])
    assert.ok(text.includes(`<a id="${code}">`), code);
});

test("a keyed request does not go to a kept connection that the API has closed", async () => {
  const { socket, reader } = connect(replica.proxy);
  for (let i = 0; i < 10; i++) {
    const request = keyed(upstream.route(), { body: "x".repeat(i % 2 ? 1e5 : 1) });
    socket.write(bytesOf(request));
    assertFresh(await readAnswer(reader));
    assert.deepEqual(
      upstream.of(request).map(({ body }) => body.length),
      [request.body.length],
    );
    await once(upstream.of(request)[0].socket.destroy(), "close");
  }
  socket.destroy();
});

/** A library under which every name has the loopback address that a file holds. */
async function resolverFrom(path) {
  const source = scratch("resolver-") + ".c";
  writeFileSync(
    source,
    `#include <dlfcn.h>
     #include <netdb.h>
     #include <stdio.h>
     #include <string.h>
     int getaddrinfo(const char *name, const char *port, const struct addrinfo *hints,
                     struct addrinfo **out) {
       char address[16] = "";
       if (name && !strcmp(name, "api.test")) {
         FILE *file = fopen("${path}", "r");
         name = fgets(address, sizeof address, file);
         fclose(file);
       }
       return ((__typeof__(getaddrinfo) *)dlsym(RTLD_NEXT, "getaddrinfo"))(name, port, hints, out);
     }`,
  );
  await run("cc", ["-D_GNU_SOURCE", "-shared", "-fPIC", "-o", `${source}.so`, source]);
  const ASAN_OPTIONS = `${process.env.ASAN_OPTIONS}:verify_asan_link_order=0`;
  return { LD_PRELOAD: `${source}.so`, ASAN_OPTIONS };
}

test("a name's new address is used within seconds, whether or not the old one lives", async (t) => {
  const servers = [];
  for (const host of ["127.0.0.2", "127.0.0.3", "127.0.0.4"]) {
    const server = http.createServer((_, response) => response.end(host));
    await once(server.listen(servers[0]?.address().port ?? 0, host), "listening");
    servers.push(server);
  }
  const hosts = scratch("hosts-");
  writeFileSync(hosts, "127.0.0.2");
  const url = `http://api.test:${servers[0].address().port}`;
  const moving = await startProxy(site, { url }, ["--loops", 1], await resolverFrom(hosts));
  t.after(() => (servers.forEach((server) => server.close()), moving.stop()));
  const reaches = (host) =>
    until(async () => (await moving.send({ target: `/${unique("")}` })).text === host, host, 20000);
  await reaches("127.0.0.2");
  writeFileSync(hosts, "127.0.0.3", { flag: "r+" });
  await reaches("127.0.0.3");
  writeFileSync(hosts, "127.0.0.4", { flag: "r+" });
  servers[1].close().closeAllConnections();
  await reaches("127.0.0.4");
});
