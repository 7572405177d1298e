// SPDX-License-Identifier: MIT
/** @file An object's type, field by field, with its holes and cache lines. */
import { shareBar } from "./chart.js";
import { el, firstOf } from "./dom.js";
import { formatCount, formatShare, fraction, plural, sum } from "./format.js";
import { colourOf, metricOf, profile, runsOf, valueOf } from "./profile.js";

/** @typedef {import("./profile.js").Field} Field */

const USUAL_LINE_SIZE = 64;

/**
 * Of the simulated level, or else of the first. A TLB's "line" is a page, which is no help here.
 * @param {string | null} level
 */
function lineSizeOf(level) {
  const caches = [...profile.cache.matchAll(/([^,=]+)=\w+:\d+:(\d+)(?=[:,]|$)/g)];
  return Number((caches.find((cache) => cache[1] === level) ?? caches[0])?.[2] ?? USUAL_LINE_SIZE);
}

/**
 * @param {Field} field
 * @param {Field | undefined} previous
 * @param {number} lineSize
 */
function boundaryBefore(field, previous, lineSize) {
  const line = Math.floor(field.offset / lineSize), ago = field.offset % lineSize;
  return previous && line > Math.floor(previous.offset / lineSize) &&
    el("tr", "boundary", el("td", { colspan: 5 },
      `cache line ${line} starts at byte ${formatCount(line * lineSize)}`,
      ago > 0 && `, ${plural(ago, "byte")} ago`));
}

/**
 * Null if the object's type has no fields, or none of its counts could be given to one.
 * @param {import("./profile.js").View} view
 * @param {number} object
 */
export function layoutOf(view, object) {
  const type = profile.types[profile.objects.type[object]];
  const values = new Map(runsOf(view.fields?.[object], 2).map(([key, value]) => [key, value]));
  if (!type || type.fields.length < 2 || !values.size) return null;
  const lineSize = lineSizeOf(metricOf(view).level), all = valueOf(view, object);
  const shareAt = (/** @type {Field} */ field) => fraction(values.get(field.offset) ?? 0, all);
  const hottest = Math.max(...type.fields.map(shareAt));
  const holes = sum(type.fields.map((field) => (field.name === null ? field.size : 0)));
  const unplaced = fraction(all - sum([...values.values()]), all);

  const strip = el("div", { class: "strip", "aria-hidden": true, "--colour": colourOf(object) },
    ...type.fields.slice(0, 256).map((field) => el("span", {
      class: field.name === null ? "hole" : null,
      title: `${field.name ?? "hole"}: ${formatShare(shareAt(field))}`,
      "--size": field.size,
      "--heat": fraction(shareAt(field), hottest),
    }, field.size * 8 >= type.size && field.name)));
  const rowOf = (/** @type {Field} */ field) =>
    el("tr", field.name === null ? "hole" : "field",
      el("td", "number muted", formatCount(field.offset)),
      el("td", "number muted", formatCount(field.size)),
      el("th", { scope: "row", class: "code" }, field.name ?? "hole"),
      el("td", "code muted wide", field.type),
      el("td", "bar", shareAt(field) > 0 && shareBar(shareAt(field), colourOf(object))));
  const headings = Object.entries(
    { Offset: "number", Size: "number", Field: null, Type: "wide", Share: "bar" });
  return el("div", {},
    el("p", "caption", el("code", {}, type.name), `: ${plural(type.size, "byte")}`,
      holes > 0 && `, ${formatCount(holes)} of them in holes`, ".",
      type.size > lineSize && ` Lines of ${lineSize} bytes are marked as if it began on one.`,
      unplaced >= 0.0005 && ` ${formatShare(unplaced)} could not be given to a field.`),
    type.fields.length <= 256 && strip,
    firstOf(type.fields, 24, (fields) => el("div", "scroll",
      el("table", { class: "plain layout", "aria-label": "Fields" },
        el("thead", {}, el("tr", {}, ...headings.map(([title, style]) =>
          el("th", { scope: "col", class: style }, title)))),
        el("tbody", {}, ...fields.flatMap((field, i) =>
          [boundaryBefore(field, fields[i - 1], lineSize), rowOf(field)]))))));
}
