// SPDX-License-Identifier: MIT
/** @file How a search narrowed the address space down. */
import { makeSlider, shareBar } from "./chart.js";
import { choose, chosenNumber } from "./choices.js";
import { choiceList, el, fill, section, table } from "./dom.js";
import { formatShare, plural } from "./format.js";
import { profile } from "./profile.js";

/** @typedef {import("./profile.js").Region} Region */

/** More rows than this are too low for text, so only some of them show their numbers. */
const MOST_NUMBERED_ROWS = 20;

/** @param {Region} region */
function contentsOf(region) {
  return region.objects > 1
    ? `${region.first} … ${region.last} (${plural(region.objects, "object")})` : region.first;
}

/** @param {Region[]} regions */
function regionsTable(regions) {
  const short = (/** @type {string} */ address) => address.replace(/^0+(?=.)/, "");
  return table("Regions", [
    { title: "Region" }, { title: "Addresses", class: "code muted wide" },
    { title: "Share", class: "bar" },
  ], regions.map((region) => [
    contentsOf(region), `${short(region.start)}–${short(region.end)}`,
    shareBar(region.share, "var(--accent)", "estimated"),
  ]));
}

/**
 * Addresses are spaced by their order, since objects lie terabytes apart.
 * @param {import("./profile.js").Pass} pass
 * @param {string} key Names the choice of an iteration.
 */
function passPicture({ iterations }, key) {
  const edges = [...new Set(iterations.flatMap(({ regions }) =>
    regions.flatMap(({ start, end }) => [start, end])))].sort();
  const places = new Map(edges.map((edge, i) => [edge, i / (edges.length - 1)]));
  const every = Math.ceil(iterations.length / MOST_NUMBERED_ROWS);
  const picture = el("div", every > 1 ? "passes dense" : "passes",
    el("div", "cursor"), ...iterations.map(({ number, regions }, i) =>
      el("div", {
        class: "iteration", "data-number": i % every ? null : number,
      }, ...regions.map((region) =>
        el("span", {
          class: region.objects === 1 ? "single" : null,
          "--from": places.get(region.start) ?? 0,
          "--to": places.get(region.end) ?? 1,
          "--heat": Math.sqrt(region.share),
        }, region.objects === 1 ? region.first : plural(region.objects, "object"))))));
  const readout = el("div");
  const last = iterations.length - 1;
  makeSlider(picture, {
    label: "Iterations of the search",
    count: iterations.length,
    first: chosenNumber(key, last, iterations.length),
    vertical: true,
    showStep(i) {
      if (i !== chosenNumber(key, last, iterations.length)) choose({ [key]: i }, true);
      const { number, regions } = iterations[i];
      fill(readout, el("h3", {}, `Iteration ${number}`), regionsTable(regions));
      return [`Iteration ${number}`, ...regions.map((region) =>
        `${contentsOf(region)} ${formatShare(region.share)}`)].join("; ");
    },
  });
  return el("div", "stack",
    el("div", {}, el("p", "y-title", "Iteration"), picture,
      el("p", "x-title", "Addresses in order, not to scale")),
    readout);
}

export function stepsSection() {
  const { passes, omitted_iterations: omitted } = profile;
  if (!passes.length) return null;
  const several = passes.some(({ pid }) => pid !== passes[0].pid);
  const names = passes.map((pass) =>
    `${pass.search}${several ? `, process ${pass.pid}` : ""}, pass ${pass.number}`);
  // The first passes are brief, since the program is only starting. The longest shows the most.
  const lengths = passes.map(({ iterations }) => iterations.length), holder = el("div");
  const choice = choiceList("pass", "Search and pass", names, lengths.indexOf(Math.max(...lengths)),
    (index) => fill(holder, passPicture(passes[index], `iteration of ${index}`)));
  const card = section("steps", "Search steps",
    "Each row is an iteration, and each box a region that it measured. The stronger the colour, " +
    "the larger its share. An outlined box holds one object. Click a row for its regions." +
    (omitted ? ` The profile had no room for ${plural(omitted, "later iteration")}.` : ""), holder);
  if (choice) card.firstElementChild?.append(choice);
  return card;
}
