import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { freePort, ownFolder, unprivileged } from "./cluster.js";
import { send } from "./proxy.js";
import { until } from "./semel.js";

/** One process without an access log. `folder` is its root for files. */
export async function nginx(locations, upstreams = "") {
  const [folder, port] = [ownFolder(), await freePort()];
  const spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${folder}/${name};`,
  );
  writeFileSync(
    `${folder}/nginx.conf`,
    `daemon off; master_process off; pid ${folder}/pid; events { worker_connections 4096; }
     http { access_log off; keepalive_requests 100000000; ${spools.join(" ")} ${upstreams}
            server { listen 127.0.0.1:${port}; root ${folder}; autoindex on; ${locations} } }`,
  );
  const child = spawn("nginx", ["-e", "stderr", "-c", `${folder}/nginx.conf`], {
    ...unprivileged,
    stdio: ["ignore", "ignore", "inherit"],
  });
  process.on("exit", () => child.kill("SIGKILL"));
  await until(async () => (await send({ port }, { target: "/" })).status, "nginx", 10000);
  return {
    folder,
    pid: child.pid,
    port,
    url: `http://127.0.0.1:${port}`,
    megabytes: () => /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`))[1] / 1024,
    stop: () => (child.kill(), once(child, "exit")),
  };
}
