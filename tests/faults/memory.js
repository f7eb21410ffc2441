// Judges a replica's resident memory.
import assert from "node:assert/strict";
import { long } from "../support/semel.js";

// ASan holds 256 MB of freed blocks back by default, which would hide what is really in use.
process.env.ASAN_OPTIONS = `${process.env.ASAN_OPTIONS ?? ""}:quarantine_size_mb=1`;

/**
 * A long run has no sanitizer, and must keep under the manual's `ceiling`. A short one is too small
 * to come near that, so it has `growth`: the megabytes that its load may add to those at `idle`.
 */
export function assertPeak(t, peak, { idle, growth, ceiling }) {
  t.diagnostic(`peak memory ${Math.round(peak)} MB, from ${Math.round(idle)} MB`);
  assert.ok(peak < (long ? ceiling : idle + growth), `${peak} MB`);
}
