// Numbers as people read them.

const STANDINGS = ["passed", "cached-pass", "failed", "timed-out", "infrastructure-error", "cancelled", "skipped", "due"];
const VERDICTS = ["protected", "uncertain", "unreached", "unknown"];
const MEASURES = ["lines", "branches"];

const number = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const sum = (counts) => Object.values(counts).reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

// Rounded down, so that 100 means all.
const percent = (part, whole) => (whole ? Math.floor((part * 1000) / whole) / 10 : null);
const covered = (totals, measure) => (totals ? percent(totals[`${measure}_covered`], totals[measure]) : null);
const share = (value) => (value === null ? "–" : `${value.toFixed(value === 100 ? 0 : 1)}%`);

function tally(counts, names) {
  const parts = names.filter((name) => counts[name]).map((name) => `${number(counts[name])} ${name}`);
  return parts.join(", ") || "none";
}

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(Math.round(seconds) / 60)} min ${Math.round(seconds) % 60} s`;
}

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

const moment = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
