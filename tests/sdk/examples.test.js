// The manual's examples, in both languages, through the crashes that they are there for.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";
import { after, before, describe, test } from "node:test";
import {
  client,
  hold,
  launch,
  query,
  root,
  scratch,
  Site,
  times,
  unique,
  until,
} from "../support/semel.js";
import { folder, LANGUAGES, outcomeOf, ownDatabase, start } from "./examples.js";

const read = (path) => readFileSync(path, "utf8");
const parseLines = (text) => text.trim().split("\n").map(JSON.parse);
// For the runs whose lease a test has to wait out.
const SHORT_LEASE = { LEASE_MS: "3000" };

const site = Site.shared();
let replica, token, call;
before(async () => {
  replica = await site.serve();
  token = await site.token("idempotency");
  call = client(replica, token);
});
after(() => replica.stop());

const op = (name, job, more) => call("POST", "/idempotency", { op: name, ...job, ...more });
const stateOf = async (job) => (await op("inspect", job)).data.state;

async function resultOf(child) {
  const { code, stdout, stderr } = await outcomeOf(child);
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

/** A provider that ignores Idempotency-Key, so that only Semel stands before a second charge. */
async function forgetfulProvider(t) {
  const provider = { charges: [], keys: [], onCharge: undefined, lookupStatus: 200 };
  const server = http.createServer(async (request, response) => {
    if (request.method === "GET")
      return response.writeHead(provider.lookupStatus).end(JSON.stringify(provider.charges));
    const charge = { ...(await json(request)), id: `ch_${provider.keys.length + 1}` };
    provider.keys.push(request.headers["idempotency-key"]);
    const { onCharge } = provider;
    provider.onCharge = undefined;
    if (onCharge) return onCharge(charge, response);
    provider.charges.push(charge);
    response.end(JSON.stringify(charge));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections()));
  return Object.assign(provider, { url: `http://127.0.0.1:${server.address().port}` });
}

for (const language of LANGUAGES)
  describe(language.name, { concurrency: 4 }, () => {
    const example = (t, name, args, variables) =>
      start(t, language, `examples/${name}`, args, {
        SEMEL_URL: replica.url,
        SEMEL_TOKEN: token,
        ...variables,
      });

    function consume(t, ledger, messages, variables) {
      const child = example(t, "consumer", [ledger], variables);
      child.stdin.end(messages.map((message) => JSON.stringify(message)).join("\n"));
      return outcomeOf(child);
    }

    test("two consumers that get every message thrice do each job once", async (t) => {
      const prefix = unique("order-");
      const messages = times(40, (amount) => ({ id: `${prefix}-${amount}`, amount }));
      // A consumer has died after writing the first line, and another before writing the second.
      const ledger = scratch("ledger-");
      writeFileSync(ledger, `${JSON.stringify(messages[0])}\n`);
      for (const args of messages.slice(0, 2))
        await op("claim", { method: "book", actorId: "shop", key: args.id }, { args, leaseMs: 1 });

      const deliveries = [...messages, ...messages, ...messages];
      for (const { code, stdout, stderr } of await Promise.all(
        times(2, () => consume(t, ledger, deliveries)),
      )) {
        assert.equal(code, 0, stderr);
        assert.deepEqual(
          parseLines(stdout).sort((a, b) => a.result.booked - b.result.booked),
          messages.flatMap(({ id, amount }) =>
            times(3, () => ({ id, result: { booked: amount } })),
          ),
        );
      }
      assert.deepEqual(
        parseLines(read(ledger)).sort((a, b) => a.amount - b.amount),
        messages,
      );
    });

    test("a consumer that is refused, or gets no key, books and acknowledges nothing", async (t) => {
      for (const [message, variables, error] of [
        [{ id: unique("order-"), amount: 1 }, { SEMEL_TOKEN: "wrong" }, /Unauthorized/],
        [{ id: "undefined", amount: 1 }, {}, /ValidationFailed/],
      ]) {
        const ledger = scratch("ledger-");
        const { code, stdout, stderr } = await consume(t, ledger, [message], variables);
        assert.deepEqual([code, stdout, existsSync(ledger)], [1, "", false]);
        assert.match(stderr, error);
      }
    });

    test("a payment is made once at the example's provider, and a decline is a result", async (t) => {
      const provider = await launch(process.execPath, [`${root}/examples/provider.mjs`, "0"]);
      t.after(() => provider.kill());
      const pay = (...args) => example(t, "payment", args, { PROVIDER_URL: provider.url });
      const order = unique("order-");
      const paid = { reference: order, cents: 500, id: "ch_1", status: "paid" };
      assert.deepEqual(await Promise.all(times(2, () => resultOf(pay(order, "500")))), [
        paid,
        paid,
      ]);
      assert.match((await outcomeOf(pay(order, "501"))).stderr, /KeyReuse/);
      assert.equal((await resultOf(pay(unique("order-"), "100001"))).status, "declined");
    });

    async function payment(t) {
      const provider = await forgetfulProvider(t);
      const job = { method: "charge", actorId: "shop", key: unique("order-") };
      const pay = (more) =>
        example(t, "payment", [job.key, "500"], { PROVIDER_URL: provider.url, ...more });
      return { provider, job, pay };
    }

    test("a payment killed after its charge heals, but not while the provider cannot tell", async (t) => {
      const { provider, job, pay } = await payment(t);
      const victim = pay(SHORT_LEASE);
      provider.onCharge = (charge) => (provider.charges.push(charge), victim.kill("SIGKILL"));
      assert.equal((await outcomeOf(victim)).code, "SIGKILL");

      provider.lookupStatus = 500;
      assert.match((await outcomeOf(pay())).stderr, /OutcomeUnknown/);
      provider.lookupStatus = 200;
      assert.equal((await resultOf(pay())).id, "ch_1");
      assert.deepEqual(provider.keys, [job.key]);
      assert.equal(await stateOf(job), "completed");
    });

    test("a payment that never arrived is made again, under the same key", async (t) => {
      const { provider, job, pay } = await payment(t);
      provider.onCharge = (charge, response) => response.writeHead(429).end();
      assert.match((await outcomeOf(pay())).stderr, /NothingHappened/);
      assert.equal(await stateOf(job), "absent");

      provider.onCharge = (charge, response) => response.writeHead(500).end();
      assert.equal((await outcomeOf(pay(SHORT_LEASE))).code, 1);
      assert.equal(await stateOf(job), "outcome_unknown");

      assert.deepEqual([await resultOf(pay(SHORT_LEASE))], provider.charges);
      assert.deepEqual(provider.keys, [job.key, job.key, job.key]);
    });

    test("a credit is made once after a crash, and beside a holder that was only slow", async (t) => {
      const DATABASE_URL = await ownDatabase(read(`${root}/examples/credit.sql`));
      const credit = (key) => example(t, "credit", [key, "alice", "10"], { DATABASE_URL });
      const jobOf = (key) => ({ method: "credit", actorId: "bank", key });
      const [first, crashed, slow] = times(3, () => unique("credit-"));
      assert.deepEqual(await resultOf(credit(first)), { balance: 10 });

      const write = (key, balance) =>
        `UPDATE accounts SET balance = ${balance}; INSERT INTO credits VALUES ('${key}', ${balance})`;
      const lapse = (key) =>
        op("claim", jobOf(key), {
          args: { account: "alice", amount: 10 },
          leaseMs: 1,
          onLapse: "retry",
        });
      await lapse(crashed);
      await query(DATABASE_URL, write(crashed, 20));
      assert.deepEqual(await resultOf(credit(crashed)), { balance: 20 });

      // The check sees nothing yet, so the unique index has to decide.
      await lapse(slow);
      const holder = await hold(DATABASE_URL, write(slow, 30));
      const successor = resultOf(credit(slow));
      const waiting = `SELECT 1 FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'`;
      await until(async () => (await query(DATABASE_URL, waiting)).length, "the successor");
      await holder.query("COMMIT");
      await holder.end();
      assert.deepEqual(await successor, { balance: 30 });

      assert.deepEqual(await resultOf(credit(first)), { balance: 10 });
      assert.deepEqual(await query(DATABASE_URL, "SELECT balance FROM accounts"), [
        { balance: 30 },
      ]);
    });

    test("the first program of the README and of the clients' page charges once", async (t) => {
      const fence = language.extension === "py" ? "python" : "js";
      for (const page of ["README.md", "docs/clients.md"]) {
        const [, source] = new RegExp(`\`\`\`${fence}\n([^]*?)\`\`\``).exec(
          read(`${root}/${page}`),
        );
        const path = `${folder}/${unique("page")}`;
        writeFileSync(`${path}.${language.extension}`, source);
        const own = Site.shared();
        const variables = { SEMEL_URL: replica.url, SEMEL_TOKEN: await own.token("idempotency") };
        let output = "";
        for (let run = 0; run < 2; run++) {
          const { code, stdout, stderr } = await outcomeOf(start(t, language, path, [], variables));
          assert.equal(code, 0, stderr);
          output += stdout;
        }
        assert.match(output, /^charging\n(.*500.*\n)\1$/);
      }
    });
  });
