// SPDX-License-Identifier: MIT
/** @file What the pages of simulated profiles show. */
import assert from "node:assert/strict";
import {
  assertHas, attribute, cellsOf, check, click, columnOf, count, fitsAPhone, grouped, level,
  openRows, opener, percent, placeOf, press, ranksAsReported, reportOf, rowOf, style, texts,
} from "./checks.js";

check("default", "switches levels", async (page, report) => {
  await ranksAsReported(page, report);
  await assertHas(page, ".badges", "Estimate");
  const colour = () => style(page, `.object:has([aria-label=table]) .swatch`, "background-color");
  const before = await colour();
  await click(page, level("L1"));
  await ranksAsReported(page, reportOf("L1"));
  await assertHas(page, ".badges", "Exact count");
  await press(page, "ArrowRight");
  await ranksAsReported(page, reportOf("L2"));
  assert.equal(await colour(), before);
});

check("default", "sets estimates apart from counts", async (page) => {
  assert.deepEqual(await texts(page, "thead :is([data-column=value], [data-column=share])"),
    ["Est. wait", "Shareestimated"]);
  await assertHas(page, "thead [data-column=L1-misses]", "simulated");
  assert.equal(await style(page, ".object [data-column=value] > *", "font-style"), "italic");
  assert.equal(await count(page, "[data-column=L1-misses] .estimated"), 0);
});

check("default", "has the ranking on the first screen", async (page) => {
  assert.deepEqual(await openRows(page), []);
  assert.ok(await page.$eval(".ranking tbody:nth-of-type(2)", (second) =>
    second.getBoundingClientRect().bottom) < 700);
});

check("L1#open=0", "shows a row's details", async (page, report) => {
  const { advice, lines, levels: { L1 } } = rowOf(report, "records");
  assert.ok(advice.length);
  assert.deepEqual(await texts(page, ".detail [data-label=why]"),
    advice.map((/** @type {any} */ piece) => piece.evidence));
  assert.deepEqual((await cellsOf(page, "table[aria-label=Lines] tbody tr"))[0],
    [`${lines[0].site} mainrecords[i].late = i;`, percent(lines[0].share)]);
  const [loop] = reportOf("loops").rows;
  assert.deepEqual((await cellsOf(page, "table[aria-label=Loops] tbody tr"))[0],
    [`${loop.name} main${loop.text}`, percent(loop.share)]);
  await assertHas(page, ".level", `L1 ${grouped(L1.misses)} simulated misses · ` +
    `miss ratio ${percent(L1.miss_ratio)} · line use ${percent(L1.line_use)}`);
  await assertHas(page, ".level", `capacity ${percent(L1.capacity / L1.misses)}`);

  await click(page, opener("table"));
  const map = "[aria-label*='position in table']";
  await page.focus(map);
  await press(page, "Home");
  assert.equal(await attribute(page, map, "aria-valuetext"), "0 B to 16 KB: 0 L1 misses, 0.0%");
  await press(page, "End");
  assert.match(await attribute(page, map, "aria-valuetext"), /to 1 MB: 4,096 L1 misses, 6.3%$/);
  assert.deepEqual(await texts(page, `.chart:has(${map}) :is(.x-title, .y-title)`),
    ["L1 misses in each 64th", "Offset in the object"]);
  await fitsAPhone(page);
});

