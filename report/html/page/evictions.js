// SPDX-License-Identifier: MIT
/** @file Who evicts whom. */
import { dividedBar } from "./chart.js";
import { choiceList, el, fill, firstOf, section, table } from "./dom.js";
import { formatCount, sum } from "./format.js";
import { OTHER_COLOUR, colourOf, nameAmong, profile, tagged, tuplesOf } from "./profile.js";

const FIRST_VICTIMS = 20;
/** Of all the level's evictions, and of the lines that one object lost. */
const LEAST_VICTIM_SHARE = 0.005, LEAST_EVICTOR_SHARE = 0.02;

/**
 * Each victim has its own list, since neighbours in memory evict each other in pairs.
 * @param {number} victim
 * @param {number} metric
 */
function evictorsOf(victim, metric) {
  const { objects, texts } = profile;
  const found = tuplesOf(objects.evictors[victim], 4).filter(([level]) => level === metric);
  const all = sum(found.map(([, , , count]) => count));
  const main = found.filter(([, , , count]) => count >= LEAST_EVICTOR_SHARE * all);
  const parts = main.map(([, name, site, value]) => {
    // A selection or --top may have left the evictor itself off the page.
    const object = objects.name.findIndex((other, i) => other === name && objects.site[i] === site);
    const ambiguous = main.filter(([, other]) => other === name).length > 1;
    return {
      name: object === victim ? "itself" : texts[name] + (ambiguous ? ` (${texts[site]})` : ""),
      value,
      colour: colourOf(object),
    };
  });
  const rest = all - sum(parts.map(({ value }) => value));
  return dividedBar([...parts, { name: "others", value: rest, colour: OTHER_COLOUR }]);
}

/** @param {number} metric */
function victimsTable(metric) {
  const lost = profile.objects.evictors.map((list) =>
    sum(tuplesOf(list, 4).map(([level, , , count]) => (level === metric ? count : 0))));
  const least = LEAST_VICTIM_SHARE * sum(lost), { level, basis } = profile.metrics[metric];
  const victims = [...lost.keys()].filter((object) => lost[object] >= least)
    .sort((a, b) => lost[b] - lost[a]);
  return firstOf("victims", victims, FIRST_VICTIMS, (shown) => table(`Evictions in ${level}`, [
    { title: "Data structure" }, { title: `Lines lost in ${level}`, class: "number", basis },
    { title: "Evicted by", class: "evictors" },
  ], shown.map((object) => [
    tagged(nameAmong(object, shown), colourOf(object)), formatCount(lost[object]),
    evictorsOf(object, metric),
  ])));
}

/**
 * The section opens at the view's level, or else at that of the first advice, or else the first.
 * @param {import("./profile.js").View} view
 */
export function evictionsSection(view) {
  const metrics = [...new Set(profile.objects.evictors.flatMap((list) =>
    tuplesOf(list, 4).map(([metric]) => metric)))].sort((a, b) => a - b);
  if (!metrics.length) return null;
  const levels = metrics.map((metric) => profile.metrics[metric].level ?? "");
  const advised = view.statements.map((statement) => levels.findIndex((level) =>
    statement.kind === "passage" && statement.name.endsWith(` in ${level}`)));
  const first = [metrics.indexOf(view.metric), ...advised].find((index) => index >= 0) ?? 0;
  const holder = el("div");
  const choice = choiceList("evictions", "Level of the evictions", levels, first,
    (index) => fill(holder, victimsTable(metrics[index])));
  const card = section("evictions", "Evictions",
    "Which data structures pushed the lines of each one out of the cache.", holder);
  if (choice) card.firstElementChild?.append(choice);
  return card;
}
