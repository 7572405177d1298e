// SPDX-License-Identifier: MIT
/** @file The page of a diff between weather and its fix. */
import assert from "node:assert/strict";
import { cellsOf, check, count, fitsAPhone, grouped, texts } from "./checks.js";

check("diff", "has the verdict first, and then the warnings and figures", async (page, diff) => {
  assert.deepEqual(await texts(page, `#run > h1.${diff.result}:first-child`), [diff.verdict]);
  assert.deepEqual(await texts(page, "#run .warning"), diff.notes);
  const rows = await cellsOf(page, "#changes tbody .item");
  assert.deepEqual(rows.slice(0, 14).map(([name]) => name),
    diff.rows.slice(0, 14).map(({ name }) => name));
  const [L1, , time] = await cellsOf(page, "#levels tbody tr");
  assert.deepEqual(L1.slice(0, 3),
    ["L1 missessimulated", grouped(diff.levels.L1.before), grouped(diff.levels.L1.after)]);
  assert.equal(time[0], "estimated time");
  assert.equal(await count(page, "#levels tbody tr:first-child :is(.estimated, .rise)"), 0);
  assert.equal(await count(page, "#levels tbody tr:last-child .amount"), 3);
  await fitsAPhone(page);
});
