// Agents call a guarded tool through the MCP gateway, and the server behind it counts its payments.
import { client, sleep, times, unique } from "../support/semel.js";
import { reply } from "../support/upstream.js";

export const MCP_PATH = "/mcp";
const TOOL = { name: "send_payment", inputSchema: { type: "object" } };
const INVALID_PARAMS = -32602;
const PAUSE_MS = 10;
/** The tool errors that a good call may get. */
const EXPECTED = [
  ...["outcome_unknown", "needs_confirmation", "in_progress"],
  ...["unavailable", "upstream_unreachable"],
];

/** The `receipt` in a response, or the `code` of its error. */
function outcomeOf({ result, error } = {}) {
  const text = result?.content[0].text;
  if (!result) return { code: error?.code ?? "no response" };
  return result.isError ? { code: text.split(":")[0] } : { receipt: text };
}

export class Tools {
  /** By payee: the receipts that the server `made`, and the agents' `outcomes`. */
  payments = new Map();
  /** How often each case was met. */
  seen = { "tool calls replayed": 0, "tool calls unknown": 0, "tool calls unconfirmed": 0 };

  constructor(workload, upstream) {
    this.workload = workload;
    upstream.routes.set(MCP_PATH, (arrival) => this.#serve(arrival));
  }

  /** It may refuse before it acts, and may hang up after. */
  async #serve({ body, socket }) {
    const { id, method, params } = JSON.parse(body);
    const respond = (members) =>
      reply(
        200,
        [["Content-Type", "application/json"]],
        JSON.stringify({ jsonrpc: "2.0", id, ...members }),
      );
    if (method === "tools/list") return respond({ result: { tools: [TOOL] } });
    const luck = this.workload.random();
    if (luck < 0.1) return respond({ error: { code: INVALID_PARAMS, message: "Invalid params" } });
    const text = unique("receipt-");
    this.payments.get(params.arguments.to).made.push(text);
    await sleep(this.workload.random() * 20);
    if (luck < 0.25) return void socket.destroy();
    return respond({ result: { content: [{ type: "text", text }] } });
  }

  async #send(to, idempotencyKey) {
    const { workload } = this;
    const call = async () => {
      const params = { name: TOOL.name, arguments: { to, idempotencyKey } };
      const message = { jsonrpc: "2.0", id: unique("id-"), method: "tools/call", params };
      const { proxy } = workload.replicas[workload.below(2)];
      const answer = await client(proxy, "agent")("POST", MCP_PATH, message);
      return { ...answer, data: outcomeOf(answer.json) };
    };
    return (await workload.insist("agent", [], { call })).data;
  }

  /** Mostly under the payment's own key, but an agent may invent one, or send none. */
  async pay() {
    const to = this.workload.hot("payee-", 5, 4);
    if (!this.payments.has(to)) this.payments.set(to, { made: [], outcomes: [] });
    const { outcomes } = this.payments.get(to);
    const key = [unique("invented-"), undefined, ...times(6, () => to)][this.workload.below(8)];
    const { receipt, code } = await this.#send(to, key);
    if (receipt && outcomes.some((earlier) => earlier.receipt)) this.seen["tool calls replayed"]++;
    if (code === "outcome_unknown") this.seen["tool calls unknown"]++;
    if (code === "needs_confirmation") this.seen["tool calls unconfirmed"]++;
    outcomes.push({ receipt, code });
    await sleep(PAUSE_MS);
  }

  async #checkPayment(to, report) {
    const { made, outcomes } = this.payments.get(to);
    const last = await this.#send(to, to);
    if (made.length > 1) report("a tool ran twice");
    for (const { receipt, code } of [...outcomes, last])
      if (receipt && !made.includes(receipt)) report("an answer of another request");
      else if (!receipt && code !== INVALID_PARAMS && !EXPECTED.includes(code))
        report(`a good call was refused with ${code}`);
    // A first result is passed on even if it cannot be stored. One that was replayed is stored.
    if (outcomes.filter(({ receipt }) => receipt).length > 1 && !last.receipt)
      report("an acknowledged result is lost");
  }

  async check(report, count) {
    const payees = this.payments.keys();
    const work = async () => {
      for (const to of payees) await this.#checkPayment(to, (what) => report(what, to));
    };
    await Promise.all(times(8, work));
    for (const [what, often] of Object.entries(this.seen)) times(often, () => count(what));
  }
}
