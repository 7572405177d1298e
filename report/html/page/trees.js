// SPDX-License-Identifier: MIT
/** @file The trees of routines and loops: of the ranking's counts, and of the estimated time. */
import { adviceCard } from "./advice.js";
import { choose, chosenNumber, chosenSet, toggleChoice } from "./choices.js";
import { rowsOf } from "./description.js";
import { button, el, fill, section } from "./dom.js";
import { formatCount } from "./format.js";
import { unitOf } from "./profile.js";
import { gridOf, meaningsOf, rowElement, show } from "./statements.js";

/** @typedef {import("./description.js").Statement} Statement */

const NOTABLE_NODE = 0.01;

/**
 * The notable nodes, each of which can be closed, and a button for those ten times smaller.
 * @param {string} key Names the choices.
 * @param {string} label
 * @param {import("./description.js").Table} tree
 */
function treeGrid(key, label, tree) {
  const { columns } = tree, rows = rowsOf(tree), holder = el("div", { tabindex: -1 });
  const draw = () => {
    const steps = chosenNumber(`${key}-smaller`, 0), closed = chosenSet(`${key}-closed`);
    const isLarge = (/** @type {number} */ at) => rows[at].bar >= NOTABLE_NODE / 10 ** steps;
    let closedDepth = Infinity;
    const lines = rows.flatMap((row, at) => {
      if (row.depth > closedDepth || !isLarge(at)) return [];
      const open = !closed.has(String(at)), isParent = rows[at + 1]?.depth > row.depth;
      closedDepth = open ? Infinity : row.depth;
      const toggle = () => {
        toggleChoice(`${key}-closed`, at);
        draw();
        document.getElementById(`${key}-${at}`)?.focus();
      };
      return rowElement(columns, row, ({ cells, depth }, i) => (!columns[i].nested ? undefined
        : el("span", { class: "node", "--depth": depth }, isParent && isLarge(at + 1) && button(
          { id: `${key}-${at}`, class: "opener", "aria-expanded": open, "aria-label": cells[i] },
          toggle), cells[i])));
    });
    const smaller = rows.filter((_, at) => !isLarge(at)).length;
    fill(holder, gridOf(label, columns, lines), smaller > 0 && button({ class: "more" }, () => {
      choose({ [`${key}-smaller`]: steps + 1 });
      draw();
      holder.focus({ preventScroll: true });
    }, `Show smaller ones (${formatCount(smaller)} left)`));
  };
  draw();
  return el("div", "statement", holder, meaningsOf(columns));
}

/**
 * @param {string} key
 * @param {string} label
 * @param {Statement[]} statements
 */
function treeParts(key, label, statements) {
  return statements.map((one) => (one.kind === "table" ? treeGrid(key, label, one) : show(one)));
}

/**
 * @param {import("./profile.js").View} view
 * @param {Statement[]} statements
 */
export function treeSection(view, statements) {
  return statements.length > 0 && section("tree", "Callers",
    `The ${unitOf(view)}, by routine and loop, summed over the data structures.`,
    // A node is known by its place, which differs from level to level.
    ...treeParts(`tree-${view.name}`, "Callers", statements));
}

/**
 * @param {Statement[]} costs
 * @param {Statement[]} loops A passage with a title for each, and then its advice.
 */
export function costsSection(costs, loops) {
  /** @type {HTMLElement[]} */
  const panels = [];
  for (const part of loops) {
    if (part.title || !panels.length) panels.push(el("div", "panel"));
    const isAdvice = part.kind === "passage" && part.name;
    panels.at(-1)?.append((isAdvice ? adviceCard(part) : show(part)) || "");
  }
  return costs.length > 0 && section("costs", "Costs",
    "Where the CPU time goes, and what limits each hot loop. All of it is a model's estimate.",
    ...treeParts("costs", "Costs", costs), ...panels);
}
