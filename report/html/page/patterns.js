// SPDX-License-Identifier: MIT
/** @file Reuse patterns: an object's own, and the loops that carry them. */
import { shareBar } from "./chart.js";
import { el, firstOf, section, table } from "./dom.js";
import { formatAmount, formatBytes, formatShare, fraction } from "./format.js";
import { colourOf, profile, tuplesOf } from "./profile.js";
import { figure } from "./statements.js";

/** @typedef {import("./profile.js").View} View */

/** These come from reuse distances, and stand near the simulator's own counts. */
const MODELLED = { class: "number", basis: "by the model" };

/** @param {number} misses */
function modelled(misses) {
  return figure(formatAmount(misses), "estimated");
}

/** @param {number} text */
function scopeName(text) {
  return el("span", "place", profile.texts[text]);
}

/** @param {number} bytes */
function bytesIfKnown(bytes) {
  return bytes ? formatBytes(bytes) : "";
}

/**
 * @param {View} view
 * @param {number} object
 */
export function patternsOf({ reuse }, object) {
  if (!reuse?.patterns[object].length) return null;
  const { texts } = profile;
  const [all, ...parts] = reuse.misses[object];
  const bar = (/** @type {number} */ misses) =>
    shareBar(fraction(misses, all), colourOf(object), "estimated");
  // Only those that were found, since fragmentation is often unknown.
  const kinds = ["first uses", "fragmentation", "irregular"].flatMap((name, i) =>
    parts[i] ? `${formatShare(fraction(parts[i], all))} ${name}` : []).join(", ");
  const reuses = tuplesOf(reuse.patterns[object], 5), points = tuplesOf(reuse.groups[object], 5);
  const patterns = firstOf(`Patterns ${object}`, reuses, 5, (shown) => table("Patterns", [
    { title: "Last touched in" }, { title: "Misses in" }, { title: "Carried by" },
    { title: "Distance", class: "number" }, { title: "Misses", ...MODELLED },
    { title: "Share", class: "bar" },
  ], shown.map(([misses, source, destination, carrier, distance]) => [
    texts[source], texts[destination], scopeName(carrier), bytesIfKnown(distance),
    modelled(misses), bar(misses),
  ])));
  const groups = firstOf(`Groups ${object}`, points, 5, (shown) => table("Groups", [
    { title: "Access points in" }, { title: "Accesses", class: "number" },
    { title: "Stride", class: "number" }, { title: "Fragmentation", class: "number" },
    { title: "Misses", ...MODELLED }, { title: "Share", class: "bar" },
  ], shown.map(([misses, scope, accesses, stride, fragmentation]) => [
    texts[scope], formatAmount(accesses), texts[stride], texts[fragmentation],
    modelled(misses), bar(misses),
  ])));
  return el("div", "panel patterns", el("h3", {}, `Reuse patterns in ${reuse.level}`),
    el("p", {}, modelled(all), ` misses by the model${kinds && ": "}${kinds}.`),
    patterns, groups,
    el("p", "caption", "A loop is named by its line. The carrier is the innermost loop or " +
      "routine that ran all the way from the last touch to the miss. Fragmentation is the part " +
      `of its lines that a group of access points leaves unused. ${profile.model}`));
}

/** @param {View} view */
export function loopsSection({ reuse }) {
  if (!reuse?.loops.length) return null;
  return section("loops", "Loops",
    `The ${reuse.level} misses that each loop or routine carries: reuses within one run of it ` +
    "that come too late. A footprint is the data touched from a loop's entry to its exit. " +
    profile.model,
    firstOf("Loops", tuplesOf(reuse.loops, 6), 8, (shown) => table("Carrying loops", [
      { title: "Loop or routine" }, { title: "Entries", class: "number" },
      { title: "Mean footprint", class: "number" }, { title: "Most", class: "number" },
      { title: "Carries", ...MODELLED }, { title: "Share", class: "bar" },
    ], shown.map(([carried, scope, within, entries, mean, most]) => [
      el("div", {}, scopeName(scope), " ", el("span", "muted", profile.texts[within])),
      entries ? formatAmount(entries) : "", bytesIfKnown(mean), bytesIfKnown(most),
      modelled(carried), shareBar(fraction(carried, reuse.total), "var(--accent)", "estimated"),
    ]))));
}
