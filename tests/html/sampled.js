// SPDX-License-Identifier: MIT
/** @file Pages from `record`: real page faults and timer samples, and the synthetic PMU. */
import assert from "node:assert/strict";
import { assertHas, checkPages, columnOf, fitsAPhone, ranksAsReported, rowOf } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page */
async function claimsNoMisses(page) {
  await assertHas(page.locator(".badges"), "Not cache misses");
  assert.equal(await page.locator("#evictions, #methods, #steps").count(), 0);
  await assertHas(page.locator("footer"), "sim --detail");
}

/**
 * @param {Page} page
 * @param {any} report
 */
async function showsTheHardware(page, report) {
  await assertHas(page.locator(".badges"), "Estimate");
  await page.fill("#search", "far_away");
  const row = rowOf(report, "far_away");
  assert.deepEqual(await columnOf(page, "range"),
    [`${(100 * row.share_low).toFixed(1)}–${(100 * row.share_high).toFixed(1)}`]);
  if (row !== report.rows[0]) await page.click(".opener");
  for (const text of ["Mean latency500 cycles", "Remote node100.0%", "memory 100.0%"]) {
    await assertHas(page.locator(".samples"), text);
  }
  await page.getByRole("radio", { name: "latency" }).click();
  await claimsNoMisses(page);
}

await checkPages([
  ["faults", ranksAsReported],
  ["faults", claimsNoMisses],
  ["timer", ranksAsReported],
  ["timer", claimsNoMisses],
  ["synthetic", ranksAsReported],
  ["synthetic", showsTheHardware],
  ["synthetic", fitsAPhone],
]);
