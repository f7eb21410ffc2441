// Signing in at the app's own provider: on Semel's port, from an MCP host, and through the proxy.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { after, before, describe, test } from "node:test";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { AUDIENCE, Issuer, newKey, REDIRECT } from "../support/issuer.js";
import { assertFresh, assertRefused, assertReplay, keyed, startProxy } from "../support/proxy.js";
import { client, Site, sleep, times, unique } from "../support/semel.js";
import { Upstream } from "../support/upstream.js";

const site = Site.shared();
const self = async (replica, token) => {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(`${replica.url}/tokens/self`, { headers });
  return { status: response.status, ...(await response.json()) };
};

async function start(t, ...flags) {
  const issuer = await Issuer.open();
  const replica = await site.serve(...issuer.flags(site.tenant), ...flags);
  t.after(async () => (await replica.stop(), issuer.close()));
  return { issuer, replica };
}

describe("signing in", { concurrency: true }, () => {
  let issuer, replica;
  before(async () => {
    issuer = await Issuer.open();
    replica = await site.serve(...issuer.flags(site.tenant, `${AUDIENCE},app`));
  });
  after(async () => (await replica.stop(), issuer.close()));

  test("the subject is the actor, history names it, and the log does not", async () => {
    const person = unique("person-");
    const { access_token: token } = await issuer.signIn(person);
    const { data } = await self(replica, token);
    assert.deepEqual([data.actorId, data.scopes], [person, ["write", "read"]]);
    const call = client(replica, token, person);
    const made = await call("POST", "/medications", { name: "Metformin", externalId: "med-1" });
    const { versions } = (await call("GET", `/medications/${made.data.record.id}/history`)).data;
    assert.equal(versions[0].byName, person);
    assert.equal((await call("DELETE", "/account")).status, 403);
    assert.equal((await client(replica, token, "bob")("GET", "/medications")).status, 403);
    for (const secret of [person, token.split(".")[2]])
      assert.ok(!replica.readLog().includes(secret));
  });

  test("each bad token gets a 401 that says why", async () => {
    const good = issuer.forge();
    const [head, , signature] = good.split(".");
    const bad = {
      unsigned: [issuer.forge({}, { alg: "none" }), /algorithm/],
      "the public key as a secret": [issuer.forge({}, { alg: "HS256" }), /algorithm/],
      expired: [issuer.forge({ exp: Date.now() / 1000 - 1 }), /expired/],
      "no expiry": [issuer.forge({ exp: undefined }), /expir/],
      "not yet valid": [issuer.forge({ nbf: Date.now() / 1000 + 600 }), /not valid yet/],
      "another audience": [
        (await issuer.signIn("a", "https://b.example")).access_token,
        /audience/,
      ],
      "no audience": [issuer.forge({ aud: undefined }), /audience/],
      "another issuer": [issuer.forge({ iss: `${issuer.url}/` }), /another issuer/],
      "an ID token": [(await issuer.signIn("alice")).id_token, /no access token/],
      "a logout token": [issuer.forge({ scope: "a" }, { typ: "logout+jwt" }), /no access token/],
      "a changed subject": [
        `${head}.${issuer.forge({ sub: "b" }).split(".")[1]}.${signature}`,
        /signed/,
      ],
      "a key of its own": [issuer.forge({}, { kid: issuer.keys[0].jwk.kid }, newKey()), /signed/],
      "another type of key": [
        issuer.forge({}, { kid: issuer.keys[0].jwk.kid }, newKey("ec")),
        /signed/,
      ],
      "a critical header": [issuer.forge({}, { crit: ["x"], x: 1 }), /no signed JWT/],
      "no subject": [issuer.forge({ sub: "" }), /subject/],
      "a subject with a NUL": [issuer.forge({ sub: "alice\0b" }), /subject|no signed JWT/],
      "two parts": [`${head}.${head}`, /no signed JWT/],
      "four parts": [`${good}.${head}`, /no signed JWT/],
    };
    for (const [what, [token, reason]] of Object.entries(bad)) {
      const { status, error } = await self(replica, token);
      assert.equal(status, 401, what);
      assert.match(error, reason, what);
    }
    const untyped = issuer.forge({ aud: ["x", AUDIENCE], scope: "openid" }, { typ: "JWT" });
    for (const token of [good, untyped]) assert.equal((await self(replica, token)).status, 200);
  });

  test("a key that names its algorithm signs with no other", async (t) => {
    const { issuer, replica } = await start(t);
    const key = newKey();
    key.jwk.alg = "RS256";
    issuer.keys.push(key);
    issuer.publish();
    assert.equal((await self(replica, issuer.forge({}, {}, key))).status, 200);
    assert.equal((await self(replica, issuer.forge({}, { alg: "RS384" }, key))).status, 401);
    assert.equal((await self(replica, issuer.forge({}, { alg: "RS384" }))).status, 200);
  });

  test("keys rotate, unknown ones cause few fetches, and an outage stops no known one", async (t) => {
    const { issuer, replica } = await start(t);
    const [old, next, stray] = [issuer.keys[0], newKey("ec"), newKey("ec")];
    assert.equal((await self(replica, issuer.forge())).status, 200);
    issuer.keys = [next, newKey()];
    issuer.publish();
    assert.equal((await self(replica, issuer.forge())).status, 200);
    const [fetches, began] = [issuer.keyFetches, Date.now()];
    const strays = times(40, (index) => issuer.forge({}, { kid: `k${index}` }, stray));
    for (const { status } of await Promise.all(
      [...strays, issuer.forge({}, {}, old)].map((token) => self(replica, token)),
    ))
      assert.equal(status, 401);
    assert.ok(issuer.keyFetches - fetches <= 1 + (Date.now() - began) / 3000);
    issuer.isDown = true;
    assert.equal((await self(replica, issuer.forge({}, {}, stray))).status, 503);
    assert.equal((await self(replica, issuer.forge())).status, 200);
  });

  test("an erasure ends earlier tokens, and a subject has a bound token's rate", async (t) => {
    const { issuer, replica } = await start(
      t,
      "--oidc-scopes",
      "read,account",
      "--rate-limit",
      "1",
    );
    const sub = unique("person-");
    const call = client(replica, issuer.forge({ sub }), sub);
    assert.equal((await call("DELETE", "/account")).status, 200);
    assert.equal((await call("GET", "/intakes")).status, 401);
    assert.equal((await self(replica, issuer.forge({ sub, iat: undefined }))).status, 401);
    await sleep(5);
    const refreshed = times(60, (jti) => client(replica, issuer.forge({ sub, jti }), sub));
    const answers = await Promise.all(refreshed.map((later) => later("GET", "/intakes")));
    assert.deepEqual(new Set(answers.map(({ status }) => status)), new Set([200, 429]));
  });

  test("an MCP host signs in by itself", async (t) => {
    const probe = net.createServer();
    await once(probe.listen(0, "127.0.0.1"), "listening");
    const address = `127.0.0.1:${probe.address().port}`;
    await once(probe.close(), "close");
    const own = await site.serve(
      "--listen",
      address,
      ...issuer.flags(site.tenant, `http://${address}`),
    );
    t.after(() => own.stop());
    const kept = {};
    const authProvider = {
      redirectUrl: REDIRECT,
      clientMetadata: {
        redirect_uris: [REDIRECT],
        token_endpoint_auth_method: "none",
        scope: "openid",
      },
      clientInformation: () => kept.client,
      saveClientInformation: (client) => void (kept.client = client),
      tokens: () => kept.tokens,
      saveTokens: (tokens) => void (kept.tokens = tokens),
      codeVerifier: () => kept.verifier,
      saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
      redirectToAuthorization: async (url) =>
        void (kept.code = await issuer.authorize(url, "maria")),
    };
    const open = () =>
      new StreamableHTTPClientTransport(new URL(`${own.url}/mcp`), { authProvider });
    const [first, host] = [open(), new Client({ name: "host", version: "1" })];
    await assert.rejects(
      new Client({ name: "host", version: "1" }).connect(first),
      UnauthorizedError,
    );
    await first.finishAuth(kept.code);
    await host.connect(open());
    const listed = await host.callTool({ name: "list_doses", arguments: {} });
    await host.close();
    assert.deepEqual(listed.structuredContent.records, []);
  });

  test("through the proxy a key is its subject's", async (t) => {
    const upstream = await Upstream.open();
    const flags = ["--proxy-oidc-issuer", issuer.url, "--proxy-oidc-audience", AUDIENCE];
    const proxy = await startProxy(site, upstream, flags);
    t.after(async () => (await proxy.stop(), upstream.close()));
    const path = upstream.route();
    const order = (token) =>
      proxy.send(
        keyed(path, {
          key: "order-1",
          headers: token ? [["Authorization", `Bearer ${token}`]] : [],
        }),
      );
    const first = assertFresh(await order(issuer.forge()));
    assertReplay(await order(issuer.forge({ jti: "refreshed" })), first);
    assertFresh(await order(issuer.forge({ sub: "bob" })));
    for (const token of [
      undefined,
      "opaque",
      issuer.forge({}, { alg: "none" }),
      issuer.forge({ exp: 1 }),
    ])
      assertRefused(await order(token), 401, "unauthorized");
    assert.equal(upstream.at(path).length, 2);
  });

  test("settings that would be unsafe are refused", async () => {
    const refusals = [
      [["--oidc-issuer", "https://id.example", "--oidc-tenant", "t"], /go together/],
      [[...issuer.flags("t"), "--oidc-issuer", "http://id.example"], /https/],
      [[...issuer.flags("t"), "--oidc-scopes", "read,gc"], /--oidc-scopes/],
    ];
    for (const [flags, message] of refusals)
      assert.match(
        (await site.attemptFor(60000, "serve", "--listen", "127.0.0.1:0", ...flags)).stderr,
        message,
      );
  });
});
