// What the client needs of Node. package.json makes this `#platform` there, and web.ts elsewhere.
import os from "node:os";

export { randomUUID as randomToken } from "node:crypto";
export { performance } from "node:perf_hooks";
export { Http } from "./node-http.js";
export { clearTimeout, nextTurn, setTimeout } from "./node-timers.js";

/** It runs on while the machine is suspended. */
export const uptimeMs = (): number => os.uptime() * 1000;
export const variable = (name: string): string | undefined => process.env[name];
export const ownName = (): string => `${os.hostname()}:${process.pid}`;
export const warn = (warning: Error): void => process.emitWarning(warning);
