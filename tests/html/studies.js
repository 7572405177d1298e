// SPDX-License-Identifier: MIT
/** @file Pages from `search` and `compare`. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  assertHas, attribute, cellsOf, check, click, fitsAPhone, grouped, percent, placeOf, press,
  ranksAsReported, rowOf, texts,
} from "./checks.js";

check("search", "shows the printed iterations", async (page, report) => {
  await ranksAsReported(page, report);
  await assertHas(page, ".badges", "Estimate");
  const [chosen] = await texts(page, "#steps option:checked");
  const printed = readFileSync("iterations.txt", "utf8").split(/^process \d+, /m)
    .filter((text) => text.startsWith(`${chosen.split(", ").at(-1)},`));
  assert.ok(printed.length > 2);
  assert.equal(await attribute(page, ".passes", "aria-valuemax"), String(printed.length));
  await page.focus(".passes");
  await press(page, "Home");
  for (const iteration of printed) {
    const regions = [...iteration.matchAll(/([\d.]+%) {2}0*(\w+)-0*(\w+) {2}(.*)/g)];
    const shown = await cellsOf(page, "#steps tbody tr");
    assert.deepEqual(shown.map(([name, range]) => [name.replaceAll(",", ""), range]).sort(),
      regions.map(([, , start, end, name]) =>
        [name.replace(" .. ", " … "), `${start}–${end}`]).sort());
    // C and JavaScript round a tie such as 6.25 in different directions.
    for (const [, share, start, end] of regions) {
      const cell = shown.find(([, range]) => range === `${start}–${end}`)?.[2] ?? "";
      assert.ok(Math.abs(parseFloat(cell.replace("<0.1", "0")) - parseFloat(share)) < 0.11, cell);
    }
    await press(page, "ArrowDown");
  }
});

check("compare", "keeps a step that was clicked", async (page) => {
  await click(page, ".cursor + .iteration + .iteration");
  const { x, y } = await placeOf(page, ".iteration:last-child");
  await page.mouse.move(x, y, { steps: 3 });
  assert.deepEqual(await texts(page, "#steps h3"), ["Iteration 2"]);
});

check("compare", "has the methods first, named and explained", async (page, report) => {
  await ranksAsReported(page, report);
  assert.equal(await attribute(page, "section", "id"), "methods");
  await assertHas(page, "#methods details[open]", "Of the pairs among the top ten");
  const notable = report.rows.filter((row) => row.exact >= 0.01);
  assert.deepEqual(
    (await cellsOf(page, "table[aria-label=Methods] tbody tr")).map((cells) =>
      [cells[0].replace(/, (resonates|unfinished)/g, ""), cells[3], cells[6]]),
    report.methods.map((/** @type {any} */ method, /** @type {number} */ i) => [
      method.name + (method.kind === "search" ? "region counters" : "sampling"),
      grouped(method.interrupts),
      `${notable.filter((row) => row.estimates[i].rank).length} of ${notable.length}`]));

  const shares = await cellsOf(page, "table[aria-label='Shares by method'] tbody .item");
  assert.ok(shares.length >= 6);
  for (const [name, , , ...cells] of shares.slice(0, 6)) {
    assert.deepEqual(cells, rowOf(report, name).estimates.map((/** @type {any} */ estimate) =>
      (estimate.rank ? `#${estimate.rank} ${percent(estimate.share)}` : "not found")));
  }

  await fitsAPhone(page);
});

check("compare", "draws the regions of every pass", async (page) => {
  // In one call, since there are many passes, and the browser would paint each.
  const drawn = await page.$eval("#steps select", (list) => [...list.options].map((option) => {
    option.selected = true;
    list.dispatchEvent(new Event("change"));
    return [option.text, document.querySelectorAll(".iteration span").length];
  }));
  assert.deepEqual(Object.fromEntries(drawn), JSON.parse(readFileSync("passes.json", "utf8")));
});
