// SPDX-License-Identifier: MIT
/** @file Puts the page of a report together. */
import { adviceSection } from "./advice.js";
import { choose, chosen, followHistory } from "./choices.js";
import { comparisonSection } from "./comparison.js";
import { curvesSection } from "./curves.js";
import { takerOf } from "./description.js";
import { byId, el, fill, section } from "./dom.js";
import { evictionsSection } from "./evictions.js";
import { scrollToChosenSection, setUpTheme, showSections } from "./frame.js";
import { createHeader } from "./header.js";
import { loopsSection } from "./patterns.js";
import { profile } from "./profile.js";
import { rankingSection, revealRow } from "./ranking.js";
import { show } from "./statements.js";
import { stepsSection } from "./steps.js";
import { timelineSection } from "./timeline.js";
import { costsSection, treeSection } from "./trees.js";

const showHeader = createHeader(byId("run"), (view) => {
  choose({ level: view.name });
  showReport();
});

/**
 * @param {string} id
 * @param {string} title
 * @param {import("./description.js").Statement[]} statements
 */
function plainSection(id, title, statements) {
  return statements.length > 0 && section(id, title, "", ...statements.map(show));
}

function showReport() {
  const view = profile.views.find(({ name }) => name === chosen("level")) ??
    profile.views[profile.first_view];
  const take = takerOf([...view.statements, ...profile.statements]);
  showHeader(view, take("heading"), take("time"));
  // Each row shows its own layout.
  take("fields");
  fill(byId("footer"), ...take("further").map(show), el("p", {}, `cacheblame ${profile.version}`,
    profile.started > 0 && ` · from a run on ${new Date(profile.started * 1000).toUTCString()}`));
  showSections([
    comparisonSection(take("methods")),
    rankingSection(view, take("ranking")),
    adviceSection(take("advice"), (object) => revealRow(object, showReport)),
    plainSection("beside", "Beside the ranking", take("beside_ranking")),
    costsSection(take("costs"), take("hot_loops")),
    timelineSection(view),
    plainSection("causes", "Causes", take("causes")),
    evictionsSection(view),
    treeSection(view, take("tree")),
    curvesSection(view),
    loopsSection(view),
    stepsSection(),
  ], take());
}

document.title = `${profile.command} – cacheblame`;
setUpTheme();
showReport();
scrollToChosenSection();
followHistory(showReport);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
  if (event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});
