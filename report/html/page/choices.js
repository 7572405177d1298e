// SPDX-License-Identifier: MIT
/**
 * @file What the user has chosen. It is kept in the address, so that a reload, Back and a link that
 * is sent all give the same view.
 */

let choices = new URLSearchParams(location.hash.slice(1));
/** The key of the latest choice, if that one may be amended. */
let amendable = "";

/** @param {string} key */
export function chosen(key) {
  return choices.get(key) ?? "";
}

/**
 * An index or a count. The address may have been edited, so it is checked.
 * @param {string} key
 * @param {number} otherwise
 * @param {number} end
 */
export function chosenNumber(key, otherwise, end = Infinity) {
  return /^\d+$/.test(chosen(key)) && Number(chosen(key)) < end ? Number(chosen(key)) : otherwise;
}

/** @param {string} key */
export function chosenSet(key) {
  return new Set(chosen(key).split(".").filter(Boolean));
}

/**
 * Makes one step in the browser's history. An empty value takes a choice back.
 * @param {Record<string, string | number>} changes
 * @param {boolean} gradual A run of such changes to one key, as in typing, is one step.
 */
export function choose(changes, gradual = false) {
  const before = String(choices), [first] = Object.keys(changes);
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") choices.delete(key);
    else choices.set(key, String(value));
  }
  if (String(choices) === before) return;
  try {
    history[gradual && amendable === first ? "replaceState" : "pushState"](null, "", `#${choices}`);
  } catch {
    // Sandboxed frames have no history, and browsers limit its rate. The choice still holds.
  }
  amendable = gradual ? first : "";
}

/**
 * Adds an item to a set or removes it, and returns whether it is now in it.
 * @param {string} key
 * @param {string | number} item
 */
export function toggleChoice(key, item) {
  const items = chosenSet(key), added = !items.delete(String(item));
  if (added) items.add(String(item));
  choose({ [key]: [...items].join(".") });
  return added;
}

/** @param {() => void} redraw Is called after Back, Forward or an edit of the address. */
export function followHistory(redraw) {
  addEventListener("popstate", () => {
    choices = new URLSearchParams(location.hash.slice(1));
    amendable = "";
    redraw();
  });
}
