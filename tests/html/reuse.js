// SPDX-License-Identifier: MIT
/** @file The page of tests/reuse/programs/fits.c. */
import assert from "node:assert/strict";
import {
  assertHas, attribute, cellsOf, check, click, count, fitsAPhone, grouped, level, percent, placeOf,
  opener, press, rowOf, style, texts,
} from "./checks.js";

check("reuse", "reads an object's curve", async (page) => {
  await click(page, opener("medium"));
  const panel = ".detail .curves";
  const readout = async () => (await texts(page, `${panel} .readout`))[0];
  await assertHas(page, `${panel} .fits`, "Fits from 160 KB.");
  await assertHas(page, panel, "not from the simulator");
  await assertHas(page, `${panel} .x-title`, "Cache size");
  assert.equal(await readout(), "160 KB: 10.0%, ≈ 2,560 misses in 25,600 accesses");
  await page.focus(`${panel} .plot`);
  await press(page, "ArrowLeft");
  assert.match(await attribute(page, `${panel} .plot`, "aria-valuetext"), /^144 KB: 100\.0%/);

  // What is drawn at a place is what the pointer reads there.
  const tick = ".x-axis span:nth-child(2)";
  for (const [mark, size] of [
    [".fit-mark", "160 KB"], [".level-mark[title='16 KB']", "16 KB"],
    [".level-mark[title='256 KB']", "256 KB"], [tick, (await texts(page, `${panel} ${tick}`))[0]],
  ]) {
    const { x } = await placeOf(page, `${panel} ${mark}`);
    await page.mouse.move(x, (await placeOf(page, `${panel} .plot`)).y);
    assert.equal((await readout()).split(":")[0], size);
  }

  await page.select(`${panel} select`, "TLB with pages of 4 KB");
  await assertHas(page, `${panel} .fits`, "Fits from 160 KB (40 pages).");
  assert.equal(await count(page, `${panel} .level-mark`), 0);
});

check("reuse", "shows patterns and loops as the model's", async (page, report) => {
  await click(page, opener("medium"));
  const [pattern] = rowOf(report, "medium").reuse.patterns;
  assert.deepEqual(await cellsOf(page, "table[aria-label=Patterns] tbody tr"), [
    [pattern.source.name, pattern.destination.name, pattern.carrier.name, "160 KB", "23,040",
      "90.0%"],
    ["(first use)", pattern.destination.name, "", "", "2,560", "10.0%"],
  ]);
  assert.deepEqual(await cellsOf(page, "table[aria-label=Groups] tbody tr"),
    [[pattern.destination.name, "25,600", "up to a line", "0.98", "25,600", "100.0%"]]);
  assert.deepEqual(await texts(page, ".patterns .amount"), ["25,600", "23,040", "2,560", "25,600"]);
  assert.equal(await count(page, ".object .estimated"), 0);
  const [loop] = await cellsOf(page, "#loops tbody tr");
  assert.deepEqual(loop.slice(0, 5), [`${pattern.carrier.name} main`, "1", "160 KB", "160 KB",
    grouped(report.reuse.loops[0].carried_misses)]);
});

check("reuse", "shows the main curves together", async (page, report) => {
  const key = (/** @type {string} */ name) => `#curves [aria-label^="Show ${name},"]`;
  const atL1 = report.curve.points.find((/** @type {any} */ point) => point.bytes === 16384);
  assert.deepEqual(await texts(page, key("grid")), ["gridfits from 384 KB12.5%"]);
  assert.deepEqual(await texts(page, key("once")), ["oncesame at any size100.0%"]);
  assert.deepEqual(await texts(page, `${key("whole program")} b`), [percent(atL1.ratio)]);
  const lines = await count(page, "#curves path");
  assert.equal(lines, await count(page, "#curves .key button"));
  await click(page, key("grid"));
  await page.select("[aria-label='Ratio or count']", "Misses");
  assert.deepEqual(await texts(page, `${key("medium")} b`), ["25.6k"]);
  assert.equal(await count(page, "#curves path"), lines - 1);

  await click(page, level("L2"));
  await assertHas(page, "#curves .y-title", "Misses, by the model");
  assert.equal(await attribute(page, key("grid"), "aria-pressed"), "false");

  const light = await style(page, "#curves .whole", "stroke");
  await click(page, "#theme");
  assert.notEqual(await style(page, "#curves .whole", "stroke"), light);
  await fitsAPhone(page);
});
