// put and get as a competent team would write them on Node, Fastify and pg: the same table shape,
// the same hashing and sealing, a cached token check, a compiled schema, prepared statements, a
// pool, and one buffered log line for each request.
import { createCipheriv, createDecipheriv, createHash, createHmac, randomBytes } from "node:crypto";
import Fastify from "fastify";
import pg from "pg";
import pino from "pino";

const DAY_MS = 86400000;
const [indexKey, rootKey] = [randomBytes(32), randomBytes(32)];
const NONCE = Buffer.alloc(12);
const pool = new pg.Pool({ connectionString: process.env.SEMEL_DATABASE_URL, max: 16 });
const log = pino(pino.destination({ sync: false }));
const tokens = new Map();

const hash = (...parts) => createHmac("sha256", indexKey).update(JSON.stringify(parts)).digest();
const cellKey = (salt) => createHmac("sha256", rootKey).update(salt).digest();

function canonical(value) {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  return `{${Object.keys(value)
    .sort()
    .map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`)}}`;
}

function seal(text, place) {
  const salt = randomBytes(24);
  const cipher = createCipheriv("aes-256-gcm", cellKey(salt), NONCE).setAAD(place);
  return Buffer.concat([salt, cipher.update(text), cipher.final(), cipher.getAuthTag()]);
}

function open(cell, place) {
  const cipher = createDecipheriv("aes-256-gcm", cellKey(cell.subarray(0, 24)), NONCE).setAAD(
    place,
  );
  cipher.setAuthTag(cell.subarray(-16));
  return Buffer.concat([cipher.update(cell.subarray(24, -16)), cipher.final()]).toString();
}

async function tenantOf(header = "") {
  const digest = createHash("sha256").update(header.slice(7)).digest("hex");
  if (!(tokens.get(digest)?.until > Date.now()))
    tokens.set(digest, {
      until: Date.now() + 4000,
      found: pool.query("SELECT tenant FROM token WHERE hash = $1", [`\\x${digest}`]),
    });
  return (await tokens.get(digest).found).rows[0]?.tenant;
}

const NOW = "(date_part('epoch', now()) * 1000)::bigint";
const INSERT = {
  name: "insert",
  text: `INSERT INTO baseline AS old (key, fingerprint, cell, ttl_ms, version, lease_ms, state, fence, state_at, kept_until)
    VALUES ($1, $2, $3, $4, 0, 0, 3, ${NOW}, ${NOW}, ${NOW} + $4)
    ON CONFLICT (key) DO NOTHING RETURNING fence, state_at, kept_until`,
};
const SELECT = {
  name: "select",
  text: `SELECT fingerprint, cell, fence, state_at, kept_until FROM baseline WHERE key = $1 AND kept_until > ${NOW}`,
};

const envelope = (row, result, replayed) =>
  `{"data":{"state":"completed","result":${result},"replayed":${replayed},"fence":${row.fence},"firstAt":"${new Date(+row.state_at).toISOString()}","expiresAt":"${new Date(+row.kept_until).toISOString()}"},"error":null}`;

const name = { type: "string", minLength: 1, maxLength: 255 };
const body = {
  type: "object",
  required: ["op", "method", "actorId", "key"],
  properties: {
    op: { enum: ["put", "get"] },
    method: name,
    actorId: name,
    key: name,
    ttlMs: { type: "integer", minimum: 1 },
  },
};

const app = Fastify();
app.addHook("onResponse", async (request, reply) =>
  log.info({ id: request.id, route: request.url, status: reply.statusCode, ms: reply.elapsedTime }),
);
app.post("/idempotency", { schema: { body } }, async (request, reply) => {
  const { op, method, actorId, key, args, result, ttlMs = DAY_MS } = request.body;
  const tenant = await tenantOf(request.headers.authorization);
  if (!tenant) return reply.code(401).send({ data: null, error: "unauthorized" });
  const id = hash("key", tenant, actorId, method, key);
  const fingerprint = hash("args", canonical(args ?? null));
  const place = Buffer.concat([id, fingerprint]);
  reply.type("application/json");
  if (op === "put") {
    const text = JSON.stringify(result);
    const { rows } = await pool.query({
      ...INSERT,
      values: [id, fingerprint, seal(text, place), ttlMs],
    });
    if (rows.length) return reply.code(201).send(envelope(rows[0], text, false));
  }
  const [row] = (await pool.query({ ...SELECT, values: [id] })).rows;
  if (!row) return { data: null, error: null };
  if (!row.fingerprint.equals(fingerprint))
    return reply.code(422).send({ data: null, error: "other args" });
  return envelope(row, open(row.cell, place), true);
});

await pool.query("CREATE TABLE IF NOT EXISTS baseline (LIKE envelope INCLUDING ALL)");
process.on("SIGTERM", () => process.exit(0));
console.log(await app.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }));
