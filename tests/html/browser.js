// SPDX-License-Identifier: MIT
/** @file Opens the pages that test_page.py has written to the current folder. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

export function launch() {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
}

/**
 * Runs checks, each on the page that it names. A console message or a request fails it.
 * @param {[string, (page: Page, report: any) => Promise<void>][]} checks
 */
export async function checkPages(checks) {
  const browser = await launch();
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(20000);
    /** @type {string[]} */
    const events = [];
    page.on("console", (message) => events.push(message.text()));
    page.on("pageerror", (error) => events.push(String(error)));
    page.on("request", (request) => events.push(request.url()));
    for (const [name, check] of checks) {
      console.log(`${name}: ${check.name}`);
      const address = pathToFileURL(`${name}.html`).href;
      await page.setViewportSize({ width: 1280, height: 900 });
      await page.goto(address);
      await check(page, reportOf(name));
      assert.deepEqual(events.splice(0), [address]);
    }
  } finally {
    await browser.close();
  }
}

/** @param {string} name */
export function reportOf(name) {
  return JSON.parse(readFileSync(`${name}.json`, "utf8"));
}

/**
 * @param {any} report
 * @param {string} name
 */
export function rowOf(report, name) {
  return report.rows.find((/** @type {any} */ row) => row.name === name);
}

/** @param {number} share */
export function percent(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** @param {number} count */
export function grouped(count) {
  return count.toLocaleString("en-US");
}

/**
 * The text of each cell of each row.
 * @param {Locator} rows
 */
export function cellsOf(rows) {
  return rows.evaluateAll((all) =>
    all.map((row) => [...row.children].map((cell) => cell.textContent ?? "")));
}

/**
 * @param {Page} page
 * @param {string} id
 */
export function columnOf(page, id) {
  return page.locator(`.object .${id}-column`).allTextContents();
}

/**
 * The first page of the ranking is the JSON report's.
 * @param {Page} page
 * @param {any} report
 */
export async function ranksAsReported(page, report) {
  /** @type {any[]} */
  const rows = report.rows.slice(0, 10);
  assert.deepEqual(await columnOf(page, "name"),
    rows.map((row) => row.name.replace(` (${row.site})`, "")));
  assert.deepEqual(await columnOf(page, "site"), rows.map((row) => row.site));
  assert.deepEqual(await columnOf(page, "share"),
    rows.map((row) => (row.likely_hits ? "" : percent(row.share))));
  assert.equal((await page.textContent("#meaning"))?.toLowerCase(),
    `${report.meaning.toLowerCase()}.`);
  if (!report.exact || report.unit === "cycles") return;
  assert.deepEqual(await columnOf(page, "value"), rows.map((row) => grouped(row.value)));
  assert.equal(await page.textContent("#total"), grouped(report.total));
}

/**
 * @param {Locator} part
 * @param {string} text
 */
export async function assertHas(part, text) {
  const all = (await part.allTextContents()).join("\n");
  assert.ok(all.includes(text), `${JSON.stringify(text)} is not in ${JSON.stringify(all)}`);
}

/** @param {Page} page */
export async function fitsAPhone(page) {
  await page.setViewportSize({ width: 360, height: 700 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
}
