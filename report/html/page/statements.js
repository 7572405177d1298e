// SPDX-License-Identifier: MIT
/** @file Shows any note, table or passage of a description. */
import { isSum, rowsOf } from "./description.js";
import { el, firstOf, scrolling } from "./dom.js";
import { capitalised } from "./format.js";

/** @typedef {import("./description.js").Column} Column */
/** @typedef {import("./description.js").Row} Row */
/** @typedef {import("./dom.js").Child} Child */
/**
 * Gives a cell's content, or undefined for its text.
 * @typedef {(row: Row, index: number) => Child} CellMaker
 */

const FIRST_ROWS = 8;

/**
 * An estimate is in italics, and an estimated amount has "≈" before it.
 * @param {string} text
 * @param {string} basis
 */
export function figure(text, basis) {
  if (basis !== "estimated" || !text) return text;
  return el("span", /^[+-]?(0\.|[1-9])[^%]*$/.test(text) ? "estimated amount" : "estimated", text);
}

/**
 * Each word is a box, since a browser would otherwise break a line within an option's dashes.
 * @param {string} text
 */
function commandLine(text) {
  return el("code", "command",
    ...text.split(/( +)/).map((part, i) => (i % 2 ? part : el("span", {}, part))));
}

/**
 * Sets the commands that the terminal quotes in backticks as code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`((?:cacheblame |report |--)[^`]*)`/)
    .map((part, i) => (i % 2 ? commandLine(part) : part));
}

/** @param {Column} column */
function classOf({ figures, style }) {
  return `${figures ? "number" : "words"} ${style}`;
}

/**
 * The basis to write under a title, unless the title already says it.
 * @param {string} title
 * @param {string} basis
 */
export function basisUnder(title, basis) {
  return /^est(\.|imated) /.test(title) ? "" : basis;
}

/**
 * @param {Column} column
 * @param {Child} title
 */
export function columnHeading(column, title = capitalised(column.title || column.gloss)) {
  const gloss = (column.title && column.gloss) || basisUnder(column.title, column.basis);
  return el("th", { scope: "col", class: classOf(column), title: column.meaning || null },
    title, gloss && el("small", {}, gloss));
}

/**
 * @param {Column[]} columns
 * @param {Row} row
 * @param {CellMaker} [makeCell]
 */
export function rowElement(columns, row, makeCell) {
  const named = columns.findIndex(({ figures }) => !figures);
  return el("tr", `${row.role} ${row.style}`, ...columns.map((column, i) =>
    el(i === named ? "th" : "td", { scope: i === named ? "row" : null, class: classOf(column) },
      makeCell?.(row, i) ?? figure(row.cells[i], (column.figures && row.basis) || column.basis),
      !i && row.gloss && el("small", {}, row.gloss))));
}

/**
 * @param {string} label
 * @param {Column[]} columns
 * @param {HTMLElement[]} rows
 */
export function gridOf(label, columns, rows) {
  return scrolling(label, el("table", { class: "grid", "aria-label": label },
    columns.some(({ title, gloss }) => title || gloss) &&
      el("thead", {}, el("tr", {}, ...columns.map((column) => columnHeading(column)))),
    el("tbody", {}, ...rows)));
}

/**
 * @param {Column[]} columns
 * @param {boolean} open
 */
export function meaningsOf(columns, open = false) {
  const explained = columns.filter(({ meaning }) => meaning);
  return explained.length > 0 && el("details", { class: "meanings", open: open ? "" : null },
    el("summary", {}, "What the columns mean"),
    el("dl", {}, ...explained.flatMap(({ title, meaning }) =>
      [el("dt", {}, capitalised(title)), el("dd", {}, meaning)])));
}

/**
 * The first rows and the sums, with a button for the other rows.
 * @param {string} label
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {{first?: number, makeCell?: CellMaker}} options
 */
export function foldingGrid(label, columns, rows, { first = FIRST_ROWS, makeCell } = {}) {
  const listed = rows.filter((row) => !isSum(row) && row.role !== "folded");
  const items = [...listed, ...rows.filter(({ role }) => role === "folded")];
  return firstOf(label, items, Math.min(first, listed.length), (shown) => {
    const sums = rows.filter(({ role }) =>
      role === "total" || (role === "rest" && shown.length === listed.length));
    return gridOf(label, columns,
      [...shown, ...sums].map((row) => rowElement(columns, row, makeCell)));
  });
}

/** @param {import("./description.js").Passage} passage */
export function remarksOf({ remarks }) {
  return el("dl", "remarks", ...remarks.flatMap(({ label, text, command }) => [
    el("dt", {}, capitalised(label)),
    el("dd", { "data-label": label }, ...(command ? [commandLine(text)] : prose(text))),
  ]));
}

/** @param {import("./description.js").Statement} statement */
function bodyOf(statement) {
  if (statement.kind === "passage") return [remarksOf(statement)];
  if (statement.kind !== "table") {
    // A line may be the user's command, whose backticks are its own.
    const { kind, style, text } = statement;
    return [el("p", `${kind} ${style}`, ...(kind === "note" ? prose(text) : [text]))];
  }
  const { title, topic, columns } = statement;
  return [foldingGrid(title || topic, columns, rowsOf(statement)), meaningsOf(columns)];
}

/** @param {import("./description.js").Statement} statement */
export function show(statement) {
  const body = bodyOf(statement);
  return statement.title || body.length > 1
    ? el("div", "statement", statement.title && el("h3", {}, statement.title), ...body) : body[0];
}
