// SPDX-License-Identifier: MIT
/** @file The data that report/html/*.c put into the page, and ways to read it. */
import { pageData } from "./description.js";
import { el } from "./dom.js";
import { formatAmount, formatCount, formatDuration, formatShort, fraction } from "./format.js";

/**
 * An object is its index in each column. `Text` is an index into `texts`.
 * @typedef {number} Text
 * @typedef {object} Objects
 * @property {Text[]} name
 * @property {Text[]} site
 * @property {Text[]} kind
 * @property {Text[]} elements Its type, in words.
 * @property {Text[]} function
 * @property {Text[]} file
 * @property {number[]} bytes
 * @property {number[]} blocks
 * @property {number[]} type A key of `types`, or 0.
 * @property {number[][]} evictors Tuples of a metric, a name, a site and a count.
 * @property {number[][][]} [streams] For the whole and its heaviest access points: where, accesses,
 *   predictable ones, streams, and as `Text` the regularity, lengths and strides.
 */
/**
 * @typedef {object} Metric
 * @property {string | null} level
 * @property {string} unit
 * @property {import("./description.js").Basis} basis
 * @property {number} hertz If not 0, its values are cycles that are shown as time.
 * @property {number} total
 * @property {number[]} values Empty if the total is 0.
 */
/** @typedef {import("./description.js").Statement} Statement */
/**
 * A curve is empty, or has the accesses, the index of the size from which it fits, and tuples of an
 * index and the misses from there on.
 * @typedef {object} Curves
 * @property {number} block
 * @property {boolean} of_pages
 * @property {number[]} sizes
 * @property {{name: string, bytes: number}[]} levels
 * @property {number[]} total
 * @property {number[][]} objects
 */
/**
 * The misses of one level by the model. Scopes, strides and fragmentation are `Text`.
 * @typedef {object} Reuse
 * @property {string} level
 * @property {number} block
 * @property {number} total
 * @property {number[]} loops Tuples of the misses carried, the scope, its function, its entries,
 *   and its mean and largest footprint.
 * @property {number[][]} misses All, first uses, those of fragmentation, and irregular ones.
 * @property {number[][]} patterns Tuples of misses, source, destination, carrier and distance.
 * @property {number[][]} groups Tuples of misses, scope, accesses, stride and fragmentation.
 */
/**
 * A ranking by one metric. Its last three columns hold tuples of a key and a value.
 * @typedef {object} View
 * @property {number} metric
 * @property {string} name
 * @property {string} title
 * @property {Statement[]} statements
 * @property {number} line_size
 * @property {number[]} phases How far into a line the elements start, or -1 if that varies.
 * @property {number[]} [slice_totals]
 * @property {number[][]} samples Their number, unless the counts are exact.
 * @property {number[][]} [spreads] Over ranks: the minimum, mean and maximum.
 * @property {number[][]} lines Tuples of a site, a function, a source line and a value.
 * @property {Reuse} [reuse]
 * @property {number[][]} [slices]
 * @property {number[][]} [positions]
 * @property {number[][]} [loops]
 */
/**
 * @typedef {{offset: number, size: number, name: string | null}} Field
 * @typedef {{size: number, fields: Field[]}} Type
 */
/**
 * @typedef {object} Region
 * @property {string} start
 * @property {string} end
 * @property {number} share
 * @property {number} objects
 * @property {string} first
 * @property {string} last
 */
/**
 * @typedef {{number: number, regions: Region[]}} Iteration
 * @typedef {{search: string, pid: number, number: number, iterations: Iteration[]}} Pass
 */
/**
 * @typedef {object} Profile
 * @property {string} command
 * @property {string} source
 * @property {string} cache
 * @property {string} version
 * @property {string | null} filter
 * @property {number} started
 * @property {string} slice_unit
 * @property {number} slice_width
 * @property {number} span
 * @property {Statement[]} statements Those that hold for every view.
 * @property {string[]} texts
 * @property {Objects} objects
 * @property {Metric[]} metrics
 * @property {Record<number, Type>} types
 * @property {Record<number, {name: string, function: string, text: string}>} loops
 * @property {Curves[]} [curves] For each size of block.
 * @property {string} [model] What the curves and reuse patterns rest on.
 * @property {View[]} views
 * @property {number} first_view
 * @property {string} compared What the methods of `compare` estimate.
 * @property {Pass[]} passes
 * @property {number} trace_lossy
 * @property {number} omitted_iterations
 */

/** @type {Profile} */
export const profile = pageData;

/**
 * @param {"name" | "site" | "kind" | "elements" | "function" | "file"} column
 * @param {number} object
 */
export function textOf(column, object) {
  return profile.texts[profile.objects[column][object]];
}

