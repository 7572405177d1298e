// SPDX-License-Identifier: MIT
/** @file The page of tests/reuse/programs/fits.c. */
import assert from "node:assert/strict";
import { assertHas, cellsOf, checkPages, fitsAPhone, grouped, percent, rowOf } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

/** @param {import("playwright-core").Locator} part */
async function middleOf(part) {
  const box = await part.boundingBox();
  assert.ok(box);
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

/** @param {Page} page */
async function readsAnObjectsCurve(page) {
  const panel = page.locator(".detail .curves"), chart = panel.getByRole("slider");
  const readout = panel.locator(".readout");
  await assertHas(panel.locator(".fits"), "Fits from 160 KB.");
  await assertHas(panel, "not from the simulator");
  assert.equal(await readout.textContent(), "160 KB: 10.0%, 2,560 misses in 25,600 accesses");
  await chart.press("ArrowLeft");
  assert.match(await chart.getAttribute("aria-valuetext") ?? "", /^144 KB: 100\.0%/);

  // What is drawn at a place is what the pointer reads there.
  /** @type {[import("playwright-core").Locator, string][]} */
  const places = [
    [panel.locator(".fit-mark"), "160 KB"],
    [panel.locator(".level-mark", { hasText: "L1" }), "16 KB"],
    [panel.locator(".level-mark", { hasText: "L2" }), "256 KB"],
    [panel.locator(".x-axis span", { hasText: /^64 KB/ }), "64 KB"],
  ];
  const { y } = await middleOf(chart);
  for (const [mark, size] of places) {
    await page.mouse.move((await middleOf(mark)).x, y);
    assert.equal((await readout.textContent())?.split(":")[0], size);
  }

  await panel.getByLabel("Lines or pages").selectOption("TLB with pages of 4 KB");
  await assertHas(panel.locator(".fits"), "Fits from 160 KB (40 pages).");
  assert.equal(await panel.locator(".level-mark").count(), 0);
}

/**
 * @param {Page} page
 * @param {any} report
 */
async function showsTheMainCurvesTogether(page, report) {
  const part = page.locator("#curves");
  const at = (/** @type {any} */ row) =>
    row.curve.points.find((/** @type {any} */ point) => point.bytes === 16384);
  const keyOf = (/** @type {string} */ name) => part.getByRole("button", { name: `Show ${name},` });
  assert.equal(await keyOf("grid").textContent(), "gridfits from 384 KB12.5%");
  assert.equal(await keyOf("once").textContent(), "oncesame at any size100.0%");
  assert.equal(await keyOf("whole program").locator("b").textContent(), percent(at(report).ratio));
  const lines = await part.locator("path").count();
  assert.equal(lines, await part.locator(".key button").count());
  await keyOf("grid").click();
  assert.equal(await part.locator("path").count(), lines - 1);
  await part.getByLabel("Ratio or count").selectOption("Misses");
  assert.equal(await keyOf("medium").locator("b").textContent(), "25.6k");

  const stroke = () => part.locator(".whole").evaluate((path) => getComputedStyle(path).stroke);
  const light = await stroke();
  await page.click("#theme");
  assert.notEqual(await stroke(), light);
  await fitsAPhone(page);
}

/**
 * @param {Page} page
 * @param {any} report
 */
async function showsPatternsAndLoops(page, report) {
  const [pattern] = rowOf(report, "medium").reuse.patterns;
  const rows = await cellsOf(page.getByRole("table", { name: "Patterns" }).locator("tbody tr"));
  assert.deepEqual(rows, [
    [pattern.source.name, pattern.destination.name, pattern.carrier.name, "160 KB", "23,040",
      "90.0%"],
    ["(first use)", pattern.destination.name, "", "", "2,560", "10.0%"],
  ]);
  assert.deepEqual(await cellsOf(page.getByRole("table", { name: "Groups" }).locator("tbody tr")),
    [[pattern.destination.name, "25,600", "up to a line", "0.98", "25,600", "100.0%"]]);
  const [loop] = await cellsOf(page.locator("#loops tbody tr"));
  assert.deepEqual(loop.slice(0, 5), [`${pattern.carrier.name} main`, "1", "160 KB", "160 KB",
    grouped(report.reuse.loops[0].carried_misses)]);
}

await checkPages([
  ["reuse", readsAnObjectsCurve], ["reuse", showsPatternsAndLoops],
  ["reuse", showsTheMainCurvesTogether],
]);
