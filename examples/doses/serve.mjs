// Serves the page and the compiled client on loopback. Usage: node serve.mjs [PORT]
import { readFile } from "node:fs/promises";
import http from "node:http";

function fileOf(path) {
  if (path === "/") return "index.html";
  if (!/^(\/[\w-]+)+\.js$/.test(path)) return "none";
  return path.slice(1).replace(/^semel-client\//, "../../clients/typescript/dist/");
}

const server = http.createServer(async (request, response) => {
  const file = fileOf(request.url.split("?")[0]);
  const body = await readFile(new URL(file, import.meta.url)).catch(() => undefined);
  const type = file.endsWith(".js") ? "text/javascript" : "text/html";
  response.writeHead(body ? 200 : 404, { "content-type": type }).end(body);
});
server.listen(Number(process.argv[2] ?? 3000), "127.0.0.1", () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
