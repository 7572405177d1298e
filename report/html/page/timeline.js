// SPDX-License-Identifier: MIT
/** @file Counts over time, by object. */
import { columnChart } from "./chart.js";
import { chosenSet } from "./choices.js";
import { el, fill, section, toggleFor } from "./dom.js";
import { capitalised, formatDuration, formatShort, sum } from "./format.js";
import {
  OTHER_COLOUR, colourOf, colouredIn, describeValue, formatValue, metricOf, nameAmong, profile,
  scaleOf, spread, tagged, tickFormat, unitOf,
} from "./profile.js";
import { figure } from "./statements.js";

/**
 * @param {import("./profile.js").View} view
 * @param {number[]} totals
 */
function seriesOverTime(view, totals) {
  const objects = colouredIn(view);
  const series = objects.map((object) => ({
    id: String(object),
    name: nameAmong(object, objects),
    colour: colourOf(object),
    values: spread(view.slices?.[object], totals.length),
  }));
  const rest = totals.map((total, i) => total - sum(series.map(({ values }) => values[i])));
  const others = { id: "others", name: "others", colour: OTHER_COLOUR, values: rest };
  return sum(rest) ? [...series, others] : series;
}

/** @param {import("./profile.js").View} view */
export function timelineSection(view) {
  const { span, slice_width: width } = profile;
  if (!view.slice_totals || !span) return null;
  const totals = view.slice_totals.slice(0, Math.ceil(span / width));
  const series = seriesOverTime(view, totals);
  if (!series.length) return null;
  const timed = profile.slice_unit === "ns", moment = timed ? formatDuration : formatShort;
  const { basis } = metricOf(view);
  const holder = el("div"), period = el("p", "caption readout");
  const figures = series.map(() => el("b"));

  /** @param {number} i */
  function showStep(i) {
    const range = `${moment(i * width)} to ${moment(Math.min(span, (i + 1) * width))}`;
    const when = timed ? range : `Accesses ${range}`, all = describeValue(view, totals[i]);
    fill(period, when, el("br"), el("b", {}, figure(all, basis)));
    return [`${when}: ${all}`, ...series.map(({ name, values }, k) => {
      fill(figures[k], figure(formatValue(view, values[i]), basis));
      return `${name} ${figures[k].textContent}`;
    })].join("; ");
  }

  function draw() {
    fill(holder, columnChart({
      label: `${capitalised(view.title)} over time`,
      series: series.map((one) =>
        (chosenSet("hidden").has(one.id) ? { ...one, values: totals.map(() => 0) } : one)),
      xTitle: timed ? "Time since the start" : "Simulated accesses since the start",
      yTitle: `${capitalised(unitOf(view))} in each ${moment(width)}${timed ? "" : " accesses"}`,
      yScale: scaleOf(view),
      xTick: (part) => moment(part * totals.length * width),
      yTick: tickFormat(view),
      showStep,
    }));
  }

  const toggles = series.map(({ id, name, colour }, k) =>
    toggleFor(`Show ${name}`, "hidden", id, draw, tagged(name, colour), figures[k]));
  draw();
  return section("timeline", "Over time",
    "Point at a column or use the arrow keys; choose a name to hide it.",
    el("div", "timeline", holder, el("div", "key", period, ...toggles)));
}
