// Charges an order once, and prints the charge. After a crash between the charge and its storing,
// the next run finds the charge at the provider. provider.mjs is one to try it against.
// Usage: SEMEL_URL=... SEMEL_TOKEN=... PROVIDER_URL=... node payment.mjs ORDER CENTS
import { NothingHappened, Semel } from "semel-client";

const [order, cents] = [process.argv[2], Number(process.argv[3])];
const charges = `${process.env.PROVIDER_URL ?? "http://127.0.0.1:8788"}/charges`;
// Longer than the provider can take to carry out a charge, and to show it.
const leaseMs = Number(process.env.LEASE_MS ?? 60_000);

async function pay(claim) {
  const response = await fetch(charges, {
    method: "POST",
    // If a charge lands later than any check, only the provider can refuse its twin.
    headers: { "idempotency-key": claim.key, "content-type": "application/json" },
    body: JSON.stringify({ reference: claim.key, cents }),
    signal: claim.signal,
  });
  if (response.status === 429) throw new NothingHappened("The provider is busy.");
  // Any other failure leaves the outcome unknown. A declined card is a result.
  if (!response.ok) throw new Error(`The provider answered ${response.status}.`);
  return response.json();
}

async function check(claim) {
  const query = new URLSearchParams({ reference: claim.key });
  const response = await fetch(`${charges}?${query}`, { signal: claim.signal }).catch(() => null);
  if (!response?.ok) return; // Cannot tell, which is not the same as "not done".
  const [charge] = await response.json();
  return charge ? { done: true, result: charge } : { done: false };
}

const semel = new Semel();
const job = { method: "charge", actorId: "shop", key: order, args: { cents } };
console.log(JSON.stringify(await semel.once({ ...job, leaseMs, check }, pay)));
