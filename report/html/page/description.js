// SPDX-License-Identifier: MIT
/** @file A report's description, as report/html/statements.c writes it. */
import { byId } from "./dom.js";

/** @typedef {"" | "measured" | "simulated" | "estimated"} Basis */
/**
 * @typedef {object} Column
 * @property {string} id Empty unless it can be sorted by.
 * @property {string} title
 * @property {string} gloss
 * @property {string} meaning
 * @property {string} style
 * @property {Basis} basis
 * @property {boolean} figures
 * @property {boolean} nested
 */
/**
 * @typedef {object} Row
 * @property {number} object Or -1.
 * @property {number} bar
 * @property {number} depth
 * @property {string} role As enum cb_row_role has them.
 * @property {string} style
 * @property {string} basis
 * @property {string} gloss
 * @property {string[]} cells
 */
/**
 * @typedef {{topic: string, title: string, object: number}} Placed
 * @typedef {Placed & {kind: "note" | "line", style: string, text: string}} Note
 * @typedef {Placed & {kind: "table", columns: Column[], rows: number[][]}} Table
 * @typedef {{label: string, text: string, command: boolean}} Remark
 * @typedef {{name: string, about: string, fix: string, remarks: Remark[]}} Remarks
 * @typedef {Placed & {kind: "passage"} & Remarks} Passage
 * @typedef {Note | Table | Passage} Statement
 */

/** A report's page has a Profile here, and a diff's page a Diff. */
export const pageData = JSON.parse(byId("profile").textContent ?? "");

/**
 * @param {Table} table
 * @returns {Row[]}
 */
export function rowsOf(table) {
  return table.rows.map(([object, bar, depth, ...texts]) => {
    const [role, style, basis, gloss, ...cells] = texts.map((text) => pageData.texts[text]);
    return { object, bar, depth, role, style, basis, gloss, cells };
  });
}

/** @param {Row} row */
export function isSum({ role }) {
  return role === "rest" || role === "total";
}

/**
 * Returns a function that takes the statements of some topics. Without a topic it takes all that
 * are left, so that a topic which has no section of its own is still shown.
 * @param {Statement[]} statements
 */
export function takerOf(statements) {
  const taken = new Set();
  return (/** @type {string[]} */ ...topics) => {
    const found = statements.filter(({ topic }) =>
      (topics.length ? topics.includes(topic) : !taken.has(topic)));
    for (const topic of topics) taken.add(topic);
    return found;
  };
}
