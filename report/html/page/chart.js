// SPDX-License-Identifier: MIT
/** @file Bars and column charts. */
import { configure, el, svg } from "./dom.js";
import { formatShare, fraction, sum } from "./format.js";
import { figure } from "./statements.js";

const LEAST_LISTED = 0.0005;

/**
 * A share as a number and a bar.
 * @param {number} share
 * @param {string} colour
 * @param {string} basis
 * @param {string} text
 */
export function shareBar(share, colour, basis = "", text = formatShare(share)) {
  return el("span", `share ${basis}`, el("span", "figure", figure(text, basis)),
    el("span", { class: "track", "aria-hidden": true },
      el("span", { class: "fill", "--share": share, "--colour": colour })));
}

/**
 * One bar that is divided among parts, with a legend.
 * @param {{name: string, value: number, colour: string}[]} parts
 */
export function dividedBar(parts) {
  const shown = parts.filter((part) => part.value);
  const all = sum(shown.map((part) => part.value));
  return el("div", {},
    el("div", { class: "divided", "aria-hidden": true }, ...shown.map((part) =>
      el("span", { "--share": part.value / all, "--colour": part.colour }))),
    el("ul", "legend", ...shown.map((part) => part.value >= LEAST_LISTED * all && el("li", {},
      el("span", { class: "swatch", "--colour": part.colour }),
      el("span", "name", part.name), " ",
      el("b", {}, formatShare(part.value / all))))));
}

/**
 * Lets the pointer and the arrow keys choose one of a chart's steps.
 * @param {HTMLElement} node
 * @param {object} options
 * @param {string} options.label
 * @param {number} options.count
 * @param {number} options.first
 * @param {boolean} [options.vertical] The pointer then chooses by a click, since it has to cross
 *   other steps on its way to what is shown below.
 * @param {(step: number) => string} options.showStep Shows a step, and returns it in words.
 */
export function makeSlider(node, { label, count, first, vertical = false, showStep }) {
  let current = first;
  /** @param {number} step */
  const move = (step) => {
    current = Math.max(0, Math.min(count - 1, step));
    configure(node, {
      "aria-valuenow": current + 1, "aria-valuetext": showStep(current), "--step": current,
    });
  };
  configure(node, {
    role: "slider", tabindex: 0, "aria-label": label, "aria-valuemin": 1, "aria-valuemax": count,
    "aria-orientation": vertical ? "vertical" : "horizontal", "--steps": count,
  });
  const down = vertical ? 1 : -1;
  /** @type {Record<string, number | undefined>} */
  const moves = {
    ArrowLeft: -1, ArrowRight: 1, ArrowDown: down, ArrowUp: -down,
    PageDown: 8 * down, PageUp: -8 * down, Home: -count, End: count,
  };
  node.addEventListener("keydown", (event) => {
    const distance = moves[event.key];
    if (!distance || event.altKey) return;
    event.preventDefault();
    move(current + distance);
  });
  /** @param {PointerEvent} event */
  const point = (event) => {
    const box = node.getBoundingClientRect();
    move(Math.floor(count * (vertical
      ? (event.clientY - box.top) / box.height : (event.clientX - box.left) / box.width)));
  };
  node.addEventListener("pointerdown", point);
  if (!vertical) node.addEventListener("pointermove", point);
  move(first);
}

/**
 * A round number that is no less than the value, and whose half is round too.
 * @param {number} value
 */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((step) =>
    step * power >= value && (step * power) % 2 === 0) ?? 10);
}

/**
 * A plot with its axes.
 * @param {HTMLElement} plot
 * @param {{title: string, ticks: HTMLElement[]}} x
 * @param {{title: string, ticks: string[]}} y From the top down.
 */
export function withAxes(plot, x, y) {
  return el("div", "chart", el("p", "y-title", y.title),
    el("div", { class: "y-axis", "aria-hidden": true },
      ...y.ticks.map((tick) => el("span", {}, tick))),
    plot, el("div", { class: "x-axis", "aria-hidden": true }, ...x.ticks),
    el("p", "x-title", x.title));
}

/** @typedef {{colour: string, values: number[]}} Series */

/**
 * Stacked columns with axes. The tallest is chosen at first.
 * @param {object} options
 * @param {string} options.label
 * @param {Series[]} options.series
 * @param {string} options.xTitle
 * @param {string} options.yTitle
 * @param {number} options.yScale The ticks are round after a multiplication by this.
 * @param {(part: number) => string} options.xTick Takes a fraction of the axis.
 * @param {(value: number) => string} options.yTick
 * @param {(column: number) => string} options.showStep
 */
export function columnChart({ label, series, xTitle, yTitle, yScale, xTick, yTick, showStep }) {
  const count = series[0].values.length;
  const totals = series[0].values.map((_, i) => sum(series.map(({ values }) => values[i])));
  const top = roundUp(Math.max(...totals) * yScale) / yScale;
  const picture = svg("svg", {
    viewBox: `0 0 ${count} 1`, preserveAspectRatio: "none", "aria-hidden": true,
  });
  const floors = totals.map(() => 1);
  for (const { colour, values } of series) {
    const d = values.map((value, i) => {
      const height = fraction(value, top);
      floors[i] -= height;
      return value ? `M${i + 0.08} ${floors[i]}h.84v${height}h-.84z` : "";
    }).join("");
    picture.append(svg("path", { d, "--colour": colour }));
  }
  const plot = el("div", "plot", el("div", "cursor"), picture);
  makeSlider(plot, { label, count, first: totals.indexOf(Math.max(...totals)), showStep });
  const ticks = ["0", ...[0.25, 0.5, 0.75, 1].map(xTick)].map((tick) => el("span", {}, tick));
  return withAxes(plot, { title: xTitle, ticks },
    { title: yTitle, ticks: [yTick(top), yTick(top / 2), "0"] });
}
