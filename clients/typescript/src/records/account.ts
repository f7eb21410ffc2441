// Finds whose state to open, also offline. People who share a device never share a state.
import { SemelError } from "../errors.js";
import type { Connection } from "./connection.js";
import { Durable } from "./durable.js";
import type { StoreStorage } from "./storage.js";

/** How long opening waits for what it can do without. */
const OPENING_MS = 3000;

/** FNV-1a, since pages without https have no digest. It only finds a state, and grants nothing. */
function fingerprint(token: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const character of token)
    hash = BigInt.asUintN(64, (hash ^ BigInt(character.charCodeAt(0))) * 0x100000001b3n);
  return hash.toString(16);
}

const otherAccount = () =>
  new SemelError(
    "other_account",
    "The token is not known to be of this store's account, so nothing was sent. Open another store.",
  );

/** Which account an alias (a `user`, or a token that does not say) has turned out to be. */
async function recall(storage: StoreStorage, alias: string): Promise<string | undefined> {
  return (await storage.read(`alias ${alias}`))?.items["account"];
}

/** The first account that is remembered for an alias stays. */
async function remember(storage: StoreStorage, alias: string, account: string): Promise<string> {
  await storage.write(`alias ${alias}`, 0, { account });
  return (await recall(storage, alias)) ?? account;
}

export async function openAccount(
  connection: Connection,
  storage: StoreStorage,
  user: string | undefined,
): Promise<Durable> {
  const first = user ? undefined : await connection.token();
  const alias = first
    ? connection.nameOf("fingerprint", fingerprint(first))
    : connection.nameOf("user", user);
  const durable = new Durable(storage, alias);
  let own = (first && connection.accountIn(first)) || (await recall(storage, alias));
  const learn = async (account: string) => (own = await remember(storage, alias, account));

  if (!own) {
    // If this fails, actions wait under the alias, and the first sync reports why.
    const asking = async () => connection.accountOf(await connection.token(OPENING_MS), OPENING_MS);
    const account = await asking().catch(() => undefined);
    if (account) await learn(account);
  }
  await (own ? durable.moveTo(own) : durable.refresh());

  connection.admit = async (account) => {
    // Those actions were made under the first token, whoever has signed in since.
    own ??= await learn(first ? await connection.accountOf(first) : account);
    await durable.moveTo(own);
    if (account !== own) throw otherAccount();
  };
  return durable;
}
