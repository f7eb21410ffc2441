// Runs a command with the tests pointed at PgBouncer in transaction mode.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { answers, Cluster, freePort, ownFolder, unprivileged } from "./cluster.js";
import { Site, until } from "./semel.js";

const cluster = await (await Cluster.create()).initialise();
const port = await freePort();
const settings = `${ownFolder()}/pgbouncer.ini`;
writeFileSync(
  settings,
  `[databases]
postgres = host=127.0.0.1 port=${cluster.port} user=semel
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
max_client_conn = 500
server_round_robin = 1
`,
);
const bouncer = spawn("pgbouncer", [settings], { ...unprivileged, stdio: "ignore" });
process.on("exit", () => bouncer.kill("SIGKILL"));
const url = `postgresql://semel@127.0.0.1:${port}/postgres`;
await until(() => answers(url), "PgBouncer");

const env = {
  ...process.env,
  SEMEL_TEST_DATABASE_URL: url,
  SEMEL_TEST_KEYRING: (await Site.fresh(url)).keyring,
};
const [code] = await once(
  spawn(process.argv[2], process.argv.slice(3), { env, stdio: "inherit" }),
  "exit",
);
process.exit(code ?? 1);
