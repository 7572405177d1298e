// SPDX-License-Identifier: MIT
/** @file The methods of `compare` beside the exact counts. */
import { rowsOf } from "./description.js";
import { el, section } from "./dom.js";
import { colourOf, profile, tagged } from "./profile.js";
import { figure, foldingGrid, meaningsOf, show } from "./statements.js";

/** @param {import("./description.js").Statement} statement */
function showMethods(statement) {
  if (statement.kind !== "table") return show(statement);
  const { columns } = statement, rows = rowsOf(statement);
  const ofShares = rows.some(({ role }) => role === "total");
  /** @type {import("./statements.js").CellMaker} */
  const makeCell = ({ object, role, cells }, i) => {
    if (!i && object >= 0) return tagged(cells[i], colourOf(object));
    if (!ofShares || !columns[i].figures || role === "total") return undefined;
    const [rank, share] = cells[i].split(/ +/);
    return !share ? el("span", "absent", "not found")
      : el("span", "ranked", el("span", "muted", `#${rank}`), " ",
        el("span", {}, figure(share, columns[i].basis)));
  };
  return el("div", "statement",
    foldingGrid(ofShares ? "Shares by method" : "Methods", columns, rows, { first: 20, makeCell }),
    meaningsOf(columns, true));
}

/** @param {import("./description.js").Statement[]} statements */
export function comparisonSection(statements) {
  // The description has the shares first, but the page begins with what the methods are.
  return statements.length > 0 && section("methods", "Methods",
    `How well each method estimates the ${profile.compared}, and then the rank and share that it ` +
    "gives each data structure.", ...statements.map(showMethods).reverse());
}