/**
 * Cuts a flat list into tuples of one length.
 * @param {number[] | undefined} list
 * @param {number} length
 */
export function tuplesOf(list, length) {
  const flat = list ?? [];
  return Array.from({ length: flat.length / length },
    (_, i) => flat.slice(i * length, (i + 1) * length));
}

/**
 * Spreads tuples of a key and a value over an array.
 * @param {number[] | undefined} list
 * @param {number} length
 */
export function spread(list, length) {
  const values = Array.from({ length }, () => 0);
  for (const [key, value] of tuplesOf(list, 2)) if (key < length) values[key] = value;
  return values;
}

/** @type {Map<View, Map<number, Statement[]>>} */
const statementsByObject = new Map(profile.views.map((view) => {
  const byObject = new Map();
  for (const statement of view.statements) {
    byObject.set(statement.object, [...byObject.get(statement.object) ?? [], statement]);
  }
  return [view, byObject];
}));

/**
 * @param {View} view
 * @param {string} topic
 * @param {number} object
 */
export function statementsAbout(view, topic, object) {
  return statementsByObject.get(view)?.get(object)?.filter((one) => one.topic === topic) ?? [];
}

/** @param {View} view */
export function metricOf(view) {
  return profile.metrics[view.metric];
}

/**
 * @param {View} view
 * @param {number} object
 */
export function valueOf(view, object) {
  return metricOf(view).values[object] ?? 0;
}

/**
 * @param {View} view
 * @param {number} object
 */
export function shareOf(view, object) {
  return fraction(valueOf(view, object), metricOf(view).total);
}

/**
 * @param {string | null} level
 * @param {string} unit
 */
export function findMetric(level, unit) {
  return profile.metrics.find((metric) => metric.level === level && metric.unit === unit);
}

/**
 * Estimates get three digits, since more would claim what is not known.
 * @param {View} view
 * @param {number} value
 */
export function formatValue(view, value) {
  const { unit, basis } = metricOf(view);
  if (isTime(view)) return tickFormat(view)(value);
  return unit === "cycles" || (unit === "misses" && basis === "estimated")
    ? formatAmount(value) : formatCount(value);
}

/** @param {View} view */
export function isTime(view) {
  return metricOf(view).hertz > 0 || metricOf(view).unit === "stalls";
}

/**
 * What the values are.
 * @param {View} view
 */
export function unitOf(view) {
  if (!isTime(view)) return view.title;
  return metricOf(view).hertz ? "time waiting for memory" : "time at memory instructions";
}

/**
 * A value with its unit.
 * @param {View} view
 * @param {number} value
 */
export function describeValue(view, value) {
  return `${formatValue(view, value)} ${unitOf(view).replace(/^time /, "")}`;
}

/**
 * The number by which a chart multiplies the values, so that its ticks are round in their unit.
 * @param {View} view
 */
export function scaleOf(view) {
  return 1e9 / (metricOf(view).hertz || 1e9);
}

/** @param {View} view */
export function tickFormat(view) {
  return isTime(view)
    ? (/** @type {number} */ value) => formatDuration(value * scaleOf(view)) : formatShort;
}

const PALETTE_SIZE = 7;
export const OTHER_COLOUR = "var(--other)";

/** The objects that have colours of their own: those with the largest share at any level. */
const coloured = [...profile.objects.name.keys()]
  .map((object) => ({ object, share: Math.max(...profile.views.map((v) => shareOf(v, object))) }))
  .filter(({ share }) => share >= 0.001)
  .sort((a, b) => b.share - a.share)
  .slice(0, PALETTE_SIZE)
  .map(({ object }) => object)
  .sort((a, b) => a - b);

/** @param {number} object */
export function colourOf(object) {
  return coloured.includes(object) ? `var(--series-${coloured.indexOf(object)})` : OTHER_COLOUR;
}

/**
 * The objects that a chart tells apart, largest first.
 * @param {View} view
 */
export function colouredIn(view) {
  return coloured.filter((object) => valueOf(view, object))
    .sort((a, b) => valueOf(view, b) - valueOf(view, a));
}

/**
 * A name beside its colour.
 * @param {string} name
 * @param {string} colour
 */
export function tagged(name, colour) {
  return el("span", "tagged", el("span", { class: "swatch", "--colour": colour }),
    el("span", "name", name));
}

/**
 * An object's name, with its site if one of the others has that name too.
 * @param {number} object
 * @param {number[]} others
 */
export function nameAmong(object, others) {
  const name = textOf("name", object);
  return others.some((other) => other !== object && textOf("name", other) === name)
    ? `${name} (${textOf("site", object)})` : name;
}
