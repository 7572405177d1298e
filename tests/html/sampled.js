// SPDX-License-Identifier: MIT
/** @file Pages from `record`: real page faults, timer samples and bursts, and the synthetic PMU. */
import assert from "node:assert/strict";
import {
  assertHas, cellsOf, check, click, columnOf, count, fitsAPhone, grouped, level, press,
  ranksAsReported, rowOf, search, texts,
} from "./checks.js";
import { checkAgainstTerminal } from "./terminal.js";

checkAgainstTerminal("faults", ["page faults, not cache misses"]);
checkAgainstTerminal("timer", ["95% range", "sim --detail"]);
checkAgainstTerminal("synthetic", ["Sampled accesses", "mean cycles"]);
checkAgainstTerminal("recorded", ["share"]);

for (const name of ["faults", "timer"]) {
  check(name, "claims no misses", async (page, report) => {
    await ranksAsReported(page, report);
    await assertHas(page, ".badges", "Not cache misses");
    assert.equal(await count(page, "#evictions, #methods, #steps, #costs"), 0);
  });
}

check("synthetic", "shows what the hardware said", async (page, report) => {
  await ranksAsReported(page, report);
  await assertHas(page, ".badges", "Estimate");
  const row = rowOf(report, "far_away");
  const titles = await texts(page, "#causes thead th");
  const cells = (await cellsOf(page, "#causes tbody tr")).find(([, name]) => name === "far_away");
  assert.deepEqual(["Mean cycles", "Loads", "Memory", "Remote"].map((title) =>
    cells?.[titles.indexOf(`${title}measured`)]),
  ["500", grouped(row.access_samples.loads), "100.0%", "100.0%"]);

  await search(page, "far_away");
  assert.deepEqual(await columnOf(page, "range"),
    [`${(100 * row.share_low).toFixed(1)}–${(100 * row.share_high).toFixed(1)}`]);
  await press(page, "Enter");
  for (const text of ["Mean latency500 cycles", "Remote node100.0%", "memory 100.0%"]) {
    await assertHas(page, ".samples", text);
  }
  await click(page, level("latency"));
  await assertHas(page, ".badges", "Not cache misses");
  await fitsAPhone(page);
});

check("withheld", "sets our command as code, and leaves the user's as it is", async (page) => {
  await assertHas(page, ".verdict code", "cacheblame record");
  await assertHas(page, "#run .line", "echo `--own`");
});

check("recorded#open=0.1", "has names and shares in view in narrow windows", async (page) => {
  for (const width of [920, 400]) {
    await page.setViewport({ width, height: 900 });
    for (const selector of [".object .name", ".object .figure"]) {
      const { left, right } = await page.$eval(selector, (node) =>
        node.getBoundingClientRect().toJSON());
      assert.ok(right - left > 20 && right < width - 12, `${selector} at ${width}`);
    }
  }
});

check("recorded#level=L1&open=0", "marks what bursts estimate", async (page, report) => {
  if (report.source !== "bursts") return;
  await assertHas(page, "#causes h3", "Where the lines came from");
  await assertHas(page, ".detail h3", "Where the lines came from");
  for (const part of ["#total", ".object [data-column=value]", "#causes", ".panel .facts"]) {
    assert.ok(await count(page, `${part} .estimated.amount`), part);
  }
});
