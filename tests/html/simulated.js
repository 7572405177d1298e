// SPDX-License-Identifier: MIT
/** @file The page of phases.c under `sim --detail`. */
import assert from "node:assert/strict";
import {
  assertHas, cellsOf, checkPages, columnOf, fitsAPhone, grouped, percent, ranksAsReported, reportOf,
  rowOf,
} from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page */
const badges = (page) => page.locator(".badges .badge").allTextContents();

/** @param {Page} page */
async function switchesLevels(page) {
  assert.ok((await badges(page)).includes("Estimate"));
  const colour = () => page.locator(".object", { hasText: "table" }).first().locator(".swatch")
    .evaluate((swatch) => getComputedStyle(swatch).backgroundColor);
  const before = await colour();
  await page.getByRole("radio", { name: "L1" }).click();
  await ranksAsReported(page, reportOf("L1"));
  assert.ok((await badges(page)).includes("Exact count"));
  await page.keyboard.press("ArrowRight");
  await ranksAsReported(page, reportOf("L2"));
  assert.equal(await colour(), before);
}

/**
 * @param {Page} page
 * @param {any} report
 */
async function showsDetails(page, report) {
  const { advice, lines, levels: { L1 } } = rowOf(report, "records");
  assert.ok(advice.length);
  for (const key of ["evidence", "suggestion"]) {
    assert.deepEqual(await page.locator(`.${key}`).allTextContents(),
      advice.map((/** @type {any} */ piece) => piece[key]));
  }
  await assertHas(page.locator(".saving"), advice[0].saving_text);
  assert.deepEqual(await cellsOf(page.locator(".layout tbody tr")), [
    ["0", "1", "tag", "char", ""],
    ["1", "7", "hole", "", ""],
    ["8", "8", "weight", "long int", ""],
    ["16", "56", "cold", "char[56]", ""],
    ["cache line 2 starts at byte 64, 8 bytes ago"],
    ["72", "8", "late", "long int", "100.0%"],
    ["80", "48", "rest", "char[48]", ""],
  ]);
  const firstRow = async (/** @type {string} */ name) =>
    (await cellsOf(page.getByRole("table", { name }).locator("tbody tr")))[0];
  assert.deepEqual(await firstRow("Lines"),
    [`${lines[0].site} mainrecords[i].late = i;`, percent(lines[0].share)]);
  const [loop] = reportOf("loops").rows;
  assert.deepEqual(await firstRow("Loops"), [`${loop.name} main${loop.text}`, percent(loop.share)]);
  const causes = page.locator(".level").first();
  await assertHas(causes, `L1 ${grouped(L1.misses)} misses · miss ratio ${percent(L1.miss_ratio)}` +
    ` · line use ${percent(L1.line_use)}`);
  await assertHas(causes, `capacity ${percent(L1.capacity / L1.misses)}`);

  await page.getByRole("button", { name: "table", exact: true }).click();
  const map = page.getByRole("slider", { name: "position in table" });
  await map.press("Home");
  assert.equal(await map.getAttribute("aria-valuetext"), "0 B to 16 KB: 0 L1 misses, 0.0%");
  await map.press("End");
  assert.match(await map.getAttribute("aria-valuetext") ?? "", /to 1 MB: 4,096 L1 misses, 6.3%$/);
}

/**
 * @param {Page} page
 * @param {any} report
 */
