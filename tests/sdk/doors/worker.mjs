// A job for doors.test.js, through the TypeScript client.
import { Semel } from "../../../clients/typescript/dist/index.js";

const { job, provider, checks, timeoutMs } = JSON.parse(process.argv[2]);

async function work({ signal }) {
  await fetch(`${provider}/quote`);
  const late = new AbortController();
  setTimeout(() => late.abort(), timeoutMs).unref();
  const either = AbortSignal.any([signal, late.signal]);
  return (await fetch(`${provider}/charge`, { method: "POST", signal: either })).text();
}

async function check() {
  const { ok } = await fetch(`${provider}/charge`);
  return ok ? { done: true, result: "paid" } : { done: false };
}

await new Semel().once({ ...job, check: checks ? check : undefined }, work).catch((error) => {
  console.error(error.code ?? error);
  process.exit(1);
});
