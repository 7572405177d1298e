// SPDX-License-Identifier: MIT
/** @file A page from a profile with streams. */
import assert from "node:assert/strict";
import { cellsOf, checkPages, fitsAPhone } from "./browser.js";

/** @param {import("playwright-core").Page} page */
async function showsTheStreamsOfTheColumnWalk(page) {
  const rows = await cellsOf(page.locator(".streams tbody tr"));
  const numbers = ["343,000", "100%", "70", "70 (100%)", "560 (100%)"];
  assert.deepEqual(rows.map((cells) => cells.slice(1)), [numbers, numbers]);
  assert.match(rows[1][0], /^read streams\.c:\d+$/);
  await fitsAPhone(page);
}

await checkPages([["streams", showsTheStreamsOfTheColumnWalk]]);