async function showsTime(page, report) {
  const chart = page.getByRole("slider", { name: "over time" });
  await chart.press("Home");
  const readings = await chart.evaluate((node) =>
    Array.from({ length: Number(node.getAttribute("aria-valuemax")) }, () => {
      const text = node.getAttribute("aria-valuetext") ?? "";
      node.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
      return text.replaceAll(",", "");
    }));
  const series = (/** @type {RegExp} */ pattern) =>
    readings.map((text) => Number(text.match(pattern)?.[1]));
  const total = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b);
  const records = series(/records (\d+)/), table = series(/table (\d+)/);
  assert.equal(total(series(/(\d+) L1 misses/)), report.total);
  assert.equal(total(records), rowOf(report, "records").value);
  assert.equal(total(table), rowOf(report, "table").value);
  assert.ok(records.findIndex((value) => value > 99) < table.findIndex((value) => value > 99));

  await chart.hover({ position: { x: 1, y: 50 } });
  assert.equal(await chart.getAttribute("aria-valuenow"), "1");
  const path = () => page.locator("#timeline path").first().getAttribute("d");
  assert.notEqual(await path(), "");
  await page.getByRole("button", { name: "Show records", pressed: true }).click();
  assert.equal(await path(), "");
}

/**
 * @param {Page} page
 * @param {any} report
 */
async function showsEvictions(page, report) {
  const [titles, victim] = await cellsOf(page.locator("#evictions tr"));
  assert.equal(victim[0], "records");
  for (const { name, share } of rowOf(report, "records").levels.L1.evictors.slice(0, 2)) {
    assert.equal(victim[titles.indexOf(name)], percent(share));
  }
}

/**
 * @param {Page} page
 * @param {any} report
 */
async function worksFromTheKeyboard(page, report) {
  const press = async (/** @type {string[]} */ ...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const focused = page.locator(":focus");
  await press("/", "Tab", "Tab", "Tab", "Tab");
  while (await focused.textContent() !== "Size") await press("Tab");
  await press("Enter");
  assert.equal(await page.textContent("[aria-sort=descending]"), "Size");
  const names = await columnOf(page, "name");
  assert.ok(names.indexOf("table") < names.indexOf("records") && names.includes("table"));
  await press("Enter");
  assert.ok(!(await columnOf(page, "name")).includes("table"));

  await press("Enter", "/");
  await page.keyboard.type("PHASES.c");
  assert.deepEqual(await columnOf(page, "name"), ["table", "records"]);
  while (await focused.textContent() !== "table") await press("Tab");
  assert.equal(await focused.evaluate((node) => getComputedStyle(node).outlineStyle), "solid");
  await press("Space");
  assert.equal(await page.locator(".detail").count(), 2);
  await press("ArrowDown", "Enter");
  assert.equal(await focused.textContent(), "records");
  assert.equal(await focused.getAttribute("aria-expanded"), "false");
  assert.equal(await page.locator(".detail").count(), 1);

  await page.fill("#search", "no such thing");
  await assertHas(page.locator("#ranking [role=status]"), "Nothing matches");
  await page.fill("#search", "");
  await page.getByRole("button", { name: "Next" }).press("Enter");
  await assertHas(page.locator("#ranking [role=status]"), `11–20 of ${report.rows.length} `);
}

/** @param {Page} page */
async function hasTwoThemes(page) {
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await page.emulateMedia({ colorScheme: "dark" });
  const toggle = page.getByRole("button", { name: "Dark", pressed: true });
  await toggle.waitFor();
  assert.notEqual(await ground(), light);
  await toggle.click();
  assert.equal(await ground(), light);
}

/** @param {Page} page */
async function saysWhatIsLeftOut(page) {
  await assertHas(page.locator(".filter"), "Only data structure table.");
  assert.ok(!(await columnOf(page, "name")).includes("records"));
}

/** @param {Page} page */
async function countsTheUnlisted(page) {
  await assertHas(page.locator("#ranking"), `--top left out ${reportOf("L1").rows.length - 1}`);
}

await checkPages([
  ["default", ranksAsReported],
  ["default", switchesLevels],
  ["L1", showsDetails],
  ["L1", showsTime],
  ["L1", showsEvictions],
  ["L1", worksFromTheKeyboard],
  ["L1", fitsAPhone],
  ["filtered", ranksAsReported],
  ["filtered", saysWhatIsLeftOut],
  ["top", ranksAsReported],
  ["top", countsTheUnlisted],
  ["L1", hasTwoThemes],
]);
