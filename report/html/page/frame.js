// SPDX-License-Identifier: MIT
/** @file What is around every page: the choice of light or dark, and the list of sections. */
import { choose, chosen } from "./choices.js";
import { button, byId, configure, fill, section } from "./dom.js";
import { show } from "./statements.js";

/** The theme follows the system's until the user chooses one. */
export function setUpTheme() {
  const toggle = byId("theme"), system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} dark */
  const apply = (dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    configure(toggle, { "aria-pressed": dark });
  };
  const follow = () => apply(system.matches);
  system.addEventListener("change", follow);
  toggle.addEventListener("click", () => {
    system.removeEventListener("change", follow);
    apply(document.documentElement.dataset.theme !== "dark");
  });
  follow();
}

export function scrollToChosenSection() {
  document.getElementById(chosen("at"))?.scrollIntoView();
}

/**
 * @param {(HTMLElement | null | false)[]} parts
 * @param {import("./description.js").Statement[]} rest Those that no section has taken.
 */
export function showSections(parts, rest) {
  const sections = [...parts, rest.length > 0 && section("more", "More", "", ...rest.map(show))]
    .filter((part) => !!part);
  fill(byId("sections"), ...sections);
  fill(byId("contents"), ...sections.map((part) => button({}, () => {
    choose({ at: part.id });
    scrollToChosenSection();
  }, part.querySelector("h2")?.textContent)));
}
