// Jobs are delivered again and again while the database goes back, or its clock jumps.
import { freePort } from "../../support/cluster.js";
import { startProxy } from "../../support/proxy.js";
import { clusterWithClock, dump, failOver, restore, standbyOf } from "../../support/rollback.js";
import { binary, client, until } from "../../support/semel.js";
import { openDoors } from "./doors.js";
import { Provider } from "./provider.js";

const TWO_DAYS = 2 * 86400;

/** Each returns how it strikes. What it does before that is the point of return. */
export const FAULTS = {
  "clock forward": (world) => () => world.cluster.shift(TWO_DAYS),
  "clock back": (world) => () => world.cluster.shift(-TWO_DAYS),
  "crash of PostgreSQL": (world) => () => world.cluster.crash().then(() => world.cluster.start()),
  async "restore of a dump"({ site }) {
    const path = await dump(site);
    return Object.assign(() => restore(site, path), { goesBack: true });
  },
  async "failover to a standby that is behind"(world) {
    const { env, shift } = world.cluster;
    const standby = Object.assign(await standbyOf(world.cluster), { env, shift });
    const strike = async () => (world.cluster = await failOver(world.cluster, standby));
    return Object.assign(strike, { goesBack: true });
  },
};

/** Resolves to the provider, with what it has seen, and the rollbacks. */
export async function effectsTrial(t, { faults, program = binary }) {
  const world = { cluster: await clusterWithClock() };
  const site = (world.site = Object.assign(await world.cluster.site(), { program }));
  const [provider, token] = [await Provider.open(), await site.token()];
  const start = async () =>
    startProxy(site, provider, ["--listen", `127.0.0.1:${await freePort()}`]);
  const replicas = [await start(), await start()];
  t.after(() => Promise.all([...replicas.map(({ kill }) => kill()), world.cluster.discard()]));
  const doors = openDoors(t, program, replicas, token);
  const call = client(replicas[0], token);

  const send = ({ name, send, checks = false }, wave) =>
    send({ key: `${name}-${wave}`, url: provider.urlOf(`${name}-${wave}`), checks });
  const deliver = (wave) =>
    Promise.all(doors.map((door) => until(() => send(door, wave), `${door.name}-${wave}`, 40000)));
  // These may be left in progress for a lease, and then unknown. Nobody waits for that.
  const race = (wave) => doors.forEach((door) => send(door, wave));

  const rollbacks = [];
  for (const [round, name] of faults.entries()) {
    await deliver(`${round}-kept`);
    const back = Date.now();
    race(`${round}-early`);
    const strike = await FAULTS[name](world);
    await deliver(`${round}-later`);
    race(`${round}-late`);
    await strike();
    if (strike.goesBack) {
      race(`${round}-later`);
      await until(async () => (await call("GET", "/readyz")).code === "database_rolled_back", name);
      const began = Date.now();
      await site.semel("recover");
      rollbacks.push({ back, began, ended: Date.now() });
    }
    await call("POST", "/gc");
    for (const wave of ["early", "late"]) race(`${round}-${wave}`);
    await Promise.all([deliver(`${round}-kept`), deliver(`${round}-later`)]);
    world.cluster.shift(0);
  }
  return { provider, rollbacks };
}
