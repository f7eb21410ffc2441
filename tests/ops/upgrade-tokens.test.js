// Stored tokens keep their scopes and their limits.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { buildRelease, testAcrossUpgrade } from "../support/release.js";
import { get } from "../support/requests.js";
import { ALL_SCOPES, binary, client, launch, scratch } from "../support/semel.js";

const SCOPES = `${ALL_SCOPES},claims`;
const FAR = "2099-01-01T00:00:00.000Z";
const mint = async (call, terms) =>
  (await call("POST", "/tokens", { scopes: ["idempotency"], ...terms })).data;

testAcrossUpgrade("0.2.0", {
  async "the scope `claims` stays, alone or among others"({ released, upgrade }) {
    const [alone, among] = [await released.token("claims"), await released.token(SCOPES)];
    const { current } = await upgrade();
    const statuses = async (token) => [
      (await current("alice", token)("GET", "/claims")).status,
      (await current("alice", token)(...get("k"))).status,
    ];
    assert.deepEqual(await statuses(alone), [200, 403]);
    assert.deepEqual(await statuses(among), [200, 200]);
    assert.deepEqual(await statuses(undefined), [403, 200]);
  },

  async "a token with limits is served, revoked, and erased with its account"({ old, upgrade }) {
    const unbound = await mint(old(), { methods: ["m"], name: "n" });
    const bound = await mint(old("carol"), { actorId: "carol", expiresAt: FAR, name: "n" });
    const { current } = await upgrade();
    const status = async ({ token }) => (await current("carol", token)(...get("k"))).status;
    assert.deepEqual([await status(unbound), await status(bound)], [200, 200]);
    const other = ["POST", "/idempotency", { op: "get", method: "other", key: "k" }];
    assert.equal((await current("carol", unbound.token)(...other)).status, 403);
    assert.equal((await current()("DELETE", `/tokens/${unbound.id}`)).status, 200);
    assert.equal((await current("carol")("DELETE", "/account")).status, 200);
    assert.deepEqual([await status(unbound), await status(bound)], [401, 401]);
  },

  async "one whose methods were taken out of the database is not served"({ old, upgrade }) {
    const { id, token } = await mint(old(), { methods: ["other"] });
    const { current, site } = await upgrade();
    await site.sql(`UPDATE token SET cell = NULL WHERE id = '${id}'`);
    assert.equal((await current("alice", token)(...get("k"))).code, "unseal_failed");
  },
});

test("dev gives its token `claims`, in a new data folder and in an old one", async () => {
  for (const first of [binary, await buildRelease("0.1.0")]) {
    const folder = scratch("dev-");
    const args = ["dev", "--data-dir", folder, "--listen", "127.0.0.1:0"];
    let dev = await launch(first, args);
    const token = readFileSync(`${folder}/token`, "utf8").trim();
    if (first !== binary) dev = await dev.stop().then(() => launch(binary, args));
    const { data } = await client(dev, token)("GET", "/tokens");
    await dev.stop();
    assert.deepEqual(
      data.tokens.map(({ scopes }) => scopes.join()),
      [SCOPES, SCOPES], // The second is that of the console's link.
    );
  }
});
