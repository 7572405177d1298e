// SPDX-License-Identifier: MIT
/** @file Puts the page of a diff together. */
import { followHistory } from "./choices.js";
import { pageData, rowsOf, takerOf } from "./description.js";
import { byId, el, fill, section } from "./dom.js";
import { scrollToChosenSection, setUpTheme, showSections } from "./frame.js";
import { basisUnder, foldingGrid, prose, show } from "./statements.js";

/**
 * @typedef {object} Diff
 * @property {string} command
 * @property {string} version
 * @property {string} compared What the rows count.
 * @property {string} result
 * @property {import("./description.js").Statement[]} statements
 */

/** @type {Diff} */
const diff = pageData;

/**
 * A bar goes to the left for a fall, and to the right for a rise.
 * @param {string} label
 * @param {import("./description.js").Column[]} columns
 * @param {import("./description.js").Row[]} rows
 */
function changesGrid(label, columns, rows) {
  const used = columns.flatMap((_, i) => (rows.some(({ cells }) => cells[i]) ? [i] : []));
  const kept = used.map((i) => columns[i]), at = kept.findIndex(({ title }) => title === "change");
  const narrowed = rows.map((row) => ({ ...row, cells: used.map((i) => row.cells[i]) }));
  const bars = { ...kept[at], title: "", basis: /** @type {const} */ (""), style: "bars" };
  kept.splice(at, 0, bars);
  for (const { cells } of narrowed) cells.splice(at, 0, "");
  return foldingGrid(label, kept, narrowed, {
    first: Infinity,
    makeCell: ({ bar, role }, i) => (i !== at || role === "rest" ? undefined
      : el("span", { class: "change", "aria-hidden": true },
        el("span", { class: bar < 0 ? "fall" : "rise", "--share": Math.min(1, Math.abs(bar)) }))),
  });
}

/** @param {import("./description.js").Statement} statement */
function changeSections(statement) {
  if (statement.kind !== "table") return [section("notes", "Notes", "", show(statement))];
  const rows = rowsOf(statement), end = rows.findIndex(({ role }) => role === "total") + 1;
  // These rows differ in their bases, so each names its own.
  const sums = rows.slice(end).filter(({ role }) => role !== "rule")
    .map((row) => ({ ...row, gloss: basisUnder(row.cells[0], row.basis) }));
  const [name, ...figures] = statement.columns;
  return [
    section("changes", "Data structures",
      `What changed in ${diff.compared}, the largest change first. Bars are shares of the total.`,
      changesGrid("Changes", statement.columns, rows.slice(0, end))),
    sums.length > 0 && section("levels", "Levels and time", "The totals of the two runs.",
      changesGrid("Totals", [{ ...name, title: "total" }, ...figures.map((column) =>
        ({ ...column, basis: /** @type {const} */ ("") }))], sums)),
  ];
}

function showDiff() {
  const take = takerOf(diff.statements);
  const verdict = take("verdict").flatMap((note) => ("text" in note ? prose(note.text) : []));
  fill(byId("run"), el("h1", `verdict ${diff.result}`, ...verdict), ...take("heading").map(show));
  showSections(take("changes").flatMap(changeSections), take());
}

document.title = `diff: ${diff.command} – cacheblame`;
setUpTheme();
showDiff();
scrollToChosenSection();
followHistory(showDiff);
fill(byId("footer"), el("p", {}, `cacheblame ${diff.version}`));
