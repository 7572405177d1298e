// SPDX-License-Identifier: MIT
/** @file The list of checks, and ways to read and work a page. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

/** @typedef {import("puppeteer-core").Page} Page */
/** @typedef {Record<string, any>} Entry */
/** @typedef {Entry & {rows: Entry[]}} Report */
/** @typedef {(page: Page, report: Report) => Promise<unknown>} Run */

/** @type {{address: string, title: string, run: Run}[]} */
export const checks = [];

/**
 * Adds a check. A console message or a request fails it too.
 * @param {string} address The name of a page, and after a "#" any choices.
 * @param {string} title
 * @param {Run} run Also gets the JSON report of that name.
 */
export function check(address, title, run) {
  checks.push({ address, title, run });
}

/**
 * @param {string} name
 * @returns {Report}
 */
export function reportOf(name) {
  return JSON.parse(readFileSync(`${name}.json`, "utf8"));
}

/** @type {(report: Report, name: string) => Entry} */
export const rowOf = (report, name) =>
  report.rows.find((row) => row.name === name) ?? assert.fail(`no row is called ${name}`);

/** @param {number} share */
export function percent(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** @param {number} count */
export function grouped(count) {
  return count.toLocaleString("en-US");
}

/** @type {(page: Page, selector: string) => Promise<string[]>} */
export const texts = (page, selector) => page.evaluate((all) =>
  [...document.querySelectorAll(all)].map((node) => node.textContent ?? ""), selector);

/** @type {(page: Page, selector: string) => Promise<number>} */
export const count = async (page, selector) => (await texts(page, selector)).length;

/** @type {(page: Page, selector: string, name: string) => Promise<string>} */
export const attribute = (page, selector, name) => page.evaluate((one, key) =>
  document.querySelector(one)?.getAttribute(key) ?? "", selector, name);

/** @type {(page: Page, selector: string, name: string) => Promise<string>} */
export const style = (page, selector, name) =>
  page.$eval(selector, (node, key) => getComputedStyle(node).getPropertyValue(key), name);

/** @type {(page: Page, rows: string) => Promise<string[][]>} */
export const cellsOf = (page, rows) => page.evaluate((all) => [...document.querySelectorAll(all)]
  .map((row) => [...row.children].map((cell) => cell.textContent ?? "")), rows);

/** @type {(page: Page, id: string) => Promise<string[]>} */
export const columnOf = (page, id) =>
  texts(page, id === "name" ? ".object .name" : `.object [data-column="${id}"]`);

/** @type {(page: Page) => Promise<string[]>} */
export const openRows = (page) => texts(page, ".object:has([aria-expanded=true]) .name");

/**
 * Scrolls it to the middle of the window, clear of the bar at the top, and says where it is.
 * @type {(page: Page, selector: string) => Promise<Record<"x" | "y" | "left" | "right", number>>}
 */
export const placeOf = (page, selector) => page.evaluate((one) => {
  const node = document.querySelector(one);
  if (!node) throw new Error(`nothing is ${one}`);
  node.scrollIntoView({ block: "center" });
  const { left, right, top, bottom } = node.getBoundingClientRect();
  return { x: (left + right) / 2, y: (top + bottom) / 2, left, right };
}, selector);

/** @type {(page: Page, selector: string) => Promise<void>} */
export async function click(page, selector) {
  const { x, y } = await placeOf(page, selector);
  await page.mouse.click(x, y);
}

/** @param {string} name */
export const opener = (name) => `.object .opener[aria-label="${name}"]`;
/** @param {string} name */
export const level = (name) => `input[name=level][value="${name}"]`;

/** @type {(page: Page, ...keys: import("puppeteer-core").KeyInput[]) => Promise<void>} */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** @type {(page: Page, words: string) => Promise<void>} */
export const search = (page, words) => page.$eval("input#search", (input, value) => {
  input.focus();
  input.value = value;
  input.dispatchEvent(new Event("input"));
}, words);

/** @type {(page: Page, selector: string, text: string) => Promise<void>} */
export async function assertHas(page, selector, text) {
  const all = (await texts(page, selector)).join("\n");
  assert.ok(all.includes(text), `${JSON.stringify(text)} is not in ${JSON.stringify(all)}`);
}

/**
 * The first rows of the ranking are the JSON report's.
 * @type {Run}
 */
export async function ranksAsReported(page, report) {
  const rows = report.rows.filter((row) => row.share >= 0.001).slice(0, 10);
  const first = async (/** @type {string} */ id) =>
    (await columnOf(page, id)).slice(0, rows.length);
  assert.ok(rows.length);
  assert.deepEqual(await first("name"), rows.map((row) => row.name.replace(` (${row.site})`, "")));
  assert.deepEqual(await first("rank"), rows.map((_, i) => String(i + 1)));
  // C and JavaScript round a tie in different directions.
  (await first("share")).forEach((share, i) =>
    assert.ok(Math.abs(parseFloat(share) - 100 * rows[i].share) < 0.051, share));
  await assertHas(page, ".about", report.meaning);
  if (!report.exact || report.unit === "cycles") return;
  assert.deepEqual(await first("value"), rows.map((row) => grouped(row.value)));
  assert.deepEqual(await texts(page, "#total"), [grouped(report.total)]);
}

/** @param {Page} page */
export async function fitsAPhone(page) {
  await page.setViewport({ width: 360, height: 700 });
  const { scrollWidth, clientWidth } = await page.evaluate(() => ({
    scrollWidth: document.documentElement.scrollWidth,
    clientWidth: document.documentElement.clientWidth,
  }));
  assert.equal(scrollWidth, clientWidth);
}
