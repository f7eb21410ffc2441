import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { ownFolder, unprivileged } from "../support/cluster.js";
import { client, launch, root, run, scratch } from "../support/semel.js";

// The archive is made from the clone, so one install covers both. Only committed files take part.
test(
  "installed from the dist archive of a clone, dev serves a replay as an ordinary user",
  { skip: !existsSync(`${root}/.git`) },
  async () => {
    const [work, prefix, home] = [scratch("work-"), scratch("prefix-"), ownFolder()];
    mkdirSync(work);
    const script = `git clone -q "file://$0" clone && meson setup clone/build clone && meson dist -C clone/build --no-tests &&
    tar xf clone/build/meson-dist/semel-*.tar.xz && meson setup build semel-* --prefix "$1" -Doptimization=0 && meson install -C build`;
    await run("sh", ["-ec", script, root, prefix], { cwd: work });
    rmSync(work, { recursive: true });
    for (const file of [
      "share/man/man1/semel.1",
      "lib/systemd/system/semel.service",
      "share/semel/citus.sql",
    ])
      assert.ok(existsSync(`${prefix}/${file}`), file);

    const dev = await launch(`${prefix}/bin/semel`, ["dev", "--listen", "127.0.0.1:0"], {
      ...unprivileged,
      env: { HOME: home },
    });
    const call = client(dev, readFileSync(`${home}/.local/state/semel/token`, "utf8").trim());
    for (const status of [201, 200])
      assert.equal(
        (await call("POST", "/idempotency", { op: "put", method: "m", key: "k", result: 1 }))
          .status,
        status,
      );
    await dev.stop();
  },
);
