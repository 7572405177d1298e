// SPDX-License-Identifier: MIT
/** @file The layouts of the records in phases.c and wide.c. */
import assert from "node:assert/strict";
import { cellsOf, check, click, count, openRows, press, search, texts } from "./checks.js";

check("L1#open=0", "shows fields, holes and lines", async (page) => {
  assert.deepEqual(await cellsOf(page, ".layout tbody tr"), [
    ["0", "1", "tag", "char", "", "", ""],
    ["1", "7", "(hole)", "", "", "", ""],
    ["8", "8", "weight", "long int", "", "", ""],
    ["16", "56", "cold", "char[56]", "", "", ""],
    ["", "", "── line 2 ──", "began at 64", "", "", ""],
    ["72", "8", "late", "long int", "131,072", "100.0%", "100.0%"],
    ["80", "48", "rest", "char[48]", "", "", ""],
  ]);
});

check("wide#level=L1&open=0", "has the used fields in view, and every boundary", async (page) => {
  const fields = await cellsOf(page, ".layout tbody .item");
  assert.deepEqual(fields.map((cells) => [cells[2], cells[5], Math.round(parseFloat(cells[6]))]),
    [["follower", "0.0%", 50], ["leader", "100.0%", 50], ["tail", "", NaN]]);
  assert.equal(await count(page, ".strip .used"), 2);
  assert.equal(await count(page, ".strip .line-mark"), 7);
  await click(page, ".layout .fold button");
  assert.equal(await count(page, ".layout tbody .item"), 40);
  assert.deepEqual(await texts(page, ".layout .rule th"),
    [2, 3, 4, 5, 6, 7, 8].map((line) => `── line ${line} ──`));
});

for (const words of ["f17", "rows.f17"]) {
  check("wide", `finds the cold field ${words}, and opens its row on Enter`, async (page) => {
    await search(page, words);
    await press(page, "Enter");
    assert.deepEqual(await openRows(page), ["rows"]);
    assert.deepEqual(await texts(page, ".layout mark"), ["f17"]);
  });
}
