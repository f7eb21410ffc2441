// One account's doses, under a JWT and under a token.
import { Issuer } from "../support/issuer.js";
import { interleave, open } from "./parts.js";
import { wrk } from "./tools.js";

export async function signIn({ seconds, rounds }) {
  const [{ site, close }, issuer] = await Promise.all([open(1), Issuer.open()]);
  const semel = await site.serve(...issuer.flags(site.tenant), "--rate-limit", "0");
  const under = (token) => () => wrk(semel, token, { workload: "dose", connections: 64, seconds });
  const results = await interleave(rounds, {
    "doses under a JWT": under((await issuer.signIn("patient-1")).access_token),
    "doses under a token": under(await site.token("read,write", "--actor", "patient-1")),
  });
  issuer.close();
  await semel.stop();
  await close();
  return results;
}
