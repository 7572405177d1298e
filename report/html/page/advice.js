// SPDX-License-Identifier: MIT
/** @file Advice: an object's own, and all of it with each fix once. */
import { button, el, section } from "./dom.js";
import { capitalised } from "./format.js";
import { colourOf, nameAmong, tagged } from "./profile.js";
import { remarksOf, show } from "./statements.js";

/** @typedef {import("./description.js").Passage} Passage */

/**
 * @param {Passage} passage
 * @param {import("./dom.js").Child[]} subjects
 */
export function adviceCard(passage, ...subjects) {
  return el("div", "advice",
    el("div", "advice-head", el("h3", {}, capitalised(passage.name)), ...subjects),
    remarksOf(passage));
}

/**
 * @param {Passage[]} group
 * @param {(object: number) => void} reveal
 */
function groupCard(group, reveal) {
  const objects = group.map(({ object }) => object).filter((object) => object >= 0);
  const card = adviceCard(group[0], ...group.map(({ object, about }) => (object < 0
    ? el("span", "place", about)
    : button({ class: "chip", title: "Open its row" }, () => reveal(object),
      tagged(nameAmong(object, objects), colourOf(object))))));
  if (group.length > 1) {
    card.append(el("p", "caption",
      `The figures are those of ${group[0].about}. The others have theirs in their rows.`));
  }
  return card;
}

/**
 * @param {import("./description.js").Statement[]} statements
 * @param {(object: number) => void} reveal
 */
export function adviceSection(statements, reveal) {
  /** @type {Map<string | Passage, Passage[]>} */
  const groups = new Map();
  for (const passage of statements.filter((statement) => statement.kind === "passage")) {
    // Advice without a row shows its figures nowhere else. A card's title names only one level.
    const key = passage.object < 0 ? passage : `${passage.name} ${passage.fix}`;
    groups.set(key, [...groups.get(key) ?? [], passage]);
  }
  return statements.length > 0 && section("advice", "Advice",
    groups.size ? "Advice on data comes first, by rank. Advice on code follows." : "",
    ...[...groups.values()].map((group) => groupCard(group, reveal)),
    ...statements.filter(({ kind }) => kind !== "passage").map(show));
}
