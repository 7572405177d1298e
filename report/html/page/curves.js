// SPDX-License-Identifier: MIT
/** @file Miss-ratio curves: an object's own, and the main objects' together. */
import { makeSlider, roundUp, withAxes } from "./chart.js";
import { chosenSet } from "./choices.js";
import { choiceList, el, fill, section, svg, toggleFor } from "./dom.js";
import { formatAmount, formatShare, formatShort, fraction, plural } from "./format.js";
import { colourOf, colouredIn, nameAmong, profile, tagged, textOf, tuplesOf } from "./profile.js";
import { figure } from "./statements.js";

/** @typedef {import("./profile.js").Curves} Curves */
/** @typedef {import("./profile.js").View} View */
/**
 * @typedef {object} Curve
 * @property {string} name
 * @property {string} colour
 * @property {number} accesses
 * @property {number} fit The index of the size from which it fits.
 * @property {number[]} misses For each size.
 */

const WHOLE_COLOUR = "var(--text)";
const MOST_SIZE_TICKS = 6;

/**
 * @param {Curves} curves
 * @param {number[]} packed
 * @param {string} name
 * @param {string} colour
 * @returns {Curve}
 */
function unpackCurve(curves, [accesses, fit, ...changes], name, colour) {
  const misses = curves.sizes.map(() => 0);
  for (const [index, value] of tuplesOf(changes, 2)) misses.fill(value, index);
  return { name, colour, accesses, fit, misses };
}

/**
 * Exact for the sizes of a curve, which three digits are not.
 * @param {number} bytes
 */
function formatCapacity(bytes) {
  const power = Math.floor(Math.log2(bytes) / 10);
  return `${Number((bytes / 1024 ** power).toPrecision(4))} ${["", ..."KMGTP"][power]}B`;
}

/**
 * @param {Curves} curves
 * @param {number} index
 */
function describeSize({ sizes, block, of_pages: ofPages }, index) {
  return formatCapacity(sizes[index]) +
    (ofPages ? ` (${plural(sizes[index] / block, "page")})` : "");
}

/**
 * @param {Curves} curves
 * @param {Curve} curve
 */
function describeFit(curves, { fit }) {
  return fit ? `fits from ${formatCapacity(curves.sizes[fit])}` : "same at any size";
}

/**
 * @param {Curve} curve
 * @param {number} index
 */
function ratioAt(curve, index) {
  return fraction(curve.misses[index], curve.accesses);
}

/**
 * Lines over a logarithmic axis of sizes, each of which has a column of the same width.
 * @param {object} options
 * @param {string} options.label
 * @param {Curves} options.curves
 * @param {Curve[]} options.lines
 * @param {boolean} [options.counts] Shows misses, and not their ratio.
 * @param {number} options.first
 * @param {(index: number) => string} options.showStep
 */
function curveChart({ label, curves, lines, counts = false, first, showStep }) {
  const { sizes } = curves, count = sizes.length;
  /** @type {(curve: Curve, index: number) => number} */
  const valueAt = counts ? (curve, index) => curve.misses[index] : ratioAt;
  const highest = Math.max(0, ...lines.map((curve) => valueAt(curve, 0)));
  const top = counts ? roundUp(highest) : roundUp(highest * 1e6) / 1e6;
  const along = (/** @type {number} */ index) => (index + 0.5) / count;
  const picture = svg("svg", {
    viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true,
  });
  // The first line is drawn last, so that none hides it.
  const layers = [...lines].reverse();
  picture.append(...layers.map((curve) => svg("path", {
    d: `M${sizes.map((_, i) => `${along(i)} ${1 - valueAt(curve, i) / top}`).join("L")}`,
    class: curve.colour === WHOLE_COLOUR ? "whole" : null,
    "--colour": curve.colour,
  })));
  const fits = layers.map((curve) => curve.fit > 0 && el("span", {
    class: "fit-mark", "--at": along(curve.fit), "--ratio": valueAt(curve, curve.fit) / top,
    "--colour": curve.colour,
  }));
  const levels = curves.levels.map(({ name, bytes }) =>
    bytes >= sizes[0] && bytes <= sizes[count - 1] &&
    el("span", {
      class: "level-mark", title: formatCapacity(bytes),
      "--at": along(sizes.filter((size) => size <= bytes).length - 1),
    }, el("span", {}, name)));
  const plot = el("div", "plot", el("div", "cursor"), ...levels, picture, ...fits);
  makeSlider(plot, { label, count, first, showStep });

  const powers = sizes.flatMap((size, i) => (Number.isInteger(Math.log2(size)) ? [i] : []));
  const every = Math.ceil(powers.length / MOST_SIZE_TICKS);
  // A label at the last power of two would stick out of the chart.
  const ticks = powers.slice(0, -1).filter((_, k) => k % every === 0);
  const tick = counts ? formatShort : (/** @type {number} */ ratio) =>
    `${Number((100 * ratio).toPrecision(3))}%`;
  return withAxes(plot, {
    title: curves.of_pages ? "Bytes that the TLB reaches" : "Cache size",
    ticks: ticks.map((i) => el("span", { "--at": along(i) }, formatCapacity(sizes[i]))),
  }, {
    title: `${counts ? "Misses" : "Misses as a share of the accesses"}, by the model`,
    ticks: [tick(top), tick(top / 2), "0"],
  });
}

