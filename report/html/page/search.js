// SPDX-License-Identifier: MIT
/** @file Which rows of the ranking the user asks for, and in which order. */
import { chosen } from "./choices.js";
import { profile, statementsAbout, textOf, tuplesOf } from "./profile.js";

/** @typedef {import("./description.js").Column} Column */
/** @typedef {import("./description.js").Row} Row */
/** @typedef {import("./profile.js").View} View */

const collator = new Intl.Collator("en", { numeric: true });

export function soughtWords() {
  return chosen("search").toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * The column's id, and whether it is sorted from the largest down.
 * @param {Column[]} columns
 */
export function chosenOrder(columns) {
  const id = chosen("sort").replace(/^-/, "");
  return id && columns.some((column) => column.id === id)
    ? { id, descending: chosen("sort").startsWith("-") } : { id: "rank", descending: false };
}

/**
 * @param {View} view
 * @param {Column[]} columns
 * @param {Row} row
 */
function searchedText(view, columns, { object, cells }) {
  return [
    ...cells.filter((_, i) => !columns[i].figures),
    textOf("function", object), textOf("kind", object), textOf("elements", object),
    ...(profile.types[profile.objects.type[object]]?.fields ?? []).map(({ name }) =>
      name && `${textOf("name", object)}.${name}`),
    ...statementsAbout(view, "advice", object).map((piece) => "name" in piece && piece.name),
  ].filter(Boolean).join(" ").toLowerCase();
}

/**
 * The lines and functions that access an object. A row does not show them, so only a whole name
 * matches.
 * @param {View} view
 * @param {number} object
 */
function accessorsOf(view, object) {
  return tuplesOf(view.lines[object], 4).flatMap(([site, within]) =>
    [profile.texts[site], ...profile.texts[within].split(/::|\s/)])
    .map((name) => name.toLowerCase());
}

/**
 * The numbers behind a column's rounded figures, by object. Null for a column of words.
 * @param {View} view
 * @param {string} id
 * @returns {((object: number) => number | undefined) | null}
 */
function numbersBehind(view, id) {
  const spread = ["min", "mean", "max"].indexOf(id);
  if (spread >= 0) return (object) => view.spreads?.[object][spread];
  if (id === "size") return (object) => profile.objects.bytes[object];
  const metric = id === "value" || id === "share" ? profile.metrics[view.metric]
    : profile.metrics.find(({ level, unit }) => id === `${level}-${unit}`);
  return metric ? (object) => metric.values[object] : null;
}

/**
 * The rows that have every word of the search, in the chosen order.
 * @param {View} view
 * @param {Column[]} columns
 * @param {Row[]} rows In the order of their ranks.
 */
export function selectRows(view, columns, rows) {
  const words = soughtWords(), { id, descending } = chosenOrder(columns);
  const found = rows.filter((row) => {
    const text = words.length ? searchedText(view, columns, row) : "";
    return words.every((word) =>
      text.includes(word) || accessorsOf(view, row.object).includes(word));
  });
  if (id === "rank") return descending ? found.reverse() : found;
  const at = columns.findIndex((column) => column.id === id), number = numbersBehind(view, id);
  return found.sort((left, right) => {
    const [a, b] = descending ? [right, left] : [left, right];
    return number ? (number(a.object) ?? 0) - (number(b.object) ?? 0)
      : collator.compare(a.cells[at], b.cells[at]);
  });
}
