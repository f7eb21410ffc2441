// What the docs tell people to run, run.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { binary, launch, root, run, scratch, Site, times } from "../support/semel.js";

const read = (path) => readFileSync(`${root}/${path}`, "utf8");

test("the example consumer does each job once, with two workers and every message thrice", async (t) => {
  const site = Site.shared();
  const replica = await site.serve();
  t.after(() => replica.stop());
  const messages = times(8, (amount) => JSON.stringify({ id: `order-${amount}`, amount }));
  const [queue, ledger] = [scratch("queue-"), scratch("ledger-")];
  writeFileSync(queue, `${messages.join("\n")}\n`.repeat(3));
  const env = {
    ...process.env,
    SEMEL_URL: replica.url,
    SEMEL_TOKEN: await site.token("idempotency"),
  };
  const outputs = await Promise.all(
    times(2, () =>
      run("sh", ["-c", '"$0" "$1" <"$2"', `${root}/docs/examples/consumer.sh`, ledger, queue], {
        env,
      }),
    ),
  );
  assert.deepEqual(readFileSync(ledger, "utf8").trim().split("\n").sort(), messages);
  for (const output of outputs)
    assert.deepEqual(
      output.split("\n"),
      times(24, (i) => `{"charged":${i % 8}}`),
    );
});

test("the README's curl lines end in a replay and a duplicate", async (t) => {
  const env = { ...process.env, HOME: scratch("home-"), XDG_STATE_HOME: "" };
  const dev = await launch(binary, ["dev", "--listen", "127.0.0.1:0"], { env });
  t.after(() => dev.stop());
  const blocks = [...read("README.md").matchAll(/```sh\n([^`]*curl [^`]*)```/g)].map(
    (match) => match[1],
  );
  const output = await run(
    "sh",
    ["-ec", blocks.join("").replaceAll("http://127.0.0.1:8787", dev.url)],
    { env },
  );
  assert.match(output, /"replayed":false[^]*"replayed":true[^]*"inserted"[^]*"duplicate"/);
  assert.match(await run("sh", ["-c", /^curl .*/m.exec(dev.readLog())[0]]), /"completed"/);
});

test("every setting is on the configuration page", async () => {
  const variables = (text) => [...new Set(text.match(/SEMEL_[A-Z_]*[A-Z]/g))].sort();
  assert.deepEqual(
    variables(read("docs/configuration.md")),
    variables(await run(binary, ["--help"])),
  );
});
