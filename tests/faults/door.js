// Runs each job that a line of stdin names, with the TypeScript client on its default settings.
import { createInterface } from "node:readline";

const { Semel } = await import(`${process.env.CHECKOUT}/clients/typescript/dist/index.js`);
const semel = new Semel();

for await (const line of createInterface(process.stdin)) {
  const { id, key, url, checks, leaseMs } = JSON.parse(line);
  const act = async ({ signal }) => (await fetch(url, { method: "POST", signal })).status;
  const check = async () => ({ done: (await fetch(url)).ok, result: 201 });
  semel
    .once({ method: "job", actorId: "worker", key, leaseMs, ...(checks && { check }) }, act)
    .then(
      () => true,
      () => false,
    )
    .then((isDone) => console.log(JSON.stringify({ id, isDone })));
}
