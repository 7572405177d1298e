// SPDX-License-Identifier: MIT
/** @file Why an object misses, by the simulator, and what the hardware said of its accesses. */
import { dividedBar } from "./chart.js";
import { el, factList } from "./dom.js";
import { formatCount, formatShare, fraction, plural, sum } from "./format.js";
import { findMetric, profile } from "./profile.js";
import { figure } from "./statements.js";

/**
 * Uses shades of one colour, since hues stand for objects.
 * @param {Record<string, string>} names By unit.
 * @param {(unit: string) => number} count
 */
function shadedParts(names, count) {
  return Object.entries(names).map(([unit, name], i) =>
    ({ name, value: count(unit), colour: `var(--shade-${i})` }));
}

const CAUSES = {
  compulsory: "cold", capacity: "capacity", conflict: "conflict",
  true_sharing: "true sharing", false_sharing: "false sharing",
};

/**
 * @param {string | null} level
 * @param {number} object
 */
function causesAt(level, object) {
  const count = (/** @type {string} */ unit) => findMetric(level, unit)?.values[object] ?? 0;
  const misses = count("misses"), hits = count("temporal_hits") + count("spatial_hits");
  const parts = shadedParts(CAUSES, count);
  const explained = sum(parts.map((part) => part.value));
  // Bursts find only some of the causes, and have a table of their own.
  if (!explained || !profile.cache) return null;
  const basis = findMetric(level, "misses")?.basis ?? "";
  return el("div", "level",
    el("p", "caption", el("b", {}, level), " ", figure(formatCount(misses), basis),
      ` ${basis} miss${misses > 1 ? "es" : ""}`,
      findMetric(level, "temporal_hits") &&
        ` · miss ratio ${formatShare(misses / (misses + hits))}`,
      count("bytes_fetched") > 0 &&
        ` · line use ${formatShare(count("bytes_used") / count("bytes_fetched"))}`),
    dividedBar([...parts,
      { name: "other", value: Math.max(0, misses - explained), colour: "var(--other)" }]));
}

/** @param {number} object */
export function causesOf(object) {
  const levels = profile.metrics.filter((metric) => metric.unit === "misses")
    .map((metric) => causesAt(metric.level, object));
  return levels.some(Boolean) && el("div", {}, ...levels);
}

const SOURCES = {
  from_l1: "L1", from_fill_buffer: "in flight", from_l2: "L2", from_l3: "L3",
  from_peer: "another core", from_memory: "memory",
};

/** @param {number} object */
export function samplesOf(object) {
  const count = (/** @type {string} */ unit) => findMetric(null, unit)?.values[object] ?? 0;
  const loads = count("loads"), stores = count("stores");
  if (!loads && !stores) return null;
  const part = (/** @type {string} */ unit, /** @type {number} */ whole) =>
    count(unit) && formatShare(fraction(count(unit), whole));
  const facts = {
    "Mean latency": count("timed") &&
      plural(Math.round(count("latency") / count("timed")), "cycle"),
    "Sampled loads": loads && formatCount(loads),
    "Remote node": part("remote", loads),
    "Changed by another core": part("hitm", loads),
    "TLB miss": part("page_walks", loads),
    "Sampled stores": stores && formatCount(stores),
    "Stores that missed L1": part("store_misses", stores),
  };
  const sources = shadedParts(SOURCES, count), known = sum(sources.map(({ value }) => value));
  return el("div", "samples",
    factList(facts),
    known > 0 && el("p", "caption", "Where the sampled loads found their data:"),
    known > 0 && dividedBar([...sources,
      { name: "unknown", value: Math.max(0, loads - known), colour: "var(--other)" }]));
}
