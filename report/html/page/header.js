// SPDX-License-Identifier: MIT
/** @file What was measured, how far it can be trusted, and the choice of level. */
import { dividedBar } from "./chart.js";
import { rowsOf } from "./description.js";
import { el, fill } from "./dom.js";
import { sum } from "./format.js";
import {
  OTHER_COLOUR, colourOf, colouredIn, isTime, metricOf, nameAmong, profile, unitOf, valueOf,
} from "./profile.js";
import { figure, show } from "./statements.js";

/** @typedef {import("./description.js").Statement} Statement */
/** @typedef {import("./profile.js").View} View */

/** @param {View} view */
function badges(view) {
  const { unit, basis } = metricOf(view);
  const counted = basis !== "estimated" && !view.samples.some((list) => list.length);
  const predicted = profile.source === "predict";
  const doubt = predicted ? "Predicted" : "Estimate";
  const misses = ["misses", "miss_samples", "cycles", "events"].includes(unit);
  return [
    el("span", "badge", profile.source),
    profile.cache && !predicted && el("span", "badge", "Simulated cache"),
    el("span", counted ? "badge good" : "badge caution", counted ? "Exact count" : doubt),
    profile.trace_lossy > 0 && el("span", "badge caution", "Lossy trace"),
    !misses && el("span", "badge caution", "Not cache misses"),
  ];
}

/** @param {View} view */
function shares(view) {
  const objects = colouredIn(view);
  const parts = objects.map((object) => ({
    name: nameAmong(object, objects), value: valueOf(view, object), colour: colourOf(object),
  }));
  const rest = metricOf(view).total - sum(parts.map((part) => part.value));
  return dividedBar([...parts, { name: "others", value: rest, colour: OTHER_COLOUR }]);
}

/**
 * As the ranking's last row has it.
 * @param {View} view
 */
function totalOf(view) {
  const ranking = view.statements.find(({ topic }) => topic === "ranking");
  if (ranking?.kind !== "table") return "";
  const [last] = rowsOf({ ...ranking, rows: ranking.rows.slice(-1) });
  const at = ranking.columns.findIndex(({ id }) => id === "value");
  return figure(last.cells[at], ranking.columns[at].basis);
}

/**
 * Returns a function that shows a view. The switch stays in place, and so keeps the focus.
 * @param {HTMLElement} parent
 * @param {(view: View) => void} chooseView
 */
export function createHeader(parent, chooseView) {
  const tags = el("p", "badges"), about = el("div", "about"), summary = el("div");
  const total = el("p", { class: "headline", role: "status" });
  const inputs = profile.views.map((view) => {
    const input = el("input", { type: "radio", name: "level", value: view.name });
    input.addEventListener("change", () => chooseView(view));
    return input;
  });
  const levels = el("div", { class: "switch", role: "radiogroup", "aria-label": "Rank by" },
    ...profile.views.map((view, i) =>
      el("label", {}, inputs[i], el("span", {}, isTime(view) ? view.title : view.name))));
  fill(parent, tags, about, el("div", "card overview",
    el("div", "overview-head", total, inputs.length > 1 && levels), summary));
  /**
   * @param {View} view
   * @param {Statement[]} heading The first is the command.
   * @param {Statement[]} time
   */
  return (view, [command, ...notes], time) => {
    inputs[profile.views.indexOf(view)].checked = true;
    fill(tags, ...badges(view));
    fill(about, "text" in command && el("h1", { title: command.text }, command.text),
      ...notes.map(show));
    fill(total, el("b", { id: "total" }, totalOf(view)), ` ${unitOf(view).replace(/^time /, "")}`);
    fill(summary, metricOf(view).total > 0 && shares(view), ...time.map(show));
  };
}
