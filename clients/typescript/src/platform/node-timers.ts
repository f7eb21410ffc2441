// Taken once, and not from the globals, which a test's fake timers replace. Leases run in real time.
import timers from "node:timers";

export const { setTimeout, clearTimeout, setImmediate: nextTurn } = timers;
