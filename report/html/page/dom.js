// SPDX-License-Identifier: MIT
/** @file Builds elements. Strings only ever become text nodes, so no name can be markup. */
import { choose, chosenNumber, chosenSet, toggleChoice } from "./choices.js";

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null>} Attributes */

/**
 * @param {Element} node
 * @param {Child[]} children
 */
export function fill(node, ...children) {
  node.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * Null attributes are left out. Those that start with "--" are CSS properties, since the page's
 * security policy forbids the attribute `style`.
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {Attributes} attributes
 */
export function configure(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null) node.removeAttribute(name);
    else if (name.startsWith("--")) node.style.setProperty(name, String(value));
    else node.setAttribute(name, String(value));
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  fill(node, ...children);
  return configure(node, typeof attributes === "string" ? { class: attributes } : attributes);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 */
export function svg(tag, attributes) {
  return configure(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Attributes} attributes
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const node = el("button", { type: "button", ...attributes }, ...children);
  node.addEventListener("click", action);
  return node;
}

/**
 * A part of the page, which the navigation lists by its title.
 * @param {string} id
 * @param {string} title
 * @param {string} lead
 * @param {Child[]} children
 */
export function section(id, title, lead, ...children) {
  return el("section", { id, class: "card", "aria-labelledby": `${id}-title` },
    el("div", "card-head", el("h2", { id: `${id}-title` }, title),
      lead && el("p", "lead", lead)),
    el("div", "card-body", ...children));
}

/**
 * Terms with their values. Those without a value are left out.
 * @param {Record<string, Child | 0>} facts
 * @param {Record<string, string | undefined>} tooltips By term.
 */
export function factList(facts, tooltips = {}) {
  return el("dl", "facts", ...Object.entries(facts).map(([term, value]) => !!value &&
    el("div", {}, el("dt", {}, term), el("dd", { title: tooltips[term] ?? null }, value))));
}

/**
 * A button that hides an item of a chart, or shows it again.
 * @param {string} label
 * @param {string} key Names the choice, which is the set of hidden items.
 * @param {string} item
 * @param {() => void} redraw
 * @param {Child[]} children
 */
export function toggleFor(label, key, item, redraw, ...children) {
  const toggle = button({ "aria-pressed": !chosenSet(key).has(item), "aria-label": label }, () => {
    configure(toggle, { "aria-pressed": !toggleChoice(key, item) });
    redraw();
  }, ...children);
  return toggle;
}

/**
 * A list to choose from, or false if there is no choice. It shows the chosen option at once.
 * @param {string} key Names the choice.
 * @param {string} label
 * @param {string[]} options
 * @param {number} first Holds until the user chooses.
 * @param {(index: number) => void} showOption
 */
export function choiceList(key, label, options, first, showOption) {
  const list = el("select", { "aria-label": label },
    ...options.map((option) => el("option", {}, option)));
  list.selectedIndex = chosenNumber(key, first, options.length);
  list.addEventListener("change", () => {
    choose({ [key]: list.selectedIndex });
    showOption(list.selectedIndex);
  });
  showOption(list.selectedIndex);
  return options.length > 1 && list;
}

/**
 * Lets a table scroll sideways, from the keyboard too, where it does not fit.
 * @param {string} label
 * @param {HTMLElement} content
 */
export function scrolling(label, content) {
  return el("div", { class: "scroll", role: "group", "aria-label": label }, content);
}

/** @typedef {{title: Child, class?: string, basis?: string}} TableColumn */

/**
 * A table of what only the page shows. statements.js has those of the description.
 * @param {string} label
 * @param {TableColumn[]} columns
 * @param {Child[][]} rows The first cell of each is its heading.
 */
export function table(label, columns, rows) {
  return scrolling(label, el("table", { class: "grid", "aria-label": label },
    el("thead", {}, el("tr", {}, ...columns.map((column) =>
      el("th", { scope: "col", class: column.class ?? null }, column.title,
        column.basis && el("small", {}, column.basis))))),
    el("tbody", {}, ...rows.map((cells) => el("tr", {}, ...cells.map((cell, i) =>
      el(i ? "td" : "th", { scope: i ? null : "row", class: columns[i].class ?? null },
        cell)))))));
}

/**
 * Shows the first items, and a button for more.
 * @template T
 * @param {string} name Tells its choice from those of other lists.
 * @param {T[]} items
 * @param {number} first
 * @param {(shown: T[]) => HTMLElement} render
 */
export function firstOf(name, items, first, render) {
  const box = el("div", { tabindex: -1 }), key = `rows of ${name}`;
  const draw = () => {
    const count = chosenNumber(key, first);
    fill(box, render(items.slice(0, count)),
      items.length > count && button({ class: "more" }, () => {
        choose({ [key]: Math.max(count, 2) * 4 }, true);
        draw();
        (box.querySelector("button") ?? box).focus({ preventScroll: true });
      }, `Show more (${items.length - count} left)`));
  };
  draw();
  return box;
}
