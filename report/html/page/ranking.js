// SPDX-License-Identifier: MIT
/** @file The ranking: first as the terminal lists it, and then searched, sorted and opened. */
import { shareBar } from "./chart.js";
import { choose, chosen, chosenNumber, chosenSet, toggleChoice } from "./choices.js";
import { isSum, rowsOf } from "./description.js";
import { detailOf } from "./detail.js";
import { button, configure, el, scrolling, section } from "./dom.js";
import { capitalised, formatCount, plural } from "./format.js";
import { colourOf, statementsAbout, tagged, textOf } from "./profile.js";
import { chosenOrder, selectRows, soughtWords } from "./search.js";
import { columnHeading, figure, rowElement, show } from "./statements.js";

/** @typedef {import("./description.js").Column} Column */
/** @typedef {import("./description.js").Row} Row */
/** @typedef {import("./profile.js").View} View */

const FOUND_ROWS = 20;

/** @param {number} object */
function focusRow(object) {
  const opener = document.getElementById(`opener-${object}`);
  opener?.focus({ preventScroll: true });
  opener?.closest("tbody")?.scrollIntoView({ block: "nearest" });
}

/** @param {number} object */
function openRow(object) {
  if (!chosenSet("open").has(String(object))) toggleChoice("open", object);
}

/**
 * Opens a row from elsewhere on the page, and searches for it if it is not listed.
 * @param {number} object
 * @param {() => void} redraw
 */
export function revealRow(object, redraw) {
  if (!document.getElementById(`opener-${object}`)) choose({ search: textOf("name", object) });
  openRow(object);
  redraw();
  focusRow(object);
}

/**
 * @param {View} view
 * @param {Column[]} columns
 * @param {Row} row
 * @param {HTMLElement} opener
 */
function objectRow(view, columns, row, opener) {
  const { object, cells } = row;
  // A narrow window has no room for these columns.
  const aside = ["site", "pattern"].map((key) => cells[columns.findIndex(({ id }) => id === key)])
    .filter(Boolean).join(" · ");
  const line = rowElement(columns, row, (_, i) => {
    const { id, basis } = columns[i];
    if (id === "share") return shareBar(row.bar, colourOf(object), basis, cells[i]);
    return id !== "name" ? undefined : el("div", "subject", opener, el("div", {},
      tagged(cells[i], colourOf(object)),
      statementsAbout(view, "advice", object).length > 0 && el("span", "badge caution", "advice"),
      aside && el("small", "aside", aside)));
  });
  line.classList.add("object");
  return line;
}

/**
 * @param {Column[]} columns
 * @param {HTMLElement} line
 */
function withColumnIds(columns, line) {
  columns.forEach(({ id }, i) => configure(/** @type {HTMLElement} */ (line.children[i]),
    { "data-column": id || "range" }));
  return line;
}

/**
 * The total or the rest. Its share has no bar, but lines up with those above.
 * @param {Column[]} columns
 * @param {Row} row
 */
function sumRow(columns, row) {
  return withColumnIds(columns, rowElement(columns, row, ({ cells }, i) =>
    (columns[i].id !== "share" ? undefined
      : el("span", "share", el("span", "figure", figure(cells[i], columns[i].basis))))));
}

/**
 * A row, and below it its details while it is open.
 * @param {View} view
 * @param {Column[]} columns
 * @param {Row} row
 */
function openableRow(view, columns, row) {
  const { object } = row, id = `detail-${object}`;
  const opener = el("button", {
    id: `opener-${object}`, type: "button", class: "opener", "aria-label": textOf("name", object),
  });
  const line = withColumnIds(columns, objectRow(view, columns, row, opener));
  /** @param {boolean} open */
  const draw = (open) => {
    configure(opener, { "aria-expanded": open, "aria-controls": open ? id : null });
    line.nextElementSibling?.remove();
    if (!open) return;
    line.after(el("tr", { id },
      el("td", { colspan: columns.length }, detailOf(view, object, soughtWords()))));
  };
  line.addEventListener("click", (event) => {
    // A drag selects text. So does a double click, whose second click undoes its first.
    const selects = event.target !== opener && getSelection()?.isCollapsed === false;
    if (!selects || event.detail === 2) draw(toggleChoice("open", object));
  });
  const group = el("tbody", {}, line);
  draw(chosenSet("open").has(String(object)));
  return group;
}

