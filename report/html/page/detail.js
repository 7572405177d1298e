// SPDX-License-Identifier: MIT
/** @file What a row of the ranking opens into. */
import { adviceCard } from "./advice.js";
import { causesOf, samplesOf } from "./causes.js";
import { columnChart, shareBar } from "./chart.js";
import { curveOf } from "./curves.js";
import { rowsOf } from "./description.js";
import { el, factList, firstOf, table } from "./dom.js";
import { capitalised, formatBytes, formatShare, fraction, plural, sum } from "./format.js";
import { layoutOf } from "./layout.js";
import { patternsOf } from "./patterns.js";
import {
  colourOf, describeValue, metricOf, profile, scaleOf, spread, statementsAbout, textOf, tickFormat,
  tuplesOf, unitOf, valueOf,
} from "./profile.js";
import { figure } from "./statements.js";
import { streamsOf } from "./streams.js";

/** @typedef {import("./profile.js").View} View */

const POSITIONS = 64;

/**
 * @param {View} view
 * @param {number} object
 */
function factsOf(view, object) {
  const { bytes, blocks } = profile.objects;
  const samples = view.samples[object][0];
  const facts = {
    Kind: textOf("kind", object),
    Size: bytes[object] && formatBytes(bytes[object]) +
      (blocks[object] > 1 ? ` at most, of ${plural(blocks[object], "block")}` : ""),
    Type: textOf("elements", object),
    Function: textOf("function", object),
    Site: textOf("site", object),
    Samples: samples && plural(samples, "sample"),
  };
  return factList(facts, { Site: textOf("file", object) });
}

/**
 * The object's rows in the tables of causes that have no chart below.
 * @param {View} view
 * @param {number} object
 * @returns {[string, HTMLElement][]}
 */
function estimatedCauses(view, object) {
  return view.statements.flatMap((statement) => {
    if (statement.kind !== "table" || statement.topic !== "causes") return [];
    const row = rowsOf(statement).find((one) => one.object === object);
    const facts = statement.columns.flatMap(({ title, basis }, i) =>
      (row && basis === "estimated" ? [[capitalised(title), figure(row.cells[i], basis)]] : []));
    return facts.length > 1 ? [[statement.title, factList(Object.fromEntries(facts))]] : [];
  });
}

/**
 * @param {string} label
 * @param {{place: string, within: string, text: string, value: number}[]} parts Largest first.
 * @param {View} view
 * @param {number} object
 */
function codeTable(label, parts, view, object) {
  const { basis } = metricOf(view);
  return parts.length > 0 && firstOf(`${label} ${object}`, parts, 5, (shown) => table(label,
    [{ title: "Where", class: "source" }, { title: "Share", class: "bar", basis }],
    shown.map(({ place, within, text, value }) => [
      el("div", {}, el("span", "place", place), " ", el("span", "muted", within),
        text && el("code", {}, text)),
      shareBar(fraction(value, valueOf(view, object)), colourOf(object), basis),
    ])));
}

/**
 * @param {View} view
 * @param {number} object
 */
function linesOf(view, object) {
  const { texts } = profile;
  return codeTable("Lines", tuplesOf(view.lines[object], 4).filter((line) => line[3])
    .map(([site, within, text, value]) =>
      ({ place: texts[site], within: texts[within], text: texts[text], value })), view, object);
}

/**
 * @param {View} view
 * @param {number} object
 */
function loopsOf(view, object) {
  return codeTable("Loops", tuplesOf(view.loops?.[object], 2)
    .filter(([id]) => profile.loops[id])
    .sort((a, b) => b[1] - a[1])
    .map(([id, value]) => {
      const loop = profile.loops[id];
      return { place: loop.name, within: loop.function, text: loop.text, value };
    }), view, object);
}

/**
 * @param {View} view
 * @param {number} object
 */
function positionsOf(view, object) {
  const values = spread(view.positions?.[object], POSITIONS), all = sum(values);
  const bytes = profile.objects.bytes[object];
  if (!all) return null;
  const single = profile.objects.blocks[object] <= 1 && bytes >= POSITIONS;
  const place = (/** @type {number} */ part) =>
    (single ? formatBytes(Math.round(part * bytes)) : `${Math.round(100 * part)}%`);
  const readout = el("p", `caption readout ${metricOf(view).basis}`);
  return el("div", "positions", columnChart({
    label: `${capitalised(view.title)} by position in ${textOf("name", object)}`,
    series: [{ colour: colourOf(object), values }],
    xTitle: single ? "Offset in the object" : "Position in a block",
    yTitle: `${capitalised(unitOf(view))} in each 64th`,
    yScale: scaleOf(view),
    xTick: place,
    yTick: tickFormat(view),
    showStep: (i) => (readout.textContent =
      `${place(i / POSITIONS)} to ${place((i + 1) / POSITIONS)}${single ? "" : " of a block"}: ` +
      `${describeValue(view, values[i])}, ${formatShare(values[i] / all)}`),
  }), readout);
}

/**
 * @param {View} view
 * @param {number} object
 * @param {string[]} words Of the search.
 */
export function detailOf(view, object, words) {
  const layout = layoutOf(view, object, words);
  const panels = {
    "Lines that access it": linesOf(view, object),
    "Innermost loops": loopsOf(view, object),
    ...Object.fromEntries(estimatedCauses(view, object)),
    "Where in the object": positionsOf(view, object),
    "Why it misses": causesOf(object),
    "Miss ratio by cache size": curveOf(view, object),
    Streams: streamsOf(object),
    "Sampled accesses": samplesOf(object),
  };
  return el("div", "detail", factsOf(view, object),
    ...statementsAbout(view, "advice", object).map((piece) =>
      piece.kind === "passage" && adviceCard(piece)),
    layout && el("div", "panel", el("h3", {}, "Fields"), layout),
    el("div", "panels", ...Object.entries(panels).map(([title, content]) =>
      content && el("div", "panel", el("h3", {}, title), content))),
    patternsOf(view, object));
}