check("L1", "shows the run over time", async (page, report) => {
  const chart = "#timeline .plot";
  await page.focus(chart);
  await press(page, "Home");
  const readings = await page.$eval(chart, (node) =>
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

  const { left, y } = await placeOf(page, chart);
  await page.mouse.move(left + 2, y);
  assert.equal(await attribute(page, chart, "aria-valuenow"), "1");
  assert.notEqual(await attribute(page, "#timeline path", "d"), "");
  await click(page, "[aria-label='Show records']");
  assert.equal(await attribute(page, "#timeline path", "d"), "");
});

check("weather", "shows waits as times", async (page) => {
  assert.match((await texts(page, "#total"))[0], /^[\d.]+ [um]s$/);
  assert.match((await texts(page, "#timeline .y-axis span"))[0], /^[\d.]+ [num]s$/);
  await assertHas(page, "#timeline .y-title", "Time waiting for memory in each");
  await assertHas(page, ".overview", "Estimated CPU time");
});

check("weather", "lists every array's evictors at the advice's level", async (page, report) => {
  const arrays = report.rows.filter((row) => row.pattern === "conflict");
  const advised = arrays[0].advice[0].level;
  assert.equal(arrays.length, 14);
  await assertHas(page, "#evictions thead", `Lines lost in ${advised}`);
  const rows = await cellsOf(page, "#evictions tbody tr");
  for (const { name, levels } of arrays) {
    const [first] = levels[advised].evictors, shown = rows.find(([victim]) => victim === name);
    assert.ok(shown?.[2].startsWith(
      `${first.name === name ? "itself" : first.name} ${percent(first.share)}`), `${shown}`);
  }
});

check("weather", "gives one fix once, and leads from it to a row", async (page) => {
  assert.equal(await count(page, "#advice .advice:first-child .chip"), 14);
  const [name] = await texts(page, "#advice .chip");
  await click(page, "#advice .chip");
  assert.deepEqual(await openRows(page), [name]);
});

check("weather", "closes and opens a node of the tree", async (page) => {
  const nodes = () => count(page, "#tree tbody tr"), before = await nodes();
  await click(page, "#tree .opener");
  assert.ok(await nodes() < before);
  await press(page, "Enter");
  assert.equal(await nodes(), before);
  // Another level has another node in that place.
  await press(page, "Enter");
  await click(page, level("L2"));
  assert.equal(await count(page, "#tree [aria-expanded=false]"), 0);
});

check("filtered", "says what a filter leaves", async (page, report) => {
  await ranksAsReported(page, report);
  await assertHas(page, ".note.accent", "Only data structure table.");
  assert.ok(!(await columnOf(page, "name")).includes("records"));
});

check("late", "suggests no option that was used", async (page) => {
  assert.doesNotMatch((await texts(page, "main, footer")).join(), /--detail/);
});

check("top", "has the true top of every level", async (page, report) => {
  const first = async () => [(await columnOf(page, "rank"))[0], (await columnOf(page, "name"))[0]];
  await ranksAsReported(page, report);
  assert.deepEqual(await first(), ["1", "small"]);
  await click(page, level("L2"));
  assert.deepEqual(await first(), ["1", "large"]);
});

check("nameless", "shows long names whole in a narrow window", async (page) => {
  await page.setViewport({ width: 920, height: 900 });
  const names = await page.$$eval(".object .name", (all) => all.slice(0, 3).map((name) => {
    const { width, right } = name.getBoundingClientRect();
    const end = name.closest("th")?.getBoundingClientRect().right ?? 0;
    const isCut = getComputedStyle(name).overflowX !== "visible";
    return width > 150 && right <= end && end < 920 && !isCut && name.textContent;
  }));
  assert.equal(new Set(names).size, 3);
  for (const name of names) assert.match(String(name), /^set_up_the_stream.*\+0x\w+\)$/);
});

check("streams#open=0", "shows the streams of the column walk", async (page) => {
  const rows = await cellsOf(page, ".streams tbody tr");
  const numbers = ["343,000", "100%", "70", "70 (100%)", "560 (100%)"];
  assert.deepEqual(rows.map((cells) => cells.slice(1)), [numbers, numbers]);
  assert.match(rows[1][0], /^read streams\.c:\d+$/);
  await fitsAPhone(page);
});

check("L1", "has two themes", async (page) => {
  const ground = () => style(page, "body", "background-color"), first = await ground();
  assert.equal(await attribute(page, "#theme", "aria-pressed"),
    String(await page.evaluate(() => matchMedia("(prefers-color-scheme: dark)").matches)));
  await click(page, "#theme");
  assert.notEqual(await ground(), first);
  await click(page, "#theme");
  assert.equal(await ground(), first);
});

check("weather", "gives a command that can be copied", async (page, report) => {
  await click(page, "#advice .command span");
  assert.equal((await page.evaluate(() => String(getSelection()))).trim(),
    report.rows[0].advice[0].check);
});

check("scattered", "lists advice under its own level", async (page, report) => {
  const [small, large] = ["small", "large"].map((name) =>
    rowOf(report, name).advice.find((/** @type {any} */ { kind }) => kind === "irregular"));
  assert.deepEqual([small.suggestion, small.level, large.level], [large.suggestion, "L1", "L2"]);
  assert.deepEqual(await texts(page, "#advice .advice-head").then((heads) =>
    heads.filter((head) => head.startsWith("Irregular")).sort()),
  ["Irregular in L1small", "Irregular in L2large"]);
});