/**
 * Up and down move between the rows.
 * @param {HTMLElement} grid
 * @param {KeyboardEvent} event
 */
function moveBetweenRows(grid, event) {
  const openers = [...grid.querySelectorAll(".object .opener")];
  const at = openers.findIndex((opener) => opener === event.target);
  const next = { ArrowUp: openers[at - 1], ArrowDown: openers[at + 1] }[event.key];
  if (at < 0 || !(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/**
 * @param {Column[]} columns
 * @param {() => void} redraw
 */
function sortingHeadings(columns, redraw) {
  return columns.map((column) => columnHeading(column, !column.id ? undefined : button({}, () => {
    const { id, descending } = chosenOrder(columns);
    const descends = id === column.id ? !descending : column.figures && column.id !== "rank";
    choose({ sort: `${descends ? "-" : ""}${column.id}`.replace(/^rank$/, "") });
    redraw();
  }, capitalised(column.title))));
}

/**
 * @param {View} view
 * @param {import("./description.js").Table} ranking
 */
function createRanking(view, ranking) {
  const { columns } = ranking, rows = rowsOf(ranking), items = rows.filter((row) => !isSum(row));
  const headings = sortingHeadings(columns, draw);
  const head = el("thead", {}, withColumnIds(columns, el("tr", {}, ...headings)));
  const grid = el("table", { class: "ranking", "aria-labelledby": "ranking-title" }, head);
  const status = el("span", { class: "muted", role: "status" });
  let shown = items;
  const more = button({ class: "more" }, () => {
    choose({ rows: shown.length + Math.max(shown.length, FOUND_ROWS) }, true);
    draw();
  }, "Show more");

  function draw() {
    const found = selectRows(view, columns, items), order = chosenOrder(columns);
    const isPlain = !soughtWords().length && order.id === "rank" && !order.descending;
    const isAsListed = isPlain && !chosenNumber("rows", 0);
    shown = isAsListed ? found.filter(({ role }) => role === "item")
      : found.slice(0, chosenNumber("rows", 0) || FOUND_ROWS);
    const sums = rows.filter(({ role }) => role === "total" || (role === "rest" && isAsListed));
    for (const part of [...grid.children].slice(1)) part.remove();
    grid.append(...shown.map((row) => openableRow(view, columns, row)),
      el("tfoot", {}, ...sums.map((row) => sumRow(columns, row))));
    const direction = order.descending ? "descending" : "ascending";
    headings.forEach((heading, i) =>
      configure(heading, { "aria-sort": columns[i].id === order.id ? direction : null }));
    more.hidden = shown.length === found.length;
    status.textContent = !found.length ? "Nothing matches"
      : (more.hidden ? "" : `${formatCount(shown.length)} of `) +
        plural(found.length, "data structure");
  }

  const search = el("input", {
    id: "search", type: "search", value: chosen("search"), spellcheck: false, autocomplete: "off",
    "aria-label": "Search the data structures", "aria-keyshortcuts": "/",
    placeholder: "Name, field or pattern (press /)",
  });
  search.addEventListener("input", () => {
    choose({ search: search.value }, true);
    draw();
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !shown.length) return;
    // The key would go on to press the button that gets the focus.
    event.preventDefault();
    openRow(shown[0].object);
    draw();
    focusRow(shown[0].object);
  });
  grid.addEventListener("keydown", (event) => moveBetweenRows(grid, event));
  draw();
  const body = el("div", "ranked-rows", scrolling("Ranking", grid),
    el("div", "card-foot", status, more));
  return { search, body };
}

/**
 * @param {View} view
 * @param {import("./description.js").Statement[]} statements The first is the ranking.
 */
export function rankingSection(view, [ranking, ...others]) {
  if (ranking.kind !== "table") return null;
  const { search, body } = createRanking(view, ranking);
  const card = section("ranking", "Ranking", "Open a row for its advice, fields and lines.",
    body, ...others.map(show));
  card.firstElementChild?.append(search);
  return card;
}
