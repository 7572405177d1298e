// SPDX-License-Identifier: MIT
/** @file Searching, sorting and opening, and that the address keeps them. */
import assert from "node:assert/strict";
import {
  assertHas, attribute, check, click, columnOf, count, level, openRows, opener, placeOf, press,
  search, style, texts,
} from "./checks.js";

/** @typedef {import("./checks.js").Page} Page */

/** @param {Page} page */
async function viewOf(page) {
  return {
    level: await attribute(page, "input[name=level]:checked", "value"),
    order: await texts(page, "[aria-sort] button"),
    search: await page.$eval("input#search", (input) => input.value),
    names: await columnOf(page, "name"),
    open: await openRows(page),
    hidden: await texts(page, "#timeline [aria-pressed=false] .name"),
  };
}

/**
 * @param {Page} page
 * @param {number} steps
 */
function travel(page, steps) {
  return page.evaluate((distance) => new Promise((resolve) => {
    addEventListener("popstate", () => resolve(null), { once: true });
    history.go(distance);
  }), steps);
}

check("weather", "keeps the view through Back, a reload and a link", async (page) => {
  const first = await viewOf(page);
  await click(page, level("L1"));
  await click(page, "thead [data-column=name] button");
  const sorted = await viewOf(page);
  await click(page, "#search");
  await page.keyboard.type("r.c");
  await click(page, opener("wind"));
  const last = await viewOf(page);
  assert.deepEqual([last.level, last.order, last.search, last.open, last.names.length >= 14],
    ["L1", ["Data structure"], "r.c", ["wind"], true]);
  assert.deepEqual(last.names, [...last.names].sort());

  // The letters of the search are one step.
  await travel(page, -2);
  assert.deepEqual(await viewOf(page), sorted);
  await travel(page, -2);
  assert.deepEqual(await viewOf(page), first);
  await travel(page, 4);
  assert.deepEqual(await viewOf(page), last);
  const address = await page.evaluate(() => location.href);
  await page.reload();
  assert.deepEqual(await viewOf(page), last);
  await page.goto(address.replace("?", "?sent"));
  assert.deepEqual(await viewOf(page), last);
});

check("weather#sort=name&search=r.c&open=1", "keeps the rest at another level", async (page) => {
  await click(page, "#timeline .key button");
  await page.select("#evictions select", "L2");
  const before = await viewOf(page);
  assert.deepEqual([before.open.length, before.hidden.length], [1, 1]);
  await click(page, level("L1"));
  assert.deepEqual(await viewOf(page), { ...before, level: "L1" });
  await assertHas(page, "#evictions thead", "L2");
});

check("weather#level=no&sort=-no&open=x.99999&rows=-1&evictions=9&at=no", "bears a bad address",
  async (page, report) => {
    const { order, open, names } = await viewOf(page);
    assert.deepEqual([order, open, names[0]], [["#"], [], report.rows[0].name]);
  });

check("weather", "finds a pattern, and opens it on Enter", async (page) => {
  await search(page, "conflict");
  const names = await columnOf(page, "name");
  assert.equal(names.length, 14);
  await press(page, "Enter");
  assert.deepEqual(await openRows(page), [names[0]]);
});

check("weather", "finds the rows that a line accesses", async (page, report) => {
  const [{ site }] = report.rows[0].lines;
  await search(page, site);
  assert.ok((await columnOf(page, "name")).includes(report.rows[0].name), site);
});

check("L1", "does not open a row whose text is selected", async (page) => {
  const selected = () => page.evaluate(() => String(getSelection()));
  const { left, right, x, y } = await placeOf(page, ".object .name");
  await page.mouse.move(left + 1, y);
  await page.mouse.down();
  await page.mouse.move(right - 1, y, { steps: 3 });
  await page.mouse.up();
  assert.deepEqual([await selected(), await openRows(page)], ["records", []]);
  await click(page, "h1");
  await page.mouse.click(x, (await placeOf(page, ".object .name")).y);
  assert.deepEqual(await openRows(page), ["records"]);
});

check("L1", "works from the keyboard", async (page, report) => {
  /** @param {string} selector */
  const tabTo = async (selector) => {
    for (let tabs = 0; !await count(page, `${selector}:focus`); tabs++) {
      assert.ok(tabs < 20, selector);
      await press(page, "Tab");
    }
  };
  await press(page, "/");
  await tabTo("[data-column=size] button");
  await press(page, "Enter");
  assert.deepEqual(await texts(page, "[aria-sort=descending]"), ["Size"]);
  const names = await columnOf(page, "name");
  assert.ok(names.indexOf("table") < names.indexOf("records") && names.includes("table"));

  await search(page, "PHASES.c");
  assert.deepEqual(await columnOf(page, "name"), ["table", "records"]);
  await tabTo(opener("table"));
  assert.equal(await style(page, ":focus", "outline-style"), "solid");
  await press(page, " ", "ArrowDown", "Enter");
  assert.deepEqual(await openRows(page), ["table", "records"]);
  await press(page, "Enter");
  assert.deepEqual(await openRows(page), ["table"]);

  await search(page, "no such thing");
  await assertHas(page, "#ranking [role=status]", "Nothing matches");
  await search(page, "");
  await assertHas(page, "#ranking [role=status]", `${report.rows.length} data structures`);
});
