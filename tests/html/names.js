// SPDX-License-Identifier: MIT
/** @file A program whose symbol, path, argument and source line are markup. */
import assert from "node:assert/strict";
import { assertHas, checkPages, fitsAPhone } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const SYMBOL = "<script>\\xff</script><!--";
const MARKUP_END = "</script><!--\"&amp;\\x1b[31m\\xff@DATA@";

/** @param {Page} page */
async function keepsThemText(page) {
  assert.equal(await page.locator("script").count(), 2);
  assert.equal(await page.locator("img").count(), 0);
  assert.match(await page.title(), /^\.\/program .*<\/script><script>/);
  await assertHas(page.locator("h1"), "</script><script>document.title=");
  await assertHas(page.locator(".opener").first(), SYMBOL);
  await assertHas(page.locator(".source .place"), "<img src=x onerror=alert(1)>'\\xfe.c:3");
  await assertHas(page.locator(".source code"), MARKUP_END);
  await assertHas(page.locator("#timeline"), SYMBOL);
  await assertHas(page.locator("#evictions, #methods"), SYMBOL);
  await page.fill("#search", "</script><!--");
  assert.equal(await page.locator(".object").count(), 1);
}

/** @param {Page} page */
async function keepsStepsText(page) {
  // The first pass may have seen only the dynamic loader.
  const passes = await page.locator("option").count();
  if (passes) await page.selectOption("select", { index: passes - 1 });
  await assertHas(page.locator("#steps"), SYMBOL);
}

await checkPages([
  ["sim", keepsThemText],
  ["sim", fitsAPhone],
  ["compare", keepsThemText],
  ["compare", keepsStepsText],
]);
