// A real OpenID Connect provider on loopback, and a browser's part in signing in at it.
import assert from "node:assert/strict";
import { createHash, createHmac, createPublicKey, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import Provider from "oidc-provider";
import { unique } from "./semel.js";

export const AUDIENCE = "https://semel.example";
export const REDIRECT = "http://127.0.0.1/callback";
const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

export function newKey(type = "rsa") {
  const options = type === "rsa" ? { modulusLength: 2048 } : { namedCurve: "P-256" };
  const { privateKey } = generateKeyPairSync(type, options);
  const jwk = { ...privateKey.export({ format: "jwk" }), kid: unique("key-"), use: "sig" };
  return { privateKey, jwk, alg: type === "rsa" ? "RS256" : "ES256" };
}

export class Issuer {
  keys = [newKey()];
  keyFetches = 0;
  isDown = false;

  static async open() {
    const issuer = new Issuer();
    issuer.server = http.createServer((request, response) => issuer.#serve(request, response));
    await once(issuer.server.listen(0, "127.0.0.1"), "listening");
    issuer.url = `http://127.0.0.1:${issuer.server.address().port}`;
    issuer.publish();
    return issuer;
  }

  /** Starts the provider anew, with `keys`. */
  publish() {
    const minutes = (count) => () => count * 60;
    const lives = ["AccessToken", "IdToken", "Grant", "Interaction", "Session"];
    const client = { client_id: "app", token_endpoint_auth_method: "none" };
    this.handle = new Provider(this.url, {
      clients: [{ ...client, redirect_uris: [REDIRECT] }],
      jwks: { keys: this.keys.map(({ jwk }) => jwk) },
      cookies: { keys: ["test"] },
      ttl: Object.fromEntries(lives.map((name) => [name, minutes(20)])),
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
      interactions: { url: (_, { uid }) => `/login/${uid}` },
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: true },
        resourceIndicators: {
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: "", accessTokenFormat: "jwt" }),
        },
      },
    });
  }

  async #serve(request, response) {
    if (this.isDown) return void response.destroy();
    this.keyFetches += request.url === "/jwks";
    if (!request.url.startsWith("/login/")) return void this.handle.callback()(request, response);
    const { params } = await this.handle.interactionDetails(request, response);
    const accountId = request.headers["x-person"];
    const grant = new this.handle.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope("openid");
    grant.addResourceScope(params.resource, "doses");
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await this.handle.interactionFinished(request, response, result);
  }

  /** Follows the redirects from an authorization URL, as that person. Resolves to the code. */
  async authorize(url, person) {
    const cookies = [];
    while (!String(url).startsWith(REDIRECT)) {
      const headers = { cookie: cookies.join("; "), "x-person": person };
      const response = await fetch(url, { redirect: "manual", headers });
      assert.ok(response.headers.has("location"), await response.text());
      cookies.unshift(...response.headers.getSetCookie().map((line) => line.split(";")[0]));
      url = new URL(response.headers.get("location"), url);
    }
    assert.ok(url.searchParams.has("code"), url.href);
    return url.searchParams.get("code");
  }

  /** Resolves to the provider's `access_token` and `id_token`. */
  async signIn(person, resource = AUDIENCE) {
    const code_verifier = unique("verifier-").repeat(3);
    const common = { client_id: "app", redirect_uri: REDIRECT, resource };
    const query = new URLSearchParams({
      ...common,
      response_type: "code",
      scope: "openid",
      code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
      code_challenge_method: "S256",
    });
    const code = await this.authorize(`${this.url}/auth?${query}`, person);
    const body = new URLSearchParams({
      ...common,
      grant_type: "authorization_code",
      code,
      code_verifier,
    });
    return (await fetch(`${this.url}/token`, { method: "POST", body })).json();
  }

  /** A token that the provider would not make. */
  forge(claims, header, { privateKey, jwk, alg } = this.keys[0]) {
    const now = Date.now() / 1000;
    const head = { alg, kid: jwk.kid, typ: "at+jwt", ...header };
    const usual = { iss: this.url, aud: AUDIENCE, sub: "alice", iat: now, exp: now + 600 };
    const text = `${encode(head)}.${encode({ ...usual, ...claims })}`;
    if (head.alg === "none") return `${text}.`;
    const asSecret = createPublicKey(privateKey).export({ type: "spki", format: "pem" });
    const signature =
      head.alg === "HS256"
        ? createHmac("sha256", asSecret).update(text).digest()
        : sign(`sha${head.alg.slice(2)}`, Buffer.from(text), {
            key: privateKey,
            dsaEncoding: "ieee-p1363",
          });
    return `${text}.${signature.toString("base64url")}`;
  }

  flags = (tenant, audience = AUDIENCE) => [
    ...["--oidc-issuer", this.url, "--oidc-audience", audience, "--oidc-tenant", tenant],
  ];

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }
}