/**
 * Shows the curves for the lines of the view's level, with a choice of the other block sizes.
 * @param {View} view
 * @param {Curves[]} all
 * @param {string} key Names the choice.
 * @param {(curves: Curves) => void} showCurves
 */
function blockChoice(view, all, key, showCurves) {
  const options = all.map(({ of_pages: ofPages, block }) =>
    `${ofPages ? "TLB with pages" : "Cache with lines"} of ${formatCapacity(block)}`);
  const first = Math.max(0, all.findIndex(({ block }) => block === view.reuse?.block));
  return choiceList(key, "Lines or pages", options, first, (index) => showCurves(all[index]));
}

/**
 * @param {View} view
 * @param {number} object
 */
export function curveOf(view, object) {
  const all = profile.curves?.filter(({ objects }) => objects[object].length);
  if (!all?.length) return null;
  const holder = el("div");
  const choice = blockChoice(view, all, `block of ${object}`, (curves) => {
    const curve =
      unpackCurve(curves, curves.objects[object], textOf("name", object), colourOf(object));
    const readout = el("p", "caption readout estimated");
    fill(holder, curveChart({
      label: `Miss ratio of ${curve.name} by size`,
      curves,
      lines: [curve],
      first: curve.fit,
      showStep: (i) => (readout.textContent = `${describeSize(curves, i)}: ` +
        `${formatShare(ratioAt(curve, i))}, ≈ ${formatAmount(curve.misses[i])} misses in ` +
        `${formatAmount(curve.accesses)} accesses`),
    }), readout, el("p", "caption",
      el("b", "fits", curve.fit
        ? `Fits from ${describeSize(curves, curve.fit)}.` : "The same at any size."),
      ` Fully associative LRU. ${profile.model}`));
  });
  return el("div", "curves", choice && el("div", "choices", choice), holder);
}

/**
 * @param {View} view
 * @param {Curves} curves
 * @param {boolean} counts
 */
function curvesTogether(view, curves, counts) {
  const objects = colouredIn(view).filter((object) => curves.objects[object].length);
  const lines = [
    ...objects.map((object) =>
      unpackCurve(curves, curves.objects[object], nameAmong(object, objects), colourOf(object))),
    unpackCurve(curves, curves.total, profile.filter ? "all filtered" : "whole program",
      WHOLE_COLOUR),
  ];
  const ids = [...objects.map(String), "whole"], figures = lines.map(() => el("b"));
  const holder = el("div"), readout = el("p", "caption readout");
  const unit = counts ? "misses" : "miss ratio";
  const level = curves.levels.find(({ name }) => name === view.reuse?.level);
  let step = Math.max(0, curves.sizes.filter((size) => size <= (level?.bytes ?? 0)).length - 1);

  /** @param {number} i */
  function showStep(i) {
    step = i;
    fill(readout, `The ${unit} at`, el("br"), el("b", {}, describeSize(curves, i)));
    return [describeSize(curves, i), ...lines.map((curve, k) => {
      fill(figures[k], figure(
        counts ? formatShort(curve.misses[i]) : formatShare(ratioAt(curve, i)), "estimated"));
      return `${curve.name} ${figures[k].textContent}`;
    })].join("; ");
  }

  const draw = () => fill(holder, curveChart({
    label: `The ${unit} by size`,
    curves,
    lines: lines.filter((_, k) => !chosenSet("hidden curves").has(ids[k])),
    counts,
    first: step,
    showStep,
  }));

  const toggles = lines.map((curve, k) => {
    const fits = describeFit(curves, curve);
    return toggleFor(`Show ${curve.name}, ${fits}`, "hidden curves", ids[k], draw,
      tagged(curve.name, curve.colour), el("span", "fits", fits), figures[k]);
  });
  draw();
  return el("div", "curves timeline", holder, el("div", "key", readout, ...toggles));
}

/** @param {View} view */
export function curvesSection(view) {
  if (!profile.curves) return null;
  const holder = el("div");
  let [shown] = profile.curves, counts = false;
  const draw = () => fill(holder, curvesTogether(view, shown, counts));
  const measure = choiceList("measure", "Ratio or count", ["Miss ratio", "Misses"], 0, (index) => {
    counts = index === 1;
    draw();
  });
  const choice = blockChoice(view, profile.curves, "block", (curves) => {
    shown = curves;
    draw();
  });
  return section("curves", "Cache size",
    "Each object's misses in a fully associative LRU cache of any size, which all the data " +
    `share. From its ring on, little but its first uses miss. ${profile.model} ` +
    "Point at a size or use the arrow keys; choose a name to hide it.",
    el("div", "choices", measure, choice), holder);
}
