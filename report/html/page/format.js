// SPDX-License-Identifier: MIT
/** @file Numbers as text, in the forms that the text report uses. */

const grouped = new Intl.NumberFormat("en-US");

/** @param {number} count */
export function formatCount(count) {
  return grouped.format(count);
}

/**
 * @param {number} value
 * @param {number} base
 * @param {string[]} units
 */
function scaled(value, base, units) {
  let power = 0;
  for (; power < units.length - 1 && value >= 999.5; power++) value /= base;
  return `${Number(value.toPrecision(3))}${units[power]}`;
}

/** @param {number} count */
export function formatShort(count) {
  return scaled(count, 1000, ["", "k", "M", "G", "T", "P"]);
}

/** @param {number} count */
export function formatAmount(count) {
  return count < 1e6 ? formatCount(Math.round(count)) : formatShort(count);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return scaled(bytes, 1024, [" B", " KB", " MB", " GB", " TB", " PB"]);
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  return nanoseconds >= 1e12
    ? `${formatCount(Math.round(nanoseconds / 1e9))} s`
    : scaled(nanoseconds, 1000, [" ns", " us", " ms", " s"]);
}

/** @param {number} share */
export function formatShare(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function fraction(part, whole) {
  return whole ? part / whole : 0;
}

/** @param {number[]} values */
export function sum(values) {
  return values.reduce((all, value) => all + value, 0);
}
