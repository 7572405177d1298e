// SPDX-License-Identifier: MIT
/** @file An object's type, field by field, with its holes and cache lines. */
import { shareBar } from "./chart.js";
import { chosenSet, toggleChoice } from "./choices.js";
import { rowsOf } from "./description.js";
import { button, el, fill } from "./dom.js";
import { formatCount, plural } from "./format.js";
import { colourOf, profile, statementsAbout, textOf } from "./profile.js";
import { gridOf, meaningsOf, rowElement, show } from "./statements.js";

/** @typedef {import("./description.js").Row} Row */

/** In a longer table, a run of fields without counts is folded. */
const UNFOLDED_ROWS = 16, LEAST_FOLD = 3;
/** More marks than this would run into each other. */
const MOST_LINE_MARKS = 256;

/** @param {Row} row */
const isField = (row) => row.role === "item";

/**
 * The element to scale, with a mark at every line boundary.
 * @param {import("./profile.js").View} view
 * @param {number} object
 * @param {Row[]} fields
 */
function stripOf(view, object, fields) {
  const type = profile.types[profile.objects.type[object]], { line_size: lineSize } = view;
  const phase = Math.max(0, view.phases[object]);
  const count = Math.max(0, Math.ceil((phase + type.size) / lineSize) - 1);
  const starts = count > MOST_LINE_MARKS ? []
    : Array.from({ length: count }, (_, i) => (i + 1) * lineSize - phase);
  return el("div", { class: "strip", "aria-hidden": true, "--colour": colourOf(object) },
    ...type.fields.map(({ name, offset, size }, i) => offset < type.size && el("span", {
      class: name === null ? "hole" : fields[i].style === "dim" ? "cold" : "used",
      title: `${name ?? "hole"}: ${plural(size, "byte")} at ${formatCount(offset)}`,
      "--at": offset / type.size,
      "--size": Math.min(size, type.size - offset) / type.size,
      "--heat": fields[i].bar,
    }, size * 16 >= type.size && name)),
    ...starts.map((start) => el("i", {
      class: "line-mark", title: `A line starts at byte ${formatCount(start)}`,
      "--at": start / type.size,
    })));
}

/**
 * Cuts the rows into runs. A run of more than one row can be folded.
 * @param {Row[]} rows
 * @param {(row: Row) => boolean} matters
 */
function runsOf(rows, matters) {
  /** @type {Row[][]} */
  const runs = [];
  // The boundary before a field that matters says which line it is in.
  const stays = rows.map((row, i) =>
    matters(row) || (!isField(row) && i + 1 < rows.length && matters(rows[i + 1])));
  rows.forEach((row, i) => {
    if (!i || stays[i] || stays[i - 1]) runs.push([]);
    runs.at(-1)?.push(row);
  });
  return runs.flatMap((run) =>
    (rows.length > UNFOLDED_ROWS && run.filter(isField).length >= LEAST_FOLD
      ? [run] : run.map((row) => [row])));
}

/**
 * Null if the object's type has no fields, or none of its counts could be given to one.
 * @param {import("./profile.js").View} view
 * @param {number} object
 * @param {string[]} words Of the search.
 */
export function layoutOf(view, object, words) {
  const [layout, ...notes] = statementsAbout(view, "fields", object);
  if (layout?.kind !== "table") return null;
  const { columns } = layout, rows = rowsOf(layout), holder = el("div", { tabindex: -1 });
  const [name, share] = ["field", "share"].map((title) =>
    columns.findIndex((column) => column.title === title));
  const owner = `${textOf("name", object).toLowerCase()}.`;
  const sought = words.map((word) => word.replace(owner, "")).filter(Boolean);
  const isSought = (/** @type {Row} */ row) =>
    isField(row) && sought.some((word) => row.cells[name].toLowerCase().includes(word));
  /** @type {import("./statements.js").CellMaker} */
  const makeCell = (row, i) => {
    if (i === name && isField(row)) return el(isSought(row) ? "mark" : "code", {}, row.cells[i]);
    return i !== share || !row.cells[i] ? undefined
      : shareBar(row.bar, colourOf(object), columns[i].basis, row.cells[i]);
  };
  const runs = runsOf(rows, (row) => row.style !== "dim" || isSought(row));
  const draw = () => {
    const unfolded = chosenSet("unfolded").has(String(object));
    const unfold = () => {
      toggleChoice("unfolded", object);
      draw();
      holder.focus({ preventScroll: true });
    };
    fill(holder, gridOf("Fields", columns, runs.flatMap((run) => (unfolded || run.length === 1
      ? run.map((row) => rowElement(columns, row, makeCell))
      : el("tr", "fold", el("td", { colspan: columns.length }, button({ class: "more" }, unfold,
        `Show ${plural(run.filter(isField).length, "row")} without counts`)))))));
  };
  draw();
  return el("div", "layout", el("p", "caption", layout.title),
    stripOf(view, object, rows.filter(isField)), holder, ...notes.map(show),
    // Without accesses, a field that is used looks like a cold one, and the reader must be told.
    meaningsOf(columns, !columns.some(({ title }) => title.endsWith("accesses"))));
}
