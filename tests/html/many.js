// SPDX-License-Identifier: MIT
/** @file The page of many.c. */
import assert from "node:assert/strict";
import { assertHas, checkPages, columnOf, grouped, ranksAsReported, rowOf } from "./browser.js";

/**
 * @param {import("playwright-core").Page} page
 * @param {any} report
 */
async function staysSmallAndFindsTheLast(page, report) {
  assert.ok(report.rows.length > 10000);
  assert.ok(await page.locator("*").count() < 1000);
  await page.getByRole("button", { name: "Data structure" }).click();
  await page.fill("#search", "v9999");
  assert.deepEqual(await columnOf(page, "name"), ["v9999"]);
  assert.deepEqual(await columnOf(page, "value"), [grouped(rowOf(report, "v9999").value)]);
  await page.locator(".object").getByRole("button").click();
  await assertHas(page.locator(".detail .curves .fits"), "Fits from");
  await page.fill("#search", report.rows.at(-1).name);
  assert.ok((await columnOf(page, "name")).includes(report.rows.at(-1).name));
}

await checkPages([["many", ranksAsReported], ["many", staysSmallAndFindsTheLast]]);
